// One function's source and disassembly, shaded by cost and coverage. A click in either marks its match in the other.
import { heatStyle } from '../core/colours.js';
import { centreIn, html, pick, whenPlaced } from '../core/dom.js';
import {
  formatAddress, formatAmount, formatBrief, formatCount, formatPosition, formatShare, shortenName,
} from '../core/format.js';
import { placeOfFrame, sourceLink } from '../core/places.js';
import { adjustState } from '../core/state.js';
import { noteLine } from './controls.js';

/** Rows go in groups of this many, which the browser lays out only when they are in sight. */
const ROWS_OF_A_GROUP = 100;
const LONGEST_INSTRUCTION = 15;

/**
 * @typedef {object} Instruction
 * @property {number} address
 * @property {string} text
 * @property {number} executions
 * @property {number} called the cost of its calls
 * @property {number} block the address of its block
 * @property {Listing['origins'][number]} origin
 * @property {number | null} [taken]
 * @property {Frame} [target]
 */

/** @typedef {{line: number, block: number}} Mark what stands out: all of a line, or one block and its line */
/** @typedef {{mark: Mark, isCramped: boolean, callUnit: Unit}} Look */

/**
 * What a row is shaded by. Counts and times cannot be added.
 * @param {number} own
 * @param {number} called
 * @param {boolean} isCounted
 * @param {Unit} callUnit
 */
function heatOf(own, called, isCounted, callUnit) {
  return !isCounted ? called : callUnit === 'count' ? own + called : own;
}

/**
 * @param {Listing} listing
 * @param {Frame[]} frames
 * @returns {Instruction[]}
 */
function unpackInstructions(listing, frames) {
  let [address, block] = [0, 0];
  const calls = new Map(listing.calls);
  return listing.instructions.map(([step, text, executions, origin, startsBlock, taken, target], index) => {
    address += step;
    if (startsBlock) block = address;
    const known = listing.origins[origin ?? -1] ?? [0];
    const called = calls.get(index) ?? 0;
    return { address, text, executions, called, block, origin: known, taken, target: frames[target ?? -1] };
  });
}

/**
 * @param {Listing} listing
 * @param {Instruction[]} instructions
 * @param {Partial<Place>} place
 * @returns {Mark}
 */
function findMark(listing, instructions, { address, file, line }) {
  const before = instructions.findLast((one) => one.address <= (address ?? NaN));
  const exact = before && (address ?? NaN) - before.address < LONGEST_INSTRUCTION ? before : undefined;
  const isHome = !file || file === listing.file;
  if (line && isHome) return { line, block: exact?.origin[0] === line ? exact.block : NaN };
  const found = exact ?? instructions.find(({ origin }) => !isHome && origin[1] === file && origin[2] === line);
  return { line: found?.origin[0] || NaN, block: found?.block ?? NaN };
}

/**
 * @param {Listing} listing
 * @param {Instruction[]} instructions
 * @param {Look} look
 */
function sourceRows({ lines, is_counted }, instructions, { mark, isCramped, callUnit }) {
  const format = isCramped ? formatBrief : formatAmount;
  /** @type {Map<number, number>} */
  const calls = new Map();
  for (const { origin: [line], called } of instructions) calls.set(line, (calls.get(line) ?? 0) + called);
  const totals = lines.map(([line, , cost = 0, , inlined = 0]) =>
    heatOf(cost + inlined, calls.get(line) ?? 0, is_counted, callUnit));
  const greatest = totals.reduce((most, total) => Math.max(most, total), 0);
  const partlyRun = new Set(instructions.filter((one) => !one.executions).map((one) => one.origin[0]));
  return lines.map(([line, text, own, executions, inlined], index) => {
    const cost = is_counted ? own : null;
    const ran = cost || inlined || executions;
    const coverage = cost == null ? '' : !ran ? 'unrun' : partlyRun.has(line) ? 'partial' : 'run';
    const follows = index > 0 && lines[index - 1][0] !== line - 1 ? 'after-gap' : '';
    const kind = `row ${coverage} ${follows} ${line === mark.line ? 'marked' : ''}`;
    const [total, called] = [totals[index], calls.get(line)];
    return html(
      'div',
      { class: kind, style: heatStyle(total, greatest), 'data-line': line, 'data-hottest': total === greatest },
      html('span', { class: 'cost' }, coverage === 'unrun' ? 'never ran' : cost != null && format(cost, 'count')),
      html('span', { class: 'inlined-cost' }, is_counted && !!inlined && format(inlined, 'count')),
      html('span', { class: 'called' }, !!called && format(called, callUnit)),
      html('span', { class: 'runs' }, !!executions && !isCramped && `${formatCount(executions)}×`),
      html('span', { class: 'gutter' }, line),
      html('code', {}, text),
    );
  });
}

/**
 * @param {Instruction} instruction
 * @param {Unit} callUnit
 */
function instructionRemark({ executions, called, taken, target, origin: [, file, line, inlined] }, callUnit) {
  return [
    target && sourceLink(placeOfFrame(target)),
    called > 0 && ` +${formatAmount(called, callUnit)}`,
    taken != null && executions > 0 && ` taken ${formatShare(taken, executions)}`,
    file && ` ${inlined ? `${shortenName(inlined)} ` : ''}${formatPosition(file, line)}`,
  ];
}

/**
 * @param {Listing} listing
 * @param {Instruction[]} instructions
 * @param {Look} look
 */
function instructionRows({ is_counted }, instructions, { mark, callUnit }) {
  const totals = instructions.map(({ executions, called }) => heatOf(executions, called, is_counted, callUnit));
  const greatest = totals.reduce((most, total) => Math.max(most, total), 0);
  return instructions.map((one, index) => {
    const { address, executions, block, origin } = one;
    const coverage = !is_counted ? '' : executions ? 'run' : 'unrun';
    const isMarked = Number.isNaN(mark.block) ? origin[0] === mark.line : block === mark.block;
    const kind = `row ${coverage} ${block === address ? 'first' : ''} ${isMarked ? 'marked' : ''}`;
    const data = { 'data-address': formatAddress(address), 'data-hottest': totals[index] === greatest };
    return html(
      'div',
      { class: kind, style: heatStyle(totals[index], greatest), ...data },
      html('span', { class: 'cost' }, is_counted && (executions ? formatCount(executions) : 'never ran')),
      html('span', { class: 'address' }, formatAddress(address).slice(2)),
      html('span', { class: 'gutter' }, origin[0] || ''),
      html('code', {}, one.text, ' ', html('small', {}, instructionRemark(one, callUnit))),
    );
  });
}

/**
 * @param {string} kind
 * @param {string[]} headings
 * @param {HTMLElement[]} rows
 * @param {(row: HTMLElement) => void} choose
 */
function codePane(kind, headings, rows, choose) {
  const widths = headings.map((heading, column) =>
    rows.reduce((most, row) => Math.max(most, row.children[column].textContent?.length ?? 0), heading.length),
  ).map((width) => width && width + 2);
  const groups = [];
  for (let at = 0; at < rows.length; at += ROWS_OF_A_GROUP) {
    const group = rows.slice(at, at + ROWS_OF_A_GROUP);
    groups.push(html('div', { class: 'group', style: `--rows: ${group.length}` }, group));
  }
  /** @param {MouseEvent} event */
  const click = ({ target }) => {
    const row = target instanceof HTMLElement && !target.closest('a') && target.closest('.group .row');
    if (row instanceof HTMLElement && getSelection()?.isCollapsed) choose(row);
  };
  const style = `--columns: ${widths.map((width) => `${width}ch`).join(' ')}; ` +
    `--width: ${widths.reduce((sum, width) => sum + width, 0)}ch`;
  const head = html('div', { class: 'row head' }, headings.map((heading) => html('span', {}, heading)));
  const attributes = { class: `code ${kind}`, style, tabindex: 0, 'data-scroll': kind, 'data-focus': kind, click };
  const pane = html('div', attributes, head, groups);
  whenPlaced(() => {
    const marked = pick('.marked', pane);
    const top = (marked?.getBoundingClientRect().top ?? NaN) - pane.getBoundingClientRect().top;
    if (!(top > 0 && top < pane.clientHeight)) centreIn(pane, marked ?? pick('[data-hottest]', pane));
  });
  return pane;
}

/**
 * @param {Run} run
 * @param {Listing} listing
 */
function listingNotes(run, { instructions, file, is_changed, unreadable }) {
  if (!instructions.length) return missingListing();
  if (!file) return noteLine('This function has no source lines. Build it with `-g`, or install its debug package.');
  if (!run.has_source) return noteLine('This page was written with `--no-source`.');
  if (unreadable) return noteLine(`Cannot read ${file}: ${unreadable}. If it moved, use \`--source-map OLD=NEW\`.`);
  return is_changed && noteLine(`${file} has changed since the recording, so lines may not match.`, 'warning');
}

/**
 * @param {Run} run
 * @param {Listing} listing
 * @param {Frame[]} frames
 * @param {Partial<Place>} place what to mark
 * @param {boolean} isCramped whether to give the lines fewer and rounder counts, to leave room for their text
 */
export function drawListing(run, listing, frames, place, isCramped) {
  const instructions = unpackInstructions(listing, frames);
  /** @type {Look} */
  const look = { mark: findMark(listing, instructions, place), isCramped, callUnit: run.instructions ? 'count' : 'ns' };
  const [own, runs] = listing.is_counted ? [isCramped ? 'own' : 'instructions', 'runs'] : ['', ''];
  const inlined = listing.is_counted && listing.lines.some((line) => line[4]) ? 'inlined' : '';
  const inCalls = listing.calls.length ? 'in calls' : '';
  const hasText = listing.lines.some(([, text]) => text !== null);
  const source = listing.lines.length > 0 && codePane(
    hasText ? 'lines' : 'lines bare',
    [own, inlined, inCalls, isCramped ? '' : runs, 'line', formatPosition(listing.file ?? '')],
    sourceRows(listing, instructions, look),
    (row) => adjustState({ line: row.dataset.line, file: listing.file, at: null }),
  );
  const disassembly = instructions.length > 0 && codePane(
    'disassembly',
    [runs, 'address', listing.file ? 'line' : '', 'instruction'],
    instructionRows(listing, instructions, look),
    (row) => adjustState({ at: row.dataset.address, line: null, file: null }),
  );
  const scope = listing.isOfWholeRun && noteLine('these counts are of the whole run, not of this part.', 'warning');
  return [scope, listingNotes(run, listing), html('div', { class: 'listing' }, source, disassembly)];
}

/** Why a function has no listing. */
export function missingListing() {
  return noteLine('The page has no code for this function: it was not counted here, or too little of the cost is in ' +
    'it. `census annotate` lists any function, and `census html --focus` narrows the page.');
}

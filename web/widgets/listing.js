// One function's source and disassembly, shaded by cost and coverage. A click in either marks its match in the other.
import { heatStyle } from '../core/colours.js';
import { centreIn, html, pick, whenPlaced } from '../core/dom.js';
import { formatAddress, formatBrief, formatCount, formatPosition, formatShare, shortenName } from '../core/format.js';
import { loadFrames, loadPart } from '../core/parts.js';
import { placeOfFrame, sourceLink } from '../core/places.js';
import { adjustState } from '../core/state.js';
import { noteLine } from './controls.js';

/** Rows go in groups of this many, which the browser lays out only when they are in sight. */
const ROWS_OF_A_GROUP = 100;

/**
 * @typedef {object} Instruction
 * @property {number} address
 * @property {string} text
 * @property {number} executions
 * @property {number} called the instructions that ran in its calls
 * @property {number} block the address of its block
 * @property {Listing['origins'][number]} origin
 * @property {number | null} [taken]
 * @property {Frame} [target]
 */

/** @typedef {{line: number, block: number}} Mark what stands out: all of a line, or one block and its line */

/**
 * @param {number} slice
 * @param {number} frame
 * @returns {Promise<Listing | null>} null if the page does not hold it. A slice falls back on the whole run.
 */
export async function loadListing(slice, frame) {
  const whole = (await loadFrames())[frame]?.part_of ?? frame;
  /** @type {CodeIndex} */
  const index = await loadPart(`${slice}/code`);
  const entry = index.listed.find(([listed]) => listed === whole) ?? index.listed.find(([listed]) => listed === frame);
  if (entry) return (await loadPart(`${slice}/code/${entry[1]}`))[entry[2]];
  const fallback = slice ? await loadListing(0, frame) : null;
  return fallback && { ...fallback, isOfWholeRun: true };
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
  const exact = instructions.find((one) => one.address === address);
  const isHome = !file || file === listing.file;
  if (line && isHome) return { line, block: exact?.origin[0] === line ? exact.block : NaN };
  const found = exact ?? instructions.find(({ origin }) => !isHome && origin[1] === file && origin[2] === line);
  return { line: found?.origin[0] || NaN, block: found?.block ?? NaN };
}

/**
 * @param {Listing} listing
 * @param {Instruction[]} instructions
 * @param {Mark} mark
 * @param {boolean} isCramped
 */
function sourceRows({ lines }, instructions, mark, isCramped) {
  /** @param {number} count */
  const format = (count) => (isCramped ? formatBrief(count, 'count') : formatCount(count));
  /** @type {Map<number, number>} */
  const calls = new Map();
  for (const { origin: [line], called } of instructions) calls.set(line, (calls.get(line) ?? 0) + called);
  const totals = lines.map(([line, , cost]) => (cost ?? 0) + (calls.get(line) ?? 0));
  const greatest = totals.reduce((most, total) => Math.max(most, total), 0);
  const partlyRun = new Set(instructions.filter((one) => !one.executions).map((one) => one.origin[0]));
  return lines.map(([line, text, cost, executions], index) => {
    const coverage = cost == null ? '' : !cost && !executions ? 'unrun' : partlyRun.has(line) ? 'partial' : 'run';
    const follows = index > 0 && lines[index - 1][0] !== line - 1 ? 'after-gap' : '';
    const kind = `row ${coverage} ${follows} ${line === mark.line ? 'marked' : ''}`;
    const [total, called] = [totals[index], calls.get(line)];
    return html(
      'div',
      { class: kind, style: heatStyle(total, greatest), 'data-line': line, 'data-hottest': total === greatest },
      html('span', { class: 'cost' }, coverage === 'unrun' ? 'never ran' : cost != null && format(cost)),
      html('span', { class: 'called' }, !!called && format(called)),
      html('span', { class: 'runs' }, !!executions && !isCramped && `${formatCount(executions)}×`),
      html('span', { class: 'gutter' }, line),
      html('code', {}, text),
    );
  });
}

/** @param {Instruction} instruction */
function instructionRemark({ executions, called, taken, target, origin: [, file, line, inlined] }) {
  return [
    target && sourceLink(placeOfFrame(target)),
    called > 0 && ` +${formatCount(called)}`,
    taken != null && executions > 0 && ` taken ${formatShare(taken, executions)}`,
    file && ` ${inlined ? `${shortenName(inlined)} ` : ''}${formatPosition(file, line)}`,
  ];
}

/**
 * @param {Instruction[]} instructions
 * @param {Mark} mark
 */
function instructionRows(instructions, mark) {
  const greatest = instructions.reduce((most, one) => Math.max(most, one.executions + one.called), 0);
  return instructions.map((one) => {
    const { address, executions, called, block, origin } = one;
    const isMarked = Number.isNaN(mark.block) ? origin[0] === mark.line : block === mark.block;
    const kind = `row ${executions ? 'run' : 'unrun'} ${block === address ? 'first' : ''} ${isMarked ? 'marked' : ''}`;
    const data = { 'data-address': formatAddress(address), 'data-hottest': executions + called === greatest };
    return html(
      'div',
      { class: kind, style: heatStyle(executions + called, greatest), ...data },
      html('span', { class: 'cost' }, executions ? formatCount(executions) : 'never ran'),
      html('span', { class: 'address' }, formatAddress(address).slice(2)),
      html('span', { class: 'gutter' }, origin[0] || ''),
      html('code', {}, one.text, ' ', html('small', {}, instructionRemark(one))),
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
function listingNotes(run, { file, is_changed, unreadable }) {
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
  const mark = findMark(listing, instructions, place);
  const hasText = listing.lines.some(([, text]) => text !== null);
  const source = listing.lines.length > 0 && codePane(
    hasText ? 'lines' : 'lines bare',
    [isCramped ? 'own' : 'instructions', listing.calls.length ? 'in calls' : '', isCramped ? '' : 'runs', 'line',
      formatPosition(listing.file ?? '')],
    sourceRows(listing, instructions, mark, isCramped),
    (row) => adjustState({ line: row.dataset.line, file: listing.file, at: null }),
  );
  const disassembly = instructions.length > 0 && codePane(
    'disassembly',
    ['runs', 'address', listing.file ? 'line' : '', 'instruction'],
    instructionRows(instructions, mark),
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

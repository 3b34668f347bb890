// One function's source and disassembly, shaded by cost and coverage. A click in either marks its match in the other.
import { heatStyle } from '../core/colours.js';
import { html } from '../core/dom.js';
import {
  formatAddress, formatAmount, formatBrief, formatCount, formatPosition, formatShare, shortenName,
} from '../core/format.js';
import { placeOfFrame, sourceLink } from '../core/places.js';
import { adjustState } from '../core/state.js';
import { noteLine } from './controls.js';
import { codePane } from './pane.js';

const LONGEST_INSTRUCTION = 15;

/**
 * @typedef {object} Instruction
 * @property {number} address
 * @property {string} text
 * @property {number} executions
 * @property {number} cost its cycles, if the run has any; else its executions
 * @property {number} called the cost of its calls
 * @property {number} block the address of its block
 * @property {Listing['origins'][number]} origin
 * @property {number | null} [taken]
 * @property {Frame} [target]
 */

/** @typedef {{line: number, marked: Set<Instruction>, current?: Instruction}} Mark a line's code, or a block */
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
    const cost = listing.cycles?.[index] ?? executions;
    return { address, text, executions, cost, called, block, origin: known, taken, target: frames[target ?? -1] };
  });
}

/**
 * @param {Listing} listing
 * @param {Instruction[]} instructions
 * @param {Partial<Place>} place
 * @returns {Mark}
 */
function findMark(listing, instructions, { at, file, line }) {
  const before = instructions.findLast((one) => one.address <= (at ?? NaN));
  const exact = before && (at ?? NaN) - before.address < LONGEST_INSTRUCTION ? before : undefined;
  const isHome = !file || file === listing.file;
  /** @param {Instruction} instruction */
  const isOfLine = ({ origin }) => (isHome ? origin[0] === line : origin[1] === file && origin[2] === line);
  const isExact = exact && (!line || isOfLine(exact));
  const marked = instructions.filter(isExact ? (one) => one.block === exact.block : isOfLine);
  // Of the code of one line, some may never have run.
  const current = isExact ? exact : marked.toSorted((a, b) => b.cost + b.called - a.cost - a.called)[0];
  return { line: (isHome && line) || current?.origin[0] || NaN, marked: new Set(marked), current };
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
    const data = { 'data-line': line, 'data-hottest': total === greatest, 'aria-current': line === mark.line };
    return html(
      'div',
      { class: kind, style: heatStyle(total, greatest), ...data },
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
function instructionRows({ is_counted, cycles }, instructions, { mark, callUnit }) {
  const totals = instructions.map(({ cost, called }) => heatOf(cost, called, is_counted, callUnit));
  const greatest = totals.reduce((most, total) => Math.max(most, total), 0);
  return instructions.map((one, index) => {
    const { address, executions, block, origin } = one;
    const coverage = !is_counted ? '' : executions ? 'run' : 'unrun';
    const kind = `row ${coverage} ${block === address ? 'first' : ''} ${mark.marked.has(one) ? 'marked' : ''}`;
    const data = { 'data-address': formatAddress(address), 'data-hottest': totals[index] === greatest };
    return html(
      'div',
      { class: kind, style: heatStyle(totals[index], greatest), 'aria-current': one === mark.current, ...data },
      html('span', { class: 'cycles' }, cycles && executions > 0 && formatCount(one.cost)),
      html('span', { class: 'cost' }, is_counted && (executions ? formatCount(executions) : 'never ran')),
      html('span', { class: 'address' }, formatAddress(address).slice(2)),
      html('span', { class: 'gutter' }, origin[0] || ''),
      html('code', {}, one.text, ' ', html('small', {}, instructionRemark(one, callUnit))),
    );
  });
}

/**
 * What is wrong with the text of a source file.
 * @param {Run} run
 * @param {SourceState} source
 */
export function sourceNote(run, { file, is_changed, unreadable }) {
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
 * @param {Changes} [subject] what names the function, if the URL may not
 */
export function drawListing(run, listing, frames, place, isCramped, subject) {
  const instructions = unpackInstructions(listing, frames);
  /** @type {Look} */
  const look = { mark: findMark(listing, instructions, place), isCramped, callUnit: run.instructions ? 'count' : 'ns' };
  const cost = listing.cycles ? 'cycles' : 'instructions';
  const [own, runs] = listing.is_counted ? [isCramped ? 'own' : cost, 'runs'] : ['', ''];
  const inlined = listing.is_counted && listing.lines.some((line) => line[4]) ? 'inlined' : '';
  const inCalls = listing.calls.length ? 'in calls' : '';
  const hasText = listing.lines.some(([, text]) => text !== null);
  const source = listing.lines.length > 0 && codePane(
    hasText ? 'lines' : 'lines bare',
    [own, inlined, inCalls, isCramped ? '' : runs, 'line', formatPosition(listing.file ?? '')],
    sourceRows(listing, instructions, look),
    (row) => adjustState({ ...subject, line: row.dataset.line, file: listing.file, at: null }),
  );
  const disassembly = instructions.length > 0 && codePane(
    'disassembly',
    [listing.cycles ? 'cycles' : '', runs, 'address', listing.file ? 'line' : '', 'instruction'],
    instructionRows(listing, instructions, look),
    (row) => adjustState({ ...subject, at: row.dataset.address, line: null, file: null }),
  );
  const scope = listing.isOfWholeRun && noteLine('these counts are of the whole run, not of this part.', 'warning');
  const note = instructions.length ? sourceNote(run, listing) : missingListing();
  const isOneLine = listing.is_script && listing.lines.filter((line) => line.length > 2).length === 1;
  const coarse = isOneLine && noteLine('The runtime gives no lines within this function, so one has all its cost.');
  return [scope, note, coarse, html('div', { class: 'listing' }, source, disassembly)];
}

/** Why a function has no listing. */
export function missingListing() {
  return noteLine('The page has no code for this function: it was not counted here, or too little of the cost is in ' +
    'it. `census annotate` lists any function, and `census html --focus` narrows the page.');
}

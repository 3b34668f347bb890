// One function's source in a comparison: each line with the change in its own cost and in that of its calls.
import { changeStyle } from '../core/colours.js';
import { html } from '../core/dom.js';
import { formatBrief, formatCount, formatKey, formatPosition, formatSigned } from '../core/format.js';
import { hasPart, loadPart } from '../core/parts.js';
import { adjustState } from '../core/state.js';
import { noteLine } from './controls.js';
import { sourceNote } from './listing.js';
import { codePane } from './pane.js';

/**
 * A line that ran only in the base may still be in the source. It is then one row, not two.
 * @param {ChangedLine[]} lines
 */
function joinUnrunLines(lines) {
  const joined = lines.slice();
  for (let index = joined.length - 1; index >= 0; index--) {
    const [oldLine, line, text, ...costs] = joined[index];
    if (line != null || text == null || !costs.length) continue;
    for (let at = index + 1; at < joined.length && !joined[at][4]; at++) {
      if (joined[at].length > 3 || joined[at][2] !== text) continue;
      joined[at] = [oldLine, joined[at][1], text, ...costs];
      joined.splice(index, 1);
      break;
    }
  }
  return joined;
}

/** @param {ChangedLine} line */
function changeOfLine([, , , before, after, inCalls = 0]) {
  return before == null || after == null ? 0 : after - before + inCalls;
}

/**
 * @param {ChangedFile[]} files
 * @param {Unit} unit
 * @param {Partial<Place> & {oldLine?: number}} mark
 */
function changeRows(files, unit, mark) {
  /** @param {number} change */
  const brief = (change) => change !== 0 && formatSigned(change, (size) => formatBrief(size, unit));
  const changes = files.flatMap(({ rows }) => rows.map(changeOfLine));
  const greatest = changes.reduce((most, change) => Math.max(most, Math.abs(change)), 0);
  return files.flatMap(({ file, rows }) => joinUnrunLines(rows).map((row, index) => {
    const [oldLine, line, text, before, after = 0, inCalls = 0] = row;
    const change = changeOfLine(row);
    const isMarked = (mark.file ?? null) === file && (mark.oldLine ? oldLine === mark.oldLine : line === mark.line);
    const kind = `row ${line == null ? 'removed' : ''} ${isMarked ? 'marked' : ''} ${index ? '' : 'first'}`;
    const data = { 'data-file': file, 'data-line': line, 'data-old-line': oldLine, 'data-change': change - inCalls };
    const looks = { 'aria-current': isMarked, 'data-hottest': change !== 0 && Math.abs(change) === greatest };
    const title = before != null && `${formatCount(before)} in the base, ${formatCount(after)} now`;
    const number = line ?? `was ${oldLine}`;
    return html(
      'div',
      { class: kind, style: changeStyle(change, greatest), ...data, ...looks },
      html('span', { class: 'base', title }, before != null && formatBrief(before, unit)),
      html('span', { class: 'cost', title }, brief(change - inCalls)),
      html('span', { class: 'called' }, brief(inCalls)),
      html('span', { class: 'gutter' }, file && number),
      html('code', {}, file ? text : 'code without a line', !index && file && files.length > 1 &&
        html('small', {}, `  in ${formatPosition(file)}`)),
    );
  }));
}

/**
 * @param {Context} context
 * @param {ComparedMetric} metric
 * @param {Frame} frame one of the comparison's
 * @param {Partial<Place> & {oldLine?: number}} usualMark what to mark until the reader chooses a line
 * @param {number} [row] of the table beside it, to which that choice belongs
 */
export async function drawChanges({ run, state, slice }, metric, frame, usualMark = {}, row) {
  const part = `${slice}/diff/${metric.own}/source`;
  /** @type {LineChanges} */
  const functions = hasPart(part) ? await loadPart(part) : [];
  const all = functions.find(([id]) => id === frame.id)?.[1];
  if (!all) {
    return noteLine('The page has no lines for this function: it has none of this cost itself, or too little of the ' +
      'change is in it.');
  }
  if (!all.some(({ file }) => file)) return sourceNote(run, {});
  const files = all.toSorted((a, b) => Number(b.file === frame.file) - Number(a.file === frame.file));
  const chosen = { file: state.file, line: Number(state.line), oldLine: Number(state.was) };
  const hasChosen = (state.line || state.was) && (row == null || String(row) === state.row);
  const hasCalls = files.some(({ rows }) => rows.some((line) => line[5]));
  const pane = codePane(
    'lines changes',
    ['base', 'change', hasCalls ? 'in calls' : '', 'line', formatPosition(files[0].file ?? '')],
    changeRows(files, metric.unit, hasChosen ? chosen : usualMark),
    ({ dataset: { file, line, oldLine } }) => adjustState({ row, file, line, was: line ? null : oldLine }),
  );
  return [
    noteLine(`Each line’s change in ${formatKey(metric.own)}, on all call paths.`),
    sourceNote(run, files.find((one) => one.is_changed) ?? files.find(({ file }) => file) ?? {}),
    run.has_source && files.some((one) => one.lacks_old_text) &&
      noteLine('The base’s version of the source is neither on disk nor in git, so its lines have no text.'),
    html('div', { class: 'listing' }, pane),
  ];
}

// What changed since the base: the two call trees laid over each other, and the tables of `census diff`.
import { changeFill } from '../core/colours.js';
import { html } from '../core/dom.js';
import { formatAmount, formatGrowth, formatKey, formatPlural, formatSigned } from '../core/format.js';
import { hasPart, loadFrames, loadPart, loadTable, remember } from '../core/parts.js';
import { placeOfFrame, placeOfRow, sourceUrl } from '../core/places.js';
import { oneOf } from '../core/state.js';
import { treeExplorer } from '../tree/explorer.js';
import { drawFlame } from '../tree/flame.js';
import { sumOf } from '../tree/model.js';
import { unpackTree } from '../tree/unpack.js';
import { drawChanges } from '../widgets/changes.js';
import {
  choiceLinks, choiceMenu, colourKey, emptyView, figureTiles, namedHeading, noteLine, toolbar,
} from '../widgets/controls.js';
import { originOf } from '../widgets/menu.js';
import { dataTable, tableWithPanel } from '../widgets/table.js';
import { factList } from '../widgets/tooltip.js';

/** @param {TreeNode} node */
function changeOf(node) {
  return /** @type {NonNullable<TreeNode['change']>} */ (node.change);
}

/**
 * @param {number} before
 * @param {number} after
 * @param {Unit} unit
 */
function describeChange(before, after, unit) {
  if (before === after) return 'none';
  return `${formatSigned(after - before, (size) => formatAmount(size, unit))} (${formatGrowth(before, after)})`;
}

/**
 * @param {number} before
 * @param {number} after
 * @param {Unit} unit
 * @returns {[string, string][]}
 */
export function changeFacts(before, after, unit) {
  const change = describeChange(before, after, unit);
  return [['base', formatAmount(before, unit)], ['now', formatAmount(after, unit)], ['change', change]];
}

/**
 * @param {Frame} frame
 * @param {Place | null} [place] in it
 */
function presentSourceLink(frame, place) {
  const href = sourceUrl(place ?? placeOfFrame(frame));
  return frame.now != null && html('a', { href, 'data-source': true }, 'Open it as it is now in the source view');
}

/**
 * @param {Context} context
 * @param {ComparedMetric} metric
 */
async function diffTree(context, metric) {
  const part = `${context.slice}/diff/${metric.name}/flame`;
  /** @type {[PackedTree, Frame[]]} */
  const [packed, frames] = await Promise.all([loadPart(part), loadFrames()]);
  const root = await remember(`nodes ${part}`, async () => unpackTree(packed, frames));
  return treeExplorer(context, {
    root,
    packed,
    key: 'path',
    layout: drawFlame,
    childrenOf: (node) => node.children,
    caption: (node) => formatGrowth(changeOf(node).old, changeOf(node).new),
    fill: (node) => changeFill(changeOf(node).old, changeOf(node).new),
    facts: (node) => {
      const { old: before, new: after, oldOwn, newOwn } = changeOf(node);
      const own = describeChange(oldOwn, newOwn, metric.unit);
      return [...changeFacts(before, after, metric.unit), node.kind === 'frame' && ['in its own', own]];
    },
    weigh: (nodes) => {
      const [before, after] = [sumOf(nodes, (node) => changeOf(node).old), sumOf(nodes, (node) => changeOf(node).new)];
      return `frames with ${changeFacts(before, after, metric.unit).map((fact) => fact.join(' ')).join(', ')}`;
    },
    source: async ({ frame }) => frame && [presentSourceLink(frame), await drawChanges(context, metric, frame)],
    hint: 'Each frame is as wide as its greater cost. A percentage is of its own base.',
    notes: [context.run.metrics.find(({ name }) => name === metric.name)?.sharing],
    legend: colourKey([[changeFill(0, 1), 'more'], [changeFill(1, 1), 'same'], [changeFill(1, 0), 'less']]),
  });
}

/**
 * @param {Context} context
 * @param {ComparedMetric} metric
 * @param {string} by
 */
async function diffTable(context, metric, by) {
  const table = await loadTable(`${context.slice}/diff/${metric.name}/${by}`);
  const frames = await loadFrames();
  const command = `census diff --by ${by} --metric ${metric.name}`;
  if (!table.rows.length) return emptyView(`No ${by} differs in ${formatKey(metric.name)}`, table.notes.join('. '));
  const headings = { old: 'base', new: 'now' };
  const why = table.figures.explanation && noteLine(String(table.figures.explanation));
  if (by !== 'function' && by !== 'line') return [why, await dataTable(context, table, { command, headings })];
  /** @param {Row} row */
  const frameOf = (row) => frames[row.ids.function ?? row.ids.name];
  /** @param {Row} row a removed line's number means another in the present source */
  const placeOf = (row) => (row.status === 'removed' ? null : placeOfRow(row));
  /** @param {Row} row */
  const panel = async (row) => {
    const frame = frameOf(row);
    const name = row.name === frame.name ? (frame.full_name ?? frame.name) : `${row.name}, in ${frame.name}`;
    const mark = by === 'line' ? { file: row.file, line: row.line, oldLine: row.old_line } : {};
    return [
      namedHeading(name, originOf(frame)),
      factList(changeFacts(row.old, row.new, metric.unit)),
      presentSourceLink(frame, by === 'line' ? placeOf(row) : null),
      await drawChanges(context, metric, frame, mark, table.rows.indexOf(row)),
    ];
  };
  return [why, await tableWithPanel(context, table, { command, headings, placeOf, panel, isWide: true })];
}

/** @param {number} slice */
export function hasDiff(slice) {
  return hasPart(`${slice}/diff`);
}

/** @param {Context} chosen */
export async function drawDiff(chosen) {
  if (!hasDiff(0)) return emptyView('This page has no base to compare with', 'Use `census html --base OLD`.');
  const context = hasDiff(chosen.slice) ? chosen : { ...chosen, slice: 0 };
  const { label, laps: lapsNow } = chosen.run.slices[chosen.slice];
  /** @type {Difference} */
  const { command, metrics, laps } = await loadPart(`${context.slice}/diff`);
  const metric = metrics.find(({ name }) => name === (context.state.of ?? 'cycles')) ?? metrics[0];
  const by = oneOf(context.state.by, metric.views);
  const [base, now, change] = changeFacts(metric.old, metric.new, metric.unit);
  return [
    context !== chosen && noteLine(`This compares the whole runs, not only ${label}.`, 'scope'),
    laps > 0 && laps !== lapsNow &&
      noteLine(`the base ran ${formatPlural(laps, 'lap')}, so only Benchmarks compares like with like.`, 'warning'),
    figureTiles([base, now, [`change in ${formatKey(metric.name)}`, change[1]]]),
    toolbar(
      choiceLinks('By', 'by', by, metric.views),
      choiceMenu('Of', 'of', metric.name, metrics.map(({ name }) => [name, formatKey(name)])),
      html('small', { class: 'clipped', title: command }, 'The base ran ', html('code', {}, command)),
    ),
    by === 'flame' ? await diffTree(context, metric) : await diffTable(context, metric, by),
  ];
}

// What changed since the base: the two call trees laid over each other, and the tables of `census diff`.
import { changeFill } from '../core/colours.js';
import { html } from '../core/dom.js';
import { formatCount, formatGrowth, formatKey, formatSigned } from '../core/format.js';
import { hasPart, loadPart, loadTable, remember } from '../core/parts.js';
import { oneOf } from '../core/state.js';
import { treeExplorer } from '../tree/explorer.js';
import { drawFlame } from '../tree/flame.js';
import { unpackTree } from '../tree/unpack.js';
import { choiceLinks, choiceMenu, colourKey, emptyView, figureTiles, noteLine, toolbar } from '../widgets/controls.js';
import { dataTable, placeOfRow } from '../widgets/table.js';

/** @param {TreeNode} node */
function changeOf(node) {
  return /** @type {NonNullable<TreeNode['change']>} */ (node.change);
}

/**
 * @param {number} before
 * @param {number} after
 */
function describeChange(before, after) {
  return before === after ? 'none' : `${formatSigned(after - before)} (${formatGrowth(before, after)})`;
}

/** @param {Context} context */
async function diffTree(context) {
  /** @type {PackedTree} */
  const packed = await loadPart('diff/tree');
  const root = await remember('nodes diff', async () => unpackTree(packed, packed.frames ?? []));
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
      return [
        ['base', formatCount(before)],
        ['now', formatCount(after)],
        ['change', describeChange(before, after)],
        node.kind === 'frame' && ['in its own', describeChange(oldOwn, newOwn)],
      ];
    },
    controls: html('small', {}, 'Each function is as wide as its greater cost, so what was removed shows too.'),
    legend: colourKey([[changeFill(0, 1), 'more'], [changeFill(1, 1), 'same'], [changeFill(1, 0), 'less']]),
  });
}

/**
 * @param {Context} context
 * @param {string} metric
 * @param {string} by
 */
async function diffTable(context, metric, by) {
  const table = await loadTable(`diff/${metric}/${by}`);
  const command = `census diff --by ${by} --metric ${metric}`;
  if (!table.rows.length) return emptyView(`No ${by} differs in ${formatKey(metric)}`, table.notes.join('. '));
  const placeOf = by === 'function' || by === 'line' ? placeOfRow : undefined;
  const why = table.figures.explanation;
  return [why && noteLine(String(why)), dataTable(context, table, { command, placeOf })];
}

/** @param {Context} context */
export async function drawDiff(context) {
  if (!hasPart('diff')) return emptyView('This page has no base to compare with', 'Use `census html --base OLD`.');
  /** @type {Difference} */
  const { command, metrics } = await loadPart('diff');
  const metric = metrics.find(({ name }) => name === (context.state.of ?? 'cycles')) ?? metrics[0];
  const views = [...(metric.name === 'instructions' && hasPart('diff/tree') ? ['flame'] : []), ...metric.views];
  const by = oneOf(context.state.by, views);
  return [
    figureTiles([
      ['base', formatCount(metric.old)],
      ['now', formatCount(metric.new)],
      [`change in ${formatKey(metric.name)}`, describeChange(metric.old, metric.new)],
    ]),
    toolbar(
      choiceLinks('By', 'by', by, views),
      choiceMenu('Of', 'of', metric.name, metrics.map(({ name }) => [name, formatKey(name)])),
      html('small', { class: 'clipped', title: command }, 'The base ran ', html('code', {}, command)),
    ),
    by === 'flame' ? await diffTree({ ...context, slice: 0 }) : await diffTable(context, metric.name, by),
  ];
}

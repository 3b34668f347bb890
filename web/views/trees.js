// The flame graph, treemap and sunburst of the call tree.
import { FILL_COUNT, moduleFill, tintByName } from '../core/colours.js';
import { formatAmount, formatCount, formatKey, formatShare } from '../core/format.js';
import { loadFrames, loadPart, remember } from '../core/parts.js';
import { treeExplorer } from '../tree/explorer.js';
import { apportionedLeaves, countedLeaves, holderOf } from '../tree/model.js';
import { unpackTree } from '../tree/unpack.js';
import { checkbox, colourKey, emptyView, noteLine } from '../widgets/controls.js';

/** @param {Run} run */
export function moduleKey(run) {
  const named = run.modules.slice(0, FILL_COUNT);
  if (run.modules.length > FILL_COUNT) named.push('others');
  return colourKey(named.map((module) => [moduleFill(run, module), module]));
}

/**
 * @param {Run} run
 * @param {TreeNode} node
 */
export function nodeFill(run, node) {
  if (node.kind === 'root' || node.kind === 'other') return 'var(--fill-rest)';
  const fill = moduleFill(run, holderOf(node)?.frame?.module);
  return node.kind === 'block' ? `color-mix(in srgb, ${fill}, white 60%)` : tintByName(fill, node.name);
}

/**
 * What a metric's shares are of: the whole run, whichever thread is chosen.
 * @param {Context} context
 * @returns {Promise<number>}
 */
export async function metricWhole({ run, metric }) {
  if (run.metrics[metric].name === 'instructions') return run.instructions;
  return (await loadPart('0/overview')).hot_paths[metric].total;
}

/**
 * @param {TreeNode} node
 * @param {Metric} metric
 * @param {number} whole
 * @returns {([string, string] | false)[]}
 */
function nodeFacts({ total, own, calls, parent, kind, frame, isEstimate }, { name, unit, sharing }, whole) {
  /** @param {number} cost */
  const amount = (cost) =>
    `${isEstimate || sharing ? 'about ' : ''}${formatAmount(cost, unit)} (${formatShare(cost, whole)})`;
  const isCalled = kind === 'frame' && !frame?.inlined;
  return [
    [formatKey(name), amount(total)],
    isCalled && ['its own', amount(own)],
    !!parent?.parent && ['of its parent', formatShare(total, parent.total)],
    isCalled && name !== 'calls' && ['calls', formatCount(calls ?? 0)],
  ];
}

/**
 * @param {Context} context
 * @param {PackedTree} packed
 * @returns {Promise<{leavesOf?: (node: TreeNode) => TreeNode[], note?: string}>}
 */
async function findLeaves({ run, state, slice, metric }, packed) {
  if (!state.blocks) return {};
  if (packed.blocks) return { leavesOf: countedLeaves(packed.blocks) };
  const { name } = run.metrics[metric];
  if (name !== 'instructions' && name !== 'time') return { note: 'Blocks have only instructions and time.' };
  /** @type {Blocks} */
  const blocks = await loadPart(`${slice}/blocks`);
  if (!blocks.totals[name]) return { note: 'Blocks were not timed; record with `census record --time-blocks`.' };
  const exact = name === 'instructions' ? ' `census record --per-path` counts them exactly.' : '';
  const note = `Where a function has several call paths, its top blocks are shared among them in proportion.${exact}`;
  return { leavesOf: apportionedLeaves(blocks, name), note };
}

/**
 * @param {Context} context
 * @param {(chart: Chart, box: HTMLElement) => void} layout
 */
export async function drawTreeView(context, layout) {
  const { run, state, slice } = context;
  const metric = run.metrics[context.metric];
  if (!metric) return emptyView('This profile has no call paths', 'Use `census record` without `--flat`.');
  const part = `${slice}/tree/${context.metric}`;
  /** @type {[PackedTree, Frame[]]} */
  const [packed, frames] = await Promise.all([loadPart(part), loadFrames()]);
  const root = await remember(`nodes ${part}`, async () => unpackTree(packed, frames));
  if (!root.total) return emptyView(`No call path here has any ${formatKey(metric.name)}`, 'Try another metric.');
  const whole = await metricWhole(context);
  const { leavesOf, note } = await findLeaves(context, packed);
  const explorer = await treeExplorer(context, {
    root,
    packed,
    key: 'zoom',
    layout,
    childrenOf: (node) => (leavesOf ? node.children.concat(leavesOf(node)) : node.children),
    caption: (node) => formatShare(node.total, whole),
    fill: (node) => nodeFill(run, node),
    facts: (node) => nodeFacts(node, metric, whole),
    controls: checkbox('Blocks as leaves', 'blocks', state),
    legend: moduleKey(run),
  });
  return [explorer[0], note && noteLine(note), metric.sharing && noteLine(metric.sharing), explorer.slice(1)];
}

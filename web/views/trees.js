// The flame graph, treemap and sunburst of the call tree.
import { FILL_COUNT, moduleFill, tintByName } from '../core/colours.js';
import { html } from '../core/dom.js';
import { formatAmount, formatCount, formatKey, formatShare, formatShareOf, shortenName } from '../core/format.js';
import { loadFrames, loadListing, loadPart, remember } from '../core/parts.js';
import { markOfState, placeOfFrame, sourceUrl } from '../core/places.js';
import { treeExplorer } from '../tree/explorer.js';
import { apportionedLeaves, countedLeaves, holderOf, sumOf } from '../tree/model.js';
import { unpackTree } from '../tree/unpack.js';
import { checkbox, colourKey, emptyView, toolbar } from '../widgets/controls.js';
import { drawListing, missingListing } from '../widgets/listing.js';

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
 * @param {Context} context
 * @param {TreeNode} top
 */
async function frameSource({ run, state, slice }, top) {
  const frame = holderOf(top)?.frame;
  const listing = frame && (await loadListing(slice, frame.id));
  if (!listing) return frame?.module && missingListing();
  const inlinedAt = top.frame?.inlined ? listing.origins.find((origin) => origin[3] === top.name)?.[0] : null;
  const { at, line } = markOfState(state);
  const mark = { at, line: at ? null : (line ?? inlinedAt) };
  const href = sourceUrl({ ...placeOfFrame(frame), ...mark });
  const link = html('a', { href, 'data-source': true }, 'Open in the source view');
  const whose = top.frame === frame ? 'its' : `${shortenName(frame.name)}’s`;
  const scope = listing.is_counted && html('small', {}, `Below are ${whose} ${run.cost.name} on all call paths.`);
  return [toolbar(link, scope), drawListing(run, listing, await loadFrames(), mark, true)];
}

/**
 * @param {TreeNode} node
 * @param {Metric} metric
 * @param {Base} base
 * @returns {([string, string] | false)[]}
 */
function nodeFacts({ total, own, calls, parent, kind, frame, isEstimate }, { name, unit, sharing }, base) {
  /** @param {number} cost */
  const share = (cost) => `${formatShare(cost, base.totals[name])} of ${base.shortName}`;
  /** @param {number} cost */
  const amount = (cost) =>
    `${isEstimate || sharing ? 'about ' : ''}${formatAmount(cost, unit)} (${share(cost)})`;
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
async function findLeaves({ run, state, slice, metric, base }, packed) {
  if (!state.blocks) return {};
  if (packed.blocks) return { leavesOf: countedLeaves(packed.blocks) };
  const { name } = run.metrics[metric];
  if (name !== 'instructions' && name !== 'time' && name !== 'cycles') {
    return { note: 'Blocks have only instructions, cycles and time' };
  }
  /** @type {Blocks} */
  const blocks = await loadPart(`${slice}/blocks`);
  if (!base.blocks[name]) return { note: 'Blocks were not timed; record with `census record --time-blocks`' };
  const exact = name === 'instructions' ? '; `census record --per-path` counts them exactly' : '';
  const note = `Where a function has several call paths, its top blocks are shared among them in proportion${exact}`;
  return { leavesOf: apportionedLeaves(blocks, name), note };
}

/**
 * @param {Context} context
 * @param {(chart: Chart, box: HTMLElement) => void} layout
 */
export async function drawTreeView(context, layout) {
  const { run, state, slice, base } = context;
  const metric = run.metrics[context.metric];
  if (!metric) return emptyView('This profile has no call paths', 'Use `census record` without `--flat`.');
  const part = `${slice}/tree/${context.metric}`;
  /** @type {[PackedTree, Frame[]]} */
  const [packed, frames] = await Promise.all([loadPart(part), loadFrames()]);
  const root = await remember(`nodes ${part}`, async () => unpackTree(packed, frames));
  if (!root.total) return emptyView(`No call path here has any ${formatKey(metric.name)}`, 'Try another metric.');
  const { leavesOf, note } = await findLeaves(context, packed);
  return treeExplorer(context, {
    root,
    packed,
    key: 'zoom',
    layout,
    childrenOf: (node) => (leavesOf ? node.children.concat(leavesOf(node)) : node.children),
    caption: (node) => formatShare(node.total, base.totals[metric.name]),
    fill: (node) => nodeFill(run, node),
    facts: (node) => nodeFacts(node, metric, base),
    weigh: (nodes, top) => formatShareOf(sumOf(nodes), base, metric.name) +
      (top.parent ? `, and ${formatShare(sumOf(nodes), top.total)} of ${shortenName(top.name)}` : ''),
    source: (node) => frameSource(context, node),
    hint: `Shares are of ${base.name}’s ${formatKey(metric.name)}.`,
    notes: [note, metric.sharing],
    controls: checkbox('Blocks as leaves', 'blocks', state),
    legend: moduleKey(run),
  });
}

// The costliest functions with their top blocks, as a sunburst and as a list.
import { moduleFill } from '../core/colours.js';
import { html } from '../core/dom.js';
import { formatAddress, formatAmount, formatCount, formatPosition, formatShare } from '../core/format.js';
import { distinction } from '../core/namesakes.js';
import { hasPart, loadFrames, loadPart } from '../core/parts.js';
import { placeOfFrame, sourceLink, sourceUrl } from '../core/places.js';
import { oneOf, positiveOr } from '../core/state.js';
import { chartBox } from '../tree/chart.js';
import { nodeHeading } from '../tree/explorer.js';
import { blockLeaf, holderOf, sumOf } from '../tree/model.js';
import { drawSunburst } from '../tree/sunburst.js';
import {
  choiceLinks, emptyView, inlinedHint, noMatchView, noteLine, notRecorded, numberBox, rankedLine, toolbar,
} from '../widgets/controls.js';
import { factList } from '../widgets/tooltip.js';
import { moduleKey, nodeFill } from './trees.js';

const DEFAULT_TOP_FUNCTIONS = 20;
const DEFAULT_TOP_BLOCKS = 7;
/** TOP_BLOCKS in src/host/output/html/blocks.c. */
const MOST_TOP_BLOCKS = 20;

/**
 * @template {Measured} T
 * @param {T[]} items
 * @param {Measure} measure
 * @param {number} count
 */
function topBy(items, measure, count) {
  return items.filter((item) => item[measure]).sort((a, b) => b[measure] - a[measure]).slice(0, count);
}

/**
 * @param {Context} context
 * @param {Blocks} blocks
 * @param {Frame[]} frames
 * @param {Measure} measure
 */
function blockTree({ state, search }, blocks, frames, measure) {
  /** @type {TreeNode} */
  const root = { kind: 'root', name: '', id: -1, total: 0, own: 0, parent: null, children: [] };
  const groups = blocks.functions.filter(({ frame }) => search?.finds(frames[frame]) ?? true);
  const blockCount = Math.min(MOST_TOP_BLOCKS, positiveOr(state.each, DEFAULT_TOP_BLOCKS));
  root.children = topBy(groups, measure, positiveOr(state.top, DEFAULT_TOP_FUNCTIONS)).map((group) => {
    const frame = frames[group.frame];
    /** @type {TreeNode} */
    const node = { ...root, kind: 'frame', name: frame.name, frame, total: group[measure], parent: root };
    node.children = topBy(group.blocks, measure, blockCount).map((block) => ({
      ...blockLeaf(node, block, block[measure]),
      ...(block.file && { name: formatPosition(block.file, block.line) }),
    }));
    return node;
  });
  return Object.assign(root, { name: `top ${root.children.length}`, total: sumOf(root.children) });
}

/**
 * @param {Measure} measure
 * @returns {Unit}
 */
function unitOf(measure) {
  return measure === 'time' ? 'ns' : 'count';
}

/**
 * @param {Base} base
 * @param {TreeNode} node
 * @param {Measure} measure
 */
function describeCost(base, { total }, measure) {
  return `${formatAmount(total, unitOf(measure))} (${formatShare(total, base.blocks[measure])} of ${base.shortName})`;
}

/** @param {TreeNode} node */
function blockUrl(node) {
  return sourceUrl({ ...placeOfFrame(holderOf(node)?.frame), at: node.address });
}

/**
 * @param {Context} context
 * @param {TreeNode} node
 * @param {Measure} measure
 */
function blockCard({ run, base }, node, measure) {
  const unit = unitOf(measure);
  const frame = /** @type {Frame} */ (node.frame);
  const lines = node.children.map((block) => rankedLine({
    label: html('a', { href: blockUrl(block), title: formatAddress(block.address ?? 0) }, block.name),
    aside: html('code', {}, block.source?.trim() ?? (block.line ? formatAddress(block.address ?? 0) : '')),
    figure: formatAmount(block.total, unit),
    share: block.total / node.total,
    fill: moduleFill(run, frame.module),
  }));
  const name = html('span', { 'data-which': distinction(frame) || null }, sourceLink(placeOfFrame(frame)));
  const heading = html('h2', {}, name, html('small', {}, describeCost(base, node, measure)));
  return html('section', { class: 'card blocks' }, heading, html('ol', { class: 'ranking' }, lines));
}

/** @param {Context} context */
export async function drawBlocks(context) {
  const { run, state, slice, base } = context;
  /** @type {Blocks} */
  const blocks = await loadPart(`${slice}/blocks`);
  if (!hasPart('0/line')) return notRecorded('block counts', '--probe --coverage block');
  /** @type {Measure[]} */
  const measures = ['instructions', 'executions', 'time'];
  if (base.blocks.cycles) measures.unshift('cycles');
  const measure = oneOf(state.by, measures);
  const controls = toolbar(
    choiceLinks('By', 'by', measure, measures),
    numberBox('Functions', 'top', state, DEFAULT_TOP_FUNCTIONS),
    numberBox('Blocks of each', 'each', state, DEFAULT_TOP_BLOCKS),
    html('small', {}, `Shares are of ${base.name}.`),
    moduleKey(run),
  );
  if (measure === 'time' && !base.blocks.time) return [controls, notRecorded('block times', '--time-blocks')];
  const root = blockTree(context, blocks, await loadFrames(), measure);
  if (context.search && !root.children.length) return [controls, noMatchView(context.search)];
  if (!root.children.length) return [controls, emptyView('No code was counted here', 'Try another thread.')];
  const whole = base.blocks[measure];
  /** @param {TreeNode} node */
  const facts = (node) => factList([[measure, describeCost(base, node, measure)]]);
  // The circle is only the listed functions. Beside all the others of a large program, their blocks would be too thin.
  const chart = chartBox(drawSunburst, {
    top: root,
    depth: 2,
    search: null,
    childrenOf: (node) => node.children,
    caption: (node) => formatShare(node.total, whole),
    fill: (node) => nodeFill(run, node),
    describe: (node) => [nodeHeading(node), facts(node)],
    open: (node) => holderOf(node) && location.assign(blockUrl(node)),
  });
  const leftOut = blocks.left_out > 0 && noteLine(`${formatCount(blocks.left_out)} light functions are left out.`);
  const list = html('div', { class: 'stack' }, root.children.map((node) => blockCard(context, node, measure)), leftOut);
  return [controls, context.search && inlinedHint(context.search), html('div', { class: 'split' }, chart, list)];
}

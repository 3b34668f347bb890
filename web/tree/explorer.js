// What the views of a call tree share: zoom, breadcrumbs, search, and the source of the chosen frame.
import { html, whenPlaced } from '../core/dom.js';
import { formatCount, formatPosition, formatShare, shortenName } from '../core/format.js';
import { loadFrames, loadListing } from '../core/parts.js';
import { findFunction, placeChanges, placeOfFrame, sourceUrl } from '../core/places.js';
import { goTo, linkTo, positiveOr } from '../core/state.js';
import { noteLine, numberBox, toolbar } from '../widgets/controls.js';
import { drawListing, missingListing } from '../widgets/listing.js';
import { factList } from '../widgets/tooltip.js';
import { chartBox, nodeMatches } from './chart.js';
import { ancestry, findZoom, holderOf, matchedCost, zoomKey } from './model.js';

/**
 * @typedef {object} ExplorerOptions
 * @property {TreeNode} root
 * @property {PackedTree} packed
 * @property {string} key of the state, for the zoom
 * @property {(chart: Chart, box: HTMLElement) => void} layout
 * @property {Chart['childrenOf']} childrenOf
 * @property {Chart['caption']} caption
 * @property {(node: TreeNode) => string} fill
 * @property {(node: TreeNode) => Parameters<typeof factList>[0]} facts
 * @property {Child} [controls]
 * @property {Child} legend
 */

/**
 * What zooms to a node, and makes its function the one that other views show.
 * @param {TreeNode} node
 * @param {string} key
 * @returns {Changes}
 */
function zoomChanges(node, key) {
  const frame = holderOf(node)?.frame;
  return { ...placeChanges({ ...placeOfFrame(frame ?? { name: '' }), at: node.address }), [key]: zoomKey(node) };
}

/**
 * @param {TreeNode} top
 * @param {string} key
 */
function breadcrumbs(top, key) {
  const crumbs = ancestry(top).map((node) => {
    const isLast = node === top;
    const data = { 'aria-current': isLast, 'data-up': node === top.parent, title: node.name };
    return html('a', { href: linkTo(zoomChanges(node, key)), ...data }, shortenName(node.name));
  });
  const hint = !top.parent && html('small', {}, 'Click a frame to zoom in and see its source.');
  const trail = html('nav', { class: 'crumbs', 'aria-label': 'Zoom' }, crumbs, hint);
  whenPlaced(() => trail.scrollTo(trail.scrollWidth, 0));
  return trail;
}

/**
 * A node's name, and where it is from.
 * @param {TreeNode} node
 */
export function nodeHeading(node) {
  const { frame, kind, source } = node;
  const holder = holderOf(node);
  const origin = [
    kind === 'block' && `a block of ${holder?.name}`,
    kind === 'other' && 'the rest, added up',
    frame?.inlined && `inlined into ${holder?.name}`,
    frame?.module,
    frame?.file && formatPosition(frame.file, frame.line),
  ];
  return [
    html('b', { class: 'name' }, frame?.full_name ?? node.name),
    html('small', {}, origin.filter(Boolean).join(' · ')),
    source && html('code', {}, source.trim()),
  ];
}

/**
 * @param {Context} context
 * @param {TreeNode} top
 * @param {ExplorerOptions} options
 */
async function sourcePanel({ run, state, slice }, top, options) {
  const frames = await loadFrames();
  const whole = placeOfFrame(holderOf(top)?.frame ?? { name: '' });
  const listing = await loadListing(slice, findFunction(frames, whole));
  const inlinedAt = top.frame?.inlined ? listing?.origins.find((origin) => origin[3] === top.name)?.[0] : null;
  const place = { address: Number(state.at), line: state.at ? null : Number(state.line) || inlinedAt };
  const href = sourceUrl({ ...whole, line: place.line, at: place.address || null });
  return html(
    'aside',
    { class: 'panel' },
    html('div', { class: 'heading' }, nodeHeading(top)),
    factList(options.facts(top)),
    listing && html('a', { href, 'data-source': true }, 'Open in the source view'),
    listing ? drawListing(run, listing, frames, place, true) : whole.module && missingListing(),
  );
}

/**
 * @param {Context} context
 * @param {TreeNode} top
 */
function searchResult({ matches, state }, top) {
  if (!matches) return null;
  const cost = matchedCost(top, (node) => nodeMatches(node, matches));
  const text = cost ? `“${state.q}” matches ${formatShare(cost, top.total)}` : `Nothing here matches “${state.q}”`;
  return html('b', { class: 'found', role: 'status', 'data-total': cost }, text);
}

/**
 * @param {Context} context
 * @param {ExplorerOptions} options
 */
export async function treeExplorer(context, options) {
  const { state, matches } = context;
  const { packed, key } = options;
  const top = findZoom(options.root, state[key]);
  const chart = chartBox(options.layout, {
    ...options,
    top,
    matches,
    depth: positiveOr(state.depth, Infinity),
    describe: (node) => [nodeHeading(node), factList(options.facts(node))],
    open: (node) => goTo(zoomChanges(node === top ? (top.parent ?? top) : node, key)),
  });
  const pruned = `Of ${formatCount(packed.paths)} call paths, the ${formatCount(packed.left_out)} smallest are added ` +
    'up into “other” nodes. Every total is intact; `census html --focus` keeps more of one part.';
  return [
    toolbar(numberBox('Depth', 'depth', state, 'all'), options.controls, searchResult(context, top), options.legend),
    packed.left_out > 0 && noteLine(pruned),
    packed.shares_inlined && noteLine('Inlined code is shared out among its function’s call paths, so its widths are ' +
      'estimates.'),
    breadcrumbs(top, key),
    html('div', { class: 'split' }, chart, top.parent && (await sourcePanel(context, top, options))),
  ];
}

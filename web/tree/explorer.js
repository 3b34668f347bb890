// What the views of a call tree share: zoom, breadcrumbs, search, and the source of the chosen frame.
import { html, whenPlaced } from '../core/dom.js';
import { capitalise, formatCount, shortenName } from '../core/format.js';
import { placeChanges, placeOfFrame } from '../core/places.js';
import { goTo, linkTo, positiveOr } from '../core/state.js';
import { headingName, noteLine, numberBox, toolbar } from '../widgets/controls.js';
import { originOf } from '../widgets/menu.js';
import { factList } from '../widgets/tooltip.js';
import { chartBox } from './chart.js';
import { ancestry, findZoom, holderOf, outermostMatches, sumOf, zoomKey } from './model.js';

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
 * @property {(nodes: TreeNode[], top: TreeNode) => string} weigh says what the matches of a search come to
 * @property {(node: TreeNode) => Promise<Child>} source
 * @property {string} hint what the captions are
 * @property {(string | undefined)[]} notes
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
  return { ...placeChanges({ ...placeOfFrame(frame), at: node.address }), was: null, [key]: zoomKey(node) };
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
    frame && originOf(frame),
  ];
  return [
    headingName(frame?.full_name ?? node.name),
    html('small', {}, origin.filter(Boolean).join(' · ')),
    source && html('code', {}, source.trim()),
  ];
}

/**
 * @param {TreeNode} top
 * @param {ExplorerOptions} options
 */
async function sourcePanel(top, options) {
  const heading = html('div', { class: 'heading' }, nodeHeading(top));
  return html('aside', { class: 'panel' }, heading, factList(options.facts(top)), await options.source(top));
}

/**
 * @param {Search} search
 * @param {TreeNode} top
 * @param {ExplorerOptions} options
 */
function searchResult(search, top, options) {
  const { nodes, mayBeMore } = outermostMatches(top, search);
  const where = top.parent ? ` within ${shortenName(top.name)}` : '';
  const text = nodes.length
    ? `“${search.query}”${where} matches ${options.weigh(nodes, top)}`
    : `Nothing${where || ' here'} matches “${search.query}”`;
  const caveat = mayBeMore && html('small', {}, ' (not counting the “other” nodes)');
  return html('b', { class: 'found', role: 'status', 'data-total': sumOf(nodes) }, text, caveat);
}

/**
 * @param {Context} context
 * @param {ExplorerOptions} options
 */
export async function treeExplorer(context, options) {
  const { state, search } = context;
  const { packed, key } = options;
  const top = findZoom(options.root, state[key]);
  const chart = chartBox(options.layout, {
    ...options,
    top,
    search,
    depth: positiveOr(state.depth, Infinity),
    describe: (node) => [nodeHeading(node), factList(options.facts(node))],
    open: (node) => goTo(zoomChanges(node === top ? (top.parent ?? top) : node, key)),
  });
  const hint = html('small', {}, options.hint);
  const pruned = `Of ${formatCount(packed.paths)} call paths, the ${formatCount(packed.left_out)} smallest are added ` +
    'up into “other” nodes; `census html --focus` keeps more of one part';
  const notes = [
    ...options.notes,
    packed.shares_inlined && 'Inlined code is shared out among its function’s call paths, so its widths are estimates',
    packed.left_out > 0 && pruned,
  ].flatMap((note) => (note ? `${capitalise(note)}.` : []));
  return [
    toolbar(numberBox('Depth', 'depth', state, 'all'), options.controls, hint, options.legend),
    notes.length > 0 && noteLine(notes.join(' ')),
    search && searchResult(search, top, options),
    breadcrumbs(top, key),
    html('div', { class: 'split' }, chart, top.parent && (await sourcePanel(top, options))),
  ];
}

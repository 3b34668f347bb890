// The treemap: each function is a box around those that it called.
import { html } from '../core/dom.js';
import { fitName, shortenName } from '../core/format.js';
import { isPassage, visibleHierarchy } from './model.js';

const TREEMAP_TITLE_PIXELS = 18;
// In pixels. Anything smaller is all border, and too small to point at.
const SMALLEST_TILE_AREA = 200;
const THINNEST_TILE = 6;

/** @typedef {import('d3-hierarchy').HierarchyRectangularNode<TreeNode>} Tile */

/**
 * Squarifies a node's children in the share of its box that is theirs, so that its own cost is one strip.
 * @param {Tile} tile
 * @param {number} x0
 * @param {number} y0
 * @param {number} x1
 * @param {number} y1
 */
function tileChildren(tile, x0, y0, x1, y1) {
  const value = tile.children?.reduce((sum, child) => sum + child.data.total, 0) ?? 0;
  const share = value / tile.data.total;
  const children = /** @type {Tile} */ ({ children: tile.children, value });
  if (x1 - x0 > y1 - y0) d3.treemapSquarify(children, x0, y0, x0 + (x1 - x0) * share, y1);
  else d3.treemapSquarify(children, x0, y0, x1, y0 + (y1 - y0) * share);
}

/**
 * The names of the thin frames just outside a tile.
 * @param {Tile} tile
 * @param {(tile: Tile) => boolean} isThin
 */
function passedNames(tile, isThin) {
  let names = '';
  for (let at = tile; at.parent && isThin(at.parent) && at.parent.children?.[0] === at; at = at.parent) {
    names += ` ← ${shortenName(at.parent.data.name)}`;
  }
  return names;
}

/**
 * @param {Chart} chart
 * @param {HTMLElement} box
 */
export function drawTreemap(chart, box) {
  const [width, height] = [box.clientWidth, box.clientHeight];
  const root = visibleHierarchy(chart, SMALLEST_TILE_AREA / (width * height));
  const isCrowded = root.height * TREEMAP_TITLE_PIXELS > height / 3;
  /** @param {Tile} tile */
  const isThin = (tile) => isCrowded && isPassage(tile) && !chart.isMatch(tile.data);
  /** @param {Tile} tile */
  const hasTitle = (tile) => tile.x1 - tile.x0 > 30 && tile.y1 - tile.y0 >= TREEMAP_TITLE_PIXELS && !isThin(tile);
  /** @param {Tile} tile */
  const border = (tile) => (isThin(tile) ? 0 : 3);
  /** @type {import('d3-hierarchy').TreemapLayout<TreeNode>} */
  const layout = d3.treemap();
  layout.size([width, height]).tile(tileChildren).paddingOuter(border).round(true);
  layout.paddingTop((tile) => (hasTitle(tile) ? TREEMAP_TITLE_PIXELS : border(tile)));
  const treemap = html('div', { class: 'treemap' });
  layout(root).eachBefore((tile) => {
    const { x0, x1, y0, y1, data, depth } = tile;
    if (Math.min(x1 - x0, y1 - y0) < THINNEST_TILE) return;
    const caption = chart.caption(data) + passedNames(tile, isThin);
    const label = hasTitle(tile) && [fitName(data.name, x1 - x0), ' ', html('small', {}, caption)];
    const style = `left: ${x0}px; top: ${y0}px; width: ${x1 - x0}px; height: ${y1 - y0}px`;
    chart.dress(treemap.appendChild(html('div', { class: depth % 2 ? 'odd' : null, style }, label)), data);
  });
  box.append(treemap);
}

// The sunburst: each ring holds the callees of the ring inside it.
import { svg } from '../core/dom.js';
import { fitName, LETTER_WIDTH } from '../core/format.js';
import { isPassage, visibleHierarchy } from './model.js';

const THINNEST_RING = 15;
const FEWEST_RINGS = 4;
const LETTER_HEIGHT = 12;

/** @typedef {{from: number, to: number, inner: number, outer: number}} Sector angles run clockwise from the top */

/**
 * @param {number} angle
 * @param {number} radius
 */
function polarPoint(angle, radius) {
  return `${(radius * Math.sin(angle)).toFixed(2)} ${(-radius * Math.cos(angle)).toFixed(2)}`;
}

/**
 * In two halves, since one arc cannot be a whole circle.
 * @param {number} from
 * @param {number} to
 * @param {number} radius
 */
function arcPath(from, to, radius) {
  const arc = `A${radius} ${radius} 0 0 ${to > from ? 1 : 0} `;
  return polarPoint(from, radius) + arc + polarPoint((from + to) / 2, radius) + arc + polarPoint(to, radius);
}

/** @param {Sector} sector */
function sectorPath({ from, to, inner, outer }) {
  const isRing = to - from > 2 * Math.PI - 1e-6;
  return `M${arcPath(from, to, outer)}${isRing ? 'M' : 'L'}${arcPath(to, from, inner)}z`;
}

/**
 * @param {string} whole
 * @param {number} pixels
 */
function fitLabel(whole, pixels) {
  const name = fitName(whole, pixels - 6);
  const letters = Math.floor((pixels - 6) / LETTER_WIDTH);
  return name.length <= letters ? name : letters < 5 ? '' : `${name.slice(0, letters - 1)}…`;
}

/**
 * The name along the arc or along the radius, whichever is longer, and never upside down.
 * @param {string} name
 * @param {Sector} sector
 * @param {string} id for the path that it may follow
 */
function sectorLabel(name, { from, to, inner, outer }, id) {
  const [angle, radius] = [(from + to) / 2, (inner + outer) / 2];
  const [along, across] = [(to - from) * radius, outer - inner];
  const text = Math.min(along, across) >= LETTER_HEIGHT && fitLabel(name, Math.max(along, across));
  if (!text) return null;
  if (across > along) {
    const turn = (angle * 180) / Math.PI + (angle < Math.PI ? -90 : 90);
    return svg('text', { transform: `translate(${polarPoint(angle, radius)}) rotate(${turn})` }, text);
  }
  const d = `M${Math.cos(angle) < 0 ? arcPath(to, from, radius) : arcPath(from, to, radius)}`;
  const onPath = svg('textPath', { href: `#${id}`, startOffset: '50%' }, text);
  return [svg('path', { id, d, class: 'guide' }), svg('text', {}, onPath)];
}

/**
 * How far out each node ends, in rings. Where they would not fit, a frame that only passes its cost on is thin.
 * @param {Chart} chart
 * @param {import('d3-hierarchy').HierarchyNode<TreeNode>} root
 * @param {number} room in pixels
 */
function ringEnds(chart, root, room) {
  const isCrowded = root.height * THINNEST_RING > room;
  const ends = new Map([[root.data, 0]]);
  for (const node of root.descendants().slice(1)) {
    const thickness = isCrowded && isPassage(node) && !chart.isMatch(node.data) ? 0.2 : 1;
    ends.set(node.data, (ends.get(node.parent?.data ?? root.data) ?? 0) + thickness);
  }
  return ends;
}

/**
 * The rings are sized for the wide sectors. What is too deep to fit is reached by zooming.
 * @param {Chart} chart
 * @param {HTMLElement} box
 */
export function drawSunburst(chart, box) {
  const size = Math.min(box.clientWidth, box.clientHeight);
  const radius = size / 2 - 4;
  const hole = Math.max(36, radius / 7);
  const root = visibleHierarchy(chart, 1 / (4 * radius));
  const ends = ringEnds(chart, root, radius - hole);
  const wideEnds = [...ends].filter(([node]) => node.total >= root.data.total / 50).map(([, end]) => end);
  const rings = Math.max(1, Math.min(root.height, FEWEST_RINGS), ...wideEnds);
  const ring = Math.max(THINNEST_RING, (radius - hole) / rings);
  /** @param {TreeNode | null} node */
  const outerRadius = (node) => hole + ring * ((node && ends.get(node)) ?? 0);
  const picture = svg('svg', { class: 'sunburst', width: size, height: size });
  picture.setAttribute('viewBox', `${-size / 2} ${-size / 2} ${size} ${size}`);
  d3.partition().size([2 * Math.PI, 1])(/** @type {any} */ (root)).eachBefore(({ x0, x1, depth, data }) => {
    const node = /** @type {TreeNode} */ (data);
    const sector = { from: x0, to: x1, inner: outerRadius(node.parent), outer: outerRadius(node) };
    if (sector.outer > radius + 1) return;
    const { name } = node;
    const contents = depth
      ? [svg('path', { d: sectorPath(sector) }), sectorLabel(name, sector, `arc${picture.childElementCount}`)]
      : [svg('circle', { r: hole }), svg('text', { y: -7 }, fitLabel(name, 2 * hole)),
        svg('text', { y: 9 }, chart.caption(node))];
    chart.dress(picture.appendChild(svg('g', {}, contents)), node);
  });
  box.append(picture);
}

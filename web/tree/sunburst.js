// The sunburst: each ring holds the callees of the ring inside it.
import { svg } from '../core/dom.js';
import { shortenName } from '../core/format.js';
import { visibleHierarchy } from './model.js';

const THINNEST_RING = 12;
const LETTER_PIXELS = 6.4;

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
 * @param {string} name
 * @param {number} pixels
 */
function fitLabel(name, pixels) {
  const letters = Math.floor((pixels - 6) / LETTER_PIXELS);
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
  const text = Math.min(along, across) >= THINNEST_RING && fitLabel(name, Math.max(along, across));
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
 * @param {Chart} chart
 * @param {HTMLElement} box
 */
export function drawSunburst(chart, box) {
  const size = Math.min(box.clientWidth, box.clientHeight);
  const radius = size / 2 - 4;
  const hole = Math.max(42, radius / 6);
  const root = visibleHierarchy(chart, 1 / (4 * radius), Math.floor((radius - hole) / THINNEST_RING));
  const ring = (radius - hole) / Math.max(1, root.height);
  const picture = svg('svg', { class: 'sunburst', width: size, height: size });
  picture.setAttribute('viewBox', `${-size / 2} ${-size / 2} ${size} ${size}`);
  d3.partition().size([2 * Math.PI, 1])(/** @type {any} */ (root)).eachBefore(({ x0, x1, depth, data }) => {
    const node = /** @type {TreeNode} */ (data);
    const sector = { from: x0, to: x1, inner: hole + (depth - 1) * ring, outer: hole + depth * ring };
    const name = shortenName(node.name);
    const contents = depth
      ? [svg('path', { d: sectorPath(sector) }), sectorLabel(name, sector, `arc${picture.childElementCount}`)]
      : [svg('circle', { r: hole }), svg('text', { y: -7 }, fitLabel(name, 2 * hole)),
        svg('text', { y: 9 }, chart.caption(node))];
    chart.dress(picture.appendChild(svg('g', {}, contents)), node);
  });
  box.append(picture);
}

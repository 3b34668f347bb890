// The flame graph. It hangs from the top, so that what was zoomed to is always in sight.
import { html } from '../core/dom.js';
import { fitName } from '../core/format.js';
import { visibleHierarchy } from './model.js';

const FLAME_ROW_PIXELS = 21;

/**
 * @param {Chart} chart
 * @param {HTMLElement} box
 */
export function drawFlame(chart, box) {
  const width = box.clientWidth;
  const root = visibleHierarchy(chart, 2 / width);
  const height = (root.height + 1) * FLAME_ROW_PIXELS;
  const flame = html('div', { class: 'flame', style: `height: ${height}px` });
  d3.partition().size([100, height])(/** @type {any} */ (root)).eachBefore(({ x0, x1, y0, data }) => {
    const node = /** @type {TreeNode} */ (data);
    const pixels = ((x1 - x0) / 100) * width;
    const label = pixels > 26 && [fitName(node.name, pixels), ' ', html('small', {}, chart.caption(node))];
    const element = html('div', { style: `left: ${x0}%; width: ${x1 - x0}%; top: ${y0}px` }, label);
    chart.dress(flame.appendChild(element), node);
  });
  box.append(flame);
}

// Plots points, lines and areas against two axes. Series differ in shape as well as in colour.
import { html, svg, whenPlaced } from '../core/dom.js';
import { formatAmount, formatBrief, formatReal } from '../core/format.js';
import { factList, withTooltip } from './tooltip.js';

const plotMargin = { left: 72, right: 22, top: 12, bottom: 44 };
const markShapes = [
  'm-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0',
  'm-3-3h6v6h-6z',
  'm0-4l4 7h-8z',
  'm0-4l4 4l-4 4l-4-4z',
  'm0 4l4-7h-8z',
];

/**
 * Round values that span a range, about `count` of them.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 * @param {Unit} unit
 */
function linearTicks(low, high, count, unit) {
  const rough = (high - low) / count;
  const [base, factors] = unit === 'bytes' ? [2, [1, 2]] : [10, [1, 2, 5, 10]];
  const power = base ** Math.floor(Math.log(rough) / Math.log(base));
  const step = power * (factors.find((factor) => factor * power >= rough) ?? base);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

/**
 * Maps values to pixels. A logarithmic axis that has to show zero or less is linear between -1 and 1.
 * @param {number[]} values
 * @param {Axis} axis
 * @param {[number, number]} pixels
 * @param {number} spacing of the ticks, in pixels
 */
function makeScale(values, { unit, isLogarithmic, isTight }, [from, to], spacing) {
  const least = values.reduce((a, b) => Math.min(a, b));
  const greatest = values.reduce((a, b) => Math.max(a, b));
  const count = Math.max(2, Math.abs(to - from) / spacing);
  /** @type {[(value: number) => number, (power: number) => number]} */
  let [warp, unwarp] = [Number, Number];
  if (isLogarithmic && least > 0) [warp, unwarp] = [Math.log10, (power) => 10 ** power];
  else if (isLogarithmic) {
    warp = (value) => (Math.abs(value) <= 1 ? value : Math.sign(value) * (1 + Math.log10(Math.abs(value))));
    unwarp = (power) => Math.sign(power) * 10 ** (Math.abs(power) - 1);
  }
  const linearLow = Math.min(least, isTight ? 0.9 * greatest : 0); // three digits still tell the ticks apart
  const low = isLogarithmic ? Math.floor(warp(least)) : linearLow;
  const high = warp(greatest) > low ? warp(greatest) : low + 1;
  const marks = linearTicks(low, high, isLogarithmic ? Math.min(count, high - low) : count, unit);
  const [first, last] = [marks[0], marks[marks.length - 1]];
  /** @param {number} value */
  const place = (value) => from + ((warp(value) - first) / (last - first)) * (to - from);
  return { place, ticks: marks.map(unwarp) };
}

/** @typedef {ReturnType<typeof makeScale>} Scale */

/**
 * @param {Series} series
 * @param {Scale} across
 * @param {Scale} up
 */
function drawSeries({ points, style, index }, across, up) {
  const places = points.map(([x, y]) => `${across.place(x).toFixed(1)} ${up.place(y).toFixed(1)}`);
  const colour = `color: var(--series-${index % markShapes.length})`;
  if (style === 'dots') {
    const d = places.map((place) => `M${place}${markShapes[index % markShapes.length]}`).join('');
    return svg('path', { class: 'dots', d, style: colour });
  }
  const line = `M${places.join('L')}`;
  const area = `${line}V${up.place(up.ticks[0])}H${across.place(points[0][0])}z`;
  return [
    style === 'area' && svg('path', { class: 'area', d: area, style: colour }),
    svg('path', { class: 'line', d: line, style: colour, 'stroke-dasharray': dashesOf(index) }),
  ];
}

/** @param {number} index */
function dashesOf(index) {
  return ['none', '7 3', '2 3', '9 3 2 3', '4 4'][index % markShapes.length];
}

/**
 * @param {Scale} across
 * @param {Scale} up
 * @param {[Axis, Axis]} axes
 * @param {number} width
 * @param {number} height
 */
function drawAxes(across, up, [x, y], width, height) {
  const [bottom, right] = [height - plotMargin.bottom, width - plotMargin.right];
  const turned = `translate(12 ${(plotMargin.top + bottom) / 2}) rotate(-90)`;
  return [
    across.ticks.map((tick) => [
      svg('path', { class: 'grid', d: `M${across.place(tick)} ${plotMargin.top}V${bottom}` }),
      svg('text', { x: across.place(tick), y: bottom + 16, 'text-anchor': 'middle' }, formatBrief(tick, x.unit)),
    ]),
    up.ticks.map((tick) => [
      svg('path', { class: 'grid', d: `M${plotMargin.left} ${up.place(tick)}H${right}` }),
      svg('text', { x: plotMargin.left - 6, y: up.place(tick) + 4, 'text-anchor': 'end' }, formatBrief(tick, y.unit)),
    ]),
    svg('text', { class: 'title', x: (plotMargin.left + right) / 2, y: height - 8 }, x.title),
    svg('text', { class: 'title', transform: turned }, y.title),
  ];
}

/**
 * Rings the measured point that is nearest to the pointer, and describes it.
 * @param {SVGElement} picture
 * @param {Series[]} measured
 * @param {[Axis, Axis]} axes
 * @param {Scale} across
 * @param {Scale} up
 */
function followPointer(picture, measured, axes, across, up) {
  const ring = picture.appendChild(svg('circle', { class: 'ring', r: 6, style: 'translate: -9px' }));
  let nearest = { name: measured[0].name, point: measured[0].points[0] };
  picture.addEventListener('pointermove', ({ clientX, clientY }) => {
    const { left, top } = picture.getBoundingClientRect();
    let least = Infinity;
    for (const { name, points } of measured) {
      for (const point of points) {
        const distance = Math.hypot(left + across.place(point[0]) - clientX, top + up.place(point[1]) - clientY);
        if (distance < least) [least, nearest] = [distance, { name, point }];
      }
    }
    ring.style.translate = `${across.place(nearest.point[0])}px ${up.place(nearest.point[1])}px`;
  });
  /** @type {(axis: Axis, index: number) => [string, string]} */
  const fact = ({ title, unit }, index) => {
    const value = nearest.point[index];
    return [title, unit === 'count' ? formatReal(value) : formatAmount(value, unit)];
  };
  withTooltip(picture, () => [html('b', {}, nearest.name), factList(axes.map(fact))]);
}

/** @param {Series} series */
function seriesKey({ name, style, index }) {
  const colour = `color: var(--series-${index % markShapes.length})`;
  const sample = style === 'dots'
    ? svg('path', { class: 'dots', d: `M10 6${markShapes[index % markShapes.length]}`, style: colour })
    : svg('path', { class: 'line', d: 'M0 6h20', style: colour, 'stroke-dasharray': dashesOf(index) });
  return html('span', {}, svg('svg', { width: 20, height: 12 }, sample), name);
}

/**
 * @param {Series[]} all a line is taken to be a fit, and the rest to be measured
 * @param {[Axis, Axis]} axes
 * @param {number} height
 */
export function plot(all, axes, height = 320) {
  const series = all.filter(({ points }) => points.length > 0);
  const points = series.flatMap((one) => one.points);
  const figure = html('figure', { class: 'plot', 'data-points': points.length });
  if (!points.length) return html('figure', { class: 'plot note' }, `No value of ${axes[0].title} is known.`);
  // Its whole height is there before its width is read, since a scroll bar may take some of that.
  if (series.length > 1) figure.append(html('figcaption', { class: 'legend' }, series.map(seriesKey)));
  const room = figure.appendChild(html('div', { style: `height: ${height}px` }));
  whenPlaced(() => {
    const width = figure.clientWidth;
    const across = makeScale(points.map(([x]) => x), axes[0], [plotMargin.left, width - plotMargin.right], 90);
    const up = makeScale(points.map(([, y]) => y), axes[1], [height - plotMargin.bottom, plotMargin.top], 50);
    const picture = svg(
      'svg',
      { width, height, role: 'img', 'aria-label': `${axes[1].title} against ${axes[0].title}` },
      drawAxes(across, up, axes, width, height),
      series.map((one) => drawSeries(one, across, up)),
    );
    followPointer(picture, series.filter(({ style }) => style !== 'line'), axes, across, up);
    room.replaceWith(picture);
  });
  return figure;
}

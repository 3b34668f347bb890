// The heap: its size over time, and the tables of `census heap`.
import { hasPart, loadTable } from '../core/parts.js';
import { oneOf } from '../core/state.js';
import { choiceLinks, notRecorded, toolbar } from '../widgets/controls.js';
import { plot } from '../widgets/plot.js';
import { siteTable } from '../widgets/sites.js';
import { tableFigures } from './tables.js';

const MOST_PLOTTED_HEAPS = 5;

/**
 * One series for each of the largest heaps. It passes through the most that was live between any two samples.
 * @param {Row[]} samples
 * @returns {Series[]}
 */
function heapSeries(samples) {
  /** @type {Map<string, [number, number][]>} */
  const heaps = new Map();
  for (const { time_ns, live_bytes, peak_bytes, process, pid } of samples) {
    const name = `${process} (pid ${pid})`;
    const points = heaps.get(name) ?? [[time_ns, 0]];
    const before = points[points.length - 1][1];
    points.push([time_ns, before]);
    if (peak_bytes > Math.max(before, live_bytes)) points.push([time_ns, peak_bytes]);
    points.push([time_ns, live_bytes]);
    heaps.set(name, points);
  }
  /** @param {[number, number][]} points */
  const peak = (points) => points.reduce((most, [, bytes]) => Math.max(most, bytes), 0);
  const largest = [...heaps].sort((a, b) => peak(b[1]) - peak(a[1])).slice(0, MOST_PLOTTED_HEAPS);
  return largest.map(([name, points], index) => ({ name, points, index, style: 'area' }));
}

/** @param {Context} context */
export async function drawHeap(context) {
  const prefix = `${context.slice}/heap`;
  if (!hasPart(`${prefix}/site`)) return notRecorded('allocations', '--heap');
  const views = ['site', 'bad-free', 'call'].filter((view) => hasPart(`${prefix}/${view}`));
  const by = oneOf(context.state.by, views);
  const [table, samples] = await Promise.all([loadTable(`${prefix}/${by}`), loadTable(`${prefix}/time`)]);
  /** @type {[Axis, Axis]} */
  const axes = [{ title: 'time', unit: 'ns', isTight: true }, { title: 'live in the process', unit: 'bytes' }];
  const titles = { '': by === 'site' ? 'Allocated from' : 'Called from', other_: 'Allocated from' };
  return [
    tableFigures(table),
    samples.rows.length > 0 && plot(heapSeries(samples.rows), axes, 190),
    views.length > 1 && toolbar(choiceLinks('By', 'by', by, views.map((view) => [view, view]))),
    siteTable(context, table, { command: `census heap --by ${by}` }, titles),
  ];
}

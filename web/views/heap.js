// The heap: its size over time, and the tables of `census heap`.
import { formatAmount, formatCount, formatKey, shortenName } from '../core/format.js';
import { loadPart } from '../core/parts.js';
import { oneOf } from '../core/state.js';
import { siteIndex } from '../widgets/cells.js';
import { choiceLinks, noteLine, toolbar, withTable } from '../widgets/controls.js';
import { plot } from '../widgets/plot.js';
import { siteTable } from '../widgets/sites.js';
import { tableFigures } from './tables.js';

const MOST_PLOTTED_HEAPS = 5;
const CALLERS_OF_A_SITE = 3;

/** @param {Row} sample */
function nameOfHeap({ process, pid }) {
  return `${process} (pid ${pid})`;
}

/**
 * One series for each of the largest heaps. It passes through the most that was live between any two samples.
 * @param {Row[]} samples
 * @returns {Series[]}
 */
function heapSeries(samples) {
  /** @type {Map<string, [number, number][]>} */
  const heaps = new Map();
  for (const sample of samples) {
    const { time_ns, live_bytes, peak_bytes } = sample;
    const name = nameOfHeap(sample);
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

/**
 * Adds the frames just outside each site, which tell apart the rows of a wrapper such as xmalloc.
 * @param {Table} table
 * @returns {Table}
 */
function withCallers(table) {
  const rows = table.rows.map((row) => {
    const outside = row.frames?.slice(0, siteIndex(row, '')).slice(-CALLERS_OF_A_SITE).reverse();
    return { ...row, called_from: outside?.map((/** @type {Row} */ frame) => shortenName(frame.function)).join(' ← ') };
  });
  const at = table.columns.findIndex(({ key }) => key === 'site');
  return { ...table, rows, columns: table.columns.toSpliced(at, 0, { key: 'called_from', type: 'text' }) };
}

/** @param {Table} samples */
function heapPlot({ rows, notes }) {
  /** @type {[Axis, Axis]} */
  const axes = [{ title: 'time', unit: 'ns', isTight: true }, { title: 'live in the process', unit: 'bytes' }];
  const heaps = new Set(rows.map(nameOfHeap)).size;
  const choice = heaps > MOST_PLOTTED_HEAPS && noteLine(`These are the largest of ${formatCount(heaps)} heaps.`);
  return rows.length > 0 && [plot(heapSeries(rows), axes, 190), choice, notes.map((note) => noteLine(note))];
}

/**
 * What tells a row from others of its site.
 * @param {Row} row
 * @returns {[string, string][]}
 */
function siteFacts(row) {
  const keys = ['allocations', 'bytes', 'lost_bytes'].filter((key) => key in row);
  return keys.map((key) => [formatKey(key), formatAmount(row[key], key === 'allocations' ? 'count' : 'bytes')]);
}

/** @param {Context} context */
export function drawHeap(context) {
  return withTable(context, 'heap/site', async (sites) => {
    /** @type {Overview} */
    const { tables, leak_doubt: doubt } = await loadPart(`${context.slice}/overview`);
    const views = ['site', ...['leak', 'bad-free', 'call'].filter((view) => tables[`heap/${view}`]?.rows.length)];
    const by = oneOf(context.state.by, views);
    const titles = { '': by === 'site' || by === 'leak' ? 'Allocated from' : 'Called from', other_: 'Allocated from' };
    const keys = by === 'leak' ? ['site', 'lost_bytes', 'lost_blocks', 'indirect_bytes', 'called_from'] : undefined;
    const command = by === 'leak' ? 'census heap --leaks' : `census heap --by ${by}`;
    const options = { command, keys, facts: siteFacts };
    return [
      tableFigures(context, sites),
      doubt && noteLine(`leaks may have been missed: ${doubt}.`, 'warning'),
      await withTable(context, 'heap/time', heapPlot),
      views.length > 1 && toolbar(choiceLinks('By', 'by', by, views)),
      await withTable(context, `heap/${by}`, (table) => siteTable(context, withCallers(table), options, titles)),
    ];
  });
}

// The results of `census bench` for one lap, and how each has changed. The chosen one leads to the other views.
import { moduleFill } from '../core/colours.js';
import { html } from '../core/dom.js';
import {
  formatBrief, formatCount, formatKey, formatPlural, formatShare, formatSigned, shortenName,
} from '../core/format.js';
import { loadPart, loadTable } from '../core/parts.js';
import { linkTo } from '../core/state.js';
import {
  choiceMenu, emptyView, figureTiles, namedHeading, noteLine, rankedLine, toolbar,
} from '../widgets/controls.js';
import { tableWithPanel } from '../widgets/table.js';
import { factList } from '../widgets/tooltip.js';
import { changeFacts, hasDiff } from './diff.js';

const LISTED_FUNCTIONS = 8;
const STATUSES = ['failed', 'removed', 'changed', 'added', 'same'];

/**
 * `census diff` lists only the benchmarks that differ. This has them all, the greatest change in percent first.
 * @param {Table} results
 * @param {Table} changes
 * @param {Map<string, number>} costs of each in the compared metric
 * @returns {Table}
 */
function withUnchanged(results, changes, costs) {
  const byName = new Map(results.rows.map((row) => [row.name, row]));
  const changed = new Set(changes.rows.map(({ name }) => name));
  const same = results.rows.filter(({ name }) => !changed.has(name)).map(({ name }) => {
    const cost = costs.get(name);
    return { name, status: 'same', ...(cost != null && { old: cost, new: cost }) };
  });
  const rows = [...changes.rows, ...same].map((/** @type {Row} */ row) => ({ ...byName.get(row.name), ...row }));
  for (const row of rows.filter(({ status }) => status === 'removed' || status === 'added')) {
    for (const key of ['change', 'percent', row.status === 'added' ? 'old' : 'new']) delete row[key];
  }
  /** @param {Row} row */
  const rank = ({ status }) => STATUSES.indexOf(status);
  rows.sort((a, b) => rank(a) - rank(b) || Math.abs(b.percent ?? 0) - Math.abs(a.percent ?? 0));
  return { ...changes, rows };
}

/**
 * @param {string} title
 * @param {string} remark
 * @param {HTMLElement[]} lines
 */
function ranking(title, remark, lines) {
  const heading = html('h2', {}, title, html('small', {}, remark));
  return lines.length > 0 && html('section', {}, heading, html('ol', { class: 'ranking' }, lines));
}

/**
 * @param {Run} run
 * @param {number} slice
 */
async function costliestFunctions(run, slice) {
  /** @type {Overview} */
  const { base, explanation } = await loadPart(`${slice}/overview`);
  const { rows } = await loadTable(`${slice}/function`);
  const [key, whole] = [run.cost.name, base?.totals[run.cost.name] ?? 0];
  const lines = rows.filter((row) => row[key]).slice(0, LISTED_FUNCTIONS).map((row) => {
    const href = linkTo({ view: 'source', slice, q: null, fn: row.name, id: row.ids.name });
    const label = 'name' in row.ids ? html('a', { href, title: row.full_name }, shortenName(row.name)) : row.name;
    const fill = moduleFill(run, row.module);
    return rankedLine({ label, figure: formatShare(row[key], whole), share: row[key] / whole, fill });
  });
  return [explanation && noteLine(explanation), ranking('Costliest functions', `of its ${key}`, lines)];
}

/**
 * @param {Run} run
 * @param {number} slice
 * @param {ComparedMetric} metric
 */
async function changedLines(run, slice, metric) {
  /** @type {Difference} */
  const { metrics } = await loadPart(`${slice}/diff`);
  if (!metrics.find(({ name }) => name === metric.name)?.views.includes('line')) return null;
  const { rows, figures } = await loadTable(`${slice}/diff/${metric.name}/line`);
  const lines = rows.slice(0, LISTED_FUNCTIONS).map(({ name, function: holder, change }, row) => rankedLine({
    label: html('a', { href: linkTo({ view: 'diff', slice, q: null, of: metric.name, by: 'line', row }) },
      shortenName(name)),
    aside: holder !== name && html('span', { title: holder }, shortenName(holder)),
    figure: formatSigned(change, (size) => formatBrief(size, metric.unit)),
    share: Math.abs(change / rows[0].change),
    fill: `var(--fill-${change > 0 ? 'more' : 'less'})`,
  }));
  const laps = `over ${formatPlural(run.slices[slice].laps ?? 0, 'lap')}`;
  const why = figures.explanation && noteLine(figures.explanation);
  return lines.length > 0 && [why, ranking('Changed lines', laps, lines)];
}

/**
 * @param {Run} run
 * @param {Row} row
 * @param {ComparedMetric} [metric]
 */
async function benchmarkPanel(run, row, metric) {
  const slice = run.slices.findIndex(({ label, laps }) => laps && label === row.name);
  const heading = namedHeading(row.name, row.laps > 1 && `the mean of ${formatCount(row.laps)} laps`);
  const facts = metric && row.old != null && row.new != null && factList(changeFacts(row.old, row.new, metric.unit));
  if (row.failure) return [heading, noteLine(`it failed: ${row.failure}`, 'warning')];
  if (row.status === 'removed') return [heading, noteLine('Only the base has this benchmark.')];
  if (slice < 0) return [heading, facts, noteLine('For its functions, use `census html --benchmark NAME`.')];
  const views = [
    ...(hasDiff(slice) ? [['diff', 'Diff']] : []),
    ['overview', 'Overview'], ['flame', 'Flame graph'], ['functions', 'Functions'], ['source', 'Source'],
  ];
  const fresh = { slice, q: null, zoom: null, fn: null, id: null };
  const links = views.map(([view, title]) => html('a', { href: linkTo({ view, ...fresh }) }, title));
  const changes = metric && hasDiff(slice) && (await changedLines(run, slice, metric));
  return [heading, facts, toolbar(links), changes || (await costliestFunctions(run, slice))];
}

/** @param {Row[]} rows */
function statusTiles(rows) {
  /** @type {Record<string, (row: Row) => boolean>} */
  const kinds = {
    failed: (row) => !!row.failure,
    costlier: (row) => row.status === 'changed' && row.change > 0,
    cheaper: (row) => row.status === 'changed' && row.change < 0,
    ...Object.fromEntries(['same', 'added', 'removed'].map((kind) => [kind, (row) => row.status === kind])),
  };
  const counts = Object.entries(kinds).map(([kind, isOfKind]) => ({ kind, count: rows.filter(isOfKind).length }));
  return figureTiles([
    ['benchmarks', formatCount(rows.length)],
    ...counts.map(({ kind, count }) => count > 0 && /** @type {[string, string]} */ ([kind, formatCount(count)])),
  ]);
}

/** @param {Context} context */
export async function drawBenchmarks(context) {
  const { run, state } = context;
  if (!run.has_benchmarks) return emptyView('This profile has no benchmarks', 'Record a suite with `census bench`.');
  const all = await loadTable('0/benchmark');
  const results = { ...all, rows: all.rows.toSorted((a, b) => Number(!a.failure) - Number(!b.failure)) };
  /** @type {ComparedMetric[]} */
  const compared = hasDiff(0) ? (await loadPart('0/diff')).metrics : [];
  const metrics = compared.filter(({ name, own, views }) => name === own && views.includes('benchmark'));
  const metric = metrics.find(({ name }) => name === (state.of ?? run.cost.name)) ?? metrics.at(0);
  const costs = new Map(results.rows.map((row) => [row.name, row[metric?.name ?? '']]));
  const table = metric ? withUnchanged(results, await loadTable(`0/diff/${metric.name}/benchmark`), costs) : results;
  const rows = await tableWithPanel(context, table, {
    command: metric ? 'census diff --by benchmark' : 'census report --by benchmark',
    keys: metric && ['name', 'percent', 'change', 'old', 'new', 'status'],
    headings: { old: 'base', new: 'now' },
    panel: (row) => benchmarkPanel(run, row, metric),
  });
  const menu = metric && choiceMenu('Of', 'of', metric.name, metrics.map(({ name }) => [name, formatKey(name)]));
  return [statusTiles(table.rows), toolbar(menu, html('small', {}, 'Each figure is that of one lap.')), rows];
}

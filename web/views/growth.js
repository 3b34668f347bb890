// How each function's cost grows with a size: the table of `census growth`, and a plot of the chosen row.
import { html } from '../core/dom.js';
import { formatKey } from '../core/format.js';
import { distinction } from '../core/namesakes.js';
import { hasPart, loadFrames, loadPart, unpackTable } from '../core/parts.js';
import { placeOfFunction, sourceUrl } from '../core/places.js';
import { checkbox, emptyView, namedHeading, toolbar, troubleView } from '../widgets/controls.js';
import { plot } from '../widgets/plot.js';
import { tableWithPanel } from '../widgets/table.js';

/**
 * @param {State} state
 * @param {Row} row
 * @param {[number, number][]} curve
 * @param {string} metric
 */
async function growthPanel(state, row, curve, metric) {
  const isLogarithmic = !!state.log;
  const fitted = curve.filter(([, cost]) => !isLogarithmic || cost >= 1).sort(([a], [b]) => a - b);
  const title = metric === 'inclusive' ? 'inclusive instructions' : formatKey(metric);
  /** @type {Axis} */
  const up = { title, unit: 'count', isLogarithmic };
  /** @type {Series[]} */
  const series = [
    { name: `fitted: ${row.model}`, style: 'line', index: 1, points: fitted },
    { name: 'measured', style: 'dots', index: 0, points: row.points.map((/** @type {Row} */ at) => [at.n, at.cost]) },
  ];
  const place = placeOfFunction(row);
  const size = row.n === 'n' ? '' : `, where n is ${row.n}`;
  const which = distinction((await loadFrames())[row.ids.name]);
  const detail = [which, `grows as ${row.model}${size}`, `R² = ${row.r2.toFixed(4)}`].filter(Boolean).join(' · ');
  return [
    namedHeading(row.name, detail, place ? sourceUrl(place) : undefined),
    toolbar(checkbox('Logarithmic', 'log', state)),
    plot(series, [{ title: row.n, unit: 'count', isLogarithmic }, up], 380),
  ];
}

/** @param {Context} context */
export async function drawGrowth(context) {
  const remedy = 'Record at several sizes with `census record --param n=SIZE` and give all the profiles to ' +
    '`census html`, or record one run with `census record --args`.';
  if (!hasPart('growth')) return emptyView('This page has no sizes to fit costs against', remedy);
  /** @type {Growth} */
  const { trouble, table: packed, curves = [], metric = '' } = await loadPart('growth');
  if (!packed?.rows.length) return troubleView(`nothing could be fitted; ${trouble ?? packed?.notes.join('; ')}`);
  const table = unpackTable(packed);
  const rows = await tableWithPanel(context, table, {
    command: 'census growth',
    placeOf: placeOfFunction,
    panel: (row) => growthPanel(context.state, row, curves[table.rows.indexOf(row)], metric),
    isWide: true,
    keys: ['name', 'model', 'b', 'r2', 'own_model', 'cost', 'n', 'sizes'],
  });
  const { model, r2 } = table.figures;
  return [
    model && html('h1', {}, 'The whole run grows as ', html('b', {}, model), ` (R² = ${r2.toFixed(4)}).`),
    rows,
  ];
}

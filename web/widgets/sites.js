// A table whose rows have call paths, beside the paths of the chosen row.
import { html } from '../core/dom.js';
import { capitalise, formatPosition, shortenName } from '../core/format.js';
import { sourceLink } from '../core/places.js';
import { placeInPath } from './cells.js';
import { noteLine } from './controls.js';
import { dataTable } from './table.js';

/**
 * @param {string} title
 * @param {Row[]} items outermost first: frames, or bare names
 */
function pathList(title, items) {
  const frames = items.map((item) => ({ function: item.value, ...item }));
  const steps = frames.map((/** @type {Row} */ { function: name, file, line, module }, index) => html(
    'li',
    {},
    sourceLink(placeInPath(frames, index), shortenName(name)),
    html('small', {}, file ? formatPosition(file, line) : module),
  ));
  const heading = html('h2', {}, capitalise(title), html('small', {}, 'innermost first'));
  return html('section', {}, heading, html('ol', { class: 'path' }, steps.reverse()));
}

/**
 * @param {Context} context
 * @param {Table} table
 * @param {import('./table.js').TableOptions & {describe?: (row: Row) => Child}} options
 * @param {(row: Row) => Record<string, string>} titlesOf a row's paths, by what their keys start with
 */
export function siteTable(context, table, options, titlesOf) {
  const selected = table.rows[Number(context.state.row)] ?? table.rows[0];
  const rows = dataTable(context, table, { ...options, selected, select: (row) => ({ row: table.rows.indexOf(row) }) });
  if (!selected) return rows;
  const paths = Object.entries(titlesOf(selected)).flatMap(([prefix, title]) => {
    const items = selected[`${prefix}frames`] ?? selected[`${prefix}path`];
    return items?.length ? [pathList(title, items)] : [];
  });
  const about = options.describe?.(selected) ?? (!paths.length && noteLine('This row has no call path.'));
  const panel = html('aside', { class: 'panel narrow' }, about, paths);
  return html('div', { class: 'split' }, rows, panel);
}

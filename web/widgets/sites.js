// A table whose rows have call paths, beside the paths of the chosen row.
import { html } from '../core/dom.js';
import { capitalise, formatPosition, shortenName } from '../core/format.js';
import { sourceLink } from '../core/places.js';
import { placeInPath } from './cells.js';
import { namedHeading, noteLine } from './controls.js';
import { tableWithPanel } from './table.js';
import { factList } from './tooltip.js';

/**
 * @param {string} title
 * @param {Row[]} items outermost first: frames, or bare names
 */
function pathList(title, items) {
  const frames = items.map((item) => (item.value ? { function: item.value, ids: { function: item.ids.value } } : item));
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
 * @param {import('./table.js').TableOptions & {facts: (row: Row) => Parameters<typeof factList>[0]}} options
 * @param {Record<string, string>} titles of a row's paths, by what their keys start with
 */
export function siteTable(context, table, options, titles) {
  /** @param {Row} row */
  const panel = (row) => {
    const paths = Object.entries(titles).flatMap(([prefix, title]) => {
      const items = row[`${prefix}frames`] ?? row[`${prefix}path`];
      return items?.length ? [pathList(title, items)] : [];
    });
    const heading = namedHeading(row.site ?? row.name, [row.kind, row.module].filter(Boolean).join(' · '));
    const about = html('div', {}, heading, factList(options.facts(row)));
    return [about, paths.length ? paths : noteLine('It has no call path.')];
  };
  return tableWithPanel(context, table, { ...options, panel });
}

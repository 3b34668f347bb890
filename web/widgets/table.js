// A table that sorts, follows the search, and shows its rows a page at a time.
import { html } from '../core/dom.js';
import { formatCount, formatKey, formatPlural } from '../core/format.js';
import { adjustState, linkTo, positiveOr } from '../core/state.js';
import { isNumeric, tableCells } from './cells.js';
import { checkbox, noteLine, troubleView } from './controls.js';

const ROWS_OF_A_PAGE = 100;

/**
 * @typedef {object} TableOptions
 * @property {string} command the one that prints all the rows
 * @property {(row: Row) => Place | null} [placeOf] the code that a row is about
 * @property {(row: Row) => Changes} [select] what a click on a row sets
 * @property {Row} [selected]
 * @property {Record<string, string>} [headings] by key, where the key itself would say little
 * @property {string[]} [keys] the columns to show, in place of those that the command's text has
 */

/**
 * For the tables whose rows name a function.
 * @param {Row} row
 * @returns {Place | null}
 */
export function placeOfRow({ function: holder, name = null, module, address, file, line }) {
  return (holder ?? name) ? { name: holder ?? name, module, address, file, line } : null;
}

/**
 * @param {Table} table
 * @param {State} state
 * @param {string[] | undefined} keys
 */
function shownColumns(table, state, keys) {
  const filled = table.columns.filter(({ key }) => table.rows.some((row) => key in row));
  // A file's cell has its line, and the long lists go in a panel beside the table.
  const hasFile = filled.some(({ key }) => key === 'file');
  const columns = filled.filter(({ key }) => !(key === 'line' && hasFile) && !/frames$|^points$/.test(key));
  const usual = keys?.flatMap((key) => columns.filter((column) => column.key === key));
  const shown = state.details ? columns : (usual ?? columns.filter((column) => !column.detail));
  // What a row is about comes first, where a narrow window still shows it.
  const subject = shown.find(({ key }) => key === 'name' || key === 'site' || key === 'function');
  return subject ? [subject, ...shown.filter((column) => column !== subject)] : shown;
}

/**
 * Quantities sort largest first, and the rest smallest first, as with --sort. A leading minus reverses that.
 * @param {Row[]} rows
 * @param {Column} column
 * @param {boolean} isReversed
 */
function sortRows(rows, column, isReversed) {
  const { key, type } = column;
  /** @type {(row: Row) => any} */
  const rank = (row) => (type === 'list' ? row[key].length : type === 'change' ? Math.abs(row[key]) : row[key]);
  const sign = sortsRising(column) === isReversed ? -1 : 1;
  const present = rows.filter((row) => key in row);
  present.sort((a, b) => sign * (Number(rank(a) > rank(b)) - Number(rank(a) < rank(b))));
  return present.concat(rows.filter((row) => !(key in row)));
}

/** @param {Column} column */
function sortsRising({ type }) {
  return type === 'text' || type === 'number' || type === 'address';
}

/**
 * @param {Column} column
 * @param {string | undefined} sort
 * @param {TableOptions} options
 */
function columnHeading(column, sort, { headings }) {
  const { key } = column;
  const isSorted = sort === key || sort === `-${key}`;
  const order = sortsRising(column) === (sort === key) ? 'ascending' : 'descending';
  const href = linkTo({ sort: sort === key ? `-${key}` : key });
  const link = html('a', { href, 'data-focus': `sort ${key}` }, headings?.[key] ?? formatKey(key));
  const heading = html('th', { class: isNumeric(column) && 'number', 'aria-sort': isSorted && order }, link);
  return [heading, column.share && html('th', { class: 'number' }, 'share')];
}

/**
 * @param {Row} row
 * @param {NonNullable<Context['matches']>} matches
 * @returns {boolean}
 */
function rowMatches(row, matches) {
  return Object.values(row).some((value) => {
    if (Array.isArray(value)) return value.some((item) => rowMatches(item, matches));
    return typeof value === 'string' && matches(value);
  });
}

/**
 * @param {Row} row
 * @param {Child} cells
 * @param {TableOptions} options
 * @param {number} index
 */
function tableRow(row, cells, { select, selected }, index) {
  if (!select) return html('tr', {}, cells);
  /** @param {MouseEvent} event */
  const click = (event) => {
    if (!(event.target instanceof HTMLAnchorElement)) adjustState(select(row));
  };
  const isSelected = row === selected;
  const attributes = { class: 'choosable', tabindex: isSelected ? 0 : -1, 'aria-selected': isSelected, click };
  return html('tr', { ...attributes, 'data-focus': `row ${index}` }, cells);
}

/**
 * @param {Context} context
 * @param {Table} table
 * @param {TableOptions} options
 */
export function dataTable({ state, matches }, table, options) {
  if (!table.rows.length) return troubleView(table.notes.join('; ') || 'this table has no rows');
  const columns = shownColumns(table, state, options.keys);
  const sortedBy = table.columns.find(({ key }) => key === state.sort?.replace(/^-/, ''));
  const found = matches ? table.rows.filter((row) => rowMatches(row, matches)) : table.rows;
  const rows = sortedBy ? sortRows(found, sortedBy, state.sort !== sortedBy.key) : found;
  const shown = rows.slice(0, positiveOr(state.rows, ROWS_OF_A_PAGE));
  const click = () => adjustState({ rows: shown.length * 4 });
  const greatest = columns.map(({ key, share }) => (share ? Math.max(...table.rows.map((row) => row[key] ?? 0)) : 0));
  /** @param {Row} row */
  const cellsOf = (row) =>
    columns.map((column, at) => tableCells(column, row, options.placeOf?.(row) ?? null, table.whole, greatest[at]));
  const element = html(
    'table',
    {},
    html('thead', {}, html('tr', {}, columns.map((column) => columnHeading(column, state.sort, options)))),
    html('tbody', {}, shown.map((row, index) => tableRow(row, cellsOf(row), options, index))),
  );
  return html(
    'section',
    { class: 'data' },
    table.notes.map((note) => noteLine(note)),
    table.left_out !== 0 &&
      noteLine(`The page holds only the costliest rows; \`${options.command}\` has them all.`),
    shown.length > 0 && html('div', { class: 'scroller', 'data-scroll': 'table' }, element),
    html(
      'div',
      { class: 'toolbar footer' },
      `${shown.length < rows.length ? `${formatCount(shown.length)} of ` : ''}${formatPlural(rows.length, 'row')}`,
      matches && ` for “${state.q}”`,
      shown.length < rows.length && html('button', { click, 'data-focus': 'more' }, 'Show more'),
      checkbox('All columns', 'details', state),
    ),
  );
}

// A table that sorts, follows the search, and shows its rows a page at a time.
import { centreIn, html, whenPlaced } from '../core/dom.js';
import { formatCount, formatKey, formatPlural, formatPosition } from '../core/format.js';
import { distinction } from '../core/namesakes.js';
import { loadFrames } from '../core/parts.js';
import { adjustState, linkTo, NO_ROW, positiveOr } from '../core/state.js';
import { isNumeric, tableCells } from './cells.js';
import { checkbox, inlinedHint, noteLine, troubleView } from './controls.js';
import { rove } from './roving.js';

const ROWS_OF_A_PAGE = 100;

/**
 * @typedef {object} TableOptions
 * @property {string} command the one that prints all the rows
 * @property {(row: Row) => Place | null} [placeOf] the code that a row is about
 * @property {Record<string, string>} [headings] by key, where the key itself would say little
 * @property {string[]} [details] more columns than the command's text has
 * @property {string[]} [keys] the columns to show, in place of those that the command's text has
 */

/**
 * @typedef {object} PanelOptions
 * @property {(row: Row) => Child | Promise<Child>} panel what is shown of the selected row, with its name
 * @property {boolean} [isWide]
 * @property {Row} [chosen] the row that the URL names, where that is not by its number
 * @property {(row: Row | null) => Changes} [choose] what names such a row, or none
 */

/** @typedef {{row: Row, choose: (row: Row | null) => Changes}} Selection */

/**
 * @param {Table} table
 * @param {State} state
 * @param {TableOptions} options
 */
function shownColumns(table, state, { keys, details }) {
  const filled = table.columns.filter(({ key }) => table.rows.some((row) => key in row));
  // A file's cell has its line, and the long lists go in a panel beside the table.
  const hasFile = filled.some(({ key }) => key === 'file');
  const columns = filled.filter(({ key }) => !(key === 'line' && hasFile) && !/frames$|^points$/.test(key));
  const usual = keys?.flatMap((key) => columns.filter((column) => column.key === key));
  const plain = columns.filter(({ key, detail }) => !detail || details?.includes(key));
  const shown = state.details ? columns : (usual ?? plain);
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
 * @param {Selection} [selection] a new order starts again from its first row
 */
function columnHeading(column, sort, { headings }, selection) {
  const { key } = column;
  const isSorted = sort === key || sort === `-${key}`;
  const order = sortsRising(column) === (sort === key) ? 'ascending' : 'descending';
  const href = linkTo({ sort: sort === key ? `-${key}` : key, ...selection?.choose(null) });
  const link = html('a', { href, 'data-focus': `sort ${key}` }, headings?.[key] ?? formatKey(key));
  const heading = html('th', { class: isNumeric(column) && 'number', 'aria-sort': isSorted && order }, link);
  return [heading, column.whole != null && html('th', { class: 'number' }, `of ${column.base ?? 'run'}`)];
}

/**
 * @param {Row} row or an item of one of its lists
 * @param {Search} search
 * @returns {number}
 */
function strengthOfRow(row, search) {
  return Object.entries(row).reduce((best, [key, value]) => {
    if (Array.isArray(value)) return value.reduce((most, item) => Math.max(most, strengthOfRow(item, search)), best);
    if (typeof value !== 'string') return best;
    const ofText = key in row.ids || /^(name|function|value)$/.test(key) ? search.ofTexts([value], [])
      : search.ofTexts([], [value, key === 'file' ? formatPosition(value) : undefined]);
    return Math.max(best, ofText, key in row.ids ? search.ofFrame(search.frames[row.ids[key]]) : 0);
  }, 0);
}

/**
 * The rows that the search leaves, in the chosen order.
 * @param {Context} context
 * @param {Table} table
 */
function arrangeRows({ state, search }, table) {
  const sample = search?.frames[table.frames.find((id) => id !== null) ?? -1];
  const found = search?.strongest(table.rows, (row) => strengthOfRow(row, search), sample) ?? table.rows;
  const sortedBy = table.columns.find(({ key }) => key === state.sort?.replace(/^-/, ''));
  return sortedBy ? sortRows(found, sortedBy, state.sort !== sortedBy.key) : found;
}

/**
 * @param {Row} row
 * @param {Child} cells
 * @param {number} index
 * @param {Selection} [selection]
 */
function tableRow(row, cells, index, selection) {
  /** @param {MouseEvent} event */
  const click = ({ target }) => {
    if (selection && !(target instanceof HTMLAnchorElement)) adjustState(selection.choose(row));
  };
  const attributes = selection && { class: 'choosable', 'aria-selected': row === selection.row, click };
  return html('tr', { ...attributes, 'data-focus': `row ${index}` }, cells);
}

/**
 * @param {State} state
 * @param {Table} table
 * @param {Row[]} shown
 * @param {TableOptions} options
 * @param {Selection} [selection]
 */
async function tableScroller(state, table, shown, options, selection) {
  const frames = table.frames.some((id) => id !== null) ? await loadFrames() : [];
  const columns = shownColumns(table, state, options);
  const greatest = columns.map(({ key, whole }) => (whole ? Math.max(...table.rows.map((row) => row[key] ?? 0)) : 0));
  /** @param {Row} row */
  const cellsOf = (row) => columns.map((column, at) => {
    const which = distinction(frames[row.ids[column.key.replace(/site$/, 'function')]]);
    return tableCells(column, row, options.placeOf?.(row) ?? null, greatest[at], which);
  });
  const rows = shown.map((row, index) => tableRow(row, cellsOf(row), index, selection));
  const headings = columns.map((column) => columnHeading(column, state.sort, options, selection));
  const element = html('table', {}, html('thead', {}, html('tr', {}, headings)), html('tbody', {}, rows));
  const order = [state.by, state.sort, state.q].join(' ');
  const scroller = html('div', { class: 'scroller', 'data-scroll': order }, element);
  const selected = selection ? shown.indexOf(selection.row) : -1;
  rove(scroller, rows, selected, selection && ((index) => adjustState(selection.choose(shown[index]))));
  if (!state.rows) whenPlaced(() => centreIn(scroller, rows[selected]));
  return scroller;
}

/**
 * @param {Context} context
 * @param {Table} table
 * @param {Row[]} rows
 * @param {TableOptions} options
 * @param {Selection} [selection] its row is shown, however far down it is
 */
async function drawRows({ state, search }, table, rows, options, selection) {
  if (!table.rows.length) return troubleView(table.notes.join('; ') || 'this table has no rows');
  const count = positiveOr(state.rows, ROWS_OF_A_PAGE);
  const shown = rows.filter((row, index) => index < count || row === selection?.row);
  const click = () => adjustState({ rows: count * 4 });
  // Paths have inlined frames of their own.
  const lacksInlined = table.frames.some((id) => id !== null) && !table.columns.some(({ key }) => key === 'frames');
  return html(
    'section',
    { class: 'data' },
    table.notes.map((note) => noteLine(note)),
    table.left_out !== 0 &&
      noteLine(`The page holds only the costliest rows; \`${options.command}\` has them all.`),
    search && (lacksInlined || !rows.length) && inlinedHint(search),
    shown.length > 0 && (await tableScroller(state, table, shown, options, selection)),
    html(
      'div',
      { class: 'toolbar footer' },
      `${shown.length < rows.length ? `${formatCount(shown.length)} of ` : ''}${formatPlural(rows.length, 'row')}`,
      search && ` for “${search.query}”`,
      shown.length < rows.length && html('button', { click, 'data-focus': 'more' }, 'Show more'),
      checkbox('All columns', 'details', state),
    ),
  );
}

/**
 * @param {Context} context
 * @param {Table} table
 * @param {TableOptions} options
 */
export function dataTable(context, table, options) {
  return drawRows(context, table, arrangeRows(context, table), options);
}

/**
 * A table beside a panel on one of its rows: the chosen one if the search leaves it, and otherwise the first.
 * @param {Context} context
 * @param {Table} table
 * @param {TableOptions & PanelOptions} options
 */
export async function tableWithPanel(context, table, options) {
  const rows = arrangeRows(context, table);
  if (!rows.length) return drawRows(context, table, rows, options);
  const chosen = options.choose ? options.chosen : table.rows[Number(context.state.row)];
  /** @type {Selection} */
  const selection = {
    row: rows.find((row) => row === chosen) ?? rows[0],
    choose: options.choose ?? ((row) => ({ ...NO_ROW, row: row && table.rows.indexOf(row) })),
  };
  const panel = html('aside', { class: options.isWide ? 'panel' : 'panel narrow' }, await options.panel(selection.row));
  return html('div', { class: 'split' }, await drawRows(context, table, rows, options, selection), panel);
}

// The cells of a table: each type of value, and the links that names and positions have.
import { html } from '../core/dom.js';
import {
  formatAddress, formatBrief, formatCount, formatPosition, formatReal, formatShare, formatSigned,
} from '../core/format.js';
import { sourceLink } from '../core/places.js';

/** @type {Record<string, (value: any) => string>} */
const cellFormats = {
  count: formatCount,
  number: String,
  address: formatAddress,
  change: (value) => formatSigned(value),
  real: formatReal,
  rate: (value) => formatShare(value, 1),
  percent: (value) => formatSigned(value, (size) => formatShare(size, 100)).replace(/[<>]/, ' $&'),
  flag: (value) => (value ? 'yes' : 'no'),
  text: String,
};

/** @param {Row} item of a list */
function describeItem(item) {
  return item.shown ?? Object.values(item).find((value) => value !== item.ids);
}

/** @param {Column} column */
export function isNumeric(column) {
  return column.type !== 'text' && column.type !== 'list';
}

/**
 * Where a frame of a path is. An inlined one is within the function that holds it.
 * @param {Row[]} frames outermost first
 * @param {number} index
 * @returns {Place}
 */
export function placeInPath(frames, index) {
  const holder = frames.findLast((frame, at) => at <= index && !frame.inlined) ?? frames[index];
  const { address, file, line } = frames[index];
  return { name: holder.function, id: holder.ids.function, at: address ?? holder.address, file, line };
}

/**
 * Which frame of its path a row's `site` or `other_site` names.
 * @param {Row} row
 * @param {string} prefix of those keys
 */
export function siteIndex(row, prefix) {
  /** @type {Row[]} */
  const frames = row[`${prefix}frames`];
  const index = frames.findLastIndex(
    (frame) => frame.ids.function === row.ids[`${prefix}function`] && frame.line === row[`${prefix}line`],
  );
  return index < 0 ? frames.length - 1 : index;
}

/**
 * @param {Row} row
 * @param {string} prefix
 */
export function placeOfSite(row, prefix) {
  return row[`${prefix}frames`]?.length ? placeInPath(row[`${prefix}frames`], siteIndex(row, prefix)) : null;
}

/**
 * @param {Column} column
 * @param {Row} row
 * @param {Place | null} place
 * @returns {Child}
 */
function cellContent({ key, type }, row, place) {
  const value = row[key];
  const site = key.endsWith('site') && placeOfSite(row, key.slice(0, -'site'.length));
  if (site) return sourceLink(site, value);
  if (type === 'list') return value.map(describeItem).join(key.endsWith('path') ? ' › ' : ', ');
  if (key === 'source') return html('code', {}, value);
  if (key.endsWith('_ns')) return html('span', { title: `${formatCount(value)} ns` }, formatBrief(value, 'ns'));
  if (key === 'file') {
    const position = formatPosition(value, row.line);
    return place ? sourceLink(place, position) : html('span', { title: value }, position);
  }
  if (place && value === place.name && (key === 'name' || key === 'function')) return sourceLink(place);
  return cellFormats[type](value);
}

/**
 * @param {Column} column
 * @param {Row} row
 * @param {Place | null} place what the row is about, if that is code
 * @param {number} greatest the value whose bar fills its cell
 * @param {string} which what tells the function that it names from its namesakes
 */
export function tableCells(column, row, place, greatest, which) {
  const value = row[column.key];
  const trend = (column.type === 'change' || column.type === 'percent') && value && (value > 0 ? 'more' : 'less');
  const kind = isNumeric(column) ? `number ${trend || ''}` : column.type;
  const content = value != null && cellContent(column, row, place);
  const title = column.type === 'text' && value != null && `${value} ${which}`.trim();
  const cell = html('td', { class: kind, 'data-key': column.key, 'data-which': which || null, title }, content);
  if (column.whole == null) return cell;
  const style = `--share: ${Math.min(100, (100 * (value ?? 0)) / (greatest || 1)).toFixed(1)}%`;
  return [cell, html('td', { class: 'number share', style }, value != null && formatShare(value, column.whole))];
}

// The cells of a table: each type of value, and the links that names and positions have.
import { html } from '../core/dom.js';
import {
  formatAddress, formatBrief, formatCount, formatPosition, formatReal, formatShare, formatSigned, shortenName,
} from '../core/format.js';
import { sourceLink } from '../core/places.js';

const FRAMES_IN_A_CELL = 3;

/** @type {Record<string, (value: any) => string>} */
const cellFormats = {
  count: formatCount,
  number: String,
  address: formatAddress,
  change: (value) => formatSigned(value),
  real: formatReal,
  rate: (value) => formatShare(value, 1),
  percent: (value) => formatSigned(value, (size) => formatShare(size, 100)).replace('<', ' <'),
  flag: (value) => (value ? 'yes' : 'no'),
  text: String,
};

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
function placeInPath(frames, index) {
  const holder = frames.findLast((frame, at) => at <= index && !frame.inlined) ?? frames[index];
  const { address, file, line } = frames[index];
  return { name: holder.function, module: holder.module, address: address ?? holder.address, file, line };
}

/**
 * A call path from its innermost frame outwards; the rest of a long one unfolds.
 * @param {Row[]} frames outermost first
 */
export function pathCell(frames) {
  /** @param {number} index */
  const step = (index) => {
    const { function: name, file, line } = frames[index];
    const position = file && html('small', {}, ` ${formatPosition(file, line)}`);
    return html('span', { class: 'step' }, sourceLink(placeInPath(frames, index), shortenName(name)), position);
  };
  const outwards = [...frames.keys()].reverse();
  const hidden = outwards.slice(FRAMES_IN_A_CELL);
  const click = () => more.replaceWith(...hidden.map(step));
  const more = html('button', { class: 'quiet', click }, `${hidden.length} more`);
  return html('div', { class: 'path' }, outwards.slice(0, FRAMES_IN_A_CELL).map(step), hidden.length > 0 && more);
}

/**
 * @param {Column} column
 * @param {Row} row
 * @param {Place | null} place
 * @returns {Child}
 */
function cellContent({ key, type }, row, place) {
  const value = row[key];
  if (type === 'list') return key.endsWith('frames') ? pathCell(value) : value.map(Object.values).join(' › ');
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
 * @param {number} whole
 */
export function tableCells(column, row, place, whole) {
  const value = row[column.key];
  const trend = (column.type === 'change' || column.type === 'percent') && value && (value > 0 ? 'more' : 'less');
  const kind = isNumeric(column) ? `number ${trend || ''}` : column.type;
  const content = value != null && cellContent(column, row, place);
  const title = column.type === 'text' ? value : null;
  const cell = html('td', { class: kind, 'data-key': column.key, title }, content);
  if (!column.share) return cell;
  const style = `--share: ${Math.min(100, (100 * (value ?? 0)) / (whole || 1)).toFixed(1)}%`;
  return [cell, html('td', { class: 'number share', style }, value != null && formatShare(value, whole))];
}

// Links to places in the code, and finds the function that such a link means.
import { html } from './dom.js';
import { formatAddress, shortenName } from './format.js';
import { linkTo } from './state.js';

/**
 * @param {Place} place
 * @returns {Changes}
 */
export function placeChanges({ name, id, file, line, at }) {
  return { fn: name, id, file, line, at: at == null ? null : formatAddress(at) };
}

/** @param {Place} place */
export function sourceUrl(place) {
  return linkTo({ view: 'source', q: null, ...placeChanges(place) });
}

/**
 * A frame as a whole: a link to it marks no line.
 * @param {Frame | undefined} frame
 * @returns {Place}
 */
export function placeOfFrame(frame) {
  return { name: frame?.name ?? '', id: frame?.id };
}

/**
 * The same for a row that names a function.
 * @param {Row} row
 * @returns {Place | null}
 */
export function placeOfFunction(row) {
  const key = 'function' in row ? 'function' : 'name';
  return key in row.ids ? { name: row[key], id: row.ids[key] } : null;
}

/**
 * The line or the instruction that such a row is about.
 * @param {Row} row
 * @returns {Place | null}
 */
export function placeOfRow(row) {
  const whole = placeOfFunction(row);
  return whole && { ...whole, at: row.address, file: row.file, line: row.line };
}

/**
 * @param {Place} place
 * @param {Child} [label]
 */
export function sourceLink(place, label) {
  const title = label ? place.file && `${place.file}${place.line ? `:${place.line}` : ''}` : place.name;
  return html('a', { href: sourceUrl(place), title }, label ?? shortenName(place.name));
}

/**
 * @param {State} state
 * @returns {Partial<Place>} what to mark in a listing
 */
export function markOfState({ at, file, line }) {
  return { at: at ? Number(at) : null, file, line: Number(line) || null };
}

/**
 * The function that the URL names. Its name checks the number, and serves alone in a link that was typed, or made for
 * an earlier page.
 * @param {Frame[]} frames
 * @param {State} state
 * @returns {Frame | undefined}
 */
export function chosenFunction(frames, { fn, id }) {
  if (!fn) return undefined;
  const numbered = frames[Number(id)];
  if (numbered?.name.startsWith(fn)) return numbered.now == null ? numbered : frames[numbered.now];
  return frames.find(({ name, address }) => name === fn && address != null);
}

// Links to places in the code, and finds the function that such a link means.
import { html } from './dom.js';
import { formatAddress, shortenName } from './format.js';
import { linkTo } from './state.js';

/**
 * @param {Place} place
 * @returns {Changes}
 */
export function placeChanges({ name, module, address, file, line, at }) {
  /** @param {number | null | undefined} number */
  const spell = (number) => (number == null ? null : formatAddress(number));
  return { fn: name, module, address: spell(address), file, line, at: spell(at) };
}

/** @param {Place} place */
export function sourceUrl(place) {
  return linkTo({ view: 'source', q: null, ...placeChanges(place) });
}

/**
 * A frame as a whole: a link to it marks no line.
 * @param {Frame} frame
 * @returns {Place}
 */
export function placeOfFrame({ name, module, address }) {
  return { name, module, address };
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
 * @returns {Place | null}
 */
export function placeOfState({ fn, module, address, file, line }) {
  if (!fn) return null;
  return { name: fn, module, address: address ? Number(address) : null, file, line: Number(line) || null };
}

/**
 * How well a frame of the right name fits. Of overloads in one file, the last that starts before the line wins.
 * @param {Frame} frame
 * @param {Place} place
 */
function fitOfFrame(frame, place) {
  const offset = (place.address ?? NaN) - (frame.address ?? NaN);
  const linesInto = frame.file === place.file ? (place.line ?? NaN) - (frame.line ?? NaN) : NaN;
  return (
    (frame.module === place.module ? 8 : 0) +
    (offset === 0 || (offset > 0 && offset < (frame.size ?? 0)) ? 4 : 0) +
    (linesInto >= 0 ? 1 + 1 / (1 + linesInto) : 0) +
    (frame.name === place.name ? 1 : 0)
  );
}

/**
 * The index of the function at a place, or -1. A name without its clone's suffix finds the clone too.
 * @param {Frame[]} frames
 * @param {Place} place
 */
export function findFunction(frames, place) {
  let [best, bestFit] = [-1, -1];
  frames.forEach((frame, index) => {
    if (frame.inlined || (frame.name !== place.name && !frame.name.startsWith(`${place.name}.`))) return;
    const fit = fitOfFrame(frame, place);
    if (fit > bestFit) [best, bestFit] = [index, fit];
  });
  return best;
}

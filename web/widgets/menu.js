// A list of functions to choose from, beside a view of the chosen one.
import { centreIn, html, whenPlaced } from '../core/dom.js';
import { formatCount, shortenName } from '../core/format.js';
import { distinction, fileTail } from '../core/namesakes.js';
import { placeChanges, placeOfFrame } from '../core/places.js';
import { adjustState, linkTo } from '../core/state.js';
import { noteLine } from './controls.js';
import { rove } from './roving.js';

const MOST_LISTED_FUNCTIONS = 500;

/** @param {Frame} frame */
export function sharingOf({ shared_with }) {
  return shared_with && `shares its code and its counts with ${shared_with}`;
}

/**
 * Where a function is from.
 * @param {Frame} frame
 */
export function originOf(frame) {
  const { module, file, line, namesakes = [] } = frame;
  const position = file && fileTail(frame, namesakes) + (line ? `:${line}` : '');
  return [module, position, sharingOf(frame)].filter(Boolean).join(' · ');
}

/**
 * @param {string} caption what the figures are
 * @param {{frame: Frame, figure: string}[]} entries
 * @param {Frame} chosen
 */
export function functionMenu(caption, entries, chosen) {
  const shown = entries.filter(({ frame }, index) => index < MOST_LISTED_FUNCTIONS || frame === chosen);
  const changes = shown.map(({ frame }) => placeChanges(placeOfFrame(frame)));
  const links = shown.map(({ frame, figure }, index) => {
    const title = `${frame.full_name ?? frame.name}\n${originOf(frame)}`;
    const origin = frame.namesakes && html('small', { class: 'origin' }, distinction(frame));
    return html(
      'a',
      { href: linkTo(changes[index]), title, 'aria-current': frame === chosen, 'data-focus': `function ${frame.id}` },
      html('span', {}, shortenName(frame.name), origin),
      html('small', {}, figure),
    );
  });
  const unlisted = entries.length - links.length;
  const more = unlisted > 0 && noteLine(`Search to find ${formatCount(unlisted)} more.`);
  const attributes = { class: 'menu', 'aria-label': 'Functions', 'data-scroll': 'menu' };
  const menu = html('nav', attributes, caption && noteLine(caption), links, more);
  const current = shown.findIndex(({ frame }) => frame === chosen);
  rove(menu, links, current, (index) => adjustState(changes[index]));
  whenPlaced(() => centreIn(menu, links[current]));
  return menu;
}

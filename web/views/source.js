// Source beside disassembly, with a list of the functions that the page holds.
import { centreIn, html, pick, whenPlaced } from '../core/dom.js';
import { formatCount, formatPlural, formatShare, shortenName } from '../core/format.js';
import { loadFrames, loadListing, loadPart } from '../core/parts.js';
import { findFunction, placeChanges, placeOfFrame, placeOfState } from '../core/places.js';
import { linkTo } from '../core/state.js';
import { colourKey, emptyView, noteLine, toolbar } from '../widgets/controls.js';
import { drawListing, missingListing } from '../widgets/listing.js';

const MOST_LISTED_FUNCTIONS = 500;

/**
 * @param {Context} context
 * @param {CodeIndex['listed']} listed
 * @param {Frame[]} frames
 * @param {number} chosen
 */
function functionMenu({ run, matches }, listed, frames, chosen) {
  const found = listed.filter(([id]) => !matches || matches(frames[id].name) || matches(frames[id].file));
  const links = found.slice(0, MOST_LISTED_FUNCTIONS).map(([id, , , cost]) => {
    const href = linkTo(placeChanges(placeOfFrame(frames[id])));
    return html(
      'a',
      { href, title: frames[id].name, 'aria-current': id === chosen, 'data-focus': `function ${id}` },
      html('span', {}, shortenName(frames[id].name)),
      run.instructions > 0 && html('small', {}, cost ? formatShare(cost, run.instructions) : 'never ran'),
    );
  });
  const unlisted = found.length - links.length;
  const more = unlisted > 0 && noteLine(`Search to find ${formatCount(unlisted)} more.`);
  const none = !found.length && noteLine('No function matches.');
  const menu = html('nav', { class: 'menu', 'aria-label': 'Functions', 'data-scroll': 'menu' }, links, more, none);
  whenPlaced(() => menu.scrollTop || centreIn(menu, pick('[aria-current]', menu)));
  return menu;
}

/**
 * @param {Run} run
 * @param {Listing} listing
 */
function listingSummary(run, { instructions, entries, is_whole, is_counted }) {
  if (!is_counted) return 'Probes did not count this code; they do with --coverage block.';
  const cost = instructions.reduce((sum, [, , executions]) => sum + executions, 0);
  const ran = instructions.filter(([, , executions]) => executions).length;
  return [
    formatPlural(cost, 'instruction') + (run.instructions ? ` (${formatShare(cost, run.instructions)})` : ''),
    `entered ${formatPlural(entries, 'time')}`,
    is_whole ? `${formatShare(ran, instructions.length)} of its code ran` : 'only the code that ran is listed',
  ].join(' · ');
}

/** @param {Context} context */
export async function drawSource(context) {
  const { run, state, slice } = context;
  /** @type {[CodeIndex, Frame[]]} */
  const [index, frames] = await Promise.all([loadPart(`${slice}/code`), loadFrames()]);
  const listed = index.listed.toSorted((a, b) => b[3] - a[3]);
  if (!listed.length) return emptyView('No code was counted here', 'Try another thread, or fewer filters.');
  const place = placeOfState(state) ?? placeOfFrame(frames[listed[0][0]]);
  const id = findFunction(frames, place);
  const frame = frames[id] ?? place;
  const listing = await loadListing(slice, id);
  // A function's own address names it, and marks nothing.
  const address = state.at ? Number(state.at) : place.address === frame.address ? null : place.address;
  const heading = html(
    'div',
    { class: 'heading' },
    html('b', { class: 'name' }, frame.full_name ?? frame.name),
    html('small', {}, [frame.module, listing?.file].filter(Boolean).join(' · ')),
  );
  const key = colourKey([
    ['linear-gradient(90deg, transparent, var(--heat))', 'cost, with calls'],
    ['var(--partial)', 'partly ran'],
    ['var(--unrun)', 'never ran'],
  ]);
  const callers = html('a', { href: linkTo({ view: 'functions', ...placeChanges(place) }) }, 'Callers and callees');
  const body = listing
    ? [toolbar(html('span', { class: 'summary' }, listingSummary(run, listing)), callers, listing.is_counted && key),
      drawListing(run, listing, frames, { address, file: state.file, line: Number(state.line) }, innerWidth < 860)]
    : missingListing();
  const menu = functionMenu(context, listed, frames, frame.part_of ?? id);
  return html('div', { class: 'split' }, menu, html('section', { class: 'source' }, heading, body));
}

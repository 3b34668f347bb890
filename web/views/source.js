// Source beside disassembly, with a list of the functions that the page holds.
import { html } from '../core/dom.js';
import { formatPlural, formatShare, formatShareOf } from '../core/format.js';
import { loadFrames, loadListing, loadPart } from '../core/parts.js';
import { chosenFunction, markOfState, placeChanges, placeOfFrame } from '../core/places.js';
import { linkTo } from '../core/state.js';
import { colourKey, emptyView, namedHeading, noMatchView, noteLine, toolbar } from '../widgets/controls.js';
import { drawListing, missingListing } from '../widgets/listing.js';
import { functionMenu, sharingOf } from '../widgets/menu.js';

/**
 * @param {Context} context
 * @param {Listing} listing
 * @param {number} inclusive
 */
function listingSummary({ run, base: chosen }, listing, inclusive) {
  const { instructions, cycles, calls, entries, is_whole, is_counted, is_script, isOfWholeRun } = listing;
  const base = isOfWholeRun ? { ...run.base, name: 'the whole run' } : chosen;
  if (!is_counted) return 'Probes did not count this code; they do with --coverage block.';
  const cost = instructions.reduce((sum, [, , executions]) => sum + executions, 0);
  /** @type {(amount: number, noun: string) => string} */
  const withShare = (amount, noun) => `${formatPlural(amount, noun)} (${formatShareOf(amount, base, run.cost.name)})`;
  const ran = instructions.filter(([, , executions]) => executions).length;
  return [
    cycles && withShare(cycles.reduce((sum, one) => sum + one, 0), 'cycle'),
    (run.cost.name === 'instructions' ? withShare : formatPlural)(cost, 'instruction'),
    inclusive > 0 && calls.length > 0 && `with its calls ${withShare(inclusive, run.cost.name.replace(/s$/, ''))}`,
    !is_script && `entered ${formatPlural(entries, 'time')}`,
    is_whole ? `${formatShare(ran, instructions.length)} of its code ran` : 'only the code that ran is listed',
  ].filter(Boolean).join(' · ');
}

/** @param {Context} context */
export async function drawSource(context) {
  const { run, state, slice, search, base } = context;
  /** @type {[CodeIndex, Frame[]]} */
  const [index, frames] = await Promise.all([loadPart(`${slice}/code`), loadFrames()]);
  if (!index.listed.length) return emptyView('No code was counted here', 'Try another thread, or fewer filters.');
  const listed = index.listed.filter(([id]) => search?.finds(frames[id]) ?? true).sort((a, b) => b[3] - a[3]);
  if (search && !listed.length) return noMatchView(search);
  const wanted = chosenFunction(frames, state);
  const frame = wanted && (search?.finds(wanted) ?? true) ? wanted : frames[listed[0][0]];
  const listing = await loadListing(slice, frame.id);
  const whole = frames[frame.part_of ?? frame.id];
  const parts = frames.filter(({ part_of }) => part_of === whole.id).map(({ name }) => name);
  const joined = parts.length > 0 && `figures are of ${[whole.name, ...parts].join(' and ')} together`;
  const origin = [frame.module, listing?.file, joined, sharingOf(frame)].filter(Boolean).join(' · ');
  const heading = namedHeading(frame.full_name ?? frame.name, origin);
  const key = colourKey([
    ['linear-gradient(90deg, transparent, var(--heat))', 'cost, with calls'],
    ['var(--partial)', 'partly ran'],
    ['var(--unrun)', 'never ran'],
  ]);
  const subject = placeChanges(placeOfFrame(frame));
  const href = linkTo({ view: 'functions', ...subject });
  const mark = wanted && frame !== wanted ? {} : markOfState(state);
  const inclusive = run.instructions ? (index.listed.find(([id]) => id === whole.id)?.[4] ?? 0) : 0;
  const summary = listing && html('span', { class: 'summary' }, listingSummary(context, listing, inclusive));
  const body = listing
    ? [toolbar(summary, html('a', { href }, 'Callers and callees'), listing.is_counted && key),
      drawListing(run, listing, frames, mark, innerWidth < 860, subject)]
    : missingListing();
  const entries = listed.map(([id, , , cost, withCalls]) => {
    const share = formatShare(cost, base.totals[run.cost.name]) + (frames[id].shared_with ? ' shared' : '');
    return { frame: frames[id], figure: cost ? share : run.instructions && !withCalls ? 'not run' : '' };
  });
  const lost = state.fn && !wanted && noteLine(`The page has no function ${state.fn}.`);
  const caption = `Own ${run.cost.name}, % of ${base.shortName}`;
  const menu = functionMenu(caption, entries, whole);
  return html('div', { class: 'split' }, menu, html('section', { class: 'source' }, lost, heading, body));
}

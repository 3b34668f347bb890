// The table of functions, beside the callers and callees of the chosen one.
import { moduleFill } from '../core/colours.js';
import { html } from '../core/dom.js';
import { formatBrief, formatCount, formatPlural, shortenName } from '../core/format.js';
import { distinction } from '../core/namesakes.js';
import { hasPart, loadFrames, loadPart, loadSliceTable } from '../core/parts.js';
import { chosenFunction, placeChanges, placeOfFrame, placeOfFunction, sourceUrl } from '../core/places.js';
import { linkTo } from '../core/state.js';
import { namedHeading, noteLine, rankedLine } from '../widgets/controls.js';
import { originOf } from '../widgets/menu.js';
import { tableWithPanel } from '../widgets/table.js';

const MOST_NEIGHBOURS = 200;

/**
 * @param {Run} run
 * @param {'Callers' | 'Callees'} title
 * @param {number[][]} pairs
 * @param {Frame[]} frames
 */
function neighbourList(run, title, pairs, frames) {
  /** @type {(pair: number[]) => number} */
  const cost = ([, , , inclusive, time]) => (run.instructions ? inclusive : time);
  const sum = pairs.reduce((total, pair) => total + cost(pair), 0);
  const lines = pairs.toSorted((a, b) => cost(b) - cost(a)).slice(0, MOST_NEIGHBOURS).map((pair) => {
    const [caller, callee, calls, , , site] = pair;
    const other = frames[title === 'Callers' ? caller : callee];
    const href = linkTo({ ...placeChanges(placeOfFrame(other)), q: null });
    const siteUrl = sourceUrl({ ...placeOfFrame(frames[caller]), at: site });
    const figure = run.instructions ? formatCount(cost(pair)) : formatBrief(cost(pair), 'ns');
    return rankedLine({
      label: html('a', { href, title: other.full_name ?? other.name }, shortenName(other.name)),
      which: distinction(other),
      aside: html('a', { href: siteUrl, title: 'Go to the heaviest call site' }, formatPlural(calls, 'call')),
      figure: caller === callee ? 'recursion' : figure,
      share: cost(pair) / (sum || 1),
      fill: moduleFill(run, other.module),
    });
  });
  return html(
    'section',
    { class: title.toLowerCase() },
    html('h2', {}, title, html('small', {}, run.instructions ? `inclusive ${run.cost.name}` : 'time')),
    lines.length ? html('ol', { class: 'ranking' }, lines) : noteLine('None.'),
    pairs.length > lines.length && noteLine(`And ${formatCount(pairs.length - lines.length)} more.`),
  );
}

/**
 * @param {Context} context
 * @param {Frame[]} frames
 * @param {number} id
 */
async function neighbours({ run, slice }, frames, id) {
  if (!hasPart(`${slice}/calls`)) return noteLine('For callers and callees, use `census record` without `--flat`.');
  /** @type {Calls} */
  const { pairs, left_out } = await loadPart(`${slice}/calls`);
  const whole = frames[id].part_of ?? id;
  return [
    neighbourList(run, 'Callers', pairs.filter(([, callee]) => callee === whole), frames),
    neighbourList(run, 'Callees', pairs.filter(([caller]) => caller === whole), frames),
    left_out > 0 && noteLine('The run\'s lightest calls are left out; `census callers` has them all.'),
  ];
}

/** @param {Context} context */
export async function drawFunctions(context) {
  const [table, frames] = await Promise.all([loadSliceTable(context, 'function'), loadFrames()]);
  const wanted = chosenFunction(frames, context.state);
  const { fn, id } = context.state;
  const chosen = table.rows.find((row) => row.name === fn && String(row.ids.name ?? '') === (id ?? '')) ??
    (wanted && table.rows.find((row) => row.ids.name === (wanted.code_of ?? wanted.id)));
  /** @param {Row} row */
  const panel = async (row) => {
    const frame = frames[row.ids.name];
    if (!frame) return namedHeading(row.name, row.module);
    return [
      namedHeading(frame.full_name ?? frame.name, originOf(frame), sourceUrl(placeOfFrame(frame))),
      !frame.inlined && (await neighbours(context, frames, frame.id)),
      !wanted && noteLine('Click a row for its callers and callees, or a name for its source.'),
    ];
  };
  /** @param {Row | null} row */
  const choose = (row) => placeChanges({ name: row?.name, id: row?.ids.name });
  return [
    wanted && !chosen && noteLine(`${shortenName(wanted.name)} has no row here.`),
    await tableWithPanel(context, table, { command: 'census report', placeOf: placeOfFunction, panel, chosen, choose }),
  ];
}

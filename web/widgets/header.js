// The top of the page: the command, the search, the choices of metric and thread, and the tabs.
import { html, nodesOf, pick } from '../core/dom.js';
import { formatKey, formatPlural, formatShare } from '../core/format.js';
import { adjustState, linkTo } from '../core/state.js';
import { choiceMenu, noteLine } from './controls.js';
import { showKeys, switchTheme } from './keys.js';

const TYPING_PAUSE_MS = 120;

const byName = new Intl.Collator('en', { numeric: true }).compare;

/** Not 0 while the search box has text that the URL lacks. */
let typingTimer = 0;

/**
 * Draws what never changes. The search box stays, so that typing is not disturbed.
 * @param {Run} run
 */
export function createHeader(run) {
  const apply = () => {
    typingTimer = 0;
    adjustState({ q: search.value, rows: null });
  };
  const input = () => {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(apply, TYPING_PAUSE_MS);
  };
  const search = html('input', { type: 'search', placeholder: 'Search  ( / )', 'aria-label': 'Search', input });
  const bar = html(
    'div',
    { class: 'bar' },
    html('b', { class: 'brand' }, 'census'),
    html('code', { class: 'clipped', title: run.command }, run.command),
    html('span', { class: 'menus' }),
    search,
    html('button', { click: switchTheme, title: 'Light or dark (t)', 'aria-label': 'Switch the theme' }, '◐'),
    html('button', { click: showKeys, title: 'Keys (?)', 'aria-label': 'List the keys' }, '?'),
  );
  pick('header')?.append(bar, html('nav', { class: 'tabs', 'aria-label': 'Views' }));
}

/**
 * @param {View} view
 * @param {number} slice
 */
function hasSlice(view, slice) {
  return !slice || (view.hasSlice?.(slice) ?? true);
}

/**
 * @param {Context} context
 * @param {View} view
 */
function headerMenus({ run, slice, metric }, view) {
  const metrics = run.metrics.map(({ name }) => /** @type {[string, string]} */ ([name, formatKey(name)]));
  const slices = run.slices.flatMap(({ label, cost, laps }, index) => {
    if (!hasSlice(view, index)) return [];
    const { name } = run.cost;
    const share = index && !laps ? ` · ${formatShare(cost, run.base.totals[name])} of the ${name}` : '';
    return [/** @type {[string, string]} */ ([index ? String(index) : '', label + share])];
  });
  if (run.slices[1]?.laps) slices.sort(([a, left], [b, right]) => Number(!b) - Number(!a) || byName(left, right));
  return [
    !!view.usesMetric && metrics.length > 1 && choiceMenu('Metric', 'metric', run.metrics[metric].name, metrics),
    slices.length > 1 && choiceMenu('Show', 'slice', String(slice || ''), slices),
  ];
}

/**
 * @param {Context} context
 * @param {View[]} views
 * @param {View} current
 */
export function updateHeader(context, views, current) {
  const tabs = views.map((view) => {
    const isAbsent = !view.isRecorded();
    const looks = { class: isAbsent && 'absent', title: isAbsent && 'Not recorded', 'aria-current': view === current };
    return html('a', { href: linkTo({ view: view.name }), 'data-focus': `tab ${view.name}`, ...looks }, view.title);
  });
  pick('.tabs')?.replaceChildren(...tabs);
  pick('.menus')?.replaceChildren(...nodesOf(headerMenus(context, current)));
  const search = /** @type {HTMLInputElement} */ (pick('[type=search]'));
  if (!typingTimer && search.value !== (context.state.q ?? '')) search.value = context.state.q ?? '';
}

/**
 * What bears on every view's figures. Only the overview has all of it.
 * @param {Context} context
 * @param {View} view
 */
export function runNotices({ run, slice, base }, view) {
  const { label, laps } = run.slices[slice];
  const chosen = laps ? `${label}, over ${formatPlural(laps, 'lap')}` : label;
  const parts = [
    slice > 0 && hasSlice(view, slice) && chosen.replaceAll('`', "'"),
    run.filter.length > 0 && `what \`${run.filter.join(' ')}\` leaves`,
  ].filter(Boolean);
  const shares = view.hasSlice ? '' : ` Shares are of ${base.name}.`;
  const scope = `This shows only ${parts.join(', and of that only ')}.${shares}`;
  const charged = 'With --own-code, what libraries cost is charged to your code, except in Blocks, Loops and Mix.';
  const filter = [parts.length > 0 && noteLine(scope, 'scope'), run.own_code && noteLine(charged, 'scope')];
  const incomplete = !run.complete && noteLine('this profile is incomplete; the overview says why.', 'warning');
  if (view.name !== 'overview' && view.name !== run.view) return [incomplete, filter];
  return [run.warnings.map((text) => noteLine(text, 'warning')), filter, run.notes.map((text) => noteLine(text))];
}

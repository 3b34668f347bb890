// The cost of each kept call against its arguments.
import { html } from '../core/dom.js';
import { formatCount, formatPlural } from '../core/format.js';
import { hasPart, loadFrames, loadPart } from '../core/parts.js';
import { chosenFunction, placeOfFrame, sourceUrl } from '../core/places.js';
import { oneOf } from '../core/state.js';
import {
  checkbox, choiceLinks, emptyView, namedHeading, noMatchView, notRecorded, toolbar,
} from '../widgets/controls.js';
import { functionMenu, originOf } from '../widgets/menu.js';
import { plot } from '../widgets/plot.js';

/**
 * @param {KeptCalls} calls
 * @param {number} costColumn
 * @returns {Series[]}
 */
function argumentSeries({ parameters, sample }, costColumn) {
  return parameters.map(({ name, is_length }, index) => {
    const points = sample.map((call) => [call[2 + index], call[costColumn]]).filter(([value]) => value != null);
    const title = is_length ? `length of ${name}` : name;
    return { name: title, style: 'dots', index, points: /** @type {[number, number][]} */ (points) };
  });
}

/**
 * @param {Context} context
 * @param {KeptCalls} calls
 * @param {Frame} frame
 */
function argumentPlots({ run, state }, calls, frame) {
  const costs = run.instructions ? ['instructions', 'time'] : ['time'];
  const cost = oneOf(state.by, costs);
  const series = argumentSeries(calls, cost === 'time' ? 1 : 0);
  const isLogarithmic = !!state.log;
  /** @type {Axis} */
  const up = { title: `${cost} of a call`, unit: cost === 'time' ? 'ns' : 'count', isLogarithmic };
  const plots = state.overlay
    ? plot(series, [{ title: 'argument', unit: 'count', isLogarithmic }, up], 440)
    : series.map((one) => plot([one], [{ title: one.name, unit: 'count', isLogarithmic }, up]));
  const signature = `(${calls.parameters.map(({ type, name }) => `${type} ${name}`).join(', ')})`;
  const sampled = calls.sample.length < calls.calls ? `a random ${formatCount(calls.sample.length)} of ` : '';
  const count = sampled + formatPlural(calls.calls, 'call');
  return [
    namedHeading(frame.name, `${signature} · ${originOf(frame)} · ${count}`, sourceUrl(placeOfFrame(frame))),
    toolbar(
      choiceLinks('Cost', 'by', cost, costs),
      checkbox('Overlay the arguments', 'overlay', state),
      checkbox('Logarithmic', 'log', state),
    ),
    html('div', { class: 'plots' }, plots),
  ];
}

/** @param {Context} context */
export async function drawArguments(context) {
  const { state, slice, search } = context;
  if (!hasPart(`${slice}/arguments`)) return notRecorded('argument values', '--args');
  /** @type {[KeptCalls[], Frame[]]} */
  const [all, frames] = await Promise.all([loadPart(`${slice}/arguments`), loadFrames()]);
  const found = all.filter(({ frame }) => search?.finds(frames[frame]) ?? true).sort((a, b) => b.calls - a.calls);
  if (search && !found.length) return noMatchView(search);
  if (!found.length) {
    return emptyView('No call here has a number or a string to plot', 'Use `census record --args -I FUNCTION`.');
  }
  const id = chosenFunction(frames, state)?.id;
  const chosen = found.find(({ frame }) => frame === id) ?? found[0];
  const entries = found.map(({ frame, calls }) => ({ frame: frames[frame], figure: formatPlural(calls, 'call') }));
  const menu = functionMenu('', entries, frames[chosen.frame]);
  const plots = html('section', { class: 'stack' }, argumentPlots(context, chosen, frames[chosen.frame]));
  return html('div', { class: 'split' }, menu, plots);
}

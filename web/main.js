// Draws the view that the URL names, and again whenever that or the window's size changes.
import { nodesOf, pick, runPlacementTasks } from './core/dom.js';
import { loadPart } from './core/parts.js';
import { makeSearch } from './core/search.js';
import { readState } from './core/state.js';
import { allViews } from './views/all.js';
import { emptyView } from './widgets/controls.js';
import { createHeader, runNotices, updateHeader } from './widgets/header.js';
import { listenForKeys } from './widgets/keys.js';
import { hideTooltip, listenForTooltips } from './widgets/tooltip.js';

/**
 * @param {Run} run
 * @returns {Promise<Context>}
 */
async function readContext(run) {
  const state = readState();
  const slice = run.slices[Number(state.slice)] ? Number(state.slice) : 0;
  const wanted = state.metric ?? run.cost.name;
  const metric = Math.max(0, run.metrics.findIndex(({ name }) => name === wanted));
  /** @type {Base} */
  const base = run.slices[slice].laps
    ? { ...(await loadPart(`${slice}/overview`)).base, name: 'the benchmark', shortName: 'benchmark' }
    : { ...run.base, name: 'the whole run', shortName: 'run' };
  return { run, state, slice, metric, base, search: await makeSearch(state.q) };
}

/**
 * Notes the focus and what is scrolled, and returns what gives them to the elements that take their places.
 * @param {boolean} isSameView
 */
function keepPosition(isSameView) {
  const active = document.activeElement;
  const focus = active?.closest('.chart') ? 'chart' : active?.getAttribute('data-focus');
  const boxes = isSameView ? [...document.querySelectorAll('[data-scroll]')] : [];
  const scrolled = boxes.map((box) => ({ key: box.getAttribute('data-scroll'), x: box.scrollLeft, y: box.scrollTop }));
  return () => {
    for (const { key, x, y } of scrolled) pick(`[data-scroll="${CSS.escape(key ?? '')}"]`)?.scrollTo(x, y);
    if (!isSameView) for (const box of [window, pick('main')]) box?.scrollTo(0, 0);
    runPlacementTasks();
    if (focus) pick(`[data-focus="${CSS.escape(focus)}"]`)?.focus({ preventScroll: true });
  };
}

/**
 * @param {Run} run
 * @param {HTMLElement} main
 */
async function drawPage(run, main) {
  const { hash } = location;
  const context = await readContext(run);
  const views = allViews(run);
  const named = views.find(({ name }) => name === context.state.view);
  const view = named ?? views.find(({ name }) => name === run.view) ?? views[0];
  const content = await view.draw(context).catch((error) => {
    console.error(error);
    return emptyView('This view cannot be drawn', `${error}. Is the file whole, and the browser from 2024 or later?`);
  });
  if (hash !== location.hash) return;
  const restorePosition = keepPosition(main.dataset.view === view.name);
  document.documentElement.dataset.theme = context.state.theme ?? '';
  document.title = `${view.title} · ${run.command} · census`;
  hideTooltip();
  updateHeader(context, views, view);
  main.dataset.view = view.name;
  main.replaceChildren(...nodesOf([runNotices(context, view), content]));
  restorePosition();
  main.dataset.drawn = hash;
}

async function start() {
  /** @type {Run} */
  const run = await loadPart('run');
  const main = /** @type {HTMLElement} */ (pick('main'));
  // One drawing at a time, so that each finds its own tasks waiting when it is placed.
  let drawing = Promise.resolve();
  const redraw = () => (drawing = drawing.then(() => drawPage(run, main)).catch(console.error));
  let resizeTimer = 0;
  createHeader(run);
  listenForKeys();
  listenForTooltips();
  addEventListener('hashchange', redraw);
  addEventListener('resize', () => {
    clearTimeout(resizeTimer);
    if (pick('.chart, .plot')) resizeTimer = setTimeout(redraw, 100);
  });
  await redraw();
}

start();

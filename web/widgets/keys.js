// The keys that work on the whole page, and the list of them.
import { html, pick } from '../core/dom.js';
import { adjustState, readState } from '../core/state.js';
import { factList } from './tooltip.js';

export function switchTheme() {
  const isDark = getComputedStyle(document.documentElement).colorScheme === 'dark';
  adjustState({ theme: isDark ? 'light' : 'dark' });
}

export function showKeys() {
  const keys = factList([
    ['/', 'search: text or a regular expression'],
    ['[  ]', 'the previous and the next view'],
    ['1 … 9', 'the first nine views'],
    ['↑ ↓ ← →', 'move in a chart, or between the rows of a table'],
    ['Enter', 'zoom to the frame, or choose the row'],
    ['Backspace', 'zoom out one level'],
    ['s', 'open the chosen frame in the source view'],
    ['Esc', 'clear the search, or else zoom out fully'],
    ['t', 'light or dark'],
    ['?', 'this list'],
  ]);
  const dismiss = html('form', { method: 'dialog' }, html('button', {}, 'Close'));
  const dialog = html('dialog', { close: () => dialog.remove() }, html('h2', {}, 'Keys'), keys, dismiss);
  document.body.appendChild(dialog).showModal();
}

/** @param {number} step */
function stepView(step) {
  const tabs = [...document.querySelectorAll('.tabs a')];
  const index = tabs.findIndex((tab) => tab.hasAttribute('aria-current'));
  /** @type {HTMLElement} */ (tabs.at((index + step) % tabs.length)).click();
}

/** @param {number} step */
function stepRow(step) {
  const row = pick('.choosable:focus') ?? pick('.choosable[aria-selected]');
  const next = row ? row[step > 0 ? 'nextElementSibling' : 'previousElementSibling'] : pick('.choosable');
  if (!(next instanceof HTMLElement)) return;
  next.focus();
  next.click();
}

/**
 * @param {string} key
 * @param {Element} target
 * @returns {(() => void) | undefined}
 */
function actionOf(key, target) {
  const escape = () => (readState().q ? adjustState({ q: null }) : pick('.crumbs a')?.click());
  if (target.matches('[type=search]')) {
    if (key === 'Escape') return () => [adjustState({ q: null }), pick('main')?.focus()];
    const results = pick('[data-focus=chart], .choosable, .menu a') ?? pick('main');
    return key === 'Enter' ? () => results?.focus() : undefined;
  }
  if (target.matches('select, [type=number], dialog *')) return undefined;
  if (/^[1-9]$/.test(key)) return () => pick(`.tabs a:nth-child(${key})`)?.click();
  if ((key === 'ArrowDown' || key === 'ArrowUp') && target.matches('body, main, .choosable')) {
    if (pick('.choosable')) return () => stepRow(key === 'ArrowDown' ? 1 : -1);
    if (pick('[data-focus=chart]')) return () => pick('[data-focus=chart]')?.focus();
  }
  if (key === 'Enter' && target instanceof HTMLTableRowElement) return () => target.click();
  return new Map([
    ['/', () => pick('[type=search]')?.focus()],
    ['[', () => stepView(-1)],
    [']', () => stepView(1)],
    ['Backspace', () => pick('.crumbs [data-up]')?.click()],
    ['s', () => pick('[data-source], .panel .name a')?.click()],
    ['Escape', escape],
    ['t', switchTheme],
    ['?', showKeys],
  ]).get(key);
}

export function listenForKeys() {
  document.addEventListener('keydown', (event) => {
    const hasModifier = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState('AltGraph');
    const action = !hasModifier && event.target instanceof Element && actionOf(event.key, event.target);
    if (!action) return;
    event.preventDefault();
    action();
  });
}

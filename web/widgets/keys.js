// The keys that work on the whole page, and the list of them.
import { html, pick } from '../core/dom.js';
import { goTo, readState } from '../core/state.js';
import { factList } from './tooltip.js';

export function switchTheme() {
  const isDark = getComputedStyle(document.documentElement).colorScheme === 'dark';
  goTo({ theme: isDark ? 'light' : 'dark' });
}

export function showKeys() {
  const keys = factList([
    ['/', 'search: a whole name, module or file, or else a regular expression'],
    ['[  ]', 'the previous and the next view'],
    ['1 … 9', 'the first nine views'],
    ['↑ ↓ ← →', 'move in a chart, or choose a row, a function or a line'],
    ['Enter', 'zoom to the frame, or follow the row’s link'],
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

/**
 * Gives the focus to what the view is about, which then takes the key.
 * @param {string} [key]
 */
function enterView(key) {
  const chart = pick('[data-focus=chart]');
  const target = chart ?? pick('tr[tabindex="0"], .code') ?? pick('.menu [aria-current]') ?? pick('main');
  target?.focus();
  if (key && !chart) target?.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
}

/**
 * @param {string} key
 * @param {Element} target
 * @returns {(() => void) | undefined}
 */
function actionOf(key, target) {
  const escape = () => (readState().q ? goTo({ q: null }) : pick('.crumbs a')?.click());
  if (target.matches('[type=search]')) {
    if (key === 'Escape') return () => [goTo({ q: null }), pick('main')?.focus()];
    return key === 'Enter' ? () => enterView() : undefined;
  }
  if (target.matches('select, [type=number], dialog *')) return undefined;
  if (/^[1-9]$/.test(key)) return () => pick(`.tabs a:nth-child(${key})`)?.click();
  if ((key === 'ArrowDown' || key === 'ArrowUp') && target.matches('body, main, .tabs a')) {
    if (pick('[data-focus=chart], tbody tr, .code, .menu a')) return () => enterView(key);
  }
  if (key === 'Enter' && target instanceof HTMLTableRowElement) return () => pick('a', target)?.click();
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

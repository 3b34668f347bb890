// A scrolling pane of code, in which a click or the arrow keys choose a row.
import { centreIn, html, pick, whenPlaced } from '../core/dom.js';
import { itemAfterKey } from './roving.js';

/** Rows go in groups of this many, which the browser lays out only when they are in sight. */
const ROWS_OF_A_GROUP = 100;

/**
 * It opens on the row that has aria-current, or else on the one that has data-hottest.
 * @param {string} kind
 * @param {string[]} headings
 * @param {HTMLElement[]} rows
 * @param {(row: HTMLElement) => void} choose
 */
export function codePane(kind, headings, rows, choose) {
  const widths = headings.map((heading, column) =>
    rows.reduce((most, row) => Math.max(most, row.children[column].textContent?.length ?? 0), heading.length),
  ).map((width) => width && width + 2);
  const groups = [];
  for (let at = 0; at < rows.length; at += ROWS_OF_A_GROUP) {
    const group = rows.slice(at, at + ROWS_OF_A_GROUP);
    groups.push(html('div', { class: 'group', style: `--rows: ${group.length}` }, group));
  }
  let current = rows.find((row) => row.hasAttribute('aria-current'));
  const opening = current ?? rows.find((row) => row.hasAttribute('data-hottest')) ?? rows[0];
  /** @param {MouseEvent} event */
  const click = ({ target }) => {
    const row = target instanceof HTMLElement && !target.closest('a') && target.closest('.group .row');
    if (row instanceof HTMLElement && getSelection()?.isCollapsed) choose(row);
  };
  /** @param {KeyboardEvent} event */
  const keydown = (event) => {
    if (event.key === 'Enter' && current) pick('a', current)?.click();
    const next = itemAfterKey(event, rows, rows.indexOf(current ?? opening));
    if (next) choose((current = current || !event.key.startsWith('Arrow') ? next : opening));
  };
  const style = `--columns: ${widths.map((width) => `${width}ch`).join(' ')}; ` +
    `--width: ${widths.reduce((sum, width) => sum + width, 0)}ch`;
  const head = html('div', { class: 'row head' }, headings.map((heading) => html('span', {}, heading)));
  const attributes = { class: `code ${kind}`, style, tabindex: 0, 'data-scroll': kind, 'data-focus': kind };
  const pane = html('div', { ...attributes, click, keydown }, head, groups);
  for (const link of pane.querySelectorAll('a')) link.tabIndex = -1;
  whenPlaced(() => centreIn(pane, opening));
  return pane;
}

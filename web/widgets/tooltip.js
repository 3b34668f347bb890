// The one tooltip, which follows the pointer and the keyboard's focus.
import { html, nodesOf, pick } from '../core/dom.js';

const TOOLTIP_GAP = 14;

/** @type {WeakMap<EventTarget, () => Child>} */
const tooltipMakers = new WeakMap();

/**
 * @template {Element} E
 * @param {E} element
 * @param {() => Child} describe
 */
export function withTooltip(element, describe) {
  element.setAttribute('data-tip', '');
  tooltipMakers.set(element, describe);
  return element;
}

export function hideTooltip() {
  pick('#tooltip')?.toggleAttribute('hidden', true);
}

/**
 * @param {EventTarget | null} target
 * @param {number} x
 * @param {number} y
 */
function showTooltip(target, x, y) {
  const describe = tooltipMakers.get((target instanceof Element && target.closest('[data-tip]')) || document);
  const tooltip = pick('#tooltip');
  if (!describe || !tooltip) return hideTooltip();
  tooltip.replaceChildren(...nodesOf(describe()));
  tooltip.hidden = false;
  const fitsBelow = y + TOOLTIP_GAP + tooltip.offsetHeight < innerHeight;
  const left = Math.min(x + TOOLTIP_GAP, document.documentElement.clientWidth - tooltip.offsetWidth - 4);
  const top = fitsBelow ? y + TOOLTIP_GAP : y - 2 * TOOLTIP_GAP - tooltip.offsetHeight;
  tooltip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
}

export function listenForTooltips() {
  document.addEventListener('pointermove', (event) => showTooltip(event.target, event.clientX, event.clientY));
  document.documentElement.addEventListener('pointerleave', hideTooltip);
  document.addEventListener('focusin', ({ target }) => {
    if (!(target instanceof Element) || !target.matches(':focus-visible')) return;
    const box = target.getBoundingClientRect();
    showTooltip(target, box.left, Math.min(box.bottom, box.top + 20));
  });
}

/**
 * A list of labelled values.
 * @param {([string, Child] | false | null | undefined)[]} facts
 */
export function factList(facts) {
  const items = facts.map((fact) => fact && [html('dt', {}, fact[0]), html('dd', {}, fact[1])]);
  return html('dl', { class: 'facts' }, items);
}

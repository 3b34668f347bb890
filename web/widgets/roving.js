// Makes a long list one stop of the Tab key. The arrow keys move within it.

/** @type {Record<string, number>} */
const stepsOfKeys = { ArrowUp: -1, ArrowDown: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity };

/**
 * The item that a key leads to, if it is one that moves.
 * @template T
 * @param {KeyboardEvent} event
 * @param {T[]} items
 * @param {number} index of the present one
 */
export function itemAfterKey(event, items, index) {
  const step = stepsOfKeys[event.key];
  if (!step || event.altKey || event.ctrlKey || event.metaKey) return undefined;
  event.preventDefault();
  return items[Math.max(0, Math.min(items.length - 1, index + step))];
}

/**
 * @param {HTMLElement} item
 * @param {number} tabIndex
 */
function setTabIndex(item, tabIndex) {
  for (const element of [item, ...item.querySelectorAll('a')]) element.tabIndex = tabIndex;
}

/**
 * @param {HTMLElement} box
 * @param {HTMLElement[]} items
 * @param {number} first the index of the one that Tab leads to
 * @param {(index: number) => void} [choose] is told of each move
 */
export function rove(box, items, first, choose) {
  let current = items[first] ?? items[0];
  for (const item of items) setTabIndex(item, item === current ? 0 : -1);
  box.addEventListener('keydown', (event) => {
    const index = items.findIndex((item) => item.contains(document.activeElement));
    const next = index >= 0 && itemAfterKey(event, items, index);
    if (!next) return;
    setTabIndex(current, -1);
    setTabIndex((current = next), 0);
    next.focus();
    choose?.(items.indexOf(next));
  });
}

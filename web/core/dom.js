// Makes elements. Text is only ever added as text, so no name from a profile can become markup.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
export function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child == null || child === false) return [];
  return [typeof child === 'number' ? String(child) : child];
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes a function listens for the event of its name
 * @param {Child[]} children
 */
function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (value != null && value !== false) element.setAttribute(name, String(value));
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fillElement(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fillElement(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
export function pick(selector, within = document) {
  return /** @type {HTMLElement | null} */ (within.querySelector(selector));
}

/** @type {(() => void)[]} */
const placementTasks = [];

/**
 * Puts off work that needs sizes until the view is in the document.
 * @param {() => void} task
 */
export function whenPlaced(task) {
  placementTasks.push(task);
}

export function runPlacementTasks() {
  for (const task of placementTasks.splice(0)) task();
}

/**
 * Scrolls one box, and not the page, so that an element is in its middle, unless it is in sight already.
 * @param {HTMLElement} box
 * @param {Element | null | undefined} element
 */
export function centreIn(box, element) {
  if (!element) return;
  const { top, height } = element.getBoundingClientRect();
  const offset = top - box.getBoundingClientRect().top;
  const headingHeight = box.scrollTop && height;
  if (offset < headingHeight || offset + height > box.clientHeight) box.scrollTop += offset - box.clientHeight / 2;
}

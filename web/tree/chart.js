// The box around a drawn tree: it colours the nodes, and handles the pointer and the arrow keys for every layout.
import { centreIn, html, whenPlaced } from '../core/dom.js';
import { withTooltip } from '../widgets/tooltip.js';

/**
 * @typedef {object} ChartOptions
 * @property {TreeNode} top
 * @property {number} depth
 * @property {Chart['childrenOf']} childrenOf
 * @property {Chart['caption']} caption
 * @property {(node: TreeNode) => string} fill
 * @property {(node: TreeNode) => Child} describe
 * @property {(node: TreeNode) => void} open
 * @property {Search | null} search
 */

/**
 * Up and down go to the caller and the heaviest callee; left and right go to the neighbours.
 * @param {string} key
 * @param {TreeNode} node
 * @param {TreeNode[]} drawn
 */
function nodeInDirection(key, node, drawn) {
  const siblings = drawn.filter(({ parent }) => parent === node.parent);
  /** @type {Record<string, TreeNode | null | undefined>} */
  const moves = {
    ArrowUp: node.parent,
    ArrowDown: drawn.find(({ parent }) => parent === node),
    ArrowLeft: siblings[siblings.indexOf(node) - 1],
    ArrowRight: siblings[siblings.indexOf(node) + 1],
  };
  return moves[key];
}

/**
 * @param {(chart: Chart, box: HTMLElement) => void} layout
 * @param {ChartOptions} options
 */
export function chartBox(layout, options) {
  const { top, search } = options;
  const box = html('div', { class: 'chart', role: 'group', 'aria-label': 'Call tree; the arrow keys move in it' });
  /** @type {Map<TreeNode, HTMLElement | SVGElement>} */
  const elements = new Map();
  /** @type {Chart['isMatch']} */
  const isMatch = (node) => !!search?.finds(node.frame);
  /** @type {Chart['dress']} */
  const dress = (element, node) => {
    elements.set(node, withTooltip(element, () => options.describe(node)));
    element.classList.add('node', node.kind);
    if (node.frame?.inlined) element.classList.add('inlined');
    if (search) element.classList.add(isMatch(node) ? 'match' : 'dim');
    element.style.setProperty('--fill', options.fill(node));
    element.setAttribute('role', 'button');
    element.setAttribute('aria-label', node.name);
    element.tabIndex = node === top ? 0 : -1;
    Object.assign(element.dataset, { total: node.total }, node === top && { focus: 'chart' });
    element.onclick = () => options.open(node);
    element.onkeydown = (event) => {
      if (event.key === 'Enter') options.open(node);
      if (!event.key.startsWith('Arrow') || event.altKey) return;
      event.preventDefault();
      elements.get(nodeInDirection(event.key, node, [...elements.keys()]) ?? node)?.focus();
    };
  };
  whenPlaced(() => {
    if (box.isConnected) layout({ ...options, isMatch, dress }, box);
    const [heaviest] = [...elements.keys()].filter(isMatch).sort((a, b) => b.total - a.total);
    centreIn(box, elements.get(heaviest));
  });
  return box;
}

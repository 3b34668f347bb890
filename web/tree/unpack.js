// Links a packed tree's nodes. Each is made when it is first asked for, since a chart shows few of a large tree's.
import { formatPlural } from '../core/format.js';

const PLAIN_STRIDE = 5;

/** @typedef {{packed: PackedTree, frames: Frame[], firstChild: Uint32Array, nextSibling: Uint32Array}} TreeLinks */

/** @implements {TreeNode} */
class LazyNode {
  /** @type {TreeNode[] | undefined} */
  #children;
  #links;

  /**
   * @param {TreeLinks} links
   * @param {number} number
   * @param {TreeNode | null} parent
   */
  constructor(links, number, parent) {
    const { nodes, stride } = links.packed;
    const isDifference = stride > PLAIN_STRIDE;
    const [, id, total, ...figures] = nodes.slice(number * stride, (number + 1) * stride);
    this.#links = links;
    this.number = number;
    this.parent = parent;
    this.frame = parent && id >= 0 ? links.frames[id] : undefined;
    /** @type {TreeNode['kind']} */
    this.kind = this.frame ? 'frame' : parent ? 'other' : 'root';
    this.name = this.frame?.name ?? (parent ? `other (${formatPlural(-id, 'path')})` : 'all');
    this.id = this.frame ? id : -1;
    this.total = total;
    this.own = this.frame && !isDifference ? figures[0] : 0;
    this.calls = this.frame && !isDifference ? figures[1] : 0;
    if (isDifference) this.change = { old: figures[0], new: figures[1], oldOwn: figures[2], newOwn: figures[3] };
  }

  /** @returns {TreeNode[]} */
  get children() {
    if (this.#children) return this.#children;
    this.#children = [];
    for (let child = this.#links.firstChild[this.number]; child; child = this.#links.nextSibling[child]) {
      this.#children.push(new LazyNode(this.#links, child, this));
    }
    return this.#children;
  }
}

/**
 * @param {PackedTree} packed
 * @param {Frame[]} frames
 * @returns {TreeNode} the root
 */
export function unpackTree(packed, frames) {
  const firstChild = new Uint32Array(packed.nodes.length / packed.stride);
  const nextSibling = new Uint32Array(firstChild.length);
  for (let number = firstChild.length - 1; number > 0; number--) {
    const parent = packed.nodes[number * packed.stride];
    nextSibling[number] = firstChild[parent];
    firstChild[parent] = number;
  }
  return new LazyNode({ packed, frames, firstChild, nextSibling }, 0, null);
}

// The ways to find things in the call tree, and the leaves that can be added to it.
import { formatAddress } from '../core/format.js';

/**
 * @param {TreeNode} node
 * @returns {TreeNode[]} from the root to the node
 */
export function ancestry(node) {
  const nodes = [];
  for (let at = /** @type {TreeNode | null} */ (node); at; at = at.parent) nodes.push(at);
  return nodes.reverse();
}

/**
 * A node's place in the URL: its frames, which are the same for every metric and thread.
 * @param {TreeNode} node
 */
export function zoomKey(node) {
  return ancestry(node).filter(({ kind }) => kind === 'frame').map(({ id }) => id).join('.');
}

/**
 * Follows a key as far as this tree has it.
 * @param {TreeNode} root
 * @param {string} key
 */
export function findZoom(root, key = '') {
  let node = root;
  for (const id of key.split('.')) {
    const child = node.children.find((one) => one.kind === 'frame' && String(one.id) === id);
    if (!child) break;
    node = child;
  }
  return node;
}

/**
 * The nearest node, from this one outwards, that is a function of its own.
 * @param {TreeNode} node
 */
export function holderOf(node) {
  let at = /** @type {TreeNode | null} */ (node);
  while (at && (!at.frame || at.frame.inlined)) at = at.parent;
  return at;
}

/**
 * @param {TreeNode} parent
 * @param {{address: number, line?: number, source?: string | null}} block
 * @param {number} total
 * @returns {TreeNode}
 */
export function blockLeaf(parent, { address, line, source }, total) {
  const name = line ? `line ${line} (${formatAddress(address)})` : formatAddress(address);
  return { kind: 'block', name, id: -1, total, own: total, parent, children: [], address, line, source };
}

/**
 * Each node's blocks, as `record --per-path` counted them.
 * @param {number[][]} blocks
 * @returns {(node: TreeNode) => TreeNode[]}
 */
export function countedLeaves(blocks) {
  /** @type {number[][][]} */
  const groups = [];
  for (const block of blocks) (groups[block[0]] ??= []).push(block);
  return (node) =>
    (groups[node.number ?? -1] ?? []).map(([, address, line, total]) => blockLeaf(node, { address, line }, total));
}

/**
 * Each node's own cost, shared among its function's top blocks as the function's whole cost is.
 * @param {Blocks} blocks
 * @param {Measure} measure
 * @returns {(node: TreeNode) => TreeNode[]}
 */
export function apportionedLeaves(blocks, measure) {
  const groups = new Map(blocks.functions.map((group) => [group.frame, group]));
  return (node) => {
    const group = groups.get(node.id);
    if (!group?.[measure]) return [];
    const part = node.own / group[measure];
    const leaves = group.blocks.map((block) => ({
      ...blockLeaf(node, block, Math.floor(block[measure] * part)),
      isEstimate: part !== 1,
    }));
    return leaves.filter(({ total }) => total > 0).sort((a, b) => b.total - a.total);
  };
}

/**
 * The matching nodes from `top` down, but for those inside another; and whether paths that were left out may have more.
 * @param {TreeNode} top
 * @param {Search} search
 */
export function outermostMatches(top, search) {
  const nodes = [];
  const pending = [top];
  let mayBeMore = false;
  for (let node = pending.pop(); node; node = pending.pop()) {
    mayBeMore ||= node.kind === 'other';
    if (search.finds(node.frame)) nodes.push(node);
    else for (const child of node.children) pending.push(child);
  }
  return { nodes, mayBeMore };
}

/**
 * @param {TreeNode[]} nodes
 * @param {(node: TreeNode) => number} [figureOf]
 */
export function sumOf(nodes, figureOf = (node) => node.total) {
  return nodes.reduce((sum, node) => sum + figureOf(node), 0);
}

/**
 * The part of a chart that is large enough to see, ready for one of d3's layouts. Space that a node's children do
 * not fill is its own cost.
 * @param {Chart} chart
 * @param {number} smallest the share of the top node below which nothing is drawn
 */
export function visibleHierarchy({ top, depth, childrenOf }, smallest) {
  const depths = new Map([[top, 0]]);
  const root = d3.hierarchy(top, (node) => {
    const below = (depths.get(node) ?? 0) + 1;
    if (below > depth) return [];
    const children = childrenOf(node).filter((child) => child.total >= smallest * top.total);
    for (const child of children) depths.set(child, below);
    return children;
  });
  return root.each((node) => Object.assign(node, { value: node.data.total }));
}

/**
 * Whether nearly all of a drawn node's cost is in one callee, so that a crowded chart can draw it thin.
 * @param {import('d3-hierarchy').HierarchyNode<TreeNode>} node
 */
export function isPassage({ data, children, depth }) {
  const heaviest = children?.[0].data;
  return depth > 0 && heaviest?.kind === 'frame' && heaviest.total >= 0.97 * data.total;
}

// The table of views. Their names are those of html_view_name, in src/host/output/html/html.c.
import { hasPart } from '../core/parts.js';
import { drawFlame } from '../tree/flame.js';
import { drawSunburst } from '../tree/sunburst.js';
import { drawTreemap } from '../tree/treemap.js';
import { drawFindings, drawObjects } from './accesses.js';
import { drawArguments } from './arguments.js';
import { drawBenchmarks } from './benchmarks.js';
import { drawBlocks } from './blocks.js';
import { drawDiff, hasDiff } from './diff.js';
import { drawFunctions } from './functions.js';
import { drawGrowth } from './growth.js';
import { drawHeap } from './heap.js';
import { drawOverview } from './overview.js';
import { drawSource } from './source.js';
import { drawLoops, drawMix, drawReports } from './tables.js';
import { drawTreeView } from './trees.js';

/**
 * @param {Run} run
 * @returns {View[]}
 */
export function allViews(run) {
  const [always, never] = [() => true, () => false];
  const isSuite = () => run.has_benchmarks;
  /** @type {(part: string) => View['isRecorded']} */
  const holds = (part) => () => hasPart(part);
  /** @type {(layout: typeof drawFlame) => Omit<View, 'name' | 'title'>} */
  const tree = (layout) => ({
    draw: (context) => drawTreeView(context, layout),
    isRecorded: holds('0/tree/0'),
    usesMetric: true,
  });
  return [
    { name: 'overview', title: 'Overview', draw: drawOverview, isRecorded: always, usesMetric: true },
    { name: 'flame', title: 'Flame graph', ...tree(drawFlame) },
    { name: 'treemap', title: 'Treemap', ...tree(drawTreemap) },
    { name: 'sunburst', title: 'Sunburst', ...tree(drawSunburst) },
    { name: 'functions', title: 'Functions', draw: drawFunctions, isRecorded: always },
    { name: 'blocks', title: 'Blocks', draw: drawBlocks, isRecorded: holds('0/line') },
    { name: 'source', title: 'Source', draw: drawSource, isRecorded: always },
    { name: 'loops', title: 'Loops', draw: drawLoops, isRecorded: holds('0/loop') },
    { name: 'mix', title: 'Mix', draw: drawMix, isRecorded: holds('0/mix/opcode') },
    { name: 'arguments', title: 'Arguments', draw: drawArguments, isRecorded: holds('0/arguments') },
    { name: 'heap', title: 'Heap', draw: drawHeap, isRecorded: holds('0/heap/site') },
    { name: 'objects', title: 'Objects', draw: drawObjects, isRecorded: holds('0/object') },
    { name: 'findings', title: 'Findings', draw: drawFindings, isRecorded: holds('0/finding') },
    { name: 'tables', title: 'Tables', draw: drawReports, isRecorded: always },
    { name: 'benchmarks', title: 'Benchmarks', draw: drawBenchmarks, isRecorded: isSuite, hasSlice: never },
    { name: 'diff', title: 'Diff', draw: drawDiff, isRecorded: holds('0/diff'), hasSlice: hasDiff },
    { name: 'growth', title: 'Growth', draw: drawGrowth, isRecorded: holds('growth'), hasSlice: never },
  ];
}

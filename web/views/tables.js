// The views that are one table of another command: loops, the instruction mix, and the other reports.
import { formatCount, formatKey, formatReal } from '../core/format.js';
import { hasPart, loadTable } from '../core/parts.js';
import { oneOf } from '../core/state.js';
import { choiceLinks, emptyView, figureTiles, notRecorded, toolbar } from '../widgets/controls.js';
import { dataTable, placeOfRow } from '../widgets/table.js';

/**
 * A table's own totals.
 * @param {Table} table
 */
export function tableFigures({ figures }) {
  const tiles = Object.entries(figures).map(([key, value]) => {
    const format = typeof value !== 'number' ? String : Number.isInteger(value) ? formatCount : formatReal;
    return /** @type {[string, string]} */ ([formatKey(key), format(value)]);
  });
  return tiles.length > 0 && figureTiles(tiles);
}

/** @param {Context} context */
export async function drawLoops(context) {
  const table = await loadTable(`${context.slice}/loop`);
  if (!table.rows.length) return emptyView('No loop was counted here', '`census record --probe` counts none.');
  return dataTable(context, table, { command: 'census report --by loop', placeOf: placeOfRow });
}

/** @param {Context} context */
export async function drawMix(context) {
  if (!context.run.instructions) {
    return emptyView('This profile has no instruction counts', 'Use `census record` without `--probe`.');
  }
  const keys = ['opcode', 'category', 'extension', 'isa-set', 'length', 'form', 'memory', 'flops'];
  const by = oneOf(context.state.by, keys);
  const table = await loadTable(`${context.slice}/mix/${by}`);
  return [
    toolbar(choiceLinks('By', 'by', by, keys.map((key) => [key, key]))),
    tableFigures(table),
    dataTable(context, table, { command: `census mix --by ${by}` }),
  ];
}

/** @param {Context} context */
export async function drawReports(context) {
  const keys = ['line', 'module', 'thread', 'process', 'region', 'syscall', 'time'];
  if (hasPart('0/rank')) keys.push('rank');
  const by = oneOf(context.state.by, keys);
  const table = await loadTable(`${context.slice}/${by}`);
  const placeOf = by === 'line' || by === 'time' ? placeOfRow : undefined;
  return [
    toolbar(choiceLinks('By', 'by', by, keys.map((key) => [key, key]))),
    by === 'time' && !table.rows.length
      ? notRecorded('times', '--time')
      : dataTable(context, table, { command: `census report --by ${by}`, placeOf }),
  ];
}

// The views that are one table of another command: loops, the instruction mix, and the other reports.
import { formatCount, formatKey, formatReal, formatShare } from '../core/format.js';
import { hasPart } from '../core/parts.js';
import { placeOfRow } from '../core/places.js';
import { oneOf } from '../core/state.js';
import { choiceLinks, figureTiles, noteLine, toolbar, withTable } from '../widgets/controls.js';
import { dataTable } from '../widgets/table.js';

/**
 * @param {string} key
 * @param {number | string} value
 */
function formatFigure(key, value) {
  if (typeof value === 'string') return value;
  if (key.endsWith('_share')) return formatShare(value, 1);
  return Number.isInteger(value) ? formatCount(value) : formatReal(value);
}

/**
 * A table's totals, which are the whole run's unless it also has those that were chosen. A plug-in's metric is followed
 * by its share, and what that is of.
 * @param {Context} context
 * @param {Table} table
 */
export function tableFigures({ run, slice }, { figures }) {
  const isPart = slice > 0 || run.filter.length > 0;
  const tiles = Object.entries(figures).filter(([key]) => !/_out_of$|^chosen_/.test(key)).map(([key, value]) => {
    const whole = key.endsWith('_share') && figures[key.replace(/share$/, 'out_of')];
    const label = typeof whole === 'number' ? `of ${formatCount(whole)}` : formatKey(key);
    const [all, chosen] = [formatFigure(key, value), figures[`chosen_${key}`]];
    const tile = !isPart ? [label, all]
      : chosen == null ? [label, all, 'in the whole run'] : [label, formatFigure(key, chosen), `whole run: ${all}`];
    return /** @type {[string, string, string?]} */ (tile);
  });
  return tiles.length > 0 && figureTiles(tiles);
}

/** @param {Context} context */
export function drawLoops(context) {
  const options = { command: 'census report --by loop', placeOf: placeOfRow };
  return withTable(context, 'loop', (table) => dataTable(context, table, options));
}

/** @param {Context} context */
export async function drawMix(context) {
  const keys = ['opcode', 'category', 'extension', 'isa-set', 'length', 'form', 'memory', 'flops'];
  const by = oneOf(context.state.by, keys);
  return withTable(context, `mix/${by}`, async (table) => [
    toolbar(choiceLinks('By', 'by', by, keys)),
    tableFigures(context, table),
    await dataTable(context, table, { command: `census mix --by ${by}` }),
  ]);
}

/** @param {Context} context */
export async function drawReports(context) {
  const keys = ['line', 'module', 'thread', 'process', 'region', 'syscall', 'time', 'rank'];
  const by = oneOf(context.state.by ?? (hasPart('0/line') ? 'line' : 'time'), keys);
  const placeOf = by === 'line' || by === 'time' ? placeOfRow : undefined;
  const hasProcesses = context.run.slices.some(({ kind }) => kind === 'processes');
  const details = by === 'thread' && hasProcesses ? ['program'] : [];
  const options = { command: `census report --by ${by}`, placeOf, details };
  return [
    toolbar(choiceLinks('By', 'by', by, keys)),
    await withTable(context, by, async (table) => [
      table.rows.some((row) => / \.\.\.( |$)/.test(row.command)) &&
        noteLine('`census record --keep-arguments` keeps the arguments that show as “...”.'),
      await dataTable(context, table, options),
    ]),
  ];
}

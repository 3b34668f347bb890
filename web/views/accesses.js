// What was learnt from memory accesses: the objects that were read and written, and the findings of plug-ins.
import { formatAmount, formatCount, formatKey } from '../core/format.js';
import { oneOf } from '../core/state.js';
import { choiceLinks, toolbar, withTable } from '../widgets/controls.js';
import { siteTable } from '../widgets/sites.js';
import { tableFigures } from './tables.js';

/** @param {Context} context */
export function drawObjects(context) {
  /** @type {(row: Row) => [string, string][]} */
  const facts = (row) => ['read', 'written'].map((kind) => [kind, formatAmount(row[`bytes_${kind}`], 'bytes')]);
  return withTable(context, 'object', async (table) => [
    tableFigures(context, table),
    await siteTable(context, table, { command: 'census report --by object', facts }, { '': 'Allocated from' }),
  ]);
}

/** @param {Context} context */
export function drawFindings(context) {
  return withTable(context, 'finding', async (table) => {
    const metrics = [...new Set(table.rows.map((row) => row.metric))];
    const metric = oneOf(context.state.of, metrics);
    const rows = table.rows.filter((row) => row.metric === metric);
    const [, , role, other] = context.run.roles.find(([tool, name]) => tool === rows[0]?.tool && name === metric) ?? [];
    const titles = { '': role ?? 'path', other_: other ?? 'other path', object_: 'the object was allocated from' };
    const whole = Object.entries(table.figures).find(([key]) => key.endsWith(`${metric}_out_of`))?.[1];
    const headings = {
      value: formatKey(metric ?? 'value'), share: whole ? `of ${formatCount(whole)}` : 'of all',
      site: role ?? 'site', other_site: other ?? 'other site',
    };
    /** @type {(row: Row) => [string, string][]} */
    const facts = (row) => [[headings.value, formatCount(row.value)]];
    return [
      tableFigures(context, table),
      metrics.length > 1 && toolbar(choiceLinks('Of', 'of', metric, metrics)),
      await siteTable(context, { ...table, rows }, { command: 'census report --by finding', headings, facts }, titles),
    ];
  });
}

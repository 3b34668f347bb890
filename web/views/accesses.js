// What was learnt from memory accesses: the objects that were read and written, and the findings of plug-ins.
import { oneOf } from '../core/state.js';
import { choiceLinks, toolbar, withTable } from '../widgets/controls.js';
import { siteTable } from '../widgets/sites.js';
import { tableFigures } from './tables.js';

/** @param {Context} context */
export function drawObjects(context) {
  const options = { command: 'census report --by object' };
  return withTable(context, 'object', (table) => [
    tableFigures(table),
    siteTable(context, table, options, () => ({ '': 'Allocated from' })),
  ]);
}

/** @param {Context} context */
export function drawFindings(context) {
  const options = { command: 'census report --by finding' };
  const { roles } = context.run;
  /** @param {Row} row */
  const titlesOf = (row) => {
    const [, , role, otherRole] = roles.find(([tool, name]) => tool === row.tool && name === row.metric) ?? [];
    return { '': role ?? 'path', other_: otherRole ?? 'other path', object_: 'the object was allocated from' };
  };
  return withTable(context, 'finding', (table) => {
    const metrics = [...new Set(table.rows.map((row) => row.metric))];
    const metric = oneOf(context.state.of, metrics);
    const rows = table.rows.filter((row) => row.metric === metric);
    return [
      tableFigures(table),
      metrics.length > 1 && toolbar(choiceLinks('Of', 'of', metric, metrics)),
      siteTable(context, { ...table, rows }, options, titlesOf),
    ];
  });
}

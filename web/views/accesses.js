// What was learnt from memory accesses: the objects that were read and written, and the findings of plug-ins.
import { html } from '../core/dom.js';
import { formatAmount, formatKey } from '../core/format.js';
import { oneOf } from '../core/state.js';
import { choiceLinks, toolbar, withTable } from '../widgets/controls.js';
import { siteTable } from '../widgets/sites.js';
import { factList } from '../widgets/tooltip.js';
import { tableFigures } from './tables.js';

/** @param {Row} row */
function describeObject({ name, kind, module, bytes_read, bytes_written }) {
  const origin = html('small', {}, [kind, module].filter(Boolean).join(' · '));
  return [
    html('div', { class: 'heading' }, html('b', { class: 'name' }, name), origin),
    factList([['read', formatAmount(bytes_read, 'bytes')], ['written', formatAmount(bytes_written, 'bytes')]]),
  ];
}

/** @param {Context} context */
export function drawObjects(context) {
  const options = { command: 'census report --by object', describe: describeObject };
  return withTable(context, 'object', (table) => [
    tableFigures(table),
    siteTable(context, table, options, () => ({ '': 'Allocated from' })),
  ]);
}

/** @param {Context} context */
export function drawFindings(context) {
  return withTable(context, 'finding', (table) => {
    const metrics = [...new Set(table.rows.map((row) => row.metric))];
    const metric = oneOf(context.state.of, metrics);
    const rows = table.rows.filter((row) => row.metric === metric);
    const [, , role, other] = context.run.roles.find(([tool, name]) => tool === rows[0]?.tool && name === metric) ?? [];
    const titles = { '': role ?? 'path', other_: other ?? 'other path', object_: 'the object was allocated from' };
    const headings = { value: formatKey(metric ?? 'value'), site: role ?? 'site', other_site: other ?? 'other site' };
    return [
      tableFigures(table),
      metrics.length > 1 && toolbar(choiceLinks('Of', 'of', metric, metrics)),
      siteTable(context, { ...table, rows }, { command: 'census report --by finding', headings }, () => titles),
    ];
  });
}

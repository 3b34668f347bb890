// What was learnt from memory accesses: the objects that were read and written, and the findings of plug-ins.
import { hasPart, loadTable } from '../core/parts.js';
import { notRecorded } from '../widgets/controls.js';
import { siteTable } from '../widgets/sites.js';
import { tableFigures } from './tables.js';

/** @param {Context} context */
export async function drawObjects(context) {
  if (!hasPart('0/object')) return notRecorded('reads and writes of objects', '--data');
  const table = await loadTable(`${context.slice}/object`);
  const options = { command: 'census report --by object' };
  return [tableFigures(table), siteTable(context, table, options, { '': 'Allocated from' })];
}

/** @param {Context} context */
export async function drawFindings(context) {
  if (!hasPart('0/finding')) return notRecorded('findings', '--tool NAME');
  const table = await loadTable(`${context.slice}/finding`);
  const titles = { '': 'Path', other_: 'Other path', object_: 'The object was allocated from' };
  return [tableFigures(table), siteTable(context, table, { command: 'census report --by finding' }, titles)];
}

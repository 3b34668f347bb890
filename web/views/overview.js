// The opening view, which says where the cost is. It needs only one small part, so it opens fast for any profile.
import { moduleFill } from '../core/colours.js';
import { html } from '../core/dom.js';
import {
  formatAddress, formatBrief, formatCount, formatKey, formatPlural, formatPosition, formatShare,
  shortenName,
} from '../core/format.js';
import { distinction } from '../core/namesakes.js';
import { hasPart, loadPart, loadSliceTable, unpackTable, withBase } from '../core/parts.js';
import { placeOfFunction, placeOfRow, sourceLink } from '../core/places.js';
import { linkTo } from '../core/state.js';
import { placeOfSite, siteIndex } from '../widgets/cells.js';
import { figureTiles, noteLine, rankedLine } from '../widgets/controls.js';
import { dataTable } from '../widgets/table.js';
import { factList } from '../widgets/tooltip.js';

const LINES_OF_A_CARD = 8;
/** @type {PackedTable} */
const NO_TABLE = { columns: [], rows: [], texts: [], frames: [], left_out: 0, notes: [], figures: {} };

/**
 * @param {string} title
 * @param {Changes | null} target the view that has the rest
 * @param {HTMLElement[]} lines
 */
function card(title, target, lines) {
  const more = target && html('a', { href: linkTo(target), 'aria-label': `More: ${title}` }, 'more');
  const heading = html('h2', {}, title, more);
  return lines.length > 0 && html('section', { class: 'card' }, heading, html('ol', { class: 'ranking' }, lines));
}

/**
 * What a column's shares are of; 0 if it has none.
 * @param {Table} table
 * @param {string} key
 */
function wholeOf({ columns }, key) {
  return key === 'share' ? 1 : (columns.find((column) => column.key === key)?.whole ?? 0);
}

/**
 * The function or the site that a row is about.
 * @param {Row} row
 * @returns {Named | undefined}
 */
function namedBy(row) {
  if (!row.site) return 'name' in row.ids ? /** @type {Named} */ (row) : undefined;
  const frame = row.frames?.[siteIndex(row, '')];
  return { name: row.site, module: frame?.module, file: frame?.file };
}

/**
 * @param {Run} run
 * @param {Table} table
 * @param {string} key of the cost
 * @param {(row: Row) => [Child, Child?]} describe a row's label, and what goes beside it
 */
function topLines(run, table, key, describe) {
  const rows = table.rows.filter((row) => row[key]).slice(0, LINES_OF_A_CARD);
  const isTime = key.endsWith('_ns');
  const whole = wholeOf(table, key);
  const all = table.rows.flatMap((row) => namedBy(row) ?? []);
  return rows.map((row) => {
    const [label, aside] = describe(row);
    const module = row.module ?? (run.modules.includes(row.name) ? row.name : null);
    const figure = whole && !isTime ? formatShare(row[key], whole) : formatBrief(row[key], isTime ? 'ns' : 'bytes');
    const share = row[key] / (isTime || !whole ? rows[0][key] : whole);
    const named = namedBy(row);
    const namesakes = all.filter((one) => one.name === named?.name && (aside !== module || one.module === module));
    const which = distinction(named, namesakes);
    return rankedLine({ label, which, aside, figure, share, fill: moduleFill(run, module) });
  });
}

/** @param {Table} table */
function rowCount({ rows, left_out }) {
  return rows.length + left_out;
}

/** @param {Row} row */
function functionLink(row) {
  const place = placeOfFunction(row);
  return place ? sourceLink(place) : row.name;
}

/** @param {Row} row */
function positionLink(row) {
  const label = row.file ? formatPosition(row.file, row.line) : formatAddress(row.address);
  const place = placeOfRow(row);
  return place ? sourceLink(place, label) : label;
}

/** @param {Row} row */
function siteLink(row) {
  return sourceLink(placeOfSite(row, '') ?? { name: '' }, row.site);
}

/** @param {Row} row */
function describeLine(row) {
  return row.source ? html('code', { title: row.source }, row.source) : shortenName(row.function);
}

/**
 * Of the heaviest path, the steps at which most of its cost stays or turns off.
 * @param {Context} context
 * @param {HotPath} path
 */
function hotPathCard(context, { steps }) {
  const whole = context.base.totals[context.run.metrics[context.metric].name];
  const lines = steps.map(({ name, module, total }, index) => {
    const zoom = steps.slice(0, index + 1).map(({ frame }) => frame).join('.');
    const label = html('a', { href: linkTo({ view: 'flame', zoom }), title: name }, shortenName(name));
    const fill = moduleFill(context.run, module);
    const aside = `depth ${index + 1}`;
    return rankedLine({ label, aside, figure: formatShare(total, whole), share: total / whole, fill });
  });
  const title = `Heaviest call path, by ${formatKey(context.run.metrics[context.metric].name)}`;
  /** @param {number} index */
  const drop = (index) => steps[index].total - (steps[index + 1]?.total ?? 0);
  const telling = [...steps.keys()].sort((a, b) => drop(b) - drop(a) || b - a).slice(0, LINES_OF_A_CARD);
  return card(title, { view: 'flame' }, lines.filter((_, index) => telling.includes(index)));
}

/**
 * @param {Run} run
 * @param {(name: string) => Table} tableOf
 */
function tableCards(run, tableOf) {
  /** @type {(name: string, key: string, describe: (row: Row) => [Child, Child?]) => HTMLElement[]} */
  const lines = (name, key, describe) => topLines(run, tableOf(name), key, describe);
  const counted = run.cost.name === 'cycles' ? 'cycles' : 'instructions';
  const [own, inclusive] = run.instructions ? [counted, counted] : ['self_time_ns', 'time_ns'];
  const lineTable = tableOf('line');
  const located = { ...lineTable, rows: lineTable.rows.filter((row) => row.file) };
  const processes = lines('process', own, ({ command, process }) => {
    return [html('span', { title: command }, command), `process ${process}`];
  });
  const hasThreads = rowCount(tableOf('thread')) > rowCount(tableOf('process'));
  const threads = lines('thread', own, (row) => [row.name, processes.length > 1 ? row.program : `tid ${row.tid}`]);
  return [
    card(`Functions, by their own ${run.instructions ? own : 'time'}`, { view: 'functions' },
      lines('function', own, (row) => [functionLink(row), row.module])),
    card('Timed functions', { view: 'tables', by: 'time' },
      lines('time', 'time_ns', (row) => [functionLink(row), formatPlural(row.calls, 'call')])),
    card('Findings', { view: 'findings' }, lines('finding', 'share', (row) => [siteLink(row), formatKey(row.metric)])),
    card('Leaks, by lost bytes', { view: 'heap', by: 'leak' },
      lines('heap/leak', 'lost_bytes', (row) => [siteLink(row), formatPlural(row.lost_blocks, 'block')])),
    card('Allocation sites, by bytes', { view: 'heap' },
      lines('heap/site', 'bytes', (row) => [siteLink(row), formatBrief(row.bytes, 'bytes')])),
    card('Objects, by bytes read and written', { view: 'objects' },
      lines('object', 'bytes', (row) => [row.name, row.kind])),
    card('Source lines', { view: 'tables', by: 'line' },
      topLines(run, located, counted, (row) => [positionLink(row), describeLine(row)])),
    card('Loops', { view: 'loops' },
      lines('loop', inclusive, (row) => [positionLink(row), shortenName(row.function)])),
    card('Modules', { view: 'tables', by: 'module' }, lines('module', own, (row) => [row.name])),
    card('Kinds of instruction', { view: 'mix', by: 'category' }, lines('mix/category', 'count', (row) => [row.name])),
    card('Processes', { view: 'tables', by: 'process' }, processes.length > 1 ? processes : []),
    card('Threads', { view: 'tables', by: 'thread' }, hasThreads ? threads : []),
  ];
}

/**
 * One sentence on the costliest function.
 * @param {Table} functions
 * @param {Base} base
 */
function headline(functions, base) {
  const rows = functions.rows.filter((row) => 'name' in row.ids);
  const [top] = rows;
  const key = top && 'cycles' in top ? 'cycles' : 'instructions';
  if (top?.[key]) {
    const [verb, whole] = [key === 'cycles' ? 'took' : 'ran', wholeOf(functions, key)];
    const share = html('b', {}, formatShare(top[key], whole));
    const rest = rows.slice(0, 5).reduce((sum, row) => sum + row[key], 0);
    const others = rows.length > 5 && ` The top five ${verb} ${formatShare(rest, whole)}.`;
    const remark = ` of ${base.name}'s ${key}, the most of any function here.`;
    return [functionLink(top), ` ${verb} `, share, remark, others];
  }
  if (top?.self_time_ns == null) return 'Nothing was counted here.';
  const time = html('b', {}, formatBrief(top.self_time_ns, 'ns'));
  return [functionLink(top), ' took ', time, ' of its own, the most of any probed function here.'];
}

/**
 * @param {Context} context
 * @param {(name: string) => Table} tableOf
 */
function runFigures({ run, slice }, tableOf) {
  /** @param {string} name */
  const count = (name) => rowCount(tableOf(name));
  const heap = tableOf('heap/site').figures;
  const ofRun = slice ? 'of the whole run' : undefined;
  return figureTiles([
    run.cost.name === 'cycles' && ['cycles, estimated', formatCount(run.slices[slice].cost)],
    run.instructions > 0 && ['instructions', formatCount(run.slices[slice].instructions)],
    run.wall_time_ns > 0 && ['wall time, under census', formatBrief(run.wall_time_ns, 'ns'), ofRun],
    ['functions', formatCount(count('function'))],
    count('thread') > 1 && ['threads', formatCount(count('thread'))],
    count('process') > 1 && ['processes', formatCount(count('process'))],
    'chosen_peak_bytes' in heap && ['held at the heap’s peak', formatBrief(heap.chosen_peak_bytes, 'bytes')],
    'chosen_lost_bytes' in heap && ['lost bytes', formatCount(heap.chosen_lost_bytes)],
    ['exit status', String(run.exit_status ?? 'none'), ofRun],
  ]);
}

/**
 * @param {Overview} overview
 * @param {(name: string) => Table} tableOf
 */
function heapWarnings({ leak_doubt: doubt }, tableOf) {
  const { chosen_lost_bytes: bytes, chosen_lost_blocks: blocks } = tableOf('heap/leak').figures;
  const badFrees = rowCount(tableOf('heap/bad-free'));
  /** @type {(by: string, text: string) => Child} */
  const warning = (by, text) =>
    html('p', { class: 'warning' }, text, ' ', html('a', { href: linkTo({ view: 'heap', by }) }, 'See where'));
  const lost = `${formatPlural(bytes, 'byte')} in ${formatPlural(blocks, 'block')}`;
  return [
    blocks > 0 && warning('leak', `The program lost ${lost}.`),
    badFrees > 0 && warning('bad-free', 'The program freed memory that was not allocated, or freed it twice.'),
    doubt && noteLine(`leaks may have been missed: ${doubt}.`, 'warning'),
  ];
}

/** @param {Context} context */
export async function drawOverview(context) {
  const { run, slice, search, base } = context;
  if (search) {
    const functions = await loadSliceTable(context, 'function');
    return dataTable(context, functions, { command: 'census report', placeOf: placeOfFunction });
  }
  /** @type {Overview} */
  const overview = await loadPart(`${slice}/overview`);
  /** @param {string} name */
  const tableOf = (name) => withBase(unpackTable(overview.tables[name] ?? NO_TABLE), context);
  const hotPath = overview.hot_paths[context.metric];
  const [first, ...cards] = tableCards(run, tableOf);
  const scripts = tableOf('script');
  const scriptCard = card('Your functions, with the runtime’s work', null,
    topLines(run, scripts, run.cost.name, (row) => [functionLink(row), row.file && formatPosition(row.file)]));
  const pruned = `The page is pruned: ${formatCount(hotPath?.left_out)} small call paths are added up into “other” ` +
    'nodes, and every total is intact.';
  return [
    html('h1', {}, headline(scriptCard ? scripts : tableOf('function'), base)),
    scriptCard && noteLine('That includes the runtime’s work for it. `census html --own-code` shows every view so.'),
    overview.explanation && html('p', {}, overview.explanation),
    heapWarnings(overview, tableOf),
    runFigures(context, tableOf),
    run.has_benchmarks && !slice && noteLine('This adds up all laps of all benchmarks. Choose one under “Show”.'),
    hasPart('0/diff') && html('a', { href: linkTo({ view: 'diff' }) }, 'See what changed since the base'),
    hotPath?.left_out > 0 && noteLine(pruned),
    html('div', { class: 'cards' }, scriptCard, first, hotPath && hotPathCard(context, hotPath), cards),
    factList([
      ['shares', `are of ${base.name}`],
      ['command', html('code', {}, run.command)],
      run.options.length > 0 && ['recorded with', html('code', {}, run.options.join(' '))],
      ['by', `census ${run.version}, on ${run.cpu_level}`],
    ]),
  ];
}

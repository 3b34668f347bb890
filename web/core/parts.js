// Reads the parts that hold the page's data. Each is decoded when a view first needs it.
import { linkNamesakes } from './namesakes.js';

/** @type {Map<string, Promise<any>>} */
const decodedParts = new Map();

/** @param {string} name */
function partElement(name) {
  return /** @type {HTMLScriptElement | null} */ (document.getElementById(`${name}.part`));
}

/** @param {string} name */
export function hasPart(name) {
  return partElement(name) !== null;
}

/** @param {string} name */
async function decodePart(name) {
  const element = partElement(name);
  if (!element) throw new Error(`the page has no part ${name}`);
  if (element.type === 'application/json') return JSON.parse(element.text);
  const binary = atob(element.text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream('deflate'))).json();
}

/**
 * Makes a value once for each key.
 * @template T
 * @param {string} key
 * @param {() => Promise<T>} make
 * @returns {Promise<T>}
 */
export function remember(key, make) {
  const value = decodedParts.get(key) ?? make();
  decodedParts.set(key, value);
  return value;
}

/** @param {string} name */
export function loadPart(name) {
  return remember(name, () => decodePart(name));
}

/** @returns {Promise<Frame[]>} */
export function loadFrames() {
  return remember('frames', async () => {
    /** @type {Frame[]} */
    const frames = await decodePart('frames');
    frames.forEach((frame, id) => (frame.id = id));
    linkNamesakes(frames);
    return frames;
  });
}

/**
 * @param {any[]} cells
 * @param {Column[]} columns
 * @param {PackedTable} packed
 * @returns {Row}
 */
function unpackRow(cells, columns, packed) {
  /** @type {Row} */
  const row = { ids: {} };
  cells.forEach((cell, index) => {
    const { key, type, items } = columns[index];
    if (cell === null) return;
    if (items) row[key] = cell.map((/** @type {any[]} */ item) => unpackRow(item, items, packed));
    else row[key] = type === 'text' ? packed.texts[cell] : cell;
    if (type === 'text' && packed.frames[cell] !== null) row.ids[key] = packed.frames[cell];
  });
  return row;
}

/**
 * @param {PackedTable} packed
 * @returns {Table}
 */
export function unpackTable(packed) {
  const rows = packed.rows.map((cells) => unpackRow(cells, packed.columns, packed));
  if (!packed.sources) return { ...packed, rows };
  packed.sources.forEach((text, index) => text && (rows[index].source = text.trim()));
  return { ...packed, rows, columns: [...packed.columns, { key: 'source', type: 'text' }] };
}

/** @param {string} name */
export function loadTable(name) {
  return remember(`table ${name}`, async () => unpackTable(await decodePart(name)));
}

/**
 * A command's shares are of the whole run. Those of the metrics that the base has become shares of that.
 * @param {Table} table
 * @param {Context} context
 * @returns {Table}
 */
export function withBase(table, { run, base }) {
  const columns = table.columns.map((column) => {
    const named = column.key.replace(/^inclusive_/, '');
    const metric = named in base.totals ? named : 'instructions';
    const isOfMetric = column.whole != null && column.whole === run.base.totals[metric];
    return isOfMetric ? { ...column, whole: base.totals[metric], base: base.shortName } : column;
  });
  return { ...table, columns };
}

/**
 * @param {Context} context
 * @param {string} name
 */
export async function loadSliceTable(context, name) {
  return withBase(await loadTable(`${context.slice}/${name}`), context);
}

/**
 * @param {number} slice
 * @param {number} frame
 * @returns {Promise<Listing | null>} null if the page does not hold it. A slice falls back on the whole run.
 */
export async function loadListing(slice, frame) {
  const whole = (await loadFrames())[frame]?.part_of ?? frame;
  /** @type {CodeIndex} */
  const index = await loadPart(`${slice}/code`);
  const entry = index.listed.find(([listed]) => listed === whole) ?? index.listed.find(([listed]) => listed === frame);
  if (entry) return (await loadPart(`${slice}/code/${entry[1]}`))[entry[2]];
  const fallback = slice ? await loadListing(0, frame) : null;
  return fallback && { ...fallback, isOfWholeRun: true };
}

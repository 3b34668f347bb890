// Numbers and names as people read them.

/** In pixels, on average, in a chart's labels. */
export const LETTER_WIDTH = 6.6;

const groupedDigits = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

/** @type {Record<Unit, {step: number, suffixes: string[]}>} */
const unitScales = {
  count: { step: 1000, suffixes: ['', 'k', 'M', 'G', 'T', 'P', 'E'] },
  ns: { step: 1000, suffixes: [' ns', ' µs', ' ms', ' s'] },
  bytes: { step: 1024, suffixes: [' B', ' KiB', ' MiB', ' GiB', ' TiB', ' PiB'] },
};

/** @param {number} count */
export function formatCount(count) {
  return groupedDigits.format(count);
}

/** @param {number} real */
export function formatReal(real) {
  return Math.abs(real) >= 100 ? formatCount(real) : threeDigits.format(real);
}

/**
 * Three digits and a prefix, as in 1.23 ms.
 * @param {number} amount
 * @param {Unit} unit
 */
export function formatBrief(amount, unit) {
  const { step, suffixes } = unitScales[unit];
  let power = 0;
  while (power < suffixes.length - 1 && Math.abs(amount) >= 999.5 * step ** power) power++;
  return threeDigits.format(amount / step ** power) + suffixes[power];
}

/**
 * Counts and bytes in full; times briefly, since they are not exact.
 * @param {number} amount
 * @param {Unit} unit
 */
export function formatAmount(amount, unit) {
  return unit === 'ns' ? formatBrief(amount, unit) : formatCount(amount) + (unit === 'bytes' ? ' B' : '');
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent >= 99.95 && percent < 100) return '>99.9%';
  return percent > 0 && percent < 0.05 ? '<0.1%' : `${percent.toFixed(1)}%`;
}

/**
 * A share, and what it is of.
 * @param {number} part
 * @param {Base} base
 * @param {string} metric
 */
export function formatShareOf(part, base, metric) {
  return `${formatShare(part, base.totals[metric])} of ${base.name}`;
}

/**
 * @param {number} change
 * @param {(amount: number) => string} format
 */
export function formatSigned(change, format = formatCount) {
  return (change > 0 ? '+' : change < 0 ? '−' : '') + format(Math.abs(change));
}

/**
 * @param {number} before
 * @param {number} after
 */
export function formatGrowth(before, after) {
  if (before === after) return 'same';
  if (!before) return 'added';
  return after ? formatSigned(after - before, (size) => formatShare(size, before)).replace(/[<>]/, ' $&') : 'removed';
}

/** @param {number} address negative above 2^63 */
export function formatAddress(address) {
  return `0x${BigInt.asUintN(64, BigInt(Number.isInteger(address) ? address : 0)).toString(16)}`;
}

/**
 * @param {string} file
 * @param {number | null} [line]
 */
export function formatPosition(file, line) {
  return file.slice(file.lastIndexOf('/') + 1) + (line ? `:${line}` : '');
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatPlural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {string} text */
export function capitalise(text) {
  return text.replace(/^./, (first) => first.toUpperCase());
}

/**
 * A key of --json as a heading.
 * @param {string} key
 */
export function formatKey(key) {
  return key.replace(/_ns$/, '').replaceAll('_', ' ');
}

/**
 * Replaces the arguments of templates by an ellipsis, if the name is long.
 * @param {string} name
 * @param {number} longest that stays whole
 */
export function shortenName(name, longest = 48) {
  if (name.length <= longest || name.startsWith('<')) return name;
  let depth = 0;
  let kept = '';
  for (const piece of name.split(/(operator[<>=-]+|[<>])/)) {
    if (piece === '>') depth--;
    if (depth <= 0) kept += piece === '<' ? '<…' : piece;
    if (piece === '<') depth++;
  }
  return depth ? name : kept;
}

/**
 * A name for a label of about this width. If it does not fit, it loses its templates and then its outer scopes.
 * @param {string} name
 * @param {number} pixels
 */
export function fitName(name, pixels) {
  const letters = pixels / LETTER_WIDTH;
  if (name.length <= letters) return name;
  const scopes = shortenName(name, 0).split('::');
  while (scopes.length > 1 && scopes.join('::').length > letters && !/[(<]/.test(scopes[0].replace('<…>', ''))) {
    scopes.shift();
  }
  return scopes.join('::');
}

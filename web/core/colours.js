// Chooses among the colours of styles/theme.css.

/** Modules past this many share grey. */
export const FILL_COUNT = 5;

/**
 * @param {Run} run
 * @param {string | null | undefined} module
 */
export function moduleFill(run, module) {
  const rank = module ? run.modules.indexOf(module) : -1;
  return rank >= 0 && rank < FILL_COUNT ? `var(--fill-${rank})` : 'var(--fill-rest)';
}

/**
 * A colour made a little paler by an amount that depends on the name, so that neighbours differ.
 * @param {string} fill
 * @param {string} name
 */
export function tintByName(fill, name) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.charCodeAt(0)) % 1009;
  return `color-mix(in srgb, ${fill}, white ${(hash % 5) * 5}%)`;
}

/**
 * Orange for more and blue for less; the greater the change, the stronger.
 * @param {number} before
 * @param {number} after
 */
export function changeFill(before, after) {
  if (before === after) return 'var(--fill-rest)';
  const strength = 20 + 80 * Math.min(1, Math.sqrt((2 * Math.abs(after - before)) / Math.max(before, after)));
  return `color-mix(in srgb, var(--fill-${after > before ? 'more' : 'less'}) ${strength.toFixed(0)}%, white)`;
}

/**
 * @param {string} colour
 * @param {number} fraction of the greatest
 */
function shadeStyle(colour, fraction) {
  if (!fraction) return null;
  return `background: color-mix(in srgb, var(--${colour}) ${(6 + 94 * fraction ** 0.7).toFixed(0)}%, transparent)`;
}

/**
 * The background of a line or instruction.
 * @param {number} cost
 * @param {number} greatest
 */
export function heatStyle(cost, greatest) {
  return shadeStyle('heat', cost / greatest);
}

/**
 * The same in a comparison.
 * @param {number} change
 * @param {number} greatest in size
 */
export function changeStyle(change, greatest) {
  return shadeStyle(change > 0 ? 'heat' : 'cold', Math.abs(change) / greatest);
}

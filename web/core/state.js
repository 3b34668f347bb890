// The reader's choices. They live in the URL's fragment, so that links, reloading and the back button all work.

/** These outlast a change of view. */
const lastingKeys = ['slice', 'metric', 'q', 'theme', 'depth', 'blocks', 'zoom', 'fn', 'id'];

/** What chooses a row, or a line in its panel. */
export const NO_ROW = { row: null, file: null, line: null, was: null, at: null };

/** @returns {State} */
export function readState() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/**
 * The URL of the present state with some changes. A null or empty value removes its key.
 * @param {Changes} changes
 */
export function linkTo(changes) {
  const state = readState();
  const staysInView = !changes.view || changes.view === state.view;
  const kept = Object.entries(state).filter(([key]) => staysInView || lastingKeys.includes(key));
  const merged = Object.entries({ view: null, ...Object.fromEntries(kept), ...changes });
  const given = merged.filter(([, value]) => value != null && value !== '');
  return `#${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`;
}

/** @param {Changes} changes */
export function goTo(changes) {
  location.assign(linkTo(changes));
}

let lastAdjustment = { keys: '', url: '' };

/**
 * As goTo, but the back button takes a series of changes to the same keys as one, such as the letters of a search.
 * @param {Changes} changes
 */
export function adjustState(changes) {
  const adjustment = { keys: Object.keys(changes).sort().join(), url: linkTo(changes) };
  const isSeries = adjustment.keys === lastAdjustment.keys && location.hash === lastAdjustment.url;
  location[isSeries ? 'replace' : 'assign'](adjustment.url);
  lastAdjustment = adjustment;
}

/**
 * @template {string} T
 * @param {string | undefined} value
 * @param {T[]} allowed the first is the default
 */
export function oneOf(value, allowed) {
  return allowed.find((choice) => choice === value) ?? allowed[0];
}

/**
 * @param {string | undefined} value
 * @param {number} otherwise
 */
export function positiveOr(value, otherwise) {
  return Number(value) >= 1 ? Math.floor(Number(value)) : otherwise;
}

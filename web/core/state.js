// The reader's choices. They live in the URL's fragment, so that links, reloading and the back button all work.

/** These outlast a change of view. */
const lastingKeys = ['slice', 'metric', 'q', 'theme', 'depth', 'blocks', 'zoom', 'fn', 'module', 'address'];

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

/**
 * As goTo, but the back button passes over it.
 * @param {Changes} changes
 */
export function adjustState(changes) {
  location.replace(linkTo(changes));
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

/**
 * A test of whether a text holds the query, literally or as a regular expression, in any letter case.
 * @param {string | undefined} query
 * @returns {Context['matches']}
 */
export function makeMatcher(query) {
  if (!query) return null;
  const literal = query.toLowerCase();
  /** @type {RegExp | null} */
  let pattern = null;
  try {
    pattern = new RegExp(query, 'i');
  } catch {
    // A name such as operator[ is still found literally.
  }
  return (text) => text != null && (text.toLowerCase().includes(literal) || (pattern?.test(text) ?? false));
}

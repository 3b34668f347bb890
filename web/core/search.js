// The search, by the rule of src/host/query/filter.c: of all that a pattern matches, only the strongest matches count.
import { formatPosition } from './format.js';
import { isCompared } from './namesakes.js';
import { loadFrames, loadPart } from './parts.js';

const [NO_MATCH, PART_OF_PLACE, PART_OF_NAME, WHOLE_PLACE, WHOLE_NAME] = [0, 1, 2, 3, 4];

/** @type {Record<string, string>} */
const characterClasses = {
  alnum: 'A-Za-z0-9', alpha: 'A-Za-z', blank: ' \\t', cntrl: '\\0-\\x1f\\x7f', digit: '0-9', graph: '!-~', lower: 'a-z',
  print: ' -~', punct: '!-/:-@[-`{-~', space: '\\s', upper: 'A-Z', xdigit: '0-9A-Fa-f',
};

/** @param {string} token an escape, a bracket expression or several repetitions, as POSIX spells it */
function translateToken(token) {
  if (token === '[') throw new SyntaxError('a bracket is not closed');
  if (token === '\\<') return '\\b(?=\\w)';
  if (token === '\\>') return '\\b(?<=\\w)';
  if (token[0] === '\\') return /[^wWsSbB\d\W]/.test(token[1]) ? token[1] : token;
  if (token[0] !== '[') return /^(\++|\?+)$/.test(token) ? token[0] : '*';
  const members = token.slice(1, -1);
  return `[${members.replace(/\[:(\w+):\]|[\\\]]/g, (all, name) => characterClasses[name] ?? `\\${all}`)}]`;
}

/**
 * Text that is no extended regular expression, such as operator[], is searched for as it is.
 * @param {string} query
 */
function compile(query) {
  const tokens = /\\.|\[\^?(?:\[:\w+:\]|.)(?:\[:\w+:\]|[^\]])*\]|\[|[*+?]{2,}/g;
  try {
    return new RegExp(query.replace(tokens, translateToken));
  } catch {
    return new RegExp(query.replace(/[^\w\s]/g, '\\$&'));
  }
}

/** @implements {Search} */
class PatternSearch {
  /** @type {Map<number, number>} */
  #frameStrengths = new Map();
  #expression;
  #symbols;
  #isInlinedName;
  /** Of the profile's own frames, and of all. */
  #strongest = { own: NO_MATCH, all: NO_MATCH };

  /**
   * @param {string} query
   * @param {Frame[]} frames
   * @param {string[][]} symbols
   */
  constructor(query, frames, symbols) {
    this.query = query;
    this.frames = frames;
    this.#expression = compile(query);
    this.#symbols = symbols;
    this.#isInlinedName = frames.some(({ name, inlined }) => inlined && name === query);
    for (const frame of frames) {
      const strength = this.ofFrame(frame);
      if (frame.code_of != null && strength === WHOLE_NAME) this.#frameStrengths.set(frame.code_of, strength);
      this.#strongest.all = Math.max(this.#strongest.all, strength);
      if (!isCompared(frame)) this.#strongest.own = Math.max(this.#strongest.own, strength);
    }
  }

  /**
   * A comparison has names that the profile lacks, which must not hide the profile's matches.
   * @param {Frame} frame
   */
  #strongestBeside(frame) {
    return this.#strongest[isCompared(frame) ? 'all' : 'own'];
  }

  /** @type {Search['ofTexts']} */
  ofTexts(names, places) {
    if (names.includes(this.query)) return WHOLE_NAME;
    if (places.includes(this.query)) return WHOLE_PLACE;
    /** @param {string | undefined} text */
    const holds = (text) => text != null && this.#expression.test(text);
    return names.some(holds) ? PART_OF_NAME : places.some(holds) ? PART_OF_PLACE : NO_MATCH;
  }

  /** @type {Search['ofFrame']} */
  ofFrame({ id, name, full_name, module, module_name, file }) {
    if (!this.#frameStrengths.has(id)) {
      const [symbol, aliases] = this.#symbols[id];
      const isNamed = aliases?.split(' ').includes(this.query) ||
        (this.#isInlinedName && name.startsWith(`${this.query}.`));
      const places = [module, module_name, file, file && formatPosition(file)];
      this.#frameStrengths.set(id, isNamed ? WHOLE_NAME : this.ofTexts([name, full_name, symbol], places));
    }
    return this.#frameStrengths.get(id) ?? NO_MATCH;
  }

  /** @type {Search['finds']} */
  finds(frame) {
    return !!frame && this.ofFrame(frame) >= Math.max(PART_OF_PLACE, this.#strongestBeside(frame));
  }

  /** @type {Search['strongest']} */
  strongest(items, strengthOf, sample) {
    const strengths = items.map(strengthOf);
    const best = strengths.reduce((a, b) => Math.max(a, b), sample ? this.#strongestBeside(sample) : NO_MATCH);
    return best ? items.filter((_, index) => strengths[index] === best) : [];
  }
}

/** @type {Search | undefined} */
let latestSearch;

/**
 * @param {string | undefined} query
 * @returns {Promise<Search | null>}
 */
export async function makeSearch(query) {
  if (!query) return null;
  if (latestSearch?.query !== query) {
    latestSearch = new PatternSearch(query, await loadFrames(), await loadPart('symbols'));
  }
  return latestSearch;
}

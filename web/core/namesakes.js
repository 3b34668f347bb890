// Tells functions of one name apart: overloads, statics, and those of different programs.
import { formatAddress, formatPosition, shortenName } from './format.js';

const LONGEST_PARAMETERS = 30;

/**
 * As in "(int) const".
 * @param {Named} one
 */
function parametersOf({ full_name: name = '' }) {
  let [at, depth] = [name.lastIndexOf(')'), 0];
  for (; at >= 0; at--) {
    depth += Number(name[at] === ')') - Number(name[at] === '(');
    if (!depth) return shortenName(name.slice(at), LONGEST_PARAMETERS);
  }
  return '';
}

/**
 * As much of the end of its file's path as no namesake's other file has.
 * @param {Named} one
 * @param {Named[]} namesakes
 */
export function fileTail({ file = '' }, namesakes) {
  const steps = file.split('/');
  const others = namesakes.filter((other) => other.file && other.file !== file);
  let count = 1;
  const tail = () => steps.slice(-count).join('/');
  while (count < steps.length && others.some((other) => `/${other.file}`.endsWith(`/${tail()}`))) count++;
  return tail();
}

/**
 * The least that sets a function apart; empty if it has no namesake.
 * @param {Named | undefined} one
 * @param {Named[]} [namesakes] with itself
 */
export function distinction(one, namesakes = one?.namesakes ?? []) {
  if (!one) return '';
  /** @type {[(named: Named) => unknown, () => string | undefined][]} */
  const aspects = [
    [parametersOf, () => parametersOf(one)],
    [({ module }) => module, () => one.module],
    [({ file }) => file, () => fileTail(one, rest)],
    [({ line }) => line, () => one.file && formatPosition(one.file, one.line)],
    [({ address }) => address, () => formatAddress(one.address ?? 0)],
  ];
  const told = [];
  let rest = namesakes;
  for (const [valueOf, describe] of aspects) {
    const value = valueOf(one);
    const alike = rest.filter((other) => valueOf(other) === value);
    if (alike.length < rest.length) told.push(describe());
    rest = alike;
  }
  return told.filter(Boolean).join(' · ');
}

/**
 * Whether a frame stands for a function of both runs of a comparison.
 * @param {Frame} frame
 */
export function isCompared({ now, inlined }) {
  return now !== undefined && !inlined;
}

/** @param {Frame[]} frames */
export function linkNamesakes(frames) {
  for (const kind of Map.groupBy(frames.filter(({ inlined }) => !inlined), isCompared).values()) {
    for (const group of Map.groupBy(kind, ({ name }) => name).values()) {
      if (group.length > 1) for (const frame of group) frame.namesakes = group;
    }
  }
}

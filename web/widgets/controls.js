// Small pieces that views share: controls that set one key of the state, notes, and figures.
import { html } from '../core/dom.js';
import { capitalise, shortenName } from '../core/format.js';
import { loadPart, loadSliceTable } from '../core/parts.js';
import { goTo, linkTo, NO_ROW } from '../core/state.js';

const LONGEST_HEADING = 100;

/** @param {Child[]} children */
export function toolbar(...children) {
  return html('div', { class: 'toolbar' }, children);
}

/**
 * A row of links, one of which is the present choice.
 * @param {string} label
 * @param {string} key
 * @param {string} chosen
 * @param {string[]} choices
 */
export function choiceLinks(label, key, chosen, choices) {
  const links = choices.map((value) => {
    const href = linkTo({ [key]: value, sort: null, rows: null, ...NO_ROW });
    return html('a', { href, 'aria-current': value === chosen, 'data-focus': `${key} ${value}` }, value);
  });
  return html('span', { class: 'control' }, label, html('span', { class: 'choices', role: 'group' }, links));
}

/**
 * @param {string} label
 * @param {string} key
 * @param {string} chosen
 * @param {[string, string][]} choices
 */
export function choiceMenu(label, key, chosen, choices) {
  const options = choices.map(([value, text]) => html('option', { value, selected: value === chosen }, text));
  const change = () => goTo({ [key]: menu.value, row: null });
  const menu = html('select', { name: key, 'data-focus': key, change }, options);
  return html('label', { class: 'control' }, label, menu);
}

/**
 * @param {string} label
 * @param {string} key
 * @param {State} state
 */
export function checkbox(label, key, state) {
  const change = () => goTo({ [key]: state[key] ? null : 1 });
  const box = html('input', { type: 'checkbox', name: key, checked: !!state[key], 'data-focus': key, change });
  return html('label', { class: 'control' }, box, label);
}

/**
 * @param {string} label
 * @param {string} key
 * @param {State} state
 * @param {string | number} placeholder what applies while it is empty
 */
export function numberBox(label, key, state, placeholder) {
  const change = () => goTo({ [key]: box.value });
  const attributes = { type: 'number', name: key, min: 1, value: state[key], placeholder, 'data-focus': key, change };
  const box = html('input', attributes);
  return html('label', { class: 'control' }, label, box);
}

/**
 * A long name loses its templates, since its end says the most.
 * @param {string} name
 * @param {string} [href]
 */
export function headingName(name, href) {
  const text = shortenName(name, LONGEST_HEADING);
  return html('b', { class: 'name', title: name }, href ? html('a', { href }, text) : text);
}

/**
 * What a panel or a listing is about.
 * @param {string} name
 * @param {Child} detail
 * @param {string} [href]
 */
export function namedHeading(name, detail, href) {
  return html('div', { class: 'heading' }, headingName(name, href), html('small', {}, detail));
}

/**
 * A message of census's, in which `this` is a command and --this an option.
 * @param {string} text
 */
function withCommands(text) {
  return text.split(/(`[^`]*`|\B--[a-z-]+)/).map((piece, index) => {
    return index % 2 ? html('code', {}, piece.replaceAll('`', '')) : piece;
  });
}

/**
 * @param {string} text
 * @param {'note' | 'warning' | 'scope'} kind
 */
export function noteLine(text, kind = 'note') {
  return html('p', { class: kind }, kind === 'warning' && html('b', {}, 'Warning: '), withCommands(text));
}

/**
 * What a view shows in place of data.
 * @param {string} headline
 * @param {string} remedy
 */
export function emptyView(headline, remedy) {
  return html('div', { class: 'empty' }, html('h2', {}, withCommands(headline)), html('p', {}, withCommands(remedy)));
}

/**
 * Why a list of functions or lines may lack some of what a search matches.
 * @param {Search} search
 */
export function inlinedHint(search) {
  const link = html('a', { href: linkTo({ view: 'flame', zoom: null }) }, 'flame graph');
  return search.frames.some((frame) => frame.inlined && search.finds(frame)) &&
    html('p', { class: 'note' }, `“${search.query}” matches inlined code. For all its cost, see the `, link, '.');
}

/** @param {Search} search */
export function noMatchView(search) {
  return [inlinedHint(search), emptyView(`No function here matches “${search.query}”`, 'Esc clears the search.')];
}

/**
 * @param {string} message one of census's: a cause, a semicolon and a remedy
 */
export function troubleView(message) {
  const [cause, ...remedy] = message.split('; ').map(capitalise);
  return emptyView(cause, remedy.map((text) => `${text}.`).join(' '));
}

/**
 * @param {string} what
 * @param {string} option
 */
export function notRecorded(what, option) {
  return emptyView(`This profile has no ${what}`, `Record the program with \`census record ${option}\`.`);
}

/**
 * A view of one of a slice's tables. If the profile could not give it, this says why, which names the option.
 * @param {Context} context
 * @param {string} name
 * @param {(table: Table) => Child | Promise<Child>} draw
 */
export async function withTable(context, name, draw) {
  const { slice } = context;
  /** @type {Overview} */
  const { troubles } = await loadPart(`${slice}/overview`);
  const trouble = troubles[name];
  return trouble ? troubleView(trouble) : draw(await loadSliceTable(context, name));
}

/**
 * @param {([string, string, string?] | false)[]} figures each label, its value, and perhaps a remark
 */
export function figureTiles(figures) {
  const tiles = figures.filter((figure) => figure !== false).map(([label, value, remark]) => {
    return html('div', { 'data-figure': label }, html('b', {}, value), label, remark && html('small', {}, remark));
  });
  return html('div', { class: 'tiles' }, tiles);
}

/**
 * @param {[string, Child][]} entries each colour and its meaning
 */
export function colourKey(entries) {
  const items = entries.map(([fill, text]) => html('span', {}, html('i', { style: `background: ${fill}` }), text));
  return html('div', { class: 'legend' }, items);
}

/**
 * A line of a ranking, over a bar of its share.
 * @param {{label: Child, which?: string, aside?: Child, figure: string, share: number, fill?: string}} line
 */
export function rankedLine({ label, which, aside, figure, share, fill = 'var(--fill-0)' }) {
  return html(
    'li',
    { style: `--share: ${(100 * Math.min(1, share)).toFixed(1)}%; --fill: ${fill}` },
    html('span', { class: 'label', 'data-which': which || null }, label),
    html('span', { class: 'aside' }, aside),
    html('span', { class: 'figure' }, figure),
  );
}

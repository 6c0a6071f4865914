// The requests that wait for a person. All of a request's text is shown, and none of it is taken as markup.

import { act, route } from './api.js';
import { h, icon } from './dom.js';
import { moment } from './format.js';
import { isSettled } from './settle.js';
import { changed, state, titleOf } from './state.js';

/** The revision of each request that this page first showed, or that the person has since said they have read. */
const read = /** @type {Map<string, string>} */ (new Map());
/** @type {Set<string>} */
const deciding = new Set();

export function requests() {
  for (const name of read.keys()) {
    if (!state.approvals.some((approval) => approval.name === name)) read.delete(name);
  }
  return state.approvals.map(request);
}

/**
 * @param {Approval} approval
 * @param {number} place
 */
function request(approval, place) {
  const { name, revision, text } = approval;
  if (!read.has(name)) read.set(name, revision);
  const isRewritten = read.get(name) !== revision;
  const loop = state.loops.find(({ id }) => id === approval.loop_id);
  const disabled = !isSettled(`request ${name}`, `${place} ${revision} ${isRewritten}`) || deciding.has(name);
  /** @param {string} verb */
  const button = (verb) => ({
    disabled: disabled || (isRewritten && verb === 'Approve'),
    'aria-label': `${verb} ${name}`,
    onclick: (/** @type {MouseEvent} */ event) => decide(approval, verb.toLowerCase(), event),
  });
  const from = loop && [' · ', h('a', { href: `#loop=${loop.id}` }, titleOf(loop))];
  const unreadable = `Open ${approval.file} to read it: ${approval.problem}.`;
  return h(
    'article.need.request.held',
    { 'data-key': name },
    h(
      'header',
      {},
      h('span.chip.held', {}, h('i.dot'), 'Request'),
      h('h3', {}, name, approval.expired && h('span.tag.bad', {}, 'Expired')),
      h('p.facts', {}, moment(approval.modified_at), from),
    ),
    h('div.text', {}, text === null ? unreadable : body(text)),
    isRewritten && rewritten(approval, disabled),
    h(
      'footer.answer',
      {},
      h('textarea', { rows: 1, placeholder: 'A note for the agent (optional)', 'aria-label': `Note on ${name}` }),
      h('button', button('Reject'), 'Reject'),
      h('button.primary', button('Approve'), icon('check'), 'Approve'),
    ),
  );
}

/**
 * @param {Approval} approval
 * @param {boolean} disabled
 */
function rewritten({ name, revision }, disabled) {
  const onclick = () => {
    read.set(name, revision);
    changed();
  };
  return h(
    'p.notice.bad.rewritten',
    { role: 'alert' },
    'This request was rewritten after the page first showed it.',
    h('button.small', { onclick, disabled }, 'I have read it again'),
  );
}

/**
 * @param {Approval} approval
 * @param {string} verb
 * @param {MouseEvent} event
 */
async function decide({ name, revision }, verb, { currentTarget: button }) {
  const note = button instanceof Element ? button.parentElement?.querySelector('textarea')?.value : '';
  deciding.add(name);
  changed();
  await act('POST', route`/approvals/${name}/${verb}`, { revision, note });
  deciding.delete(name);
  changed();
}

/**
 * Front matter that is only `name: value` lines becomes a row of fields.
 * @param {string} text
 */
function body(text) {
  const [, matter, rest] = /^---\n((?:[\w -]+:.*\n)+)---(?:\n|$)([^]*)/.exec(text) ?? ['', '', text];
  const fields = matter
    .split('\n')
    .filter(Boolean)
    .map((line) => {
      const colon = line.indexOf(':');
      return h('div', {}, h('dt', {}, line.slice(0, colon)), h('dd', {}, line.slice(colon + 1).trim()));
    });
  return [matter && h('dl', {}, fields), h('p', {}, text.trim() ? rest.trim() : 'The file is empty.')];
}

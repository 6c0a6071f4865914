// The requests that wait for a person. All of a request's text is shown, and none of it is taken as markup.

import { act, route } from './api.js';
import { draw, h, icon, part } from './dom.js';
import { counted, moment } from './format.js';
import { state, titleOf } from './state.js';

/** A request that has just appeared, changed or moved takes no click for this long: it was meant for another. */
const SETTLING_MS = 600;
/** @type {Map<string, {as: string, isReady: boolean}>} */
let seen = new Map();
/** @type {Set<string>} */
const deciding = new Set();

export function drawApprovals() {
  const before = seen;
  seen = new Map(
    state.approvals.map(({ name, revision }, index) => {
      const [old, fresh] = [before.get(name), { as: `${index} ${revision}`, isReady: false }];
      if (old?.as === fresh.as) return [name, old];
      setTimeout(() => {
        fresh.isReady = true;
        drawApprovals();
      }, SETTLING_MS);
      return [name, fresh];
    }),
  );
  const count = state.approvals.length;
  draw(
    part('approvals'),
    count > 0 && [
      h('header', {}, h('h2', {}, `${counted(count, 'request')} for your approval`)),
      h('div.requests', {}, state.approvals.map(request)),
    ],
  );
}

/** @param {Approval} approval */
function request(approval) {
  const { name, revision, text } = approval;
  const loop = state.loops.find(({ id }) => id === approval.loop_id);
  const disabled = deciding.has(name) || !seen.get(name)?.isReady;
  /** @param {string} verb */
  const decide = async (verb) => {
    deciding.add(name);
    drawApprovals();
    await act('POST', route`/approvals/${name}/${verb}`, { revision });
    deciding.delete(name);
    drawApprovals();
  };
  const from = loop && [' · ', h('a', { href: `#loop=${loop.id}` }, titleOf(loop))];
  const unreadable = `Open ${approval.file} to read it: ${approval.problem}.`;
  /** @param {string} verb */
  const button = (verb) => ({ disabled, 'aria-label': `${verb} ${name}`, onclick: () => decide(verb.toLowerCase()) });
  return h(
    'article.request',
    { 'data-key': name },
    h('h3', {}, name, approval.expired && h('span.tag.bad', {}, 'Expired')),
    h('p.facts', {}, moment(approval.modified_at), from),
    h('div.text', {}, text === null ? unreadable : body(text)),
    h(
      'footer',
      {},
      h('button', button('Reject'), 'Reject'),
      h('button.primary', button('Approve'), icon('check'), 'Approve'),
    ),
  );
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

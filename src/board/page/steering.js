// The top and bottom of the panel: how the loop stands, and what a person can do about it.

import { act, route } from './api.js';
import { status } from './chip.js';
import { confirmed } from './confirm.js';
import { draw, find, h, icon, part, say } from './dom.js';
import { dollars, isTurn, span, whereabouts } from './format.js';
import { isUnfinished } from './state.js';

const text = find('context', HTMLTextAreaElement);
const notice = part('panel-notice');
/** What was typed for each loop and not yet sent. */
const drafts = /** @type {Map<string, string>} */ (new Map());

/** @type {Detail | null} */
let loop = null;
let isBusy = false;

export function resetSteering() {
  say(notice, null);
}

/**
 * @param {string} method
 * @param {string} action
 * @param {object} [body]
 */
async function perform(method, action, body) {
  if (!loop || isBusy) return false;
  isBusy = true;
  const { success, message } = await act(method, route`/loops/${loop.id}/${action}`, body);
  isBusy = false;
  // A resume lists the checks that it will run, which is more than a toast holds.
  say(notice, success && !/\n +(Check|Not run) /.test(message) ? null : message);
  notice.classList.toggle('bad', !success);
  return success;
}

async function cancel() {
  const question = 'It ends now and cannot be resumed. The files that it has changed stay as they are.';
  if (await confirmed('Cancel this loop?', question, 'Cancel loop')) perform('POST', 'cancel');
}

/** @param {Detail} detail */
function buttons(detail) {
  const { status: now, archived, current_iteration: used, max_iterations: limit } = detail;
  const isGoing = now === 'running' || now === 'waiting';
  const isSpent = now === 'limit_reached' && limit > 0 && used >= limit;
  const canResume = !archived && ['paused', 'limit_reached', 'error'].includes(now) && !(isSpent && isTurn(detail));
  const resume = () => perform('POST', 'resume', isSpent ? { max_iterations: used * 2 } : {});
  const name = isSpent ? `Resume for ${used} more` : 'Resume';
  return [
    isGoing && h('button', { id: 'pause', onclick: () => perform('POST', 'pause') }, icon('pause'), 'Pause'),
    canResume && h('button.primary', { id: 'resume', onclick: resume }, icon('play'), name),
    isUnfinished(detail) &&
      h('button.danger', { id: 'cancel', 'data-key': 'cancel', onclick: cancel }, icon('stop'), 'Cancel'),
    detail.run &&
      h(
        'button',
        { 'data-key': 'watch', onclick: () => perform('POST', 'open-terminal') },
        icon('terminal'),
        'Open Terminal',
      ),
  ];
}

/** @param {Detail} detail */
function figures({ current_iteration: used, max_iterations: limit, cost_usd: cost, max_cost: budget, ...rest }) {
  const rows = [
    ['Iteration', limit ? `${used} of ${limit}` : String(used)],
    ['Time', span(rest.worked_seconds)],
    ['Tokens', rest.tokens ? rest.tokens.toLocaleString('en', { notation: 'compact' }) : ''],
    ['Cost', cost ? dollars(cost) + (budget ? ` of ${dollars(budget)}` : '') : ''],
  ];
  return h(
    'dl.figures',
    {},
    rows.map(([name, value]) => value && h('div', {}, h('dt', {}, name), h('dd', {}, value))),
  );
}

/** @param {Detail | null} detail */
export function drawSteering(detail) {
  if (detail?.id !== loop?.id) text.value = drafts.get(detail?.id ?? '') ?? '';
  loop = detail;
  draw(
    part('panel-standing'),
    detail && [
      h(
        'div.line',
        {},
        status(detail),
        h('span.where', {}, detail.run?.worktree && icon('branch'), whereabouts(detail)),
        h('code.facts', {}, detail.id),
      ),
      h('p.reason', {}, detail.reason),
      isUnfinished(detail) &&
        detail.struggle_sign &&
        h('p.notice.held', { 'data-key': 'struggle' }, `Struggling: ${detail.struggle_sign}.`),
      detail.hint && h('p.notice', { 'data-key': 'hint' }, detail.hint),
      figures(detail),
      h('div.actions', { 'data-key': 'actions' }, buttons(detail)),
    ],
  );
  part('context-form').hidden = !detail || detail.archived || ['completed', 'cancelled'].includes(detail.status);
  draw(
    part('pending-context'),
    detail?.pending_context && [
      h('p', {}, h('b', {}, 'Pending '), detail.pending_context.trim()),
      h('button.quiet.small', { type: 'button', onclick: () => perform('DELETE', 'context') }, 'Take back'),
    ],
  );
}

text.addEventListener('input', () => drafts.set(loop?.id ?? '', text.value));

part('context-form').addEventListener('submit', async (event) => {
  event.preventDefault();
  const [id, sent] = [loop?.id ?? '', text.value];
  if (!(await perform('POST', 'context', { text: sent }))) return;
  if (drafts.get(id) === sent) drafts.delete(id);
  if (text.value === sent) text.value = '';
});

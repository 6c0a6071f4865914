// The top and bottom of the panel: how the loop stands, and what a person can do about it.

import { act, route } from './api.js';
import { status } from './chip.js';
import { confirmed } from './confirm.js';
import { draw, find, h, icon, part, say } from './dom.js';
import { dollars, moment, span, whereabouts } from './format.js';
import { prose } from './prose.js';
import { isSettled } from './settle.js';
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
  const { id } = loop;
  const outcome = await act(method, route`/loops/${id}/${action}`, body);
  isBusy = false;
  tell(id, outcome);
  return outcome.success;
}

/**
 * Keeps a failure in the loop's panel. So it does with the checks that a resume lists, which no toast can hold.
 * @param {string} id
 * @param {Outcome} outcome
 */
function tell(id, { success, message }) {
  if (id !== loop?.id) return;
  say(notice, success && !/\n +(Check|Not run) /.test(message) ? null : message);
  notice.classList.toggle('bad', !success);
}

/** @param {Detail} detail */
async function cancel({ id, state_revision: seen }) {
  const question = 'It ends now and cannot be resumed. The files that it has changed stay as they are.';
  if (!(await confirmed('Cancel this loop?', question, 'Cancel loop'))) return;
  await act('POST', route`/loops/${id}/cancel`, { state_revision: seen });
}

/** Each limit's field: its name in the API, the words after it, and how many of the API's units one of its own is. */
const LIMITS = /** @type {const} */ ([
  ['max_iterations', 'iterations', 1],
  ['max_time', 'minutes', 60],
  ['max_tokens', 'thousand tokens', 1000],
  ['max_cost', 'dollars', 1],
]);

/**
 * Resume, with a field for each limit that the loop has reached. Each holds the new total.
 * @param {Loop} of
 * @param {{isMain?: boolean}} [options]
 */
export function resumeControl(of, { isMain = true } = {}) {
  const { id, resume: raised, state_revision: seen } = of;
  if (!raised) return null;
  const reached = LIMITS.filter(([name]) => raised[name] !== null);
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (!(event.target instanceof HTMLFormElement)) return;
    const typed = new FormData(event.target);
    const limits = Object.fromEntries(reached.map(([name, , unit]) => [name, Number(typed.get(name)) * unit]));
    tell(id, await act('POST', route`/loops/${id}/resume`, { ...limits, state_revision: seen }));
  };
  const fields = reached.map(([name, words, unit]) => {
    const [value, step] = [Number(raised[name]) / unit, name === 'max_cost' ? 0.01 : 1];
    return h('label', {}, h('input', { name, type: 'number', min: step, step, value, required: true }), words);
  });
  const title = of.parked.length > 0 && 'Every parked story gets its attempts again';
  return h(
    'form.resume',
    { 'data-key': `${id} ${seen}`, onsubmit },
    h(isMain ? 'button.primary' : 'button', { title }, icon('play'), 'Resume'),
    fields.length > 0 && ['up to', fields],
  );
}

/** @param {Detail} detail */
function buttons(detail) {
  const isGoing = detail.status === 'running' || detail.status === 'waiting';
  const pause = () => perform('POST', 'pause', { state_revision: detail.state_revision });
  return [
    resumeControl(detail),
    isGoing && h('button', { 'data-key': 'pause', onclick: pause }, icon('pause'), 'Pause'),
    isUnfinished(detail) &&
      h('button.danger', { 'data-key': 'cancel', onclick: () => cancel(detail) }, icon('stop'), 'Cancel'),
    detail.run &&
      isUnfinished(detail) &&
      h(
        'button',
        { 'data-key': 'watch', onclick: () => perform('POST', 'open-terminal') },
        icon('terminal'),
        'Open Terminal',
      ),
  ];
}

/** @param {Detail} detail */
function workers({ workers: lines }) {
  const row = (/** @type {Detail['workers'][number]} */ it) => h('div', {}, h('dt', {}, it.name), h('dd', {}, it.text));
  return lines.length > 0 && h('dl.workers', { 'data-key': 'workers' }, lines.map(row));
}

/** @param {Detail} detail */
function figures({ current_iteration: used, max_iterations: limit, cost_usd: cost, max_cost: budget, ...rest }) {
  const compact = (/** @type {number} */ count) => count.toLocaleString('en', { notation: 'compact' });
  const rows = [
    [rest.ended_at ? 'Ended' : 'Began', moment(rest.ended_at ?? rest.started_at)],
    ['Iteration', limit ? `${used} of ${limit}` : String(used)],
    ['Time', span(rest.worked_seconds) + (rest.max_time ? ` of ${span(rest.max_time)}` : '')],
    ['Tokens', rest.tokens ? compact(rest.tokens) + (rest.max_tokens ? ` of ${compact(rest.max_tokens)}` : '') : ''],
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
      detail.reason && h('details.reason', {}, h('summary', {}, prose(detail.reason))),
      isUnfinished(detail) &&
        detail.struggle_sign &&
        h('p.notice.held', { 'data-key': 'struggle' }, `Struggling: ${detail.struggle_sign}.`),
      detail.hint && h('p.notice', { 'data-key': 'hint' }, detail.hint),
      figures(detail),
      workers(detail),
      h(
        'fieldset.actions',
        { disabled: !isSettled(`steering ${detail.id}`, detail.state_revision, { atOnce: true }) },
        buttons(detail),
      ),
    ],
  );
  part('context-form').hidden =
    !detail ||
    detail.archived ||
    detail.situation === 'turn_ended' ||
    ['completed', 'cancelled'].includes(detail.status);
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

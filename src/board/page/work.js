// What the loop was given to do: its plan, its checks and its task.

import { empty, h, icon } from './dom.js';

const MOST = 500;

/** @param {Detail} loop */
export function work({ work: source, verify, prompt, ended_at: ended }) {
  const check = (/** @type {string} */ command) => h('code.check', {}, command);
  return [
    source && list(source, Boolean(ended)),
    verify.length > 0 &&
      h('section', { 'data-key': 'checks' }, h('h3', {}, 'Must pass before the loop is done'), verify.map(check)),
    prompt && h('section', { 'data-key': 'task' }, h('h3', {}, 'Task'), h('p.prose', {}, prompt)),
  ];
}

/** @param {boolean} isDone */
const tick = (isDone) =>
  h(
    isDone ? 'span.tick.good' : 'span.tick',
    { role: 'img', 'aria-label': isDone ? 'Done' : 'Open' },
    isDone && icon('check'),
  );

/**
 * @param {Work} source
 * @param {boolean} isEnded
 */
function list({ file, stories, boxes, text, problem }, isEnded) {
  if (problem) return h('p.notice.bad', {}, problem);
  if (stories) return h('p', {}, 'The stories of ', h('code', {}, file), '. The report shows each of them.');
  if (!boxes && isEnded) return empty('No plan', 'The loop ended with no ', h('code', {}, file), '.');
  if (!boxes) return empty('No plan yet', 'It shows here once the agent has written ', h('code', {}, file), '.');
  const done = boxes.filter((box) => box.done).length;
  return h(
    'section',
    {},
    h('h3', {}, file, boxes.length > 0 && h('span.facts', {}, `${done} of ${boxes.length}`)),
    boxes.length > 0 && h('progress.good', { max: boxes.length, value: done, 'aria-hidden': 'true' }),
    boxes.slice(0, MOST).map((box) => h('p.box', {}, tick(box.done), box.text)),
    boxes.length > MOST && h('p.facts', {}, `${boxes.length - MOST} more are in the file.`),
    text && h('details.whole', { open: !boxes.length }, h('summary', {}, 'The whole plan'), h('p.prose', {}, text)),
  );
}

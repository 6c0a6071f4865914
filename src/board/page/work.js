// What the loop has to do: its stories or plan, its checks and its task.

import { empty, h, icon } from './dom.js';
import { counted } from './format.js';

/** @type {Record<Story['standing'], [string, string]>} */
const STANDINGS = {
  passed: ['Passed', 'good'],
  claimed: ['Not checked yet', 'held'],
  set_aside: ['Set aside', 'bad'],
  current: ['In hand', 'going'],
  open: ['Open', 'plain'],
};
const MOST = 500;

/** @param {Detail} loop */
export function work({ work: source, verify, prompt }) {
  return [
    source && list(source),
    verify.length > 0 &&
      h('section', { 'data-key': 'checks' }, h('h3', {}, 'Must pass before the loop is done'), verify.map(check)),
    prompt && h('section', { 'data-key': 'task' }, h('h3', {}, 'Task'), h('p.prose', {}, prompt)),
  ];
}

/** @param {string} command */
const check = (command) => h('code.check', {}, command);

/** @param {boolean} isDone */
const tick = (isDone) =>
  h(
    isDone ? 'span.tick.good' : 'span.tick',
    { role: 'img', 'aria-label': isDone ? 'Done' : 'Open' },
    isDone && icon('check'),
  );

/** @param {Work} source */
function list({ file, stories, boxes, text, problem }) {
  if (problem) return h('p.notice.bad', {}, problem);
  const marks = stories?.map((it) => it.standing === 'passed') ?? boxes?.map((it) => it.done);
  if (!marks) return empty('No plan yet', 'It shows here once the agent has written ', h('code', {}, file), '.');
  const done = marks.filter(Boolean).length;
  const whole =
    text && h('details.whole', { open: !marks.length }, h('summary', {}, 'The whole plan'), h('p.prose', {}, text));
  return h(
    'section',
    {},
    h('h3', {}, file, marks.length > 0 && h('span.facts', {}, `${done} of ${marks.length}`)),
    marks.length > 0 && h('progress.good', { max: marks.length, value: done, 'aria-hidden': 'true' }),
    stories?.slice(0, MOST).map(story),
    boxes?.slice(0, MOST).map((box) => h('p.box', {}, tick(box.done), box.text)),
    marks.length > MOST && h('p.facts', {}, `${marks.length - MOST} more are in the file.`),
    whole,
  );
}

/** @param {Story} it */
function story(it) {
  const [word, tone] = it.skipped ? ['Skipped', 'plain'] : STANDINGS[it.standing];
  return h(
    'details.story',
    { 'data-key': it.id || it.title, open: it.standing === 'current' || Boolean(it.refusal || it.question) },
    h(
      'summary',
      {},
      tick(it.standing === 'passed'),
      h('span.name', {}, h('span.facts', {}, it.id), ' ', it.title),
      h(`span.tag.${tone}`, {}, word),
    ),
    h(
      'ul',
      {},
      it.criteria.map((criterion) => h('li', {}, criterion)),
    ),
    it.verify.length ? it.verify.map(check) : h('p.facts', {}, "It has no check, so it rests on the agent's word."),
    it.question && h('pre.notice.bad', {}, `Blocked: ${it.question}`),
    it.refusal && h('pre.notice.bad', {}, it.refusal),
    it.attempts > 0 && h('p.facts', {}, `${counted(it.attempts, 'attempt')} so far`),
  );
}

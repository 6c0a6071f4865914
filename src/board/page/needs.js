// What needs the person, at the top of the page: requests, questions, and loops that stopped short.

import { act, route } from './api.js';
import { requests } from './approvals.js';
import { chip } from './chip.js';
import { draw, h, icon, part } from './dom.js';
import { moment, whereabouts } from './format.js';
import { prose } from './prose.js';
import { isSettled } from './settle.js';
import { changed, state, taskOf, titleOf } from './state.js';
import { resumeControl } from './steering.js';
import { storyForm } from './story-form.js';

/** What a loop that stopped short needs, where the board has no button for that. */
const ADVICE = {
  needs_permission: 'Answer the prompt in Claude Code.',
  undriven: 'No session is running it. In Claude Code, type /ralph-resume.',
};

/** How many loops get a card until the person asks for all, so that the tasks stay within reach. */
let mostShown = 6;

/** @param {Loop} loop */
const dismissal = (loop) => `dismissed ${loop.id} ${loop.ended_at}`;

/** @param {Task | undefined} task */
const isFinished = (task) => task?.status === 'done' || Boolean(task?.ending);

/** The loops that need a person. A finished task, and a loop that the person has dismissed, need nobody. */
export function needyLoops() {
  return [...state.loops, ...state.recent].filter(
    (loop) =>
      (loop.needs_person || loop.parked.length > 0) &&
      !(loop.ended_at && (localStorage.getItem(dismissal(loop)) || isFinished(taskOf(loop)))),
  );
}

/** @param {Loop[]} loops */
export function drawNeeds(loops) {
  const shown = loops.slice(0, mostShown);
  const cards = [...requests(), ...shown.map((loop, at) => card(loop, state.approvals.length + at))];
  const hidden = loops.length - shown.length;
  const showAll = () => {
    mostShown = Infinity;
    changed();
  };
  draw(
    part('needs'),
    cards.length > 0 && [
      h('header', {}, h('h2', {}, 'Needs you ', h('span.tag.held', {}, cards.length + hidden))),
      h('div.needs', {}, cards),
      hidden > 0 && h('button.small.show-all', { onclick: showAll }, `Show ${hidden} more`),
    ],
  );
}

/**
 * @param {Loop} loop
 * @param {number} place
 */
function card(loop, place) {
  const marks = [place, loop.state_revision, ...loop.parked.map((story) => story.revision)];
  const disabled = !isSettled(`need ${loop.id}`, marks.join(' '));
  const dismiss = () => {
    localStorage.setItem(dismissal(loop), 'yes');
    changed();
  };
  const isExplained = loop.parked.length > 0 && (loop.situation === 'blocked' || !loop.needs_person);
  const advice = !loop.run && /** @type {Record<string, string>} */ (ADVICE)[loop.situation];
  const asks = loop.situation === 'blocked' && !loop.parked.length;
  return h(
    `article.need.${loop.situation === 'failed' ? 'bad' : 'held'}`,
    { 'data-key': loop.id },
    h(
      'header',
      {},
      chip(loop),
      h('h3', { dir: 'auto' }, titleOf(loop)),
      h('p.facts', {}, [moment(loop.ended_at ?? loop.started_at), whereabouts(loop)].filter(Boolean).join(' · ')),
    ),
    h(
      'fieldset',
      { disabled },
      loop.tally && h('p.tally', {}, loop.tally),
      !isExplained && loop.reason && h('p.text', {}, shortfall(loop), prose(loop.reason)),
      advice && h('p.facts', {}, advice),
      loop.parked.map((story) => parked(loop, story)),
      asks && answerForm(loop),
      h(
        'footer',
        {},
        !asks && resumeControl(loop, { isMain: !loop.parked.length }),
        h('a.button.quiet', { href: `#loop=${loop.id}&tab=report` }, 'Read the report'),
        loop.ended_at && h('button.quiet', { onclick: dismiss, title: 'It stays among the earlier loops' }, 'Dismiss'),
      ),
    ),
  );
}

/**
 * Says which limit a loop has reached, because the loop's reason only tells what was still missing.
 * @param {Loop} loop
 */
function shortfall({ situation, resume }) {
  const names = { max_iterations: 'iterations', max_time: 'time', max_tokens: 'tokens', max_cost: 'budget' };
  const used = Object.entries(names).filter(([limit]) => resume?.[/** @type {keyof names} */ (limit)]);
  const list = used.map(([, name]) => name).join(' and ');
  return situation === 'limit_reached' && list && `It used up its ${list} before it was done. `;
}

/**
 * @param {Loop} loop
 * @param {Parked} story
 */
function parked(loop, story) {
  const why = story.refusal ?? 'The agent never marked it as done.';
  return h(
    'section.parked',
    { 'data-key': story.key },
    h('h4', {}, storyName(story), ' ', h('span.tag.bad', {}, story.question ? 'Question' : 'Set aside')),
    h('p.text', {}, story.question ?? prose(why)),
    storyForm(loop, { ...story, actions: ['redo', 'skip'] }),
  );
}

/** @param {Parked} story */
const storyName = ({ key, title }) => (title && !key.startsWith(title) ? `${key} ${title}` : key);

/**
 * For the question of a loop that has no stories. The answer is added as context, and the loop is resumed.
 * @param {Loop} loop
 */
function answerForm({ id, state_revision: seen }) {
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    const field = event.target instanceof Element ? event.target.querySelector('textarea') : null;
    const text = field?.value.trim();
    if (field && text) {
      const body = { text, state_revision: seen };
      if (!(await act('POST', route`/loops/${id}/context`, body, { quiet: true })).success) return;
      field.value = '';
    }
    await act('POST', route`/loops/${id}/resume`, { state_revision: seen });
  };
  return h(
    'form.answer',
    { onsubmit },
    h('textarea', { rows: 1, placeholder: 'Your answer', 'aria-label': 'Your answer' }),
    h('button.primary', {}, icon('play'), 'Answer and resume'),
  );
}

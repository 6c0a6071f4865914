// Starting a run on the project's PRD, after showing every command that the run would have Ralph execute.

import { act, get } from './api.js';
import { draw, empty, find, h, part, say } from './dom.js';
import { counted } from './format.js';

const dialog = find('prd-dialog', HTMLDialogElement);
const [jobs, limit, review] = ['prd-jobs', 'prd-limit', 'prd-review'].map((id) => find(id, HTMLInputElement));
const start = find('prd-start', HTMLButtonElement);

/** @type {Prd | null} */
let shown = null;
let isBusy = false;

/** @param {string} command */
const check = (command) => h('pre.check', {}, command);

/** @param {PrdStory} story */
const isOpen = (story) => !story.passes && !story.skipped;

/** @param {PrdStory} story */
function storyRow(story) {
  return h(
    'li',
    {},
    h(
      'p',
      { dir: 'auto' },
      story.id && [h('b', {}, story.id), ' '],
      story.title,
      story.passes && h('span.tag.good', {}, 'Passed'),
      story.skipped && h('span.tag', {}, story.skipped),
      isOpen(story) && !story.verify.length && h('span.tag.held', {}, 'No check of its own'),
      story.depends_on.length > 0 && h('span.facts', {}, `after ${story.depends_on.join(', ')}`),
    ),
    story.verify.map(check),
  );
}

/**
 * @param {Prd} prd
 * @returns {Child}
 */
function describe(prd) {
  /** @type {[string, string[]][]} */
  const shared = [
    ['Set-up', prd.setup ? [prd.setup] : []],
    ['Every story must also pass', prd.verify],
    ['Protected files', prd.protect],
    ['Reviewer', prd.review_command ? [prd.review_command] : []],
  ];
  return [
    h(
      'p.soft',
      {},
      `${prd.stories.filter(isOpen).length} of ${prd.stories.length} stories in `,
      h('code', {}, prd.file),
      ' are open. They are built on ',
      prd.branch ? ['the branch ', h('code', {}, prd.branch)] : 'a branch of their own',
      ', and your checkout stays as it is. ',
      h('b', {}, 'The commands below run with your rights.'),
    ),
    prd.warnings.map((warning) => h('p.notice.held', {}, warning)),
    h(
      'ul.prd-stories',
      {},
      shared.map(([name, lines]) => lines.length > 0 && h('li', {}, h('p', {}, h('b', {}, name)), lines.map(check))),
      prd.stories.map(storyRow),
    ),
  ];
}

/** @param {string | null} failure Why the last start was refused. */
async function load(failure) {
  let problem = null;
  try {
    /** @type {Prd | {file: null}} */
    const answer = await get('/prd');
    shown = answer.file === null ? null : answer;
  } catch (error) {
    [shown, problem] = [null, error instanceof Error ? error.message : String(error)];
  }
  const missing = empty(
    'This project has no PRD',
    'In Claude Code, /prd writes one, and /ralph-converter makes it the prd.json that Ralph builds from.',
  );
  draw(part('prd-title'), shown?.project || 'Start a PRD');
  draw(part('prd-body'), shown ? describe(shown) : !problem && missing);
  say(part('prd-error'), problem ?? (shown?.obstacles.join('\n') || failure));
  part('prd-options').hidden = start.hidden = !shown;
  jobs.max = String(shown?.most_jobs ?? 1);
  refresh();
}

function refresh() {
  start.disabled = isBusy || !shown || shown.obstacles.length > 0;
  start.textContent = isBusy ? 'Starting…' : `Start with ${counted(jobs.valueAsNumber || 1, 'agent')}`;
}

export async function openPrd() {
  await load(null);
  review.checked = Boolean(shown?.review);
  dialog.showModal();
  dialog.scrollTop = 0;
}

jobs.addEventListener('input', refresh);
part('prd-form').addEventListener('submit', async (event) => {
  event.preventDefault();
  if (!shown || start.disabled) return;
  isBusy = true;
  refresh();
  const outcome = await act('POST', '/prd/start', {
    revision: shown.revision,
    jobs: jobs.valueAsNumber,
    review: review.checked,
    max_iterations: limit.value ? limit.valueAsNumber : undefined,
  });
  if (!outcome.success) await load(outcome.message);
  isBusy = false;
  refresh();
  dialog.scrollTop = 0;
  if (!outcome.success) return;
  dialog.close();
  location.hash = `loop=${outcome.loop_id}`;
});

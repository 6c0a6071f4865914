// The panel's report: what is proven, what is doubtful, and each story with its evidence.

import { coalesced, get, route } from './api.js';
import { diff } from './changes.js';
import { h, icon } from './dom.js';
import { finishControls } from './finish.js';
import { counted, dollars } from './format.js';
import { prose } from './prose.js';
import { isSettled } from './settle.js';
import { isUnfinished, taskOf } from './state.js';
import { storyForm } from './story-form.js';
import { pasteable } from './toast.js';

/** How many stories are drawn at first, and at each request for more. */
const PAGE = 100;
/** @type {Record<NonNullable<Story['evidence']>, [string, string, string]>} */
const EVIDENCE = {
  proven: ['Proven', 'good', 'Its check failed before the work, and passes now.'],
  checked: ['Checked', 'going', 'Its check passes, but was not seen to fail, or ran no test.'],
  claimed: ['Claimed', 'held', "No check of its own was run, so it rests on the agent's word or the reviewer's."],
};

/** @type {{id: string, report: LoopReport | Error | null, most: number, redraw: () => void}} */
let shown = { id: '', report: null, most: PAGE, redraw() {} };

/**
 * @param {string} id
 * @param {() => void} redraw
 */
export function resetReport(id, redraw) {
  shown = { id, report: null, most: PAGE, redraw };
}

export const loadReport = coalesced(async () => {
  const of = shown;
  if (!of.id) return;
  of.report = /** @type {LoopReport | Error} */ (
    await get(route`/loops/${of.id}/report`).catch((error) => of.report ?? error)
  );
  of.redraw();
}, 300);

/**
 * @param {string} heading
 * @param {Child[]} items
 */
const section = (heading, items) =>
  items.length > 0 && h('section', { 'data-key': heading }, h('h3', {}, heading), items);

/**
 * @param {string[]} texts
 * @param {string} tone
 */
const points = (texts, tone) => texts.map((text) => h(`p.point.${tone}`, {}, prose(text)));

/** @param {Detail} loop */
export function report(loop) {
  const { report: it } = shown;
  if (!it) return null;
  if (it instanceof Error) return h('p.notice.bad', {}, it.message);
  const need = (/** @type {Point} */ { text, commands }) => [points([text], 'bad'), commands.map(command)];
  const doubts = it.doubts.map(({ text }) => text);
  const task = taskOf(loop);
  return [
    task && finishControls(task),
    section('Needs you', it.about_files.map(need)),
    section('Doubtful', points(doubts, 'held')),
    it.stories.length > 0 && stories(loop, it),
    !it.stories.length && !isUnfinished(loop) && section('What it rests on', [basis(loop, it)]),
    section('Checks', points(it.checks, 'good')),
    it.review && section('The review', [review(it.review)]),
    !isUnfinished(loop) && !task?.ending && section('To merge it yourself', it.merge.map(command)),
    isUnfinished(loop) && !it.stories.length && h('p.facts', {}, 'The report is complete when the loop has ended.'),
  ];
}

/** @param {string} line */
const command = (line) => pasteable(line, '');

/**
 * What the outcome of a loop with no stories rests on.
 * @param {Detail} loop
 * @param {LoopReport} it
 */
function basis({ status, verify }, { size }) {
  const changed = size && h('p.facts', {}, `${counted(size.files, 'file')} changed, +${size.added} −${size.removed}`);
  const checks = verify.map((check) => h('code.check', {}, check));
  if (status !== 'completed')
    return [h('p.point.held', {}, 'The loop did not complete, so nothing is proven.'), changed];
  if (checks.length) return [h('p.point.good', {}, 'These checks passed on the finished work.'), checks, changed];
  return [h('p.point.held', {}, 'The loop had no check, so Ralph ran nothing to test the work.'), changed];
}

/**
 * @param {Detail} loop
 * @param {LoopReport} it
 */
function stories(loop, { tally, stories: all }) {
  const passed = all.filter((it) => it.standing === 'passed').length;
  const more = () => {
    shown.most += PAGE;
    shown.redraw();
  };
  return h(
    'section',
    { 'data-key': 'stories' },
    h('h3', {}, tally || `${passed} of ${all.length} pass.`),
    h('progress.good', { max: all.length, value: passed, 'aria-hidden': 'true' }),
    all.slice(0, shown.most).map((it) => story(loop, it)),
    all.length > shown.most && h('button.quiet', { onclick: more }, `${all.length - shown.most} more`),
  );
}

/**
 * @param {Story} it
 * @returns {string[]}
 */
function standingOf(it) {
  if (it.evidence) return EVIDENCE[it.evidence];
  if (it.standing === 'skipped') return [it.reverted_by ? 'Dropped' : 'Skipped', 'plain'];
  if (it.standing === 'blocked') return ['Question', 'bad'];
  if (it.standing === 'set_aside') return ['Set aside', 'bad'];
  if (it.is_claimed) return ['Not checked yet', 'held'];
  if (it.refusal) return ['Sent back', 'held'];
  return it.is_current ? ['In hand', 'going'] : ['Open', 'plain'];
}

/**
 * @param {Detail} loop
 * @param {Story} it
 */
function story(loop, it) {
  const [word, tone, meaning] = standingOf(it);
  const isNamedByTitle = !it.story_id || it.key.startsWith(it.title);
  const spent = [it.turns > 0 && counted(it.turns, 'turn'), it.cost_usd > 0 && dollars(it.cost_usd)].filter(Boolean);
  const isTroubled = !['passed', 'skipped'].includes(it.standing) && Boolean(it.refusal || it.question);
  const disabled = !isSettled(`story ${loop.id} ${it.key}`, it.revision, { atOnce: true });
  return h(
    'details.story',
    // The key changes when there is news, so that a row opens then.
    { 'data-key': `${it.key} ${isTroubled}`, open: isTroubled },
    h(
      'summary',
      {},
      h(`span.tick${it.evidence ? `.${tone}` : ''}`, {}, it.evidence && icon('check')),
      h('span.name', {}, isNamedByTitle ? it.key : [h('span.facts', {}, it.key), ' ', it.title]),
      it.shortcut_lines.length > 0 && h('span.tag.bad', {}, counted(it.shortcut_lines.length, 'shortcut')),
      it.review?.verdict === 'accepted' && h('span.tag.good', {}, 'Reviewed'),
      h(`span.tag.${tone}`, {}, word),
    ),
    it.question && h('p.notice.bad', { 'data-key': 'question' }, it.question),
    it.standing !== 'passed' && it.refusal && h('p.notice.held', { 'data-key': 'refusal' }, prose(it.refusal)),
    (meaning || spent.length > 0) &&
      h('p.facts', {}, [meaning, spent.length > 0 && `It took ${spent.join(' and ')}.`].filter(Boolean).join(' ')),
    it.criteria.length > 0 &&
      h(
        'ul',
        {},
        it.criteria.map((criterion) => h('li', {}, criterion)),
      ),
    it.verify?.map((check) => h('code.check', {}, check)),
    it.shortcut_lines.map((line) => h('code.notice.bad.shortcut', {}, line)),
    it.review && review(it.review),
    it.note && h('p.quote', {}, 'Your note: ', it.note),
    it.diffs.map(({ name, label }) => diff(label, route`story=${it.key}&diff=${name}`)),
    h('fieldset', { disabled }, storyForm(loop, it)),
  );
}

/** @param {Review} it */
function review({ verdict, rounds, criteria, findings, question }) {
  const said = { accepted: 'accepted this', refused: 'refused this', question: 'has a question' }[verdict];
  /** @param {Review['findings'][number]} finding */
  const where = ({ file, line }) => file && [' ', h('code', {}, line ? `${file}:${line}` : file)];
  return h(
    'div.review',
    {},
    h('b', {}, `The reviewer ${said}, in round ${rounds}.`),
    question && h('p.point.bad', {}, question),
    criteria.map(({ met, text, evidence }) =>
      h(`p.point.${met ? 'good' : 'bad'}`, {}, `${met ? 'Met' : 'Not met'}: ${text} `, h('span.facts', {}, evidence)),
    ),
    findings.map((it) =>
      h(`p.point.${it.blocking ? 'bad' : 'held'}`, {}, `${it.blocking ? 'Blocks' : 'Note'}: ${it.text}`, where(it)),
    ),
  );
}

// What Merge, Open pull request and Discard will do to a task, in words.

import { h } from './dom.js';
import { counted } from './format.js';

/** A list of up to this many entries is open from the start. */
const SHORT = 6;
const LETTERS = { added: 'A', modified: 'M', deleted: 'D' };

/** @param {string | null} text */
const code = (text) => h('code', {}, text);

/**
 * @param {string[]} texts
 * @returns {Child}
 */
const codes = (texts) => texts.map((text, index) => [index > 0 && ', ', code(text)]);

/**
 * @template T
 * @param {string} key
 * @param {string} heading
 * @param {Listed<T>} list
 * @param {(entry: T) => Child} line
 */
function listing(key, heading, { total, first }, line) {
  if (!total) return null;
  return h(
    'details.listing',
    { 'data-key': key, open: total <= SHORT },
    h('summary', {}, heading),
    h(
      'ul',
      {},
      first.map((entry) => h('li', {}, line(entry))),
      total > first.length && h('li.facts', {}, `and ${total - first.length} more`),
    ),
  );
}

/**
 * @param {Preview} preview
 * @returns {Child}
 */
function contents({ commits, files, uncommitted }) {
  const among = uncommitted ? `, ${uncommitted} of them not committed yet` : '';
  return [
    listing('commits', counted(commits.total, 'commit'), commits, ({ id, subject }) => [
      h('code.facts', {}, id),
      h('span', { dir: 'auto' }, subject),
    ]),
    listing('files', `${counted(files.total, 'changed file')}${among}`, files, ({ path, change, committed }) => [
      h(`b.letter.${change}`, { title: change }, LETTERS[change]),
      code(path),
      !committed && h('span.tag', {}, 'uncommitted'),
    ]),
  ];
}

/** @param {Preview} preview */
const leftOut = ({ left_out: list }) =>
  listing('left-out', `${list.total} left out`, list, ({ path, why }) => [code(path), h('span.facts', {}, why)]);

/** @param {Preview} preview */
const ignored = ({ ignored: list }) =>
  listing('ignored', `${counted(list.total, 'ignored path')}, deleted with the worktree`, list, code);

/** @param {Preview} preview */
const warnings = (preview) => preview.warnings.map((warning) => h('p.notice.held', {}, warning));

/** @param {Child[]} steps */
const inOrder = (...steps) =>
  h(
    'ol.steps',
    {},
    steps.map((step) => step && h('li', {}, step)),
  );

/**
 * @param {Preview} preview
 * @returns {Child}
 */
function merge(preview) {
  const { branch, target, verify, setup, protect, stranded, uncommitted } = preview;
  const into = () => (target ? code(target) : 'your branch');
  return [
    warnings(preview),
    inOrder(
      ['Tries the work of ', code(branch), uncommitted > 0 && ', committed or not,', ' on a copy of ', into(), '.'],
      verify.length
        ? ['Runs ', setup && [code(setup), ' and then '], codes(verify), ' there. A failure changes nothing.']
        : [h('b', {}, 'Runs no check.'), ' ', code('ralph serve --verify'), ' gives it one.'],
      protect.length > 0 && ['Refuses any change to ', codes(protect), '.'],
      ['Adds one commit to ', into(), ', and updates your files and progress.txt. Nothing is pushed.'],
      stranded.total
        ? 'Moves the task to Done. Its worktree stays, because only the worktree has what is left out.'
        : 'Moves the task to Done, and removes its branch and worktree.',
    ),
    contents(preview),
    leftOut(preview),
    !stranded.total && ignored(preview),
  ];
}

/**
 * @param {Preview} preview
 * @returns {Child}
 */
function pullRequest(preview) {
  const { branch, remote, draft, uncommitted } = preview;
  return [
    warnings(preview),
    inOrder(
      uncommitted > 0 && `Commits the ${counted(uncommitted, 'file')} that the agent left uncommitted.`,
      ['Pushes ', code(branch), ' to ', remote ? code(remote) : 'the remote', ', without forcing. No check is run.'],
      `Opens a ${draft ? 'draft ' : ''}pull request for the default branch, with the loop's report as its text. ` +
        'If one is open already, its text is updated.',
    ),
    contents(preview),
    leftOut(preview),
  ];
}

/**
 * @param {Preview} preview
 * @returns {Child}
 */
function discard(preview) {
  const { branch, worktree, stranded, submodules, loop_id: loop } = preview;
  return [
    inOrder(
      ['Keeps a copy of the commits and changed files under ', code(`refs/ralph/${loop}/`), '.'],
      ['Deletes the branch ', code(branch), worktree ? ', its worktree and its plan.' : '.', ' A pushed branch stays.'],
      'Moves the task back to Todo, unless it is in Done. Its next start begins afresh.',
    ),
    stranded.total > 0 &&
      h(
        'p.notice.bad',
        {},
        'The copy cannot hold these, so they are lost for good: ',
        codes(stranded.first),
        stranded.total > stranded.first.length && ` and ${stranded.total - stranded.first.length} more`,
      ),
    submodules.length > 0 && h('p.notice.bad', {}, 'The new commits in ', codes(submodules), ' are lost for good.'),
    contents(preview),
    ignored(preview),
  ];
}

/**
 * @param {FinishAction} action
 * @param {Preview} preview
 */
export const explain = (action, preview) => ({ merge, pull_request: pullRequest, discard })[action](preview);

// The files that a loop or a story has changed. A file's patch is fetched when the reader opens the file.

import { coalesced, get, route } from './api.js';
import { empty, h } from './dom.js';
import { counted } from './format.js';

const MOST_LINES = 3000;
/** The query of the whole loop's changes. A story's query names the story and one of its diffs. */
const WHOLE = '';

/** @typedef {{query: string, list: Changes | Error | null, patches: Map<string, Patch | null>}} Diff */

/** @type {{id: string, diffs: Map<string, Diff>, redraw: () => void}} */
let shown = { id: '', diffs: new Map(), redraw() {} };

/**
 * @param {string} id
 * @param {() => void} redraw
 */
export function resetChanges(id, redraw) {
  shown = { id, diffs: new Map(), redraw };
}

/**
 * @param {Diff} of
 * @param {string} path
 */
async function loadPatch(of, path) {
  const { id, redraw } = shown;
  const patch = await get(`${route`/loops/${id}/changes?file=${path}`}&${of.query}`).catch(() => of.patches.get(path));
  if (patch && of.patches.has(path)) of.patches.set(path, /** @type {Patch} */ (patch));
  else of.patches.delete(path);
  redraw();
}

/** @param {string} query */
async function load(query) {
  const { id, diffs, redraw } = shown;
  const of = diffs.get(query) ?? { query, list: null, patches: new Map() };
  diffs.set(query, of);
  const list = await get(`${route`/loops/${id}/changes`}?${query}`).catch((error) => of.list ?? error);
  of.list = /** @type {Changes | Error} */ (list);
  redraw();
  for (const path of [...of.patches.keys()]) if (id === shown.id) await loadPatch(of, path);
}

// It runs git, so a busy agent's every line is not a reason to ask again.
export const loadChanges = coalesced(() => load(WHOLE), 1000);

/** @param {Detail} loop */
export function changes({ run, ended_at: ended }) {
  const of = shown.diffs.get(WHOLE);
  const list = of?.list;
  if (!of || !list) return null;
  if (list instanceof Error) return h('p.notice.bad', {}, list.message);
  if (!list.total && ended) return empty('No changes', list.base ? 'The loop left the files as it found them.' : '');
  if (!list.total)
    return empty('No changes yet', 'Files that the loop adds, edits or deletes show here, committed or not.');
  const { base, end, files, total } = list;
  const basis = end ? "between the loop's start and its end" : `since ${base?.slice(0, 7)}`;
  const sum = (/** @type {'added' | 'removed'} */ kind) => files.reduce((all, file) => all + (file[kind] ?? 0), 0);
  return h(
    'section',
    {},
    base
      ? h('h3', {}, `${counted(total, 'file')} changed ${basis}`, lines(sum('added'), sum('removed')))
      : h('p.notice', {}, "Git has no checkpoints of this loop. These are the files that the loop's record names."),
    rows(of, list),
    !end && run?.worktree && h('p.facts', { 'data-key': 'where' }, 'They are in ', h('code', {}, run.worktree.path)),
  );
}

/**
 * One of a story's diffs, which is fetched when the reader asks for it.
 * @param {string} label
 * @param {string} query
 */
export function diff(label, query) {
  const of = shown.diffs.get(query);
  const onclick = () => (shown.diffs.delete(query) ? shown.redraw() : load(query));
  const list = of?.list;
  return h(
    'div.diff',
    { 'data-key': query },
    h('button.small', { onclick, 'aria-expanded': String(Boolean(of)) }, label),
    list instanceof Error ? h('p.notice.bad', {}, list.message) : of && list && rows(of, list),
  );
}

/**
 * @param {Diff} of
 * @param {Changes} list
 */
const rows = (of, { base, files, total }) => [
  files.map((file) => row(of, file, Boolean(base))),
  !total && h('p.facts', {}, 'It changes no file.'),
  total > files.length && h('p.facts', {}, `${total - files.length} more are not listed.`),
];

/**
 * @param {number | null} added
 * @param {number | null} removed
 */
const lines = (added, removed) =>
  added !== null && h('span.lines', {}, h('ins', {}, `+${added}`), ' ', h('del', {}, `−${removed}`));

/**
 * @param {Diff} of
 * @param {ChangedFile} file
 * @param {boolean} hasPatch
 */
function row(of, { path, change, added, removed }, hasPatch) {
  const onclick = () => {
    if (!of.patches.delete(path)) {
      of.patches.set(path, null);
      loadPatch(of, path);
    }
    shown.redraw();
  };
  const [patch, tone] = [of.patches.get(path), { added: 'good', modified: 'held', deleted: 'bad' }[change]];
  return h(
    'div.file',
    { 'data-key': path },
    h(
      'button',
      { onclick, disabled: !hasPatch, 'aria-expanded': String(of.patches.has(path)) },
      hasPatch && h(`span.tag.${tone}`, { title: change }, change[0].toUpperCase()),
      h('span.name', {}, path),
      lines(added, removed),
    ),
    patch && hunks(patch),
  );
}

/** @param {Patch} patch */
function hunks({ patch, truncated }) {
  const all = patch.replace(/\n$/, '').split('\n');
  const body = all.slice(
    Math.max(
      all.findIndex((line) => line.startsWith('@@') || line.startsWith('Binary ')),
      0,
    ),
  );
  const tag = (/** @type {string} */ line) => ({ '+': 'ins', '-': 'del', '@': 'span.facts' })[line[0]] ?? 'span';
  const isCut = truncated || body.length > MOST_LINES;
  const rest = isCut && h('span.facts', {}, 'The rest is too long to show.');
  return h(
    'pre.patch',
    { tabindex: 0 },
    body.slice(0, MOST_LINES).map((line) => h(tag(line), {}, line)),
    rest,
  );
}

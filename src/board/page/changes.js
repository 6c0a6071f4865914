// The files that the loop has changed. A file's patch is fetched when the reader opens it.

import { coalesced, get, route } from './api.js';
import { empty, h } from './dom.js';
import { counted } from './format.js';

const MOST_LINES = 3000;

/** @typedef {{id: string, list: Changes | Error | null, patches: Map<string, Patch | null>, redraw: () => void}} Shown */

/** @type {Shown} */
let shown = { id: '', list: null, patches: new Map(), redraw() {} };

/**
 * @param {string} id
 * @param {() => void} redraw
 */
export function resetChanges(id, redraw) {
  shown = { id, list: null, patches: new Map(), redraw };
}

/**
 * @param {Shown} of
 * @param {string} path
 */
async function loadPatch(of, path) {
  const patch = await get(route`/loops/${of.id}/changes?file=${path}`).catch(() => null);
  if (patch && of.patches.has(path)) of.patches.set(path, /** @type {Patch} */ (patch));
  else of.patches.delete(path);
  of.redraw();
}

// It runs git, so a busy agent's every line is not a reason to ask again.
export const loadChanges = coalesced(async () => {
  const of = shown;
  of.list = /** @type {Changes | Error} */ (await get(route`/loops/${of.id}/changes`).catch((error) => error));
  of.redraw();
  for (const path of [...of.patches.keys()]) await loadPatch(of, path);
}, 1000);

/** @param {Detail} loop */
export function changes({ run }) {
  const { list } = shown;
  if (!list) return null;
  if (list instanceof Error) return h('p.notice.bad', {}, list.message);
  if (!list.total)
    return empty('No changes yet', 'Files that the loop adds, edits or deletes show here, committed or not.');
  const { base, files, total } = list;
  const basis = base ? `since ${base.slice(0, 7)}` : "by the loop's record, as git cannot tell";
  const sum = (/** @type {'added' | 'removed'} */ kind) => files.reduce((all, file) => all + (file[kind] ?? 0), 0);
  return h(
    'section',
    {},
    h('h3', {}, `${counted(total, 'file')} changed ${basis}`, base && lines(sum('added'), sum('removed'))),
    files.map((file) => row(file, Boolean(base))),
    run?.worktree && h('p.facts', { 'data-key': 'where' }, 'They are in ', h('code', {}, run.worktree.path)),
    total > files.length && h('p.facts', {}, `${total - files.length} more are not listed.`),
  );
}

/**
 * @param {number | null} added
 * @param {number | null} removed
 */
const lines = (added, removed) =>
  added !== null && h('span.lines', {}, h('ins', {}, `+${added}`), ' ', h('del', {}, `−${removed}`));

/**
 * @param {ChangedFile} file
 * @param {boolean} hasPatch
 */
function row({ path, change, added, removed }, hasPatch) {
  const onclick = () => {
    if (!shown.patches.delete(path)) {
      shown.patches.set(path, null);
      loadPatch(shown, path);
    }
    shown.redraw();
  };
  const [patch, tone] = [shown.patches.get(path), { added: 'good', modified: 'held', deleted: 'bad' }[change]];
  return h(
    'div.file',
    { 'data-key': path },
    h(
      'button',
      { onclick, disabled: !hasPatch, 'aria-expanded': String(shown.patches.has(path)) },
      h(`span.tag.${tone}`, { title: change }, change[0].toUpperCase()),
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

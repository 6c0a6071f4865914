// Redo, Skip and Drop, with a note for the agent or for the report.

import { act, route } from './api.js';
import { confirmed } from './confirm.js';
import { h } from './dom.js';
import { changed } from './state.js';

/** @typedef {Pick<Story, 'key' | 'revision' | 'standing' | 'question' | 'actions'>} Steerable */

const EFFECTS = {
  redo: 'Reopens the story with your note, and resumes the loop if it has stopped',
  skip: 'Leaves the story out of this loop',
  drop: "Reverts the story's commit, and leaves the story out",
};

const UNDER_WAY = { redo: 'Reopening…', skip: 'Skipping…', drop: 'Running the checks…' };
/** The action that the server is carrying out, by loop and story. A drop can take as long as the checks do. */
const pending = /** @type {Map<string, string>} */ (new Map());

/**
 * @param {Loop} loop
 * @param {Steerable} story
 */
export function storyForm(loop, story) {
  if (!story.actions.length) return null;
  const name = `${loop.id} ${story.key}`;
  const asks = story.standing === 'blocked';
  const isParked = asks || story.standing === 'set_aside';
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    const { target: form, submitter } = event;
    // Ctrl+Enter names no button, and only ever sends an answer or a hint.
    const action = submitter?.dataset.action ?? (isParked ? 'redo' : '');
    const field = form instanceof Element ? form.querySelector('textarea') : null;
    if (!field || !action || pending.has(name)) return;
    const effect = `A new commit takes the work of ${story.key} out of the branch, and the loop leaves the story out.`;
    if (action === 'drop' && !(await confirmed('Drop this story?', effect, 'Drop story'))) return;
    const body = { story: story.key, note: field.value, revision: story.revision, resume: action === 'redo' };
    pending.set(name, action);
    changed();
    if ((await act('POST', route`/loops/${loop.id}/story/${action}`, body)).success) field.value = '';
    pending.delete(name);
    changed();
  };
  const labels = { redo: asks ? 'Answer' : 'Redo', skip: 'Skip', drop: 'Drop' };
  const styles = { redo: isParked ? '.primary' : '', skip: '', drop: '.danger' };
  const hint = asks ? 'Your answer' : `A ${isParked ? 'hint' : 'note'} (optional)`;
  return h(
    'form.answer',
    { onsubmit },
    h('textarea', { rows: 1, placeholder: hint, 'aria-label': `${hint}, for ${story.key}` }),
    story.actions.map((action) =>
      h(
        `button${styles[action]}`,
        { 'data-key': action, 'data-action': action, title: EFFECTS[action], disabled: pending.has(name) },
        (pending.get(name) === action ? UNDER_WAY : labels)[action],
      ),
    ),
  );
}

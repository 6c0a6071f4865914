// The panel's live output. It follows the end unless the reader has scrolled up.

import { coalesced, get, route } from './api.js';
import { empty, h, part } from './dom.js';

const MOST_LINES = 2000;
const pane = part('output');
let reading = { id: '', next: 0, source: '' };

/** @param {string} id */
export function resetOutput(id) {
  reading = { id, next: 0, source: '' };
  pane.replaceChildren(empty('No output yet', 'What the agent says and does shows here as it happens.'));
}

export const loadOutput = coalesced(async () => {
  const asked = reading;
  if (!asked.id) return;
  /** @type {Output} */
  const { events, next, skipped, source } = await get(route`/loops/${asked.id}/output?after=${asked.next}`);
  if (asked !== reading) return;
  const hasMoved = asked.next > 0 && source !== asked.source;
  reading = { id: asked.id, source, next: hasMoved ? 0 : next };
  if (hasMoved) loadOutput();
  if (hasMoved || !events.length) return;
  const isAtEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 40;
  pane.querySelector('.empty')?.remove();
  if (skipped) pane.append(line({ event: 'note', text: 'Earlier output is left out.' }));
  pane.append(...events.map(line));
  while (pane.children.length > MOST_LINES) pane.firstChild?.remove();
  if (isAtEnd) requestAnimationFrame(() => (pane.scrollTop = pane.scrollHeight));
});

/** @param {Said} said */
function line({ event, text, name }) {
  const isOwn = !['text', 'tool', 'tool_error', 'stderr'].includes(event);
  const tool = event === 'tool' && name && text.startsWith(name) ? name : '';
  const rest = isOwn ? text.replace(/^Ralph: (.)/, (_, first) => first.toUpperCase()) : text.slice(tool.length);
  return h('p.said', { 'data-kind': event }, tool && h('b', {}, tool), rest);
}

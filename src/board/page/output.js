// The panel's output. It follows the end unless the reader has scrolled up, and loads what came earlier on request.

import { coalesced, get, route } from './api.js';
import { empty, h, part } from './dom.js';
import { prose } from './prose.js';

/** While the reader is at the end, the page keeps about this many lines. */
const MOST_LINES = 2000;
const THE_END = Number.MAX_SAFE_INTEGER;
const pane = part('output');
const earlier = h('button.quiet.small.earlier-output', { onclick: () => loadEarlier() }, 'Show earlier output');
/** `next` is null until the first answer. */
let reading = { id: '', next: /** @type {number | null} */ (null), source: '' };

/** @param {string} id */
export function resetOutput(id) {
  reading = { id, next: null, source: '' };
  pane.replaceChildren(empty('No output yet', 'What the agent says and does shows here as it happens.'));
}

/** The offset before which the loop has output that is not on the page, or 0. */
const firstShown = () => Number(pane.querySelector('.lines-read')?.getAttribute('data-first') ?? 0);

function offerEarlier() {
  if (firstShown() > 0) pane.prepend(earlier);
  else earlier.remove();
}

/** @param {Output} output */
const batch = ({ events, first }) => h('div.lines-read', { 'data-first': first }, events.map(line));

export const loadOutput = coalesced(async () => {
  const asked = reading;
  if (!asked.id) return;
  const span = asked.next === null ? `before=${THE_END}` : `after=${asked.next}`;
  /** @type {Output} */
  const output = await get(`${route`/loops/${asked.id}`}/output?${span}`);
  if (asked !== reading) return;
  if (asked.next !== null && output.source !== asked.source) {
    resetOutput(asked.id);
    loadOutput();
    return;
  }
  reading = { id: asked.id, source: output.source, next: output.next };
  if (output.is_gone) pane.replaceChildren(empty('The output is gone', 'Its log or its transcript has been removed.'));
  if (!output.events.length && !output.skipped) return;
  const isAtEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 40;
  // After a gap the page starts afresh, and the gap is then earlier output like any other.
  if (output.skipped) pane.replaceChildren();
  const isFirst = !pane.querySelector('.lines-read');
  pane.querySelector('.empty')?.remove();
  pane.append(batch({ ...output, first: isFirst && asked.next !== null && !output.skipped ? 0 : output.first }));
  while (isAtEnd && pane.querySelectorAll('.said').length > MOST_LINES) pane.querySelector('.lines-read')?.remove();
  offerEarlier();
  if (isAtEnd) requestAnimationFrame(() => (pane.scrollTop = pane.scrollHeight));
});

const loadEarlier = coalesced(async () => {
  const [{ id }, before] = [reading, firstShown()];
  if (!before) return;
  /** @type {Output} */
  const output = await get(route`/loops/${id}/output?before=${before}`);
  if (id !== reading.id || before !== firstShown()) return;
  const fromEnd = pane.scrollHeight - pane.scrollTop;
  earlier.after(batch(output));
  offerEarlier();
  pane.scrollTop = pane.scrollHeight - fromEnd;
});

/** @param {Said} said */
function line({ event, text, name, worker }) {
  const isOwn = !['text', 'tool', 'tool_error', 'stderr'].includes(event);
  const tool = event === 'tool' && name && text.startsWith(name) ? name : '';
  const rest = isOwn ? prose(text.replace(/^Ralph: (.)/, (_, first) => first.toUpperCase())) : text.slice(tool.length);
  const whose = worker && h('span.tag', { title: `Worker ${worker}` }, worker);
  return h('p.said', { 'data-kind': event }, whose, tool && h('b', {}, tool), rest);
}

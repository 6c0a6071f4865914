// The panel's list of iterations, the newest first.

import { get, route } from './api.js';
import { empty, h } from './dom.js';
import { counted, dollars, moment, span } from './format.js';
import { prose } from './prose.js';

/** @type {{id: string, known: Iteration[], hasMore: boolean, redraw: () => void}} */
let shown = { id: '', known: [], hasMore: true, redraw() {} };

/**
 * @param {string} id
 * @param {() => void} redraw
 */
export function resetTimeline(id, redraw) {
  shown = { id, known: [], hasMore: true, redraw };
}

async function loadEarlier() {
  const of = shown;
  const before = of.known[0].iteration;
  /** @type {{iterations: Iteration[], more: boolean}} */
  const { iterations, more } = await get(route`/loops/${of.id}/iterations?before=${before}`);
  if (before === of.known[0].iteration) of.known = [...iterations, ...of.known];
  of.hasMore = more;
  of.redraw();
}

/** @param {Detail} loop */
export function timeline({ history, history_problem: problem }) {
  if (problem) return h('p.notice.bad', {}, problem);
  if (!history.length)
    return empty('No iteration has ended yet', 'Each one shows here with why the loop went on or stopped.');
  // The history has only the latest iterations, so those that leave it are kept here.
  const isInHistory = (/** @type {Iteration} */ it) => history.some(({ iteration }) => iteration === it.iteration);
  const all = (shown.known = [...shown.known.filter((it) => !isInHistory(it)), ...history]);
  const longest = all.reduce((most, it) => Math.max(most, it.duration_ms ?? 0), 1);
  const hasEarlier = Math.min(...all.map((it) => it.iteration)) > 1;
  return [
    h('ol.timeline', {}, all.map((it) => entry(it, longest)).reverse()),
    hasEarlier && shown.hasMore && h('button.quiet', { onclick: loadEarlier }, 'Show earlier iterations'),
    hasEarlier && !shown.hasMore && h('p.facts', {}, 'The audit log has no earlier iterations.'),
  ];
}

/**
 * @param {Iteration} iteration
 * @returns {[string, string]}
 */
function verdict({ verdict: course, status }) {
  if (course === 'continue') return ['Went on', 'plain'];
  if (course === 'wait') return [status === 'paused' ? 'Paused' : 'Waited', 'held'];
  if (status === 'completed') return ['Completed', 'good'];
  return status === 'error' ? ['Failed', 'bad'] : [status === 'cancelled' ? 'Cancelled' : 'Limit reached', 'held'];
}

/**
 * @param {Iteration} it
 * @param {number} longest
 */
function entry(it, longest) {
  const [word, tone] = verdict(it);
  const facts = [
    it.duration_ms !== undefined && span(it.duration_ms / 1000),
    it.cost_usd !== undefined && dollars(it.cost_usd),
    it.tokens && counted(it.tokens, 'token'),
    it.files_changed !== undefined && `${counted(it.files_changed, 'file')} changed`,
  ];
  return h(
    'li',
    { 'data-key': `${it.iteration} ${it.timestamp}` },
    h(`span.number.${tone}`, {}, it.iteration),
    h(
      'div',
      {},
      h(
        'header',
        {},
        h('b', {}, word),
        it.story && h('span.tag', {}, it.story),
        it.struggle && h('span.tag.held', {}, 'Struggling'),
        h('time.facts', {}, moment(it.timestamp)),
      ),
      h('p', {}, prose(it.reason)),
      it.action && h('p.quote', {}, it.action),
      it.errors?.map((error) => h('pre.notice.bad', {}, error)),
      h(
        'footer.facts',
        {},
        h('progress', { max: longest, value: it.duration_ms ?? 0, 'aria-hidden': 'true' }),
        facts.filter(Boolean).join(' · '),
      ),
    ),
  );
}

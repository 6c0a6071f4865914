// The panel's list of iterations, the newest first.

import { empty, h } from './dom.js';
import { counted, dollars, moment, span } from './format.js';

/** @param {Detail} loop */
export function timeline({ history, history_problem: problem }) {
  if (problem) return h('p.notice.bad', {}, problem);
  if (!history.length)
    return empty('No iteration has ended yet', 'Each one shows here with why the loop went on or stopped.');
  const longest = Math.max(...history.map((it) => it.duration_ms ?? 0), 1);
  return h('ol.timeline', {}, history.map((it) => entry(it, longest)).reverse());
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
      h('p', {}, it.reason),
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

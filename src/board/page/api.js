// Calls to the server.

import { toast } from './toast.js';

const NO_ANSWER = 'The server did not answer. Is ralph serve still running?';
const STALE_TOKEN = 'This page is from an earlier ralph serve. Open the address that the new one printed.';

// The token leaves the address bar, where it would be shared with a screen or a link. It lasts as long as the tab.
const given = new URLSearchParams(location.search).get('token');
if (given) {
  sessionStorage.setItem('token', given);
  history.replaceState(null, '', location.pathname + location.hash);
}

/**
 * A route, with each value escaped as one part of it.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export const route = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
export function send(method, path, body) {
  const authorization = `Bearer ${encodeURIComponent(sessionStorage.getItem('token') ?? '')}`;
  const headers = { authorization, 'content-type': 'application/json' };
  return fetch(`/api${path}`, { method, headers, body: body && JSON.stringify(body) });
}

/**
 * @template T
 * @param {string} path
 * @returns {Promise<T>}
 */
export async function get(path) {
  const response = await send('GET', path).catch(() => Promise.reject(new Error(NO_ANSWER)));
  const answer = await answerOf(response);
  if (!response.ok) throw new Error(answer.message, { cause: response.status });
  return answer;
}

/**
 * The server's own words on a wrong token are for programs.
 * @param {Response} response
 */
async function answerOf(response) {
  return response.status === 401 ? { success: false, message: STALE_TOKEN } : response.json();
}

/**
 * Carries out an action and logs it. A failure becomes a toast, and so does success unless that speaks for itself.
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @param {{quiet?: boolean}} [options]
 * @returns {Promise<Outcome>}
 */
export async function act(method, path, body, { quiet } = {}) {
  console.log('[Ralph]', method, path);
  /** @type {Outcome} */
  const outcome = await send(method, path, body)
    .then(answerOf)
    .catch(() => ({ success: false, message: NO_ANSWER }));
  if (outcome.success) console.log('[Ralph]', outcome.message);
  else console.error('[Ralph]', outcome.message);
  if (!outcome.success || !quiet) toast(outcome);
  dispatchEvent(new Event('acted'));
  return outcome;
}

/**
 * Makes `work` run once at a time. Calls that come meanwhile become one more run, after `rest` milliseconds.
 * @param {() => Promise<void>} work
 */
export function coalesced(work, rest = 0) {
  let [running, again] = [false, false];
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await work().catch((error) => console.error('[Ralph]', error));
      if (again && rest) await new Promise((resolve) => setTimeout(resolve, rest));
    }
    running = false;
  };
}

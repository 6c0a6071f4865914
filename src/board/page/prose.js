// Ralph's messages, which quote a command between backticks and a check's output between fences.

import { h } from './dom.js';

/**
 * Shows each quoted part as code. Nothing else in the text is taken as markup.
 * @param {string} text
 */
export function prose(text) {
  const parts = text.split(/(?:^|\n)(`{3,})\w*\n([^]*?)\n?\1(?=\n|$)\n?/);
  return parts.flatMap((part, at) => [sentences(part), [], [h('code.quoted', {}, part)]][at % 3]);
}

/** @param {string} text */
const sentences = (text) =>
  text.split(/(?<!`)`([^`\n]+)`(?!`)/).map((part, at) => (at % 2 ? h('code.inline', {}, part) : part));

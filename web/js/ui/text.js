// Other people's text, with its links and its search matches.

/** @import { Highlights } from "../types.js" */
import { h } from "./dom.js";

/** Plain ASCII only, so that a link leads where it appears to. Closing punctuation belongs to the sentence. */
const LINK = /\bhttps?:\/\/[\w.~:/?#@!$&*+,;=%()-]*[\w/#=&%+~)-]/gi;

/** `text` starts at `offset` of the text that `highlights` index. @param {string} text @param {Highlights} highlights */
export function marked(text, highlights, offset = 0) {
  const parts = [];
  let at = 0;
  for (const [from, to] of highlights) {
    const [start, end] = [Math.max(at, from - offset), Math.min(text.length, to - offset)];
    if (start >= end) continue;
    parts.push(text.slice(at, start), h("mark", text.slice(start, end)));
    at = end;
  }
  return [...parts, text.slice(at)];
}

/** @param {string} text @param {Highlights} highlights */
export function linked(text, highlights) {
  const parts = [];
  let at = 0;
  for (const { 0: match, index } of text.matchAll(LINK)) {
    const href = match.includes("(") ? match : match.replace(/[.,;:!?]*\).*$/, "");
    const url = URL.parse(href);
    // `https://bank.example@elsewhere` is not the bank.
    if (!url || url.username || url.password) continue;
    const attributes = { href, target: "_blank", rel: "noopener noreferrer", dir: "ltr" };
    parts.push(marked(text.slice(at, index), highlights, at), h("a", attributes, marked(href, highlights, index)));
    at = index + href.length;
  }
  return [...parts, marked(text.slice(at), highlights, at)];
}

/** The part of a text around its first match. @param {string} text @param {Highlights} highlights */
export function excerpt(text, highlights) {
  const first = highlights[0]?.[0] ?? 0;
  let start = first < 36 ? 0 : first - 24;
  if (/[\udc00-\udfff]/.test(text.charAt(start))) start -= 1;
  const space = start ? text.slice(start, first).indexOf(" ") : -1;
  start += space + 1;
  return [start > 0 && "…", marked(text.slice(start, start + 240), highlights, start)];
}

// Other people's text, with its links, its mentions and its search matches.

/** @import { Highlights } from "../types.js" */
import { h } from "./dom.js";

/**
 * The device counts bytes of UTF-8, and the page's strings count UTF-16 units.
 * @param {string} text @param {Highlights} ranges In order. @returns {Highlights}
 */
export function inUtf16(text, ranges) {
  if (ranges.length === 0) return [];
  const bytes = new TextEncoder().encode(text);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  let byte = 0;
  let unit = 0;
  const advanceTo = (/** @type {number} */ next) => {
    unit += decoder.decode(bytes.subarray(byte, next)).length;
    byte = next;
    return unit;
  };
  return ranges.map(([start, end]) => [advanceTo(start), advanceTo(end)]);
}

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

/** The part of a text from `start` to `end`, with its mentions. @param {string} text @param {number} start @param {number} end @param {Highlights} mentions @param {Highlights} highlights */
function withMentions(text, start, end, mentions, highlights) {
  const parts = [];
  let at = start;
  for (const [from, to] of mentions) {
    if (from < start || to > end) continue;
    parts.push(
      marked(text.slice(at, from), highlights, at),
      h("span.mention", marked(text.slice(from, to), highlights, from)),
    );
    at = to;
  }
  return [...parts, marked(text.slice(at, end), highlights, at)];
}

/** @param {string} text @param {Highlights} links As the device found them. @param {Highlights} highlights @param {Highlights} mentions */
export function linked(text, links, highlights, mentions) {
  const parts = [];
  let at = 0;
  for (const [start, end] of inUtf16(text, links)) {
    const written = text.slice(start, end);
    const url = destination(written);
    if (!url) continue;
    const attributes = { href: url.href, target: "_blank", rel: "noopener noreferrer", dir: "ltr" };
    // A browser reads some hosts as others, and letters of another script can pass for Latin ones.
    const isPlain = /^\w+:\/\/([^/?#:]*)/.exec(written)?.[1]?.toLowerCase() === url.hostname;
    const trueHost = !isPlain && h("span.true-host", ` (opens ${url.host})`);
    const link = h("a", attributes, marked(written, highlights, start), trueHost);
    parts.push(withMentions(text, at, start, mentions, highlights), link);
    at = end;
  }
  return [...parts, withMentions(text, at, text.length, mentions, highlights)];
}

/** Null if the address is none, or would not lead where it appears to. @param {string} written */
function destination(written) {
  if (!URL.canParse(written) || /\p{Bidi_Control}/u.test(written)) return null;
  const url = new URL(written);
  // `https://bank.example@elsewhere` is not the bank.
  return /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : null;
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

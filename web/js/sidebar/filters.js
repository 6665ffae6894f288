// Narrowing a search by sender, kind and date.

/** @import { FileKind } from "../types.js" */
import { refusal } from "../api.js";
import { fullDate, startOfDay } from "../format.js";
import { contacts, findChat, inbox, me } from "../live.js";
import { calledInFull } from "../names.js";
import { ask } from "../ui/dialog.js";
import { h, iconButton } from "../ui/dom.js";
import { choice, field } from "../ui/form.js";

/** Each is empty while it is not in use. The days are as a date field gives them. @typedef {{ from: string, kind: string, firstDay: string, lastDay: string }} Filters */

/** @type {Filters} */
export const NO_FILTERS = { from: "", kind: "", firstDay: "", lastDay: "" };

/** @type {Record<string, string>} */
const KINDS = { media: "Photos and videos", audio: "Audio", document: "Other files", file: "Any file" };

/** @param {Filters} filters */
export const isFiltering = (filters) => Object.values(filters).some(Boolean);

/** The filters as `search` takes them. Days are those of the user's time zone, and both are included. @param {Filters} filters */
export const searchParams = ({ from, kind, firstDay, lastDay }) => ({
  from: from || null,
  kind: /** @type {FileKind | null} */ (kind || null),
  after: firstDay ? startOfDay(firstDay).toISOString() : null,
  before: lastDay ? startOfDay(lastDay, 1).toISOString() : null,
});

/** @param {string} name */
const sender = (name) => (name === me()?.name ? "you" : calledInFull(name));

/** @param {Filters} filters @param {string | null} chat The one chat that is searched. @param {(changed: Filters) => unknown} onChange */
export function askForFilters(filters, chat, onChange) {
  const one = findChat(chat ?? "");
  const people = one?.members ?? [...(contacts.value ?? []), ...(inbox.value ?? []).flatMap((it) => it.members)];
  const names = [...new Set([me()?.name ?? "", filters.from, ...people.map((it) => it.name).sort()])].filter(Boolean);
  const senders = names.map(
    (name) => /** @type {[string, string]} */ ([name, name === me()?.name ? "You" : sender(name)]),
  );
  const from = choice("Sender", [["", "Anyone"], ...senders], filters.from);
  const kind = choice("Kind", [["", "Any message"], ...Object.entries(KINDS)], filters.kind);
  const first = dayField("From", filters.firstDay, false);
  const last = dayField("To", filters.lastDay, false);
  const content = [from.element, kind.element, h("div.side-by-side", first.element, last.element)];
  return ask("Search filters", content, { submit: "Search" }, () => {
    const firstDay = first.input.value;
    const lastDay = last.input.value;
    if (firstDay && lastDay && firstDay > lastDay)
      throw refusal("bad_input", "the first day is after the last; swap them");
    onChange({ from: from.input.value, kind: kind.input.value, firstDay, lastDay });
  });
}

/** The bounds keep a mistyped year from becoming a time that the device refuses. @param {string} label @param {string} value @param {boolean} required */
export const dayField = (label, value, required) =>
  field(label, { type: "date", value, required, min: "1971-01-01", max: "2999-12-31", dir: null });

/** @param {Filters} filters @param {(changed: Filters) => unknown} onChange */
export function filterChips(filters, onChange) {
  const { from, kind, firstDay, lastDay } = filters;
  const chip = (/** @type {keyof Filters} */ part, /** @type {string} */ words) =>
    h(
      "span.chip",
      h("bdi", words),
      iconButton("close", `Remove the filter: ${words}`, () => onChange({ ...filters, [part]: "" })),
    );
  return [
    from && chip("from", `By ${sender(from)}`),
    kind && chip("kind", KINDS[kind] ?? kind),
    firstDay && chip("firstDay", `From ${fullDate(startOfDay(firstDay))}`),
    lastDay && chip("lastDay", `To ${fullDate(startOfDay(lastDay))}`),
  ];
}

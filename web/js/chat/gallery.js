// A chat's photos, files and sounds, newest first and a page at a time.

/** @import { Attachment, Child, Message, SearchResults } from "../types.js" */
import { messageKey, subscribe } from "../api.js";
import { succession } from "../cell.js";
import { author, dateAndTime, monthName, timeOf } from "../format.js";
import { openDialog } from "../ui/dialog.js";
import { button, fill, h, iconButton } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { explain } from "../ui/toast.js";
import { attachment, hasPreview, photo } from "./attachment.js";
import { canView } from "./viewer.js";

const PAGE = 120;
const KINDS = /** @type {const} */ ([
  { kind: "media", title: "Photos", none: "No photos or videos." },
  { kind: "document", title: "Files", none: "No files." },
  { kind: "audio", title: "Audio", none: "No voice notes or other audio." },
]);

/** @typedef {Message & { file: Attachment }} WithFile */

/** @param {string} chat @param {(message: Message) => unknown} showInChat */
export function galleryDialog(chat, showInChat) {
  openDialog(
    "Photos and files",
    ({ close, life }) => {
      const body = h("div.settings-body.stack.gallery", { tabindex: -1 });
      const nextLife = succession(life);
      const locate = (/** @type {Message} */ message) => {
        close();
        return showInChat(message);
      };

      /** @param {(typeof KINDS)[number]} section @param {string[]} trail The times at which the newer pages end. */
      const open = (section, trail) => {
        tabs.forEach((tab, at) => (tab.ariaPressed = String(KINDS[at] === section)));
        fill(body, h("span.spinner"));
        let drawn = "";
        const draw = (/** @type {SearchResults} */ found) => {
          const { shown, end } = pageOf(/** @type {WithFile[]} */ (found.messages.filter((it) => it.file)));
          const facts = JSON.stringify([shown.map(messageKey), end, found.complete]);
          if (facts === drawn) return;
          drawn = facts;
          fill(
            body,
            !found.complete && note("warning", "History is still arriving, so there may be more."),
            shown.length === 0 && h("div.empty", h("p", section.none)),
            byMonth(shown, (month) => (section.kind === "media" ? tiles(month, shown, locate) : lines(month, locate))),
            h(
              "div.buttons.centred",
              trail.length > 0 && button("Newer", () => open(section, trail.slice(0, -1))),
              end && button("Older", () => open(section, [...trail, end])),
            ),
          );
        };
        const wanted = { query: "", chat, kind: section.kind, before: trail.at(-1), limit: PAGE + 1 };
        subscribe("watch_search", wanted, nextLife(), draw, (error) => fill(body, note("problem", explain(error))));
      };
      const tabs = KINDS.map((section) => button(section.title, () => open(section, []), "tab"));
      open(KINDS[0], []);
      return h("div.settings", h("div.tabs", { role: "group", "aria-label": "Kinds" }, tabs), body);
    },
    "wide",
  );
}

/** The next page starts before a time, so messages that share a time are kept on one page. @param {WithFile[]} found */
function pageOf(found) {
  const firstOfNext = found[PAGE];
  if (!firstOfNext) return { shown: found, end: null };
  const newer = found.filter((it) => it.accepted_at !== firstOfNext.accepted_at);
  const shown = newer.length > 0 ? newer : found;
  return { shown, end: shown.at(-1)?.accepted_at };
}

/** @param {WithFile[]} messages @param {(month: WithFile[]) => Child} draw */
function byMonth(messages, draw) {
  const months = Map.groupBy(messages, (it) => monthName(timeOf(it)));
  return [...months].map(([name, month]) => [h("h3", name), draw(month)]);
}

/** @param {WithFile[]} month @param {WithFile[]} page @param {(message: Message) => unknown} locate */
function tiles(month, page, locate) {
  const browsing = { among: () => page.filter((it) => canView(it.file)), locate };
  const pictures = month.filter(hasPreview).map((it) => h("li.tile", photo(it, it.file, browsing)));
  const others = month.filter((it) => !hasPreview(it));
  return [pictures.length > 0 && h("ul.tiles", pictures), others.length > 0 && lines(others, locate)];
}

/** @param {WithFile[]} month @param {(message: Message) => unknown} locate */
function lines(month, locate) {
  const line = (/** @type {WithFile} */ message) =>
    h(
      "li.item",
      h(
        "div.item-text",
        attachment(message, message.file),
        h("div.hint", `${author(message)} · ${dateAndTime(timeOf(message))}`),
      ),
      iconButton("chat", "Show in chat", () => locate(message)),
    );
  return h("ul.items", month.map(line));
}

// Turns a window of messages into rows, and keeps the rows that have not changed.

/** @import { Child, Highlights, Message } from "../types.js" */
/** @import { MessageContext } from "./message.js" */
import { messageKey } from "../api.js";
import { count, dayName, isMine, isOnMySide, list, nameIn, timeOf } from "../format.js";
import { isBlocked, naming } from "../live.js";
import { arrange, fill, h } from "../ui/dom.js";
import { hasPreview } from "./attachment.js";
import { mentionsIn } from "./mentions.js";
import { albumContent, messageContent, tileContent } from "./message.js";

/** Messages this close together, by one person, are drawn as one run. */
const RUN_MS = 3 * 60_000;

/**
 * An element, and what it was last drawn from.
 * @typedef {object} Row
 * @property {HTMLElement} element
 * @property {Message} [message]
 * @property {Highlights} [highlights]
 * @property {string} [setting]
 * @property {Set<string>} [members]
 * @property {string} [drawn]
 * @property {Message[]} [album] For a tile, the photos of its album.
 */

export class Rows {
  element = h("div.rows");
  /** The first unread message, and how many there were if that is known. @type {{ key: string, count?: number } | null} */
  unread = null;
  /** @type {{ key?: string, highlights?: Highlights }} */
  hit = {};
  /** @type {Map<string, Row>} */
  #rows = new Map();
  /** While it draws, the rows of the drawing before. @type {Map<string, Row>} */
  #earlier = new Map();
  #context;

  /** @param {MessageContext} context */
  constructor(context) {
    this.#context = context;
  }

  /** The messages' elements, oldest first. */
  all() {
    return /** @type {HTMLElement[]} */ ([...this.element.querySelectorAll("article")]);
  }

  /** @param {string} key A message's key. */
  elementOf(key) {
    return this.#rows.get(key)?.element;
  }

  /** @param {Element} element */
  messageOf(element) {
    return this.#rows.get(/** @type {HTMLElement} */ (element).dataset.key ?? "")?.message;
  }

  /** @param {Message[]} messages */
  draw(messages) {
    this.#earlier = this.#rows;
    this.#rows = new Map();
    const { unread } = this;
    const lastSeen = messages.findLast((it) => isOnMySide(it) && it.kind !== "event" && it.seen_by?.length);
    const lastEvent = messages.findLast((it) => it.kind === "event");
    const advice = this.#context.advice();
    /** @type {HTMLElement[]} */
    const elements = [];
    const addLine = (/** @type {string} */ key, /** @type {string} */ selector, /** @type {string} */ words) =>
      elements.push(this.#keep(`${selector} ${key} ${words}`, () => h(selector, words)).element);

    const bubbles = intoBubbles(messages, unread?.key);
    bubbles.forEach((bubble, at) => {
      const [first] = bubble;
      const before = bubbles[at - 1]?.at(-1);
      const after = bubbles[at + 1]?.[0];
      const key = messageKey(first);
      if (!before || !isSameDay(before, first)) addLine(key, "h2.day", dayName(timeOf(first)));
      if (unread?.key === key) {
        addLine("", "p.unread-line", unread.count ? count(unread.count, "unread message") : "Unread messages");
      }

      const element = bubble.length > 1 ? this.#album(first, bubble) : this.#single(first);
      const classes = {
        mine: isOnMySide(first),
        event: first.kind === "event",
        first: !isSameRun(before, first) || unread?.key === key,
        last: !isSameRun(bubble.at(-1), after) || (after !== undefined && unread?.key === messageKey(after)),
      };
      for (const [name, isOn] of Object.entries(classes)) element.classList.toggle(name, isOn);
      elements.push(element);
      if (advice && first === lastEvent) elements.push(advice);
      if (lastSeen && bubble.includes(lastSeen)) {
        addLine("", "p.seen", this.#context.isGroup() ? `Seen by ${readers(lastSeen)}` : "Seen");
      }
    });
    arrange(this.element, elements);
    this.#earlier = new Map();
  }

  /** @param {string} key @param {() => HTMLElement} make */
  #keep(key, make) {
    const row = this.#earlier.get(key) ?? { element: make() };
    this.#rows.set(key, row);
    return row;
  }

  /** A message keeps its row when the server takes it, and when a rollback gives it another sequence. @param {Message} message @param {"message" | "tile"} shape */
  #article(message, shape) {
    const key = messageKey(message);
    if (!this.#earlier.get(key)?.element.classList.contains(shape)) this.#earlier.delete(key);
    const row = this.#keep(key, () => h(`article.${shape}`, { tabindex: -1, "data-key": key }));
    row.element.classList.toggle("hit", this.hit.key === key);
    return row;
  }

  /** @param {Message} message */
  #single(message) {
    const row = this.#article(message, "message");
    this.#fill(row, message, (highlights) => messageContent(message, highlights, this.#context));
    return row.element;
  }

  /** @param {Message} first @param {Message[]} album */
  #album(first, album) {
    const key = messageKey(first);
    const grid = this.#keep(`tiles ${key}`, () => h("div.tiles", { role: "group" })).element;
    grid.ariaLabel = `Album of ${album.length}`;
    const tiles = album.map((message) => {
      const row = this.#article(message, "tile");
      row.album = album;
      this.#fill(row, message, () => tileContent(message, () => row.album ?? [], this.#context));
      return row.element;
    });
    arrange(grid, tiles);
    const frame = this.#keep(`album ${key}`, () => h("div.message.album"));
    this.#fill(frame, first, (highlights) => albumContent(first, grid, highlights, this.#context));
    return frame.element;
  }

  /** @param {Row} row @param {Message} message @param {(highlights: Highlights) => Child} build */
  #fill(row, message, build) {
    const context = this.#context;
    const highlights = this.hit.key === messageKey(message) ? this.hit.highlights : undefined;
    const members = context.members();
    const setting = `${context.isGroup()} ${context.canWrite()} ${isBlocked(message.from_account)} ${naming.value}`;
    const isSameSetting = row.highlights === highlights && row.setting === setting && row.members === members;
    if (row.message === message && isSameSetting) return;
    const isSeen = isMine(message) && Boolean(message.seen_by?.length);
    const quote = message.quote && [message.quote.kind, message.quote.text];
    const mentions = mentionsIn(message.text ?? "", members);
    // Drawing again would drop a selection, so what does not show does not count.
    const drawn = JSON.stringify([{ ...message, seen_by: isSeen, quote }, highlights, setting, mentions]);
    if (drawn !== row.drawn) fill(row.element, build(highlights ?? []));
    Object.assign(row, { message, highlights, setting, members, drawn });
  }
}

/** Each bubble has one message, or the photos of an album. @param {Message[]} messages @param {string} [firstUnread] Its key. */
function intoBubbles(messages, firstUnread) {
  /** @type {[Message, ...Message[]][]} */
  const bubbles = [];
  for (const message of messages) {
    const open = bubbles.at(-1);
    if (open && joinsAlbum(open[0], message) && messageKey(message) !== firstUnread) open.push(message);
    else bubbles.push([message]);
  }
  return bubbles;
}

/** A tile has no room for words, so a photo that comes with any starts a bubble of its own. @param {Message} first @param {Message} next */
function joinsAlbum(first, next) {
  const album = first.file?.album ?? null;
  if (first.imported || next.imported) return false;
  if (album === null || next.file?.album !== album || next.from_account !== first.from_account) return false;
  const hasWords =
    next.text || next.reply_to !== null || next.edited_at || next.unsent_edit || next.forwarded !== first.forwarded;
  const hasCaution = [first, next].some((it) => it.unconfirmed || it.being_deleted);
  return !hasWords && !hasCaution && hasPreview(first) && hasPreview(next) && isSameDay(first, next);
}

/** @param {Message} one @param {Message} other */
const isSameDay = (one, other) => timeOf(one).toDateString() === timeOf(other).toDateString();

/** @param {Message} message */
function readers({ conversation, seen_by }) {
  const names = seen_by ?? [];
  return names.length > 3 ? `${names.length} people` : list(names.map((name) => nameIn(conversation, name)));
}

/** @param {Message | undefined} one @param {Message | undefined} next */
function isSameRun(one, next) {
  if (!one || !next || one.from_account !== next.from_account || one.kind === "event" || next.kind === "event")
    return false;
  if (one.imported?.author !== next.imported?.author) return false;
  const [from, to] = [timeOf(one), timeOf(next)];
  return Math.abs(+to - +from) < RUN_MS && from.getDate() === to.getDate();
}

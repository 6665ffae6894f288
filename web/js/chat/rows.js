// Turns a window of messages into rows, and keeps the rows that have not changed.

/** @import { Highlights, Message } from "../types.js" */
/** @import { MessageContext } from "./message.js" */
import { messageKey } from "../api.js";
import { count, dayName, isMine, list, timeOf } from "../format.js";
import { isBlocked } from "../live.js";
import { arrange, fill, h } from "../ui/dom.js";
import { messageContent } from "./message.js";

/** Messages this close together, by one person, are drawn as one run. */
const RUN_MS = 3 * 60_000;

/** @typedef {{ element: HTMLElement, message?: Message, highlights?: Highlights, setting?: string, drawn?: string }} Row */

export class Rows {
  element = h("div.rows");
  /** The first unread message, and how many there were if that is known. @type {{ key: string, count?: number } | null} */
  unread = null;
  /** @type {{ key?: string, highlights?: Highlights }} */
  hit = {};
  /** @type {Map<string, Row>} */
  #rows = new Map();
  #context;

  /** @param {MessageContext} context */
  constructor(context) {
    this.#context = context;
  }

  /** The messages' elements, oldest first. */
  all() {
    return /** @type {HTMLElement[]} */ ([...this.element.querySelectorAll(":scope > article")]);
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
    const [earlier, isGroup] = [this.#rows, this.#context.isGroup()];
    this.#rows = new Map();
    const keep = (/** @type {string} */ key, /** @type {() => HTMLElement} */ make) => {
      const row = earlier.get(key) ?? { element: make() };
      this.#rows.set(key, row);
      return row;
    };
    const lastSeen = messages.findLast((it) => isMine(it) && it.kind !== "event" && it.seen_by?.length);
    messages.forEach((message, at) => {
      const [before, after, time] = [messages[at - 1], messages[at + 1], timeOf(message)];
      // A message keeps its row when the server takes it, and when a rollback gives it another sequence.
      const key = messageKey(message);
      if (!before || timeOf(before).toDateString() !== time.toDateString()) {
        const day = dayName(time);
        keep(`${day} ${key}`, () => h("h2.day", day));
      }
      const { unread } = this;
      if (unread?.key === key) {
        const words = unread.count ? count(unread.count, "unread message") : "Unread messages";
        keep(words, () => h("p.unread-line", words));
      }

      const row = keep(key, () => h("article", { tabindex: -1, "data-key": key }));
      this.#fill(row, message);
      const classes = {
        message: true,
        mine: isMine(message),
        event: message.kind === "event",
        first: !isSameRun(before, message) || unread?.key === key,
        last: !isSameRun(message, after) || (after !== undefined && unread?.key === messageKey(after)),
        hit: this.#isHit(message),
      };
      for (const [name, isOn] of Object.entries(classes)) row.element.classList.toggle(name, isOn);
      if (message === lastSeen) {
        const words = isGroup ? `Seen by ${readers(message.seen_by ?? [])}` : "Seen";
        keep(`seen ${words}`, () => h("p.seen", words));
      }
    });
    arrange(
      this.element,
      [...this.#rows.values()].map((row) => row.element),
    );
  }

  /** @param {Message} message */
  #isHit(message) {
    return this.hit.key === messageKey(message);
  }

  /** @param {Row} row @param {Message} message */
  #fill(row, message) {
    const highlights = this.#isHit(message) ? this.hit.highlights : undefined;
    const setting = `${this.#context.isGroup()} ${this.#context.canWrite()} ${isBlocked(message.from_account)}`;
    if (row.message === message && row.highlights === highlights && row.setting === setting) return;
    const isSeen = isMine(message) && Boolean(message.seen_by?.length);
    const quote = message.quote && [message.quote.kind, message.quote.text];
    // Drawing again would drop a selection, so what does not show does not count.
    const drawn = JSON.stringify([{ ...message, seen_by: isSeen, quote }, highlights, setting]);
    if (drawn !== row.drawn) fill(row.element, messageContent(message, highlights ?? [], this.#context));
    Object.assign(row, { message, highlights, setting, drawn });
  }
}

/** @param {string[]} names */
const readers = (names) => (names.length > 3 ? `${names.length} people` : list(names));

/** @param {Message | undefined} one @param {Message | undefined} next */
function isSameRun(one, next) {
  if (!one || !next || one.from_account !== next.from_account || one.kind === "event" || next.kind === "event")
    return false;
  const [from, to] = [timeOf(one), timeOf(next)];
  return Math.abs(+to - +from) < RUN_MS && from.getDate() === to.getDate();
}

// Scrolling: loads what comes into reach, and holds the view still while rows come and go.

/** @import { Highlights, Message, MessageRef, Tail } from "../types.js" */
/** @import { MessageContext } from "./message.js" */
import { call, messageKey, reference, subscribe } from "../api.js";
import { succession } from "../cell.js";
import { dayName, timeOf } from "../format.js";
import { briefly } from "../patience.js";
import { button, fill, h, iconButton, moveFocus } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { Rows } from "./rows.js";
import { Reading } from "./unread.js";
import { isSent, MessageWindow, MOST_HELD, PAGE } from "./window.js";

/** How near an end of the window the view may come before more is loaded, in pixels. */
const REACH = 1000;
const AT_BOTTOM = 24;
/** A row is in view once this much of it shows, in pixels. */
const LEAST_SHOWN = 20;
const DAY_SHOWN_MS = 1200;
/** While the window slides, its subscription is renewed no more often than this. */
const WATCH_AFTER_MS = 500;

export class Timeline {
  #start = h("div.timeline-start");
  #day = h("div.floating-day", { "aria-hidden": "true" });
  #toBottom = iconButton("down", "Go to the newest message", () => this.showNewest());
  #skipped = h(
    "div.skipped",
    { hidden: true },
    button([icon("send"), "Unread messages above"], () => this.showUnread(), "small"),
    button("Mark as read", () => call("mark_read", { chat: this.#chat }), "small"),
  );
  /** Whether the view is at the end, and stays there as messages arrive. */
  #isFollowing = true;
  /** Whether the user went there past unread messages, and so is not to be taken back to them. */
  #hasSkipped = true;
  #lastTop = 0;
  /** Loads happen one at a time, in the order asked. */
  #queue = Promise.resolve();
  #waiting = 0;
  #dayTimer = 0;
  /** The first message and the length of the window that is being watched. */
  #watched = "";
  #watchTimer = 0;
  #nextWatchLife;
  #life;
  #chat;
  #context;
  #window;
  #rows;
  #scroller;
  #reading;

  /** @param {string} chat @param {MessageContext} context @param {Node} footer @param {AbortSignal} life */
  constructor(chat, context, footer, life) {
    this.#chat = chat;
    this.#context = context;
    this.#life = life;
    this.#nextWatchLife = succession(life);
    this.#window = new MessageWindow(chat);
    this.#rows = new Rows(context);
    this.#reading = new Reading(chat);
    const content = h("div.timeline-content", this.#start, this.#rows.element, footer);
    const listeners = {
      onscroll: () => this.#scrolled(),
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.#key(event),
    };
    this.#scroller = h("section.timeline", { tabindex: 0, "aria-label": "Messages", ...listeners }, content);
    this.#toBottom.classList.add("to-bottom");
    this.#toBottom.hidden = true;
    this.element = h("div.timeline-frame", this.#scroller, this.#day, this.#skipped, this.#toBottom);
    const resizes = new ResizeObserver(() => {
      this.#letGoIfScrolled();
      if (this.#isFollowing) this.#scrollToBottom();
      this.#read();
    });
    [content, this.#scroller].forEach((it) => resizes.observe(it));
    life.addEventListener("abort", () => resizes.disconnect());
    // What is in view counts as seen when the user comes back to the tab, or closes a dialog.
    addEventListener("focus", () => this.#read(), { signal: life });
    for (const type of ["visibilitychange", "close"]) {
      document.addEventListener(type, () => this.#read(), { capture: true, signal: life });
    }
  }

  /** Goes to the first unread message, or else to the newest. @param {number} [count] How many are unread, if that is known. */
  showUnread(count) {
    /** @type {MessageRef | null | undefined} */
    let first;
    return this.#load(
      async () => {
        // A chat that has not begun has none, and one that cannot be fetched now is offered above the view later.
        if (count !== 0) first = await briefly(call("first_unread", { chat: this.#chat })).catch(() => null);
        if (!first) await this.#window.loadNewest();
        else if (!this.#window.holds(first)) await this.#window.loadAround(first);
      },
      () => (this.#rows.unread = first ? { key: messageKey(first), count } : null),
      () => {
        this.#scrollToBottom();
        this.#rows.element.querySelector(".unread-line")?.scrollIntoView({ block: "start" });
        this.#isFollowing = true;
        this.#hasSkipped = !first && typeof this.#reading.firstUnread === "number";
      },
    );
  }

  showNewest() {
    return this.#load(
      () => this.#window.loadNewest(),
      () => this.#noteSkip(),
      () => this.#scrollToBottom(),
    );
  }

  /** For when something that the rows show has changed, other than their messages. */
  redraw() {
    if (this.#window.messages.length > 0) this.#load(() => {});
  }

  #noteSkip() {
    this.#hasSkipped = this.#reading.firstUnread !== null;
  }

  /** Shows a message among its neighbours. @param {MessageRef} message @param {Highlights} [highlights] */
  show(message, highlights) {
    const key = messageKey(message);
    return this.#load(
      () => this.#window.holds(message) || this.#window.loadAround(message),
      () => (this.#rows.hit = { key, highlights }),
      () => this.#centre(this.#rows.elementOf(key)),
    );
  }

  showBeginning() {
    return this.#load(
      () => this.#window.loadAround(null),
      () => (this.#rows.hit = {}),
      () => this.#centre(this.#rows.all()[0]),
    );
  }

  /** @param {HTMLElement | undefined} row */
  #centre(row) {
    this.#noteSkip();
    (row?.querySelector("mark") ?? row)?.scrollIntoView({ block: "center" });
    row?.focus({ preventScroll: true });
  }

  /** For the user's own message, which they expect to see. */
  follow() {
    this.#rows.unread = null;
    this.#noteSkip();
    if (!this.#window.isLive) return this.showNewest();
    this.#isFollowing = true;
    this.#draw();
  }

  /** The tail covers only the newest messages. This keeps the rest of the window current. */
  #watchWindow() {
    const [first] = this.#window.messages;
    const limit = this.#window.messages.length;
    const wanted = first ? `${messageKey(first)} ${limit}` : "";
    if (wanted === this.#watched) return;
    this.#watched = wanted;
    // What is still on its way is about another window.
    this.#nextWatchLife();
    if (this.#watchTimer === 0) this.#watchTimer = setTimeout(() => this.#subscribe(), WATCH_AFTER_MS);
  }

  #subscribe() {
    this.#watchTimer = 0;
    const [first] = this.#window.messages;
    const limit = this.#window.messages.length;
    if (!first || this.#life.aborted) return;
    const life = this.#nextWatchLife();
    subscribe(
      "watch_history",
      { chat: this.#chat, from: reference(first), limit },
      life,
      (stretch) => this.#load(() => life.aborted || this.#window.takeStretch(stretch, limit)),
      (error) => error.code === "not_found" && this.#load(() => this.#window.dropIfGone(first, error)),
    );
  }

  /** In turn with loads, so that neither undoes the other. @param {Tail} tail */
  async takeTail(tail) {
    await this.#load(() => {
      this.#reading.firstUnread = tail.first_unread;
      if (tail.first_unread === null) this.#hasSkipped = false;
      this.#window.takeTail(tail, this.#isFollowing);
    });
    // More has arrived than the user has seen go by, as in a tab that was hidden.
    if (this.#isFollowing && !this.#hasSkipped && !this.#skipped.hidden) {
      this.#hasSkipped = true;
      await this.showUnread();
    }
  }

  /** Oldest first. */
  #rowsInView() {
    const { top, bottom } = this.#scroller.getBoundingClientRect();
    const rows = [];
    const all = this.#rows.all();
    const first = this.#firstInView(all);
    for (const row of first ? all.slice(all.indexOf(first)) : []) {
      const box = row.getBoundingClientRect();
      if (box.top > bottom - LEAST_SHOWN) break;
      if (box.bottom > top + LEAST_SHOWN) rows.push(row);
    }
    return rows;
  }

  #read() {
    if (this.#life.aborted) return;
    // Nothing in a request is read, and marking it so would accept it.
    if (this.#context.isRequest()) {
      this.#skipped.hidden = true;
      return;
    }
    const inView = /** @type {Message[]} */ (this.#rowsInView().map((row) => this.#rows.messageOf(row)));
    this.#skipped.hidden = !this.#reading.look(this.#window.messages, inView.filter(isSent));
  }

  /** @param {() => unknown} load @param {() => unknown} [prepare] @param {() => unknown} [place] Moves the view. */
  #load(load, prepare, place) {
    this.#waiting += 1;
    const done = this.#queue.then(async () => {
      try {
        this.#letGoIfScrolled();
        await load();
      } finally {
        this.#waiting -= 1;
      }
      this.#letGoIfScrolled();
      prepare?.();
      this.#draw();
      place?.();
      this.#watchWindow();
      this.#look();
    });
    this.#queue = done.catch(() => {});
    return done;
  }

  #draw() {
    const anchor = this.#firstInView();
    const top = anchor?.getBoundingClientRect().top ?? 0;
    const { messages, unsent, hasOlder, isCutShort, isLive } = this.#window;
    const hadFocus = this.#rows.element.contains(document.activeElement);
    this.#rows.draw([...messages, ...unsent]);
    if (hadFocus && !this.#scroller.contains(document.activeElement)) this.#scroller.focus({ preventScroll: true });
    const start = isCutShort
      ? "Older messages are on the server, which cannot be reached."
      : "End-to-end encrypted. The server cannot read this chat.";
    fill(this.#start, hasOlder ? h("span.spinner") : [icon(isCutShort ? "alert" : "lock"), start]);
    if (this.#isFollowing && isLive) return this.#scrollToBottom();
    // Where the browser has held the view by itself, this is zero and leaves a glide undisturbed.
    const drift = anchor?.isConnected ? anchor.getBoundingClientRect().top - top : 0;
    if (Math.abs(drift) >= 1) this.#scroller.scrollTop += drift;
  }

  #firstInView(rows = this.#rows.all()) {
    const { top } = this.#scroller.getBoundingClientRect();
    // By halving, since this runs at every frame of a scroll.
    let [low, high] = [0, rows.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((rows[middle]?.getBoundingClientRect().bottom ?? 0) > top) high = middle;
      else low = middle + 1;
    }
    return rows[low];
  }

  #scrollToBottom() {
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#lastTop = this.#scroller.scrollTop;
  }

  /** A scroll is announced only with the next frame, and what is drawn before that must not undo it. */
  #letGoIfScrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    if (scrollTop < this.#lastTop && scrollHeight - scrollTop - clientHeight >= AT_BOTTOM) this.#isFollowing = false;
  }

  #scrolled() {
    this.#look();
    const first = this.#firstInView();
    const message = first && this.#rows.messageOf(first);
    const day = message ? dayName(timeOf(message)) : "";
    // Even the same text would have the page laid out and painted again, at every frame.
    if (this.#day.textContent !== day) this.#day.textContent = day;
    this.#day.classList.toggle("shown", !this.#isFollowing && this.#scroller.scrollTop > 100);
    clearTimeout(this.#dayTimer);
    this.#dayTimer = setTimeout(() => this.#day.classList.remove("shown"), DAY_SHOWN_MS);
  }

  #look() {
    if (!this.#scroller.isConnected) return;
    const { scrollTop: above, scrollHeight, clientHeight } = this.#scroller;
    const [below, held] = [scrollHeight - above - clientHeight, this.#window];
    // The end may have moved away within this frame, and only the user's own scroll up lets go of it.
    const isAtEnd = held.isLive && (below < AT_BOTTOM || (this.#isFollowing && above >= this.#lastTop));
    if (isAtEnd && !this.#isFollowing) this.#noteSkip();
    this.#isFollowing = isAtEnd;
    this.#lastTop = above;
    this.#toBottom.toggleAttribute("hidden", held.isLive && below < clientHeight / 2);
    this.#read();
    if (this.#waiting > 0) return;
    // Towards the nearer end only, or a full window of short rows would swing between the two.
    const isFull = held.messages.length > MOST_HELD - PAGE;
    if (held.hasOlder && above < REACH && !(isFull && below < 3 * REACH)) this.#load(() => held.loadOlder());
    else if (!held.isLive && below < REACH) this.#load(() => held.loadNewer());
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const target = /** @type {HTMLElement} */ (event.target);
    if (event.altKey) return;
    if (event.key === "Home") this.showBeginning();
    else if (event.key === "End") this.showNewest().then(() => this.#rows.all().at(-1)?.focus());
    else if (event.key === "Enter" && target.matches("article"))
      /** @type {HTMLElement | null} */ (target.querySelector(".message-menu"))?.click();
    else if (event.key.startsWith("Arrow") && target === this.#scroller) this.#rowsInView().at(-1)?.focus();
    else return moveFocus(event, this.#rows.all());
    event.preventDefault();
  }
}

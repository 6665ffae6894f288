// The open chat: its header, its timeline and its composer.

/** @import { Place } from "../navigation.js" */
/** @import { Message } from "../types.js" */
import { call, messageKey, reference } from "../api.js";
import { author, chatTitle, count, isMine, isNotes, list, summary, timeOf } from "../format.js";
import { findChat, inbox, standing, tail, watchTail } from "../live.js";
import { opened, searching } from "../navigation.js";
import { connectionBanner } from "../sidebar/banners.js";
import { openMenu } from "../ui/dialog.js";
import { avatar, fill, h, iconButton } from "../ui/dom.js";
import { announce } from "../ui/toast.js";
import { composer } from "./composer.js";
import { contactDialog } from "./contact.js";
import { groupDialog } from "./group.js";
import { Timeline } from "./timeline.js";
import { isSent } from "./window.js";

const READ_AFTER_MS = 200;

/** @param {string} ref A chat's id, or `@name`. @param {AbortSignal} life */
export function chatView(ref, life) {
  const chat = () => findChat(ref);
  const who = () => chat() ?? { group: !ref.startsWith("@"), title: ref.startsWith("@") ? ref.slice(1) : "" };
  const showDetails = () => (who().group ? groupDialog(ref) : !isNotes(who()) && contactDialog(who().title));
  const [typing, identity] = [h("div.typing"), h("button.identity", { onclick: showDetails })];
  const left = h("p.left", "You are no longer in this group. You keep what you could read before.");
  const writing = composer(ref, () => timeline.follow());
  const markRead = readMarker(ref, life, () => timeline.newestInView());
  /** @type {Timeline} */
  const timeline = new Timeline(
    ref,
    {
      isGroup: () => who().group,
      reply: (replyTo) => writing.edit({ replyTo }),
      show: (message) => timeline.show(message),

      showDetails,
    },
    typing,
    life,
    markRead,
  );

  const more = (/** @type {HTMLElement} */ anchor) => {
    const known = chat();
    openMenu(anchor, [
      !isNotes(who()) &&
        (who().group ? ["people", "Group details", showDetails] : ["shield", "Safety number", showDetails]),
      known && [
        known.muted ? "bell" : "muted",
        known.muted ? "Unmute" : "Mute",
        () => call("mute", { chat: ref, on: !known.muted }),
      ],
      ["send", "Go to the beginning", () => timeline.showBeginning()],
    ]);
  };
  const back = iconButton("back", "Back to chats", () => {
    opened.set(null);
    /** @type {HTMLElement | null} */ (document.querySelector(".lists .row"))?.focus();
  });
  const search = iconButton("search", "Search this chat", () => searching.set({ chat: chat()?.conversation ?? null }));
  const element = h(
    who().group ? "div.chat.of-group" : "div.chat",
    {
      ondrop: (/** @type {DragEvent} */ event) =>
        event.dataTransfer?.files.length && writing.attach(event.dataTransfer.files),
    },
    h("div.bar", h("span.on-phone", back), h("h1", identity), search, iconButton("more", "Chat menu", more)),
    h("div.on-phone", connectionBanner(life)),
    timeline.element,
    writing.element,
    left,
  );

  inbox.followPart(
    life,
    () => [who().title, chat()?.members.length, chat()?.member],
    () => {
      const detail = who().group ? count(chat()?.members.length ?? 0, "member") : null;
      fill(identity, avatar(who()), h("span", h("bdi", chatTitle(who())), detail && h("span.hint", detail)));
      left.hidden = chat()?.member !== false;
      writing.element.hidden = !left.hidden;
    },
  );
  inbox.follow(life, markRead);

  /** @type {Message | undefined | null} */
  let newest = null;
  const start = () => {
    if (life.aborted) return;
    watchTail(ref, life);
    tail.follow(life, (it) => {
      if (!it) return;
      const last = it.messages.findLast(isSent);
      const isNew = last && newest !== null && last.id !== newest?.id && (!newest || timeOf(last) >= timeOf(newest));
      if (isNew && !isMine(last)) announce(`${author(last)}: ${summary(last)}`);
      newest = last;
      fill(
        typing,
        it.typing.length > 0 && [
          h("span.dots", h("i"), h("i"), h("i")),
          `${list(it.typing)} ${it.typing.length > 1 ? "are" : "is"} typing`,
        ],
      );
      return timeline.takeTail(it);
    });
  };

  let isStarted = false;
  return {
    element,
    is: (/** @type {string} */ other) => other === ref || other === chat()?.conversation,
    /** @param {Place} place */
    async go({ message, highlights }) {
      const wasStarted = isStarted;
      isStarted = true;
      writing.edit({});
      try {
        // While history arrives the count falls short, and would put the line in the wrong place.
        const unread = wasStarted || standing.value?.backfill?.is === "running" ? 0 : chat()?.unread;
        await (message ? timeline.show(message, highlights) : timeline.showNewest(unread));
      } finally {
        // Only now: during a restore, that load has filled any hole among the newest messages.
        if (!wasStarted) start();
      }
    },
  };
}

/**
 * Moves the read marker to what the user has had before their eyes.
 * @param {string} chat @param {AbortSignal} life @param {() => Message | undefined} newestInView
 */
function readMarker(chat, life, newestInView) {
  let [marked, timer] = ["", 0];
  const mark = () => {
    timer = 0;
    if (life.aborted || document.hidden || !document.hasFocus() || !findChat(chat)?.unread) return;
    const message = newestInView();
    if (!message) return;
    // A rollback can move this message, or put others back above it, so only the very same state is skipped.
    const state = `${messageKey(message)} ${message.put_back_at} ${findChat(chat)?.unread}`;
    if (state === marked) return;
    marked = state;
    // A device that was removed can still read, and its banner says so already.
    call("mark_read", { chat, message: reference(message) }).catch(() => {});
  };
  const soon = () => (timer ||= setTimeout(mark, READ_AFTER_MS));
  addEventListener("focus", soon, { signal: life });
  return soon;
}

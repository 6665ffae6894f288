// The open chat: its header, its timeline and its composer.

/** @import { Place } from "../navigation.js" */
/** @import { Child, Message } from "../types.js" */
import { call } from "../api.js";
import { author, chatTitle, count, isMine, isNotes, list, summary, timeOf } from "../format.js";
import { contacts, findChat, inbox, isBlocked, isCutOff, standing, tail, watchTail } from "../live.js";
import { openChat, searching } from "../navigation.js";
import { banners } from "../sidebar/banners.js";
import { today } from "../today.js";
import { openMenu } from "../ui/dialog.js";
import { avatar, button, fill, h, iconButton } from "../ui/dom.js";
import { announce } from "../ui/toast.js";
import { composer } from "./composer.js";
import { contactDialog } from "./contact.js";
import { draftOf } from "./drafts.js";
import { groupDialog } from "./group.js";
import { sendingList } from "./sending.js";
import { Timeline } from "./timeline.js";
import { isSent } from "./window.js";

/** @param {string} ref A chat's id, or `@name`. @param {AbortSignal} life */
export function chatView(ref, life) {
  const chat = () => findChat(ref);
  const who = () => chat() ?? { group: !ref.startsWith("@"), title: ref.startsWith("@") ? ref.slice(1) : "" };
  const showDetails = () => (who().group ? groupDialog(ref) : !isNotes(who()) && contactDialog(who().title));
  const typing = h("div.typing");
  const identity = h("button.identity", { onclick: showDetails });
  const closed = h("div.closed", { role: "status" });
  const draft = draftOf(ref);
  const writing = composer(draft, life, () => timeline.follow());
  const canWrite = () => !writing.element.hidden;
  /** @type {Timeline} */
  const timeline = new Timeline(
    ref,
    {
      isGroup: () => who().group,
      canWrite,
      reply: (replyTo) => writing.edit({ replyTo }),
      show: (message) => timeline.show(message),
      showDetails,
    },
    h("div", sendingList(draft, life), typing),
    life,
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
      Boolean(known?.unread) && ["checks", "Mark as read", () => call("mark_read", { chat: ref })],
      ["send", "Go to the beginning", () => timeline.showBeginning()],
    ]);
  };
  const back = iconButton("back", "Back to chats", () => openChat(null));
  const search = iconButton("search", "Search this chat", () => searching.set({ chat: chat()?.conversation ?? null }));
  const ondrop = (/** @type {DragEvent} */ { dataTransfer }) =>
    canWrite() && dataTransfer?.files.length && writing.attach([...dataTransfer.files]);
  const element = h(
    who().group ? "div.chat.of-group" : "div.chat",
    { ondrop },
    h("div.bar", h("span.on-phone", back), h("h1", identity), search, iconButton("more", "Chat menu", more)),
    h("div.cards.on-phone", banners(life)),
    timeline.element,
    writing.element,
    closed,
  );

  let drawn = "";
  const drawFrame = () => {
    const members = chat()?.members ?? [];
    const blocked = members.filter((it) => isBlocked(it.account)).map((it) => it.name);
    const facts = JSON.stringify([who().title, members.length, chat()?.member, chat()?.blocked, blocked, isCutOff()]);
    if (facts === drawn) return;
    drawn = facts;
    const detail = who().group && count(members.length, "member");
    fill(identity, avatar(who()), h("span", h("bdi", chatTitle(who())), detail && h("span.hint", detail)));
    const reason = whyClosed(chat()?.member !== false, chat()?.blocked ? who().title : undefined);
    fill(closed, reason);
    writing.element.hidden = reason !== null;
    timeline.redraw();
  };
  for (const source of [inbox, contacts, standing]) source.follow(life, drawFrame);
  today.follow(life, () => timeline.redraw());

  let isStarted = false;
  return {
    element,
    is: (/** @type {string} */ other) => other === ref || other === chat()?.conversation,
    /** @param {Place} place */
    async go({ message, highlights }) {
      const wasStarted = isStarted;
      isStarted = true;
      writing.enter();
      try {
        // While history arrives the count falls short.
        const unread = standing.value?.backfill?.is === "running" ? undefined : chat()?.unread;
        await (message ? timeline.show(message, highlights) : timeline.showUnread(unread));
      } finally {
        // Only now: during a restore, that load has filled any hole among the newest messages.
        if (!wasStarted) followTail(ref, timeline, typing, life);
      }
    },
  };
}

/** What stands in the composer's place, if the user cannot write. @param {boolean} isMember @param {string} [blocked] @returns {Child} */
function whyClosed(isMember, blocked) {
  if (isCutOff()) return h("p", "This device can no longer send. You can read and search what it has.");
  if (!isMember) return h("p", "You are no longer in this group. You keep what you could read before.");
  if (!blocked) return null;
  return [
    h("p", `You have blocked ${blocked}. They cannot write to you.`),
    button("Unblock", () => call("block_contact", { name: blocked, on: false }), "small"),
  ];
}

/** @param {string} chat @param {Timeline} timeline @param {HTMLElement} typing @param {AbortSignal} life */
function followTail(chat, timeline, typing, life) {
  if (life.aborted) return;
  /** Null until the first tail has come. @type {Message | undefined | null} */
  let newest = null;
  watchTail(chat, life);
  tail.follow(life, (it) => {
    if (!it) return;
    const last = it.messages.findLast(isSent);
    const isNew = last && newest !== null && last.id !== newest?.id && (!newest || timeOf(last) >= timeOf(newest));
    if (isNew && !isMine(last) && !isBlocked(last.from_account)) announce(`${author(last)}: ${summary(last)}`);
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
}

// The open chat: its header, its timeline and its composer.

/** @import { Place } from "../navigation.js" */
/** @import { Chat, Child, Message } from "../types.js" */
import { call } from "../api.js";
import { author, chatTitle, count, isMine, isNotes, list, nameIn, startOfDay, summary, timeOf } from "../format.js";
import { contacts, findChat, inbox, isBlocked, isCutOff, me, naming, standing, tail, watchTail } from "../live.js";
import { chosenName } from "../names.js";
import { openChat, searching } from "../navigation.js";
import { banners } from "../sidebar/banners.js";
import { dayField } from "../sidebar/filters.js";
import { today } from "../today.js";
import { ask, openMenu } from "../ui/dialog.js";
import { button, fill, h, iconButton } from "../ui/dom.js";
import { avatar } from "../ui/faces.js";
import { announce, toast } from "../ui/toast.js";
import { composer } from "./composer.js";
import { contactDialog } from "./contact.js";
import { draftOf } from "./drafts.js";
import { galleryDialog } from "./gallery.js";
import { groupDialog, needsSecondAdmin, secondAdminNote } from "./group.js";
import { stopPlaying } from "./player.js";
import { sendingList } from "./sending.js";
import { archiveButton, clear, clearButton, requestBar, toggleArchived } from "./tidying.js";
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
  const advice = h("div.advice", secondAdminNote(ref));
  /** @type {Set<string>} */
  let members = new Set();
  /** @type {Timeline} */
  const timeline = new Timeline(
    ref,
    {
      isGroup: () => who().group,
      isRequest: () => Boolean(chat()?.request),
      canWrite,
      members: () => members,
      advice: () => (needsSecondAdmin(chat()) && canWrite() ? advice : null),
      reply: (replyTo) => writing.edit({ replyTo, editing: null }),
      edit: writing.startEditing,
      show: (message) => timeline.show(message),
      showDetails,
    },
    h("div", sendingList(draft, life), typing),
    life,
  );

  const more = (/** @type {HTMLElement} */ anchor) => {
    const known = chat();
    const isAccepted = known?.request === false;
    openMenu(anchor, [
      !isNotes(who()) &&
        (who().group ? ["people", "Group details", showDetails] : ["shield", "Safety number", showDetails]),
      isAccepted && ["picture", "Photos and files", () => galleryDialog(known.conversation, (it) => timeline.show(it))],
      known && [
        known.muted ? "bell" : "muted",
        known.muted ? "Unmute" : "Mute",
        () => call("mute", { chat: ref, on: !known.muted }),
      ],
      isAccepted && known.unread > 0 && ["checks", "Mark as read", () => call("mark_read", { chat: ref })],
      ["send", "Go to the beginning", () => timeline.showBeginning()],
      known && ["calendar", "Go to a date…", () => goToDate(ref, timeline)],
      known && !isCutOff() && ["archive", known.archived ? "Unarchive" : "Archive", () => toggleArchived(known)],
      known && !isCutOff() && ["trash", "Clear…", () => clear(known)],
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
    const known = chat();
    const { title, member, request, archived, muted, picture, next_admin } = known ?? {};
    const names = known?.members.map((it) => it.name) ?? [];
    const blocked = [known?.blocked, known?.members.map((it) => isBlocked(it.account))];
    const settings = [title, member, request, archived, muted, picture, next_admin];
    const facts = JSON.stringify([settings, names, blocked, isCutOff(), naming.value]);
    if (facts === drawn) return;
    drawn = facts;
    if (names.join() !== [...members].join()) members = new Set(names);
    const isRenamed = !request && !isNotes(who()) && chosenName(who().title);
    const detail = who().group ? count(names.length, "member") : isRenamed && `@${who().title}`;
    fill(identity, avatar(who()), h("span", h("bdi", chatTitle(who())), detail && h("span.hint", detail)));
    const reason = whyClosed(known);
    const hadFocus = closed.contains(document.activeElement);
    fill(closed, reason);
    writing.element.hidden = reason !== null;
    if (reason !== null) writing.stopRecording();
    else if (hadFocus) writing.enter();
    timeline.redraw();
  };
  for (const source of [inbox, contacts, standing, naming]) source.follow(life, drawFrame);
  today.follow(life, () => timeline.redraw());
  life.addEventListener("abort", stopPlaying);
  closeOnceCleared(ref, life);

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

/** A chat that was cleared, here or on another device, may leave the inbox. @param {string} ref @param {AbortSignal} life */
function closeOnceCleared(ref, life) {
  let wasListed = false;
  inbox.follow(life, (chats) => {
    if (findChat(ref)) wasListed = true;
    else if (chats && wasListed) openChat(null);
  });
}

/** @param {string} chat @param {Timeline} timeline */
async function goToDate(chat, timeline) {
  const day = dayField("Date", "", true);
  /** @type {Message | null} */
  let found = null;
  const isAnswered = await ask("Go to a date", day.element, { submit: "Go" }, async () => {
    const time = startOfDay(day.input.value);
    found = await call("message_at", { chat, time: time.toISOString() });
    if (!found) toast("This chat has no messages.");
    else if (timeOf(found) < time) toast("Nothing was written on or after that day. This is the newest message.");
  });
  if (isAnswered && found) await timeline.show(found);
}

/** What stands in the composer's place, if the user cannot write. @param {Chat | undefined} chat @returns {Child} */
function whyClosed(chat) {
  if (isCutOff()) return h("p", "This device can no longer send. You can read and search what it has.");
  if (me()?.reader) return h("p", "An heir reads and searches, and cannot write.");
  if (!chat) return null;
  if (!chat.member) {
    const putAway = h("div.buttons.centred", archiveButton(chat), clearButton(chat));
    return [h("p", "You are no longer in this group. You keep what you could read before."), putAway];
  }
  if (!chat.blocked) return chat.request ? requestBar(chat) : null;
  const blocked = chat.title;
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
        `${list(it.typing.map((name) => nameIn(findChat(chat)?.conversation ?? "", name)))} ${it.typing.length > 1 ? "are" : "is"} typing`,
      ],
    );
    return timeline.takeTail(it);
  });
}

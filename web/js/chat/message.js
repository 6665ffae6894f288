// One message's bubble, and the tile that a photo gets in an album.

/** @import { Attachment, Child, Highlights, Message, MessageRef, Sent } from "../types.js" */
import { call, reference } from "../api.js";
import { author, clock, dateAndTime, isMine, isOnMySide, summary, timeOf } from "../format.js";
import { isBlocked } from "../live.js";
import { button, forScreenReaders, h, iconButton, portrait, tinted } from "../ui/dom.js";
import { face } from "../ui/faces.js";
import { icon } from "../ui/icons.js";
import { linked } from "../ui/text.js";
import { explain } from "../ui/toast.js";
import { onMenuGesture } from "../ui/touch.js";
import { canAnswer, details, messageMenu } from "./actions.js";
import { attachment, photo } from "./attachment.js";
import { claimedFace, claimedName, importedMark, importedNotes } from "./imported.js";
import { mentionsIn } from "./mentions.js";
import { pickReaction, reactionChips } from "./reactions.js";
import { isSent } from "./window.js";

const FEW_EMOJI = /^\p{RGI_Emoji}{1,3}$/v;

/**
 * What a message needs of its chat.
 * @typedef {object} MessageContext
 * @property {() => boolean} isGroup
 * @property {() => boolean} isRequest
 * @property {() => boolean} canWrite
 * @property {() => Set<string>} members Their names. It is the same set for as long as they are the same.
 * @property {() => HTMLElement | null} advice What to say below the newest change to the group.
 * @property {(message: Message) => unknown} edit
 * @property {(message: Sent) => unknown} reply
 * @property {(message: MessageRef) => unknown} show
 * @property {() => unknown} showDetails
 */

/** @param {Message} message @param {Highlights} highlights @param {MessageContext} context */
export function messageContent(message, highlights, context) {
  if (message.kind === "event")
    return h("p", icon("people"), summary(message), message.unconfirmed && " (unconfirmed)");
  const bubble = bubbleOf(message, message.file && attachment(message, message.file), highlights, context);
  const reactions = reactionsOf(message, context);
  if (reactions) bubble.append(reactions);
  const canRespond = isSent(message) && canAnswer(message) && context.canWrite();
  const tools = [
    canRespond && iconButton("smile", "React", () => pickReaction(message)),
    canRespond && iconButton("reply", "Reply", () => context.reply(message)),
    menuButton(message, bubble, context),
  ];
  // Enter on the row opens the menu, so Tab need not stop at every tool of every message.
  for (const tool of tools) if (tool) tool.tabIndex = -1;
  return [authorsFace(message, context), bubble, h("div.tools", tools), failure(message, context)];
}

/** An album has the caption and the time of its first photo. @param {Message} first @param {HTMLElement} tiles @param {Highlights} highlights @param {MessageContext} context */
export function albumContent(first, tiles, highlights, context) {
  return [authorsFace(first, context), bubbleOf(first, tiles, highlights, context), failure(first, context)];
}

/** Each photo of an album is a message, with a menu and reactions of its own. @param {Message} message @param {() => Message[]} album @param {MessageContext} context */
export function tileContent(message, album, context) {
  const picture = photo(message, /** @type {Attachment} */ (message.file), { among: album });
  const menu = menuButton(message, picture, context);
  menu.tabIndex = -1;
  return [picture, menu, message.starred && icon("star", "Starred"), reactionsOf(message, context)];
}

/** @param {Message} message @param {MessageContext} context */
const isNamed = (message, context) => context.isGroup() && !isOnMySide(message);

/** @param {Message} message @param {MessageContext} context */
function authorsFace(message, context) {
  if (!isNamed(message, context)) return null;
  if (message.imported) return claimedFace(message.imported);
  return message.from && !context.isRequest() ? face(message.from) : portrait(message.from ?? "Someone");
}

/** @param {Message} message @param {MessageContext} context */
const reactionsOf = (message, context) => reactionChips(message, context.canWrite(), () => details(message));

/** @param {Message} message @param {Child} media @param {Highlights} highlights @param {MessageContext} context */
function bubbleOf(message, media, highlights, context) {
  const { text, file, imported } = message;
  const hasName = isNamed(message, context);
  const isAlone = !file && message.reply_to === null && !hasName && !message.forwarded;
  const isBare = isAlone && text !== null && text.length < 40 && FEW_EMOJI.test(text);
  const name = author(message) + (hasName && isBlocked(message.from_account) ? " (blocked)" : "");
  const links = context.isRequest() ? [] : (message.links ?? []);
  // What is forwarded or imported was written for other people.
  const mentions = message.forwarded || imported ? [] : mentionsIn(text ?? "", context.members());
  const bubble = h(
    isBare ? "div.bubble.bare" : "div.bubble",
    hasName && imported && claimedName(message, imported),
    hasName && !imported && tinted(message.from ?? "Someone", h("div.author", { "aria-hidden": "true" }, name)),
    forScreenReaders(message.mentions_me ? `${name}, mentioning you: ` : `${name}: `),
    message.forwarded && h("div.forwarded", icon("forward"), "Forwarded"),
    message.reply_to !== null && quote(message, async () => context.show(await quoted(message))),
    importedNotes(message),
    media,
    h(
      "div.said",
      text !== null && h("div.text", { dir: "auto" }, linked(text, links, highlights, mentions)),
      text === null && !file && h("div.text.absent", summary(message), message.meaning && `. ${message.meaning}`),
      facts(message),
    ),
    message.unconfirmed && h("div.caution", icon("alert"), "Unconfirmed: from a device that was later removed"),
    message.being_deleted && h("div.caution", icon("clock"), "Deleting for everyone, once the server is reached"),
  );
  if (message.mentions_me) bubble.classList.add("mentions-me");
  return bubble;
}

/** A right click or a long press on `surface` opens the same menu. @param {Message} message @param {HTMLElement} surface @param {MessageContext} context */
function menuButton(message, surface, context) {
  const menu = iconButton("more", "Message actions", (anchor) => messageMenu(anchor, message, context));
  menu.classList.add("message-menu");
  // The browser's own menu serves a link, and text that is selected.
  const isOurs = (/** @type {Event} */ event) =>
    Boolean(getSelection()?.isCollapsed) && !(/** @type {Element} */ (event.target).closest("a, input"));
  onMenuGesture(surface, isOurs, (point) => messageMenu(surface, message, context, point));
  return menu;
}

/** During a restore it may still have to be fetched. @param {Message} message */
const quoted = (message) =>
  message.quote ?? call("quoted_message", { chat: message.conversation, message: reference(message) });

/** @param {Message} message @param {() => unknown} onclick */
function quote({ quote: original }, onclick) {
  return h(
    "button.quote",
    { onclick },
    forScreenReaders("In reply to "),
    original ? quoteParts(original) : h("i", "An earlier message that is not on this device"),
  );
}

/** @param {Message} message */
export const quoteParts = (message) => [h("strong", author(message)), h("span", { dir: "auto" }, summary(message))];

/** @param {Message} message */
function facts(message) {
  const time = timeOf(message);
  const state = () => {
    if (message.failure || message.unsent_edit?.failure) return icon("alert", "Not sent");
    if (!isSent(message) || message.unsent_edit) return icon("clock", "Sending");
    return message.seen_by?.length ? icon("checks", "Seen") : icon("check", "Sent");
  };
  return h(
    "span.facts",
    message.starred && icon("star", "Starred"),
    (message.edited_at || message.unsent_edit) &&
      h("span", { title: message.edited_at && dateAndTime(message.edited_at) }, "Edited"),
    importedMark(message),
    h("time", { title: dateAndTime(time) }, clock(time)),
    isMine(message) && !message.imported && state(),
  );
}

/** @param {Message} message @param {MessageContext} context */
function failure(message, context) {
  const { id, failure } = message.unsent_edit ?? message;
  if (!failure) return null;
  return h(
    "div.failure",
    { role: "alert" },
    h("p", `${message.unsent_edit ? "Edit not sent" : "Not sent"}. ${explain(failure)}`),
    ["key_changed", "unconfirmed_member", "blocked", "name_released"].includes(failure.error) &&
      button("Review", context.showDetails, "small"),
    button("Retry", () => call("retry", { id }), "small"),
    button("Discard", () => call("cancel", { id }), "small"),
  );
}

// One message's bubble.

/** @import { Highlights, Message, MessageRef, Sent } from "../types.js" */
import { call, reference } from "../api.js";
import { author, clock, dateAndTime, isMine, summary, timeOf } from "../format.js";
import { isBlocked } from "../live.js";
import { button, forScreenReaders, h, iconButton, portrait, tinted } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { linked } from "../ui/text.js";
import { explain } from "../ui/toast.js";
import { onMenuGesture } from "../ui/touch.js";
import { canAnswer, messageMenu } from "./actions.js";
import { attachment } from "./attachment.js";
import { isSent } from "./window.js";

const FEW_EMOJI = /^\p{RGI_Emoji}{1,3}$/v;

/**
 * What a message needs of its chat.
 * @typedef {object} MessageContext
 * @property {() => boolean} isGroup
 * @property {() => boolean} canWrite
 * @property {(message: Sent) => unknown} reply
 * @property {(message: MessageRef) => unknown} show
 * @property {() => unknown} showDetails
 */

/** @param {Message} message @param {Highlights} highlights @param {MessageContext} context */
export function messageContent(message, highlights, context) {
  if (message.kind === "event")
    return h("p", icon("people"), summary(message), message.unconfirmed && " (unconfirmed)");
  const { text, file } = message;
  const isNamed = context.isGroup() && !isMine(message);
  const isBare =
    !file && message.reply_to === null && !isNamed && text !== null && text.length < 40 && FEW_EMOJI.test(text);
  const name = author(message) + (isNamed && isBlocked(message.from_account) ? " (blocked)" : "");
  const bubble = h(
    isBare ? "div.bubble.bare" : "div.bubble",
    isNamed && tinted(author(message), h("div.author", { "aria-hidden": "true" }, name)),
    forScreenReaders(`${name}: `),
    message.reply_to !== null && quote(message, async () => context.show(await quoted(message))),
    file && attachment(message, file),
    h(
      "div.said",
      text !== null && h("div.text", { dir: "auto" }, linked(text, message.links ?? [], highlights)),
      text === null && !file && h("div.text.absent", summary(message), message.meaning && `. ${message.meaning}`),
      facts(message),
    ),
    message.unconfirmed && h("div.caution", icon("alert"), "Unconfirmed: from a device that was later removed"),
    message.being_deleted && h("div.caution", icon("clock"), "Deleting for everyone, once the server is reached"),
  );
  const menu = iconButton("more", "Message actions", (anchor) => messageMenu(anchor, message, context));
  const canReply = isSent(message) && canAnswer(message) && context.canWrite();
  const reply = canReply && iconButton("reply", "Reply", () => context.reply(message));
  menu.classList.add("message-menu");
  // Enter on the row opens the menu, so Tab need not stop twice at every message.
  for (const tool of [menu, reply]) if (tool) tool.tabIndex = -1;
  // The browser's own menu serves a link, and text that is selected.
  const isOurs = (/** @type {Event} */ event) =>
    Boolean(getSelection()?.isCollapsed) && !(/** @type {Element} */ (event.target).closest("a"));
  onMenuGesture(bubble, isOurs, (point) => messageMenu(bubble, message, context, point));
  return [isNamed && portrait(author(message)), bubble, h("div.tools", reply, menu), failure(message, context)];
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
    if (message.failure) return icon("alert", "Not sent");
    if (!isSent(message)) return icon("clock", "Sending");
    return message.seen_by?.length ? icon("checks", "Seen") : icon("check", "Sent");
  };
  return h(
    "span.facts",
    message.starred && icon("star", "Starred"),
    h("time", { title: dateAndTime(time) }, clock(time)),
    isMine(message) && state(),
  );
}

/** @param {Message} message @param {MessageContext} context */
function failure({ id, failure }, context) {
  if (!failure) return null;
  return h(
    "div.failure",
    { role: "alert" },
    h("p", `Not sent. ${explain(failure)}`),
    ["key_changed", "unconfirmed_member", "blocked"].includes(failure.error) &&
      button("Review", context.showDetails, "small"),
    button("Retry", () => call("retry", { id }), "small"),
    button("Discard", () => call("cancel", { id }), "small"),
  );
}

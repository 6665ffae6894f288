// Sending a copy of a message to other chats.

/** @import { ChatHeading, Message } from "../types.js" */
import { call, reference, refusal, Refusal } from "../api.js";
import { chatTitle, count, isCalled, quoted, summary } from "../format.js";
import { findChat, inbox, me } from "../live.js";
import { chosenName } from "../names.js";
import { ask } from "../ui/dialog.js";
import { h, isForInputMethod } from "../ui/dom.js";
import { avatar } from "../ui/faces.js";
import { field } from "../ui/form.js";
import { explain, toast } from "../ui/toast.js";
import { askToOverride } from "./consent.js";
import { withProgress } from "./saving.js";

/** @typedef {{ to: string, chat: ChatHeading }} Target */

/** @param {Message} message */
export const canForward = (message) => ["text", "file"].includes(message.kind) && !message.being_deleted;

/** Requests are left out, since writing to one would accept it. @returns {Target[]} */
function targets() {
  const open = (inbox.value ?? []).filter((chat) => chat.member && !chat.blocked && !chat.request);
  const name = me()?.name ?? "";
  const notes = findChat(`@${name}`) ? [] : [{ to: `@${name}`, chat: { group: false, title: name } }];
  return [...open.map((chat) => ({ to: chat.conversation, chat })), ...notes];
}

/** @param {Message} message */
export async function forwardDialog(message) {
  const filter = field("Find a chat", { required: false, type: "search" });
  const lines = targets().map((target) => {
    const { chat } = target;
    const box = h("input", { type: "checkbox" });
    const detail = chat.group ? "Group" : chosenName(chat.title) && `@${chat.title}`;
    const words = h("span", h("bdi", chatTitle(chat)), " ", h("span.hint", detail));
    return { target, box, element: h("li", h("label.checkbox.person", box, avatar(chat), words)) };
  });
  filter.input.oninput = () => {
    // A ticked chat stays in view, so that nothing goes to one that the user has lost sight of.
    for (const { target, box, element } of lines)
      element.hidden = !box.checked && !isCalled(target.chat, filter.input.value);
  };
  filter.input.onkeydown = (event) => {
    if (event.key !== "Enter" || isForInputMethod(event)) return;
    event.preventDefault();
    lines.find((it) => !it.element.hidden)?.box.focus();
  };
  const chosen = () => lines.filter((it) => it.box.checked).map((it) => it.target);
  const content = [
    h("div.quote.alone", h("span", { dir: "auto" }, summary(message))),
    filter.element,
    h(
      "ul.targets",
      { "aria-label": "Chats" },
      lines.map((it) => it.element),
    ),
    h("p.hint", "The copy is marked as forwarded, and does not name who wrote it."),
  ];
  const isMeant = await ask("Forward", content, { submit: "Forward" }, () => {
    if (chosen().length === 0) throw refusal("bad_input", "tick at least one chat");
  });
  if (!isMeant) return;
  const work = () => forwardToAll(message, chosen());
  await (message.file ? withProgress("Forwarding", message.file.name, work) : work());
}

/** A chat that fails does not hold up the others. @param {Message} message @param {Target[]} chosen */
async function forwardToAll(message, chosen) {
  const askFirst = (/** @type {Event} */ event) => event.preventDefault();
  addEventListener("beforeunload", askFirst);
  const copy = { chat: message.conversation, message: reference(message) };
  const failures = [];
  try {
    for (const { to, chat } of chosen) {
      try {
        if (!(await forwardOne(copy, to, message.file?.name))) return;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        failures.push(`Not forwarded to ${quoted(chatTitle(chat))}. ${explain(error)}`);
      }
    }
  } finally {
    removeEventListener("beforeunload", askFirst);
  }
  toast(failures.join(" ") || `On its way to ${count(chosen.length, "chat")}.`);
}

/**
 * Returns false if the user thought better of it. What they agree to is added to `copy`, so they are asked only once.
 * @param {{ chat: string, message: ReturnType<typeof reference> }} copy @param {string} to @param {string} [fileName]
 * @returns {Promise<boolean>}
 */
async function forwardOne(copy, to, fileName) {
  try {
    await call("forward", { ...copy, to });
    return true;
  } catch (error) {
    const override = await askToOverride(error, fileName);
    return override !== null && forwardOne(Object.assign(copy, override), to, fileName);
  }
}

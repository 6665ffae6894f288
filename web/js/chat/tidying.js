// Answering a request, and putting a chat away: accept, block, archive and clear.

/** @import { Chat } from "../types.js" */
import { call } from "../api.js";
import { chatTitle, quoted } from "../format.js";
import { findChat } from "../live.js";
import { correct, openChat, opened, screen } from "../navigation.js";
import { ask } from "../ui/dialog.js";
import { button, h } from "../ui/dom.js";
import { checkbox } from "../ui/form.js";
import { toast } from "../ui/toast.js";

/** What stands in the composer's place until a request is accepted. It names only accounts. @param {Chat} chat */
export function requestBar(chat) {
  const who = h("strong", chat.invited_by ? `@${chat.invited_by}` : chat.group ? "Someone" : `@${chat.title}`);
  const accept = async () => {
    await call("accept", { chat: chat.conversation });
    if (screen.value.list === "requests") correct({ list: undefined });
  };
  return [
    h("p", who, chat.group ? " added you to this group." : " wants to write to you."),
    h("p.hint", "Until you accept, they get no Seen or profile from you, and links and photos stay closed."),
    h(
      "div.buttons.centred",
      button(chat.group ? "Block and leave…" : "Block…", () => (chat.group ? blockGroup(chat) : blockPerson(chat))),
      archiveButton(chat),
      clearButton(chat),
      button("Accept", accept, "primary"),
    ),
  ];
}

/** @param {Chat} chat */
export const archiveButton = (chat) => button(chat.archived ? "Unarchive" : "Archive", () => toggleArchived(chat));

/** @param {Chat} chat */
export const clearButton = (chat) => button("Clear…", () => clear(chat));

/** @param {Chat} chat */
export async function toggleArchived(chat) {
  await call("archive", { chat: chat.conversation, on: !chat.archived });
  if (chat.archived) return;
  closeIfOpen(chat);
  toast(chat.muted || !chat.member || chat.blocked ? "Archived." : "Archived. It comes back with a new message.");
}

/** @param {Chat} chat */
export function clear(chat) {
  const words = [
    h("p", `Every message and file in ${quoted(chatTitle(chat))} is deleted on all your devices, for good.`),
    h("p.hint", "Other people keep their copies.", chat.group && chat.member && " You stay in the group."),
  ];
  return ask("Clear this chat?", words, { submit: "Clear", look: "danger" }, () =>
    call("clear", { chat: chat.conversation }),
  );
}

/** @param {Chat} chat */
async function blockPerson(chat) {
  const { title: name, conversation } = chat;
  const clearing = checkbox("Clear the chat too", "Its messages are deleted for good. Otherwise it is archived.");
  const words = [h("p", "They can no longer write to you, or add you to a group."), clearing.element];
  const isDone = await ask(`Block @${name}?`, words, { submit: "Block", look: "danger" }, async () => {
    await call("block_contact", { name, on: true });
    if (clearing.input.checked) await call("clear", { chat: conversation });
    else await call("archive", { chat: conversation, on: true });
  });
  if (isDone) closeIfOpen(chat);
}

/** After a failure it can be submitted again, and goes on from where it stopped. @param {Chat} chat */
function blockGroup({ invited_by: name, conversation: chat }) {
  const words = [
    name && h("p", `@${name} can no longer write to you, or add you to a group.`),
    h("p", "You leave this group, and its messages are deleted on all your devices, for good."),
  ];
  return ask(
    name ? `Block @${name} and leave?` : "Leave and clear?",
    words,
    { submit: name ? "Block and leave" : "Leave", look: "danger" },
    async () => {
      if (name) await call("block_contact", { name, on: true });
      if (findChat(chat)?.member) await call("change_group", { chat, change: "leave" });
      await call("clear", { chat });
    },
  );
}

/** The user may have moved on while the call was under way. @param {Chat} chat */
function closeIfOpen({ conversation }) {
  if (findChat(opened.value?.chat ?? "")?.conversation === conversation) openChat(null);
}

// A group's members, and changing them.

/** @import { Chat, GroupChange } from "../types.js" */
import { call } from "../api.js";
import { chatTitle, count, quoted } from "../format.js";
import { contacts, findChat, inbox, isBlocked, me, tail } from "../live.js";
import { membersField } from "../sidebar/new-chat.js";
import { ask, openDialog, openMenu } from "../ui/dialog.js";
import { avatar, button, fill, h, iconButton, portrait } from "../ui/dom.js";
import { field, note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { item } from "../ui/item.js";
import { contactDialog } from "./contact.js";

/** @param {string} id */
export function groupDialog(id) {
  openDialog("Group details", ({ life }) => {
    const element = h("div.stack");
    const shownPart = () => [findChat(id)?.title, findChat(id)?.members.map((it) => [it, isBlocked(it.account)])];
    const draw = () => {
      const chat = findChat(id);
      fill(element, chat && details(chat));
    };
    for (const source of [inbox, contacts]) source.followPart(life, shownPart, draw);
    return element;
  });
}

/** @param {Chat} chat */
function details(chat) {
  const change = (/** @type {GroupChange} */ change) => call("change_group", { chat: chat.conversation, change });
  const isAdmin = chat.members.some((it) => it.account === me()?.account && it.role === "admin");
  const add = async () => {
    const people = membersField(chat.members.map((it) => it.name));
    const content = [people.element, h("p.hint", "They read from now on, and nothing earlier.")];
    await ask("Add people", content, { submit: "Add" }, () => change({ add: people.names() }));
  };
  const rename = () => {
    const title = field("Title", { value: chat.title });
    return ask("Rename the group", title.element, { submit: "Rename" }, () => change({ rename: title.input.value }));
  };
  const leave = () =>
    ask(
      "Leave this group?",
      [
        h("p", `You keep what you have read in ${quoted(chat.title)}.`),
        chat.next_admin &&
          note(
            "warning",
            `You are its only admin, so ${chat.next_admin} takes over. To choose someone else, make them admin first.`,
          ),
      ],
      { submit: "Leave", look: "danger" },
      () => change("leave"),
    );

  const member = (/** @type {Chat["members"][number]} */ { name, account, role }) => {
    const remove = () =>
      ask(
        `Remove ${name}?`,
        h("p", "They keep what they have read, and get nothing new."),
        { submit: "Remove", look: "danger" },
        () => change({ remove: [name] }),
      );
    const accept = () =>
      ask(
        `Accept ${name}?`,
        h("p", "If a device that was later removed added them, nothing is sent here until you accept or remove them."),
        { submit: "Accept" },
        () => call("trust_contact", { name }),
      );
    const menu = (/** @type {HTMLElement} */ anchor) =>
      openMenu(anchor, [
        ["shield", "Safety number", () => contactDialog(name)],
        isAdmin &&
          (role === "admin"
            ? ["key", "Remove as admin", () => change({ demote: [name] })]
            : ["key", "Make admin", () => change({ promote: [name] })]),
        isHeldBack() && ["check", "Accept as a member…", accept],
        isAdmin && ["trash", "Remove from group…", remove],
      ]);
    const isMe = account === me()?.account;
    return item(
      portrait(name),
      isMe ? "You" : name,
      [role === "admin" && "Admin", isBlocked(account) && "Blocked"].filter(Boolean).join(" · "),
      !isMe && iconButton("more", `Actions for ${name}`, menu),
    );
  };
  return [
    h(
      "div.portrait",
      avatar(chat),
      h("h3", h("bdi", chatTitle(chat))),
      h("p.hint", count(chat.members.length, "member")),
    ),
    h(
      "div.buttons.centred",
      isAdmin && [button([icon("plus"), "Add people"], add), button([icon("compose"), "Rename"], rename)],
      chat.member && button("Leave", leave),
    ),
    h("ul.items", chat.members.map(member)),
  ];
}

/** Whether a message in the open chat waits for the user's say on a member. */
const isHeldBack = () => tail.value?.messages.some((it) => it.failure?.error === "unconfirmed_member");

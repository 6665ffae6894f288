// A group's members, title and picture, and changing them. Members are listed with their accounts' names.

/** @import { Chat, GroupChange } from "../types.js" */
import { call } from "../api.js";
import { chatTitle, count, quoted } from "../format.js";
import { contacts, findChat, inbox, isBlocked, me, naming, tail } from "../live.js";
import { chosenName } from "../names.js";
import { membersField } from "../sidebar/new-chat.js";
import { ask, openDialog, openMenu } from "../ui/dialog.js";
import { button, fill, h, iconButton, portrait } from "../ui/dom.js";
import { avatar, face, pictureButton } from "../ui/faces.js";
import { checkbox, choice, field, note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { item } from "../ui/item.js";
import { contactDialog } from "./contact.js";

const WHAT_HISTORY_GIVES =
  "They can read every earlier message and file that you can, whoever wrote it. It cannot be taken back, and everyone sees that you shared it.";

/** @param {Chat} chat */
const isAdminOf = (chat) => chat.members.some((it) => it.account === me()?.account && it.role === "admin");

/** Whether the user is a group's only admin, and has someone to name as a second. @param {Chat | undefined} chat */
export const needsSecondAdmin = (chat) => Boolean(chat?.next_admin && !chat.request && isAdminOf(chat));

/** @param {string} id */
export function secondAdminNote(id) {
  const name = () => {
    const others = findChat(id)?.members.filter((it) => it.role !== "admin") ?? [];
    const { element, input } = choice(
      "Member",
      others.map(({ name }) => [name, [`@${name}`, chosenName(name)].filter(Boolean).join(" · ")]),
    );
    const powers = h("p.hint", "An admin can add and remove people, and share the group’s history with them.");
    return ask("Name a second admin", [element, powers], { submit: "Make admin" }, () =>
      call("change_group", { chat: id, change: { promote: [input.value] } }),
    );
  };
  return [
    h("p", "You are the only admin. If you lose your account, nobody can add or remove people."),
    button("Name a second admin", name, "small"),
  ];
}

/** @param {string} id */
export function groupDialog(id) {
  openDialog("Group details", ({ life }) => {
    const element = h("div.stack");
    const shownPart = () => {
      const { title, picture, request, members } = findChat(id) ?? {};
      return [title, picture, request, naming.value, members?.map((it) => [it, isBlocked(it.account)])];
    };
    const draw = () => {
      const chat = findChat(id);
      fill(element, chat && details(chat));
    };
    for (const source of [inbox, contacts, naming]) source.followPart(life, shownPart, draw);
    return element;
  });
}

/** @param {Chat} chat */
function details(chat) {
  const change = (/** @type {GroupChange} */ change) => call("change_group", { chat: chat.conversation, change });
  const isAdmin = isAdminOf(chat) && !chat.request;
  const add = async () => {
    const people = membersField(chat.members.map((it) => it.name));
    const history = checkbox("Share history", WHAT_HISTORY_GIVES);
    const content = [
      people.element,
      h("p.hint", "They read from now on, and nothing earlier unless you share history."),
      history.element,
    ];
    await ask("Add people", content, { submit: "Add" }, () =>
      change(history.input.checked ? { add_with_history: people.names() } : { add: people.names() }),
    );
  };
  const setPicture = (/** @type {string | null} */ picture) =>
    call("set_group_picture", { chat: chat.conversation, picture });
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
    const share = () =>
      ask(`Share history with @${name}?`, h("p", WHAT_HISTORY_GIVES), { submit: "Share history", look: "danger" }, () =>
        change({ add_with_history: [name] }),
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
        isAdmin && ["clock", "Share history…", share],
        isAdmin &&
          (role === "admin"
            ? ["key", "Remove as admin", () => change({ demote: [name] })]
            : ["key", "Make admin", () => change({ promote: [name] })]),
        isHeldBack() && ["check", "Accept as a member…", accept],
        isAdmin && ["trash", "Remove from group…", remove],
      ]);
    const isMe = account === me()?.account;
    const marks = [isMe && "You", role === "admin" && "Admin", isBlocked(account) && "Blocked"];
    const chosen = !chat.request && chosenName(name);
    return item(
      chat.request ? portrait(name) : face(name),
      [`@${name} `, chosen && h("bdi.hint", chosen)],
      marks.filter(Boolean).join(" · "),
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
      isAdmin && pictureButton("Picture", setPicture),
      isAdmin && chat.picture !== null && button("Remove picture", () => setPicture(null)),
      chat.member && button("Leave", leave),
    ),
    needsSecondAdmin(chat) && note("warning", h("div.advice", secondAdminNote(chat.conversation))),
    h("ul.items", chat.members.map(member)),
  ];
}

/** Whether a message in the open chat waits for the user's say on a member. */
const isHeldBack = () => tail.value?.messages.some((it) => it.failure?.error === "unconfirmed_member");

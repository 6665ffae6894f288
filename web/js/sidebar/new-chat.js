// Starting a chat or a group.

import { call } from "../api.js";
import { chatTitle } from "../format.js";
import { contacts, findChat, me, naming, standing } from "../live.js";
import { answersTo, calledInFull, chosenName } from "../names.js";
import { openChat } from "../navigation.js";
import { ask, openDialog } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { avatar } from "../ui/faces.js";
import { field, form } from "../ui/form.js";
import { icon } from "../ui/icons.js";

const MOST_SUGGESTIONS = 8;

/** Contacts, but for those whose request is unanswered, and under `up` the people in other tabs. */
function knownNames() {
  const pinned = (contacts.value ?? [])
    .filter((it) => !it.blocked && !findChat(`@${it.name}`)?.request)
    .map((it) => it.name);
  const neighbours = standing.value?.local?.names.filter((name) => name !== null) ?? [];
  return [...new Set([...pinned, ...neighbours])].filter((name) => name !== me()?.name).sort();
}

/** @param {string} typed */
const bareName = (typed) => typed.trim().replace(/^@/, "").toLowerCase();

/** Only a name that is new needs the server. @param {string} typed */
export async function writeTo(typed) {
  const known = contacts.value?.find((it) => it.name === bareName(typed));
  const { name, account } = known ?? (await call("contact", { name: typed }));
  const chat = findChat(`@${name}`);
  openChat(chat ? { chat: chat.conversation } : { chat: `@${name}`, person: account });
}

export function newChat() {
  openDialog("New chat", ({ close, life }) => {
    const [name, people] = [field("Name", { hint: "Anyone on your server." }), h("ul.people")];
    const start = async (/** @type {string} */ typed) => {
      await writeTo(typed);
      close();
      document.querySelector("textarea")?.focus();
    };
    const person = (/** @type {string} */ title) =>
      h(
        "li",
        h(
          "button.person",
          { onclick: () => start(title) },
          avatar({ group: false, title }),
          h("bdi", chatTitle({ group: false, title })),
          title !== me()?.name && chosenName(title) && [" ", h("span.hint", `@${title}`)],
        ),
      );
    const suggest = () => {
      const typed = bareName(name.input.value);
      fill(
        people,
        [...knownNames(), me()?.name ?? ""]
          .filter((it) => answersTo(it, typed))
          .slice(0, MOST_SUGGESTIONS)
          .map(person),
      );
    };
    name.input.oninput = suggest;
    for (const source of [contacts, naming]) source.follow(life, suggest);
    const group = button([icon("people"), "New group"], () => (close(), newGroup()));
    return [form(name.element, { submit: "Start chat", beside: group }, () => start(name.input.value)), people];
  });
}

/** A field for several names, with known ones to click. @param {string[]} [except] */
export function membersField(except = []) {
  const { element, input } = field("People", { hint: "Names, with spaces or commas between them." });
  const names = () => input.value.split(/[\s,;，、]+/).filter(Boolean);
  const add = (/** @type {string} */ name) => (input.value = [...new Set([...names(), name])].join(", "));
  const known = knownNames()
    .filter((name) => !except.includes(name))
    .slice(0, 2 * MOST_SUGGESTIONS);
  element.append(
    h(
      "div.suggestions",
      known.map((name) => button([icon("plus"), calledInFull(name)], () => add(name), "small")),
    ),
  );
  return { element, names };
}

export async function newGroup() {
  const [title, members] = [field("Title", { autocapitalize: "sentences" }), membersField()];
  let chat = "";
  const create = async () => {
    chat = (await call("create_group", { title: title.input.value, names: members.names() })).conversation;
  };
  if (await ask("New group", [title.element, members.element], { submit: "Create group" }, create)) openChat({ chat });
}

// Starting a chat or a group.

/** @import { Contact } from "../types.js" */
import { call, subscribe } from "../api.js";
import { chatTitle } from "../format.js";
import { findChat, me, standing } from "../live.js";
import { opened } from "../navigation.js";
import { ask, openDialog } from "../ui/dialog.js";
import { avatar, button, fill, h } from "../ui/dom.js";
import { field, form } from "../ui/form.js";
import { icon } from "../ui/icons.js";

const MOST_SUGGESTIONS = 8;

/** Contacts, and under `up` the people in other tabs. @param {Contact[]} everyone */
function knownNames(everyone) {
  const contacts = everyone.filter((it) => !it.blocked).map((it) => it.name);
  const neighbours = standing.value?.local?.names.filter((name) => name !== null) ?? [];
  return [...new Set([...contacts, ...neighbours])].filter((name) => name !== me()?.name).sort();
}

/** @param {string} typed */
export async function writeTo(typed) {
  const chat = `@${(await call("contact", { name: typed })).name}`;
  opened.set({ chat: findChat(chat)?.conversation ?? chat });
}

export function newChat() {
  openDialog("New chat", ({ close, life }) => {
    /** @type {string[]} */
    let names = [];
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
          chatTitle({ group: false, title }),
        ),
      );
    const suggest = () => {
      const typed = name.input.value.trim().replace(/^@/, "").toLowerCase();
      fill(
        people,
        [...names, me()?.name ?? ""]
          .filter((it) => it.includes(typed))
          .slice(0, MOST_SUGGESTIONS)
          .map(person),
      );
    };
    name.input.oninput = suggest;
    subscribe("watch_contacts", {}, life, (contacts) => {
      names = knownNames(contacts);
      suggest();
    });
    const group = button([icon("people"), "New group"], () => (close(), newGroup()));
    return [form(name.element, { submit: "Start chat", beside: group }, () => start(name.input.value)), people];
  });
}

/** A field for several names, with known ones to click. @param {string[]} [except] */
export async function membersField(except = []) {
  const { element, input } = field("People", { hint: "Names, with spaces or commas between them." });
  const names = () => input.value.split(/[\s,;，、]+/).filter(Boolean);
  const add = (/** @type {string} */ name) => (input.value = [...new Set([...names(), name])].join(", "));
  const known = knownNames(await call("contacts", {}))
    .filter((name) => !except.includes(name))
    .slice(0, 2 * MOST_SUGGESTIONS);
  element.append(
    h(
      "div.suggestions",
      known.map((name) => button([icon("plus"), name], () => add(name), "small")),
    ),
  );
  return { element, names };
}

export async function newGroup() {
  const [title, members] = [field("Title", { autocapitalize: "sentences" }), await membersField()];
  let chat = "";
  const create = async () => {
    chat = (await call("create_group", { title: title.input.value, names: members.names() })).conversation;
  };
  if (await ask("New group", [title.element, members.element], { submit: "Create group" }, create))
    opened.set({ chat });
}

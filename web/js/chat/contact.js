// A person's safety number, and trusting, blocking or nicknaming them. Here they go by their account's name.

/** @import { Contact } from "../types.js" */
import { call } from "../api.js";
import { quoted } from "../format.js";
import { contacts, findPerson, naming } from "../live.js";
import { ask, openDialog } from "../ui/dialog.js";
import { button, fill, h, portrait } from "../ui/dom.js";
import { face } from "../ui/faces.js";
import { field, form, note } from "../ui/form.js";
import { explain } from "../ui/toast.js";

/** @param {Contact} contact */
export const trustLabel = (contact) =>
  contact.blocked ? "Blocked" : contact.changed ? "Identity changed" : contact.verified ? "Verified" : "Not verified";

/** @param {string} digits */
const safetyNumber = (digits) =>
  h(
    "p.safety-number.code",
    digits.split(" ").map((group) => [h("span", group), " "]),
  );

/** It opens with what the device knows, and asks the server meanwhile. @param {string} name A second account under a pinned name is `name~id`. */
export function contactDialog(name) {
  openDialog(`@${name}`, ({ life }) => {
    const profile = h("div.portrait");
    naming.followPart(
      life,
      () => findPerson(name),
      () => fill(profile, profileParts(name)),
    );
    const element = h("div.stack", h("p.hint", "Asking the server…"));
    let drawn = "";
    const draw = (/** @type {Contact} */ contact) => {
      // Drawing the same contact again would lose a number that is half typed.
      if (drawn === JSON.stringify(contact)) return;
      drawn = JSON.stringify(contact);
      fill(element, name.includes("~") ? namesakeDetails(contact, draw) : [profile, details(contact, draw)]);
    };
    contacts.followPart(
      life,
      (all) => all?.find((it) => it.name === name),
      (contact) => contact && draw(contact),
    );
    call("contact", { name }).then(
      // A pinned name's news come through `contacts`, where they cannot be overtaken by an older answer.
      (contact) => drawn || draw(contact),
      (error) => drawn || fill(element, note("problem", explain(error))),
    );
    return element;
  });
}

/** @param {string} name */
function profileParts(name) {
  const { nickname, display_name } = findPerson(name) ?? {};
  const rename = () => {
    const hint = "Only you see it, on all your devices. Leave it empty for none.";
    const { element, input } = field("Nickname", { value: nickname, required: false, autocapitalize: "words", hint });
    return ask(`Your name for @${name}`, element, { submit: "Save" }, () =>
      call("set_nickname", { name, text: input.value.trim() || null }),
    );
  };
  return [
    face(name),
    nickname && h("p", `You call them ${quoted(nickname)}`),
    display_name && h("p", `They call themselves ${quoted(display_name)}`),
    button(nickname ? "Change nickname" : "Add a nickname", rename, "small"),
  ];
}

/** @param {Contact} contact @param {(changed: Contact) => unknown} draw */
function details(contact, draw) {
  const { name } = contact;
  const number = field(`The number that ${name} sees`, {
    inputmode: "numeric",
    dir: "ltr",
    hint: "Get it in person or on a call, not in this chat.",
  });
  const verify = async () => draw(await call("verify_contact", { name, number: number.input.value }));
  const trust = () =>
    ask(
      `Trust this ${name}?`,
      h("p", "They will read what you send from now on."),
      { submit: "Trust", look: "danger" },
      async () => draw(await call("trust_contact", { name })),
    );
  const block = blockButton(contact, draw);
  return [
    h("div.portrait", h("p", { role: "status" }, trustLabel(contact))),
    contact.has_reader && note("warning", `${name}’s heir can read everything that ${name} can, new messages too.`),
    contact.changed && [
      note("problem", `The server shows another identity for ${name}. Nothing is sent to them until you trust it.`),
      contact.new_safety_number && [h("h3", "New safety number"), safetyNumber(contact.new_safety_number)],
      h("div.buttons", button("Trust the new identity", trust, "danger")),
    ],
    h("h3", "Safety number"),
    safetyNumber(contact.safety_number),
    contact.verified
      ? [note("good", `You have compared this number with ${name}.`), h("div.buttons", block)]
      : [
          h("p.hint", `If ${name} sees the same number, nobody is between you.`),
          form(number.element, { submit: "Verify", beside: block }, verify),
        ],
  ];
}

/** @param {Contact} contact @param {(changed: Contact) => unknown} draw */
function namesakeDetails(contact, draw) {
  const known = contact.name.replace(/~.*/, "");
  const trust = () =>
    ask(
      `Write to ${contact.name} too?`,
      h("p", `They will read what you send to the groups that they are in. The name ${known} keeps its meaning.`),
      { submit: "Trust", look: "danger" },
      async () => draw(await call("trust_contact", { name: contact.name })),
    );
  const other = `${contact.name} is not the account that you know as ${known}.`;
  return [
    contact.changed ? note("problem", `${other} Nothing is sent to them.`) : note("warning", other),
    h("div.portrait", portrait(contact.name), h("p", { role: "status" }, trustLabel(contact))),
    h("h3", "Their safety number"),
    safetyNumber(contact.safety_number),
    h(
      "div.buttons",
      button(`About ${known}`, () => contactDialog(known)),
      contact.changed && button("Trust this one too", trust),
      blockButton(contact, draw),
    ),
  ];
}

/** @param {Contact} contact @param {(changed: Contact) => unknown} draw */
function blockButton({ name, blocked }, draw) {
  const toggle = async () => draw(await call("block_contact", { name, on: !blocked }));
  return Object.assign(button(blocked ? "Unblock" : "Block", toggle), { name: "block" });
}

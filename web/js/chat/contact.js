// A person's safety number, and trusting or blocking them.

/** @import { Contact } from "../types.js" */
import { call } from "../api.js";
import { contacts } from "../live.js";
import { ask, openDialog } from "../ui/dialog.js";
import { button, fill, h, portrait } from "../ui/dom.js";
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
  openDialog(name, ({ life }) => {
    const element = h("div.stack", h("p.hint", "Asking the server…"));
    let drawn = "";
    const draw = (/** @type {Contact} */ contact) => {
      // Drawing the same contact again would lose a number that is half typed.
      if (drawn === JSON.stringify(contact)) return;
      drawn = JSON.stringify(contact);
      fill(element, name.includes("~") ? namesakeDetails(contact, draw) : details(contact, draw));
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
    h("div.portrait", portrait(name), h("p", { role: "status" }, trustLabel(contact))),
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
  return [
    note("problem", `${contact.name} is not the account that you know as ${known}. Nothing is sent to them.`),
    h("div.portrait", portrait(contact.name), h("p", { role: "status" }, trustLabel(contact))),
    h("h3", "Their safety number"),
    safetyNumber(contact.safety_number),
    h(
      "div.buttons",
      button(`About ${known}`, () => contactDialog(known)),
      blockButton(contact, draw),
    ),
  ];
}

/** @param {Contact} contact @param {(changed: Contact) => unknown} draw */
function blockButton({ name, blocked }, draw) {
  const toggle = async () => draw(await call("block_contact", { name, on: !blocked }));
  return Object.assign(button(blocked ? "Unblock" : "Block", toggle), { name: "block" });
}

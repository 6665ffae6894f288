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
  contact.changed ? "Identity changed" : contact.blocked ? "Blocked" : contact.verified ? "Verified" : "Not verified";

/** @param {string} digits */
const safetyNumber = (digits) =>
  h(
    "p.safety-number.code",
    digits.split(" ").map((group) => [h("span", group), " "]),
  );

/** A keyboard may type the digits of its own script. @param {string} typed */
function inAsciiDigits(typed) {
  for (const numberingSystem of Intl.supportedValuesOf("numberingSystem")) {
    const { format } = new Intl.NumberFormat("en", { numberingSystem });
    for (let digit = 0; digit < 10; digit++) typed = typed.replaceAll(format(digit), String(digit));
  }
  return typed;
}

/** It opens with what the device knows, and asks the server meanwhile. @param {string} shownName A second account under a pinned name is `name~id`. */
export function contactDialog(shownName) {
  const name = shownName.replace(/~.*/, "");
  openDialog(name, ({ life }) => {
    const element = h("div.stack", h("p.hint", "Asking the server…"));
    let drawn = "";
    const draw = (/** @type {Contact} */ contact) => {
      // Drawing the same contact again would lose a number that is half typed.
      if (drawn === JSON.stringify(contact)) return;
      drawn = JSON.stringify(contact);
      fill(
        element,
        name !== shownName &&
          note("problem", `${shownName} is not the account that you know as ${name}. What follows is about ${name}.`),
        details(contact, draw),
      );
    };
    contacts.followPart(
      life,
      (all) => all?.find((it) => it.name === name),
      (contact) => contact && draw(contact),
    );
    // What it learns comes through `contacts`.
    call("contact", { name }).catch((error) => drawn || fill(element, note("problem", explain(error))));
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
  const verify = async () => draw(await call("verify_contact", { name, number: inAsciiDigits(number.input.value) }));
  const trust = () =>
    ask(
      `Trust this ${name}?`,
      h("p", "They will read what you send from now on."),
      { submit: "Trust", look: "danger" },
      async () => draw(await call("trust_contact", { name })),
    );
  const block = button(contact.blocked ? "Unblock" : "Block", async () =>
    draw(await call("block_contact", { name, on: !contact.blocked })),
  );
  block.name = "block";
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

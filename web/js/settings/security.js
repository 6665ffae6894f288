// Security notices, contacts' safety numbers, and checking the server's copy.

/** @import { Contact, Notice, Problem } from "../types.js" */
import { call, subscribe } from "../api.js";
import { contactDialog, trustLabel } from "../chat/contact.js";
import { chatTitle, dateAndTime, sentence } from "../format.js";
import { findChat, me } from "../live.js";
import { button, fill, h, portrait } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { item } from "../ui/item.js";

/** @param {AbortSignal} life */
export function securitySection(life) {
  const notices = h("div.stack");
  const contacts = h("div.stack");
  const verdict = h("div", { role: "status" });
  subscribe("watch_notices", {}, life, (all) => fill(notices, noticeList(all)));
  subscribe("watch_contacts", {}, life, (all) => fill(contacts, contactList(all)));
  const verify = async () => {
    fill(verdict);
    const problems = (await call("verify", {})).flatMap((it) => it.problems);
    fill(verdict, problems.length ? problemList(problems) : note("good", "The server’s copy passed every check."));
  };
  return [
    h("h3", "Notices"),
    notices,
    h("h3", "Safety numbers"),
    contacts,
    h("h3", "History"),
    h(
      "ul.items",
      item(
        icon("shield"),
        "Verify the server’s copy",
        "Fetches everything again, and checks every signature.",
        button("Verify", verify),
      ),
    ),
    verdict,
  ];
}

/** @param {Notice[]} notices */
function noticeList(notices) {
  if (notices.length === 0) return h("p.hint", "None. New devices, changed keys and failed checks are listed here.");
  const items = notices.toReversed().map((it) => item(icon("alert"), it.message, dateAndTime(it.at)));
  return h("ul.items", items);
}

/** @param {Contact[]} everyone */
function contactList(everyone) {
  const contacts = everyone.filter((it) => it.name !== me()?.name);
  if (contacts.length === 0) return h("p.hint", "Everyone you talk to is listed here.");
  const line = (/** @type {Contact} */ contact) => {
    const view = button("View", () => contactDialog(contact.name));
    return item(portrait(contact.name), `@${contact.name}`, trustLabel(contact), view);
  };
  return h("ul.items", contacts.map(line));
}

/** @param {Problem[]} problems */
export function problemList(problems) {
  const line = (/** @type {Problem} */ { conversation, message }) => {
    const chat = findChat(conversation ?? "");
    return item(icon("alert"), h("bdi", chat ? chatTitle(chat) : "Your account"), sentence(message));
  };
  return h("ul.items", problems.map(line));
}

// Security notices, contacts' safety numbers, and checking the server's copy.

/** @import { Problem } from "../types.js" */
import { call } from "../api.js";
import { contactDialog, trustLabel } from "../chat/contact.js";
import { chatTitle, dateAndTime, sentence } from "../format.js";
import { findChat, me } from "../live.js";
import { button, fill, h, portrait } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { item } from "../ui/item.js";

/** @param {() => Promise<void>} redraw */
export async function securitySection(redraw) {
  const [notices, everyone] = await Promise.all([call("account.notices", {}), call("people.contacts", {})]);
  const [contacts, verdict] = [everyone.filter((it) => it.name !== me()?.name), h("div", { role: "status" })];
  const verify = async () => {
    fill(verdict);
    const problems = await call("account.verify", {});
    fill(verdict, problems.length ? problemList(problems) : note("good", "The server’s copy passed every check."));
  };
  return [
    h("h3", "Notices"),
    notices.length === 0 && h("p.hint", "None. New devices, changed keys and failed checks are listed here."),
    h(
      "ul.items",
      notices.toReversed().map((it) => item(icon("alert"), it.message, dateAndTime(it.at))),
    ),
    h("h3", "Safety numbers"),
    contacts.length === 0 && h("p.hint", "Everyone you talk to is listed here."),
    h(
      "ul.items",
      contacts.map((it) =>
        item(
          portrait(it.name),
          it.name,
          trustLabel(it),
          button("View", () => contactDialog(it.name, redraw)),
        ),
      ),
    ),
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

/** @param {Problem[]} problems */
export function problemList(problems) {
  const line = (/** @type {Problem} */ { conversation, message }) => {
    const chat = findChat(conversation ?? "");
    return item(icon("alert"), h("bdi", chat ? chatTitle(chat) : "Your account"), sentence(message));
  };
  return h("ul.items", problems.map(line));
}

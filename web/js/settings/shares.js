// Guardians and the heir: this account's own sets, and the shares that it holds for others.

/** @import { HeldShare, PendingClaim, ShareRole, ShareSet } from "../types.js" */
import { call } from "../api.js";
import { count, dateAndTime } from "../format.js";
import { ask } from "../ui/dialog.js";
import { button, fill, h, portrait } from "../ui/dom.js";
import { field, note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { item } from "../ui/item.js";
import { scanButton } from "../ui/scanner.js";
import { toast } from "../ui/toast.js";
import { change } from "./guarded-change.js";

const DAY_SECONDS = 86_400;

const WORDS = {
  guardians: {
    title: "Guardians",
    purpose: "People who together can give you the account back, if you lose your devices and your sheet.",
    choose: "Choose guardians",
    replace: "Change guardians",
    remove: "Remove guardians",
    wait: "Leave it empty for this server’s usual wait.",
  },
  heir: {
    title: "Heir",
    purpose: "Someone who can read your messages after your death, and never write as you.",
    choose: "Set up an heir",
    replace: "Change the heir",
    remove: "Remove the heir",
    wait: "Leave it empty for four times this server’s usual wait, so that a holiday is not enough.",
  },
};

/** @param {PendingClaim} claim @param {() => unknown} cancel */
export function claimNote({ role, ready_at, link_code }, cancel) {
  const [whose, outcome] =
    role === "heir" ? ["heir’s", "can read all your messages"] : ["guardians’", "gets this account"];
  return note(
    "problem",
    `Someone has enough of your ${whose} shares, and ${outcome} from ${dateAndTime(ready_at)}. Their device shows `,
    h("span.code", link_code),
    ".",
    h("div.note-actions", button("Stop them", cancel)),
  );
}

/** @param {ShareRole} role @param {ShareSet | null} set */
export function setItem(role, set) {
  const words = WORDS[role];
  if (!set)
    return item(
      icon("people"),
      words.title,
      words.purpose,
      button(words.choose, () => choose(role, null)),
    );
  const remove = () =>
    change(words.remove, h("p", "Every share stops working."), "Remove", () => ({ remove_shares: role }));
  const days = set.wait_seconds / DAY_SECONDS;
  const wait = days >= 1 ? count(Math.round(days), "day") : "less than a day";
  const lines = [
    `${set.needed} of ${count(set.guardians.length + set.sheets, "share")}, and then ${wait}`,
    ...set.guardians.map((it) => `${it.name} ${it.message}`),
    set.sheets > 0 && `${set.sheets} on paper${set.tried_at ? `, last checked on ${dateAndTime(set.tried_at)}` : ""}`,
  ];
  return item(
    icon("people"),
    words.title,
    lines.map((line) => line && h("div", line)),
    labelled(words.remove, button("Remove", remove)),
    labelled(
      words.replace,
      button("Change", () => choose(role, set)),
    ),
  );
}

/** @param {string} ariaLabel @param {HTMLElement} control */
const labelled = (ariaLabel, control) => Object.assign(control, { ariaLabel });

/** @param {ShareRole} role @param {ShareSet | null} old */
async function choose(role, old) {
  const words = WORDS[role];
  const names = field("People on this server", {
    required: false,
    value: old?.guardians.map((it) => it.name).join(", "),
    hint: "Their names, with commas between. Each gets one share in their own Heirloom.",
  });
  const sheets = field("Sheets to print", {
    type: "number",
    min: 0,
    max: 10,
    value: String(old?.sheets ?? 0),
    hint: "One share each, for people with no account.",
  });
  const needed = field("Shares needed", { type: "number", min: 1, max: 10, value: String(old?.needed ?? 2) });
  const oldDays = old && old.wait_seconds % DAY_SECONDS === 0 ? old.wait_seconds / DAY_SECONDS : null;
  const days = field("Days to wait", {
    type: "number",
    min: 1,
    max: 366,
    required: false,
    value: oldDays,
    hint: words.wait,
  });

  const costs = h("div", { role: "status" });
  const showCosts = async () => {
    const all = await call("share_costs", { role, needed: Math.max(1, Number.parseInt(needed.input.value) || 1) });
    fill(
      costs,
      note(
        "warning",
        all.map((cost) => h("p", cost)),
      ),
    );
  };
  needed.input.addEventListener("input", showCosts);
  await showCosts();

  const content = [
    h("p", words.purpose, old && " Every earlier share stops working."),
    names.element,
    h("div.fields-in-a-row", sheets.element, needed.element),
    days.element,
    costs,
  ];
  await change(old ? words.replace : words.choose, content, "Make shares", () => ({
    set_shares: {
      role,
      guardians: names.input.value.split(/[\s,]+/).filter(Boolean),
      sheets: Number(sheets.input.value),
      needed: Number(needed.input.value),
      wait_seconds: days.input.value ? Number(days.input.value) * DAY_SECONDS : null,
    },
  }));
}

export function checkSheet() {
  const share = field("Share from a sheet", { type: "password", hint: "It starts no wait, and tells nobody." });
  return ask("Check a share sheet", share.element, { submit: "Check" }, async () => {
    const { number, repair } = await call("check_share", { share: share.input.value });
    toast(`That is share ${number}, and it works.${repair ? ` It had ${repair}, so check the copy.` : ""}`);
  });
}

/** @param {HeldShare[]} all */
export function heldShares(all) {
  return all.length > 0 && [h("h3", "Shares that you hold for others"), h("ul.items", all.map(heldItem))];
}

/** @param {HeldShare} held */
function heldItem({ name, role, needed, count: total, opens }) {
  const purpose = role === "heir" ? "For their heir" : "To get them back in";
  const decline = () =>
    ask(
      `Give up your shares for ${name}?`,
      h("p", `This cannot be undone, and ${name} is told.`),
      { submit: "Give them up", look: "danger" },
      () => call("decline_shares", { name }),
    );
  return item(
    portrait(name),
    name,
    opens ? `${purpose}. ${needed} of ${total} are needed.` : "It does not open on this device.",
    button("Decline", decline),
    opens && button("Enter a code", () => approve(name)),
  );
}

/** @param {string} name */
async function approve(name) {
  const code = field("Link code", { class: "input code" });
  code.element.append(scanButton(code) ?? "");
  const asked = () => ({ name, code: code.input.value });
  /** @type {string[]} */
  let warnings = [];
  const inspect = async () => (warnings = await call("inspect_claim", asked()));
  const steps = h("p", "Their new device shows a code. Have them read it to you, or show it.");
  if (!(await ask(`Help with ${name}’s account`, [steps, code.element], { submit: "Continue" }, inspect))) return;

  const warning = note(
    "warning",
    warnings.map((it) => h("p", it)),
  );
  const isGiven = await ask("Give your share?", warning, { submit: "Give my share" }, () =>
    call("approve_claim", asked()),
  );
  if (isGiven) toast("Done. Tell them to look at their new device.");
}

// The recovery check-up, and each way back into the account.

/** @import { RecoveryStatus } from "../types.js" */
import { call, refusal, subscribe } from "../api.js";
import { count, dateAndTime } from "../format.js";
import { me } from "../live.js";
import { ask } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { field, note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { item } from "../ui/item.js";
import { toast } from "../ui/toast.js";
import { change } from "./guarded-change.js";
import { checkSheet, claimNote, heldShares, setItem } from "./shares.js";

/** @param {AbortSignal} life */
export function recoverySection(life) {
  if (me()?.reader) return h("p", "This device is an heir’s. It reads and exports, and changes nothing.");
  const [own, held] = [h("div.stack"), h("div.stack")];
  subscribe("watch_recovery_status", {}, life, (status) => fill(own, details(status)));
  subscribe("watch_held_shares", {}, life, (all) => fill(held, heldShares(all)));
  // Only asking shows a guardian who has deleted their account. With the server away, what is known will do.
  call("recovery_status", {}).catch(() => {});
  return [own, held];
}

/** @param {RecoveryStatus} status */
function details(status) {
  const { code_since: code, passphrase_since: passphrase, guardians, heir, pending, broken, failed_tries } = status;
  /** @param {string | null} time @param {string | null} tried */
  const since = (time, tried) =>
    time ? [`Set on ${dateAndTime(time)}`, tried && h("div", `Last checked on ${dateAndTime(tried)}`)] : "None";
  const reminders = status.advice.filter((it) => !it.urgent);
  const cancel = () => call("cancel_recovery_changes", {});
  const newCode = () =>
    change("Make a new recovery code", h("p", "Any earlier sheet stops working."), "Make code", () => "new_code");
  const removePassphrase = () => {
    const danger = "It is your only way to recover. Without it, losing every device loses all your history.";
    const warning = !code && note("problem", danger);
    return change("Remove the passphrase", warning, "Remove", () => "remove_passphrase", code ? "primary" : "danger");
  };
  return [
    status.claims.map((it) => claimNote(it, cancel)),
    pending.map((it) =>
      note(
        "warning",
        `${it.device === me()?.device ? "This" : "Another"} device will ${it.change} after ${dateAndTime(it.ready_at)}.`,
        it.needs_device ? " That device has to be online then." : " Until then only the earlier secrets work.",
        h("div.note-actions", button("Cancel the change", cancel)),
      ),
    ),
    broken.map((it) => note("problem", it.message)),
    !code &&
      !passphrase &&
      !guardians &&
      note("problem", "You have no way to recover. Losing every device loses all your history."),
    status.advice.filter((it) => it.urgent && it.kind !== "no_way_back").map((it) => note("problem", it.message)),
    reminders.length > 0 &&
      note(
        "good",
        h("strong", "Check-up"),
        reminders.map((it) => h("p", it.message)),
      ),
    (code || passphrase) &&
      h("p.hint", "A code or a passphrase restores all your history, for you or for anyone who gets it."),
    h(
      "ul.items",
      item(
        icon("key"),
        "Recovery code",
        since(code, status.code_tried_at),
        button(code ? "Replace" : "Make a code", newCode),
      ),
      item(
        icon("lock"),
        "Passphrase",
        since(passphrase, status.passphrase_tried_at),
        passphrase && button("Remove", removePassphrase),
        button(passphrase ? "Change" : "Set a passphrase", setPassphrase),
      ),
      (code || passphrase) &&
        item(icon("shield"), "Practise", "Check that what you kept still works.", button("Check", drill)),
      setItem("guardians", guardians),
      setItem("heir", heir),
      Boolean(guardians?.sheets || heir?.sheets) &&
        item(icon("note"), "Share sheets", "Check that one still works.", button("Check a sheet", checkSheet)),
    ),
    failed_tries > 0 && note("warning", `${count(failed_tries, "wrong passphrase")} tried on this account so far.`),
  ];
}

function setPassphrase() {
  const first = field("New passphrase", { type: "password", hint: "Four or more unrelated words." });
  const again = field("New passphrase again", { type: "password" });
  return change("Set a passphrase", [first.element, again.element], "Set passphrase", () => {
    if (first.input.value !== again.input.value) throw refusal("mismatch", "the two do not match; type them again");
    return { set_passphrase: first.input.value };
  });
}

export function drill() {
  const secret = field("Recovery code or passphrase", { type: "password", hint: "Nothing is changed." });
  return ask("Check your recovery", secret.element, { submit: "Check" }, async () => {
    const { repair } = await call("check_recovery", { secret: secret.input.value });
    toast(`That restores this account.${repair ? ` It had ${repair}, so check your copy.` : ""}`);
  });
}

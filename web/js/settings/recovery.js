// The recovery code and the passphrase.

/** @import { Child, RecoveryChange, RecoveryStatus } from "../types.js" */
import { call, firstValue, refusal, subscribe } from "../api.js";
import { count, dateAndTime } from "../format.js";
import { me } from "../live.js";
import { ask } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { field, note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { item } from "../ui/item.js";
import { toast } from "../ui/toast.js";

/** @param {AbortSignal} life */
export function recoverySection(life) {
  const element = h("div.stack");
  subscribe("watch_recovery_status", {}, life, (status) => fill(element, details(status)));
  return element;
}

/** @param {RecoveryStatus} status */
function details({ code_since: code, passphrase_since: passphrase, pending, broken, failed_tries }) {
  const since = (/** @type {string | null} */ time) => (time ? `Set on ${dateAndTime(time)}` : "None");
  const cancel = () => call("cancel_recovery_changes", {});
  const newCode = () =>
    change("Make a new recovery code", h("p", "Any earlier sheet stops working."), "Make code", () => "new_code");
  const removePassphrase = () => {
    const danger = "It is your only way to recover. Without it, losing every device loses all your history.";
    const warning = !code && note("problem", danger);
    return change("Remove the passphrase", warning, "Remove", () => "remove_passphrase", code ? "primary" : "danger");
  };
  return [
    pending.map((it) =>
      note(
        "warning",
        `${it.device === me()?.device ? "This" : "Another"} device will ${it.change} after ${dateAndTime(it.ready_at)}.`,
        it.needs_device ? " That device has to be online then." : " Until then only the earlier secrets work.",
        h("div.note-actions", button("Cancel the change", cancel)),
      ),
    ),
    broken.map((it) => note("problem", it.message)),
    code || passphrase
      ? h("p.hint", "Either of these restores all your history, for you or for anyone who gets it.")
      : note("problem", "You have no way to recover. Losing every device loses all your history."),
    h(
      "ul.items",
      item(icon("key"), "Recovery code", since(code), button(code ? "Replace" : "Make a code", newCode)),
      item(
        icon("lock"),
        "Passphrase",
        since(passphrase),
        passphrase && button("Remove", removePassphrase),
        button(passphrase ? "Change" : "Set a passphrase", setPassphrase),
      ),
      (code || passphrase) &&
        item(icon("shield"), "Practise", "Check that what you kept still works.", button("Check", drill)),
    ),
    failed_tries > 0 && note("warning", `${count(failed_tries, "wrong passphrase")} tried on this account so far.`),
  ];
}

/**
 * A change that a stolen device must not be able to make at once.
 * @param {string} title @param {Child} content @param {string} submit @param {() => RecoveryChange} wanted
 */
export async function change(title, content, submit, wanted, look = "primary") {
  const { code_since, passphrase_since } = await firstValue("watch_recovery_status", {});
  const hint =
    "With it the change is usually made now. Without it there is a waiting period, so that a thief cannot lock you out.";
  const proof = field("Current recovery code or passphrase", { type: "password", required: false, hint });
  await ask(title, [content, (code_since || passphrase_since) && proof.element], { submit, look }, async () => {
    const change = wanted();
    const { ready_at: readyAt } = await call("change_recovery", { change, proof: proof.input.value || null });
    // The sheet follows, and says it all.
    if (change === "new_code") return;
    if (!readyAt) return toast("Done.");
    const needsDevice = change === "delete_account" || change === "remove_passphrase";
    const how = needsDevice ? "It happens only if this device is online after" : "It holds from";
    toast(`Requested. ${how} ${dateAndTime(readyAt)}.`);
  });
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

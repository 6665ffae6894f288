// The dialog for a change that a stolen device must not be able to make at once.

/** @import { Child, RecoveryChange } from "../types.js" */
import { call, firstValue } from "../api.js";
import { dateAndTime } from "../format.js";
import { ask } from "../ui/dialog.js";
import { field } from "../ui/form.js";
import { toast } from "../ui/toast.js";

/** @param {string} title @param {Child} content @param {string} submit @param {() => RecoveryChange} wanted */
export async function change(title, content, submit, wanted, look = "primary") {
  const { code_since, passphrase_since } = await firstValue("watch_recovery_status", {});
  const hint =
    "With it the change is usually made now. Without it there is a waiting period, so that a thief cannot lock you out.";
  const proof = field("Current recovery code or passphrase", { type: "password", required: false, hint });
  await ask(title, [content, (code_since || passphrase_since) && proof.element], { submit, look }, async () => {
    const change = wanted();
    const { ready_at: readyAt } = await call("change_recovery", { change, proof: proof.input.value || null });
    // The sheet follows, and says it all.
    if (change === "new_code" || (typeof change === "object" && "set_shares" in change && change.set_shares.sheets))
      return;
    if (!readyAt) return toast("Done.");
    const needsNoDevice = typeof change === "object" && "set_passphrase" in change;
    const how = needsNoDevice ? "It holds from" : "It happens only if this device is online after";
    toast(`Requested. ${how} ${dateAndTime(readyAt)}.`);
  });
}

// The two refusals to send that the user may overrule, and asking whether to.

import { isRefusal } from "../api.js";
import { quoted } from "../format.js";
import { ask } from "../ui/dialog.js";
import { note } from "../ui/form.js";

/**
 * Throws any other error again.
 * @param {unknown} error @param {string} [fileName]
 * @returns {Promise<{ force?: true, original?: true } | null>} What to add to the call, or null if the user said no.
 */
export async function askToOverride(error, fileName) {
  const buttons = { submit: "Send anyway", look: "danger" };
  if (isRefusal(error, "contains_recovery_code")) {
    const danger = "Whoever reads it gets that account and all its history. Nobody honest asks for one.";
    return (await ask("This is a recovery code", note("problem", danger), buttons)) ? { force: true } : null;
  }
  if (fileName !== undefined && isRefusal(error, "cannot_strip")) {
    const danger = `The hidden details of ${quoted(fileName)} cannot be removed. They may say where and when it was taken.`;
    return (await ask("Send this file as it is?", note("warning", danger), buttons)) ? { original: true } : null;
  }
  throw error;
}

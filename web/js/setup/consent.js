// What setting a device up may have to ask the user first.

import { isRefusal } from "../api.js";
import { ask } from "../ui/dialog.js";
import { note } from "../ui/form.js";
import { explain } from "../ui/toast.js";
import { askingAboutPlainHttp } from "./plain-http.js";

/**
 * Makes a call that sets the device up. If an earlier attempt that was cut short is in the way, offers to discard it.
 * @template T
 * @param {(consent: { allow_plain_http: boolean, discard_unfinished: boolean }) => Promise<T>} attempt
 * @returns {Promise<T>}
 */
export function settingUp(attempt) {
  return askingAboutPlainHttp(async (consent) => {
    try {
      return await attempt({ ...consent, discard_unfinished: false });
    } catch (error) {
      if (!isRefusal(error, "unfinished_sign_up")) throw error;
      const warning = note("warning", explain(/** @type {Error} */ (error)));
      if (!(await ask("Discard the earlier attempt?", warning, { submit: "Discard it", look: "danger" }))) throw error;
      return attempt({ ...consent, discard_unfinished: true });
    }
  });
}

// Addresses with no TLS, which are used only once the user has agreed.

import { isRefusal } from "../api.js";
import { ask } from "../ui/dialog.js";
import { note } from "../ui/form.js";

/**
 * Makes a call that names a server. If its address is refused for having no TLS, asks, and makes the call again.
 * @template T
 * @param {(consent: { allow_plain_http: boolean }) => Promise<T>} attempt
 * @returns {Promise<T>}
 */
export async function askingAboutPlainHttp(attempt) {
  try {
    return await attempt({ allow_plain_http: false });
  } catch (error) {
    if (!isRefusal(error, "plain_http")) throw error;
    const warning = note(
      "warning",
      "Anyone on the network could see who you talk to, and use this device’s sign-in. Messages stay encrypted.",
    );
    if (!(await ask("This address has no TLS", warning, { submit: "Use it anyway", look: "danger" }))) throw error;
    return attempt({ allow_plain_http: true });
  }
}

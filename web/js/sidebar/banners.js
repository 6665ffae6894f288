// What the user should know now: the connection, and security notices.

/** @import { Child } from "../types.js" */
import { browserDevice, call } from "../api.js";
import { count } from "../format.js";
import { standing } from "../live.js";
import { go } from "../navigation.js";
import { exportButton, wipe } from "../settings/account.js";
import { button, fill, h } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { explain } from "../ui/toast.js";

/** @param {AbortSignal} life */
function connectionBanner(life) {
  const element = h("div.connection", { role: "status" });
  standing.followPart(
    life,
    (it) => ({ isOffline: it?.connection === "offline", stopped: it?.stopped }),
    ({ isOffline, stopped }) =>
      fill(
        element,
        isOffline &&
          note(
            "warning",
            h("strong", "Offline. "),
            "You can read, search and write. Messages go out when the server is back.",
          ),
        stopped &&
          note(
            "problem",
            h("strong", stopped.error === "account_deleted" ? "Read only. " : "Disconnected. "),
            explain(stopped),
            stopped.error === "account_deleted" &&
              !browserDevice && [" To export it, run ", h("code", "heirloom export --to FOLDER"), "."],
            actions(
              stopped.error === "device_removed"
                ? button("Wipe this device…", wipe, "small")
                : button("This device", () => go({ settings: "account" }), "small"),
              browserDevice && exportButton("small"),
            ),
          ),
      ),
  );
  return element;
}

/** @param {AbortSignal} life */
export function banners(life) {
  const security = h("div", { role: "alert" });
  standing.followPart(
    life,
    (it) => it?.notices ?? [],
    (notices) => {
      const [newest, earlier] = [notices.at(-1), notices.length - 1];
      if (!newest) return fill(security);
      const section = /recovery|share|guardian/.test(newest.kind)
        ? "recovery"
        : /device|restored|took_back/.test(newest.kind)
          ? "devices"
          : "security";
      const review = button("Review", () => go({ settings: earlier ? "security" : section }), "small");
      const dismiss = button("Dismiss", () => call("dismiss_notices", { ids: notices.map((it) => it.id) }), "small");
      const more = earlier > 0 && ` And ${count(earlier, "earlier notice")}.`;
      fill(security, note("warning", h("strong", "Security notice. "), newest.message, more, actions(review, dismiss)));
    },
  );
  return [connectionBanner(life), security];
}

/** @param {...Child} buttons */
export const actions = (...buttons) => h("div.note-actions", buttons);

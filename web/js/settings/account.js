// Who and where this device is, and the ways to leave.

/** @import { Leaving } from "../types.js" */
import { browserDevice, call, subscribe } from "../api.js";
import { exportHistory } from "../chat/saving.js";
import { size } from "../format.js";
import { openImport } from "../import/dialog.js";
import { me, standing } from "../live.js";
import { askingAboutPlainHttp } from "../setup/plain-http.js";
import { ask } from "../ui/dialog.js";
import { button, fill, h, portrait } from "../ui/dom.js";
import { field, note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { item } from "../ui/item.js";
import { change } from "./guarded-change.js";
import { drill } from "./recovery.js";

/** @param {AbortSignal} life */
export function accountSection(life) {
  const element = h("div.stack");
  standing.followPart(life, me, () => fill(element, details()));
  return element;
}

function details() {
  const { name = "", server, private: isPrivate } = me() ?? {};
  const forGood = h("p", "Nothing restores it, and its name stays taken. Others keep what you sent them.");
  const deleteAccount = () =>
    change("Delete your account?", forGood, "Delete account", () => "delete_account", "danger");
  return [
    !isPrivate && note("warning", "This server’s address has no TLS, so the network sees who talks to whom."),
    h(
      "ul.items",
      item(portrait(name), name, `Stored in ${standing.value?.location}`),
      item(icon("server"), "Server", server, button("Change", moveServer)),
      !me()?.reader && item(icon("file"), "Space on the server", usage()),
      item(icon("plus"), "Import chats", "From WhatsApp, Telegram or Messenger.", button("Import", openImport)),
      browserDevice && item(icon("download"), "Export", "All your chats and files, in a zip.", exportButton()),
      item(
        icon("device"),
        "Log out",
        "Removes this device from your account, and deletes its data.",
        button("Log out", logOut),
      ),
      item(
        icon("trash"),
        "Wipe this device",
        "Deletes its data and tells nobody, as if it were lost.",
        button("Wipe", wipe),
      ),
      item(icon("alert"), "Delete your account", "On every device, for good.", button("Delete", deleteAccount)),
    ),
  ];
}

function usage() {
  const element = h("span", "Asking the server…");
  call("usage", {}).then(
    (it) => fill(element, `Your files take ${size(it.used_bytes)} of ${size(it.quota_bytes)}.`),
    () => fill(element, "The server did not say."),
  );
  return element;
}

export const exportButton = (look = "plain") =>
  button("Export", () => browserDevice && exportHistory(browserDevice), look);

function moveServer() {
  const url = field("Address", {
    value: me()?.server,
    hint: "For when the same server has moved. No other is accepted.",
  });
  return ask("Change the server’s address", url.element, { submit: "Change address" }, () =>
    askingAboutPlainHttp((consent) => call("set_server", { url: url.input.value.trim(), ...consent })),
  );
}

export const wipe = () => leave("Wipe this device?", "Its keys and messages are deleted.", "Wipe device", "wipe");

const logOut = () =>
  leave("Log out?", "This device is removed from your account, and its data is deleted.", "Log out", "logout");

/**
 * Asks first, saying what stands between the user and losing their history: at once what the device knows, and then what the server adds.
 * @param {string} title @param {string} words @param {string} submit @param {"wipe" | "logout"} method
 */
async function leave(title, words, submit, method) {
  const cost = h("div");
  const asking = new AbortController();
  try {
    await new Promise((resolve, reject) =>
      subscribe("watch_leaving", {}, asking.signal, (now) => resolve(fill(cost, wayBack(now))), reject),
    );
    await ask(title, [h("p", words), cost], { submit, look: "danger" }, () => call(method, {}));
  } finally {
    asking.abort();
  }
}

/** @param {Leaving} leaving */
function wayBack({ losses, has_way_back }) {
  return note(
    has_way_back ? "warning" : "problem",
    losses.map((loss) => h("p", loss)),
    has_way_back && h("div.note-actions", button("Check it first", drill, "small")),
  );
}

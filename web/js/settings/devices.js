// The account's devices: linking one, removing one, and standing by what a removed one wrote.

/** @import { Device, Devices, DoubtedDevice } from "../types.js" */
import { call, subscribe } from "../api.js";
import { chatTitle, count, dateAndTime, quoted, summary, timeOf, undirected } from "../format.js";
import { findChat, me } from "../live.js";
import { ask, openDialog } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { field, note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { item } from "../ui/item.js";
import { scanButton } from "../ui/scanner.js";
import { toast } from "../ui/toast.js";

const MOST_UNCONFIRMED_SHOWN = 200;

/** @param {AbortSignal} life */
export function devicesSection(life) {
  const element = h("div.stack");
  subscribe("watch_devices", {}, life, (devices) => fill(element, details(devices)));
  return element;
}

/** @param {Devices} devices */
function details({ active, doubted }) {
  return [
    h("p.hint", "Each of these can read all your history."),
    h("ul.items", active.map(deviceItem)),
    !me()?.reader && h("div", button([icon("plus"), "Link a device"], link)),
    doubted.length > 0 && h("h3", "Removed devices"),
    h("ul.items", doubted.map(doubtedItem)),
  ];
}

/** A restore may have replaced the devices that came before it. @param {Device[]} active Oldest first. */
export const maybeLost = (active) =>
  active.slice(
    0,
    active.findIndex((device) => device.this),
  );

/** @param {() => unknown} onNoneLeft */
export function offerRemoval(onNoneLeft) {
  openDialog("Remove lost devices", ({ close, life }) => {
    const list = h("ul.items");
    subscribe("watch_devices", {}, life, ({ active }) => {
      const others = maybeLost(active);
      fill(list, others.map(deviceItem));
      if (others.length > 0) return;
      close();
      onNoneLeft();
    });
    return [h("p", "Until you remove a device, whoever finds it can read new messages."), list];
  });
}

const name = (/** @type {Device} */ device) => h("bdi", undirected(device.name));

/** @param {Device} device */
function deviceItem(device) {
  const seen = device.this
    ? "This device"
    : device.last_seen
      ? `Last seen ${dateAndTime(device.last_seen)}`
      : "Never seen";
  // A thief chooses its name, but not its id.
  const detail = [
    device.reader && "Your heir’s. It only reads. ",
    seen,
    h("br"),
    `Added ${dateAndTime(device.added_at)} · ${device.device.slice(0, 8)}`,
  ];
  return item(
    icon("device"),
    name(device),
    detail,
    !device.this && !me()?.reader && button("Remove", () => remove(device)),
  );
}

/** @param {DoubtedDevice} device */
function doubtedItem(device) {
  const { unconfirmed, deleted } = device;
  return item(
    icon("alert"),
    name(device),
    [
      unconfirmed > 0 && "Some of its messages are unconfirmed. ",
      deleted > 0 && `It deleted ${count(deleted, "message")} for you.`,
    ],
    unconfirmed > 0 && button("Review", () => vouch(device)),
    deleted > 0 && button("Undelete", () => offerUndeletion(device, deleted)),
  );
}

/** @param {Device} device @param {number} deleted */
function offerUndeletion({ device }, deleted) {
  const words = h(
    "p",
    `That device deleted ${count(deleted, "message")} for you. They can come back, on all your devices.`,
  );
  return ask("Undo its deletions?", words, { submit: "Undelete" }, async () => {
    const { messages } = await call("undelete", { device });
    toast(`Brought back ${count(messages, "message")}.`);
  });
}

/** @param {Device} device */
async function remove(device) {
  /** @type {string[]} */
  let traces = [];
  let deleted = 0;
  const words = h(
    "p",
    `${quoted(device.name)} keeps what it has read, and gets nothing new. The keys that it knew are changed.`,
  );
  const isRemoved = await ask("Remove this device?", words, { submit: "Remove device", look: "danger" }, async () => {
    const removal = await call("remove_device", { device: device.device });
    const { added_devices, added_members, choices } = removal;
    deleted = removal.deleted;
    traces = [
      ...added_devices.map((it) => `It added the device ${quoted(it.name)}. Remove that too unless it is yours.`),
      ...added_members.map((it) => `It added ${it.name} to ${quoted(findChat(it.conversation)?.title ?? "")}.`),
      ...choices,
    ];
  });
  if (!isRemoved) return;
  toast("The device was removed.");
  if (deleted > 0) await offerUndeletion(device, deleted);
  await vouch(device, traces);
}

/** @param {Device} device @param {string[]} traces */
async function vouch({ device }, traces = []) {
  const messages = await call("unconfirmed", { device });
  if (messages.length + traces.length === 0) return;
  const shown = messages.slice(-MOST_UNCONFIRMED_SHOWN).map((message) => {
    const chat = findChat(message.conversation);
    return item(null, h("bdi", summary(message)), [
      h("bdi", chat && chatTitle(chat)),
      ` · ${dateAndTime(timeOf(message))}`,
    ]);
  });
  const content = [
    traces.length > 0 &&
      note(
        "warning",
        traces.map((trace) => h("p", trace)),
      ),
    messages.length > 0 && [
      h(
        "p",
        `A thief could have written that device’s last ${count(messages.length, "message")}, so chats show a warning until you confirm.`,
      ),
      shown.length < messages.length && h("p.hint", `These are ${shown.length} of them.`),
      h("ul.items.scrolls", { tabindex: 0, "aria-label": "Unconfirmed messages" }, shown),
    ],
  ];
  await ask("Was this you?", content, { submit: "Yes, that was me", refuse: ["No, or not sure", adviseOnThief] }, () =>
    call("vouch", { device, count: messages.length }),
  );
}

function adviseOnThief() {
  openDialog("Nothing was confirmed", ({ close }) => [
    h("p", "What that device wrote keeps its warning, for you and for everyone who reads it."),
    h("p", "Tell them what was not yours. You can delete each such message for everyone, from its menu."),
    h("p", "If someone may have seen your recovery code or passphrase, replace it under Recovery."),
    h("div.buttons", button("Got it", close, "primary")),
  ]);
}

async function link() {
  const code = field("Link code", { class: "input code" });
  code.element.append(scanButton(code) ?? "");
  const steps = h("p", "On the new device, choose “Restore my account” and then “Another device”. It shows a code.");

  let newcomer = "";
  if (
    !(await ask(
      "Link a device",
      [steps, code.element],
      { submit: "Continue" },
      async () => (newcomer = await call("inspect_link", { code: code.input.value })),
    ))
  )
    return;
  const warning = [
    h("p", `A device called ${quoted(newcomer)} asks to join.`),
    note("warning", "It will read all your history. Approve it only if it is yours and in front of you."),
  ];
  await ask("Approve this device?", warning, { submit: "Approve" }, () =>
    call("approve_link", { code: code.input.value }),
  );
}

// Signs up, sends a message, wipes the device, and gets the message back from the recovery code.

import { connect } from "heirloom-sdk";

const server = new URLSearchParams(location.search).get("server") ?? "http://127.0.0.1:4646";
const device = await connect();

await device.call("sign_up", { server, name: "ana", device_name: "First phone" });
const { code } = await device.call("sheet");
await device.call("confirm_sheet", { code });

const { conversation: chat } = await device.call("create_group", { title: "Notes", names: [] });
await device.call("send", { chat, text: "The key is under the mat" });

await device.call("wipe");
await device.call("restore", { server, secret: code, device_name: "Second phone" });

device.subscribe("watch_search", { query: "mat" }, ({ messages }) => {
  document.body.textContent = `Restored: ${messages.map((message) => message.text)}`;
});

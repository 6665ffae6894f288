// What the page must not let out, or let the user lose, unasked.

import assert from "node:assert/strict";
import { loopbackScene, scene } from "./stage.js";
import { answer, click, dialog, keepSheet, sees, settings, touch, type } from "./steps.js";

scene("no field is checked for spelling or corrected", async (stage) => {
  await stage.with("ana");
  await stage.run("ana", "send", "@ana", "Hello");
  const ana = await stage.app("ana");
  await touch(ana.getByRole("list", { name: "Inbox" }).getByRole("button"));
  await ana.getByRole("textbox", { name: "Message", exact: true }).waitFor();
  const fields = await ana
    .locator("input, textarea")
    .evaluateAll((all) => all.map((it) => `${it.spellcheck} ${it.getAttribute("autocorrect")}`));
  assert.ok(fields.length >= 2);
  assert.deepEqual(new Set(fields), new Set(["false off"]));
});

// A page that a server serves may connect to no other address.
loopbackScene("an address with no TLS is used only once the user agrees", async (stage) => {
  await stage.serve("--registration", "open");
  const ana = await stage.app("ana");
  await click(ana, "Create an account");
  await type(ana, "Your name", "ana");
  // This reaches the same machine, though it is no loopback address.
  await type(ana, "Server", stage.server.url.replace("127.0.0.1", "0.0.0.0"));
  await click(ana, "Create account");
  await answer(ana, "This address has no TLS", "Cancel");
  await sees(ana.getByRole("alert"), "has no TLS");
  await click(ana, "Create account");
  await answer(ana, "This address has no TLS", "Use it anyway");
  await keepSheet(ana);
});

scene("removing the only way to recover says so", async (stage) => {
  await stage.serve("--registration", "open");
  await stage.run("ana", "init", "ana", "--server", stage.server.url, "--no-recovery");
  const passphrase = stage.file("passphrase", "otter's green kettle sings at dawn");
  await stage.run("ana", "recovery", "set-passphrase", "--new-passphrase-file", passphrase);
  const ana = await stage.app("ana");
  await click(await settings(ana, "Recovery"), "Remove");
  await sees(dialog(ana, "Remove the passphrase"), "your only way to recover");
});

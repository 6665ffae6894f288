// Browsers that cannot be a device, or that stop being one. Each says why, and what to do.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { APP, scene } from "../stage.js";
import { answer, attach, chatRow, click, isAccessible, message, openChat, say, sees, type } from "../steps.js";
import { Phone, phoneOf } from "./phone.js";

scene("a page without TLS, a browser that is too old, and one that blocks site data each say so", async (stage) => {
  await stage.serve("--web", APP);
  const phone = await Phone.start(stage, "ana", { args: ["--host-resolver-rules=MAP app.test 127.0.0.1"] });
  const plain = await phone.open(stage.server.url.replace("127.0.0.1", "app.test"));
  await sees(plain, "open it with https://");
  await isAccessible(plain);

  const lacking = await phone.context.newPage();
  await lacking.addInitScript(() => delete Promise.withResolvers);
  await lacking.goto(stage.server.url);
  await sees(lacking, "This browser is too old");

  const unable = await phone.context.newPage();
  await unable.route("**/js/shell.js", (route) => route.abort());
  await unable.goto(stage.server.url);
  await sees(unable, "this browser is too old: update it");

  mkdirSync(stage.path("profile-strict/Default"), { recursive: true });
  const blocking = { profile: { default_content_setting_values: { cookies: 2 } } };
  stage.file("profile-strict/Default/Preferences", JSON.stringify(blocking));
  await sees(await (await Phone.start(stage, "strict")).open(), "as in a private window or with site data blocked");
});

scene("a browser that has cleared the key, or everything, offers a restore, which brings all back", async (stage) => {
  const { phone, page } = await phoneOf(stage, ["ana", "ben"]);
  await stage.run("ben", "send", "@ana", "Still here");
  const evict = async (storageTypes) => {
    await page.goto("about:blank");
    await phone.devTools(page, "Storage.clearDataForOrigin", { origin: stage.server.url, storageTypes });
    await page.goto(stage.server.url);
  };

  await evict("indexeddb");
  await sees(page, "This device’s data is lost");
  await isAccessible(page);
  await click(page, "Start again");
  await answer(page, "Erase this device?", "Erase");
  await stage.restoreIn(page, "ana");
  await sees(chatRow(page, "ben"), "Still here");

  await evict("all");
  await sees(page, "Then the browser has cleared its storage");
  await stage.restoreIn(page, "ana");
  await sees(chatRow(page, "ben"), "Still here");
});

scene("a full storage refuses a file, which stays attached and goes once there is room", async (stage) => {
  const { phone, page } = await phoneOf(stage, ["ana", "ben"]);
  await stage.run("ben", "send", "@ana", "Hello");
  await openChat(page, "ben");
  const origin = stage.server.url;
  const tools = await phone.context.newCDPSession(page);
  const { usage } = await tools.send("Storage.getUsageAndQuota", { origin });
  await tools.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: usage + 8e6 });
  await page.reload();
  await attach(page, stage.file("large.bin", randomBytes(30e6)));
  await say(page, "With a caption");
  await sees(page, "free some space on this device");
  await sees(page.locator(".chip"), "large.bin");

  await tools.send("Storage.overrideQuotaForOrigin", { origin });
  await click(page, "Send");
  await message(page, "large.bin").getByRole("img", { name: "Sent" }).waitFor();
  assert.deepEqual(await stage.texts("ben", "@ana"), ["Hello", "large.bin"]);
});

scene("with too little memory for the passphrase the app says so, and the code still restores", async (stage) => {
  await stage.serve("--web", APP);
  await stage.with("ana");
  const passphrase = "lantern otter marzipan drizzle";
  const files = ["--new-passphrase-file", stage.file("passphrase", passphrase)];
  await stage.run("ana", "recovery", "set-passphrase", ...files, "--code-file", stage.file("code", stage.codes.ana));
  // 1,500 pages are 94 MiB, and the passphrase takes 128.
  const phone = await Phone.start(stage, "ana", { args: ["--js-flags=--wasm-max-mem-pages=1500"] });
  const page = await phone.open();
  await click(page, "Restore my account");
  await click(page, "Passphrase");
  await type(page, "Your name", "ana");
  await type(page, "Passphrase", passphrase);
  await click(page, "Restore");
  await sees(page.getByRole("alert"), /128 MiB/);
  await click(page, "Back");
  await stage.restoreIn(page, "ana");
});

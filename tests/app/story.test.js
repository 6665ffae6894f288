// A newcomer's first run of `up`, from the welcome to the restore.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync, watch } from "node:fs";
import jsQR from "jsqr";
import { loopbackScene } from "./stage.js";
import {
  acceptRequest,
  answer,
  button,
  chatRow,
  click,
  composer,
  dialog,
  downloaded,
  hits,
  isAccessible,
} from "./steps.js";
import { keepSheet, message, say, search, sees, type } from "./steps.js";

const UP = ["up", "--data", "data", "--no-browser", "--listen"];

async function signUp(page, name) {
  await click(page, "Create an account");
  await type(page, "Your name", name);
  await click(page, "Create account");
}

/** Reads a QR code from the pixels on the screen, with a decoder that shares no code with the encoder. */
async function scan(page, image) {
  const { pixels, width, height } = await page.evaluate(
    async (bytes) => {
      const bitmap = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
      const { width, height } = bitmap;
      const canvas = new OffscreenCanvas(width, height).getContext("2d");
      canvas.drawImage(bitmap, 0, 0);
      return { pixels: canvas.getImageData(0, 0, width, height).data, width, height };
    },
    [...(await image.screenshot())],
  );
  return jsQR(pixels, width, height)?.data;
}

loopbackScene("two people talk, and one wipes her device, restores it and searches", async (stage) => {
  const up = await stage.start(...UP, "127.0.0.1:0");
  const ana = await stage.visit(up.app_url);
  await sees(ana, "Welcome to Heirloom");
  assert.equal(new URL(ana.url()).hash, "", "the secret leaves the address bar");
  await isAccessible(ana);
  await signUp(ana, " Ana ");

  const sheet = (await downloaded(ana, () => click(ana, "Save as a file"))).bytes.toString();
  await isAccessible(ana);
  await ana.emulateMedia({ media: "print" });
  const scanned = await scan(ana, ana.getByRole("img", { name: /QR code/ }));
  assert.ok(sheet.includes(scanned) && sheet.includes(up.url));
  assert.equal(await ana.getByRole("button").count(), 0, "only the sheet is printed");
  await ana.emulateMedia({ media: null });

  const mistyped = scanned.slice(0, 7) + (scanned[7] === "7" ? "8" : "7") + scanned.slice(8);
  await click(ana, "I have kept it");
  await type(ana, "Recovery code", mistyped);
  await click(ana, "Check");
  await sees(ana.getByRole("alert"), "Your copy has a wrong symbol in group 2");
  await isAccessible(ana);
  await ana.reload();
  await keepSheet(ana);
  await sees(ana, "No chats yet");
  await isAccessible(ana);

  const [ben] = await Promise.all([ana.waitForEvent("popup"), click(ana, "Open a second device")]);
  await signUp(ben, "ana");
  await sees(ben.getByRole("alert"), "That name is taken");
  await type(ben, "Your name", "ben");
  await click(ben, "Create account");
  await click(ben, "I have kept it");
  await type(ben, "Recovery code", scanned);
  await click(ben, "Check");
  await sees(ben.getByRole("alert"), "another sheet's code");
  await click(ben, "Show the sheet again");
  await keepSheet(ben);

  await click(ana, "Write to ben");
  await say(ana, "The key is under the mat");
  await message(ana, "under the mat").getByRole("img", { name: "Sent" }).waitFor();
  await sees(ben, "Accept ana’s request");
  await acceptRequest(ben, "@ana");
  await message(ana, "under the mat").getByRole("img", { name: "Seen" }).waitFor();
  await composer(ben).fill("Fou");
  await sees(ana, "ben is typing");
  await isAccessible(ana);
  await say(ben, "Found it 🎉 next to the Fußmatte");
  await message(ana, "Found it").waitFor();

  await click(ana, "Wipe this device…");
  await sees(dialog(ana, "Wipe this device?"), "This is your only device");
  await answer(ana, "Wipe this device?", "Wipe device");
  await sees(ana, "This device is empty");
  assert.deepEqual(readdirSync(stage.path("data/devices/1")), []);
  await say(ben, "Did you get home?");
  await message(ben, "Did you get home?").getByRole("img", { name: "Sent" }).waitFor();

  await click(ana, "Restore my account");
  await isAccessible(ana);
  await type(ana, "Recovery code", mistyped.toLowerCase());
  await click(ana, "Restore");
  await sees(ana, "The code had a wrong symbol in group 2");
  await sees(chatRow(ana, "ben"), "Did you get home?");
  await sees(ana, "Restored and verified 3 messages");
  await sees(ana, "Everything is back");
  await isAccessible(ana);

  await click(ana, "Remove lost devices");
  await click(dialog(ana, "Remove lost devices"), "Remove");
  await answer(ana, "Remove this device?", "Remove device");
  await dialog(ana, "Remove lost devices").waitFor({ state: "detached" });
  assert.equal((await stage.run("data/devices/1", "device", "list")).length, 1);

  await search(ana, "FUSSMATTE");
  await hits(ana).click();
  assert.equal(await message(ana, "Found it").locator("mark").textContent(), "Fußmatte");
  assert.equal(await hits(ana).locator("mark").textContent(), "Fußmatte");
  await message(ana, "The key is under the mat").waitFor();
  await isAccessible(ana);

  await up.stop();
  await sees(ana, "Heirloom has stopped");
  assert.equal(await ana.getByText("under the mat").count(), 0);
  const again = await stage.visit((await stage.start(...UP, new URL(up.url).host)).app_url);
  await chatRow(again, "ben").waitFor();
  assert.equal(await button(again, "End the tour").count(), 0, "the tour is for the first run");
});

loopbackScene("the tour stays at its step through a restart", async (stage) => {
  let up = await stage.start(...UP, "127.0.0.1:0");
  const restart = async () => {
    await up.stop();
    up = await stage.start(...UP, new URL(up.url).host);
    return stage.visit(up.app_url);
  };
  const [{ recovery_code: code }] = await stage.run("data/devices/1", "init", "ana", "--server", up.url);
  await stage.run("data/devices/2", "init", "ben", "--server", up.url);
  await stage.run("data/devices/1", "send", "@ben", "Hello");
  let ana = await restart();
  await click(ana, "Wipe this device…");
  await answer(ana, "Wipe this device?", "Wipe device");
  await sees(ana, "Step 6 of 6");

  ana = await restart();
  await sees(ana, "Step 6 of 6");
  await stage.run("data/devices/1", "restore", "--server", up.url, "--code-file", stage.file("code", code));
  await sees(await restart(), "Everything is back");
});

loopbackScene("the address that a browser is started with opens one tab, which survives a reload", async (stage) => {
  for (const opener of ["xdg-open", "open"]) stage.file(opener, `#!/bin/sh\necho "$*" >> opened`, { mode: 0o700 });
  const opened = stage.file("opened", "");
  const written = once(watch(opened, { signal: AbortSignal.timeout(60_000), persistent: false }), "change");
  stage.environment.PATH = stage.folder;
  await stage.start("up", "--data", "data", "--listen", "127.0.0.1:0");
  await written;
  const url = /http\S+/.exec(readFileSync(opened, "utf8"))[0];
  const page = await stage.visit(url);
  await sees(page, "Welcome to Heirloom");
  await page.reload();
  await sees(page, "Welcome to Heirloom");
  const late = await stage.visit(url);
  await sees(late, "This tab is locked");
  await isAccessible(late);
});

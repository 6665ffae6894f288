// Guardians and an heir, as a family would click through them.

import assert from "node:assert/strict";

import { scene } from "./stage.js";
import { answer, button, click, composer, dialog, downloaded, isAccessible, keepSheet, message } from "./steps.js";
import { ON_PHONE, openChat, sees, settings, startRestore, type } from "./steps.js";

const PROOF = "Current recovery code or passphrase";

async function family(stage) {
  await stage.serve("--recovery-delay", "2s");
  await stage.with("ana", "ben");
  await stage.run("ana", "send", "@ben", "tell me something");
  await stage.run("ben", "send", "@ana", "a saying");
}

scene("a guardian and a sheet give the account back", async (stage) => {
  await family(stage);
  const ana = await stage.app("ana");
  await sees(await settings(ana, "Recovery"), "only one way back");
  await click(ana, "Choose guardians");
  const choosing = dialog(ana, "Choose guardians");
  await sees(choosing, "Together with whoever runs the server");
  await type(choosing, "Shares needed", "1");
  await sees(choosing, "One person alone");
  await isAccessible(ana);
  await type(choosing, "Shares needed", "4");
  await type(choosing, "People on this server", "ben");
  await type(choosing, "Sheets to print", "2");
  await click(choosing, "Make shares");
  await sees(choosing, "can need 1 to 3");
  await answer(ana, "Choose guardians", "Make shares", { "Shares needed": "2", [PROOF]: stage.codes.ana });

  await sees(ana, "Hand out your share sheets");
  await isAccessible(ana);
  const pages = (await ana.pdf({ format: "A4" })).toString("latin1").match(/\/Type \/Page\b/g);
  assert.equal(pages.length, 2);
  const sheet = (await downloaded(ana, () => click(ana, "Save share 2 as a file"))).bytes.toString();
  await click(ana, "I have kept them");
  await answer(ana, "Have you kept every sheet?", "Forget them here");

  const ben = await stage.app("ben");
  // Setting a phone up dismisses its notices.
  if (!ON_PHONE) await sees(ben, "ana has made you a guardian");
  if (!(await dialog(ana, "Settings").isVisible())) await settings(ana, "Recovery");
  await sees(ana, "ben holds their share");
  await isAccessible(ana);
  await ana.stopApp();

  const fresh = await stage.app("fresh");
  await startRestore(fresh, stage.server.url, "With guardians");
  await type(fresh, "Your name", "ana");
  await click(fresh, "Begin");
  await type(fresh, "Share from a sheet", stage.codes.ana);
  await click(fresh, "Add share");
  await sees(fresh, "is a recovery code, not a share");
  await type(fresh, "Share from a sheet", sheet);
  await click(fresh, "Add share");
  await sees(fresh, "You have 1 of the 2 shares needed");
  await isAccessible(fresh);

  await click(await settings(ben, "Recovery"), "Enter a code");
  const code = await fresh.locator(".link-code .code").textContent();
  await answer(ben, "Help with ana’s account", "Continue", { "Link code": code });
  await sees(ben, "by voice or face to face");
  await isAccessible(ben);
  await answer(ben, "Give your share?", "Give my share");

  await sees(fresh, "Keep your recovery sheet");
  await keepSheet(fresh);
  await sees(fresh, "Choose guardians again");
  await openChat(fresh, "ben");
  await message(fresh, "a saying").waitFor();
});

scene("an heir's claim outlasts the app, is stopped by the owner, and later gives a reader", async (stage) => {
  await family(stage);
  const setHeir = async (wait) => {
    const proof = ["--code-file", stage.file("ana.code", stage.codes.ana)];
    const set = ["--needed", "1", "--sheets", "1", "--to", "sheets", "--wait", wait];
    const [{ sheets }] = await stage.run("ana", "recovery", "set-heir", ...set, ...proof);
    return stage.path(sheets[0]);
  };
  const giveSheet = async (page, path) => {
    await sees(page, "No share yet");
    await page.locator("input[type=file]").setInputFiles(path);
    await page.waitForFunction(() => document.querySelector("textarea").value);
    await click(page, "Add share");
  };
  const sheet = await setHeir("28d");
  let heir = await stage.app("heir");
  await startRestore(heir, stage.server.url, "As an heir");
  await type(heir, "Their name", "ana");
  await click(heir, "Begin");
  await giveSheet(heir, sheet);
  await sees(heir, "The wait ends on");
  await isAccessible(heir);
  await heir.stopApp();

  const ana = await stage.app("ana");
  await sees(await settings(ana, "Recovery"), "Someone has enough of your heir’s shares");
  await isAccessible(ana);
  await click(ana, "Stop them");
  await button(ana, "Stop them").waitFor({ state: "detached" });
  await ana.stopApp();

  heir = await stage.app("heir");
  await click(heir, "See how it stands");
  await click(heir, "Go on");
  await sees(heir, /cancelled/);
  const newer = await setHeir("2s");
  await click(heir, "Go on");
  await answer(heir, "Discard the earlier attempt?", "Discard it");
  await giveSheet(heir, newer);

  await sees(heir, "You are reading ana’s messages as their heir");
  await openChat(heir, "ben");
  await message(heir, "a saying").waitFor();
  await sees(heir, "An heir reads and searches, and cannot write");
  assert.equal(await composer(heir).isVisible(), false);
  await isAccessible(heir);
});

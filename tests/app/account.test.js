// Devices, recovery and safety numbers.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { loopbackScene, scene } from "./stage.js";
import { answer, backToChat, button, call, chatRow, choose, click, composer, dialog, gone } from "./steps.js";
import { hasFocus, isAccessible, keepSheet, message, ON_PHONE, openChat, sees, settings } from "./steps.js";
import { startRestore, toInbox, touch, type } from "./steps.js";

const PASSPHRASE = "otter's green kettle sings at dawn";
const PROOF = "Current recovery code or passphrase";

/** The running device remembers it, and not the page. On a phone a reload would restart the device, so a tab is added. */
async function seesOnNewPage(page, text) {
  if (ON_PHONE) {
    const tab = await page.context().newPage();
    await tab.goto(page.url());
    await sees(tab, text);
    await tab.close();
  } else {
    await page.reload();
  }
  await sees(page, text);
}

scene("sign-up asks for an invite only where the server wants one", async (stage) => {
  await stage.serve("--registration", "invite");
  const ana = await stage.app("ana");
  await click(ana, "Create an account");
  await type(ana, "Your name", "ana");
  await type(ana, "Server", stage.server.url);
  await isAccessible(ana);
  await click(ana, "Create account");
  await sees(ana.getByRole("alert"), "needs an unused invite");
  await type(ana, "Invite", ` ${(await stage.run("-", "admin", "invite", "--data", "server"))[0].invite} `);
  await click(ana, "Create account");
  const code = await keepSheet(ana);
  await call(ana, "check_recovery", { secret: code });
  await assert.rejects(call(ana, "sheet"), Error, "the device forgot it");
});

loopbackScene("a folder that the command sets up meanwhile is opened, not replaced", async (stage) => {
  const ana = await stage.app("ana");
  await click(ana, "Create an account");
  await stage.with("ana");
  await type(ana, "Your name", "other");
  await type(ana, "Server", stage.server.url);
  await click(ana, "Create account");
  await button(ana, "Settings for ana").waitFor();
});

scene("a passphrase is set, and takes the account back from a stolen device", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ben", "send", "@ana", "Hello");
  await stage.run("ana", "read", "@ben");
  const stolen = await stage.app("ana");
  await settings(stolen, "Recovery");
  await click(stolen, "Set a passphrase");
  const twice = (text) => ({ "New passphrase": text, "New passphrase again": text, [PROOF]: stage.codes.ana });
  for (const [label, text] of Object.entries(twice("password1"))) await type(stolen, label, text);
  await click(stolen, "Set passphrase");
  await sees(stolen.getByRole("alert"), "too easy to guess");
  await answer(stolen, "Set a passphrase", "Set passphrase", twice(PASSPHRASE));
  await button(stolen, "Change").waitFor();
  await isAccessible(stolen);

  const ana = await stage.app("new");
  await startRestore(ana, stage.server.url, "Passphrase");
  await type(ana, "Your name", "Ana");
  await type(ana, "Passphrase", "not the right one");
  await click(ana, "Restore");
  await ana.locator(".note.problem").waitFor();
  await type(ana, "Passphrase", PASSPHRASE);
  await touch(ana.getByLabel("A device was stolen"));
  await click(ana, "Restore");
  assert.notEqual(await keepSheet(ana), stage.codes.ana.replaceAll("-", " "));
  await sees(chatRow(ana, "ben"), "Hello");
  await sees(stolen, "This device was removed from its account");
});

scene("a saved sheet restores, and what the lost device wrote last is confirmed", async (stage) => {
  await stage.with("ben");
  await stage.run("lost", "init", "ana", "--server", stage.server.url, "--sheet", "sheet.txt");
  await stage.run("lost", "send", "@ben", "My last words");
  const ana = await stage.app("new");
  await click(ana, "Restore my account");
  const [chooser] = await Promise.all([ana.waitForEvent("filechooser"), click(ana, "Use a saved sheet…")]);
  await chooser.setFiles(stage.path("sheet.txt"));
  await ana.waitForFunction(() => document.querySelector("textarea").value);
  await click(ana, "Restore");
  await openChat(ana, "ben");
  await toInbox(ana);
  await click(ana, "Remove lost devices");
  await click(ana, "Remove");
  await answer(ana, "Remove this device?", "Remove device");
  await sees(dialog(ana, "Was this you?"), "My last words");
  await isAccessible(ana);
  await answer(ana, "Was this you?", "No, or not sure");
  await answer(ana, "Nothing was confirmed", "Got it");
  await gone(dialog(ana, "Remove lost devices"));
  await backToChat(ana, "ben");
  await sees(message(ana, "My last words"), "Unconfirmed");
  assert.equal((await stage.run("ben", "history", "@ana"))[0].unconfirmed, true);
  await click(await settings(ana, "Devices"), "Review");
  await answer(ana, "Was this you?", "Yes, that was me");
  await click(dialog(ana, "Settings"), "Close");
  await backToChat(ana, "ben");
  await message(ana, "My last words").getByText("Unconfirmed").waitFor({ state: "detached" });
  assert.equal((await stage.run("ben", "history", "@ana"))[0].unconfirmed, false);
});

scene("another device links this one, which then logs out", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ben", "send", "@ana", "Hello");
  const [phone, laptop] = [await stage.app("ana"), await stage.app("laptop")];
  const devices = async () => (await stage.run("ana", "device", "list")).map((it) => it.device);
  const before = await devices();
  await startRestore(laptop, stage.server.url, "Another device");
  await click(laptop, "Show link code");
  const code = await laptop.locator(".link-code .code").textContent();
  await isAccessible(laptop);
  await settings(phone, "Devices");
  await click(phone, "Link a device");
  await answer(phone, "Link a device", "Continue", { "Link code": code.toLowerCase() });
  await sees(dialog(phone, "Approve this device?"), "Linux computer");
  await answer(phone, "Approve this device?", "Approve");
  await sees(chatRow(laptop, "ben"), "Hello");
  await seesOnNewPage(laptop, "Restored and verified 1 message");
  assert.equal(await button(laptop, "Remove lost devices").count(), 0, "the device that linked it is not lost");
  await sees(dialog(phone, "Settings"), "Linux computer");
  await isAccessible(phone);

  await settings(laptop, "Account");
  await isAccessible(laptop);
  await click(laptop, "Log out");
  await answer(laptop, "Log out?", "Log out");
  await sees(laptop, "This device is empty");
  assert.deepEqual(await devices(), before);
  assert.equal(existsSync(stage.path("laptop/device.key")), false);
  await laptop.reload();
  await button(laptop, "Create an account").waitFor();
});

scene("a restore elsewhere raises a notice, and its request is cancelled", async (stage) => {
  await stage.with("ana");
  const ana = await stage.app("ana");
  await sees(ana, "No chats yet");
  await stage.run(
    "thief",
    "restore",
    "--server",
    stage.server.url,
    "--code-file",
    stage.file("code", stage.codes.ana),
    "--device-name",
    "Not mine",
  );
  await sees(ana.getByRole("alert"), "Not mine");
  await isAccessible(ana);
  await click(ana, "Dismiss");
  await ana.getByText("Security notice.").waitFor({ state: "detached" });
  await stage.run("thief", "recovery", "new-code");
  await click(ana, "Review");
  await click(ana, "Cancel the change");
  await button(ana, "Cancel the change").waitFor({ state: "detached" });
  assert.deepEqual((await stage.run("ana", "recovery", "status"))[0].pending, []);
  await click(ana, "Security");
  await sees(dialog(ana, "Settings"), "Not mine");
  await click(ana, "Verify");
  await sees(ana, "passed every check");
  await isAccessible(ana);
});

scene("a change on the device's word alone is completed once its wait is over", async (stage) => {
  await stage.serve("--recovery-delay", "1s");
  await stage.with("ana");
  const ana = await stage.app("ana");
  await settings(ana, "Account");
  await click(ana, "Delete");
  await answer(ana, "Delete your account?", "Delete account");
  await sees(ana, "This device is empty");
  await startRestore(ana, stage.server.url);
  await type(ana, "Recovery code", stage.codes.ana);
  await click(ana, "Restore");
  await ana.locator(".note.problem").waitFor();
});

scene("a new code that must wait says to keep the old one", async (stage) => {
  await stage.with("ana");
  const ana = await stage.app("ana");
  await settings(ana, "Recovery");
  await click(ana, "Replace");
  await answer(ana, "Make a new recovery code", "Make code");
  await sees(ana, "Keep your earlier sheet until");
  await keepSheet(ana);
  await settings(ana, "Recovery");
  await click(ana, "Check");
  await answer(ana, "Check your recovery", "Check", { "Recovery code or passphrase": stage.codes.ana });
  await sees(ana, "That restores this account");
});

scene("a safety number is compared, and a contact is blocked", async (stage) => {
  await stage.withStrangers("ana", "ben");
  await stage.run("ben", "send", "@ana", "Hello");
  await stage.run("ana", "accept", "@ben");
  const [{ safety_number: number }] = await stage.run("ben", "contact", "show", "ana");
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  await choose(ana, button(ana, "Chat menu"), "Safety number");
  await sees(ana, number);
  await type(ana, "The number that ben sees", "0".repeat(60));
  await click(ana, "Verify");
  await sees(ana.getByRole("alert"), "The safety numbers differ");
  await isAccessible(ana);
  const inArabic = number.replace(/\d/g, (digit) => "٠١٢٣٤٥٦٧٨٩"[digit]);
  await type(ana, "The number that ben sees", inArabic);
  await click(ana, "Verify");
  await sees(ana, "You have compared this number");
  await hasFocus(dialog(ana, "ben").locator(".stack .stack"));
  await click(ana, "Block");
  await hasFocus(button(dialog(ana, "ben"), "Unblock"));
  const [{ verified, blocked }] = await stage.run("ana", "contact", "show", "ben");
  assert.ok(verified && blocked);
});

scene("a removed device takes no message, and is led to a wipe and a restore", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ben", "send", "@ana", "Hello");
  await stage.addDevice("ana", "laptop");
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  await stage.run("laptop", "device", "remove", (await call(ana, "whoami")).device);
  await sees(ana, "To use it again, wipe it and then restore");
  await sees(ana, "This device can no longer send");
  await gone(composer(ana));
  await click(ana, "Wipe this device…");
  await answer(ana, "Wipe this device?", "Wipe device");
  await startRestore(ana, stage.server.url);
  await type(ana, "Recovery code", stage.codes.ana);
  await click(ana, "Restore");
  await sees(chatRow(ana, "ben"), "Hello");
});

scene("a repaired typo is pointed out on a new page too, and not after a wipe", async (stage) => {
  await stage.with("ana");
  const code = stage.codes.ana;
  const ana = await stage.app("new");
  await startRestore(ana, stage.server.url);
  await type(ana, "Recovery code", code.slice(0, 7) + (code[7] === "7" ? "8" : "7") + code.slice(8));
  await click(ana, "Restore");
  await sees(ana, "A typo was repaired");
  await seesOnNewPage(ana, "A typo was repaired");
  await click(await settings(ana, "Account"), "Wipe");
  await answer(ana, "Wipe this device?", "Wipe device");
  await click(ana, "Create an account");
  await type(ana, "Your name", "ben");
  await type(ana, "Server", stage.server.url);
  await click(ana, "Create account");
  await keepSheet(ana);
  assert.equal(await ana.getByText("A typo was repaired").count(), 0);
});

scene("one's own change of recovery raises no alarm, and is listed in plain words", async (stage) => {
  await stage.with("ana");
  const ana = await stage.app("ana");
  await click(await settings(ana, "Recovery"), "Replace");
  await answer(ana, "Make a new recovery code", "Make code", { [PROOF]: stage.codes.ana });
  await button(ana, "I have kept it").waitFor();
  assert.equal(await ana.locator(".toast").isVisible(), false);
  await keepSheet(ana);
  const pages = await settings(ana, "Security");
  await sees(pages, "A new recovery code was set, with the recovery code as proof. That was done on this device.");
  assert.equal(await ana.getByText("Security notice.").count(), 0);
});

scene("an account sees its space, is told of a freed name, and is asked to trust its next owner", async (stage) => {
  await stage.with("ana", "ben");
  const admin = (...args) => stage.run("-", "admin", "--data", "server", ...args);
  await stage.run("ben", "send", "@ana", "From the first");
  await admin("quota", "ana", "5MB");
  const ana = await stage.app("ana");
  await openChat(ana, "ben");

  await admin("release-name", "ben");
  await sees(ana, "has freed the name ben");
  await stage.run("next", "init", "ben", "--server", stage.server.url);
  await composer(ana).fill("Is that you?");
  await click(ana, "Send");
  await sees(ana, "Not sent");
  await click(message(ana, "Is that you?"), "Review");
  await sees(ana, "Trust the new identity");
  await click(ana, "Trust the new identity");
  await answer(ana, "Trust this ben?", "Trust");
  await gone(button(ana, "Trust the new identity"));
  await ana.keyboard.press("Escape");
  await sees(await settings(ana, "Account"), "Your files take 0 B of 5 MB.");
});

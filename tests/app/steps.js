// What people do on the page, found by role and name as a screen reader would find it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import axe from "axe-core";

export const PHONE = { viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true };

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const click = (within, name) => button(within, name).click();
export const type = (within, label, text) => within.getByLabel(label, { exact: true }).fill(text);
export const sees = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();
export const dialog = (page, name) => page.getByRole("dialog", { name });
export const timeline = (page) => page.getByRole("region", { name: "Messages" });
export const message = (page, text) =>
  timeline(page)
    .getByRole("article")
    .filter({ has: page.locator(".text, .file-name").filter({ hasText: text }) });
export const chatRow = (page, title) =>
  page
    .getByRole("list", { name: "Inbox" })
    .getByRole("button")
    .filter({ has: page.locator(".row-title", { hasText: title }) });
export const gone = (locator) => locator.waitFor({ state: "detached" });
export const hasFocus = (locator) => locator.and(locator.page().locator(":focus")).waitFor();
export const mark = (within, name) => within.getByRole("img", { name, exact: true });
export const isSent = (page, text) =>
  message(page, text)
    .getByRole("img", { name: /^(Sent|Seen)$/ })
    .waitFor();
export const composer = (page) => page.getByRole("textbox", { name: "Message", exact: true });
export const search = (page, query) => page.getByRole("searchbox").fill(query);
export const hits = (page) => page.getByRole("list", { name: "Messages found" }).getByRole("button");

export const holds = (page, text) =>
  page.waitForFunction((text) => document.querySelector(".composer textarea")?.value === text, text);

/** Waits until the message that begins with `text` is wholly on the screen. */
export const inView = (page, text) =>
  page.waitForFunction((text) => {
    const box = [...document.querySelectorAll(".text")]
      .find((it) => it.textContent.startsWith(text))
      ?.getBoundingClientRect();
    return box?.top > 0 && box.bottom < innerHeight;
  }, text);

/** A driven browser never hides a tab, so this tells the page what a browser would. */
export const setHidden = (page, isHidden) =>
  page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
  }, isHidden);

/** At phone width an open chat covers the inbox. */
export async function toInbox(page) {
  const back = button(page.locator(".chat"), "Back to chats");
  if (await back.isVisible()) await back.click();
}

export async function openChat(page, title) {
  await toInbox(page);
  await chatRow(page, title).click();
  await page.locator(".identity", { hasText: title }).waitFor();
  await timeline(page).getByRole("article").first().waitFor();
}

export async function say(page, text) {
  await composer(page).fill(text);
  await composer(page).press("Enter");
}

export async function choose(page, menu, item) {
  await menu.click();
  await page.getByRole("menuitem", { name: item, exact: true }).click();
}

export const act = (page, text, item) => choose(page, button(message(page, text), "Message actions"), item);

/** Fills in a dialog, submits it, and waits for it to close. */
export async function answer(page, title, submit, fields = {}) {
  const asking = dialog(page, title);
  for (const [label, text] of Object.entries(fields)) await type(asking, label, text);
  await click(asking, submit);
  await asking.waitFor({ state: "detached" });
}

export async function settings(page, section) {
  await page.getByRole("button", { name: /^Settings for/ }).click();
  await click(dialog(page, "Settings"), section);
  return dialog(page, "Settings");
}

export async function downloaded(page, action) {
  const [download] = await Promise.all([page.waitForEvent("download"), action()]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
}

/** From the sheet's screen, through the check. Returns the code. */
export async function keepSheet(page) {
  const code = (await page.locator(".sheet .code").textContent()).trim();
  await click(page, "I have kept it");
  await type(page, "Recovery code", code);
  await click(page, "Check");
  await button(page, "Menu").waitFor();
  return code;
}

export async function startRestore(page, server, way = "Recovery code") {
  await click(page, "Restore my account");
  await click(page, way);
  await type(page, "Server", server);
}

/** Fails on any violation that axe finds, however slight, in either theme. */
export async function isAccessible(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
    const found = violations.flatMap((it) => it.nodes.map((node) => `${it.id}: ${node.html} ${node.failureSummary}`));
    assert.deepEqual(found, []);
  }
}

/** A PNG of that size, as a file for the page's picker. */
export async function picture(page, name, width, height) {
  const address = await page.evaluate(
    ([width, height]) => {
      const canvas = Object.assign(document.createElement("canvas"), { width, height });
      canvas.getContext("2d").fillRect(0, 0, width / 2, height / 2);
      return canvas.toDataURL();
    },
    [width, height],
  );
  return { name, mimeType: "image/png", buffer: Buffer.from(address.split(",")[1], "base64") };
}

export const smallFile = (name, content = name) => ({ name, mimeType: "", buffer: Buffer.from(content) });

export async function attach(page, files) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), click(page, "Attach files")]);
  await chooser.setFiles(files);
}

// What people do on the page, found by role and name as a screen reader would find it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import axe from "axe-core";

export const PHONE = { viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true };

/** Whether `stage.app` gives a phone whose browser is the device, and not a desktop's page on loopback. */
export const ON_PHONE = process.env.HEIRLOOM_CARRIER === "browser";

/** With a finger on a phone, and otherwise with the mouse. */
export const touch = (locator) => (ON_PHONE ? locator.tap() : locator.click());
export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const click = (within, name) => touch(button(within, name));
export const type = (within, label, text) => within.getByLabel(label, { exact: true }).fill(text);
export const sees = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();
/** On a phone the sidebar keeps current under the open chat, and is checked there, so that the chat stays open. */
export const sidebarSays = (within, text) =>
  ON_PHONE ? within.getByText(text).first().waitFor({ state: "attached" }) : sees(within, text);
export const dialog = (page, name) => page.getByRole("dialog", { name });
export const timeline = (page) => page.getByRole("region", { name: "Messages" });
export const message = (page, text) =>
  timeline(page)
    .getByRole("article")
    .filter({ has: page.locator(".text, .file-name").filter({ hasText: text }) });
/** A row that a chat covers is found too, or waiting for something to leave it would succeed at once. */
export const chatRow = (page, title) =>
  page
    .getByRole("list", { name: "Inbox", includeHidden: ON_PHONE })
    .getByRole("button", { includeHidden: ON_PHONE })
    .filter({ has: page.locator(".row-title", { hasText: title }) });
export const gone = (locator) => locator.waitFor({ state: "detached" });
export const hasFocus = (locator) => locator.and(locator.page().locator(":focus")).waitFor();
export const mark = (within, name) => within.getByRole("img", { name, exact: true });
export const isSent = (page, text) =>
  message(page, text)
    .getByRole("img", { name: /^(Sent|Seen)$/ })
    .waitFor();
export const composer = (page) => page.getByRole("textbox", { name: "Message", exact: true });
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
  if (await back.isVisible()) await touch(back);
}

export async function search(page, query) {
  await toInbox(page);
  await page.getByRole("searchbox").fill(query);
}

/** Empties the search box. On a phone that would close the chat, so there the search stays under it. */
export async function endSearch(page) {
  if (!ON_PHONE) await search(page, "");
}

export async function openChat(page, title) {
  await toInbox(page);
  await touch(chatRow(page, title));
  await page.locator(".identity", { hasText: title }).waitFor();
  await timeline(page).getByRole("article").first().waitFor();
}

/** Opens the requests or the archive, and returns its list. */
export async function openFolder(page, title) {
  await toInbox(page);
  await touch(page.getByRole("button", { name: new RegExp(`^${title} \\d`) }));
  return page.getByRole("list", { name: title, includeHidden: ON_PHONE });
}

/** Accepts a stranger's chat, and leaves it open. */
export async function acceptRequest(page, title) {
  await touch((await openFolder(page, "Requests")).getByRole("button", { name: title }));
  await click(page, "Accept");
  await composer(page).waitFor();
}

/** Returns to the chat that a phone left for the sidebar. With two panes it is still open. */
export async function backToChat(page, title) {
  if (!ON_PHONE) return;
  await search(page, "");
  await openChat(page, title);
}

export const toBeginning = (page) =>
  ON_PHONE ? choose(page, button(page, "Chat menu"), "Go to the beginning") : timeline(page).press("Home");

export async function say(page, text) {
  await composer(page).fill(text);
  await (ON_PHONE ? click(page, "Send") : composer(page).press("Enter"));
}

export async function choose(page, menu, item) {
  await touch(menu);
  await touch(page.getByRole("menuitem", { name: item, exact: true }));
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
  await toInbox(page);
  await touch(page.getByRole("button", { name: /^Settings for/ }));
  await click(dialog(page, "Settings"), section);
  return dialog(page, "Settings");
}

/** A device's line in the settings. */
export const deviceRow = (page, name) => dialog(page, "Settings").getByRole("listitem").filter({ hasText: name });

/** Makes a call on the page's own device. On a phone no command can reach that one. */
export const call = (page, method, params = {}) =>
  page.evaluate(async ([method, params]) => (await import("./js/api.js")).call(method, params), [method, params]);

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

/** Fails if a control that shows is smaller than a fingertip. */
export async function fitsFingers(page) {
  const controls = page.locator("button, input:not([type=checkbox]), select, textarea, summary");
  const small = await controls.evaluateAll((all) =>
    all
      .filter((it) => it.checkVisibility({ visibilityProperty: true }))
      .filter((it) => Math.min(it.offsetWidth, it.offsetHeight) < 44)
      .map((it) => it.outerHTML),
  );
  assert.deepEqual(small, []);
}

/** Waits until a picture within this has been decoded, and returns its width. */
export async function pictureIn(within) {
  const picture = await within.locator("img[src]").first().elementHandle();
  return (await within.page().waitForFunction((it) => it.naturalWidth, picture)).jsonValue();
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

export async function attach(page, files, label = "Attach files") {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), click(page, label)]);
  await chooser.setFiles(files);
}

// With a server that is away, or that accepts and never answers, the page shows what the device knows.

import assert from "node:assert/strict";
import { scene } from "./stage.js";
import { act, answer, backToChat, button, chatRow, choose, click, dialog, gone, isSent, mark } from "./steps.js";
import { message, openChat, picture, say, sees, settings, touch, type } from "./steps.js";

const showsPicture = (page, selector) =>
  page.waitForFunction((selector) => document.querySelector(selector)?.naturalWidth > 0, selector);

async function sendPhoto(stage, page) {
  const { buffer } = await picture(page, "", 1600, 1200);
  const [receipt] = await stage.run("ben", "send", "@ana", "--file", stage.file("view.png", buffer));
  await sees(chatRow(page, "ben"), "Photo");
  return receipt;
}

scene("dialogs open, and reading and writing go on, while the server hangs", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ana", "send", "@ben", "Regretted");
  await stage.run("ben", "send", "@ana", "--file", stage.file("plan.pdf", "a plan"));
  const ana = await stage.app("ana", { isOnlyDevice: true });
  await sees(chatRow(ana, "ben"), "1 unread");
  stage.server.hang();
  await openChat(ana, "ben");
  await gone(chatRow(ana, "ben").getByText("unread"));
  const saved = ana.waitForEvent("download", { timeout: 0 });
  await touch(message(ana, "plan.pdf").locator(".file"));
  await ana.getByRole("progressbar", { name: "Saving plan.pdf" }).waitFor();

  const shows = async (title, text) => {
    await sees(dialog(ana, title), text);
    await click(dialog(ana, title), "Close");
    await gone(dialog(ana, title));
  };
  await choose(ana, button(ana, "Chat menu"), "Safety number");
  await shows("ben", /\d{5} \d{5}/);
  await act(ana, "Regretted", "Details");
  await shows("Message details", "Accepted by the server");
  const pages = await settings(ana, "Devices");
  await sees(pages, "This device");
  await click(pages, "Recovery");
  await click(pages, "Replace");
  await shows("Make a new recovery code", "Current recovery code");
  await click(pages, "Account");
  await click(pages, "Wipe");
  await shows("Wipe this device?", "This is your only device");
  await click(pages, "Close");
  await backToChat(ana, "ben");

  await act(ana, "Regretted", "Delete…");
  await touch(ana.getByLabel("Delete it for everyone"));
  await answer(ana, "Delete this message?", "Delete");
  await sees(message(ana, "Regretted"), "Deleting for everyone");
  await say(ana, "Still here");
  await mark(message(ana, "Still here"), "Sending").waitFor();

  stage.server.resume();
  await isSent(ana, "Still here");
  await gone(message(ana, "Regretted"));
  assert.equal((await saved).suggestedFilename(), "plan.pdf");
  await gone(ana.getByRole("progressbar"));
});

scene("verifying a safety number offline gives one answer", async (stage) => {
  await stage.withStrangers("ana", "ben");
  await stage.run("ben", "send", "@ana", "Hello");
  await stage.run("ana", "accept", "@ben");
  const [{ safety_number: number }] = await stage.run("ben", "contact", "show", "ana");
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  await stage.server.stop();
  await choose(ana, button(ana, "Chat menu"), "Safety number");
  await type(ana, "The number that ben sees", number);
  const form = await dialog(ana, "ben").locator("form").elementHandle();
  await click(ana, "Verify");
  await sees(ana, "You have compared this number");
  // The form has left the page by now, and still gets its call's answer.
  await ana.waitForFunction((form) => !form.querySelector("[aria-disabled]"), form);
  assert.equal(await form.$(".note.problem"), null);
});

scene("a photo that is first drawn offline shows once the server is back", async (stage) => {
  await stage.with("ana", "ben");
  const ana = await stage.app("ana");
  await sendPhoto(stage, ana);
  await stage.server.stop();
  await sees(ana, "Offline.");
  await openChat(ana, "ben");
  await sees(ana, "Waiting for the server");
  await click(ana, "Photo: view.png");
  await dialog(ana, "view.png").locator(".note.problem").waitFor();
  await stage.serve();
  await showsPicture(ana, ".photo img");
  await showsPicture(ana, "dialog img");
});

scene("the viewer zooms, and closes when its photo is deleted elsewhere", async (stage) => {
  await stage.with("ana", "ben");
  const ana = await stage.app("ana");
  const { seq } = await sendPhoto(stage, ana);
  await openChat(ana, "ben");
  await click(ana, "Photo: view.png");
  await ana.waitForFunction(() => document.querySelector("dialog img")?.naturalWidth === 1600);
  const width = async () => (await ana.locator("dialog img").boundingBox()).width;
  const fitted = await width();
  await click(ana, "Zoom in");
  assert.ok(fitted < ana.viewportSize().width && (await width()) >= 1600);
  await click(ana, "Zoom out");
  assert.equal(await width(), fitted);
  await stage.run("ben", "delete", "@ana", String(seq), "--for", "everyone");
  await gone(dialog(ana, "view.png"));
  await sees(ana, "That message was deleted");
});

scene("a picture or a video with no preview says what it is, and can be saved if it cannot be shown", async (stage) => {
  await stage.with("ana", "ben");
  const starting = (brand) => Buffer.from(`\0\0\0\x18ftyp${brand}\0\0\0\0${brand}mif1`, "latin1");
  const files = { "phone.heic": ["Photo", starting("heic")], "clip.mp4": ["Video", starting("isom")] };
  for (const [name, [, bytes]] of Object.entries(files))
    await stage.run("ben", "send", "@ana", "--original", "--file", stage.file(name, bytes));
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  for (const [name, [kind]] of Object.entries(files)) {
    await sees(message(ana, name), `${kind} · 24 B`);
    await touch(message(ana, name).locator(".file"));
    await sees(dialog(ana, name), "This browser cannot show this");
    await Promise.all([ana.waitForEvent("download"), click(ana, "Save")]);
    await click(ana, "Close");
  }
});

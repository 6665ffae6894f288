// Importing another messenger's export, from the settings.

import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { loopbackScene, scene } from "./stage.js";
import { button, call, click, dialog, isAccessible, message, openChat, sees, settings, smallFile } from "./steps.js";

const CHAT = `03/04/21, 10:00 - Mum created group "Family"
03/04/21, 10:01 - Mum: lunch on <b>Sunday</b>?
03/04/21, 10:02 - Ana Silva: recipe.txt (file attached)
I will bring this
04/04/21, 09:00 - Mum: IMG-20210404-WA0001.jpg (file attached)
`;

async function openImport(page) {
  await click(await settings(page, "Account"), "Import");
  return dialog(page, "Import chats");
}

async function choose(page, label, files) {
  const choosing = page.waitForEvent("filechooser");
  await click(dialog(page, "Import chats"), label);
  await (await choosing).setFiles(files);
}

scene("an export is previewed, asked about, imported, and shown as imported", async (stage) => {
  await stage.with("ana");
  const ana = await stage.app("ana");
  const importing = await openImport(ana);
  await importing.getByText("From Telegram").click();
  await sees(importing, "Set the format to JSON");
  await isAccessible(ana);
  await choose(ana, "Choose files", smallFile("messages.html", "<!DOCTYPE html>"));
  await sees(importing.getByRole("alert"), "export again as JSON");

  const files = [smallFile("WhatsApp Chat with Family.txt", CHAT), smallFile("recipe.txt")];
  await choose(ana, "Choose files", files);
  await click(importing, "Day first: 31/12/24");
  await sees(importing, "3 new messages, 1 file, 1 file lacking");
  await sees(importing, "Left out: 1 notice");
  await isAccessible(ana);
  assert.deepEqual(await call(ana, "inbox"), [], "a preview imports nothing");
  await importing.getByLabel("Which of them is you?").selectOption("Ana Silva");
  await importing.getByLabel("The time zone in which it was exported").selectOption("Asia/Tokyo");
  await click(importing, "Import");
  await sees(importing, "Imported 3 messages");

  await click(importing, "Import more");
  await choose(ana, "Choose files", files);
  await click(importing, "Day first: 31/12/24");
  await sees(importing, "0 new messages, 3 already here");
  assert.equal(await button(importing, "Import").count(), 0);
  await click(importing, "Close");
  await click(dialog(ana, "Settings"), "Close");

  const [chat] = await call(ana, "inbox");
  assert.deepEqual([chat.unread, chat.last.imported.at], [0, "2021-04-04T00:00:00.000000Z"]);
  await openChat(ana, "Family");
  const lunch = message(ana, "lunch on <b>Sunday</b>?");
  await sees(lunch, "Mum");
  await sees(lunch, /^Imported$/);
  assert.doesNotMatch(await lunch.getAttribute("class"), /mine/);
  assert.match(await message(ana, "I will bring this").getAttribute("class"), /mine/);
  await sees(ana, /IMG-20210404-WA0001\.jpg.* was not imported/);
  await sees(ana.getByRole("heading", { level: 2 }), /2021/);
  await isAccessible(ana);
  await assert.rejects(call(ana, "import", { path: stage.folder }), /hand the files over/);
});

loopbackScene("a folder is read in slices, and its damaged chat is named", async (stage) => {
  await stage.with("ana");
  const said = (id) => ({ id, date_unixtime: String(1.6e9 + id), from: "Bo", text: `${id} ${"x".repeat(2000)}` });
  const messages = [...Array.from({ length: 300 }, (_, id) => said(id)), { ...said(300), file: "files/a.txt" }];
  const list = [
    { name: "Long", id: 1, messages },
    { name: "Broken", id: 2 },
  ];
  mkdirSync(stage.path("export/files"), { recursive: true });
  stage.file("export/result.json", JSON.stringify({ chats: { list } }));
  stage.file("export/files/a.txt", "a");
  const ana = await stage.app("ana");
  const importing = await openImport(ana);
  await choose(ana, "Choose a folder", stage.path("export"));
  await sees(importing.getByRole("listitem").filter({ hasText: "Broken" }), "Cannot be imported");
  await click(importing, "Import");
  await sees(importing, "Imported 301 messages");
  await sees(importing, "301 new messages, 1 file");
});

scene("an imported reaction is not taken for the user's own, and an imported text has no Edit", async (stage) => {
  await stage.with("ana");
  const reactions = [{ emoji: "👍", count: 3, recent: [{ from: "ana" }] }];
  const messages = [{ id: 1, date_unixtime: "1600000000", from: "Bo", text: "tea?", reactions }];
  await stage.run("ana", "import", stage.file("result.json", JSON.stringify({ name: "Tea", messages })));
  const ana = await stage.app("ana");
  await openChat(ana, "Tea");
  const chip = message(ana, "tea?").getByRole("button", { name: /ana.* and 2 unnamed \(imported\)/ });
  assert.equal(await chip.getAttribute("aria-pressed"), null);
  await chip.click();
  await sees(dialog(ana, "Message details"), "Imported from Telegram by you");
  await click(dialog(ana, "Message details"), "Close");
  await message(ana, "tea?").hover();
  await click(message(ana, "tea?"), "Message actions");
  await ana.getByRole("menuitem", { name: "Details" }).waitFor();
  assert.equal(await ana.getByRole("menuitem", { name: "Edit" }).count(), 0);
});

// Edits, reactions, mentions and forwarding.

import assert from "node:assert/strict";
import { keyboardScene, scene } from "./stage.js";
import { act, answer, button, chatRow, click, composer, dialog, fitsFingers, gone, hasFocus } from "./steps.js";
import { hits, holds, isAccessible, isSent, mark, message, ON_PHONE, openChat, say, search } from "./steps.js";
import { sees, sidebarSays, toInbox, touch, type } from "./steps.js";

async function edit(page, from, to) {
  await act(page, from, "Edit");
  await holds(page, from);
  await composer(page).fill(to);
  await click(page, "Save the edit");
}

scene("an edit shows at once, keeps its versions, and can be retried or discarded", async (stage) => {
  await stage.with("ana", "ben");
  const [lunch] = await stage.sendAll("ben", "@ana", ["Lunch at 1?"]);
  await stage.run("ana", "send", "@ben", "See you at tow");
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  await composer(ana).fill("A draft");
  await edit(ana, "See you at tow", "See you at <b>two</b>");
  await holds(ana, "A draft");
  await sees(message(ana, "<b>two</b>"), "Edited");
  await isSent(ana, "<b>two</b>");
  await sidebarSays(chatRow(ana, "ben"), "<b>two</b>");
  await act(ana, "<b>two</b>", "Versions");
  await sees(dialog(ana, "Versions"), "Original");
  const versions = await dialog(ana, "Versions").locator(".text").allTextContents();
  assert.deepEqual(versions, ["See you at <b>two</b>", "See you at tow"]);
  await click(ana, "Close");

  await stage.run("ben", "contact", "block", "ana");
  await edit(ana, "See you at <b>two</b>", "Never mind");
  await sees(message(ana, "Never mind"), "Edit not sent");
  await click(ana, "Discard");
  await edit(ana, "See you at <b>two</b>", "At three");
  await sees(message(ana, "At three"), "Edit not sent");
  await stage.run("ben", "contact", "block", "ana", "--undo");
  await click(ana, "Retry");
  await isSent(ana, "At three");
  assert.deepEqual(await stage.texts("ben", "@ana"), ["Lunch at 1?", "At three"]);

  await search(ana, "lunch");
  await sees(hits(ana), "Lunch at 1?");
  await stage.run("ben", "edit", "@ana", String(lunch.seq), "Lunch at 3?");
  await touch(hits(ana).filter({ hasText: "Lunch at 3?" }));
  await click(message(ana, "Lunch at 3?"), "Message actions");
  await ana.getByRole("menuitem", { name: "Versions" }).waitFor();
  assert.equal(await ana.getByRole("menuitem", { name: "Edit" }).count(), 0);
  await ana.keyboard.press("Escape");

  await act(ana, "At three", "Edit");
  await composer(ana).fill("At four");
  await stage.run("ana", "delete", "@ben", String(lunch.seq + 1), "--for", "me");
  await holds(ana, "A draft\nAt four");
});

scene("reactions are given, changed and taken back, also with the server away", async (stage) => {
  await stage.with("ana", "ben");
  const [{ seq }] = await stage.sendAll("ben", "@ana", ["We won"]);
  await stage.run("ben", "react", "@ana", String(seq), "👍");
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  await click(ana, "👍 from ben");
  await ana.getByRole("button", { name: /^👍 from (you and ben|ben and you)$/, pressed: true }).waitFor();

  await act(ana, "We won", "Other reaction…");
  await isAccessible(ana);
  if (ON_PHONE) await fitsFingers(ana);
  await ana.getByLabel("Skin tone").selectOption("🏽");
  await type(ana, "Find an emoji", "Appl");
  assert.deepEqual(await dialog(ana, "React").locator(".emoji").allTextContents(), ["👏🏽", "🍎"]);
  await click(ana, "👏🏽");
  await button(ana, "👏🏽 from you").waitFor();
  await button(ana, "👍 from ben").waitFor();

  await stage.server.stop();
  await click(message(ana, "We won"), "Message actions");
  await touch(ana.getByRole("menuitemradio", { name: "👏🏽", checked: true }));
  await gone(button(ana, "👏🏽 from you"));
  await act(ana, "We won", "Other reaction…");
  await ana.getByLabel("Category").selectOption("Flags");
  await click(ana, "🇵🇹");
  await button(ana, "🇵🇹 from you").waitFor();
  await stage.serve();
  await say(ana, "Bravo");
  await isSent(ana, "Bravo");
  const [{ reactions }] = await stage.run("ben", "history", "@ana");
  assert.deepEqual(reactions.map((it) => `${it.emoji} ${it.by}`).sort(), ["🇵🇹 ana", "👍 ben"]);

  await stage.run("ben", "contact", "block", "ana");
  await click(ana, "👍 from ben");
  await sees(ana, /Your reaction was not sent.*does not take messages/);
  await button(ana, "🇵🇹 from you").waitFor();
});

keyboardScene("the keyboard alone edits, mentions and reacts", async (stage) => {
  await stage.with("ana", "ben", "bea");
  await stage.run("ana", "group", "create", "Garden", "ben", "bea");
  await stage.run("ana", "send", "Garden", "Ask");
  const ana = await stage.app("ana");
  const press = async (...keys) => {
    for (const key of keys) await ana.keyboard.press(key);
  };
  await openChat(ana, "Garden");
  await isSent(ana, "Ask");
  await press("ArrowUp");
  await ana.keyboard.type(" @b");
  await isAccessible(ana);
  await press("Escape", "e", "ArrowDown", "Enter");
  await holds(ana, "Ask @ben ");
  await press("Enter");
  await sees(message(ana, "Ask @ben"), "Edited");

  await message(ana, "Ask @ben").press("Enter");
  await press("ArrowUp", "ArrowLeft", "ArrowRight", "Enter");
  await hasFocus(ana.getByLabel("Find an emoji"));
  await press("ArrowDown", "ArrowDown", "ArrowRight", "ArrowUp", "Enter");
  await button(ana, "❤️ from you").waitFor();

  await click(ana, "Insert an emoji");
  await ana.keyboard.type("otter");
  await press("Enter");
  await holds(ana, "🦦");
});

scene("a mention marks a muted group, and a message is forwarded with its file", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ana", "group", "create", "Garden", "ben");
  await stage.run("ana", "mute", "Garden");
  await stage.run("ben", "send", "Garden", "The plan", "--file", stage.file("plan.txt", "Beans"));
  const ana = await stage.app("ana");
  await sees(chatRow(ana, "Garden"), "1 unread");
  assert.doesNotMatch(await ana.title(), /^\(/);
  await stage.run("ben", "send", "Garden", "Over to @Ana. Not mail@ana, @anabel or x.org/@ana");
  await mark(chatRow(ana, "Garden"), "Mentions you").waitFor();
  assert.match(await ana.title(), /^\(1\)/);
  await openChat(ana, "Garden");
  assert.deepEqual(await message(ana, "Over to").locator(".mention").allTextContents(), ["@Ana"]);
  await composer(ana).fill("Thanks @");
  await touch(ana.getByRole("option", { name: "@ben" }));
  await holds(ana, "Thanks @ben ");

  await stage.run("ben", "send", "@ana", "Hello");
  await sidebarSays(chatRow(ana, "ben"), "Hello");
  await act(ana, "The plan", "Forward…");
  const asking = dialog(ana, "Forward");
  await click(asking, "Forward");
  await sees(asking, "Tick at least one chat");
  await touch(asking.getByRole("checkbox", { name: "Notes to self" }));
  await type(asking, "Find a chat", "BE");
  assert.equal(await asking.getByRole("checkbox").count(), 2);
  await touch(asking.getByRole("checkbox", { name: "ben" }));
  await isAccessible(ana);
  await answer(ana, "Forward", "Forward");
  await sees(ana, "On its way to 2 chats");
  await toInbox(ana);
  await sees(chatRow(ana, "Notes to self"), "The plan");
  await openChat(ana, "ben");
  await sees(message(ana, "The plan"), "Forwarded");
  await isSent(ana, "The plan");
  assert.deepEqual(await stage.texts("ben", "@ana"), ["Hello", "plan.txt"]);
});

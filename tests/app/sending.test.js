// Whatever is sent or typed is shown, keeps its order, and is not lost.

import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, utimesSync } from "node:fs";
import { scene } from "./stage.js";
import { act, answer, attach, backToChat, button, call, chatRow, click, composer, gone, hasFocus } from "./steps.js";
import { hits, holds, inView, isAccessible, isSent, mark, message, ON_PHONE, openChat, picture } from "./steps.js";
import { say, search, sees, smallFile, toInbox } from "./steps.js";

/** It begins as a TIFF does, whose metadata the device cannot remove. */
const UNCLEANABLE = smallFile("scan.tiff", "II*\0\b\0\0\0 and no more");

async function twoChats(stage) {
  await stage.with("ana", "ben", "cai");
  await stage.run("cai", "send", "@ana", "From Cai");
  await stage.run("ben", "send", "@ana", "From Ben");
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  return ana;
}

scene("photos on their way show at once, keep their place, and make a reload ask first", async (stage) => {
  const ana = await twoChats(stage);
  await stage.sendAll("ana", "@ben", Array(20).fill("Earlier"));
  const names = [1, 2, 3, 4, 5, 6].map((number) => `photo-${number}.png`);
  const release = await stage.holdFiles(ana);
  await attach(ana, await Promise.all(names.map((name) => picture(ana, name, 64, 48))));
  await click(ana, "Send");
  await say(ana, "After the photos");
  for (const shown of [...names, "After the photos"]) await message(ana, shown).waitFor();
  await inView(ana, "After the photos");
  await isAccessible(ana);

  const [warning] = await Promise.all([
    ana.waitForEvent("dialog"),
    ana.evaluate(() => void setTimeout(() => location.reload())),
  ]);
  assert.equal(warning.type(), "beforeunload");
  await warning.dismiss();

  await openChat(ana, "cai");
  await say(ana, "Meanwhile");
  await isSent(ana, "Meanwhile");
  await openChat(ana, "ben");
  await message(ana, names[5]).waitFor();
  await say(ana, "Last of all");
  await release();
  await isSent(ana, "Last of all");
  assert.deepEqual((await stage.texts("ben", "@ana")).slice(-9), [
    "Earlier",
    ...names,
    "After the photos",
    "Last of all",
  ]);
});

scene("a text that waited behind a file is back in the composer if the page is left all the same", async (stage) => {
  const ana = await twoChats(stage);
  await stage.holdFiles(ana);
  await attach(ana, smallFile("large.bin"));
  await click(ana, "Send");
  await say(ana, "Behind the file");
  ana.on("dialog", (warning) => warning.accept());
  await ana.reload();
  await holds(ana, "Behind the file");
});

scene("what the user declines to send is back in view, and goes with no other message", async (stage) => {
  const ana = await twoChats(stage);
  const release = await stage.holdFiles(ana);
  await attach(ana, [UNCLEANABLE, smallFile("notes.txt")]);
  await say(ana, "A caption");
  await openChat(ana, "cai");
  await openChat(ana, "ben");
  await release();
  await answer(ana, "Send this file as it is?", "Cancel");
  await holds(ana, "A caption");
  // A phone opens a chat with its keyboard down.
  if (!ON_PHONE) await hasFocus(composer(ana));
  for (const name of ["scan.tiff", "notes.txt"]) await click(ana, `Remove ${name}`);
  await ana.keyboard.type(" alone");
  await click(ana, "Send");
  await isSent(ana, "A caption alone");
  assert.deepEqual(await stage.texts("ben", "@ana"), ["From Ben", "A caption alone"]);
});

scene("a draft and its reply are kept by the device, and not by the browser", async (stage) => {
  let ana = await twoChats(stage);
  await act(ana, "From Ben", "Reply");
  await composer(ana).fill("Half a thought");
  await ana.reload();
  await holds(ana, "Half a thought");
  await sees(ana.locator(".composer"), "From Ben");
  const kept = await ana.evaluate(() =>
    JSON.stringify([{ ...localStorage }, { ...sessionStorage }, history.state, location.href]),
  );
  assert.doesNotMatch(kept, /thought|ben/i);

  await ana.stopApp();
  ana = await stage.app("ana");
  await openChat(ana, "cai");
  await holds(ana, "");
  await openChat(ana, "ben");
  await holds(ana, "Half a thought");
  await click(ana, "Send");
  await sees(message(ana, "Half a thought"), "From Ben");
  await isSent(ana, "Half a thought");
  await ana.reload();
  await isSent(ana, "Half a thought");
  await holds(ana, "");
});

scene("the inbox previews what is queued or was refused, also for a chat that has not begun", async (stage) => {
  await stage.with("dee", "eve");
  const ana = await twoChats(stage);
  const writeTo = async (name, text) => {
    await toInbox(ana);
    await click(ana.getByRole("navigation"), "New chat");
    await answer(ana, "New chat", "Start chat", { Name: name });
    await say(ana, text);
  };
  const previews = async (title, text, state) => {
    await toInbox(ana);
    await sees(chatRow(ana, title), `You: ${text}`);
    await mark(chatRow(ana, title), state).waitFor();
  };
  for (const name of ["ben", "dee"]) await stage.run(name, "contact", "block", "ana");
  await say(ana, "Refused");
  await writeTo("dee", "Never begun");
  await previews("ben", "Refused", "Not sent");
  await previews("dee", "Never begun", "Not sent");

  await call(ana, "contact", { name: "eve" });
  await stage.server.stop();
  await writeTo("eve", "A first word");
  await ana.reload();
  await message(ana, "A first word").waitFor();
  await openChat(ana, "cai");
  await say(ana, "Offline");
  await previews("eve", "A first word", "Sending");
  await previews("cai", "Offline", "Sending");
  assert.deepEqual(await ana.locator(".row-title").allTextContents(), ["cai", "eve", "dee", "ben"]);
  await isAccessible(ana);

  await stage.serve();
  await gone(mark(chatRow(ana, "cai"), "Sending"));
  await openChat(ana, "eve");
  await isSent(ana, "A first word");
});

scene("a file over the account's quota is marked in the inbox", async (stage) => {
  await stage.serve("--quota", "1MiB");
  const ana = await twoChats(stage);
  await attach(ana, smallFile("large.bin", Buffer.alloc(3_000_000)));
  await click(ana, "Send");
  await openChat(ana, "cai");
  await toInbox(ana);
  await mark(chatRow(ana, "ben"), "Not sent").waitFor();
  await sees(chatRow(ana, "ben"), "large.bin");
});

scene("the Enter that confirms an input method's word neither sends nor opens a hit", async (stage) => {
  const ana = await twoChats(stage);
  const confirmWord = async (field) => {
    await field.dispatchEvent("keydown", { key: "Enter", isComposing: true });
    await field.dispatchEvent("keydown", { key: "Enter", keyCode: 229 });
  };
  await composer(ana).fill("にほん");
  await confirmWord(composer(ana));
  await search(ana, "cai");
  await hits(ana).waitFor();
  await confirmWord(ana.getByRole("searchbox"));
  assert.equal(await ana.locator(".identity", { hasText: "cai" }).count(), 0);
  await backToChat(ana, "ben");
  assert.equal(await ana.locator(".identity bdi").textContent(), "ben");
  assert.equal(await composer(ana).inputValue(), "にほん");
});

scene("a folder, or a file that has changed since it was attached, is named as the cause", async (stage) => {
  const ana = await twoChats(stage);
  mkdirSync(stage.path("holiday"));
  const { x, y } = await composer(ana).boundingBox();
  const tools = await ana.context().newCDPSession(ana);
  const data = { items: [], files: [stage.path("holiday")], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"])
    await tools.send("Input.dispatchDragEvent", { type, x: x + 20, y: y - 100, data });
  await sees(ana, /holiday.*cannot be read. It is a folder/);
  await gone(button(ana, "Remove holiday"));

  const path = stage.file("plan.txt", "First");
  await attach(ana, path);
  await button(ana, "Remove plan.txt").waitFor();
  appendFileSync(path, " and second");
  utimesSync(path, 1, 1);
  await say(ana, "The plan");
  await sees(ana, /plan.txt.*has changed or moved since it was attached/);
  await holds(ana, "The plan");
});

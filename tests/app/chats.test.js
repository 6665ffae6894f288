// Messages, files and groups, with the command on the other side.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { keyboardScene, loopbackScene, scene } from "./stage.js";
import { act, answer, attach, backToChat, button, chatRow, choose, click, composer, dialog } from "./steps.js";
import { downloaded, hits, holds, isAccessible, isSent, message, openChat, picture, say, search } from "./steps.js";
import { openFolder, sees, settings, sidebarSays, timeline, toInbox, touch, type } from "./steps.js";

const texts = async (stage, home, chat) => (await stage.run(home, "history", chat)).map((it) => it.text);

scene("a message is answered, starred, reported and deleted", async (stage) => {
  await stage.with("ana", "ben");
  const [question] = await stage.sendAll("ben", "@ana", ["Lunch?", "Buy my coins", "Oops, wrong chat"]);
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  await sees(timeline(ana), "3 unread messages");
  await sees(timeline(ana), "Today");

  await act(ana, "Lunch?", "Reply");
  await say(ana, "  Yes\nat noon ");
  await isSent(ana, "at noon");
  await sees(message(ana, "at noon").getByRole("button", { name: /^In reply to/ }), "Lunch?");
  const reply = (await stage.run("ben", "history", "@ana")).at(-1);
  assert.deepEqual([reply.text, reply.reply_to], ["  Yes\nat noon ", question.seq]);

  await act(ana, "Lunch?", "Star");
  await message(ana, "Lunch?").getByRole("img", { name: "Starred" }).waitFor();
  await toInbox(ana);
  await choose(ana, button(ana, "Menu"), "Starred messages");
  await sees(ana.locator(".results"), "Lunch?");
  await touch(ana.locator(".results .hit"));

  await act(ana, "Buy my coins", "Report…");
  await sees(dialog(ana, "Report"), "operator read this one message");
  await isAccessible(ana);
  await answer(ana, "Report", "Report", { Reason: "spam" });
  assert.match(JSON.stringify(await stage.run("-", "admin", "reports", "--data", "server")), /Buy my coins/);

  await act(ana, "Buy my coins", "Delete…");
  await answer(ana, "Delete this message?", "Delete");
  await message(ana, "Buy my coins").waitFor({ state: "detached" });
  await act(ana, "at noon", "Delete…");
  await touch(ana.getByLabel("Delete it for everyone"));
  await answer(ana, "Delete this message?", "Delete");
  assert.deepEqual(await texts(stage, "ben", "@ana"), ["Lunch?", "Buy my coins", "Oops, wrong chat", null]);

  await search(ana, "oops");
  await hits(ana).waitFor();
  await stage.run("ben", "delete", "@ana", String(question.seq + 2), "--for", "everyone");
  await sees(ana, "No results");
  await search(ana, "");
  await backToChat(ana, "ben");
  await message(ana, "Oops").waitFor({ state: "detached" });

  await choose(ana, button(ana, "Chat menu"), "Mute");
  await toInbox(ana);
  await chatRow(ana, "ben").getByRole("img", { name: "Muted" }).waitFor();
});

scene("photos and files go both ways", async (stage) => {
  await stage.with("ana", "ben");
  const bytes = randomBytes(3_000_000);
  await stage.run("ben", "send", "@ana", "--file", stage.file("plan.pdf", bytes));
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  const saved = await downloaded(ana, () => touch(ana.getByRole("button", { name: /^plan.pdf/ })));
  assert.ok(saved.name === "plan.pdf" && saved.bytes.equals(bytes));

  const others = [
    { name: "empty", mimeType: "", buffer: Buffer.alloc(0) },
    { name: "back.bin", mimeType: "", buffer: bytes },
  ];
  await attach(ana, [await picture(ana, "view.png", 900, 600), ...others]);
  await composer(ana).fill("From the window");
  await isAccessible(ana);
  await click(ana, "Send");
  await isSent(ana, "back.bin");
  const [photo, empty, back] = (await stage.run("ben", "history", "@ana")).slice(-3);
  assert.deepEqual([photo.text, photo.file.width, empty.text, empty.file.size], ["From the window", 900, null, 0]);
  assert.ok(readFileSync((await stage.run("ben", "save", "@ana", String(back.seq)))[0].path).equals(bytes));

  await composer(ana).evaluate((input) => {
    const holding = (name) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File(["x"], name));
      return transfer;
    };
    input.dispatchEvent(new ClipboardEvent("paste", { clipboardData: holding("pasted.txt") }));
    input.dispatchEvent(new DragEvent("drop", { dataTransfer: holding("dropped.txt"), bubbles: true }));
  });
  for (const name of ["pasted.txt", "dropped.txt"]) await click(ana, `Remove ${name}`);

  const showsWidth = (selector, width) =>
    ana.waitForFunction(([it, width]) => document.querySelector(it)?.naturalWidth === width, [selector, width]);
  await showsWidth(".photo img", 320);
  await click(ana, "Photo: view.png");
  await showsWidth("dialog img", 900);
  await isAccessible(ana);
});

scene("a group is made, changed and left", async (stage) => {
  await stage.with("ana", "ben", "cai", "dee");
  const ana = await stage.app("ana");
  await choose(ana, button(ana, "Menu"), "New group");
  await type(ana, "Title", "Garden");
  await type(ana, "People", "@Ben,  nobody");
  await click(ana, "Create group");
  await sees(ana.getByRole("alert"), "nobody");
  await isAccessible(ana);
  await answer(ana, "New group", "Create group", { People: "@Ben,  cai " });
  await say(ana, "Tomatoes this year?");
  await isSent(ana, "Tomatoes");
  for (const name of ["ben", "cai"]) await stage.run(name, "read", "Garden");
  await sees(timeline(ana), "Seen by ben and cai");
  await stage.run("cai", "send", "Garden", "Yes please");
  await sidebarSays(chatRow(ana, "Garden"), "cai: Yes please");

  await choose(ana, button(ana, "Chat menu"), "Group details");
  await isAccessible(ana);
  await click(ana, "Add people");
  await answer(ana, "Add people", "Add", { People: "dee" });
  await choose(ana, button(ana, "Actions for cai"), "Remove from group…");
  await answer(ana, "Remove cai?", "Remove");
  await choose(ana, button(ana, "Actions for dee"), "Make admin");
  await sees(timeline(ana), "You made dee admin");
  await click(ana, "Rename");
  await answer(ana, "Rename", "Rename", { Title: "Allotment" });
  await click(ana, "Leave");
  await answer(ana, "Leave this group?", "Leave");
  await sees(ana, "You are no longer in this group");
  const [{ title, members }] = await stage.run("ben", "inbox");
  assert.deepEqual([title, members.map((it) => `${it.name} ${it.role}`)], ["Allotment", ["ben member", "dee admin"]]);
});

scene("with the server away, reading works and messages wait their turn", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ben", "send", "@ana", "Before");
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  await stage.server.stop();
  await sees(ana, "Offline.");
  for (const text of ["One", "Never mind", "Two"]) await say(ana, text);
  await message(ana, "Two").getByRole("img", { name: "Sending" }).waitFor();
  await act(ana, "Never mind", "Do not send");
  await message(ana, "Never mind").waitFor({ state: "detached" });
  await search(ana, "bef");
  await hits(ana).waitFor();
  await isAccessible(ana);
  await backToChat(ana, "ben");
  await stage.serve();
  await isSent(ana, "Two");
  await ana.getByText("Offline.").first().waitFor({ state: "detached" });
  assert.deepEqual(await texts(stage, "ben", "@ana"), ["Before", "One", "Two"]);
});

// A page that a server serves may connect to no other address.
loopbackScene("a device follows its server to a new address", async (stage) => {
  await stage.with("ana");
  const ana = await stage.app("ana");
  await stage.server.stop();
  await sees(ana, "Offline.");
  stage.server = undefined;
  await stage.with("ben");
  await stage.run("ben", "send", "@ana", "We have moved");
  await settings(ana, "Account");
  await click(ana, "Change");
  await answer(ana, "Change the server", "Change address", { Address: stage.server.url });
  await sees(dialog(ana, "Settings"), stage.server.url);
  await click(ana, "Close");
  await sees(await openFolder(ana, "Requests"), "We have moved");
});

scene("someone who joins a group sees nothing earlier, and no error", async (stage) => {
  await stage.with("ana", "ben", "cai");
  await stage.run("ben", "group", "create", "Garden", "cai");
  await stage.sendAll("ben", "Garden", Array(80).fill("Before"));
  await stage.run("ben", "group", "add", "Garden", "ana");
  await stage.run("ana", "sync");
  const ana = await stage.app("ana");
  await openChat(ana, "Garden");
  await sees(timeline(ana), "End-to-end encrypted");
  assert.deepEqual(await timeline(ana).getByRole("article").allTextContents(), ["ben added you"]);
  assert.equal(await ana.locator(".note").count(), 0);
});

scene("what cannot be sent says why, and is not lost", async (stage) => {
  await stage.with("ana", "ben");
  const ana = await stage.app("ana");
  await click(ana, "Start a chat");
  await type(ana, "Name", "bne");
  await click(ana, "Start chat");
  await sees(ana.getByRole("alert"), "bne");
  await answer(ana, "New chat", "Start chat", { Name: " @BEN " });

  await say(ana, "é".repeat(33_000));
  await sees(ana, "longer than 65536 bytes");
  await holds(ana, "é".repeat(33_000));
  await say(ana, `My code is ${stage.codes.ana}`);
  await answer(ana, "This is a recovery code", "Cancel");
  await holds(ana, `My code is ${stage.codes.ana}`);

  await say(ana, "Hello");
  await isSent(ana, "Hello");
  await stage.run("ben", "contact", "block", "ana");
  await say(ana, "Are you there?");
  await sees(message(ana, "Are you there?"), "does not take messages");
  await isAccessible(ana);
  await stage.run("ben", "contact", "block", "ana", "--undo");
  await click(ana, "Retry");
  await isSent(ana, "Are you there?");
  assert.deepEqual(await texts(stage, "ben", "@ana"), ["Hello", "Are you there?"]);
});

keyboardScene("the keyboard alone reaches a chat, a message and its actions", async (stage) => {
  await stage.with("ana", "ben");
  await stage.sendAll("ben", "@ana", ["First", "Second"]);
  const ana = await stage.app("ana");
  const press = async (...keys) => {
    for (const key of keys) await ana.keyboard.press(key);
  };
  await chatRow(ana, "ben").waitFor();
  await press("Alt+ArrowDown");
  await message(ana, "Second").waitFor();
  await press("Shift+Tab", "Shift+Tab", "ArrowUp", "ArrowUp", "Enter");
  await isAccessible(ana);
  await press("Enter");
  await ana.keyboard.type("By keys");
  await press("Enter");
  await sees(message(ana, "By keys").getByRole("button", { name: /^In reply to/ }), "First");

  await press("Control+k", "s", "e", "c");
  await hits(ana).filter({ hasText: "Second" }).waitFor();
  await ana.waitForFunction(() => document.querySelector(".results mark")?.textContent === "Sec");
  await press("ArrowDown", "Enter");
  await message(ana, "Second").and(ana.locator(":focus")).waitFor();
  await stage.run("ben", "send", "@ana", "Third");
  await sees(ana.getByRole("status"), "ben: Third");
});

scene("at phone width one pane shows at a time, and each line of text takes its own direction", async (stage) => {
  await stage.with("ana", "ben");
  await stage.sendAll("ben", "@ana", ["w".repeat(500), "This first line is the longer one\nשלום!"]);
  const ana = await stage.app("ana", { viewport: { width: 320, height: 640 } });
  await openChat(ana, "ben");
  assert.equal(await ana.getByRole("searchbox").isVisible(), false);
  assert.ok(await timeline(ana).evaluate((it) => it.scrollWidth <= 320 && document.body.scrollWidth <= 320));
  const [first, mark, edge] = await message(ana, "שלום")
    .locator(".text")
    .evaluate((text) => {
      const place = (at) => {
        const range = new Range();
        range.setStart(text.firstChild, at);
        range.setEnd(text.firstChild, at + 1);
        return range.getBoundingClientRect().right;
      };
      return [
        place(text.textContent.indexOf("ש")),
        place(text.textContent.indexOf("!")),
        text.getBoundingClientRect().right,
      ];
    });
  assert.ok(mark < first && edge - first < 2, "Hebrew starts at the right, and its punctuation ends at the left");
  await isAccessible(ana);
  await click(ana, "Back to chats");
  await chatRow(ana, "ben").waitFor();
  await isAccessible(ana);
});

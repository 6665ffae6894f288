// Addresses, the focus, and what stays in place as the user moves about, also on a phone.

import assert from "node:assert/strict";
import { keyboardScene, scene } from "./stage.js";
import { act, answer, attach, button, chatRow, choose, click, composer, dialog, gone, hasFocus } from "./steps.js";
import { hits, isAccessible, message, openChat, PHONE, search, sees, settings, sidebarSays } from "./steps.js";
import { fitsFingers, smallFile, timeline, toInbox } from "./steps.js";

const titles = (page) => page.locator(".row-title bdi").allTextContents();
const listTop = (page) => page.locator(".lists").evaluate((it) => it.scrollTop);

scene("Back, Forward and a reload move among the screens, whose addresses hold no names", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ben", "send", "@ana", "An otter");
  const ana = await stage.app("ana", PHONE);
  const addresses = [];
  ana.on("framenavigated", (frame) => addresses.push(new URL(frame.url()).hash));
  await search(ana, "otter");
  await hits(ana).tap();
  await message(ana, "An otter").waitFor();
  await ana.goBack();
  await hits(ana).waitFor();
  await ana.goBack();
  await chatRow(ana, "ben").waitFor();
  await ana.goForward();
  await hits(ana).waitFor();
  await search(ana, "");

  await openChat(ana, "ben");
  await ana.reload();
  await message(ana, "An otter").waitFor();
  await ana.goBack();
  await settings(ana, "Recovery");
  await ana.reload();
  await sees(dialog(ana, "Settings"), "Practise");
  await ana.goBack();
  await gone(dialog(ana, "Settings"));
  await choose(ana, button(ana, "Menu"), "Starred messages");
  await ana.reload();
  await sees(ana, "Star a message from its menu");
  for (const address of addresses) assert.doesNotMatch(address, /otter|ben|ana/);

  const empty = await stage.app("empty");
  await click(empty, "Restore my account");
  await empty.goBack();
  await sees(empty, "Welcome to Heirloom");
});

keyboardScene("a name that is typed fast and entered opens that chat", async (stage) => {
  await stage.with("ana", "ben", "cai");
  await stage.run("cai", "send", "@ana", "Hello");
  await stage.run("ben", "group", "create", "Cai’s party", "ana");
  await stage.run("ben", "send", "@ana", "Ask cai about the otter");
  const ana = await stage.app("ana");
  await sees(chatRow(ana, "ben"), "otter");
  const enter = async (query) => {
    await ana.keyboard.press("Control+k");
    // Both in one turn of the page, so that no result can have come between them.
    await ana.getByRole("searchbox").evaluate((box, query) => {
      box.value = query;
      box.dispatchEvent(new Event("input"));
      box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    }, query);
  };
  await enter("cai");
  assert.equal(await ana.locator(".identity bdi").textContent(), "cai");
  await hasFocus(composer(ana));
  await enter("cai's");
  assert.equal(await ana.locator(".identity bdi").textContent(), "Cai’s party");
  await enter("otter");
  await sees(timeline(ana).locator("article.hit"), "otter");
});

scene("lists keep their place and the focus, and a new query starts at the top", async (stage) => {
  await stage.with("ana");
  for (let number = 0; number < 12; number++) await stage.run("ana", "group", "create", `Group ${number}.`);
  const texts = Array.from({ length: 70 }, (_, at) => `Otter ${at}.`);
  await stage.sendAll("ana", "@ana", texts);
  const ana = await stage.app("ana", PHONE);
  await chatRow(ana, "Group 0.").scrollIntoViewIfNeeded();
  const top = await listTop(ana);
  await openChat(ana, "Group 0.");
  await toInbox(ana);
  await hasFocus(chatRow(ana, "Group 0."));
  assert.ok(top > 0);
  assert.equal(await listTop(ana), top);

  await search(ana, "otter");
  await click(ana, "Show more");
  await hasFocus(hits(ana).nth(50));
  await search(ana, "otte");
  await gone(hits(ana).nth(50));
  assert.equal(await listTop(ana), 0);
});

scene("on a phone notices show beside a chat, controls fit a finger, and nothing is pushed away", async (stage) => {
  await stage.with("ana", "ben");
  const title = "بداية عنوان طويل جدا لمجموعة العائلة والأصدقاء والجيران في الحي القديم";
  await stage.run("ben", "group", "create", title, "ana");
  await stage.run("ben", "send", "@ana", "Hello");
  const ana = await stage.app("ana", { ...PHONE, viewport: { width: 320, height: 640 } });
  const showsBeginning = (element) => {
    const range = new Range();
    range.setStart(element.firstChild, 0);
    range.setEnd(element.firstChild, 1);
    return range.getBoundingClientRect().right <= element.parentElement.getBoundingClientRect().right + 1;
  };
  assert.ok(await chatRow(ana, title).locator(".row-title bdi").evaluate(showsBeginning));
  await fitsFingers(ana);
  await openChat(ana, title);
  assert.ok(await ana.locator(".identity bdi").evaluate(showsBeginning));

  await openChat(ana, "ben");
  await stage.addDevice("ana", "laptop");
  await sees(ana, "Security notice.");
  await act(ana, "Hello", "Reply");
  const files = Array.from({ length: 30 }, (_, at) => smallFile(`file-${at}.txt`));
  await attach(ana, files);
  await button(ana, "Remove file-0.txt").waitFor();
  assert.ok((await timeline(ana).boundingBox()).height > 120);
  const send = await button(ana, "Send").boundingBox();
  assert.ok(send.y + send.height <= 640);
  await fitsFingers(ana);
  await isAccessible(ana);

  await choose(ana, button(ana, "Chat menu"), "Safety number");
  await ana.locator(".safety-number").waitFor();
  const heights = await ana.locator(".safety-number span").evaluateAll((all) => all.map((it) => it.offsetHeight));
  assert.ok(heights.length === 12 && heights.every((height) => height < 30), "each group is on one line");
  await fitsFingers(ana);
});

scene("days and times move on at midnight", async (stage) => {
  await stage.with("ana", "ben");
  const [{ conversation }] = await stage.run("ben", "send", "@ana", "Hello");
  const [{ accepted_at }] = await stage.run("ben", "history", conversation);
  const ana = await stage.app("ana", { timezoneId: "UTC" });
  await ana.clock.install({ time: accepted_at });
  await ana.clock.setFixedTime(accepted_at);
  await ana.reload();
  await openChat(ana, "ben");
  await sees(timeline(ana), "Today");
  await ana.clock.setFixedTime(new Date(accepted_at).setUTCHours(24, 0, 1));
  await ana.clock.fastForward(60_000);
  await sees(timeline(ana), "Yesterday");
  await sidebarSays(chatRow(ana, "ben").locator(".row-time"), /^[A-Z][a-z]{2}$/);
});

scene("a chat falls back in the inbox when its last message is deleted", async (stage) => {
  await stage.with("ana", "ben", "cai");
  for (const [name, text] of Object.entries({ ben: "Oldest", cai: "Middle" }))
    await stage.run(name, "send", "@ana", text);
  await stage.run("ben", "send", "@ana", "Newest");
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  await act(ana, "Newest", "Delete…");
  await answer(ana, "Delete this message?", "Delete");
  await sidebarSays(chatRow(ana, "ben"), "Oldest");
  assert.deepEqual(await titles(ana), ["cai", "ben"]);
});

scene("a chat says who is blocked, and a group that was left offers no reply", async (stage) => {
  await stage.with("ana", "ben", "cai");
  await stage.run("ana", "group", "create", "Garden", "cai");
  await stage.run("ana", "group", "add", "Garden", "ben");
  for (const chat of ["@ana", "Garden"]) await stage.run("ben", "send", chat, "From Ben");
  await stage.run("ana", "read", "@ben");
  const ana = await stage.app("ana");
  await openChat(ana, "Garden");
  await stage.run("ana", "contact", "block", "ben");
  await sees(message(ana, "From Ben"), "ben (blocked)");
  await openChat(ana, "ben");
  await sees(ana, "You have blocked ben");
  await gone(composer(ana));
  await isAccessible(ana);
  await click(ana, "Unblock");
  await composer(ana).waitFor();

  await openChat(ana, "Garden");
  await choose(ana, button(ana, "Chat menu"), "Group details");
  await click(ana, "Leave");
  await sees(dialog(ana, "Leave this group?"), "You are its only admin, so cai takes over");
  await answer(ana, "Leave this group?", "Leave");
  await click(ana, "Close");
  await sees(ana, "You are no longer in this group");
  const { members } = (await stage.run("ben", "inbox")).find((it) => it.group);
  assert.equal(members.find((it) => it.role === "admin").name, "cai");
  await gone(button(timeline(ana), "Reply"));
  await click(message(ana, "From Ben"), "Message actions");
  await ana.getByRole("menuitem", { name: "Copy text" }).waitFor();
  assert.equal(await ana.getByRole("menuitem", { name: "Reply" }).count(), 0);
});

// Names and faces, strangers' requests, the archive, and what a group's admin may share.

import assert from "node:assert/strict";
import { scene } from "./stage.js";
import { acceptRequest, answer, attach, button, call, chatRow, choose, click, composer, dialog } from "./steps.js";
import { fitsFingers, gone, isAccessible, isSent, message, ON_PHONE, openChat, openFolder } from "./steps.js";
import { picture, pictureIn, say, sees, settings, smallFile, timeline, toInbox, touch, type } from "./steps.js";

/** Waits until the last message of Ben's chat with Ana has been seen. */
async function untilSeen(stage) {
  while (!(await stage.run("ben", "history", "@ana")).at(-1).seen_by.includes("ana"));
}

scene("people go by their display names, and by their accounts where trust is decided", async (stage) => {
  const chosen = "<u id=planted>Zoë";
  await stage.with("ana", "ben", "cai");
  await stage.run("ana", "group", "create", "Garden", "ben", "cai");
  for (const name of ["ben", "cai"]) await stage.run(name, "profile", "set", "--display-name", chosen);
  await stage.run("ben", "send", "@ana", "Hello");
  await stage.run("cai", "send", "Garden", "From Cai");
  const ana = await stage.app("ana", { bypassCSP: true });
  await sees(chatRow(ana, "Garden"), "Zoë (@cai)");
  await openChat(ana, `${chosen} (@ben)`);
  await choose(ana, button(ana, "Chat menu"), "Safety number");
  await sees(dialog(ana, "@ben"), /They call themselves .*Zoë/);
  await click(ana, "Add a nickname");
  await answer(ana, "Your name for @ben", "Save", { Nickname: "Dad" });
  await sees(dialog(ana, "@ben"), /You call them .*Dad/);
  await click(ana, "Close");
  await sees(ana.locator(".identity"), "Dad");
  await sees(ana.locator(".identity"), "@ben");

  await openChat(ana, "Garden");
  await sees(message(ana, "From Cai").locator(".author"), chosen);
  await choose(ana, button(ana, "Chat menu"), "Group details");
  await sees(dialog(ana, "Group details"), `@cai ${chosen}`);
  assert.equal(await ana.locator("#planted").count(), 0);
  await attach(ana, await picture(ana, "garden.png", 900, 600), "Picture");
  assert.equal(await pictureIn(dialog(ana, "Group details").locator(".portrait")), 160);
  await click(ana, "Close");
  await pictureIn(ana.locator(".identity"));
  await stage.run("cai", "profile", "set", "--display-name", "You");
  await sees(message(ana, "From Cai").locator(".author"), "You (@cai)");

  const profile = await settings(ana, "Profile");
  await attach(ana, smallFile("not.png"), "Choose a picture");
  await sees(ana, "as a picture; choose a JPEG or a PNG");
  await attach(ana, await picture(ana, "me.png", 300, 2000), "Choose a picture");
  await pictureIn(profile);
  await click(profile, "Display name");
  await type(dialog(ana, "Your display name"), "Display name", "@ben");
  await click(ana, "Save");
  await sees(dialog(ana, "Your display name").getByRole("alert"), "has an @");
  await answer(ana, "Your display name", "Save", { "Display name": "Ána" });
  await isAccessible(ana);
  await click(profile, "Remove picture");
  await gone(profile.locator("img"));
  await touch(profile.getByLabel("Hide my Seen and typing"));
  await click(ana, "Close");

  await stage.run("ben", "send", "@ana", "Read in private");
  await sees(chatRow(ana, "Dad"), "1 unread");
  assert.match(await ana.title(), /^\(1\)/);
  await openChat(ana, "Dad");
  await gone(chatRow(ana, "Dad").getByText("unread"));
  await say(ana, "Later");
  await isSent(ana, "Later");
  const [read, later] = (await stage.run("ben", "history", "@ana")).slice(-2);
  assert.deepEqual([read.seen_by, later.from_display_name], [[], "Ána"]);
});

scene("a stranger's chat waits among the requests, closed and unseen, until it is accepted", async (stage) => {
  await stage.withStrangers("ana", "ben");
  const ana = await stage.app("ana");
  const photo = stage.file("view.png", (await picture(ana, "", 400, 300)).buffer);
  await stage.run("ben", "profile", "set", "--display-name", "Mum", "--picture", photo);
  await stage.run("ben", "send", "@ana", "--file", photo);
  await stage.run("ben", "send", "@ana", "Pay at https://example.org/now");
  const requests = await openFolder(ana, "Requests");
  await sees(requests, "Pay at");
  assert.doesNotMatch(await ana.title(), /^\(/);
  assert.equal(await ana.locator(".badge").count(), 0);
  await touch(requests.getByRole("button", { name: "@ben" }));
  await message(ana, "Pay at").waitFor();
  await message(ana, "view.png").waitFor();
  await isAccessible(ana);
  if (ON_PHONE) await fitsFingers(ana);
  assert.equal(await ana.locator("main a, .photo, .avatar img").count(), 0);
  assert.equal(await ana.getByText("Mum").count(), 0);
  assert.equal(await composer(ana).count(), 0);
  await click(message(ana, "Pay at"), "Message actions");
  const offered = await ana.getByRole("menu").locator("button").allTextContents();
  assert.deepEqual(offered, ["Copy text", "Star", "Details", "Report…", "Delete…"]);
  await ana.keyboard.press("Escape");
  assert.deepEqual((await stage.run("ben", "history", "@ana")).at(-1).seen_by, []);

  await click(ana, "Accept");
  await message(ana, "Pay at").getByRole("link").waitFor();
  await pictureIn(timeline(ana));
  await pictureIn(ana.locator(".identity"));
  await untilSeen(stage);

  await choose(ana, button(ana, "Chat menu"), "Archive");
  await gone(chatRow(ana, "Mum"));
  await gone(timeline(ana));
  await sees(await openFolder(ana, "Archived"), "Mum");
  await stage.run("ben", "send", "@ana", "Are you there?");
  await sees(ana, "Nothing is here");
  await click(ana, "Back to chats");
  await openChat(ana, "Mum");
  await choose(ana, button(ana, "Chat menu"), "Clear…");
  await answer(ana, "Clear this chat?", "Clear");
  await sees(ana, "No chats yet");
  await gone(timeline(ana));
  assert.equal((await stage.texts("ben", "@ana")).length, 3);
});

scene("a spam group goes in one step, and a stranger is blocked", async (stage) => {
  await stage.withStrangers("ana", "ben", "cai", "dee");
  await stage.run("ana", "profile", "set", "--display-name", "Ána");
  await stage.run("ben", "group", "create", "Coins", "ana");
  await stage.run("ben", "send", "Coins", "Buy now, @ana");
  for (const name of ["cai", "dee"]) await stage.run(name, "send", "@ana", "Hello");
  const ana = await stage.app("ana");
  const requests = await openFolder(ana, "Requests");
  await touch(requests.getByRole("button", { name: "Coins" }));
  await sees(ana, "@ben added you to this group");
  await click(ana, "Block and leave…");
  await answer(ana, "Block @ben and leave?", "Block and leave");
  await gone(timeline(ana));
  await touch(requests.getByRole("button", { name: "@cai" }));
  await click(ana, "Block…");
  await answer(ana, "Block @cai?", "Block");
  await gone(timeline(ana));
  await click(ana, "Back to chats");
  await acceptRequest(ana, "@dee");
  await sees(await openFolder(ana, "Archived"), "@cai");

  await call(ana, "sync");
  const [{ members }] = await stage.run("ben", "inbox");
  assert.deepEqual(
    members.map((it) => it.name),
    ["ben"],
  );
  assert.ok((await stage.run("ben", "history", "Coins")).every((it) => it.from_display_name === null));
  for (const name of ["ben", "cai"])
    await assert.rejects(stage.run(name, "send", "@ana", "Again"), /does not take messages/);
  assert.deepEqual(
    (await stage.run("ana", "inbox")).map((it) => it.title),
    ["dee"],
  );
});

scene(
  "history is shared only when the admin chooses to, and an only admin is urged to name a second",
  async (stage) => {
    await stage.withStrangers("ana", "ben", "cai");
    await stage.run("ana", "group", "create", "Family");
    await stage.run("ana", "send", "Family", "From before");
    const hasPast = async (name) => (await stage.texts(name, "Family")).includes("From before");
    const ana = await stage.app("ana");
    await openChat(ana, "Family");
    await choose(ana, button(ana, "Chat menu"), "Group details");
    await click(ana, "Add people");
    await sees(dialog(ana, "Add people"), "every earlier message and file");
    await touch(ana.getByLabel("Share history"));
    await answer(ana, "Add people", "Add", { People: "ben" });
    await click(ana, "Add people");
    await answer(ana, "Add people", "Add", { People: "cai" });
    await sees(timeline(ana), "shared earlier messages with ben");
    assert.deepEqual([await hasPast("ben"), await hasPast("cai")], [true, false]);
    await choose(ana, button(ana, "Actions for cai"), "Share history…");
    await answer(ana, "Share history with @cai?", "Share history");
    assert.ok(await hasPast("cai"));
    await sees(dialog(ana, "Group details"), "You are the only admin");
    await click(ana, "Close");

    await click(timeline(ana), "Name a second admin");
    await ana.getByLabel("Member", { exact: true }).selectOption("cai");
    await answer(ana, "Name a second admin", "Make admin");
    await sees(timeline(ana), "You made cai admin");
    await gone(button(ana, "Name a second admin"));

    await choose(ana, button(ana, "Chat menu"), "Clear…");
    await sees(dialog(ana, "Clear this chat?"), "You stay in the group");
    await answer(ana, "Clear this chat?", "Clear");
    await gone(message(ana, "From before"));
    await toInbox(ana);
    await chatRow(ana, "Family").waitFor();
  },
);

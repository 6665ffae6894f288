// Albums, voice notes and other sounds, and finding things by kind, sender and date.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { scene } from "./stage.js";
import { answer, attach, button, chatRow, choose, click, dialog, fitsFingers, gone, hits, inView } from "./steps.js";
import { isAccessible, message, ON_PHONE, openChat, picture, pictureIn, say, search } from "./steps.js";
import { sees, sidebarSays, timeline, touch } from "./steps.js";

scene("several photos go as one album, and the gallery has a chat's photos and files", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ben", "send", "@ana", "--file", stage.file("plan.txt", "Beans"));
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  await attach(ana, await Promise.all([1, 2, 3].map((it) => picture(ana, `${it}.png`, 400 + it, 300))));
  await say(ana, "The holiday");
  const album = ana.getByRole("group", { name: "Album of 3" });
  await pictureIn(album);
  await sees(timeline(ana), "The holiday");
  const photos = (await stage.run("ben", "history", "@ana")).slice(1);
  assert.equal(new Set(photos.map((it) => it.file.album)).size, 1);

  await stage.run("ben", "react", "@ana", String(photos[1].seq), "❤️");
  await button(album.getByRole("article").nth(1), "❤️ from ben").waitFor();
  await isAccessible(ana);
  if (ON_PHONE) await fitsFingers(ana);
  await click(ana, "Photo: 3.png");
  await click(ana, "Previous");
  assert.equal(await pictureIn(dialog(ana, "2.png")), 402);
  await click(ana, "Close");
  await choose(ana, button(album.getByRole("article").first(), "Message actions"), "Delete…");
  await answer(ana, "Delete this message?", "Delete");
  await ana.getByRole("group", { name: "Album of 2" }).waitFor();

  await choose(ana, button(ana, "Chat menu"), "Photos and files");
  const gallery = dialog(ana, "Photos and files");
  await pictureIn(gallery);
  assert.deepEqual(await gallery.locator("img").evaluateAll((all) => all.map((it) => it.alt)), [
    "Photo: 3.png",
    "Photo: 2.png",
  ]);
  await isAccessible(ana);
  await click(gallery, "Files");
  await sees(gallery, "plan.txt");
  await click(gallery, "Show in chat");
  await sees(timeline(ana).locator(".hit"), "plan.txt");
});

scene("a voice note is recorded, heard and sent, and sound and video play", async (stage) => {
  await stage.with("ana", "ben");
  const make = (source, name, ...codec) =>
    execFileSync("ffmpeg", ["-loglevel", "error", "-f", "lavfi", "-i", source, ...codec, stage.path(name)]);
  make("sine=duration=300:sample_rate=8000", "song.wav");
  make("testsrc=size=64x48:duration=1", "clip.mp4", "-c:v", "libvpx-vp9", "-pix_fmt", "yuv420p");
  stage.file("broken.mp3", "<script>document.title = 'ran'</script>");
  const [song] = await stage.run(
    "ben",
    "send",
    "@ana",
    "--file",
    "song.wav",
    "--file",
    "clip.mp4",
    "--file",
    "broken.mp3",
  );
  const ana = await stage.app("ana", { permissions: ["microphone"] });
  await ana.evaluate(() => {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => (window.microphone = await open(wanted));
  });
  const isListening = () => ana.evaluate(() => window.microphone.active);
  await openChat(ana, "ben");

  await click(ana, "Record a voice note");
  await click(ana, "Discard the recording");
  await click(ana, "Record a voice note");
  await sees(ana.getByRole("timer"), /[1-9]/);
  // Leaving the chat closes the microphone, and keeps what was said.
  await ana.goBack();
  await openChat(ana, "ben");
  await click(ana, "Play your recording");
  assert.equal(await isListening(), false);
  await button(ana, "Pause your recording").waitFor();
  await isAccessible(ana);
  if (ON_PHONE) await fitsFingers(ana);
  await click(ana, "Send");
  await click(ana, "Play voice note");
  await button(ana, "Pause voice note").waitFor();
  await sidebarSays(chatRow(ana, "ben"), "You: Voice note");
  const sent = await stage.run("ben", "history", "@ana");
  assert.deepEqual([sent.length, sent[3].file.content_type, sent[3].file.voice_ms >= 1000], [4, "audio/webm", true]);

  await click(ana, "Play broken.mp3");
  await sees(ana, "This browser cannot play that");
  await click(ana, "Play song.wav");
  await button(ana, "Pause song.wav").waitFor();
  await ana.getByLabel("Position in song.wav").fill("120");
  // It plays on while its message is drawn again.
  await stage.run("ben", "react", "@ana", String(song.seq), "👍");
  await button(ana, "👍 from ben").waitFor();
  await sees(message(ana, "song.wav"), /^2:\d\d$/);
  await button(ana, "Pause song.wav").waitFor();

  await touch(ana.getByRole("button", { name: /clip.mp4/ }));
  await dialog(ana, "clip.mp4")
    .locator("video[src]")
    .evaluate((video) => video.play());
  await click(ana, "Close");
  await button(ana, "Play song.wav").waitFor();

  await ana.context().clearPermissions();
  await click(ana, "Record a voice note");
  await sees(ana, /microphone; allow it|No microphone/);
});

scene("a search is narrowed by sender, kind and date, and a chat jumps to a date", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ana", "send", "@ben", "My otter");
  await stage.run("ben", "send", "@ana", "An otter file", "--file", stage.file("otter.txt", "x"));
  await stage.sendAll("ben", "@ana", ["His otter", ...Array(60).fill("Later")]);
  await stage.run("ana", "read", "@ben");
  const all = await stage.run("ben", "history", "@ana", "--all");
  const day = (message, later = 0) =>
    new Date(Date.parse(message.accepted_at) + later * 86_400_000).toISOString().slice(0, 10);
  const ana = await stage.app("ana", { timezoneId: "UTC" });
  const filter = async (choices, days) => {
    await click(ana, "Search filters");
    for (const [label, value] of Object.entries(choices))
      await ana.getByLabel(label, { exact: true }).selectOption(value);
    await answer(ana, "Search filters", "Search", days);
  };
  await search(ana, "otter");
  await hits(ana).nth(2).waitFor();
  await filter({ Sender: "ben" }, { From: day(all[0]), To: day(all[2]) });
  await gone(hits(ana).nth(2));
  await sees(hits(ana), "His otter");
  await isAccessible(ana);
  if (ON_PHONE) await fitsFingers(ana);
  await search(ana, "");
  await filter({ Kind: "document" });
  await gone(hits(ana).nth(1));
  await sees(hits(ana), "An otter file");
  await filter({}, { From: "", To: day(all[0], -1) });
  await sees(ana, "Nothing matches with these filters");
  for (let left = 3; left > 0; left--) await touch(ana.getByRole("button", { name: /^Remove the filter/ }).first());

  await openChat(ana, "ben");
  await choose(ana, button(ana, "Chat menu"), "Go to a date…");
  await answer(ana, "Go to a date", "Go", { Date: day(all[0]) });
  await inView(ana, "My otter");
  await choose(ana, button(ana, "Chat menu"), "Go to a date…");
  await answer(ana, "Go to a date", "Go", { Date: day(all.at(-1), 1) });
  await sees(ana, "Nothing was written on or after that day");
  await sees(timeline(ana).locator(".hit"), "Later");
});

// A phone's habits, and its files.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { APP, scene } from "../stage.js";
import {
  act,
  answer,
  attach,
  button,
  choose,
  click,
  composer,
  downloaded,
  isAccessible,
  message,
  openChat,
  say,
  sees,
  settings,
  timeline,
  type,
} from "../steps.js";
import { Phone, phoneOf, until } from "./phone.js";

async function inChat(stage) {
  const { phone, page } = await phoneOf(stage, ["ana", "ben"]);
  await stage.run("ben", "send", "@ana", "Hello");
  await openChat(page, "ben");
  return { phone, page };
}

scene("a long press opens a message's menu, and neither a keyboard nor a notch covers anything", async (stage) => {
  const { phone, page } = await inChat(stage);
  const tools = await phone.context.newCDPSession(page);
  const { x, y } = await message(page, "Hello").locator(".text").boundingBox();
  const press = async (milliseconds) => {
    await tools.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [{ x: x + 5, y: y + 5 }] });
    await page.waitForTimeout(milliseconds);
    await tools.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  };
  await press(1500);
  await page.getByRole("menuitem", { name: "Reply" }).tap();
  await button(page, "Cancel the reply").waitFor();

  const bottomOf = async (locator) => {
    const box = await locator.boundingBox();
    return box.y + box.height;
  };
  const { height } = page.viewportSize();
  await tools.send("Emulation.setSafeAreaInsetsOverride", { insets: { top: 50, bottom: 40 } });
  await until(async () => (await bottomOf(composer(page))) <= height - 40);
  assert.ok((await page.getByRole("button", { name: /Back/ }).boundingBox()).y >= 50);

  // An iPhone's keyboard shrinks only the visual viewport.
  await page.evaluate((left) => {
    Object.defineProperty(visualViewport, "height", { value: left });
    visualViewport.dispatchEvent(new Event("resize"));
  }, height - 300);
  assert.ok((await bottomOf(composer(page))) <= height - 300);
  assert.ok((await bottomOf(message(page, "Hello"))) <= height - 300);
});

scene("the camera's video, and a picture that only the browser decodes, go with a thumbnail", async (stage) => {
  const { page } = await inChat(stage);
  const source = ["-loglevel", "error", "-f", "lavfi", "-i", "testsrc=size=320x240:duration=1"];
  const place = ["-metadata", "location=+48.8577+002.2950/"];
  execFileSync("ffmpeg", [...source, ...place, "-c:v", "libvpx-vp9", "-pix_fmt", "yuv420p", stage.path("clip.mp4")]);
  execFileSync("ffmpeg", [
    ...source,
    "-frames:v",
    "1",
    "-pix_fmt",
    "yuv420p",
    "-cpu-used",
    "8",
    stage.path("still.avif"),
  ]);

  const pick = async (item, file) => {
    const choosing = page.waitForEvent("filechooser");
    await choose(page, button(page, "Camera and photos"), item);
    const chooser = await choosing;
    await chooser.setFiles(stage.path(file));
    return chooser.element().getAttribute("capture");
  };
  assert.equal(await pick("Record a video", "clip.mp4"), "environment");
  assert.equal(await pick("Choose photos or videos", "still.avif"), null);
  await click(page, "Send");
  for (const name of ["Video: clip.mp4", "Photo: still.avif"]) {
    await until(() =>
      timeline(page)
        .getByRole("img", { name })
        .evaluate((picture) => picture.naturalWidth > 0),
    );
  }
  await isAccessible(page);
  const [, { seq }] = await stage.run("ben", "history", "@ana");
  const [{ path }] = await stage.run("ben", "save", "@ana", String(seq), "--to", "saved");
  const placeOf = (file) => execFileSync("exiftool", ["-GPS*", file]).toString();
  assert.notEqual(placeOf(stage.path("clip.mp4")), "");
  assert.equal(placeOf(path), "");
});

scene("a large file is sent and saved whole, and a damaged one is not saved", async (stage) => {
  const { page } = await inChat(stage);
  const bytes = randomBytes(70e6);
  await attach(page, stage.file("Mum’s (70) tapes.bin", bytes));
  await click(page, "Send");
  await message(page, "tapes").getByRole("img", { name: "Sent" }).waitFor();

  const other = await (await Phone.start(stage, "ben")).restore("ben");
  await openChat(other, "ana");
  const saved = await downloaded(other, () => act(other, "tapes", "Save file"));
  assert.equal(saved.name, "Mum’s (70) tapes.bin");
  assert.ok(saved.bytes.equals(bytes));

  const blobs = stage.path("server/blobs");
  const blob = join(
    blobs,
    readdirSync(blobs).find((name) => name !== "custody"),
  );
  const part = join(blob, readdirSync(blob).sort()[40]);
  writeFileSync(part, readFileSync(part).fill(0, 10, 20));
  const [download] = await Promise.all([other.waitForEvent("download"), act(other, "tapes", "Save file")]);
  assert.notEqual(await download.failure(), null);
  await sees(other.getByRole("status"), "damaged or gone");
});

scene("the export is a zip of what the command's export writes, and offline it says what it lacks", async (stage) => {
  const { page } = await inChat(stage);
  await stage.run("ben", "send", "@ana", "--file", stage.file("notes.txt", "fetched"));
  await say(page, "Thanks");
  await message(page, "Thanks").getByRole("img", { name: "Sent" }).waitFor();
  await message(page, "notes.txt").waitFor();
  await click(page, "Back to chats");
  const section = await settings(page, "Account");
  const exportZip = async () => {
    await click(section, "Export");
    return downloaded(page, () => answer(page, "Export your history?", "Export"));
  };

  await stage.server.stop();
  await exportZip();
  await sees(page, "It lacks 1 file");
  await click(page, "Done");
  await stage.serve("--web", APP);
  const zip = await exportZip();
  await sees(page, "The zip has 1 chat, with 3 messages and 1 file");
  execFileSync("python3", ["-m", "zipfile", "--extract", stage.file(zip.name, zip.bytes), stage.path("unzipped")]);
  await stage.run("ana", "export", "--to", "exported");
  const read = (folder, name) =>
    readFileSync(join(stage.path(folder), readdirSync(stage.path(folder))[0], name), "utf8");
  for (const name of ["messages.txt", "files/notes.txt"]) assert.equal(read("unzipped", name), read("exported", name));
});

scene("the sheet can be shared, and an iPhone is told to install the app first", async (stage) => {
  await stage.serve("--web", APP);
  const phone = await Phone.start(stage, "ana");
  await phone.context.addInitScript(() => {
    navigator.standalone = false;
    navigator.canShare = () => true;
    navigator.share = async ({ files }) => void (window.shared = await files[0].text());
  });
  const page = await phone.open(`${stage.server.url}/#invite=abc123`);
  await sees(page, "Add Heirloom to your home screen first");
  await sees(page, "abc123");
  await page.evaluate(() => sessionStorage.clear());
  await page.reload();
  await click(page, "Create an account");
  await type(page, "Your name", "ana");
  await click(page, "Create account");
  await click(page, "Share");
  const sheet = await until(() => page.evaluate(() => window.shared));
  await stage.run("new", "restore", "--server", stage.server.url, "--code-file", stage.file("shared.txt", sheet));
  assert.equal((await stage.run("new", "whoami"))[0].name, "ana");
});

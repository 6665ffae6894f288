// A phone is a whole device: it signs up, talks to the command, is lost, and comes back in each of three ways.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { APP, scene } from "../stage.js";
import {
  acceptRequest,
  answer,
  chatRow,
  choose,
  button,
  click,
  dialog,
  downloaded,
  hits,
  isAccessible,
  keepSheet,
  message,
  openChat,
  say,
  search,
  sees,
  settings,
  type,
} from "../steps.js";
import { Phone, phoneOf, until } from "./phone.js";

scene("someone opens an invite on a phone, loses the phone, and scans the sheet with the next", async (stage) => {
  await stage.serve("--web", APP, "--registration", "invite");
  const { url } = stage.server;
  const invite = async () => (await stage.run("-", "admin", "invite", "--data", "server", "--app-url", url))[0];
  await stage.run("ben", "init", "ben", "--server", url, "--invite", (await invite()).invite);

  const first = await Phone.start(stage, "first");
  const page = await first.open((await invite()).link);
  await sees(page, "which you trust with your keys");
  assert.equal(new URL(page.url()).hash, "", "the invite leaves the address");
  await isAccessible(page);
  await click(page, "Create an account");
  await page.reload();
  await type(page, "Your name", "ana");
  await click(page, "Create account");
  await sees(page, `open ${url}/ in a browser`);
  const sheet = await downloaded(page, () => click(page, "Save as a file"));
  const photo = stage.file("sheet.png", await page.locator(".sheet").screenshot());
  // The camera sees the sheet a little askew, and out of focus.
  const seen = ["-vf", "scale=-2:900,pad=720:960:-1:-1:gray,rotate=0.12:fillcolor=gray,gblur=sigma=0.6"];
  execFileSync("ffmpeg", ["-loglevel", "error", "-i", photo, ...seen, "-pix_fmt", "yuv420p", stage.path("camera.y4m")]);
  await keepSheet(page);

  await stage.run("ben", "send", "@ana", "The key is under the mat");
  await acceptRequest(page, "@ben");
  await say(page, "Found it next to the Fußmatte");
  await message(page, "Found it").getByRole("img", { name: "Sent" }).waitFor();
  assert.deepEqual(await stage.texts("ben", "@ana"), ["The key is under the mat", "Found it next to the Fußmatte"]);
  await until(() => page.evaluate(() => navigator.serviceWorker.controller !== null));
  assert.deepEqual((await first.devTools(page, "Page.getInstallabilityErrors")).installabilityErrors, []);
  await first.switchOff();

  await stage.run("ben", "send", "@ana", "Did you get home?");
  const args = ["--use-fake-device-for-media-stream", `--use-file-for-fake-video-capture=${stage.path("camera.y4m")}`];
  const next = await (await Phone.start(stage, "next", { args, permissions: ["camera"] })).open();
  await click(next, "Restore my account");
  await click(next, "Scan a QR code…");
  await until(() => next.getByLabel("Recovery code", { exact: true }).inputValue());
  await click(next, "Restore");
  await sees(next, "Restored and verified 3 messages");
  await sees(chatRow(next, "ben"), "Did you get home?");
  await search(next, "FUSSMATTE");
  await hits(next).click();
  await message(next, "The key is under the mat").waitFor();

  await stage.run("laptop", "restore", "--server", url, "--code-file", stage.file(sheet.name, sheet.bytes));
  assert.equal((await stage.texts("laptop", "@ben")).length, 3, "the command restores the phone's account");
});

scene("a phone comes back by the passphrase, and another by a link that the first one scans", async (stage) => {
  await stage.serve("--web", APP);
  await stage.with("ana", "ben");
  await stage.run("ben", "send", "@ana", "From before");
  const passphrase = "lantern otter marzipan drizzle";
  const files = ["--new-passphrase-file", stage.file("passphrase", passphrase)];
  await stage.run("ana", "recovery", "set-passphrase", ...files, "--code-file", stage.file("code", stage.codes.ana));

  const first = await (await Phone.start(stage, "first")).open();
  await click(first, "Restore my account");
  await click(first, "Passphrase");
  await type(first, "Your name", "ana");
  await type(first, "Passphrase", passphrase);
  await click(first, "Restore");
  await sees(chatRow(first, "ben"), "From before");

  const second = await (await Phone.start(stage, "second")).open();
  await click(second, "Restore my account");
  await click(second, "Another device");
  await click(second, "Show link code");
  const shown = await second.getByRole("img", { name: /QR code/ }).screenshot();
  await click(await settings(first, "Devices"), "Link a device");
  await click(first, "Scan a QR code…");
  await sees(first, "There is no camera, or Heirloom may not use it");
  await isAccessible(first);
  const picker = dialog(first, "Scan a QR code").locator("input[type=file]");
  await picker.setInputFiles(join(APP, "icons/192.png"));
  await sees(first, "No QR code can be read in that picture");
  await picker.setInputFiles({ name: "code.png", mimeType: "image/png", buffer: shown });
  await dialog(first, "Scan a QR code").waitFor({ state: "detached" });
  await answer(first, "Link a device", "Continue");
  await answer(first, "Approve this device?", "Approve");
  await sees(chatRow(second, "ben"), "From before");
});

scene("a phone that alone has a message puts it back after the server's rollback", async (stage) => {
  const { page } = await phoneOf(stage, ["ana", "ben"]);
  await stage.run("ben", "send", "@ana", "Before the backup");
  await stage.run("-", "admin", "backup", "--data", "server", "--to", "backup");
  await openChat(page, "ben");
  await say(page, "After the backup");
  await message(page, "After the backup").getByRole("img", { name: "Sent" }).waitFor();

  await stage.server.stop();
  execFileSync("sh", ["-c", "rm server/server.db*"], { cwd: stage.folder });
  await stage.run("-", "admin", "restore", "--data", "server", "--from", "backup");
  await stage.serve("--web", APP);
  await until(async () => (await stage.texts("ben", "@ana")).length === 2);
  assert.deepEqual(await stage.texts("ben", "@ana"), ["Before the backup", "After the backup"]);
});

scene("the app names its origin and its build, and makes an invite that fills in the server", async (stage) => {
  const { page } = await phoneOf(stage, ["ana"]);
  for (const line of readFileSync(join(APP, "SHA256SUMS"), "utf8").trim().split("\n")) {
    const [hash, path] = line.split("  ");
    const served = await (await fetch(`${stage.server.url}/${path}`)).arrayBuffer();
    assert.equal(createHash("sha256").update(Buffer.from(served)).digest("hex"), hash, path);
  }
  const [build] = /[0-9a-f]{64}/.exec(readFileSync(join(APP, "js/browser/build.js"), "utf8"));
  const section = await settings(page, "App");
  await sees(section, `From ${stage.server.url}`);
  await sees(section, `Build ${build}`);
  await isAccessible(page);
  await click(section, "Close");

  await choose(page, button(page, "Menu"), "Invite someone");
  await type(page, "Invite code", "a&b");
  await sees(page, "#invite=a%26b&server=");
  await isAccessible(page);
  const link = await page.locator(".address").textContent();
  const guest = await (await Phone.start(stage, "guest")).open(link.replace(/server=.*/, "server=https://example.org"));
  await click(guest, "Create an account");
  assert.equal(await guest.getByLabel("Server").inputValue(), "https://example.org");
});

// Rollbacks, thieves and notices, as the page shows them.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";

import { scene } from "./stage.js";
import { act, answer, button, call, chatRow, click, deviceRow, dialog, hits, message, openChat } from "./steps.js";
import { say, search, sees, settings, timeline, touch } from "./steps.js";

const backUp = (stage) => stage.run("-", "admin", "backup", "--data", "server", "--to", "backup");
const history = (stage, home, chat) => stage.run(home, "history", chat, "--all");
const hasReadAll = (page) => page.waitForFunction(() => !document.title.startsWith("("));

/** Leaves the server stopped, with the backup in place of its data. */
async function loseData(stage) {
  await stage.server.stop();
  for (const name of ["server.db", "server.db-wal", "server.db-shm", "blobs"])
    rmSync(stage.path(`server/${name}`), { recursive: true, force: true });
  await stage.run("-", "admin", "restore", "--data", "server", "--from", "backup");
}

/** The server comes back at another address first, so that `home` writes before the page can put anything back. */
async function writeFirst(stage, home, chat, texts) {
  const early = await stage.start("serve", "--data", "server", "--listen", "127.0.0.1:0");
  await stage.run(home, "device", "set-server", early.url);
  for (const text of texts) await stage.run(home, "send", chat, text);
  await early.stop();
  await stage.serve();
}

scene("after a rollback, deleting, replying and a search hit each reach the message that was shown", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ana", "send", "@ben", "backed up");
  await stage.addDevice("ana", "laptop");
  await stage.catchUp("ana");
  await backUp(stage);
  for (const text of ["regretted", "a question"]) await stage.run("ana", "send", "@ben", text);
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  await act(ana, "a question", "Reply");
  await act(ana, "regretted", "Delete…");
  await touch(ana.getByLabel("Delete it for everyone"));

  await loseData(stage);
  await writeFirst(stage, "laptop", "@ben", ["first newcomer", "second newcomer"]);
  await message(ana, "second newcomer").waitFor();
  await answer(ana, "Delete this message?", "Delete");
  await say(ana, "an answer");
  await message(ana, "an answer").getByRole("img", { name: "Sent" }).waitFor();

  const shown = await history(stage, "ben", "@ana");
  const texts = shown.map((it) => it.text);
  assert.deepEqual(texts, ["backed up", null, "a question", "first newcomer", "second newcomer", "an answer"]);
  assert.equal(shown.at(-1).reply_to, shown[2].seq);
  assert.match(await timeline(ana).innerText(), /backed up.*a question.*first newcomer.*an answer/s);
  await search(ana, "question");
  await touch(hits(ana));
  await sees(timeline(ana).locator("article.hit"), "question");
});

scene("an app that starts during the outage carries on", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ben", "send", "@ana", "backed up");
  await stage.catchUp("ana");
  await backUp(stage);
  await stage.run("ben", "send", "@ana", "lost");
  await stage.catchUp("ana");
  await loseData(stage);
  const ana = await stage.app("ana");
  await sees(ana, "Offline.");
  await stage.serve();
  await stage.run("ben", "send", "@ana", "after the outage");
  await sees(chatRow(ana, "ben"), "after the outage");
  assert.equal(await ana.getByText("Disconnected.").count(), 0);
});

scene("a chat that stays open through a rollback goes on marking messages as read", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ben", "send", "@ana", "backed up");
  await stage.addDevice("ben", "laptop");
  await stage.catchUp("ana");
  await backUp(stage);
  await stage.sendAll("ben", "@ana", ["lost 1", "lost 2", "lost 3"]);
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  await message(ana, "lost 3").waitFor();
  await hasReadAll(ana);

  await loseData(stage);
  await writeFirst(stage, "laptop", "@ana", ["newcomer"]);
  await message(ana, "newcomer").waitFor();
  await stage.run("ben", "send", "@ana", "later");
  await message(ana, "later").waitFor();
  await hasReadAll(ana);
});

scene("a notice stays through a restart until it is dismissed", async (stage) => {
  await stage.with("ana");
  await stage.catchUp("ana");
  await stage.addDevice("ana", "laptop");
  let ana = await stage.app("ana");
  await sees(ana, "Security notice.");
  await ana.stopApp();
  ana = await stage.app("ana");
  await sees(ana, "Security notice.");
  await click(ana, "Dismiss");
  await ana.getByText("Security notice.").waitFor({ state: "detached" });
});

scene(
  "a wipe names what is lost though another device is listed, and a pending sheet says until when",
  async (stage) => {
    await stage.with("ana");
    await stage.addDevice("ana", "wiped");
    const ana = await stage.app("ana");
    await call(ana, "change_recovery", { change: "delete_account", proof: null });
    const pages = await settings(ana, "Account");
    await click(pages, "Wipe");
    const asking = dialog(ana, "Wipe this device?");
    await sees(asking, "a wiped or lost one still counts");
    await sees(asking, "It has asked to delete the account");
    await button(asking, "Check it first").waitFor();
    await click(asking, "Cancel");

    await stage.run("ana", "recovery", "cancel");
    await click(pages, "Recovery");
    await click(pages, "Replace");
    await answer(ana, "Make a new recovery code", "Make code");
    await sees(ana.locator("article.sheet"), "Pending: this code works only from");
  },
);

scene("removing a device offers to undo its deletions, and deleting the account empties the page", async (stage) => {
  await stage.with("ana", "ben");
  const [{ seq }] = await stage.run("ben", "send", "@ana", "precious");
  await stage.catchUp("ana");
  await stage.addDevice("ana", "stolen");
  await stage.run("stolen", "delete", "@ben", String(seq), "--for", "me");
  const ana = await stage.app("ana");
  await settings(ana, "Devices");
  await click(deviceRow(ana, "stolen"), "Remove");
  await answer(ana, "Remove this device?", "Remove device");
  await answer(ana, "Undo its deletions?", "Undelete");
  await sees(ana, "Brought back 1 message.");
  assert.equal((await history(stage, "ana", "@ben"))[0].text, "precious");

  await stage.addDevice("ana", "laptop");
  await stage.run("laptop", "account", "delete", "--code-file", "ana.code");
  await button(ana, "Restore my account").waitFor();
});

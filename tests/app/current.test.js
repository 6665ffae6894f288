// A screen that is open keeps up with other people, other devices and other processes, with no click.

import assert from "node:assert/strict";
import { loopbackScene, scene } from "./stage.js";
import { act, button, chatRow, choose, click, composer, dialog, gone, hits, message, openChat } from "./steps.js";
import { search, sees, settings, toBeginning } from "./steps.js";

scene("search results and stars follow what happens elsewhere", async (stage) => {
  await stage.with("ana", "ben");
  await stage.addDevice("ana", "laptop");
  await stage.run("ana", "group", "create", "Club", "ben");
  const [first] = await stage.run("ben", "send", "Club", "naïve 🎂 otter");
  const ana = await stage.app("ana");
  await search(ana, "otter");
  assert.equal(await hits(ana).locator("mark").textContent(), "otter");

  const [second] = await stage.run("ben", "send", "Club", "a second otter");
  await sees(hits(ana), "a second");
  await stage.run("ben", "delete", "Club", String(second.seq), "--for", "everyone");
  await gone(hits(ana).filter({ hasText: "a second" }));
  await stage.run("laptop", "group", "rename", "Club", "Circle");
  await sees(hits(ana), "Circle");

  await choose(ana, button(ana, "Menu"), "Starred messages");
  await sees(ana, "Star a message from its menu");
  await stage.run("laptop", "star", "Circle", String(first.seq));
  await sees(ana.locator(".results"), "naïve");
  await stage.run("ana", "star", "Circle", String(first.seq), "--undo");
  await sees(ana, "Star a message from its menu");
});

scene("messages far above the newest, and quotes of them, follow too", async (stage) => {
  await stage.with("ana", "ben");
  await stage.addDevice("ana", "laptop");
  const texts = Array.from({ length: 300 }, (_, at) => `Line ${at}.`);
  const sent = await stage.sendAll("ben", "@ana", texts);
  const seq = (at) => String(sent[at].seq);
  await stage.run("ben", "send", "@ana", "An answer", "--reply-to", seq(5));
  await stage.run("ana", "read", "@ben");
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  await sees(message(ana, "An answer"), "Line 5.");
  await stage.run("ben", "delete", "@ana", seq(5), "--for", "everyone");
  await sees(message(ana, "An answer"), "This message was deleted");

  await toBeginning(ana);
  await message(ana, "Line 0.").waitFor();
  await stage.run("laptop", "star", "@ben", seq(2));
  await message(ana, "Line 2.").getByRole("img", { name: "Starred" }).waitFor();
  // The page names its part of the chat by this very message.
  await stage.run("laptop", "delete", "@ben", seq(0), "--for", "me");
  await gone(message(ana, "Line 0."));
  await act(ana, "Line 3.", "Reply");
  await sees(ana.locator(".composer"), "Line 3.");
  await stage.run("ana", "delete", "@ben", seq(3), "--for", "me");
  await gone(message(ana, "Line 3."));
  await gone(button(ana, "Cancel the reply"));
});

scene("the settings and a contact's dialog follow", async (stage) => {
  await stage.withStrangers("ana", "ben");
  const ana = await stage.app("ana");
  const pages = await settings(ana, "Devices");
  await sees(pages, "This device");
  await stage.addDevice("ana", "laptop");
  await sees(pages, "laptop");

  await click(pages, "Recovery");
  await sees(pages, "Practise");
  await stage.run("laptop", "account", "delete");
  await sees(pages, "Another device will delete the account");
  await stage.run("laptop", "recovery", "cancel");
  await gone(button(pages, "Cancel the change"));

  await click(pages, "Security");
  await sees(pages, "Everyone you talk to is listed here");
  await stage.addDevice("ana", "tablet");
  await sees(pages, "tablet");
  await stage.run("laptop", "send", "@ben", "Hello");
  await click(pages, "View");
  await sees(dialog(ana, "ben"), "Not verified");
  await stage.run("laptop", "contact", "block", "ben");
  await button(dialog(ana, "ben"), "Unblock").waitFor();
});

loopbackScene("subscriptions outlast a broken socket and a call that is too long", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ben", "send", "@ana", "Before");
  const { app_url } = await stage.start("--home", "ana", "app", "--no-browser");
  const ana = await stage.visit(app_url);
  await openChat(ana, "ben");
  await composer(ana).evaluate((input) => {
    input.value = "word ".repeat(250_000);
    input.dispatchEvent(new Event("input"));
    input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  });
  await sees(ana, "A call has at most 524288 bytes");

  // The page keeps its socket to itself, so the next thing that it sends breaks it.
  await ana.evaluate(async () => {
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function () {
      WebSocket.prototype.send = send;
      this.close();
    };
    await (await import("./js/api.js")).call("whoami", {}).catch(() => {});
  });
  await stage.run("ben", "send", "@ana", "After");
  await message(ana, "After").waitFor();
  await sees(chatRow(ana, "ben"), "After");
});

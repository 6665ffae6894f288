// A long chat. How fast it scrolls is for `bench.js`; this is about what it shows.

import assert from "node:assert/strict";
import { PATIENCE_MS, scene } from "./stage.js";
import { act, answer, chatRow, click, endSearch, hits, inView, message, openChat, say, search } from "./steps.js";
import { sees, sidebarSays, startRestore, timeline, toBeginning, touch, type } from "./steps.js";

const COUNT = 3000;
const numbered = (from, count) =>
  Array.from({ length: count }, (_, at) => `Line ${from + at}.${" word".repeat((at * 7) % 40)}`);
const numbers = async (page) =>
  (await timeline(page).locator(".text").allTextContents()).map((it) => Number(/\d+/.exec(it)));

/** Scrolls by `step` until `goal` is on the page. The rows must stay few and in order, and must not jump. */
async function scrollTo(page, goal, step) {
  let [first, slidAt] = [undefined, Date.now()];
  while ((await message(page, `Line ${goal}.`).count()) === 0) {
    const drift = await timeline(page).evaluate(async (view, step) => {
      view.scrollTop += step;
      const row = [...view.querySelectorAll("article")].find((it) => it.getBoundingClientRect().top > 100);
      const top = row.getBoundingClientRect().top;
      for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame);
      return Math.abs(row.getBoundingClientRect().top - top);
    }, step);
    const shown = await numbers(page);
    if (shown[0] !== first) [first, slidAt] = [shown[0], Date.now()];
    assert.ok(Date.now() - slidAt < PATIENCE_MS, `stuck at lines ${first} to ${shown.at(-1)}, on the way to ${goal}`);
    assert.ok(drift <= 1, `the view jumped by ${drift} pixels`);
    assert.ok(shown.length <= 250, `${shown.length} rows`);
    assert.deepEqual(
      shown,
      shown.map((_, at) => shown[0] + at),
    );
  }
}

scene("a long chat is restored, scrolled both ways and searched, with few rows on the page", async (stage) => {
  await stage.with("ana", "ben");
  const sent = await stage.sendAll("ben", "@ana", numbered(0, COUNT));
  await stage.run("ana", "read", "@ben");
  const ana = await stage.app("new");
  await startRestore(ana, stage.server.url);
  await type(ana, "Recovery code", stage.codes.ana);
  await ana.evaluate(() => {
    const look = () => (window.hadProgress ||= document.querySelector(".cards progress")?.value > 0);
    new MutationObserver(look).observe(document.body, { subtree: true, childList: true, attributes: true });
  });
  await click(ana, "Restore");
  await openChat(ana, "ben");
  await inView(ana, `Line ${COUNT - 1}.`);
  await sidebarSays(ana, "Restored and verified 3,000 messages");
  assert.ok(await ana.evaluate(() => window.hadProgress));
  await scrollTo(ana, COUNT - 500, -700);
  await scrollTo(ana, COUNT - 1, 700);

  await search(ana, "line 1500.");
  await touch(hits(ana));
  await inView(ana, "Line 1500.");
  await endSearch(ana);
  await stage.run("ben", "delete", "@ana", String(sent[1501].seq), "--for", "everyone");
  await sees(timeline(ana), "This message was deleted");
  await act(ana, "Line 1499.", "Delete…");
  await answer(ana, "Delete this message?", "Delete");
  await message(ana, "Line 1499.").waitFor({ state: "detached" });
  await stage.sendAll("ben", "@ana", numbered(COUNT, 120));
  await sidebarSays(chatRow(ana, "ben"), `Line ${COUNT + 119}.`);
  await inView(ana, "Line 1500.");

  await toBeginning(ana);
  await inView(ana, "Line 0.");
  await act(ana, "Line 1.", "Reply");
  await say(ana, "An answer");
  await inView(ana, "An answer");
  await touch(ana.getByRole("button", { name: /^In reply to/ }));
  await inView(ana, "Line 1.");
  await click(ana, "Go to the newest message");
  await inView(ana, "An answer");
});

scene("after a flood the chat can be scrolled through with no hole", async (stage) => {
  await stage.with("ana", "ben");
  await stage.sendAll("ben", "@ana", numbered(0, 5));
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  await stage.sendAll("ben", "@ana", numbered(5, 400));
  await sidebarSays(chatRow(ana, "ben"), "Line 404.");
  await timeline(ana).press("End");
  await inView(ana, "Line 404.");
  await scrollTo(ana, 0, -700);
});

/** Gives the page what made-up rows need to know of their chat. */
const defineDirectChat = (page) =>
  page.evaluate(() => {
    const members = new Set();
    window.directChat = {
      isGroup: () => false,
      isRequest: () => false,
      canWrite: () => true,
      members: () => members,
      advice: () => null,
    };
  });

// Only from inside the page can a message be made to arrive in the very frame of a scroll.
scene("a message that arrives as the reader scrolls up does not pull the view back", async (stage) => {
  const page = await stage.app("ana");
  await defineDirectChat(page);
  const [wanted, found] = await page.evaluate(async () => {
    const { Timeline } = await import("./js/chat/timeline.js");
    const life = new AbortController().signal;
    const timeline = new Timeline("", window.directChat, document.createElement("div"), life);
    Object.assign(timeline.element.style, { height: "400px", width: "400px" });
    document.body.replaceChildren(timeline.element);
    const line = (_, seq) => ({
      seq,
      id: `${seq}`,
      kind: "text",
      text: "x",
      reply_to: null,
      reactions: [],
      accepted_at: "2031-01-01T00:00Z",
    });
    const arrive = (length) => timeline.takeTail({ whole: true, messages: Array.from({ length }, line) });
    await arrive(60);
    const view = timeline.element.querySelector(".timeline");
    const wanted = (view.scrollTop -= 300);
    await arrive(61);
    return [wanted, view.scrollTop];
  });
  assert.ok(wanted > 0);
  assert.equal(found, wanted);
});

// A server's clock cannot be moved from outside, so these rows are drawn from made-up messages.
scene("days are separated at the reader's midnight", async (stage) => {
  const page = await stage.app("ana", { timezoneId: "Asia/Tokyo" });
  await page.clock.setFixedTime("2031-03-10T03:00:00Z");
  const times = ["2030-12-31T14:59", "2030-12-31T15:00", "2031-03-09T14:58", "2031-03-09T14:59", "2031-03-09T15:00"];
  await defineDirectChat(page);
  const lines = await page.evaluate(async (times) => {
    const rows = new (await import("./js/chat/rows.js")).Rows(window.directChat);
    rows.draw(
      times.map((time, seq) => ({
        seq,
        id: `${seq}`,
        kind: "text",
        text: "",
        reply_to: null,
        reactions: [],
        accepted_at: `${time}Z`,
      })),
    );
    return [...rows.element.children].map((row) => (row.querySelector("time") ?? row).textContent.replace(",", ""));
  }, times);
  assert.deepEqual(lines, [
    "31 Dec 2030",
    "23:59",
    "Wednesday 1 January",
    "00:00",
    "Yesterday",
    "23:58",
    "23:59",
    "Today",
    "00:00",
  ]);
});

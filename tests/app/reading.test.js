// Read means seen: where a chat opens, and how far its marker moves.

import assert from "node:assert/strict";
import { scene } from "./stage.js";
import { button, chatRow, click, endSearch, gone, hits, inView, openChat, search, sees, setHidden } from "./steps.js";
import { sidebarSays, startRestore, timeline, touch, type } from "./steps.js";

const lines = (from, count) => Array.from({ length: count }, (_, at) => `Line ${from + at}.`);

/** How many of Ben's messages he is shown as seen. */
const seenCount = async (stage) =>
  (await stage.run("ben", "history", "@ana", "--all")).filter((it) => it.seen_by.length > 0).length;

/** Waits until Ben is told that the lines in view are seen, and checks that no later one is. */
async function hasReadWhatIsInView(stage, page) {
  const lowest = await timeline(page).evaluate((view) => {
    const { bottom } = view.getBoundingClientRect();
    const shown = [...view.querySelectorAll("article")].filter((it) => it.getBoundingClientRect().top < bottom);
    return Number(/\d+/.exec(shown.at(-1).querySelector(".text").textContent));
  });
  let seen = 0;
  // The lowest line may show by a sliver only.
  while (seen < lowest) seen = await seenCount(stage);
  assert.ok(seen <= lowest + 1, `${seen} lines are seen, and the view ends at line ${lowest}`);
  return seen;
}

scene("a chat opens at its first unread message at any depth, and only what was in view is read", async (stage) => {
  await stage.with("ana", "ben");
  await stage.sendAll("ben", "@ana", lines(0, 100));
  await stage.run("ana", "read", "@ben");
  await stage.sendAll("ben", "@ana", lines(100, 450));
  const ana = await stage.app("ana");
  await sees(chatRow(ana, "ben"), "450 unread");
  await openChat(ana, "ben");
  await inView(ana, "Line 100.");
  await sees(timeline(ana), "450 unread messages");
  await hasReadWhatIsInView(stage, ana);
  await timeline(ana).evaluate((view) => (view.scrollTop += 300));
  const seen = await hasReadWhatIsInView(stage, ana);

  await click(ana, "Go to the newest message");
  await inView(ana, "Line 549.");
  await button(ana, "Unread messages above").waitFor();
  await search(ana, "Line 300.");
  await touch(hits(ana));
  await inView(ana, "Line 300.");
  assert.equal(await seenCount(stage), seen, "jumping reads nothing on the way");
  await endSearch(ana);

  await click(ana, "Unread messages above");
  await inView(ana, `Line ${seen}.`);
  await click(ana, "Go to the newest message");
  await click(ana, "Mark as read");
  await gone(chatRow(ana, "ben").getByText("unread"));
  await gone(button(ana, "Unread messages above"));
});

scene("a chat opens at its first unread message while a restore is under way", async (stage) => {
  await stage.with("ana", "ben");
  await stage.sendAll("ben", "@ana", lines(0, 30));
  await stage.run("ana", "read", "@ben");
  await stage.sendAll("ben", "@ana", lines(30, 41));
  // The restore fetches this more recent chat first.
  await stage.sendAll("ana", "@ana", lines(0, 2600));
  const ana = await stage.app("new");
  await startRestore(ana, stage.server.url);
  await type(ana, "Recovery code", stage.codes.ana);
  await click(ana, "Restore");
  await openChat(ana, "ben");
  await inView(ana, "Line 30.");
  await sidebarSays(ana, "Restored and verified");
  assert.ok((await hasReadWhatIsInView(stage, ana)) < 71);
});

for (const count of [30, 60]) {
  scene(`a tab in which ${count} messages arrived unseen shows the first of them`, async (stage) => {
    await stage.with("ana", "ben");
    await stage.sendAll("ben", "@ana", lines(0, 3));
    const ana = await stage.app("ana");
    await openChat(ana, "ben");
    await hasReadWhatIsInView(stage, ana);
    await gone(chatRow(ana, "ben").getByText("unread"));

    await setHidden(ana, true);
    await stage.sendAll("ben", "@ana", lines(3, count));
    await sidebarSays(chatRow(ana, "ben"), `${count} unread`);
    await sees(timeline(ana), "Unread messages");
    assert.ok((await seenCount(stage)) <= 3);
    await setHidden(ana, false);
    await inView(ana, "Line 3.");
    assert.ok((await hasReadWhatIsInView(stage, ana)) < count);
  });
}

// Measures the page on one long chat: `node tests/app/bench.js [MESSAGES]`. It asserts nothing about time.

import { Stage } from "./stage.js";
import { chatRow, click, hits, message, search, sees, startRestore, timeline, type } from "./steps.js";

const COUNT = Number(process.argv[2] ?? 40_000);
const WORDS = "the kettle garden train tomorrow lunch photo keys window late early rain home call bring soon".split(
  " ",
);
/** A hard fling: 6,000 pixels a second at 60 frames. */
const PIXELS_A_FRAME = 100;
const FRAMES = 900;

const text = (at) =>
  `No. ${at}: ${Array.from({ length: 1 + ((at * 7) % 24) }, (_, word) => WORDS[(at * 31 + word * word) % WORDS.length]).join(" ")}`;

async function timed(what, action) {
  const start = performance.now();
  await action();
  console.log(`${what}: ${Math.round(performance.now() - start)} ms`);
}

/** Runs `action`, and adds the processor time that the page's thread took, which other programs hardly change. */
async function withWork(page, action) {
  const tools = await page.context().newCDPSession(page);
  await tools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busy = async () =>
    (await tools.send("Performance.getMetrics")).metrics.find((it) => it.name === "TaskDuration").value;
  const [before, result] = [await busy(), await action()];
  return { ...result, workMs: 1000 * ((await busy()) - before) };
}

async function fling(page, where, direction) {
  const { gaps, stalls, rows, workMs } = await withWork(page, () =>
    timeline(page).evaluate(
      async (view, [step, frames]) => {
        const seen = { gaps: [], stalls: 0, rows: 0 };
        for (let last = await new Promise(requestAnimationFrame); seen.gaps.length < frames;) {
          const before = view.scrollTop;
          view.scrollTop += step;
          if (Math.abs(view.scrollTop - before) < Math.abs(step) - 1) seen.stalls += 1;
          const now = await new Promise(requestAnimationFrame);
          seen.gaps.push(now - last);
          seen.rows = Math.max(seen.rows, view.getElementsByTagName("article").length);
          last = now;
        }
        return seen;
      },
      [direction * PIXELS_A_FRAME, FRAMES],
    ),
  );
  const at = (share) => gaps.sort((one, other) => one - other)[Math.floor(share * (FRAMES - 1))].toFixed(1);
  console.log(
    `scrolling ${where}: frames of ${at(0.5)} ms (median), ${at(0.95)} (95%), ${at(1)} (worst), with ${(workMs / FRAMES).toFixed(1)} ms of work in each; ${stalls} of ${FRAMES} waited for rows; at most ${rows} rows`,
  );
}

const stage = new Stage();
try {
  await stage.with("ana", "ben");
  for (let from = 0, turn = 0; from < COUNT; from += 5000, turn++) {
    const texts = Array.from({ length: Math.min(5000, COUNT - from) }, (_, at) => text(from + at));
    await stage.sendAll(...(turn % 2 ? ["ben", "@ana"] : ["ana", "@ben"]), texts);
  }
  const page = await stage.app("new");
  page.setDefaultTimeout(600_000);
  await startRestore(page, stage.server.url);
  await type(page, "Recovery code", stage.codes.ana);
  await timed("restore, until all is verified and indexed", async () => {
    await timed("restore, until the inbox shows", () =>
      click(page, "Restore").then(() => chatRow(page, "ben").waitFor()),
    );
    await sees(page, "Restored and verified");
  });
  await timed("opening the chat", () =>
    chatRow(page, "ben")
      .click()
      .then(() => message(page, `No. ${COUNT - 1}:`).waitFor()),
  );
  await fling(page, "up from the newest", -1);
  const middle = `No. ${Math.floor(COUNT / 2)}:`;
  await timed("search", () => search(page, middle).then(() => hits(page).first().waitFor()));
  await timed("jump to the hit", () =>
    hits(page)
      .last()
      .click()
      .then(() => message(page, middle).waitFor()),
  );
  await fling(page, "up from the middle", -1);
  await timed("jump to the beginning", () =>
    timeline(page)
      .press("Home")
      .then(() => message(page, "No. 0:").waitFor()),
  );
  await fling(page, "down from the beginning", 1);
} finally {
  await stage.close();
}

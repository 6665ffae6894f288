// Measures the browser as a device, beside the command: `node tests/app/browser/bench.js CORPUS [RUNS]`.
// The corpus is a file of JSON lines, each with a `text`. It asserts nothing about time.

import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { APP, Stage } from "../stage.js";
import { BareBrowser } from "./bare.js";
import { until } from "./phone.js";

const [corpusPath, runs = "5"] = process.argv.slice(2);
const MESSAGES = 40_000;
const CHATS = 200;
const SEARCHES = 1000;
const FILE_BYTES = 500e6;

const corpus = readFileSync(corpusPath, "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line).text);
const at = (values, share) => [...values].sort((one, other) => one - other)[Math.floor(share * (values.length - 1))];
const report = (what, values, unit = "ms") =>
  console.log(`${what}: ${at(values, 0.5).toFixed(1)} ${unit} (${values.map(Math.round).join(", ")})`);

function downloadSize() {
  // A first visit fetches the service worker, and every file that it keeps.
  const kept = readFileSync(join(APP, "service-worker.js"), "utf8").match(/(?<=^ {2}")[^"]+(?=": "sha256)/gm);
  const paths = ["service-worker.js", ...kept];
  for (const ending of [".br", ".gz"]) {
    const sizeOf = (path) => statSync(join(APP, path.endsWith(".png") ? path : path + ending)).size;
    console.log(`download, ${ending}: ${paths.reduce((sum, path) => sum + sizeOf(path), 0)} bytes`);
  }
}

async function fill(stage) {
  await stage.serve("--web", APP);
  await stage.with("ana", "ben");
  const lines = [];
  for (let number = 0; number < CHATS; number++) {
    const [{ conversation: chat }] = await stage.run("ben", "group", "create", `Chat ${number}`, "ana");
    for (let row = number; row < MESSAGES; row += CHATS) lines.push({ chat, text: corpus[row % corpus.length] });
  }
  for (let from = 0; from < MESSAGES; from += 5000) {
    const batch = lines.slice(from, from + 5000).map((line) => JSON.stringify(line));
    await stage.run("ben", "send", "--batch", stage.file("batch.jsonl", batch.join("\n")));
  }
}

/** Runs in the page. `shown` resolves to an element with that text once there is one, and notes when that was. */
function addHelpers() {
  window.shown = (selector, text = "") =>
    new Promise((resolve) => {
      const look = () => {
        const element = [...document.querySelectorAll(selector)].find((it) => it.textContent.includes(text));
        if (!element) return;
        watcher.disconnect();
        resolve(Object.assign(element, { shownAt: performance.now() }));
      };
      const watcher = new MutationObserver(look);
      watcher.observe(document, { childList: true, subtree: true });
      look();
    });
  window.inboxShown = window.shown(".row-title");
}

async function open(stage, name) {
  const browser = await BareBrowser.start(stage.path(`profile-${name}`));
  await browser.send("Page.enable");
  await browser.send("Page.addScriptToEvaluateOnNewDocument", { source: `(${addHelpers})()` });
  await browser.send("Page.navigate", { url: stage.server.url });
  return browser;
}

/** The times are from the press of the button. */
function restore(browser, code) {
  return browser.run(async (code) => {
    (await window.shown("button", "Restore my account")).click();
    await navigator.serviceWorker.ready;
    (await window.shown("textarea")).value = code;
    const began = performance.now();
    document.querySelector("form").requestSubmit();
    const usable = (await window.inboxShown).shownAt - began;
    const card = await window.shown(".cards", "Restored and verified");
    return { usable, complete: card.shownAt - began, words: card.textContent };
  }, code);
}

/** Each query is a word of a message or, in a script with no spaces, its first letters. */
function search(browser) {
  const queries = Array.from({ length: SEARCHES }, (_, number) => {
    const words = corpus[(number * 37) % MESSAGES].split(/\s+/).filter(Boolean);
    return [...words[number % words.length]].slice(0, words.length > 1 ? 12 : 3).join("");
  });
  return browser.run(async (queries) => {
    const { call } = await import("./js/api.js");
    const times = [];
    for (const query of queries) {
      const began = performance.now();
      await call("search", { query, limit: 50 });
      times.push(performance.now() - began);
    }
    return times;
  }, queries);
}

async function secondStart(stage, name) {
  const browser = await open(stage, name);
  const time = await browser.run(async () => (await window.inboxShown).shownAt);
  await browser.stop();
  return time;
}

/** The proportional set sizes, in MiB, of the processes of the browser that uses this profile. */
function memoryOf(profile) {
  const sizes = { all: 0, largestTab: 0 };
  for (const id of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      const command = readFileSync(`/proc/${id}/cmdline`, "utf8");
      if (!command.includes(profile)) continue;
      const size = /^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${id}/smaps_rollup`, "utf8"))[1] / 1024;
      sizes.all += size;
      if (command.includes("--type=renderer")) sizes.largestTab = Math.max(sizes.largestTab, size);
    } catch {
      // The process has ended.
    }
  }
  return sizes;
}

async function measured(what, { profile }, work) {
  const samples = [memoryOf(profile)];
  const sampling = setInterval(() => samples.push(memoryOf(profile)), 250);
  const began = performance.now();
  await work().finally(() => clearInterval(sampling));
  const range = (part) =>
    `${Math.round(samples[0][part])} to ${Math.round(Math.max(...samples.map((it) => it[part])))}`;
  const seconds = ((performance.now() - began) / 1000).toFixed(1);
  console.log(`${what}: ${seconds} s; the tab from ${range("largestTab")} MiB, the whole browser from ${range("all")}`);
}

async function largeFile(stage) {
  await stage.with("cleo", "dan");
  await stage.run("dan", "send", "@cleo", "Hello");
  const path = stage.path("large.bin");
  execFileSync("sh", ["-c", `head --bytes ${FILE_BYTES} /dev/urandom > large.bin`], { cwd: stage.folder });
  const inChat = async (name) => {
    const browser = await open(stage, name);
    await restore(browser, stage.codes[name]);
    await browser.run(async () => {
      (await window.shown(".row")).click();
      await window.shown("article", "Hello");
    });
    return browser;
  };

  const sender = await inChat("cleo");
  const picker = await sender.send("Runtime.evaluate", { expression: 'document.querySelector("input[type=file]")' });
  await sender.send("DOM.setFileInputFiles", { objectId: picker.result.objectId, files: [path] });
  await measured("sending 500 MB", sender, () =>
    sender.run(async () => {
      await window.shown(".chip");
      document.querySelector(".send").click();
      await window.shown('article:has([aria-label="Sent"])', "large.bin");
    }),
  );
  await sender.stop();

  const receiver = await inChat("dan");
  await receiver.send("Browser.setDownloadBehavior", { behavior: "allow", downloadPath: stage.path("saved") });
  await measured("saving 500 MB", receiver, async () => {
    await receiver.run(async () => {
      (await window.shown("button.file")).click();
    });
    await until(() => existsSync(stage.path("saved/large.bin")));
  });
  await receiver.stop();
  execFileSync("cmp", [path, stage.path("saved/large.bin")]);
}

const stage = new Stage();
try {
  downloadSize();
  await fill(stage);
  const figures = { native: [], usable: [], complete: [], starts: [] };
  for (let run = 0; run < Number(runs); run++) {
    const began = performance.now();
    await stage.addDevice("ana", `native-${run}`);
    figures.native.push(performance.now() - began);
    rmSync(stage.path(`native-${run}`), { recursive: true });
    const browser = await open(stage, run);
    const { usable, complete, words } = await restore(browser, stage.codes.ana);
    if (!words.includes("verified 40,000 messages")) throw new Error(words);
    figures.usable.push(usable);
    figures.complete.push(complete);
    if (run === 0) {
      const times = await search(browser);
      console.log(`search: ${at(times, 0.5).toFixed(1)} ms (median), ${at(times, 0.99).toFixed(1)} ms (99%)`);
    }
    await browser.stop();
    figures.starts.push(await secondStart(stage, run));
  }
  report("the command's restore, complete", figures.native);
  report("the browser's restore, usable", figures.usable);
  report("the browser's restore, complete", figures.complete);
  report("a second start, until the inbox shows", figures.starts);
  await largeFile(stage);
} finally {
  await stage.close();
}

// Whatever strangers write stays text, and whatever they attach stays bytes.

import assert from "node:assert/strict";
import { loopbackScene, scene } from "./stage.js";
import { act, button, chatRow, choose, click, deviceRow, dialog, downloaded, hits, message } from "./steps.js";
import { openChat, picture, search, sees, settings, timeline, touch } from "./steps.js";

const markup = (place) => `<u id=planted onclick=go()>${place}&amp;`;
const SCRIPT = "<script>document.title = 'ran'</script>";

scene("markup in every field stays text", async (stage) => {
  await stage.with("ana", "ben");
  await stage.run("ben", "group", "create", markup("title"), "ana");
  const [{ conversation: group }] = await stage.run("ben", "inbox");
  const [{ seq }] = await stage.run("ben", "send", group, markup("text"));
  await stage.run(
    "ben",
    "send",
    group,
    markup("caption"),
    "--reply-to",
    String(seq),
    "--file",
    stage.file(markup("file"), SCRIPT),
  );
  await stage.run("ben", "group", "rename", group, markup("renamed"));
  // Without the policy, so that this shows the page's own care and not the browser's.
  const ana = await stage.app("ana", { bypassCSP: true });
  const shows = async (within, place) => {
    await sees(within, markup(place));
    assert.equal(await ana.locator("#planted").count(), 0, place);
  };

  await shows(chatRow(ana, "renamed"), "renamed");
  await openChat(ana, "renamed");
  for (const place of ["text", "caption", "file", "renamed"]) await shows(timeline(ana), place);
  await shows(ana.getByRole("button", { name: /^In reply to/ }), "text");
  await shows(ana.locator(".chat").getByRole("heading", { level: 1 }), "renamed");
  await act(ana, markup("text"), "Reply");
  await shows(ana.locator(".composer"), "text");
  await choose(ana, button(ana, "Chat menu"), "Group details");
  await shows(dialog(ana, "Group details"), "renamed");
  await click(ana, "Close");

  await search(ana, "planted caption");
  await shows(hits(ana), "caption");
  await touch(hits(ana));
  await shows(ana.locator(".message.hit"), "caption");
  await search(ana, markup("query"));
  await shows(ana.locator(".results"), "query");

  const restore = ["restore", "--server", stage.server.url, "--code-file", stage.file("code", stage.codes.ana)];
  await stage.run("other", ...restore, "--device-name", markup("device"));
  await shows(ana.getByRole("alert"), "device");
  await shows(await settings(ana, "Devices"), "device");
  await click(deviceRow(ana, "planted"), "Remove");
  await shows(dialog(ana, "Remove this device?"), "device");
  await click(ana, "Cancel");
  await click(ana, "Close");

  await click(ana, "Menu");
  await touch(ana.getByRole("menuitem", { name: "New group" }));
  await ana.getByLabel("Title").fill("x");
  await ana.getByLabel("People").fill("<u>name");
  await click(ana, "Create group");
  await sees(dialog(ana, "New group").getByRole("alert"), "<u>name");
});

scene("only a plain web address becomes a link, and a name cannot hide its ending", async (stage) => {
  await stage.with("ana", "ben");
  const text = `(see https://example.org/a?b=1.) javascript:go() data:text/html,x https://bank.example@example.net "http://example.com/"onclick=go()`;
  await stage.run("ben", "send", "@ana", text);
  await stage.run("ben", "send", "@ana", "--file", stage.file("photo\u202egpj.exe", "x"));
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  assert.equal(await message(ana, "see").locator(".text").textContent(), text);
  const links = await timeline(ana)
    .getByRole("link")
    .evaluateAll((all) => all.map((it) => `${it.href} ${it.rel}`));
  assert.deepEqual(links, ["https://example.org/a?b=1 noopener noreferrer", "http://example.com/ noopener noreferrer"]);
  assert.equal(await ana.locator(".file-name").textContent(), "photogpj.exe");
});

scene("a link is whole, and says where it leads if that is not as written", async (stage) => {
  await stage.with("ana", "ben");
  const whole = [
    "https://de.example.org/wiki/Müller",
    "https://example.org/Hell's_Kitchen",
    "https://example.org/?tags[]=a&tags[]=b",
    "https://example.org/Otter_(animal)",
  ];
  const wrapped = whole.flatMap((link) => [`🎂 ${link}.`, `(${link})`, `[${link}]`]);
  const odd = ["https://exаmple.org/", "https://010.0.0.1/", "https://example.org/\u202egpj.exe", "file:///etc/passwd"];
  await stage.run("ben", "send", "@ana", [...wrapped, ...odd].join("\n"));
  const ana = await stage.app("ana");
  await openChat(ana, "ben");
  const links = await timeline(ana)
    .getByRole("link")
    .evaluateAll((all) => all.map((it) => [it.textContent, it.href]));
  assert.deepEqual(links, [
    ...whole.flatMap((link) => Array(3).fill([link, new URL(link).href])),
    [`${odd[0]} (opens xn--exmple-4nf.org)`, "https://xn--exmple-4nf.org/"],
    [`${odd[1]} (opens 8.0.0.1)`, "https://8.0.0.1/"],
  ]);

  // Safari before version 18 lacks this.
  await ana.evaluate(() => delete URL.parse);
  await stage.run("ben", "send", "@ana", "https://example.org/later");
  await message(ana, "later").getByRole("link").waitFor();
});

scene("no attachment gets an address at which it would run as a page", async (stage) => {
  await stage.with("ana", "ben");
  const ana = await stage.app("ana");
  const files = {
    "page.html": SCRIPT,
    "drawing.svg": `<svg xmlns="http://www.w3.org/2000/svg">${SCRIPT}</svg>`,
    "both.html": Buffer.concat([(await picture(ana, "", 40, 40)).buffer, Buffer.from(SCRIPT)]),
  };
  for (const [name, content] of Object.entries(files))
    await stage.run("ben", "send", "@ana", "--original", "--file", stage.file(name, content));
  await ana.evaluate(() => {
    const create = URL.createObjectURL;
    window.types = new Set();
    URL.createObjectURL = (blob) => window.types.add(blob.type) && create(blob);
  });
  await openChat(ana, "ben");
  for (const name of ["page.html", "drawing.svg"]) {
    const saved = await downloaded(ana, () => touch(message(ana, name).locator(".file")));
    assert.deepEqual([saved.name, saved.bytes.toString()], [name, files[name]]);
  }
  await click(ana, "Photo: both.html");
  await downloaded(ana, () => click(ana, "Save"));
  assert.deepEqual(await ana.evaluate(() => [...window.types].sort()), [
    "application/octet-stream",
    "image/jpeg",
    "image/png",
  ]);
  assert.equal(ana.context().pages().length, 1);
});

loopbackScene("a tab without the secret shows nothing", async (stage) => {
  await stage.with("ana");
  await stage.run("ana", "send", "@ana", "A private note");
  const ana = await stage.app("ana");
  await sees(ana, "A private note");
  const stranger = await stage.visit(ana.url());
  await sees(stranger, "This tab is locked");
});

scene("the browser holds the page to its policy", async (stage) => {
  await stage.with("ana");
  const ana = await stage.app("ana");
  await sees(ana, "No chats yet");
  assert.deepEqual(stage.faults, []);

  await assert.rejects(
    ana.evaluate(() => (document.body.innerHTML = "<u>")),
    /TrustedHTML/,
  );
  const refused = await ana.evaluate(
    (url) =>
      new Promise((resolve) => {
        addEventListener(
          "securitypolicyviolation",
          (it) => it.blockedURI.startsWith(url) && resolve(it.effectiveDirective),
        );
        const image = Object.assign(new Image(), { src: url });
        image.onerror = () => setTimeout(resolve, 5000);
      }),
    // By this name the server is another origin, also to a page that it serves.
    stage.server.url.replace("127.0.0.1", "localhost"),
  );
  assert.equal(refused, "img-src");
  stage.faults.length = 0;
});

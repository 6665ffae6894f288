// What a restore shows before it has the whole inbox.

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { scene } from "./stage.js";
import { click, gone, isAccessible, ON_PHONE, openChat, sees, type } from "./steps.js";

/** Relays to a server, and keeps back the second request for the inbox until `release` is called. */
async function relayHoldingInbox(server) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  let inboxRequests = 0;
  const relay = createServer(async (device) => {
    const upstream = connect(new URL(server).port, "127.0.0.1");
    upstream.on("error", () => device.destroy()).pipe(device);
    try {
      for await (const chunk of device) {
        if (chunk.includes("/inbox HTTP/") && ++inboxRequests === 2) await released;
        upstream.write(chunk);
      }
    } catch {
      // The browser resets its connections when it closes.
    }
    upstream.destroy();
  });
  await once(relay.listen(0, "127.0.0.1").unref(), "listening");
  return { url: `http://127.0.0.1:${relay.address().port}`, release };
}

scene("a restore shows the latest chats while it fetches the others", async (stage) => {
  await stage.with("ana", "ben");
  for (let number = 0; number < 13; number++) await stage.run("ana", "group", "create", `Club ${number}`);
  await stage.run("ben", "send", "@ana", "Did you get home?");
  const relay = await relayHoldingInbox(stage.server.url);
  stage.server.url = relay.url;

  const page = await stage.app("new");
  await click(page, "Restore my account");
  await type(page, "Recovery code", stage.codes.ana);
  if (!ON_PHONE) await type(page, "Server", relay.url);
  await click(page, "Restore");
  const latest = page.getByRole("list", { name: "Latest chats" });
  await sees(latest, "Did you get home?");
  await isAccessible(page);

  relay.release();
  await gone(latest);
  await openChat(page, "Club 0");
});

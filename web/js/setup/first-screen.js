// The most recent chats, which show while a restore fetches the rest of the inbox.

import { standing } from "../live.js";
import { chatRow } from "../sidebar/inbox.js";
import { fill, h } from "../ui/dom.js";

/** @param {AbortSignal} life */
export function firstScreen(life) {
  const shown = h("div.first-screen");
  standing.followPart(
    life,
    (it) => it?.first_screen.filter((chat) => !chat.archived && !chat.request) ?? [],
    (chats) => {
      if (chats.length === 0) return fill(shown);
      // A picture takes a call of its own, and none is answered until the restore has returned.
      const rows = chats.map((chat) =>
        h("li.row", chatRow({ ...chat, picture: null, place: { chat: chat.conversation } })),
      );
      fill(
        shown,
        h("p.hint", { role: "status" }, "Here are your latest chats. Fetching the others…"),
        h("ul", { "aria-label": "Latest chats" }, rows),
      );
      shown.scrollIntoView({ block: "nearest" });
    },
  );
  return shown;
}

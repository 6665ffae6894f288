// The main screen: the sidebar, and the open chat beside it.

import { raiseAlerts, unreadInAll } from "./alerts.js";
import { browserDevice } from "./api.js";
import { succession } from "./cell.js";
import { guardDrafts } from "./chat/drafts.js";
import { saves } from "./chat/saving.js";
import { forgetThumbnails } from "./chat/thumbnails.js";
import { chatView } from "./chat/view.js";
import { keepDevice } from "./installed.js";
import { inbox, me } from "./live.js";
import { followAddress, opened } from "./navigation.js";
import { followSettings } from "./settings/settings.js";
import { newChat } from "./sidebar/new-chat.js";
import { sidebar } from "./sidebar/sidebar.js";
import { button, h, logo } from "./ui/dom.js";
import { forgetFaces } from "./ui/faces.js";

/** @param {AbortSignal} life */
export function shell(life) {
  const pane = h("div.pane");
  const element = h("main.shell", sidebar(life), pane, saves);
  const nextLife = succession(life);
  /** @type {ReturnType<typeof chatView> | null} */
  let view = null;

  opened.follow(life, (place) => {
    element.classList.toggle("has-chat", place !== null);
    if (place && view?.is(place.chat)) return view.go(place);
    const chatLife = nextLife();
    view = place && chatView(place.chat, chatLife);
    pane.replaceChildren(view?.element ?? noChat());
    if (place) view?.go(place);
  });
  inbox.follow(life, (chats) => {
    const unread = unreadInAll(chats);
    // The name tells the tabs of `up` apart. A browser keeps titles in its history, so its own device has none.
    const name = browserDevice ? "" : `${me()?.name} · `;
    document.title = `${unread ? `(${unread}) ` : ""}${name}Heirloom`;
  });
  guardDrafts(life);
  raiseAlerts(life);
  if (browserDevice) keepDevice(browserDevice, life);
  life.addEventListener("abort", () => {
    forgetThumbnails();
    forgetFaces();
  });
  // A dialog and a chat can be shown only once the shell is on the page.
  queueMicrotask(() => {
    followAddress(life);
    followSettings(life);
  });
  return element;
}

function noChat() {
  return h(
    "div.empty.no-chat",
    logo(),
    h("h2", "Pick up a conversation"),
    me()?.reader
      ? h("p", "Choose a chat to read.")
      : [
          h("p", "Choose a chat, or start one. Every message is end-to-end encrypted."),
          button("New chat", newChat, "primary"),
        ],
  );
}

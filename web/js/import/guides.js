// How to get an export out of each messenger.

import { h } from "../ui/dom.js";

const GUIDES = [
  {
    source: "WhatsApp",
    steps: [
      "On Android, open the chat’s menu, and choose More, then Export chat. On an iPhone, tap the chat’s name, then Export Chat.",
      "Include media if you want its pictures too.",
      "Save the zip to your files, and choose it here. You can choose several at once.",
    ],
  },
  {
    source: "Telegram",
    steps: [
      "In Telegram Desktop, open Settings, Advanced, Export Telegram data. For one chat, open its menu, and choose Export chat history.",
      "Set the format to JSON. HTML cannot be imported.",
      "Choose the export’s folder here, or a zip of it.",
    ],
  },
  {
    source: "Messenger",
    steps: [
      "In Facebook’s Accounts Center, open Your information and permissions, and export your messages. Set the format to JSON.",
      "Encrypted chats are a second download: in Messenger, open Privacy & safety, End-to-end encrypted chats, Message storage.",
      "Choose all the zips here at once.",
    ],
  },
  {
    source: "Heirloom",
    steps: ["Export from the other account’s settings, or with the command.", "Choose that zip or folder here."],
  },
];

export const guides = () =>
  h(
    "div.guides",
    GUIDES.map(({ source, steps }) =>
      h(
        "details",
        { name: "guide" },
        h("summary", `From ${source}`),
        h(
          "ol",
          steps.map((step) => h("li", step)),
        ),
      ),
    ),
  );

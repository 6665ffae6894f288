// Reactions: those that a message has, and giving one. Each person has at most one on a message.

/** @import { Message, Reaction } from "../types.js" */
import { call, reference } from "../api.js";
import { succession } from "../cell.js";
import { count, list, nameIn, quoted, sentence } from "../format.js";
import { me, watchMessage } from "../live.js";
import { h } from "../ui/dom.js";
import { pickEmoji } from "../ui/emoji-picker.js";
import { QUICK_REACTIONS } from "../ui/emoji.js";
import { icon } from "../ui/icons.js";
import { toast } from "../ui/toast.js";

/** A message shows this many different emoji. Its details have them all. */
const MOST_SHOWN = 6;
const MOST_NAMED = 5;
/** For this long the user is told if their newest reaction is refused. */
const WATCH_MS = 60_000;

const nextLife = succession();

/** @param {Message} message */
const myReaction = (message) => message.reactions.find((it) => !it.imported && it.by.includes(me()?.name ?? ""))?.emoji;

/** @param {Message} message @param {string | null} emoji */
async function react(message, emoji) {
  const { id } = await call("react", { chat: message.conversation, message: reference(message), emoji });
  // A reaction that is refused just leaves its message, and only the outbox says why.
  watchMessage(message, AbortSignal.any([nextLife(), AbortSignal.timeout(WATCH_MS)]), async () => {
    const failure = (await call("outbox", {})).find((it) => it.id === id)?.failure;
    if (!failure) return;
    nextLife();
    toast(`Your reaction was not sent. ${sentence(failure)}`);
    await call("cancel", { id });
  });
}

/** The user's own emoji takes the reaction back. @param {Message} message @param {string} emoji */
const toggle = (message, emoji) => react(message, emoji === myReaction(message) ? null : emoji);

/** @param {Message} message */
export const pickReaction = (message) => pickEmoji("React", (emoji) => react(message, emoji));

/** The row at the top of a message's menu. @param {Message} message @param {() => void} closeMenu */
export function quickReactions(message, closeMenu) {
  const mine = myReaction(message);
  // The user's own is always there, so that it can be taken back.
  const offered = !mine || QUICK_REACTIONS.includes(mine) ? QUICK_REACTIONS : QUICK_REACTIONS.with(-1, mine);
  const item = (/** @type {string} */ emoji) => {
    const onclick = () => {
      closeMenu();
      return toggle(message, emoji);
    };
    return h(
      "button.emoji",
      { role: "menuitemradio", "aria-checked": String(emoji === mine), tabindex: -1, onclick },
      emoji,
    );
  };
  const pickOther = () => {
    closeMenu();
    pickReaction(message);
  };
  const other = { role: "menuitem", "aria-label": "Other reaction…", tabindex: -1, onclick: pickOther };
  return h(
    "div.quick-reactions",
    { role: "group", "aria-label": "React" },
    offered.map(item),
    h("button.emoji", other, icon("plus")),
  );
}

/** @param {Message} message @param {boolean} canReact @param {() => unknown} showAll */
export function reactionChips(message, canReact, showAll) {
  if (message.reactions.length === 0) return null;
  const mine = myReaction(message);
  const shown = message.reactions.slice(0, MOST_SHOWN);
  const others = message.reactions.length - shown.length;
  const chip = (/** @type {Reaction} */ reaction) => {
    const { emoji, by, imported } = reaction;
    const people = reaction.count ?? by.length;
    const names = people > MOST_NAMED ? `${people} people` : reactors(message, reaction);
    const attributes = {
      name: imported ? `imported ${emoji}` : emoji,
      title: names,
      "aria-label": `${emoji} from ${names}`,
      "aria-pressed": !imported && String(emoji === mine),
      onclick: canReact && !imported ? () => toggle(message, emoji) : showAll,
    };
    return h("button.reaction", attributes, h("span", h("i", emoji), people > 1 && h("b", String(people))));
  };
  const more = { "aria-label": count(others, "more reaction"), onclick: showAll };
  return h("div.reactions", shown.map(chip), others > 0 && h("button.reaction", more, h("span", h("b", `+${others}`))));
}

/** The names in an imported reaction are no accounts'. @param {Message} message @param {Reaction} reaction */
export function reactors(message, { by, imported, count: people }) {
  if (!imported) return list(by.map((name) => (name === me()?.name ? "you" : nameIn(message.conversation, name))));
  const unnamed = (people ?? 0) - by.length;
  return `${list([...by.map(quoted), ...(unnamed > 0 ? [`${unnamed} unnamed`] : [])])} (imported)`;
}

// Mentions: finding them in a text, and completing a name that is being typed after an @.

/** @import { Highlights } from "../types.js" */
import { findChat, me } from "../live.js";
import { answersTo, chosenName } from "../names.js";
import { fill, h } from "../ui/dom.js";
import { face } from "../ui/faces.js";

/** An @ within an address begins no mention. The device has the same rule for its alerts. */
const MENTION = /(?<![a-z0-9/])@([a-z0-9._-]+)/gi;
const BEING_TYPED = /(?<![a-z0-9/])@([^\s@]{0,64})$/i;
const LONGEST_NAME = 32;
const MOST_OFFERED = 6;

/** Where a text mentions any of these people. @param {string} text @param {Set<string>} names @returns {Highlights} */
export function mentionsIn(text, names) {
  /** @type {Highlights} */
  const found = [];
  for (const { 1: written = "", index } of text.matchAll(MENTION)) {
    let name = written.slice(0, LONGEST_NAME).toLowerCase();
    // A full stop or a dash after a name belongs to the sentence.
    while (!names.has(name) && /[._-]$/.test(name)) name = name.slice(0, -1);
    const isWhole = !/[a-z0-9]/i.test(written.slice(name.length));
    if (isWhole && names.has(name)) found.push([index, index + 1 + name.length]);
  }
  return found;
}

/** Offers a group's members while the caret is in a word that begins with @. @param {HTMLTextAreaElement} input @param {string} chat */
export function mentionCompletion(input, chat) {
  const element = h("div.completions", {
    id: "completions",
    role: "listbox",
    "aria-label": "Whom to mention",
    hidden: true,
  });
  /** @type {string[]} */
  let offered = [];
  let chosen = 0;

  const typed = () => BEING_TYPED.exec(input.value.slice(0, input.selectionStart))?.[1];
  const complete = (/** @type {string} */ name) => {
    const end = input.selectionStart;
    input.setRangeText(`${name} `, end - (typed()?.length ?? 0), end, "end");
    input.dispatchEvent(new Event("input"));
  };
  const option = (/** @type {string} */ name, /** @type {number} */ place) => {
    const attributes = {
      id: `completion-${place}`,
      role: "option",
      "aria-selected": String(place === chosen),
      // The composer keeps the focus, and a phone its keyboard.
      onmousedown: (/** @type {Event} */ event) => event.preventDefault(),
      onclick: () => complete(name),
    };
    return h("div.person", attributes, face(name), h("bdi", chosenName(name)), " ", h("span.hint", `@${name}`));
  };
  const show = (/** @type {string[]} */ names, place = 0) => {
    offered = names;
    chosen = place;
    fill(element, names.map(option));
    element.hidden = names.length === 0;
    if (element.hidden) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `completion-${chosen}`);
  };
  const update = () => {
    const start = typed()?.toLowerCase();
    const group = findChat(chat);
    if (start === undefined || !group?.group) return show([]);
    const names = group.members.map((it) => it.name).filter((name) => name !== me()?.name && answersTo(name, start));
    const rank = (/** @type {string} */ name) => (name === start ? 0 : name.startsWith(start) ? 1 : 2);
    show(names.sort((one, other) => rank(one) - rank(other)).slice(0, MOST_OFFERED));
  };
  input.setAttribute("aria-controls", element.id);
  input.setAttribute("aria-autocomplete", "list");
  input.addEventListener("input", update);
  input.addEventListener("click", update);
  input.addEventListener("blur", () => show([]));

  /** Returns whether the key was for the list. @param {KeyboardEvent} event */
  const takeKey = ({ key, shiftKey, altKey }) => {
    const name = offered[chosen];
    if (!name || shiftKey || altKey) return false;
    if (key === "Enter" || key === "Tab") complete(name);
    else if (key === "ArrowDown") show(offered, (chosen + 1) % offered.length);
    else if (key === "ArrowUp") show(offered, (chosen + offered.length - 1) % offered.length);
    else {
      // Any other key may move the caret out of the word. One that types opens the list again.
      show([]);
      return key === "Escape";
    }
    return true;
  };
  return { element, takeKey, close: () => show([]) };
}

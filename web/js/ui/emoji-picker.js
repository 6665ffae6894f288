// A dialog for choosing one emoji, by a word or by its category.

import { openDialog } from "./dialog.js";
import { fill, h, isForInputMethod } from "./dom.js";
import { CATEGORIES, findEmoji, inTone, wordsFor } from "./emoji.js";
import { choice } from "./form.js";

/** @type {[modifier: string, label: string][]} */
const TONES = [
  ["", "✋ Yellow"],
  ["🏻", "✋🏻 Light"],
  ["🏼", "✋🏼 Fair"],
  ["🏽", "✋🏽 Medium"],
  ["🏾", "✋🏾 Brown"],
  ["🏿", "✋🏿 Dark"],
];

/** It lasts as long as the page. */
let lastTone = "";

/** @param {string} title @param {(emoji: string) => unknown} onPick It is called once the dialog has closed. */
export function pickEmoji(title, onPick) {
  openDialog(title, ({ close }) => {
    const label = "Find an emoji";
    const query = h("input.input", { type: "search", placeholder: label, "aria-label": label });
    const category = choice(
      "Category",
      CATEGORIES.map((it) => [it.title, it.title]),
    );
    const tone = choice("Skin tone", TONES, lastTone);
    const grid = h("div.emoji-grid", { role: "group", "aria-label": "Emoji" });
    const buttons = () => [...grid.querySelectorAll("button")];

    const emojiButton = (/** @type {string} */ plain, /** @type {number} */ place) => {
      const emoji = inTone(plain, lastTone);
      const onclick = () => {
        close();
        return onPick(emoji);
      };
      // Tab stops once in the grid, and the arrow keys move within it.
      return h("button.emoji", { tabindex: place === 0 ? 0 : -1, title: wordsFor(plain), onclick }, emoji);
    };
    const draw = () => {
      const shown = query.value.trim() ? findEmoji(query.value) : CATEGORIES[category.input.selectedIndex]?.list();
      const none = h("p.hint", { role: "status" }, "None has that word. Look in a category, or paste any emoji here.");
      fill(grid, shown?.length ? shown.map(emojiButton) : none);
      grid.scrollTop = 0;
    };
    query.oninput = draw;
    category.input.onchange = () => {
      query.value = "";
      draw();
    };
    tone.input.onchange = () => {
      lastTone = tone.input.value;
      draw();
    };
    query.onkeydown = (event) => {
      if (isForInputMethod(event) || !["Enter", "ArrowDown"].includes(event.key)) return;
      event.preventDefault();
      if (event.key === "Enter") buttons()[0]?.click();
      else buttons()[0]?.focus();
    };
    grid.onkeydown = (event) => moveInGrid(event, buttons(), query);
    draw();
    return [h("div", query), h("div.side-by-side", category.element, tone.element), grid];
  });
}

/** @param {KeyboardEvent} event @param {HTMLElement[]} cells @param {HTMLElement} above It gets the focus from the top row. */
function moveInGrid(event, cells, above) {
  const at = cells.findIndex((it) => it === document.activeElement);
  const columns = cells.filter((it) => it.offsetTop === cells[0]?.offsetTop).length;
  const last = cells.length - 1;
  const moves = { ArrowLeft: at - 1, ArrowRight: at + 1, ArrowUp: at - columns, ArrowDown: at + columns };
  const to = { ...moves, Home: 0, End: last }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  (to < 0 ? above : cells[Math.min(to, last)])?.focus();
}

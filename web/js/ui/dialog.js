// Dialogs and menus. The browser traps the focus, and gives it back.

/** @import { Child } from "../types.js" */
/** @import { IconName } from "./icons.js" */
import { button, fill, h, hasScreenKeyboard, iconButton, moveFocus } from "./dom.js";
import { form } from "./form.js";
import { icon } from "./icons.js";

const MARGIN = 8;

/** @typedef {{ close: () => void, life: AbortSignal, retitle: (title: string) => void }} Dialog */

/** @param {string} title @param {(dialog: Dialog) => Child} build */
export function openDialog(title, build, look = "narrow") {
  const ending = new AbortController();
  const close = () => dialog.close();
  const onclose = () => {
    ending.abort();
    dialog.remove();
  };
  const dialog = h(`dialog.dialog.${look}`, { "aria-label": title, closedby: "any", onclose });
  const heading = h("h2", title);
  const retitle = (/** @type {string} */ next) => {
    heading.textContent = next;
    dialog.ariaLabel = next;
  };
  const body = h("div.dialog-body.stack", build({ close, life: ending.signal, retitle }));
  fill(dialog, h("div.dialog-head", heading, iconButton("close", "Close", close)), body);
  document.body.appendChild(dialog).showModal();
  if (!hasScreenKeyboard()) /** @type {HTMLElement | null} */ (body.querySelector("input, select, textarea"))?.focus();
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/**
 * A dialog that is one form. It stays open if the action fails, and resolves to whether the action was done.
 * @param {string} title @param {Child} content @param {{ submit: string, look?: string, refuse?: [label: string, action: () => unknown] }} buttons @param {() => unknown} [action]
 * @returns {Promise<boolean>}
 */
export function ask(title, content, buttons, action) {
  return new Promise((resolve) => {
    /** @type {Promise<boolean> | false} */
    let isDone = false;
    openDialog(title, ({ close, life }) => {
      life.addEventListener("abort", () => resolve(isDone));
      const [label, onRefusal] = buttons.refuse ?? ["Cancel", () => {}];
      const refuse = () => {
        close();
        onRefusal();
      };
      return form(content, { ...buttons, beside: button(label, refuse) }, async () => {
        const doing = Promise.resolve(action?.());
        isDone = doing.then(
          () => true,
          () => false,
        );
        await doing;
        close();
      });
    });
  });
}

/** @typedef {[icon: IconName, label: string, action: () => unknown]} MenuItem */

/**
 * @param {HTMLElement} anchor
 * @param {(MenuItem | false | null | undefined | "")[]} items
 * @param {{ x: number, y: number }} [point]
 * @param {(close: () => void) => Child} [topRow] Builds buttons that lie side by side above the items.
 */
export function openMenu(anchor, items, point, topRow) {
  const origin = /** @type {HTMLElement | null} */ (document.activeElement);
  const close = () => {
    menu.remove();
    origin?.focus({ preventScroll: true });
  };
  const item = (/** @type {MenuItem} */ [name, label, action]) =>
    h("button", { role: "menuitem", tabindex: -1, onclick: () => (close(), action()) }, icon(name), label);
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    event.stopPropagation();
    const inRow = document.activeElement?.closest("[role=group]") ? document.activeElement : null;
    const beside = { ArrowLeft: inRow?.previousElementSibling, ArrowRight: inRow?.nextElementSibling }[event.key];
    if (beside instanceof HTMLElement) return beside.focus();
    if (event.key !== "Escape" && event.key !== "Tab") return moveFocus(event, [...menu.querySelectorAll("button")]);
    event.preventDefault();
    close();
  };
  const ontoggle = (/** @type {ToggleEvent} */ event) => event.newState === "closed" && menu.remove();
  /** @type {HTMLElement} */
  const menu = h(
    "div.menu",
    { role: "menu", popover: "auto", onkeydown, ontoggle },
    topRow?.(close),
    items.map((it) => it && item(it)),
  );
  // Outside an open dialog nothing can be clicked.
  (anchor.closest("dialog, main") ?? document.body).appendChild(menu).showPopover();
  const [around, { width, height }] = [anchor.getBoundingClientRect(), menu.getBoundingClientRect()];
  const { x, y } = point ?? { x: around.right - width, y: around.bottom + 4 };
  const top = y + height + MARGIN > innerHeight ? (point?.y ?? around.top) - height : y;
  menu.style.left = `${Math.max(MARGIN, Math.min(x, innerWidth - width - MARGIN))}px`;
  menu.style.top = `${Math.max(MARGIN, top)}px`;
  /** @type {HTMLElement | null} */ (menu.querySelector(":scope > button"))?.focus();
}

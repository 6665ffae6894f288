// Building elements. Strings only ever become text nodes and attribute values, never markup.

/** @import { Attributes, Child, ElementOf } from "../types.js" */
/** @import { IconName } from "./icons.js" */
import { icon } from "./icons.js";

/** Every field gets these. Spelling checkers may send what they read elsewhere, and autofill keeps it. */
const UNASSISTED = {
  autocomplete: "off",
  autocapitalize: "none",
  autocorrect: "off",
  spellcheck: "false",
  writingsuggestions: "false",
};

/**
 * @template {string} Selector
 * @param {Selector} selector A tag and its classes, like `p.hint`.
 * @param {...(Attributes | Child)} parts Children, and attributes, among which a function is a listener.
 * @returns {ElementOf<Selector>}
 */
export function h(selector, ...parts) {
  const [tag = "", ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (tag === "input" || tag === "textarea") parts.unshift(UNASSISTED);
  for (const part of parts) {
    if (!part || typeof part === "string" || part instanceof Node || Array.isArray(part)) {
      element.append(...flatten(part));
      continue;
    }
    for (const [name, value] of Object.entries(part)) {
      if (typeof value === "function") element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
      else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  return /** @type {ElementOf<Selector>} */ (element);
}

/** @param {Child} child @returns {(Node | string)[]} */
const flatten = (child) => (Array.isArray(child) ? child.flatMap(flatten) : child ? [child] : []);

/**
 * Replaces an element's children. If one of them had the focus, its like among the new ones gets it, or else the element.
 * @param {HTMLElement} element @param {...Child} children
 */
export function fill(element, ...children) {
  const focused = document.activeElement;
  if (!focused || focused === element || !element.contains(focused)) {
    return element.replaceChildren(...flatten(children));
  }
  const likes = () => [...element.querySelectorAll(focused.tagName)].filter((it) => nameOf(it) === nameOf(focused));
  const place = likes().indexOf(focused);
  element.replaceChildren(...flatten(children));
  const successor = /** @type {HTMLElement} */ (likes()[place] ?? element);
  if (successor.tabIndex < 0) successor.tabIndex = -1;
  successor.focus({ preventScroll: true });
}

/** A control whose label changes has a `name` that does not. @param {Element} control */
const nameOf = (control) => control.getAttribute("name") ?? control.ariaLabel ?? control.textContent;

/** Gives `parent` these children, moving none that is in place: a moved element loses focus. @param {Element} parent @param {Element[]} children */
export function arrange(parent, children) {
  const kept = new Set(children);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** It takes no second click while its action is under way. @param {Child} label @param {() => unknown} action */
export function button(label, action, look = "plain") {
  const onclick = () => whileBusy(element, action);
  /** @type {HTMLButtonElement} */
  const element = h(`button.button.${look}`, { type: "button", onclick }, label);
  return element;
}

/** Unlike `disabled`, this leaves the focus where it is. @param {HTMLElement} element @param {() => unknown} action */
export async function whileBusy(element, action) {
  if (element.ariaDisabled) return;
  element.ariaDisabled = "true";
  try {
    await action();
  } finally {
    element.ariaDisabled = null;
  }
}

/** @param {IconName} name @param {string} label @param {(button: HTMLElement) => unknown} action */
export function iconButton(name, label, action) {
  const onclick = () => action(element);
  /** @type {HTMLButtonElement} */
  const element = h("button.icon-button", { type: "button", "aria-label": label, title: label, onclick }, icon(name));
  return element;
}

/** @param {Child} words */
export const forScreenReaders = (words) => h("span.unseen", words);

export const logo = () => h("img.logo", { src: "icon.svg", alt: "" });

/** A screen of its own, with the focus on its title. @param {string} title @param {...Child} children */
export const panel = (title, ...children) =>
  h("section.panel", logo(), h("h1", { tabindex: -1, autofocus: true }, title), children);

/** Gives an element the hue of a name. The golden angle keeps similar names apart. @param {string} name @param {HTMLElement} element */
export function tinted(name, element) {
  const hash = [...name].reduce((hash, letter) => (hash * 33 + (letter.codePointAt(0) ?? 0)) % 9973, 0);
  element.style.setProperty("--hue", String((hash * 137.5) % 360));
  return element;
}

/** @param {string} name @param {Child} [face] */
export const portrait = (name, face = name.charAt(0).toUpperCase()) =>
  tinted(name, h("span.avatar", { "aria-hidden": "true" }, face));

/** There no field takes the focus unasked, since the keyboard would cover half of what the user came to read. */
export const hasScreenKeyboard = () => matchMedia("(pointer: coarse)").matches;

/** Safari ends an input method's word before it reports the key that confirmed it, and tells only by this code. @param {KeyboardEvent} event */
export const isForInputMethod = (event) => event.isComposing || event.keyCode === 229;

/** Arrow keys, Home and End move the focus among `items`. @param {KeyboardEvent} event @param {Element[]} items */
export function moveFocus(event, items) {
  const at = items.findIndex((item) => item.contains(document.activeElement));
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: items.length - 1 }[event.key];
  if (to === undefined || event.altKey) return;
  event.preventDefault();
  /** @type {HTMLElement | undefined} */ (items[to])?.focus();
}

/** Hands bytes to the browser's downloads, under a type that it never shows. @param {BlobPart} bytes @param {string} name */
export function saveAs(bytes, name) {
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

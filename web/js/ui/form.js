// Forms that show their own progress and errors.

/** @import { Attributes, Child } from "../types.js" */
import { Refusal } from "../api.js";
import { fill, h, isForInputMethod, whileBusy } from "./dom.js";
import { icon } from "./icons.js";
import { explain } from "./toast.js";

let lastId = 0;

/** @typedef {{ element: HTMLElement, input: HTMLInputElement | HTMLTextAreaElement }} Field */

/** @param {string} label @param {Attributes & { hint?: string }} [attributes] With `rows` it has several lines. @returns {Field} */
export function field(label, { hint, ...attributes } = {}) {
  const id = `field-${++lastId}`;
  const all = {
    id,
    required: true,
    dir: "auto",
    "aria-describedby": hint && `${id}-hint`,
    ...attributes,
  };
  const input = attributes.rows ? h("textarea.input", all) : h("input.input", all);
  const element = h(
    "div.field",
    h("label", { for: id }, label),
    input,
    hint && h("p.hint", { id: `${id}-hint` }, hint),
  );
  return { element, input };
}

/** @param {string} label @param {[value: string, label: string][]} options @param {string} [chosen] */
export function choice(label, options, chosen) {
  const id = `field-${++lastId}`;
  const input = h(
    "select.input",
    { id },
    options.map(([value, words]) => h("option", { value, selected: value === chosen }, words)),
  );
  return { element: h("div.field", h("label", { for: id }, label), input), input };
}

/** @param {string} label @param {string} hint */
export function checkbox(label, hint) {
  const input = h("input", { type: "checkbox" });
  return { element: h("label.checkbox", input, h("span", label, h("span.hint", hint))), input };
}

/**
 * @param {Child} content
 * @param {{ submit: string, look?: string, beside?: Child }} buttons
 * @param {() => unknown} action
 */
export function form(content, { submit, look = "primary", beside }, action) {
  const problem = h("div", { role: "alert" });
  const go = h(`button.button.${look}`, submit);
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    fill(problem);
    await whileBusy(go, action).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      fill(problem, note("problem", explain(error)));
    });
  };
  // A code is one line, though its field takes a whole sheet.
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || event.shiftKey || isForInputMethod(event)) return;
    if (!(event.target instanceof HTMLTextAreaElement)) return;
    event.preventDefault();
    go.click();
  };
  return h("form.stack", { onsubmit, onkeydown }, content, problem, h("div.buttons", beside, go));
}

/** @param {"problem" | "warning" | "good"} look @param {...Child} words */
export const note = (look, ...words) =>
  h(`div.note.${look}`, icon(look === "good" ? "shield" : "alert"), h("div", words));

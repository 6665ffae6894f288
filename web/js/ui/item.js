/** @import { Child } from "../types.js" */
import { h } from "./dom.js";

/** A line of a list of settings. @param {Child} picture @param {Child} title @param {Child} detail @param {...Child} actions */
export const item = (picture, title, detail, ...actions) =>
  h("li.item", picture, h("div.item-text", h("div", title), h("div.hint", detail)), h("div.item-actions", actions));

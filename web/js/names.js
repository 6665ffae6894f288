// What a person is called on the page.
// Anyone can choose any display name, so wherever trust is decided the account's name shows too, or alone.

import { findPerson } from "./live.js";

/** The page's own words for the user. Someone who takes one as a display name is always shown with their account. */
const OWN_WORDS = /^(you|someone|notes to self)$/i;

/** Drops the marks with which a name could reorder its neighbours or hide its ending. @param {string} text */
export const undirected = (text) => text.replace(/[\u200e\u200f\u061c\u2028-\u202e\u2066-\u2069]/g, "");

/** Keeps a text that runs right to left from reordering the sentence around it. @param {string} text */
export const isolated = (text) => `\u2068${undirected(text)}\u2069`;

/** The nickname or display name, or else the account's name. It is for an element of its own. @param {string} name */
export function labelOf(name) {
  const label = undirected(findPerson(name)?.label ?? name);
  const visible = label.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  return label !== name && OWN_WORDS.test(visible.trim()) ? `${label} (@${name})` : label;
}

/** The nickname or display name alone, or null if there is neither. @param {string} name */
export function chosenName(name) {
  const person = findPerson(name);
  const chosen = person?.nickname ?? person?.display_name;
  return chosen ? undirected(chosen) : null;
}

/** The label, for use within a sentence. @param {string} name */
export const called = (name) => (chosenName(name) ? isolated(labelOf(name)) : name);

/** The same with the account's name, for a sentence that says who may read. @param {string} name */
export function calledInFull(name) {
  const chosen = chosenName(name);
  return chosen ? `${isolated(chosen)} (@${name})` : name;
}

/** A text without its case and accents, for matching what is typed. @param {string} text */
export const fold = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\p{Diacritic}\p{Default_Ignorable_Code_Point}]/gu, "")
    .replace(/[‘’]/g, "'")
    .toLowerCase();

/** Whether either of a person's names holds what was typed. @param {string} name @param {string} typed */
export const answersTo = (name, typed) => [name, chosenName(name) ?? ""].some((it) => fold(it).includes(fold(typed)));

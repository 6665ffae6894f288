// What sets an imported message apart from one that its author signed.

/** @import { Imported, Message } from "../types.js" */
import { isMine, quoted, undirected } from "../format.js";
import { h, portrait, tinted } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

const SOURCES = new Map([
  ["whatsapp", "WhatsApp"],
  ["telegram", "Telegram"],
  ["messenger", "Messenger"],
  ["heirloom", "Heirloom"],
]);

/** @param {Message} message @param {Imported} imported */
export function provenance(message, { source }) {
  const importer = isMine(message) ? "you" : `@${message.from}`;
  return `Imported from ${SOURCES.get(source) ?? "another messenger"} by ${importer}`;
}

/** It stands beside the time of every one. @param {Message} message */
export const importedMark = (message) =>
  message.imported && h("span", { title: provenance(message, message.imported) }, "Imported");

/** It has neither a letter nor a picture, so that it passes for no account's. @param {Imported} imported */
export const claimedFace = ({ author }) => portrait(author, icon("person"));

/** The importer comes last and is never cut off, whatever the name says. @param {Message} message @param {Imported} imported */
export const claimedName = (message, { author }) =>
  h(
    "div.author.claimed",
    { "aria-hidden": "true" },
    tinted(author, h("bdi", undirected(author))),
    h("span", isMine(message) ? "imported" : `imported by @${message.from}`),
  );

/** @param {Message} message */
export function importedNotes({ imported }) {
  const { forwarded_from: origin, lacking_file: lacking } = imported ?? {};
  return [
    origin && h("div.imported-note", `Forwarded from ${quoted(origin)}`),
    lacking != null && h("div.imported-note", `${lacking ? quoted(lacking) : "A file"} was not imported`),
  ];
}

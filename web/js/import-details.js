// What a transport is told to begin an import. The app and the npm package both use it.

/** @import { ImportOptions } from "./types.js" */
import { json } from "./json-rpc.js";

/** A file from a chosen folder has its path within that. @param {File[]} files @param {ImportOptions} options */
export const importDetails = (files, options) =>
  json({ files: files.map((file) => ({ path: file.webkitRelativePath || file.name, size: file.size })), options });

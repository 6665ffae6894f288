// Drawings: icons, as strokes on a grid of 24, and QR codes.

const ring = (/** @type {number} */ x, /** @type {number} */ y, /** @type {number} */ r) =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const BELL = "M5 17h14l-1.8-2.6V10a5.2 5.2 0 0 0-10.4 0v4.4zM10.2 20.3h3.6";

const PATHS = {
  alert: `${ring(12, 12, 9)}M12 7.5v5.5M12 16.4v.1`,
  archive: "M3.5 5h17v4h-17zM5 9v10h14V9M10 12.7h4",
  back: "M14.5 5.5 8 12l6.5 6.5",
  bell: BELL,
  calendar: "M4.5 6h15v13.5h-15zM4.5 10.5h15M8.5 3.5v4M15.5 3.5v4",
  camera: "M3 8h4l2-3h6l2 3h4v11H3zM12 16.5a3.5 3.5 0 1 0 0-7 3.5 3.5 0 0 0 0 7z",
  chat: "M4 5h16v11.5h-9L7 20v-3.5H4z",
  check: "m5.5 12.8 4.2 4.2L18.5 7.5",
  checks: "m2 12.8 4.2 4.2L15 7.5M12.2 16l1 1L22 7.5",
  clip: "M17 8.5v7a5 5 0 0 1-10 0V6.8a3.3 3.3 0 0 1 6.6 0V15a1.6 1.6 0 0 1-3.2 0V8.5",
  clock: `${ring(12, 12, 8)}M12 8v4.3l2.8 1.7`,
  close: "m6.5 6.5 11 11m0-11-11 11",
  compose: "M4.5 19.5l1-4.5L16.2 4.3a2.4 2.4 0 0 1 3.5 3.5L9 18.5zM14.5 6l3.5 3.5",
  copy: "M9.5 8.5h9a1 1 0 0 1 1 1v10a1 1 0 0 1-1 1h-9a1 1 0 0 1-1-1v-10a1 1 0 0 1 1-1M4.5 15V5a1.5 1.5 0 0 1 1.5-1.5h9",
  device: "M5 16V6.5A1.5 1.5 0 0 1 6.5 5h11A1.5 1.5 0 0 1 19 6.5V16zM2.5 19h19",
  down: "m5.5 9 6.5 6.5L18.5 9",
  download: "M12 4v11m-4.5-4.2L12 15.3l4.5-4.5M5 19.5h14",
  file: "M13.5 3.5H7.5A1.5 1.5 0 0 0 6 5v14a1.5 1.5 0 0 0 1.5 1.5h9A1.5 1.5 0 0 0 18 19V8zV8H18",
  filter: "M4.5 7h15M7.5 12h9M10.5 17h3",
  flag: "M6 21V4h12l-2.8 4.5L18 13H6",
  forward: "M14.5 5.5 20 11l-5.5 5.5M19.5 11H11a7 7 0 0 0-7 7v.5",
  info: `${ring(12, 12, 9)}M12 11v5.5M12 7.6v.1`,
  key: `${ring(7, 12, 4)}M11 12h10v3.5M17.3 12v2.5`,
  lock: "M7 10.5h10a1 1 0 0 1 1 1V19a1 1 0 0 1-1 1H7a1 1 0 0 1-1-1v-7.5a1 1 0 0 1 1-1m1.5 0V7.5a3.5 3.5 0 0 1 7 0v3",
  microphone: "M9 6.5a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.8 11.5a6.2 6.2 0 0 0 12.4 0M12 17.7V21",
  more: `${ring(5.5, 12, 0.8)}${ring(12, 12, 0.8)}${ring(18.5, 12, 0.8)}`,
  muted: `${BELL}M4 3.5l16 17`,
  next: "M9.5 5.5 16 12l-6.5 6.5",
  note: "M7 4h10a1.5 1.5 0 0 1 1.5 1.5v13A1.5 1.5 0 0 1 17 20H7a1.5 1.5 0 0 1-1.5-1.5v-13A1.5 1.5 0 0 1 7 4M9 8.5h6M9 12h6m-6 3.5h3",
  pause: "M7.5 6h2.5v12H7.5zM14 6h2.5v12H14z",
  people: `${ring(9, 8.5, 3)}M3.2 19a5.8 5.3 0 0 1 11.6 0zM15.3 5.8a3 3 0 0 1 0 5.4M17.3 14.2a5.5 5.5 0 0 1 3.5 4.8h-2.5`,
  person: `${ring(12, 8, 3.5)}M5 20a7 6 0 0 1 14 0z`,
  picture: `M5.5 4.5h13a1 1 0 0 1 1 1v13a1 1 0 0 1-1 1h-13a1 1 0 0 1-1-1v-13a1 1 0 0 1 1-1M4.5 16.5l4.5-4.5 7.5 7.5${ring(15, 9, 1.3)}`,
  play: "M8.5 5.8v12.4L18.5 12z",
  plus: "M12 5v14M5 12h14",
  reply: "M9.5 5.5 4 11l5.5 5.5M4.5 11H13a7 7 0 0 1 7 7v.5",
  search: `${ring(10.5, 10.5, 6)}M15 15l5 5`,
  send: "M12 19V5.5M6 11l6-6 6 6",
  server: "M5.5 4.5h13a1 1 0 0 1 1 1v13a1 1 0 0 1-1 1h-13a1 1 0 0 1-1-1v-13a1 1 0 0 1 1-1M4.5 12h15M8 8.3h.1M8 15.7h.1",
  settings: `M4 7.5h8.5m5 0H20M4 16.5h2.5m5 0H20${ring(15, 7.5, 2.5)}${ring(9, 16.5, 2.5)}`,
  shield: "M12 3.2 19 6v6c0 4-2.8 7.2-7 8.8C7.8 19.2 5 16 5 12V6zM9 12l2.2 2.2L15 10",
  smile: `${ring(12, 12, 8.5)}M8.5 14a4.2 4.2 0 0 0 7 0M9.3 9.6v.4M14.7 9.6v.4`,
  star: "m12 3.8 2.5 5.4 5.9.7-4.4 4 1.2 5.9L12 16.9l-5.2 2.9L8 13.9l-4.4-4 5.9-.7z",
  trash: "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l.8 12.5h9.4L17.5 7",
  video: "M4.5 6.5h10a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1h-10a1 1 0 0 1-1-1v-9a1 1 0 0 1 1-1M15.5 10.5l5-3v9l-5-3",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {string} className @param {string} viewBox @param {string} path @param {string} [label] */
function drawing(className, viewBox, path, label) {
  const create = (/** @type {string} */ tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = create("svg");
  svg.appendChild(create("path")).setAttribute("d", path);
  const meaning = label ? { role: "img", "aria-label": label } : { "aria-hidden": "true" };
  for (const [name, value] of Object.entries({ class: className, viewBox, ...meaning })) svg.setAttribute(name, value);
  return svg;
}

/** With no label it is decoration. @param {IconName} name @param {string} [label] */
export const icon = (name, label) => drawing(`icon icon-${name}`, "0 0 24 24", PATHS[name], label);

/** With the margin of four modules that scanners need. @param {string[]} rows @param {string} label */
export function qrCode(rows, label) {
  const runs = rows.flatMap((row, y) =>
    [...row.matchAll(/1+/g)].map((run) => `M${run.index} ${y}h${run[0].length}v1H${run.index}z`),
  );
  return drawing("qr", `-4 -4 ${rows.length + 8} ${rows.length + 8}`, runs.join(""), label);
}

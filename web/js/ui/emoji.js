// The emoji that the picker offers. The browser knows which characters are emoji and what countries are called, so
// this file needs only stretches of code points, and words for the emoji that people look for most.

import { fold } from "../names.js";

const ONE_EMOJI = /^\p{RGI_Emoji}$/v;
/** It asks for the coloured form of a character that is plain text by default. */
const AS_EMOJI = "\ufe0f";

/** Each has its emoji as stretches of code points, in hex. */
const STRETCHES = {
  Faces:
    "1f600-1f637 1f641-1f644 2639-263a 1f910-1f917 1f920-1f925 1f927-1f92f 1f970-1f976 1f978-1f97a 1f9d0 1fae0-1fae8 1f479-1f480 1f4a9 1f638-1f640 1f648-1f64a",
  People:
    "1f446-1f450 1f918-1f91f 270a-270d 261d 1f590-1f596 1f4aa 1faf0-1faf8 1f645-1f647 1f64b-1f64f 1f926 1f440-1f445 1f466-1f478 1f481-1f487 1f930-1f93e 1f9d1-1f9e0 1fac2",
  Nature: "1f400-1f43f 1f980-1f9ae 1f330-1f344 1fab0-1fabf 1f300-1f32c 2600-2604 26c4-26c8 2744 1f525",
  Food: "1f345-1f37f 1f32d-1f32f 1f950-1f96f 1f9c0-1f9cb 1fad0-1fadb 2615 1f942-1f944",
  Activities: "1f380-1f3d3 26bd-26be 26f3 1f3f8-1f3f9 1f93f-1f941 1f945-1f94f",
  Places: "1f3d4-1f3f0 1f5fa-1f5ff 26f0-26fd 2708 1f680-1f6b6 1f6e3-1f6fc",
  Objects: "1f451-1f462 1f488-1f48e 1f4b0-1f4ff 1f50b-1f517 1f526-1f52e 231a-231b 23f0 1f9e2-1f9ff 1fa79-1faad",
  Symbols:
    "2763-2764 1f493-1f49f 1f5a4 1f90d-1f90e 1f9e1 1f4a0-1f4a8 1f4ab-1f4af 2705 2714 2728 274c 2753-2757 2795-2797 26a0-26a1 26d4 2b05-2b07 27a1 2b50 1f191-1f19a 1f534-1f535 1f7e0-1f7eb 2648-2653",
};

/** Each entry is an emoji and the words that find it. The first ones are those that the picker opens with. */
const WORDS = `👍 thumbs up yes like good,❤️ red heart love,😂 laugh tears funny,😮 wow surprised,😢 sad cry tear,
🙏 thanks please pray,🎉 party congratulations,👏 clap applause bravo,😊 smile happy blush,😍 love heart eyes,
😘 kiss,🥰 adore love,🤗 hug,😉 wink,😀 grin smile happy,🤣 laugh rolling,😅 phew sweat,😎 cool sunglasses,
🤔 think hmm wonder,🙄 eye roll,😭 sob cry sad,😡 angry cross,😱 scream scared,😴 sleep tired,👎 thumbs down no bad,
👌 ok fine,👋 wave hello goodbye,💪 strong muscle,🤞 luck fingers crossed,🙌 hooray hands,🔥 fire hot,✅ done tick yes,
❌ cross no wrong,💯 hundred perfect,🎂 birthday cake,🎁 present gift,💐 flowers bouquet,🥂 cheers toast,☕ coffee tea,
👀 eyes look,🙂 smile,🙃 upside down,😇 angel halo,😋 yum tasty,😜 silly tongue,🥳 party birthday,🤩 star struck,
😐 neutral,😬 awkward grimace,😳 embarrassed,🥺 pleading,😞 disappointed sad,😟 worried,🤒 ill sick fever,
🤢 sick yuck,🤯 mind blown,🥶 cold freezing,🥵 hot,🤫 quiet secret,🤦 facepalm,🤷 shrug,🙈 monkey hide,💩 poo,
👻 ghost,💀 skull,🤝 handshake deal,✌️ peace victory,👶 baby,👵 grandmother,👴 grandfather,💔 broken heart,
💙 blue heart,💚 green heart,💛 yellow heart,💜 purple heart,🖤 black heart,⭐ star,✨ sparkle,❓ question,
❗ important,⚠️ warning,💡 idea light,🐶 dog puppy,🐱 cat kitten,🐴 horse,🐰 rabbit,🐻 bear,🦊 fox,🦦 otter,🐦 bird,
🐟 fish,🐝 bee,🦋 butterfly,🦄 unicorn,🌹 rose flower,🌻 sunflower,🌳 tree,🍀 clover luck,☀️ sun,🌙 moon night,
🌧️ rain,❄️ snow,🌈 rainbow,🌊 sea wave,🍎 apple,🍓 strawberry,🍅 tomato,🥕 carrot,🍞 bread,🧀 cheese,🍕 pizza,
🍔 burger,🍝 pasta,🍣 sushi,🍦 ice cream,🍫 chocolate,🍿 popcorn,🍺 beer,🍷 wine,🎈 balloon,🎄 christmas tree,
🎃 pumpkin halloween,🏆 trophy win,⚽ football soccer,🏀 basketball,🎾 tennis,🎵 music,🎸 guitar,🎮 game,🎨 art paint,
🎓 graduate school,🏠 house home,🏥 hospital,🏖️ beach holiday,⛺ tent camping,🚗 car,🚌 bus,🚆 train,🚲 bicycle bike,
✈️ plane flight,🚀 rocket,📞 phone call,📷 camera photo,📚 books read,💻 computer,💰 money,🔑 key,💍 ring wedding,
💊 pill medicine,⏰ alarm clock time,📅 calendar date,🛒 shopping`;
const COMMON = 40;

/** @typedef {{ emoji: string, words: string }} Named */

/** @type {Named[]} */
const named = WORDS.split(/,\s*/).map((entry) => {
  const space = entry.indexOf(" ");
  return { emoji: entry.slice(0, space), words: entry.slice(space + 1) };
});

/** They are made at their first use. @type {Named[] | undefined} */
let flags;

function allFlags() {
  if (flags) return flags;
  const countries = new Intl.DisplayNames("en", { type: "region" });
  const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
  // A flag is its country's code, written in the letters that begin at U+1F1E6.
  const flagLetter = (/** @type {string} */ letter) => String.fromCodePoint(0x1f1e6 + letters.indexOf(letter));
  flags = [];
  for (const first of letters) {
    for (const second of letters) {
      const emoji = flagLetter(first) + flagLetter(second);
      if (ONE_EMOJI.test(emoji)) flags.push({ emoji, words: `${countries.of(first + second)} flag` });
    }
  }
  return flags.sort((one, other) => one.words.localeCompare(other.words));
}

/** The whole form of an emoji, or undefined if the text is not exactly one. @param {string} text */
const asEmoji = (text) => [text, text + AS_EMOJI].find((it) => ONE_EMOJI.test(it));

/** @param {string} stretches */
function emojiIn(stretches) {
  const found = [];
  for (const stretch of stretches.split(" ")) {
    const [first = 0, last = first] = stretch.split("-").map((it) => parseInt(it, 16));
    for (let point = first; point <= last; point++) found.push(asEmoji(String.fromCodePoint(point)));
  }
  return found.filter((it) => it !== undefined);
}

/** @type {{ title: string, list: () => string[] }[]} */
export const CATEGORIES = [
  { title: "Common", list: () => named.slice(0, COMMON).map((it) => it.emoji) },
  ...Object.entries(STRETCHES).map(([title, stretches]) => ({ title, list: () => emojiIn(stretches) })),
  { title: "Flags", list: () => allFlags().map((it) => it.emoji) },
];

export const QUICK_REACTIONS = named.slice(0, 5).map((it) => it.emoji);

/** Those that have a word which begins with each word typed. An emoji that is typed or pasted finds itself. @param {string} typed */
export function findEmoji(typed) {
  const itself = asEmoji(typed.trim());
  if (itself) return [itself];
  const wanted = fold(typed).trim().split(/\s+/);
  const matches = (/** @type {Named} */ { words }) => wanted.every((it) => ` ${fold(words)}`.includes(` ${it}`));
  return [...named, ...allFlags()].filter(matches).map((it) => it.emoji);
}

/** @param {string} emoji */
export const wordsFor = (emoji) =>
  (named.find((it) => it.emoji === emoji) ?? flags?.find((it) => it.emoji === emoji))?.words;

/** An emoji that has no skin stays as it is. @param {string} emoji @param {string} tone A skin tone's modifier, or nothing. */
export function inTone(emoji, tone) {
  const toned = emoji.replace(AS_EMOJI, "") + tone;
  return tone && ONE_EMOJI.test(toned) ? toned : emoji;
}

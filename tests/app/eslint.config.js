// Run from the repository's root, so that the page's modules are within reach.

import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc", "createContextualFragment"];

export default [
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "prefer-const": ["error", { destructuring: "all" }], "no-var": "error" } },
  {
    files: ["web/**/*.js", "examples/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-console": "error",
      "no-eval": "error",
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message: "Build it with h()." }))],
    },
  },
  { files: ["tests/app/**/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];

// Run from the repository's root.

import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { "max-len": ["error", 120], eqeqeq: "error", "prefer-const": "error" } },
  { files: ["server/console/**"], languageOptions: { globals: globals.browser } },
  // Some of their functions run in the page.
  { files: [".ci/console/**"], languageOptions: { globals: { ...globals.nodeBuiltin, ...globals.browser } } },
];

import js from "@eslint/js";

export default [js.configs.recommended, { rules: { "max-len": ["error", 120], eqeqeq: "error" } }];

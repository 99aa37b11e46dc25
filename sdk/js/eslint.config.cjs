const js = require("@eslint/js");
const globals = require("globals");
const typescript = require("typescript-eslint");

module.exports = [
  { ignores: ["target", "fuzz"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ["**/*.{ts,mts,cts}"] })),
  {
    files: ["sdk/js/**/*.ts"],
    rules: {
      // The library takes whatever a script passes, as Node's own functions do.
      "@typescript-eslint/no-explicit-any": "off",
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
    },
  },
  // The chores show what people write, namespaces included.
  { files: ["tests/**/*.ts"], rules: { "@typescript-eslint/no-namespace": "off" } },
];

export default [
  {
    languageOptions: { globals: { document: "readonly" } },
    rules: {
      "eqeqeq": "error",
      "no-shadow": "error",
      "no-undef": "error",
      "no-unused-vars": "error",
      "prefer-const": "error",
      // Names come from labels, and must stay text.
      "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "outerHTML" }],
    },
  },
];

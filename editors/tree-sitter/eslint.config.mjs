// The grammar has no packages of its own, so it is linted with the extension's copy of ESLint.
import js from "../vscode/node_modules/@eslint/js/src/index.js";

/** The functions that tree-sitter gives to a grammar. */
const GLOBALS = ["alias", "choice", "field", "grammar", "optional", "prec", "repeat", "repeat1", "seq", "token"];

export default [
    js.configs.recommended,
    { languageOptions: { globals: Object.fromEntries(GLOBALS.map((name) => [name, "readonly"])) } },
];

// Holds the version of VS Code that the extension asks for against what it uses. This needs no browser.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, it } from "node:test";

interface Manifest {
    engines: { vscode: string };
    devDependencies: Record<string, string>;
    contributes: { configurationDefaults: Record<string, Record<string, unknown>> };
}

/** For each setting of VS Code that the extension gives a default, a version 1.N that has it. */
const SETTINGS = new Map([
    ["editor.acceptSuggestionOnEnter", 90],
    ["editor.inlayHints.maximumLength", 94],
    ["editor.semanticHighlighting.enabled", 90],
    ["editor.tabSize", 90],
]);

const manifest = JSON.parse(readFileSync("package.json", "utf8")) as Manifest;
const engine = Number(/^\^1\.(\d+)\.0$/.exec(manifest.engines.vscode)?.[1]);

describe("the version of VS Code that the extension asks for", () => {
    it("has all the settings that the extension changes", () => {
        const defaults = Object.values(manifest.contributes.configurationDefaults);
        for (const setting of defaults.flatMap((values) => Object.keys(values))) {
            const version = SETTINGS.get(setting);
            assert.ok(version !== undefined, `find out which version has ${setting}, and add it to SETTINGS`);
            assert.ok(version <= engine, `${setting} needs VS Code 1.${version}`);
        }
    });

    it("is the one whose API it is compiled against", () => {
        assert.equal(manifest.devDependencies["@types/vscode"], `~1.${engine}.0`);
    });
});

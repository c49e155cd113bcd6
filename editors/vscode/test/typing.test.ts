// Typing key by key, with the extension's own settings.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { Editor, eventually, reads } from "./harness";

const PAGE = readFileSync("../../docs/tutorial.md", "utf8");

/** The tutorial's programs, by the names that it saves them under. */
const TUTORIAL = new Map<string, string>();
for (const [, program = "", name = ""] of PAGE.matchAll(/^```cgis.*\n(PROGRAM (\w+);[^`]*)```/gm)) {
    TUTORIAL.set(`${name}.cgis`, program);
}

const LINES = "// The inputs\n//@ N = 5\n//@ run only\n//@   a = x\n";
const CODE = "PROGRAM p;\nINTERFACE\nextern inout float a<N>;\nCODE\nCONTROL\nforall (e in a) e += 1;\n";

describe("typing", () => {
    let editor: Editor;
    before(async () => {
        const empty = Object.fromEntries(Array.from(TUTORIAL.keys(), (name) => [name, ""]));
        // The window is drawn again after every key, so a small one is quicker.
        const viewport = { width: 900, height: 560 };
        editor = await Editor.start({ files: { "toggled.cgis": LINES + CODE, ...empty }, viewport });
        await editor.page.locator(".codelens-decoration a").first().waitFor();
    });
    after(() => editor.close());

    const press = async (...keys: string[]) => {
        for (const key of keys) await editor.page.keyboard.press(key);
    };

    /** Saves the active file until it has this text. */
    const isSavedAs = (name: string, text: string) =>
        eventually(async () => {
            await press("Control+S");
            assert.equal(readFileSync(join(editor.folder, name), "utf8"), text);
        });

    /** Waits for the list of completions, and asks for it if the keys have come too quickly for it. */
    const showsCompletions = () =>
        eventually(async () => {
            const list = editor.page.locator(".suggest-widget.visible .focused");
            if (!(await list.isVisible())) await press("Control+Space");
            await list.waitFor({ timeout: 3000 });
        });

    /** Types a `{` until the editor closes it, which it does only once its colouring has caught up with the keys. */
    const openBlock = () =>
        eventually(async () => {
            await press("{");
            try {
                await editor.line("{}").waitFor({ timeout: 1000 });
            } catch (error) {
                await press("Backspace");
                throw error;
            }
        });

    /** Types as a reader does, who leaves the indentation and the `}` of a block to the editor. */
    async function type(program: string): Promise<void> {
        const lines = program.trimEnd().split("\n").map((line) => line.trim());
        for (const [index, line] of lines.entries()) {
            if (line !== "}") await editor.page.keyboard.type(line.replace(/\{$/, ""));
            if (line.endsWith("{")) await openBlock();
            // A reader is slower than the list of completions, so Enter has to meet that list.
            if (/ [xy]$/.test(line)) await showsCompletions();
            await (lines[index + 1] === "}" ? press("ArrowDown", "End") : press("Enter"));
        }
    }

    it("switches `//@` lines off and on again by toggling a comment", async () => {
        await editor.line("N = 5").click();
        await press("Control+/");
        await isSavedAs("toggled.cgis", LINES.replace("//@ N", "// //@ N") + CODE);
        await press("Control+/");
        await isSavedAs("toggled.cgis", LINES + CODE);

        await press("Control+Home", "Shift+ArrowDown", "Shift+ArrowDown", "Shift+ArrowDown", "Shift+End");
        await editor.command("Toggle Line Comment");
        await isSavedAs("toggled.cgis", LINES.replace(/^\/\//gm, "// //") + CODE);
        await press("Control+/");
        await isSavedAs("toggled.cgis", LINES + CODE);

        await press("Control+Home", "Control+/");
        await isSavedAs("toggled.cgis", LINES.replace("// The", "The") + CODE);
    });

    it("gives each program of the tutorial as printed, and its results", async () => {
        assert.equal(TUTORIAL.size, 6);
        for (const [name, program] of TUTORIAL) {
            await editor.open(name);
            await type(program);
            await isSavedAs(name, program);
            await press("Control+Alt+R");
            await reads(editor.line("//@ expect"), /✓/);
        }
    });
});

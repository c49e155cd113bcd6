// Fails a run and reloads the window in real VS Code, and asserts on what the panels draw.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { Editor, eventually, textOf } from "./harness";

const WALK = `PROGRAM walk;
//@ run forever
//@   stride = 0
//@ run brief
//@   stride = 1
INTERFACE
extern in int stride;
extern out int ends<4>;
CODE
procedure walk(in int by, out int at) { at = 0; while (at != 7) at += by; }
CONTROL
forall (e in ends) walk(stride, e);
`;

let editor: Editor;

const reads = (panel: string, words: RegExp) =>
    eventually(async () => assert.match(await textOf((await editor.panel(panel)).locator(panel)), words));

describe("after a fault", () => {
    before(async () => {
        editor = await Editor.start({ files: { "walk.cgis": WALK }, settings: { "cgis.timeout": 2 } });
    });
    after(() => editor.close());

    it("says in the panels why a lens's run failed, until one works", async () => {
        await editor.command("CGiS: Show profile");
        await editor.clickLens("Run and profile forever");
        await reads("#profile", /The run failed.*Line 10/);
        await editor.command("CGiS: Show results");
        await reads("#results", /The run failed.*Line 10/);
        await editor.clickLens("Run and profile brief");
        await reads("#results", /^(?![^]*failed)[^]*brief/);
    });

    it("shows a run under way, and stops it from the panel", async () => {
        editor.configure({ "cgis.timeout": 600, "cgis.profile": "cpu" });
        await editor.page.locator(".statusbar-item", { hasText: "profile cpu" }).waitFor();
        await editor.clickLens("Run and profile forever");
        const sign = editor.page.locator(".statusbar-item", { hasText: "Running walk.cgis" });
        await sign.waitFor();
        await editor.page.locator(".editor-actions").getByRole("button", { name: "Stop" }).waitFor();
        await (await editor.panel("#results")).getByRole("button", { name: "Stop" }).click();
        await sign.waitFor({ state: "hidden" });
        await reads("#results", /^(?![^]*failed)[^]*brief/);
    });

    it("has its panels back after a reload, each once", async () => {
        // An address that names a file to open keeps VS Code from restoring any tab.
        await editor.page.evaluate('history.replaceState(null, "", location.href.replace(/&payload=[^&]*/, ""))');
        await Promise.all([editor.page.waitForEvent("load"), editor.command("Developer: Reload Window")]);
        await reads("#results", /walk\.cgis has no results yet/);
        await editor.clickLens("Run and profile brief");
        await editor.command("CGiS: Show profile");
        await reads("#profile", /brief/);
        const tabs = editor.page.locator(".tab", { hasText: "CGiS Profile" });
        await eventually(async () => assert.equal(await tabs.count(), 1));
    });
});

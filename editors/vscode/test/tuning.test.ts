// Runs and tunes a program on wgpu in real VS Code.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { Editor, eventually, textOf } from "./harness";

/** Its one thread a workgroup leaves most of any GPU idle. */
const WASTEFUL = `PROGRAM churn;
//@ values = x
INTERFACE
extern inout int values<20000>;
CODE
procedure churn(inout int v) { for (int i = 0; i < 1000; i++) v = v * 31 + (v >> 7); }
CONTROL
forall (v in values) #HINT(threads=1, sweeps=2) churn(v);
`;

let editor: Editor;

describe("on a GPU", () => {
    before(async () => {
        editor = await Editor.start({ files: { "churn.cgis": WASTEFUL }, settings: { "cgis.backend": "wgpu" } });
    });
    after(() => editor.close());

    it("names a kernel's schedule in the Profile panel", async () => {
        await editor.command("CGiS: Show profile");
        await editor.clickLens("Run and profile");
        const schedule = async () => textOf((await editor.panel("#profile")).locator(".kernel .schedule"));
        await eventually(async () => assert.match(await schedule(), /1 thread/));
    });

    it("tunes the program, and writes the winner when asked", async () => {
        await editor.line("CONTROL").click();
        await editor.command("CGiS: Tune");
        await editor.page.getByRole("button", { name: "Write the tuned hints" }).click({ timeout: 120_000 });
        await eventually(async () => assert.doesNotMatch(await textOf(editor.line("forall")), /threads=1,|sweeps/));
    });
});

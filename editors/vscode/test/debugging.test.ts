// Debugs a program in real VS Code, and asserts on what is drawn.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { Editor, eventually, textOf } from "./harness";

const BLUR = `PROGRAM blur;
//@ run small
//@ image = x + 10 * y
//@ run large
//@ image = 500 + x + 10 * y
INTERFACE
extern in float image<5,3>;
extern out float smooth<5,3>;
CODE
procedure average(in float centre, out float result) {
    gather centre: right<1,0>, below<0,1>;
    result = (right + below + centre) / 75;
}
CONTROL
forall (i in image, s in smooth) average(i, s);
show(smooth);
`;

let editor: Editor;

const press = (key: string) => editor.page.keyboard.press(key);
const reads = (selector: string, words: RegExp) =>
    eventually(async () => assert.match(await textOf(editor.page.locator(selector)), words));
const variablesAre = (words: RegExp) => reads(".debug-variables .expression", words);
const hasEnded = () => editor.page.locator(".debug-toolbar").waitFor({ state: "hidden" });

async function stop(): Promise<void> {
    await editor.command("Debug: Stop");
    await hasEnded();
}

async function toggleBreakpoint(): Promise<void> {
    await editor.line("result = (").getByText("result").first().click();
    await press("F9");
}

describe("debugging", () => {
    before(async () => {
        editor = await Editor.start({ files: { "blur.cgis": BLUR } });
        await editor.page.locator(".codelens-decoration a", { hasText: "Debug" }).first().waitFor();
    });
    after(() => editor.close());

    it("starts with F5, stops at a breakpoint and shows a gathered value", async () => {
        await toggleBreakpoint();
        await press("F5");
        await variablesAre(/below\W+10\.0/);
        await reads(".debug-call-stack", /average.*CONTROL, element \[0, 0\]/s);
        await press("F5");
        await hasEnded();
        await editor.command("Debug Console: Focus on Debug Console View");
        await reads(".repl", /smooth<5,3>/);
    });

    it("debugs the run of a lens", async () => {
        await editor.page.locator(".codelens-decoration a", { hasText: "Debug" }).nth(1).click();
        await variablesAre(/below\W+510\.0/);
        await stop();
    });

    it("debugs a pixel, by mouse and by keyboard, with and without a breakpoint", async () => {
        await editor.clickLens();
        const stage = (await editor.panel(".stage")).locator(".stage");
        await stage.click({ modifiers: ["Control"] });
        await variablesAre(/element\W+\[2, 1\].*below\W+22\.0/s);
        await stop();

        await toggleBreakpoint();
        await stage.hover();
        await stage.press("ArrowRight");
        await stage.press("Enter");
        await variablesAre(/element\W+\[3, 1\].*centre\W+13\.0/s);
        assert.doesNotMatch(await textOf(editor.page.locator(".debug-variables .expression")), /below/);
        await stop();
    });
});

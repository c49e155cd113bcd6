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

/** Each step adds 1, so a value tells its step. The division is by zero, and the `expect` line is wrong. */
const RISING = `PROGRAM rising;
//@ level = 0
//@ steps 30
//@ show every 10
//@ expect level = 7
INTERFACE
extern inout int level<5,3>;
CODE
procedure rise(inout int v) {
    int spare = 1 / v;
    v += 1;
}
CONTROL
forall (v in level) rise(v);
show(level);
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
        editor = await Editor.start({ files: { "blur.cgis": BLUR, "rising.cgis": RISING } });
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

    it("stops at the start of a program whose only breakpoint is in another", async () => {
        await toggleBreakpoint();
        await editor.open("rising.cgis");
        await editor.clickLens("Debug");
        await reads(".debug-call-stack", /CONTROL, step 1(?!\d)/);
        await stop();
    });

    it("checks and counts from the palette, and marks the failing expect line", async () => {
        await editor.open("rising.cgis");
        await editor.command("CGiS: Run and check");
        await editor.page.locator(".editor-instance .squiggly-warning").first().waitFor();
        await editor.page.locator(".editor-instance .squiggly-error").first().waitFor();
        await editor.command("CGiS: Run and count");
        await eventually(async () => assert.match(await textOf(editor.line("v += 1")), /1×/));
        await editor.command("Notifications: Clear All Notifications");
    });

    it("debugs a pixel in the step whose frame is shown", async () => {
        await editor.clickLens();
        const page = await editor.panel(".scrubber:not([hidden])");
        await editor.command("Notifications: Clear All Notifications");
        await page.locator(".stage").click({ modifiers: ["Control"] });
        await reads(".debug-call-stack", /CONTROL, step 30, element \[2, 1\]/);
        await variablesAre(/v\W+29/);
        await stop();

        await page.getByRole("slider", { name: "Frame" }).press("Home");
        await page.locator(".stage").click({ modifiers: ["Control"] });
        await reads(".debug-call-stack", /CONTROL, step 10, element \[2, 1\]/);
        await stop();
    });

    it("debugs a pixel of a play in its step, and says that the play is not repeated", async () => {
        await editor.open("rising.cgis");
        await editor.clickLens("Play");
        const page = await editor.panel(".live .stage");
        const shown = async () => Number((await textOf(page.locator(".step"))).replace(/\D/g, ""));
        await eventually(async () => assert.ok((await shown()) > 30));
        await page.locator(".live .stage").click({ modifiers: ["Control"] });
        await reads(".debug-call-stack", /CONTROL, step \d+, element/);
        const step = Number(/step (\d+), element/.exec(await textOf(editor.page.locator(".debug-call-stack")))?.[1]);
        // The play goes on for a moment before it pauses.
        assert.ok(step > 30 && step <= (await shown()), `step ${step}`);
        await variablesAre(new RegExp(`v\\W+${step - 1}`));
        await reads(".statusbar", /Paused rising\.cgis/);
        await reads(".notifications-toasts", /runs the program again from its start/);
        await stop();
    });
});

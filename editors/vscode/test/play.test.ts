// Plays a fluid in real VS Code, stirs it and edits it, and looks into a kernel's values.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import type { FrameLocator } from "playwright-core";
import { Editor, eventually, reads, textOf } from "./harness";

/** The example, small enough for a debug build, and with white ink. */
const STIR = readFileSync("../../examples/stir.cgis", "utf8")
    .replace("W = 160", "W = 48")
    .replace("H = 100", "H = 30")
    .replace("[tint, 0.95,", "[tint, 0,");

/** Each step adds 1 to the left half. The right half takes the other branch, and has a NaN in its last column. */
const TALLY = `PROGRAM tally;
//@ steps 3
//@ gain = 1
INTERFACE
extern in float gain;
extern inout float level<4,4>;
CODE
import "std/math.cgish";
procedure rise(in int x, in float k, inout float v) {
    float root = sqrt(2.0 - x);
    if (x < 2) {
        v = v + k;
    } else {
        v = 0.25 * x;
    }
}
CONTROL
forall (v in level) rise(indexX(v), gain, v);
show(level);
`;

let editor: Editor;
let page: FrameLocator;

const button = (name: string) => page.getByRole("button", { name, exact: true });
const step = async () => Number((await textOf(page.locator(".step"))).replace(/\D/g, ""));
const goesOn = async (by = 3) => {
    const from = await step();
    await eventually(async () => assert.ok((await step()) >= from + by));
};

/** The red, green and blue of the picture, averaged over a band across its middle. */
function colour(): Promise<number[]> {
    return page.locator("canvas").evaluate((canvas: HTMLCanvasElement) => {
        const { width, height } = canvas;
        const band = [width * 0.3, height * 0.45, width * 0.4, height * 0.1] as const;
        const bytes = [...(canvas.getContext("2d")?.getImageData(...band).data ?? [])];
        const total = (channel: number) => bytes.reduce((sum, byte, at) => (at % 4 === channel ? sum + byte : sum), 0);
        return [0, 1, 2].map((channel) => (4 * total(channel)) / bytes.length);
    });
}

const hasColour = (check: (red: number, green: number, blue: number) => boolean) =>
    eventually(async () => {
        const [red = 0, green = 0, blue = 0] = await colour();
        assert.ok(check(red, green, blue), `the picture's middle is ${red}, ${green}, ${blue}`);
    });

before(async () => {
    const settings = { "editor.stickyScroll.enabled": false };
    editor = await Editor.start({ files: { "stir.cgis": STIR, "tally.cgis": TALLY }, settings });
});
after(() => editor.close());

describe("a play", () => {
    const paint = (tint: string) => editor.rewrite("tanh(", `colour = tanh(9 * dye) * ${tint};`);
    const sign = (words: string) => editor.page.locator(".statusbar-item", { hasText: words });

    it("takes the pointer, and an edit of a kernel with the state kept", async () => {
        await editor.clickLens("Play");
        page = await editor.panel("#results canvas");
        await page.getByRole("slider", { name: "fade" }).press("Home");
        assert.equal(await page.getByRole("slider", { name: "tip" }).count(), 0);
        await goesOn();
        await hasColour((...all) => Math.max(...all) < 20);

        const { x, y, width, height } = (await page.locator(".stage").boundingBox()) ?? assert.fail();
        await editor.page.mouse.move(x + 0.3 * width, y + height / 2);
        await editor.page.mouse.down();
        for (const part of [0.4, 0.5, 0.6, 0.7]) {
            await editor.page.mouse.move(x + part * width, y + height / 2, { steps: 3 });
            await goesOn(1);
        }
        await editor.page.mouse.up();
        await hasColour((...all) => Math.max(...all) > 60);

        // Without ink these would be black, and nothing adds any now.
        await editor.line("PROGRAM stir").click();
        await editor.page.keyboard.press("Control+End");
        for (let times = 0; times < 30; times++) await editor.page.keyboard.press("ArrowUp");
        const before = await step();
        await paint("[1, 0, 0]");
        await hasColour((red, green, blue) => red > 30 && green + blue < 10);
        await paint("[0, 0, 1]");
        await hasColour((red, green, blue) => blue > 30 && red + green < 10);
        assert.ok((await step()) > before);
        assert.equal(readFileSync(join(editor.folder, "stir.cgis"), "utf8"), STIR);
    });

    it("plays on while the text has errors", async () => {
        await paint("[0, 1");
        await reads(page.locator(".play-remark"), /last good program plays/);
        await goesOn();
        await paint("[0, 1, 0]");
        await reads(page.locator(".play-remark"), /^$/);
        await hasColour((red, green, blue) => green > 30 && red + blue < 10);
    });

    it("gives a pixel's values at Alt+click", async () => {
        await page.locator(".stage").click({ modifiers: ["Alt"] });
        await reads(editor.line("tanh("), /;\s*= \[0\.0, /);
        await button("Hide the values").click();
    });

    it("records a GIF", async () => {
        await button("Record GIF").click();
        await editor.acceptFile();
        await button("Finish GIF").waitFor();
        await goesOn(10);
        await button("Finish GIF").click();
        await editor.page.getByText(/Saved .*stir\.gif/).first().waitFor();
        assert.equal(readFileSync(join(editor.folder, "stir.gif")).toString("latin1", 0, 6), "GIF89a");
        await editor.command("Notifications: Clear All Notifications");
    });

    it("pauses, steps and restarts, with its sliders kept", async () => {
        await button("Pause").click();
        await sign("Paused stir.cgis").waitFor();
        await page.locator(".stage").hover();
        await reads(page.locator(".readout"), /^picture<\d+, \d+> = /);
        const paused = await step();
        await button("Step").click();
        await eventually(async () => assert.equal(await step(), paused + 1));
        await button("Restart").click();
        await hasColour((...all) => Math.max(...all) < 5);
        assert.ok((await step()) <= 1);
        await page.getByLabel("Speed").selectOption("4");
        await button("Resume").click();
        await goesOn();
        assert.equal(await page.getByLabel("fade value").inputValue(), "0");
    });

    it("goes on after its panel was hidden, and ends when that is closed", async () => {
        await editor.command("CGiS: Show profile");
        await reads((await editor.panel("#profile")).locator(".remarks"), /one step of the play/);
        await editor.command("CGiS: Show results");
        page = await editor.panel("#results");
        await goesOn();
        await button("Stop").click();
        await button("Run again").waitFor();
        await editor.line("procedure paint").click();
        await editor.command("CGiS: Play");
        await sign("Playing stir.cgis").waitFor();
        await editor.page.locator(".tab", { hasText: "CGiS Results" }).click({ button: "middle" });
        await sign("stir.cgis").waitFor({ state: "hidden" });
    });
});

describe("values", () => {
    before(async () => {
        await editor.page.locator(".tab", { hasText: "CGiS Profile" }).click({ button: "middle" });
        await editor.open("tally.cgis");
    });

    it("shows a clicked pixel's values beside the code, for the frame that is shown", async () => {
        await editor.clickLens();
        page = await editor.panel("#results canvas");
        const { width, height } = (await page.locator(".stage").boundingBox()) ?? assert.fail();
        await page.locator(".stage").click({ position: { x: width * 0.4, y: height * 0.4 } });
        await reads(page.locator(".trace"), /\[1, 1\]/);
        await reads(editor.line("v = v + k"), /= 3\b/);
        await eventually(async () => {
            const opacity = (text: string) =>
                editor
                    .line(text)
                    .getByText("v", { exact: true })
                    .first()
                    .evaluate((span) => getComputedStyle(span).opacity);
            assert.deepEqual([await opacity("v + k"), await opacity("0.25 * x")], ["1", "0.4"]);
        });
        await page.getByRole("slider", { name: "Frame" }).press("Home");
        await reads(editor.line("v = v + k"), /= 1\b/);
        await page.getByLabel("gain value").fill("7");
        await reads(editor.line("v = v + k"), /= 7\b/);
    });

    it("traces a cell of a table and an element that is named, until the values are hidden", async () => {
        await page.getByRole("radio", { name: "Table" }).click();
        await page.locator(".values td").nth(3).click();
        await reads(editor.line("0.25 * x"), /= 0\.75/);
        await reads(page.locator(".values .traced"), /^0\.75$/);
        await editor.command("CGiS: Show the values of an element");
        await editor.page.locator(".quick-input-box input").fill("2, 3");
        await editor.page.keyboard.press("Enter");
        await reads(editor.line("0.25 * x"), /= 0\.5/);
        await button("Hide the values").click();
        await reads(editor.line("0.25 * x"), /x;$/);
    });

    it("shows a variable over all elements, with its range, a histogram and its NaNs", async () => {
        await editor.command("CGiS: Show profile");
        await editor.line("float root").getByText("root").click();
        await editor.command("CGiS: Show over all elements");
        page = await editor.panel("#results");
        await reads(page.locator(".histogram li"), /^0 to 1\.4142135\n4 NaNs$/);
        assert.equal(await page.locator(".bins .filled").count(), 3);
        await page.getByRole("radio", { name: "Plot" }).click();
        await page.locator('.plot .not-finite[d^="M"]').waitFor({ state: "attached" });
        await page.getByRole("radio", { name: "Table" }).click();
        await reads(page.locator(".values td.failure"), /^(NaN\n){3}NaN$/);
    });

    it("captures from the code action, and tells where a branch was not taken", async () => {
        await editor.line("0.25 * x").getByText("x", { exact: true }).click();
        await editor.codeAction("over all elements");
        await reads(page.locator(".histogram li"), /^2 to 3\nno NaNs\n8 not reached$/);
    });

    it("plays the first stream of a program without a picture", async () => {
        await editor.rewrite("show(level)", "// Nothing is shown.");
        await editor.command("CGiS: Play");
        await page.getByLabel("Data").locator("option", { hasText: "show(" }).waitFor({ state: "detached" });
        await page.getByLabel("Data").selectOption("level");
        await page.locator(".live canvas").waitFor();
        await goesOn();
    });
});

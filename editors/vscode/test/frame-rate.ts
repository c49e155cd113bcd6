// Measures a play in the Results panel: frames a second, and the time from a key in a kernel to the changed picture.
// The figures mean something only with a release build, on an idle machine.
import { readFileSync } from "node:fs";
import { after, before, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Locator } from "playwright-core";
import { Editor } from "./harness";

/** The example, whose run `live` has a picture of 512 × 512. Its red is made one digit, for a key to change. */
const REACTION = readFileSync("../../examples/reaction.cgis", "utf8").replace(
    /(colour = linear_to_srgb.*\n)/,
    "$1    colour.x = 0.5;\n",
);

/** Dark and bright by turns, so that each key takes the red across its middle. */
const DIGITS = "192837".repeat(5);
/** How long frames are counted, in milliseconds. */
const COUNTING_TIME = 10_000;

let editor: Editor;
let canvas: Locator;

/** The frames that the canvas gets in some time. */
function countFrames(canvas: HTMLCanvasElement, time: number): Promise<number> {
    const context = canvas.getContext("2d") as CanvasRenderingContext2D;
    const draw = context.drawImage.bind(context);
    const seen = new WeakSet();
    let frames = 0;
    context.drawImage = (...values: unknown[]) => {
        if (!seen.has(values[0] as ImageBitmap)) frames++;
        seen.add(values[0] as ImageBitmap);
        Reflect.apply(draw, context, values);
    };
    return new Promise((resolve) => setTimeout(() => resolve(frames), time));
}

/** The time of the first animation frame in which the middle of the canvas has much red, or little. */
async function timeOfRed(canvas: HTMLCanvasElement, isBright: boolean): Promise<number> {
    for (;;) {
        await new Promise(requestAnimationFrame);
        const red = canvas.getContext("2d")?.getImageData(canvas.width >> 1, canvas.height >> 1, 1, 1).data[0] ?? 0;
        if (red > 128 === isBright) return performance.timeOrigin + performance.now();
    }
}

before(async () => {
    editor = await Editor.start({ files: { "reaction.cgis": REACTION } });
    await editor.clickLens("Play live");
    canvas = (await editor.panel("#results canvas")).locator("canvas");
    await sleep(5000);
});

after(() => editor.close());

it("frames a second", async (test) => {
    const frames = await canvas.evaluate(countFrames, COUNTING_TIME);
    test.diagnostic(`${(1000 * frames) / COUNTING_TIME} frames a second`);
});

it("from a key to the picture", async (test) => {
    const { keyboard } = editor.page;
    await editor.line("PROGRAM").click();
    await keyboard.press("Control+End");
    await editor.rewrite("colour.x", "colour.x = 0.9;");
    await keyboard.press("ArrowLeft");
    await canvas.evaluate(timeOfRed, true);
    const last = await editor.page.evaluateHandle(() => {
        const key = { time: 0 };
        addEventListener("keydown", ({ timeStamp }) => (key.time = performance.timeOrigin + timeStamp), true);
        return key;
    });
    const delays = [];
    for (const digit of DIGITS) {
        await keyboard.press("Shift+ArrowLeft");
        const changed = canvas.evaluate(timeOfRed, Number(digit) > 5);
        await sleep(600);
        await keyboard.press(digit);
        delays.push(Math.round((await changed) - (await last.evaluate(({ time }) => time))));
    }
    delays.sort((a, b) => a - b);
    test.diagnostic(`median ${delays[delays.length >> 1] ?? 0} ms, of ${delays.join(", ")}`);
});

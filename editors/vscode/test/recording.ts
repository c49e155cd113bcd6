// Records docs/images/play.gif: the fluid is stirred, and a kernel is edited while it swirls.
// It needs ffmpeg, and is smooth only with a release build, on an idle machine.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Editor, PLAIN } from "./harness";

const WINDOW = { width: 1120, height: 700 };
/** Few frames keep the file small. Only what has changed is stored, which dithering would spoil. */
const FILTER = [
    "fps=12.5,crop=iw:ih-35:0:35,split[a][b]",
    "[a]palettegen=stats_mode=diff[palette]",
    "[b][palette]paletteuse=dither=none:diff_mode=rectangle",
].join(";");
/** How long the pointer stirs, in milliseconds. */
const STIRRING_TIME = 3000;

let editor: Editor;

/** Records the window while `act` goes on. */
async function record(path: string, act: () => Promise<void>): Promise<void> {
    const session = await editor.page.context().newCDPSession(editor.page);
    const frames: { data: string; time: number }[] = [];
    session.on("Page.screencastFrame", ({ data, metadata, sessionId }) => {
        frames.push({ data, time: metadata.timestamp ?? 0 });
        void session.send("Page.screencastFrameAck", { sessionId });
    });
    await session.send("Page.startScreencast", { format: "jpeg", quality: 98, everyNthFrame: 2 });
    await act();
    await session.send("Page.stopScreencast");
    await editor.command("CGiS: Stop");

    const list = frames.map(({ data, time }, index) => {
        writeFileSync(join(editor.folder, `${index}.jpg`), data, "base64");
        return `file ${index}.jpg\nduration ${Math.max(0, (frames[index + 1]?.time ?? time) - time).toFixed(3)}\n`;
    });
    const input = join(editor.folder, "frames.txt");
    writeFileSync(input, list.join(""));
    execFileSync("ffmpeg", ["-v", "error", "-y", "-f", "concat", "-i", input, "-filter_complex", FILTER, path]);
}

/** Draws a ring that follows the pointer, which a recording does not show by itself. */
function showPointer(stage: HTMLElement): void {
    const ring = stage.appendChild(document.createElement("div"));
    ring.style.cssText = "width: 14px; height: 14px; margin: -7px; border: 2px solid #fff; border-radius: 50%";
    ring.hidden = true;
    stage.addEventListener("pointermove", ({ offsetX, offsetY, buttons }) => {
        Object.assign(ring.style, { left: `${offsetX}px`, top: `${offsetY}px`, pointerEvents: "none" });
        ring.hidden = buttons === 0;
    });
    stage.addEventListener("pointerup", () => (ring.hidden = true));
}

before(async () => {
    editor = await Editor.start({
        files: { "stir.cgis": readFileSync("../../examples/stir.cgis", "utf8") },
        viewport: WINDOW,
        settings: { ...PLAIN, "editor.quickSuggestions": { other: "off" }, "editor.suggestOnTriggerCharacters": false },
    });
    await editor.command("View: Toggle Primary Side Bar Visibility");
});

after(() => editor.close());

it("play", async () => {
    const { keyboard, mouse } = editor.page;
    await editor.clickLens("Play");
    const page = await editor.panel("#results canvas");
    await page.getByLabel("fade value").fill("0.002");
    await editor.line("PROGRAM stir").click();
    await editor.page.keyboard.press("Control+End");
    for (let times = 0; times < 40; times++) await keyboard.press("ArrowUp");
    await editor.line("tanh(").click({ position: { x: 100, y: 10 } });
    for (const key of ["End", "ArrowLeft", "ArrowLeft"]) await keyboard.press(key);
    await page.locator(".stage").evaluate(showPointer);
    const box = await page.locator(".stage").boundingBox();
    if (!box) throw new Error("the picture is not on the screen");
    const moveTo = (turn: number) =>
        mouse.move(
            box.x + box.width * (0.5 + 0.3 * Math.sin(2 * turn)),
            box.y + box.height * (0.5 + 0.3 * Math.sin(3 * turn)),
        );
    await moveTo(0);
    await sleep(2000);

    await record("../../docs/images/play.gif", async () => {
        await mouse.down();
        for (const start = Date.now(); Date.now() - start < STIRRING_TIME; ) {
            await moveTo((1.5 * Math.PI * (Date.now() - start)) / STIRRING_TIME);
            await sleep(15);
        }
        await mouse.up();
        await editor.page.locator(".tab", { hasText: "stir.cgis" }).click();
        await keyboard.type(".zyx", { delay: 130 });
        await sleep(1300);
        await keyboard.type(" * 5", { delay: 130 });
        await sleep(1500);
    });
});

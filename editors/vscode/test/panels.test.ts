// Goes through each panel in real VS Code, and asserts on what is drawn.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { setImmediate } from "node:timers/promises";
import type { FrameLocator, Locator } from "playwright-core";
import { FramePump } from "../src/panels/frames";
import { latest } from "../src/panels/latest";
import { isFromPage } from "../src/panels/messages";
import type { Steer } from "../src/panels/protocol";
import { Steering } from "../webview/results/steering";
import { Editor, eventually, reads, textOf } from "./harness";
import { CHANNELS, DIGITS, HALVES, HEAVY, importer, LARGE, NESTED, SHARED } from "./panels.programs";

const MARKUP = "<img src=x>.cgis";

let editor: Editor;
let page: FrameLocator;

const cursorIsAt = (place: RegExp) => reads(editor.page.locator('[id="status.editor.selection"]'), place);
const radio = (name: string) => page.getByRole("radio", { name, exact: true });
const press = (key: string) => editor.page.keyboard.press(key);

function labels(locator: Locator): Promise<(string | null)[]> {
    return locator.evaluateAll((all) => all.map((element) => element.ariaLabel));
}

/** The colours along the canvas's middle row, where it is not empty. */
function middleRow(): Promise<string[]> {
    return page.locator("canvas").evaluate((canvas: HTMLCanvasElement) => {
        const bytes = canvas.getContext("2d")?.getImageData(0, canvas.height >> 1, canvas.width, 1).data ?? [];
        const pixels = Array.from({ length: canvas.width }, (_, x) => [...bytes.slice(4 * x, 4 * x + 4)]);
        return pixels.filter((pixel) => pixel[3] === 255).map((pixel) => pixel.slice(0, 3).join());
    });
}

const hasColours = (...colours: string[]) =>
    eventually(async () => assert.deepEqual([...new Set(await middleRow())], colours));

async function open(file: string, panel: string): Promise<void> {
    await editor.page.locator(".editor-instance .view-line").first().click();
    await editor.open(file);
    await editor.command(`CGiS: Show ${panel}`);
    page = await editor.panel(`#${panel}`);
}

describe("panels", () => {
    before(async () => {
        editor = await Editor.start({
            files: {
                "channels.cgis": CHANNELS,
                "halves.cgis": HALVES,
                "heavy.cgis": HEAVY,
                "large.cgis": LARGE,
                "nested.cgis": NESTED,
                "digits.cgis": DIGITS,
                "first.cgis": importer("first"),
                "second.cgis": importer("second"),
                "shared.cgish": SHARED,
                "values.json": "[1, 2, 3]",
                [MARKUP]: "",
            },
        });
    });
    after(() => editor.close());

    it("draws the buffers, and leaves the focus in the source", async () => {
        await editor.line("photo<W,H>").getByText("photo").click();
        await editor.codeAction("Show the packing");
        page = await editor.panel("#packing");
        await reads(page.locator(".cell b"), /^photo\nwarm\ncold\ngrey$/);
        await reads(page.locator(".card").first(), /2,048 × 12 B = 24 KiB/);
        assert.equal(await editor.page.locator(".editor-instance .monaco-editor.focused").count(), 1);
    });

    it("switches to a 2007 profile from the keyboard", async () => {
        await radio("wgpu").press("ArrowRight");
        await press("ArrowRight");
        await reads(page.locator('[aria-checked="true"]:focus'), /^NV30$/);
        await reads(page.locator(".card", { hasText: "warm" }), /cold/);
        assert.deepEqual(await labels(page.locator(".card", { hasText: "photo" }).locator(".cell")), [
            "float3 photo, T0 R G B",
            "unused, T0 A",
        ]);
        const fade = page.getByRole("row", { name: /fade/ });
        assert.deepEqual(await labels(fade.locator(".mark")), ["read", "write", "copy"]);
        await reads(fade.locator(".cost"), /^52$/);
    });

    it("goes to a declaration by a click, and to a call by keys", async () => {
        await page.locator(".cell", { hasText: "cold" }).click();
        await cursorIsAt(/Ln 7, Col 15/);
        await page.getByRole("button", { name: "split" }).press("ArrowDown");
        await press("Enter");
        await cursorIsAt(/Ln 19,/);
    });

    it("follows edits, and keeps the last packing while one is half typed", async () => {
        await page.locator(".cell", { hasText: "warm" }).click();
        await cursorIsAt(/Ln 6,/);
        await press("End");
        await editor.page.keyboard.insertText(" intern float4 extra<W,H>");
        await reads(page.getByRole("alert"), /Line [67]/);
        await reads(page.locator(".stale .cell b"), /warm/);
        await editor.page.keyboard.insertText(";");
        await reads(page.locator(".cell b"), /extra/);
        assert.equal(await page.getByRole("alert").count(), 0);
    });

    it("writes the packing of the profile on the page", async () => {
        await page.getByRole("button", { name: "Write the packing" }).click();
        await editor.page.getByRole("button", { name: "Check for NV30 and write" }).click();
        await reads(editor.line("cold<W,H>"), /: packing\(\d\) [RGBA]{2};/);
        await editor.line("CODE").click();
        await press("Control+Z");
        await editor.page.locator('.statusbar-item[id="cgis.cgis.target"]').click();
        await editor.pick("today's GPUs");
        await reads(page.locator('[aria-checked="true"]'), /^wgpu$/);
    });

    it("lets no script into a page but its own", async () => {
        const ran = await page.locator("main").evaluate((main) => {
            main.append(Object.assign(document.createElement("script"), { text: "document.title = 'ran'" }));
            return document.title === "ran";
        });
        assert.equal(ran, false);
    });

    it("draws kernels as bars, the slowest first, with their remarks", async () => {
        await open("channels.cgis", "profile");
        await page.getByRole("button", { name: "Run the program" }).click();
        await reads(page.locator(".kernel"), /^churn.*could be fused.*\n.*too small to measure.*\n.*$/);
        const widths = await page.locator(".kernel .bar").evaluateAll((bars) => bars.map((bar) => bar.clientWidth));
        assert.deepEqual(
            widths,
            widths.toSorted((a, b) => b - a),
        );
        assert.equal(
            widths[0],
            await page
                .locator(".kernel .track")
                .first()
                .evaluate((track) => track.clientWidth),
        );
        await reads(page.locator(".phases li"), /Compile[\d.].*\nUpload[\d.].*\nExecute[\d.].*\nReadback[\d.]/);
        assert.equal(await page.locator(".change").count(), 0);
        await page.getByRole("button", { name: "Run again" }).click();
        await page.locator(".kernel .tick").first().waitFor();
        await page.locator(".kernel").first().click();
        await cursorIsAt(/Ln 20,/);
    });

    it("plots kernels under the device's limits, and tells of a change", async () => {
        await editor.open("heavy.cgis");
        await page.getByRole("button", { name: "Run the program" }).click();
        await reads(page.locator(".kernel", { hasText: "dim" }), /B\/s · <?\d+% of copy|op\/s · <?\d+% of arithmetic/);
        const dot = (name: string) => page.locator(".dot", { hasText: name });
        const left = (name: string) => dot(name).evaluate((element) => element.getBoundingClientRect().left);
        assert.ok((await left("dim")) < (await left("churn")));
        await dot("dim").click();
        await cursorIsAt(/Ln 10,/);
        await dot("dim").press("ArrowRight");
        await press("Enter");
        await cursorIsAt(/Ln 11,/);
        await editor.line("procedure churn").click();
        await press("Home");
        await press("Shift+End");
        await editor.page.keyboard.insertText("procedure churn(inout float v) { v += 1; }");
        await reads(page.locator(".badge"), /out of date/);
        await page.getByRole("button", { name: "Run again" }).click();
        await reads(page.locator(".kernel", { hasText: "churn" }).locator(".change"), /▼ \d/);
        // The two kernels now do the same, so one dot may cover the other.
        await dot("dim").press("Enter");
        await cursorIsAt(/Ln 10,/);
    });

    it("follows the active file, whose name stays text", async () => {
        await press("F1");
        await editor.page.locator(".quick-input-box input").fill("src=x");
        await editor.pick(MARKUP);
        await reads(page.getByRole("status"), new RegExp(MARKUP));
        await editor.open("halves.cgis");
        await reads(page.getByRole("status"), /halves.cgis has no results yet/);
    });

    it("opens the picture after a run, with the value under the pointer", async () => {
        await editor.command("CGiS: Show packing");
        await editor.clickLens();
        page = await editor.panel("#results");
        await hasColours("255,255,0", "0,255,255");
        await reads(page.locator(".figures"), /^red128$/);
        await page.locator(".stage").hover();
        await reads(page.locator(".readout"), /^image<[78], [78]> = \[[01], 1, [01]\]$/);
        await page.locator("h1").hover();
    });

    it("runs again as a slider moves, which keeps the focus", async () => {
        const slider = page.getByRole("slider", { name: "gain" });
        await slider.press("Home");
        await hasColours("0,255,0", "0,255,255");
        for (let times = 0; times < 25; times++) await press("ArrowRight");
        await reads(page.locator(".figures"), /^red32$/);
        assert.deepEqual(await labels(page.locator(":focus")), ["gain"]);
        await page.getByLabel("gain value").fill("3");
        await reads(page.locator(".figures"), /^red384$/);
        await page.getByRole("button", { name: "Reset" }).click();
        await reads(page.locator(".figures"), /^red128$/);
        assert.equal(await slider.inputValue(), "1");
    });

    it("plays the frames", async () => {
        await page.getByRole("slider", { name: "Frame" }).press("Home");
        await reads(page.locator(".position:visible"), /^step 2 of 8$/);
        await hasColours("255,64,0", "0,64,255");
        await page.getByRole("button", { name: "Play the frames" }).click();
        await hasColours("255,191,0", "0,191,255");
        await page.getByRole("button", { name: "Pause" }).click();
    });

    it("shows a stream through a colour map, and saves that", async () => {
        await page.getByLabel("Data").selectOption("ramp");
        await reads(page.locator(".colour-key span"), /^0\n1515$/);
        await eventually(async () =>
            assert.match((await middleRow())[0] ?? "", /^3\d,1[345]\d,1[34]\d$/, "viridis is teal in the middle"),
        );
        await page.locator(".stage").press("ArrowRight");
        await press("ArrowDown");
        await reads(page.locator(".readout"), /^ramp<[78], ([89])> = \1[0][78]$/);
        await page.getByRole("button", { name: "Save PNG" }).click();
        await editor.acceptFile();
        const png = await eventually(() => readFileSync(join(editor.folder, "halves-ramp.png")));
        assert.deepEqual([png.toString("latin1", 1, 4), png.readUInt32BE(16), png.readUInt32BE(20)], ["PNG", 16, 16]);
    });

    it("pages through a table, and plots a line", async () => {
        await radio("Table").click();
        await reads(page.locator(".values td"), /^0\n1\n2\n3\n4\n5\n100\n/);
        await page.getByRole("button", { name: "Next rows" }).click();
        await page.getByRole("button", { name: "Next columns" }).click();
        await reads(page.locator(".values td"), /^1206\n[^]*\n1511$/);
        await page.getByLabel("Data").selectOption("squares");
        await reads(page.locator(".plot .level"), /^0\n2000\n[^]*10000$/);
        const curve = await page.locator(".curve path").boundingBox();
        assert.ok(curve && curve.width > 300 && curve.height > 200);
        await page.locator(".stage").press("ArrowRight");
        await reads(page.locator(".readout"), /^squares<(49> = 2401|50> = 2500)$/);
    });

    it("saves the plot as it is drawn", async () => {
        await page.getByRole("button", { name: "Save PNG" }).click();
        await editor.acceptFile();
        const png = await eventually(() => readFileSync(join(editor.folder, "halves-squares-plot.png")));
        // The curve is blue, and rises to the right.
        const [left, right] = await page.locator("main").evaluate(async (_, bytes) => {
            const bitmap = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
            const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
            context?.drawImage(bitmap, 0, 0);
            return [0.3, 0.8].map((part) => {
                const column = context?.getImageData(part * bitmap.width, 0, 1, bitmap.height).data ?? [];
                return [...column].findIndex((blue, at) => at % 4 === 2 && blue > (column[at - 2] ?? 0) + 80);
            });
        }, Array.from(png));
        assert.ok(left && right && left > right && right > 0, `the curve is at ${left} and ${right}`);
    });

    it("loses no digit of an input, a label or a readout", async () => {
        await open("digits.cgis", "results");
        await page.getByRole("button", { name: "Run the program" }).click();
        const field = (name: string) => page.getByRole("textbox", { name: `${name} value` });
        await reads(page.locator(".plot .level"), /^16000000\n16000001\n[^]*\n16000004$/);
        const values = await Promise.all(["l", "f", "d"].map((name) => field(name).inputValue()));
        assert.deepEqual(values, ["9007199254740993", "16777216", "0.1234567890123456"]);
        const typed = { u: "4294967295", l: "18446744073709551615", f: "3000000000", d: "-9007199254740.992" };
        for (const [name, text] of Object.entries(typed)) await field(name).fill(text);
        await reads(page.locator(".figures b"), new RegExp(`^${Object.values(typed).join("\n")}$`));
        assert.ok(await field("l").evaluate((input) => input.scrollWidth <= input.clientWidth));
        await field("u").fill("4294967296");
        assert.equal(await field("u").getAttribute("aria-invalid"), "true");

        await page.getByLabel("Data").selectOption("pair");
        await reads(page.locator(".colour-key span"), /^0.5\n1.5$/);
        await radio("y").click();
        await reads(page.locator(".colour-key span"), /^1234.5677\n1235.5677$/);
        await page.locator(".stage").press("ArrowRight");
        await reads(page.locator(".readout"), /= \[[01].5, 123[45].5677\]$/);
    });

    it("shows a failed expectation, and stays with the program and its run in a shared fragment", async () => {
        await open("first.cgis", "results");
        await open("second.cgis", "results");
        await editor.clickLens("Run and profile picky");
        await reads(page.getByRole("alert"), /not as expected.*Line 6.*is 12\.0, but 7\.0/);
        await editor.open("shared.cgish");
        await editor.rewrite("procedure scale", "procedure scale(in float by, inout float v) { v += by + 1; }");
        await reads(page.locator(".heading"), /^second\.cgis.*out of date/);
        await press("Control+Alt+R");
        await reads(page.locator("main"), /^second\.cgispicky[^]*total15/);
    });

    it("marks results as out of date when a data file changes", async () => {
        await page.locator(".badge").waitFor({ state: "detached" });
        writeFileSync(join(editor.folder, "values.json"), "[10, 20, 30]");
        await reads(page.locator(".badge"), /out of date/);
    });

    it("keeps the sliders in Profile, and runs again after a rename", async () => {
        await page.getByLabel("gain value").fill("9");
        await reads(page.locator(".figures"), /^total90$/);
        await open("second.cgis", "profile");
        await reads(page.locator(".remarks"), /has set gain/);
        assert.equal(await page.locator(".change, .kernel .tick").count(), 0);
        await editor.rewrite("procedure add", "procedure add(in float v, reduce float sum) { sum += +v; }");
        await reads(page.locator(".badge"), /out of date/);
        await page.getByRole("button", { name: "Run again" }).click();
        await page.locator(".badge").waitFor({ state: "detached" });
        await reads(page.locator(".remarks"), /has set gain/);

        await open("second.cgis", "results");
        await editor.line("CODE").click();
        await press("Control+A");
        await editor.page.keyboard.insertText(importer("second").replaceAll("gain", "lift").replace("plain", "easy"));
        await editor.rewrite("run picky", "//@ run fussy");
        await reads(page.locator(".badge"), /out of date/);
        await page.getByRole("button", { name: "Run again" }).click();
        await reads(page.locator("main"), /^second\.cgiseasy[^]*total69/);
    });

    it("zooms into 4096 × 4096 elements until each is a crisp square", async () => {
        await open("large.cgis", "results");
        await page.getByRole("button", { name: "Run the program" }).click();
        await reads(page.locator(".shape"), /4096 × 4096/);
        for (let times = 0; times < 7; times++) await page.locator(".stage").press("+");
        const scale = Number((await textOf(page.locator(".zoom"))).replace(/\D/g, "")) / 100;
        await eventually(async () => {
            const row = await middleRow();
            assert.deepEqual(new Set(row), new Set(["0,0,0", "255,255,255"]));
            const edges = row.filter((colour, x) => colour !== row[x - 1]).length;
            assert.ok(
                scale > 8 && Math.abs(edges - row.length / scale) <= 2,
                `${edges} squares at a scale of ${scale}`,
            );
        });
        await press("ArrowRight");
        await reads(page.locator(".readout"), /^board<204[78], /);
        for (let times = 0; times < 20; times++) await press("Shift+ArrowRight");
        await page.locator(".stage").hover();
        await reads(page.locator(".readout"), /^board<21\d\d, /);
    });

    it("lists the calls of steps, and names the file of a kernel in an import", async () => {
        await open("nested.cgis", "profile");
        await page.getByRole("button", { name: "Run the program" }).click();
        const steps = page.locator('[data-key^="steps"]');
        await reads(steps, /^fftline 10.*1 call\ngrowline 11.*3 calls$/);
        await reads(page.locator('[data-key^="kernel"] .kernel-name'), /fft\.cgish:\d+/);
        await steps.last().click();
        await cursorIsAt(/Ln 11,/);
    });
});

describe("the panels' plumbing", () => {
    it("accepts only the messages that pages send", () => {
        assert.ok(isFromPage({ type: "run", set: { gain: "1" } }));
        const wrong = [
            null,
            { type: "toString" },
            { type: "save", path: "a.png" },
            { type: "run", set: { gain: 1 } },
            { type: "reveal", line: -1 },
        ];
        assert.deepEqual(wrong.filter(isFromPage), []);
    });

    it("folds the pointer's moves, and never a press or a release", async () => {
        const sent: Steer[] = [];
        const steering = new Steering((change) => Promise.resolve(void sent.push(change)));
        const buttons = [false, false, true, true, true, false, true, false, false, false];
        await Promise.all(buttons.map((pressed, u) => steering.steer({ pointer: [u, 0], pressed })));
        assert.deepEqual(
            sent.map(({ pointer }) => pointer?.[0]),
            [1, 2, 4, 5, 6, 7, 9],
        );
    });

    it("asks for frames only while they are watched and drawn", async () => {
        let watched: string | undefined = "file:///a.cgis";
        let asked = 0;
        const server = { execute: <T>() => Promise.resolve({ id: ++asked, image: null } as T) };
        const pump = new FramePump(server, { watched: () => watched, draw: () => undefined });
        const askedAfter = async (act: () => void) => {
            act();
            await setImmediate();
            return asked;
        };
        assert.equal(await askedAfter(() => pump.resume()), 2);
        assert.equal(await askedAfter(() => pump.drawn()), 3);
        watched = undefined;
        assert.equal(await askedAfter(() => pump.drawn()), 3);
    });

    it("folds the requests that arrive during a run into one", async () => {
        const seen: number[] = [];
        let value = 0;
        const ask = latest(async () => {
            seen.push(value);
            while (value < 10) {
                value++;
                void ask();
                await Promise.resolve();
            }
        });
        await ask();
        assert.deepEqual(seen, [0, 10]);
    });
});

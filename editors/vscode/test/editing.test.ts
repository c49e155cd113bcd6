// Editing and running, as the user sees them.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { Editor, eventually, textOf } from "./harness";

const SCALE = `PROGRAM scale;
//@ N = 1000
INTERFACE
extern in  float samples<N>; // what the probe measured
extern out float louder<N>, softer<N>;
CODE
procedure amplify(in float x, out float y) #HINT(force_inline) { y = x * 2.5; }
procedure damp(in float x, out float y) { y = x * 0.375; }
CONTROL
forall (s in samples, l in louder) amplify(s, l);
forall (s in samples, q in softer) damp(s, q);
`;

/** Good today, and not on a GPU of 2003. */
const LOOP = `PROGRAM halve;
INTERFACE
extern inout float level<N>;
CODE
procedure sink(inout float x) { while (x > 1) x /= 2; }
CONTROL
forall (l in level) sink(l);
`;

const FILES = {
    "scale.cgis": SCALE,
    "typo.cgis": SCALE.replace("x * 2.5", "xx * 2.5"),
    "loop.cgis": LOOP,
    "keyed.cgis": SCALE,
    "saved.cgis": SCALE,
};

/** The time beside a call. */
const TIME = /[;{]\s*[\d.]+ [mµ]?s [^(]*\(cpu/;

/** Waits until the first element that a selector finds has matching text. */
async function shows(editor: Editor, selector: string, pattern: RegExp): Promise<void> {
    await eventually(async () => assert.match(await textOf(editor.page.locator(selector)), pattern));
}

async function showsTime(editor: Editor, call: string): Promise<void> {
    await eventually(async () => assert.match(await textOf(editor.line(call)), TIME));
}

/** Rests the pointer on a word until its hover has matching text. */
async function hover(editor: Editor, line: string, word: string, pattern: RegExp): Promise<void> {
    await eventually(async () => {
        await editor.page.mouse.move(0, 0);
        await editor.line(line).getByText(word, { exact: true }).first().hover({ force: true, timeout: 2000 });
        await editor.page.locator(".monaco-hover:not(.hidden)", { hasText: pattern }).waitFor({ timeout: 2000 });
    });
    await editor.page.keyboard.press("Escape");
}

/** Some colours of the dark theme. */
const COLOURS = {
    comment: "rgb(106, 153, 85)",
    control: "rgb(197, 134, 192)",
    hint: "rgb(86, 156, 214)",
    number: "rgb(181, 206, 168)",
    stream: "rgb(78, 201, 176)",
    variable: "rgb(156, 220, 254)",
};

async function hasColour(editor: Editor, line: string, text: string, colour: string): Promise<void> {
    const word = editor.line(line).getByText(text).last();
    await eventually(async () => assert.equal(await word.evaluate((span) => getComputedStyle(span).color), colour));
}

const STATUS = '.statusbar-item[id="cgis.cgis.target"]';
const LENS = ".codelens-decoration a";
const TOAST = ".notification-list-item-message";

describe("in a trusted workspace", () => {
    let editor: Editor;
    before(async () => (editor = await Editor.start({ files: FILES, settings: { "cgis.openResults": false } })));
    after(() => editor.close());

    it("colours a stream, which only the server can tell from other names", async () => {
        await hasColour(editor, "probe", "samples", COLOURS.stream);
    });

    it("shows a stream's comment on hover", async () => {
        await hover(editor, "amplify(s", "samples", /what the probe measured/);
    });

    it("runs from the lens, and shows each call's time", async () => {
        assert.doesNotMatch(await textOf(editor.line("amplify(s")), TIME);
        await editor.clickLens();
        await showsTime(editor, "amplify(s");
        await showsTime(editor, "damp(s");
        await shows(editor, LENS, /[\d.]+ [mµ]?s.*CPU/);
    });

    it("forgets the times at a restart, and runs from the palette", async () => {
        await editor.command("CGiS: Restart server");
        await eventually(async () => assert.doesNotMatch(await textOf(editor.line("amplify(s")), TIME));
        await editor.command("CGiS: Run and profile");
        await showsTime(editor, "amplify(s");
    });

    it("shows read-only WGSL that follows the cursor and edits", async () => {
        const shader = '.editor-instance .monaco-editor[data-uri^="cgis-wgsl:"] .view-lines';
        await editor.line("x * 2.5").getByText("2.5").click();
        await editor.command("CGiS: Show generated WGSL");
        await shows(editor, shader, /The kernel amplify/);
        await editor.line("procedure damp").getByText("damp").click();
        await shows(editor, shader, /The kernel damp/);
        // These edits are outside the kernel, and move it.
        await editor.rewrite("N = 1000", "//@ N = 1000\n@");
        await shows(editor, shader, /^\/\/ .*error/);
        await editor.page.keyboard.press("Backspace");
        await shows(editor, shader, /The kernel damp/);
        const comment = editor.page.locator(shader).getByText(/The.kernel/);
        assert.equal(await comment.evaluate((span) => getComputedStyle(span).color), COLOURS.comment);
        await editor.page.locator(shader).click({ position: { x: 20, y: 30 } });
        await editor.page.keyboard.type("x");
        await shows(editor, ".monaco-editor-overlaymessage", /read-only/);
        await editor.command("View: Close Editor");
    });

    it("underlines a mistake until it is mended", async () => {
        await editor.open("typo.cgis");
        const squiggle = editor.page.locator(".squiggly-error");
        await squiggle.waitFor();
        await hover(editor, "xx * 2.5", "xx", /unknown-name/);
        await editor.line("xx * 2.5").getByText("xx").dblclick();
        await editor.page.keyboard.type("x ");
        await squiggle.waitFor({ state: "detached" });
    });

    it("runs from the keyboard", async () => {
        await editor.open("keyed.cgis");
        await editor.page.keyboard.press("Control+Alt+R");
        await showsTime(editor, "amplify(s");
    });

    it("runs on save only when asked to", async () => {
        await editor.open("saved.cgis");
        await editor.page.keyboard.press("Control+S");
        await shows(editor, LENS, /^Play\nRun and profile\nDebug$/);
        await hover(editor, "amplify(s", "samples", /what the probe measured/);
        assert.doesNotMatch(await textOf(editor.line("amplify(s")), TIME);
        editor.configure({ "cgis.runOnSave": true, "cgis.profile": "cpu" });
        await shows(editor, STATUS, /· profile cpu/);
        await editor.page.keyboard.press("Control+S");
        await showsTime(editor, "amplify(s");
    });

    it("makes a new program that runs as it is, with snippets at hand", async () => {
        await editor.command("CGiS: New CGiS program");
        await editor.line("PROGRAM rings").waitFor();
        await editor.clickLens();
        await showsTime(editor, "p in picture)");
        await editor.command("CGiS: Show results");
        await editor.panel("canvas");
        await editor.page.setViewportSize({ width: 1366, height: 660 });
        await eventually(async () => {
            const time = await editor.line("p in picture)").getByText(/s.·/).boundingBox({ timeout: 2000 });
            const source = await editor.page.locator(".editor-instance .monaco-editor").first().boundingBox();
            assert.ok(time && source && time.y + time.height < source.y + source.height);
            assert.ok(time.x + 120 < source.x + source.width, "the time and the bandwidth are beside the picture");
        });
        await editor.page.setViewportSize({ width: 1440, height: 900 });
        await editor.line("CODE").click();
        await editor.page.keyboard.type("\nstencil");
        await eventually(async () => {
            await editor.page.keyboard.press("Escape");
            await editor.page.keyboard.press("Control+Space");
            const row = editor.page.locator(".suggest-widget.visible .focused", { hasText: /^stencil/ });
            await row.waitFor({ timeout: 3000 });
        });
        await editor.page.keyboard.press("Tab");
        await editor.line("gather here").waitFor();
    });

    it("shows the user's text in a message as text", async () => {
        editor.configure({ "cgis.timeout": "[soon](command:cgis.newProgram)" });
        await shows(editor, TOAST, /cgis\.timeout.*command:cgis\.newProgram/);
        assert.equal(await editor.page.locator(`${TOAST} a`).count(), 0);
        editor.configure({ "cgis.timeout": undefined });
        await editor.command("Notifications: Clear All Notifications");
    });

    it("picks the profile and the device from the status bar", async () => {
        await editor.open("loop.cgis");
        const squiggle = editor.page.locator(".squiggly-error");
        await squiggle.waitFor({ state: "detached" });
        await editor.page.locator(STATUS).click();
        await editor.pick("NV30");
        await shows(editor, STATUS, /CPU · profile NV30/);
        await squiggle.first().waitFor();
        await editor.page.locator(STATUS).click();
        await editor.pick("Automatic");
        await shows(editor, STATUS, /Auto · profile NV30/);
        await editor.page.locator(STATUS).click();
        await editor.pick("CPU, ");
        await shows(editor, STATUS, /CPU · profile NV30/);
    });

    it("names a missing server and the remedy", async () => {
        editor.configure({ "cgis.server.path": `${editor.folder}/absent` });
        await shows(editor, TOAST, /absent was not found\. Correct the setting cgis\.server\.path/);
        await shows(editor, STATUS, /CGiS stopped/);
        editor.configure({ "cgis.server.path": "./cgis" });
        await shows(editor, TOAST, /is not an absolute path/);
        assert.equal(await editor.page.locator(TOAST).count(), 2);
    });

    it("colours by the grammar while there is no server", async () => {
        await editor.open("scale.cgis");
        await hasColour(editor, "probe", "samples", COLOURS.variable);
        await hasColour(editor, "probe", "probe", COLOURS.comment);
        await hasColour(editor, "1000", "//@", COLOURS.control);
        await hasColour(editor, "1000", "1000", COLOURS.number);
        await hasColour(editor, "#HINT", "#HINT", COLOURS.control);
        await hasColour(editor, "#HINT", "force_inline", COLOURS.hint);
    });

    it("returns to its own server when the setting is cleared", async () => {
        editor.configure({ "cgis.server.path": "" });
        await shows(editor, LENS, /Run and profile/);
    });
});

describe("in an untrusted workspace", () => {
    let editor: Editor;
    before(async () => {
        const settings = { "cgis.server.path": "/absent", "cgis.runOnSave": true, "cgis.trusted": true };
        const files = { ...FILES, ".vscode/settings.json": JSON.stringify(settings) };
        editor = await Editor.start({ files, trusted: false });
    });
    after(() => editor.close());

    it("checks with its own server, and offers no run", async () => {
        await shows(editor, STATUS, /checks only/);
        await editor.open("typo.cgis");
        await editor.page.locator(".squiggly-error").waitFor();
        await editor.open("scale.cgis");
        await editor.page.keyboard.press("Control+S");
        await editor.page.keyboard.press("Control+Alt+R");
        await hover(editor, "amplify(s", "samples", /what the probe measured/);
        assert.equal(await editor.page.locator(LENS).count(), 0);
        assert.doesNotMatch(await textOf(editor.line("amplify(s")), TIME);
    });

    it("asks for trust before it debugs, and starts nothing without it", async () => {
        await editor.page.keyboard.press("F5");
        await shows(editor, ".monaco-dialog-box", /trust/i);
        await editor.page.locator(".monaco-dialog-box").getByRole("button", { name: "Cancel" }).click();
        await hover(editor, "amplify(s", "samples", /what the probe measured/);
        assert.equal(await editor.page.locator(".debug-toolbar:visible").count(), 0);
        await shows(editor, STATUS, /checks only/);
    });

    it("runs once it is trusted", async () => {
        await editor.page.locator(STATUS).click();
        await editor.page.locator(".workspace-trust-editor").getByRole("button", { name: /^Trust\b/ }).first().click();
        await editor.open("scale.cgis");
        await editor.clickLens();
        await showsTime(editor, "amplify(s");
    });
});

// Takes the pictures in docs/images. They look best with the font JetBrains Mono installed.
// The times mean something only with a release build, on an idle machine.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { after, before, it } from "node:test";
import { Editor, PLAIN } from "./harness";

/** Streams of several widths, with two packing groups and a narrow format. */
const TERRAIN = `PROGRAM terrain;

INTERFACE
extern in  float  height<W,H>;
extern out float3 picture<W,H> : unorm8;
intern     float2 slope<W,H> : packing(1) RG;
intern     float  hollow<W,H> : packing(1) B;
intern     float3 soil<W,H> : packing(2) RGB;
intern     float  snow<W,H> : packing(2) A;
intern     float  light<W,H> : half;

CODE
procedure survey(in float h, out float2 grade, out float dip) {
    gather h: up<0,-1>, left<-1,0>, right<1,0>, down<0,1>;
    grade = [0.5, 0] * (right - left) + [0, 0.5] * (down - up);
    dip = up + left + right + down - 4 * h;
}

procedure cover(in float h, in float2 grade, out float3 rgb, out float white) {
    rgb = [0.2, 0.5, 0.1] + 0.4 * h;
    white = 4 * (h - 0.7) - grade \\ grade max 0 min 1;
}

procedure shine(in float2 grade, in float dip, out float sun) {
    sun = 0.7 + grade \\ [3, 2] - dip;
}

procedure paint(in float3 rgb, in float white, in float sun, out float3 c) {
    c = sun * (rgb + white * (1 - rgb));
}

CONTROL
forall (h in height, g in slope, d in hollow) survey(h, g, d);
forall (h in height, g in slope, c in soil, w in snow) cover(h, g, c, w);
forall (g in slope, d in hollow, l in light) shine(g, d, l);
forall (c in soil, w in snow, l in light, p in picture) paint(c, w, l, p);
`;

let editor: Editor;

async function save(name: string): Promise<void> {
    await editor.page.mouse.move(0, 0);
    await sleep(2000);
    await editor.page.screenshot({ path: `../../docs/images/${name}.png` });
}

before(async () => {
    editor = await Editor.start({
        files: { "mandelbrot.cgis": readFileSync("../../examples/mandelbrot.cgis", "utf8"), "terrain.cgis": TERRAIN },
        viewport: { width: 1780, height: 846 },
        settings: PLAIN,
    });
    await editor.command("View: Toggle Primary Side Bar Visibility");
});

after(() => editor.close());

it("results", async () => {
    await editor.clickLens();
    await editor.page.locator(".codelens-decoration a", { hasText: " ms" }).first().waitFor();
    await editor.line("PROGRAM mandelbrot").click();
    await editor.page.keyboard.press("Control+End");
    await editor.command("CGiS: Show results");
    await editor.panel("canvas, img");
    // The source needs more than half of the window for its times.
    await editor.page.mouse.move(890, 400);
    await editor.page.mouse.down();
    await editor.page.mouse.move(1200, 400, { steps: 4 });
    await editor.page.mouse.up();
    await save("results");
});

it("packing", async () => {
    await editor.command("View: Close All Editors");
    editor.configure({ "cgis.inlayHints.packing": true });
    await editor.open("terrain.cgis");
    await editor.line("buffer group1").first().waitFor();
    await editor.command("CGiS: Show packing");
    await editor.panel("[data-store]");
    await save("packing");
});

// A stream or the picture as an image. The server sends only what is in view, at the screen's resolution.
import type { WindowAs } from "../../src/panels/parts";
import type { Area } from "../../src/panels/protocol";
import { h } from "../dom";
import { clamp } from "../format";
import { fetchWindow, send } from "../host";
import { rangeOf, Readout, spellOne, type Subject, trace, type View } from "./subject";
import { Surface } from "./surface";

/** From this many pixels an element on, each carries its value. */
const LABEL_SCALE = 48;
const LABEL_HEIGHT = 11;
/** The side of the coarse image that fills in while a finer one is on its way. */
const OVERVIEW_SIDE = 256;
/** The server's limit for the side of a PNG. */
const MAX_SIDE = 2048;
const MODIFIER = navigator.userAgent.includes("Mac") ? "Cmd" : "Ctrl";

/** A part of the image, as it came from the server. */
interface Tile extends Area {
    of: Subject;
    bitmap: ImageBitmap;
}

async function fetchTile(of: Subject, area: Partial<Area>, width: number, height: number): Promise<Tile> {
    const side = (pixels: number) => clamp(Math.ceil(pixels), 1, MAX_SIDE);
    const { png, ...found } = await fetchWindow({
        ...of.slice,
        ...area,
        max_width: side(width),
        max_height: side(height),
        format: "png",
    });
    const text = atob(png);
    const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
    return { ...found, of, bitmap: await createImageBitmap(new Blob([bytes], { type: "image/png" })) };
}

/** The image, with its zoom and the key to its colours. */
export class ImageView implements View {
    readonly element: HTMLElement;
    private readonly readout = new Readout(`Click for a pixel's values, ${MODIFIER}+click to debug, scroll to zoom`);
    private readonly key = h("div", { class: "colour-key" });
    private readonly surface: Surface;
    private overview: Tile | undefined;
    private detail: Tile | undefined;
    private labels: WindowAs<"values"> | undefined;

    constructor(private subject: Subject) {
        this.surface = new Surface(`Image of ${subject.stream.name}`, subject.stream.shape, {
            paint: (context) => this.paint(context),
            moved: () => void this.load(),
            marked: () => this.read(),
            trace: ({ x, y }) => trace(this.subject, x, y),
            debug: (element) => {
                const { stream, slice } = this.subject;
                const step = slice.frame === undefined ? stream.step : stream.frames?.[slice.frame];
                send({ type: "debug", ...element, plane: slice.plane, step });
            },
        });
        const below = h("div", { class: "below" }, this.readout.element, this.surface.buttons);
        this.element = h("div", { class: "view" }, this.surface.frame, this.key, below);
    }

    show(subject: Subject): Promise<void> {
        this.subject = subject;
        const { stream, slice } = subject;
        const [least, most] = rangeOf(stream, slice.component)?.map((end) => spellOne(end, stream.type)) ?? [];
        this.key.hidden = stream.frames !== undefined || least === undefined;
        const ramp = h("i", { role: "img", "aria-label": "Colours from violet to yellow" });
        this.key.replaceChildren(h("span", {}, least), ramp, h("span", {}, most));
        this.surface.markTraced(subject.traced);
        if (this.surface.marked) this.read();
        return this.load();
    }

    close(): void {
        for (const tile of [this.overview, this.detail]) tile?.bitmap.close();
        this.overview = this.detail = undefined;
    }

    private read(): void {
        const { marked } = this.surface;
        if (marked) this.readout.showValue(this.subject, marked.x, marked.y);
        else this.readout.clear();
    }

    private readonly load = this.readout.guard(async () => {
        const { subject } = this;
        const { canvas, across, down } = this.surface;
        if (canvas.clientWidth === 0) return;
        const [x, width] = across.visible();
        const [y, height] = down.visible();
        const area = { x, y, width, height };
        const whole = width === subject.width && height === subject.height;
        const [detail, labels, overview] = await Promise.all([
            fetchTile(subject, area, width * across.scale * devicePixelRatio, height * down.scale * devicePixelRatio),
            across.scale >= LABEL_SCALE ? fetchWindow({ ...subject.slice, ...area, format: "values" }) : undefined,
            whole || this.overview?.of === subject
                ? this.overview
                : fetchTile(subject, {}, OVERVIEW_SIDE, OVERVIEW_SIDE),
        ]);
        const before = [this.detail, this.overview];
        [this.detail, this.labels, this.overview] = [detail, labels, whole ? detail : overview];
        for (const tile of before) if (tile !== this.overview) tile?.bitmap.close();
        if (this.element.isConnected) this.surface.paint();
        else this.close();
    });

    private paint(context: CanvasRenderingContext2D): void {
        for (const tile of new Set([this.overview, this.detail])) {
            if (!tile) continue;
            context.clearRect(...this.surface.box(tile));
            context.drawImage(tile.bitmap, ...this.surface.box(tile));
        }
        if (this.labels && this.surface.across.scale >= LABEL_SCALE) this.paintLabels(context, this.labels);
    }

    private paintLabels(context: CanvasRenderingContext2D, { x, y, columns, values }: WindowAs<"values">): void {
        const { canvas, across, down } = this.surface;
        const font = `${LABEL_HEIGHT - 1}px ${getComputedStyle(canvas).fontFamily}`;
        Object.assign(context, { font, textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 3 });
        Object.assign(context, { fillStyle: "#fff", strokeStyle: "#0009" });
        values.forEach((component, line) => {
            const drop = (line - (values.length - 1) / 2) * LABEL_HEIGHT;
            component.forEach((value, index) => {
                const words = spellOne(value, this.subject.stream.type, 3);
                const left = across.pixel(x + (index % columns) + 0.5);
                const top = down.pixel(y + Math.floor(index / columns) + 0.5) + drop;
                context.strokeText(words, left, top, across.scale - 4);
                context.fillText(words, left, top, across.scale - 4);
            });
        });
    }
}

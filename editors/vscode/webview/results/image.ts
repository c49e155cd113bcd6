// A stream or the picture as an image. The server sends only what is in view, at the screen's resolution.
import type { Area, Window } from "../../src/panels/protocol";
import { h } from "../dom";
import { clamp, datum, percent } from "../format";
import { fetchWindow, send } from "../host";
import { Axis } from "./axis";
import { stage } from "./stage";
import { finite, Readout, spellOne, type Subject, type View } from "./subject";

/** The most pixels that one element is zoomed to. */
const MAX_SCALE = 96;
/** From this many pixels an element on, each carries its value. */
const LABEL_SCALE = 48;
const LABEL_HEIGHT = 11;
/** From this many pixels an element on, the marked one gets an outline; below, a ring. */
const OUTLINE_SCALE = 8;
/** The height of the strip that shows a 1-D stream. */
const STRIP_HEIGHT = 96;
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
    private readonly canvas = h("canvas");
    private readonly readout = new Readout(`Scroll to zoom, drag to move, ${MODIFIER}+click to debug a pixel`);
    private readonly zoomLabel = h("span", { class: "zoom muted" });
    private readonly key = h("div", { class: "colour-key" });
    private readonly across: Axis;
    private readonly down: Axis;
    /** How much larger the image is than when it just fits. */
    private zoom = 1;
    private marked: { x: number; y: number } | undefined;
    private overview: Tile | undefined;
    private detail: Tile | undefined;
    private labels: Window<"values"> | undefined;

    constructor(private subject: Subject) {
        [this.across, this.down] = [new Axis(subject.width), new Axis(subject.height)];
        const { frame, buttons } = stage(`Image of ${subject.stream.name}`, this.canvas, {
            zoom: (factor, x, y) => this.place(this.zoom * factor, x, y),
            fit: () => this.place(1),
            resize: () => this.place(this.zoom),
            pan: (dx, dy) => {
                this.across.move(dx);
                this.down.move(dy);
                this.moved();
            },
            point: (x, y) => this.mark(this.across.index(x), this.down.index(y)),
            leave: () => this.mark(undefined, undefined),
            debug: () => {
                if (this.marked) send({ type: "debug", ...this.marked, plane: this.subject.slice.plane });
            },
            step: (dx, dy) => {
                this.mark(this.across.step(this.marked?.x, dx), this.down.step(this.marked?.y, dy));
                this.moved();
            },
        });
        frame.classList.add("image");
        frame.style.setProperty("--ratio", String(subject.width / subject.height));
        buttons.prepend(this.zoomLabel);
        this.element = h(
            "div",
            { class: "view" },
            frame,
            this.key,
            h("div", { class: "below" }, this.readout.element, buttons),
        );
    }

    show(subject: Subject): Promise<void> {
        this.subject = subject;
        const { min, max, frames } = subject.stream;
        this.key.hidden = frames !== undefined || min === null || max === null;
        const [least, most] = [datum(finite(min) ?? 0, 4), datum(finite(max) ?? 0, 4)];
        const ramp = h("i", { role: "img", "aria-label": `Colours from violet for ${least} to yellow for ${most}` });
        this.key.replaceChildren(h("span", {}, least), ramp, h("span", {}, most));
        if (this.marked) this.readout.probe(subject, this.marked.x, this.marked.y);
        return this.load();
    }

    private place(zoom: number, x?: number, y?: number): void {
        const { clientWidth: width, clientHeight: height } = this.canvas;
        if (width === 0 || height === 0) return;
        const strip = this.subject.stream.shape.length === 1;
        const fitting = Math.min(width / this.across.count, strip ? Infinity : height / this.down.count);
        this.zoom = clamp(zoom, 1, MAX_SCALE / fitting);
        const scale = fitting * this.zoom;
        this.across.place(scale, width, x);
        this.down.place(strip ? Math.min(STRIP_HEIGHT, height) : scale, height, y);
        this.zoomLabel.textContent = percent(scale, 1);
        this.moved();
    }

    private moved(): void {
        this.paint();
        void this.load();
    }

    private mark(x: number | undefined, y: number | undefined): void {
        if (x === this.marked?.x && y === this.marked?.y) return;
        this.marked = x === undefined || y === undefined ? undefined : { x, y };
        if (this.marked) this.readout.probe(this.subject, this.marked.x, this.marked.y);
        else this.readout.clear();
        this.paint();
    }

    private readonly load = this.readout.guard(async () => {
        if (this.canvas.clientWidth === 0) return;
        const { subject, across, down } = this;
        const [[x, width], [y, height]] = [across.visible(), down.visible()];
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
        this.paint();
    });

    /** Where an area lies on the canvas. */
    private box({ x, y, width, height }: Area): [number, number, number, number] {
        return [this.across.pixel(x), this.down.pixel(y), width * this.across.scale, height * this.down.scale];
    }

    private paint(): void {
        const { canvas } = this;
        canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
        canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
        const context = canvas.getContext("2d");
        if (!context) return;
        context.scale(devicePixelRatio, devicePixelRatio);
        context.imageSmoothingEnabled = false;
        for (const tile of new Set([this.overview, this.detail])) {
            if (!tile) continue;
            context.clearRect(...this.box(tile));
            context.drawImage(tile.bitmap, ...this.box(tile));
        }
        if (this.labels && this.across.scale >= LABEL_SCALE) this.paintLabels(context, this.labels);
        if (this.marked) this.paintMark(context, this.marked);
    }

    private paintLabels(context: CanvasRenderingContext2D, { x, y, columns, values }: Window<"values">): void {
        const font = `${LABEL_HEIGHT - 1}px ${getComputedStyle(this.canvas).fontFamily}`;
        Object.assign(context, { font, textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 3 });
        Object.assign(context, { fillStyle: "#fff", strokeStyle: "#0009" });
        values.forEach((component, line) => {
            const drop = (line - (values.length - 1) / 2) * LABEL_HEIGHT;
            component.forEach((value, index) => {
                const words = spellOne(value, this.subject.stream.type, 3);
                const left = this.across.pixel(x + (index % columns) + 0.5);
                const top = this.down.pixel(y + Math.floor(index / columns) + 0.5) + drop;
                context.strokeText(words, left, top, this.across.scale - 4);
                context.fillText(words, left, top, this.across.scale - 4);
            });
        });
    }

    /** White on black, to show on any colour. */
    private paintMark(context: CanvasRenderingContext2D, { x, y }: { x: number; y: number }): void {
        const outline = new Path2D();
        if (this.across.scale >= OUTLINE_SCALE) outline.rect(...this.box({ x, y, width: 1, height: 1 }));
        else outline.arc(this.across.pixel(x + 0.5), this.down.pixel(y + 0.5), OUTLINE_SCALE, 0, 2 * Math.PI);
        Object.assign(context, { strokeStyle: "#000", lineWidth: 3 }).stroke(outline);
        Object.assign(context, { strokeStyle: "#fff", lineWidth: 1.5 }).stroke(outline);
    }
}

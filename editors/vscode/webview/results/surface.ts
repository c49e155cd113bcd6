// A canvas on which a grid of elements can be zoomed, moved and marked. Images and the live picture are drawn on it.
import type { Area } from "../../src/panels/protocol";
import { h } from "../dom";
import { clamp, percent } from "../format";
import { Axis } from "./axis";
import { type Gestures, viewport } from "./viewport";

/** The most pixels that one element is zoomed to. */
const MAX_SCALE = 96;
/** From this many pixels an element on, a marked one gets an outline; below, a ring. */
const OUTLINE_SCALE = 8;
/** The height of the strip that shows a 1-D stream. */
const STRIP_HEIGHT = 96;
/** The colours of the element under the pointer and of the traced one. Both get a black edge, to show on any other. */
const COLOURS = { marked: "#fff", traced: "#ffb020" };

export interface Point {
    x: number;
    y: number;
}

/** What a surface shows. */
export interface Scene extends Pick<Gestures, "grab"> {
    paint(context: CanvasRenderingContext2D): void;
    /** Another part is in view. */
    moved?(): void;
    marked(element: Point | undefined): void;
    trace(element: Point): void;
    debug(element: Point): void;
}

export class Surface {
    readonly frame: HTMLElement;
    readonly buttons: HTMLElement;
    readonly canvas = h("canvas");
    readonly across: Axis;
    readonly down: Axis;
    /** The element under the pointer, or at the keyboard's cursor. */
    marked: Point | undefined;
    private traced: Point | undefined;
    private readonly zoomLabel = h("span", { class: "zoom muted" });
    /** How much larger the image is than when it just fits. */
    private zoom = 1;

    constructor(
        label: string,
        private readonly shape: number[],
        private readonly scene: Scene,
    ) {
        const [width = 1, height = 1] = shape;
        this.across = new Axis(width);
        this.down = new Axis(height);
        const { frame, buttons } = viewport(label, this.canvas, {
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
            step: (dx, dy) => {
                this.mark(this.across.step(this.marked?.x, dx), this.down.step(this.marked?.y, dy));
                this.moved();
            },
            trace: () => {
                if (this.marked) scene.trace(this.marked);
            },
            debug: () => {
                if (this.marked) scene.debug(this.marked);
            },
            grab: scene.grab,
        });
        frame.classList.add("image");
        frame.style.setProperty("--ratio", String(width / height));
        buttons.prepend(this.zoomLabel);
        this.frame = frame;
        this.buttons = buttons;
    }

    /** Marks the element whose values stand beside the code. */
    markTraced(element: Point | undefined): void {
        if (element?.x === this.traced?.x && element?.y === this.traced?.y) return;
        this.traced = element;
        this.paint();
    }

    /** Where an area lies on the canvas. */
    box({ x, y, width, height }: Area): [number, number, number, number] {
        return [this.across.pixel(x), this.down.pixel(y), width * this.across.scale, height * this.down.scale];
    }

    paint(): void {
        const { canvas } = this;
        const width = Math.round(canvas.clientWidth * devicePixelRatio);
        const height = Math.round(canvas.clientHeight * devicePixelRatio);
        // Setting a size, even the same, makes a new buffer.
        if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
        const context = canvas.getContext("2d");
        if (!context) return;
        context.reset();
        context.scale(devicePixelRatio, devicePixelRatio);
        context.imageSmoothingEnabled = false;
        this.scene.paint(context);
        if (this.marked) this.paintMark(context, this.marked, COLOURS.marked);
        if (this.traced) this.paintMark(context, this.traced, COLOURS.traced);
    }

    private place(zoom: number, x?: number, y?: number): void {
        const { clientWidth: width, clientHeight: height } = this.canvas;
        if (width === 0 || height === 0) return;
        const strip = this.shape.length === 1;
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
        this.scene.moved?.();
    }

    private mark(x: number | undefined, y: number | undefined): void {
        const element = x === undefined || y === undefined ? undefined : { x, y };
        if (element?.x === this.marked?.x && element?.y === this.marked?.y) return;
        this.marked = element;
        this.scene.marked(element);
        this.paint();
    }

    private paintMark(context: CanvasRenderingContext2D, { x, y }: Point, colour: string): void {
        const outline = new Path2D();
        if (this.across.scale >= OUTLINE_SCALE) outline.rect(...this.box({ x, y, width: 1, height: 1 }));
        else outline.arc(this.across.pixel(x + 0.5), this.down.pixel(y + 0.5), OUTLINE_SCALE, 0, 2 * Math.PI);
        Object.assign(context, { strokeStyle: "#000", lineWidth: 4 }).stroke(outline);
        Object.assign(context, { strokeStyle: colour, lineWidth: 2 }).stroke(outline);
    }
}

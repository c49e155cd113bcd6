// One row of a stream as curves. Where elements outnumber pixels, a band spans their least and greatest, so no spike is lost.
import type { Cell, WindowAs } from "../../src/panels/parts";
import { h, svg } from "../dom";
import { clamp, datum, roundUp } from "../format";
import { fetchWindow } from "../host";
import { hue, legend } from "../widgets";
import { Axis } from "./axis";
import { snapshot } from "./snapshot";
import { viewport } from "./viewport";
import { COMPONENTS, finite, Readout, type Subject, trace, type View } from "./subject";

/** The room for the labels of the axes, in pixels. That on the left grows for long ones. */
const MARGIN = { left: 56, right: 16, top: 14, bottom: 26 };
/** The width of a digit of a label, and the gap between a label and the plot, in pixels. */
const LABEL = { digit: 7, gap: 8 };
/** The least distance between two labels, in pixels. */
const TICK_GAP = { across: 70, down: 36 };
/** The most pixels that one element is zoomed to. */
const MAX_SCALE = 64;
/** From this many pixels an element on, each gets a dot. */
const DOT_SCALE = 10;

/** The multiples of `step` from `least` to `most`. */
function ticks(least: number, most: number, step: number): number[] {
    const first = Math.ceil(least / step);
    return Array.from({ length: Math.floor(most / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** A multiple of `step`, with the digits that tell it from the next one. */
function level(value: number, step: number): string {
    const magnitude = (size: number) => Math.floor(Math.log10(Math.abs(size)));
    return datum(value, clamp(magnitude(value) - magnitude(step) + 1, 1, 17));
}

/** The range that the vertical axis shows; never empty. */
function extent({ min, max }: WindowAs<"ranges">): [number, number] {
    const all = [...min, ...max].flat().flatMap((value) => finite(value) ?? []);
    const [least, most] = all.length > 0 ? [Math.min(...all), Math.max(...all)] : [0, 0];
    const padding = (most - least || Math.abs(most) || 1) / 20;
    return [least - padding, most + padding];
}

/** A closed outline along `highs` and back along `lows`, broken where a value is not finite. */
function band(lows: Cell[], highs: Cell[], point: (bucket: number, value: number) => string): string {
    const pieces = [{ there: [] as string[], back: [] as string[] }];
    lows.map(finite).forEach((low, bucket) => {
        const high = finite(highs[bucket]);
        const piece = pieces.at(-1);
        if (low !== undefined && high !== undefined) {
            piece?.there.push(point(bucket, high));
            piece?.back.push(point(bucket, low));
        } else pieces.push({ there: [], back: [] });
    });
    return pieces
        .map(({ there, back }) => (there.length > 0 ? `M${[...there, ...back.reverse()].join("L")}Z` : ""))
        .join("");
}

/** The plot, with its zoom. */
export class PlotView implements View {
    readonly element: HTMLElement;
    private readonly drawing = svg("svg", { "aria-hidden": true });
    private readonly cursor = svg("line", { class: "cursor", y2: "100%" });
    private readonly readout = new Readout("Click a point for its values, scroll to zoom");
    private readonly across: Axis;
    private zoom = 1;
    private left = MARGIN.left;
    private marked: number | undefined;
    private data: WindowAs<"ranges"> | undefined;

    constructor(private subject: Subject) {
        this.across = new Axis(subject.width);
        const { name, components } = subject.stream;
        const { frame, buttons } = viewport(`Plot of ${name}`, this.drawing, {
            zoom: (factor, x) => this.place(this.zoom * factor, x - this.left),
            fit: () => this.place(1),
            resize: () => this.place(this.zoom),
            pan: (dx) => {
                this.across.move(dx);
                this.place(this.zoom);
            },
            point: (x) => this.mark(this.across.index(x - this.left)),
            leave: () => this.mark(undefined),
            trace: () => {
                if (this.marked !== undefined) trace(this.subject, this.marked, this.subject.row);
            },
            step: (dx) => {
                this.mark(this.across.step(this.marked, dx));
                this.place(this.zoom);
            },
        });
        frame.classList.add("plot");
        const entry = (component: string, index: number): [Node, string] => [
            h("i", { class: "key swatch", "--hue": hue(index) }),
            component,
        ];
        const key = components > 1 && legend(...COMPONENTS.slice(0, components).map(entry));
        this.element = h(
            "div",
            { class: "view" },
            frame,
            h("div", { class: "below" }, this.readout.element, key, buttons),
        );
    }

    show(subject: Subject): Promise<void> {
        this.subject = subject;
        this.mark(this.marked);
        return this.load();
    }

    snapshot(): Promise<string> {
        return snapshot(this.drawing, ".cursor, .traced");
    }

    /** The size of the area inside the axes. */
    private get room(): { width: number; height: number } {
        const { width, height } = this.drawing.getBoundingClientRect();
        return { width: width - this.left - MARGIN.right, height: height - MARGIN.top - MARGIN.bottom };
    }

    private place(zoom: number, anchor?: number): void {
        const { width } = this.room;
        if (width <= 0) return;
        const fitting = width / this.across.count;
        this.zoom = clamp(zoom, 1, MAX_SCALE / fitting);
        this.across.place(fitting * this.zoom, width, anchor);
        this.paint();
        void this.load();
    }

    private mark(index: number | undefined): void {
        this.marked = index;
        if (index === undefined) this.readout.clear();
        else this.readout.showValue(this.subject, index, this.subject.row);
        this.placeCursor();
    }

    private placeCursor(): void {
        this.cursor.style.display = this.marked === undefined ? "none" : "";
        this.cursor.setAttribute("transform", `translate(${this.across.pixel((this.marked ?? 0) + 0.5)})`);
    }

    private readonly load = this.readout.guard(async () => {
        const max_width = Math.ceil(this.room.width);
        if (max_width <= 0) return;
        const [x, width] = this.across.visible();
        this.data = await fetchWindow({
            ...this.subject.slice,
            x,
            width,
            y: this.subject.row,
            height: 1,
            max_width,
            format: "ranges",
        });
        this.paint();
    });

    private paint(): void {
        const { data, across } = this;
        const { width, height } = this.room;
        if (!data || width <= 0 || height <= 0) return;
        const [least, most] = extent(data);
        const toY = (value: number) => (height * (most - value)) / (most - least);
        const toX = (bucket: number) => across.pixel(data.x + ((bucket + 0.5) * data.width) / data.columns);

        const step = roundUp(((most - least) * TICK_GAP.down) / height);
        const values = ticks(least, most, step);
        const longest = Math.max(...values.map((value) => level(value, step).length));
        if (LABEL.digit * longest + 2 * LABEL.gap > this.left) {
            this.left = LABEL.digit * longest + 2 * LABEL.gap;
            this.place(this.zoom);
            return;
        }
        const levels = values.flatMap((value) => [
            svg("line", { class: "rule", x2: width, y1: toY(value), y2: toY(value) }),
            svg("text", { class: "level", x: -LABEL.gap, y: toY(value) }, level(value, step)),
        ]);
        const [start, length] = across.visible();
        const indices = ticks(start, start + length - 1, Math.max(1, roundUp(TICK_GAP.across / across.scale))).map(
            (index) => svg("text", { class: "index", x: across.pixel(index + 0.5), y: height + 17 }, String(index)),
        );
        const curves = data.min.map((lows, component) => {
            const d = band(
                lows,
                data.max[component] ?? [],
                (bucket, value) => `${toX(bucket).toFixed(1)} ${toY(value).toFixed(1)}`,
            );
            const dot = (value: number | undefined, bucket: number) =>
                value !== undefined && svg("circle", { cx: toX(bucket), cy: toY(value), r: 2.5 });
            const dots = across.scale >= DOT_SCALE && data.columns === data.width ? lows.map(finite).map(dot) : [];
            return svg("g", { class: "curve", "--hue": hue(component) }, svg("path", { d }), ...dots);
        });
        const isBroken = (bucket: number) =>
            [...data.min, ...data.max].some((ends) => ends[bucket] !== null && finite(ends[bucket]) === undefined);
        const gaps = Array.from({ length: data.columns }, (_, bucket) =>
            isBroken(bucket) ? `M${toX(bucket).toFixed(1)} ${height}v-8` : "",
        );
        const notFinite = svg("path", { class: "not-finite", d: gaps.join("") });
        const { traced, row } = this.subject;
        const tracedAt = traced?.y === row && across.pixel(traced.x + 0.5);
        const mark = tracedAt !== false && svg("line", { class: "traced", x1: tracedAt, x2: tracedAt, y2: height });
        this.placeCursor();
        const clipped = svg("svg", { width, height }, ...curves, notFinite, mark, this.cursor);
        this.drawing.replaceChildren(
            svg("g", { transform: `translate(${this.left} ${MARGIN.top})` }, ...levels, ...indices, clipped),
        );
    }
}

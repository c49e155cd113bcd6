// The roofline: each kernel's rate of operations over its operations a byte, under the device's two limits.
import type { Limits, Results } from "../../src/panels/protocol";
import { button, h, roving, svg } from "../dom";
import { place, rate, rough } from "../format";
import { send } from "../host";
import { section } from "../widgets";

/** A name is drawn only if no slower kernel lies within these parts of the plot's width and height. */
const CLEARANCE = { x: 0.22, y: 0.08 };

/** The most marks on an axis. */
const MAX_MARKS = 6;

/** A kernel in the plot. */
interface Point {
    index: number;
    name: string;
    about: string;
    perByte: number;
    perSecond: number;
}

/** A logarithmic axis from one power of ten to another. */
class Scale {
    private readonly first: number;
    private readonly last: number;

    /** It has some room around all `values`. */
    constructor(values: number[]) {
        this.first = Math.floor(Math.log10(Math.min(...values) / 1.5));
        this.last = Math.ceil(Math.log10(Math.max(...values) * 1.5));
    }

    get ends(): [number, number] {
        return [10 ** this.first, 10 ** this.last];
    }

    /** Where a value lies, from 0 to 1. */
    at(value: number): number {
        return (Math.log10(value) - this.first) / (this.last - this.first);
    }

    /** The values to mark. */
    marks(): number[] {
        const step = Math.ceil((this.last - this.first + 1) / MAX_MARKS);
        const length = Math.floor((this.last - this.first) / step) + 1;
        return Array.from({ length }, (_, index) => 10 ** (this.first + index * step));
    }
}

/** The measurable kernels that both move bytes and have counted operations, the slowest first. */
function points({ report, kernels }: Results): Point[] {
    const all = report.kernels.map((kernel, index) => ({ ...kernel, index })).sort((a, b) => b.ms - a.ms);
    return all.flatMap(({ index, name, file, line, launches, ms, bytes, operations }) => {
        const reach = kernels[index]?.reach;
        if (!reach || !operations || !bytes) return [];
        const perByte = operations / bytes;
        const about = `${name}, ${place({ file, line })}: ${rough(perByte)} operations a byte · ${reach}`;
        return [{ index, name, about, perByte, perSecond: (operations * launches * 1000) / ms }];
    });
}

function plot(all: Point[], { bytes_per_second: bandwidth, operations_per_second: arithmetic }: Limits): HTMLElement {
    const ridge = arithmetic / bandwidth;
    const across = new Scale([ridge / 3, ridge * 3, ...all.map(({ perByte }) => perByte)]);
    const [left, right] = across.ends;
    const up = new Scale([bandwidth * left * 1.5, arithmetic, ...all.map(({ perSecond }) => perSecond)]);
    const corner = (perByte: number, perSecond: number) => `${across.at(perByte)},${1 - up.at(perSecond)}`;
    const roof = [corner(left, bandwidth * left), corner(ridge, arithmetic), corner(right, arithmetic)].join(" ");
    const grid = [
        ...across.marks().map((mark) => `M${across.at(mark)},0v1`),
        ...up.marks().map((mark) => `M0,${1 - up.at(mark)}h1`),
    ];
    const drawing = svg(
        "svg",
        { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true },
        svg("polygon", { points: `${roof} 1,1 0,1` }),
        svg("path", { d: grid.join("") }),
        svg("polyline", { points: roof }),
    );
    const marks = [
        ...across.marks().map((mark) => h("small", { class: "mark-x", "--x": across.at(mark) }, rough(mark))),
        ...up.marks().map((mark) => h("small", { class: "mark-y", "--y": up.at(mark) }, rate(mark, "op"))),
    ];
    const placed = all.map((point) => ({ ...point, x: across.at(point.perByte), y: up.at(point.perSecond) }));
    const dots = placed.map(({ index, name, about, x, y }, rank) => {
        const isNear = (other: { x: number; y: number }) =>
            Math.abs(other.x - x) < CLEARANCE.x && Math.abs(other.y - y) < CLEARANCE.y;
        const kinds = ["dot", x > 1 - CLEARANCE.x && "leftward", placed.slice(0, rank).some(isNear) && "crowded"];
        const appearance = { class: kinds.filter(Boolean).join(" "), "--x": x, "--y": y };
        const attributes = { ...appearance, title: about, "aria-label": about, "data-key": `dot ${index}` };
        return button(attributes, () => send({ type: "call", index }), h("span", { class: "code" }, name));
    });
    return roving(h("div", { class: "roofline" }, drawing, ...marks, ...dots));
}

/** The plot with its title, if any kernel has a place in it. */
export function roofline(results: Results): HTMLElement | null {
    const all = points(results);
    const { limits } = results.report;
    if (!limits || all.length === 0) return null;
    const slope = `The slope is the copy limit, ${rate(limits.bytes_per_second, "B")}`;
    const flat = `the flat part is the arithmetic limit, ${rate(limits.operations_per_second, "op")}`;
    return section(
        "Roofline",
        "operations a second, over operations a byte",
        plot(all, limits),
        h("p", { class: "remarks" }, `${slope}; ${flat}. The nearer a kernel lies to the line, the less is to gain.`),
    );
}

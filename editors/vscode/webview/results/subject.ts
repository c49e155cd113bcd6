// What the image, the plot and the table have in common.
import { latest } from "../../src/panels/latest";
import { reason } from "../../src/panels/messages";
import type { Cell } from "../../src/panels/parts";
import type { Datum, Slice, Stream, Value } from "../../src/panels/protocol";
import { h } from "../dom";
import { datum } from "../format";
import { fetchWindow, send } from "../host";

/** The data that a view shows. */
export interface Subject {
    stream: Stream;
    slice: Slice;
    width: number;
    height: number;
    /** The row that a plot shows. */
    row: number;
    /** The element whose values stand beside the code, if it lies in this plane. */
    traced: { x: number; y: number } | undefined;
}

/** A way of showing a subject. Each lives only as long as the stream and its shape stay the same. */
export interface View {
    element: HTMLElement;
    /** Ends when the subject is drawn. */
    show(subject: Subject): Promise<void>;
    /** What is on the screen as a PNG in base64, where that is not the stream's image. */
    snapshot?(): Promise<string>;
    /** Frees what the view holds outside the page. */
    close?(): void;
}

/** The names of a vector's components. */
export const COMPONENTS = ["x", "y", "z", "w"];

/** The most components of a scalar that are spelled out. */
const MAX_SPELLED = 64;

/** The nearest number, for drawing; none for what is not finite. */
export function finite(value: Datum | null | undefined): number | undefined {
    const nearest = Number(value ?? NaN);
    return Number.isFinite(nearest) ? nearest : undefined;
}

/** The least and the greatest finite value of a component. */
export function rangeOf({ ranges }: Stream, component = 0): [Datum, Datum] | null {
    return ranges[component] ?? null;
}

/** The position of an element of a subject, with as many coordinates as its stream has sizes. */
function position({ stream, slice }: Subject, x: number, y: number): number[] {
    return [x, y, slice.plane ?? 0].slice(0, stream.shape.length);
}

/** Asks for the values of an element beside the code. */
export function trace(subject: Subject, x: number, y: number): void {
    send({ type: "trace", element: position(subject, x, y) });
}

/** One component in words. Without `digits`, it has all of its own: the server sends the fewest that are exact. */
export function spellOne(value: Cell | undefined, type: string, digits?: number): string {
    if (value === null) return "–";
    if (type.startsWith("bool")) return String(Boolean(value));
    return typeof value === "number" && digits !== undefined ? datum(value, digits) : String(value ?? "");
}

/** A scalar or a vector as CGiS writes it. */
function spell(components: Cell[], type: string): string {
    const words = components.map((value) => spellOne(value, type)).join(", ");
    return components.length > 1 ? `[${words}]` : words;
}

/** How many pairs of braces stand around the vectors of a type: one for each array, and one for a matrix. */
export function braces(type: string): number {
    return type.match(/\[|^(?:float|double)\dx\d(?=\[|$)/g)?.length ?? 0;
}

/** A value with each component as `one` gives it, in the brackets and braces of CGiS. */
export function nest(value: Value, depth: number, one: (component: Datum | boolean) => string): string {
    if (typeof value !== "object") return one(value);
    if (!Array.isArray(value)) {
        const fields = Object.entries(value).map(([name, field]) => `${name}: ${nest(field, 0, one)}`);
        return `{${fields.join(", ")}}`;
    }
    const parts = value.map((part) => nest(part, depth - 1, one)).join(", ");
    return depth > 0 ? `{${parts}}` : `[${parts}]`;
}

/** A scalar of any type in words, or the start of a long one. */
export function spellScalar(value: Value, type: string): string {
    const parts = nest(value, braces(type), String).split(", ");
    return [...parts.slice(0, MAX_SPELLED), ...(parts.length > MAX_SPELLED ? ["…"] : [])].join(", ");
}

/** The line below a view, which gives the value under the pointer, or says what went wrong. */
export class Readout {
    readonly element = h("output", { class: "readout" });
    private asked: { subject: Subject; x: number; y: number } | undefined;

    constructor(public hint: string) {
        this.clear();
    }

    /** Shows the exact value of an element. */
    showValue(subject: Subject, x: number, y: number): void {
        this.asked = { subject, x, y };
        void this.fetch();
    }

    clear(): void {
        this.asked = undefined;
        this.element.replaceChildren(h("span", { class: "muted" }, this.hint));
    }

    /** Makes `work` run once at a time, and shows its failure here. */
    guard(work: () => Promise<void>): () => Promise<void> {
        return latest(async () => {
            try {
                await work();
                if (this.element.querySelector(".failure")) this.clear();
            } catch (error) {
                this.element.replaceChildren(h("span", { class: "failure" }, reason(error)));
            }
        });
    }

    private readonly fetch = this.guard(async () => {
        const { asked } = this;
        if (!asked) return;
        const { subject, x, y } = asked;
        const { values } = await fetchWindow({ ...subject.slice, x, y, width: 1, height: 1, format: "values" });
        const name = `${subject.stream.name}<${position(subject, x, y).join(", ")}> = `;
        const value = h("b", {}, spell(values.flat(), subject.stream.type));
        if (this.asked) this.element.replaceChildren(h("span", { class: "code" }, name, value));
    });
}

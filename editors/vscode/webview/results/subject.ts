// What the image, the plot and the table have in common.
import { latest } from "../../src/panels/latest";
import { reason } from "../../src/panels/messages";
import type { Datum, Slice, Stream, Value } from "../../src/panels/protocol";
import { h } from "../dom";
import { datum } from "../format";
import { fetchWindow } from "../host";

/** The data that a view shows. */
export interface Subject {
    stream: Stream;
    slice: Slice;
    width: number;
    height: number;
    /** The row that a plot shows. */
    row: number;
}

/** A way of showing a subject. Each lives only as long as the stream and its shape stay the same. */
export interface View {
    element: HTMLElement;
    /** Ends when the subject is drawn. */
    show(subject: Subject): Promise<void>;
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

/** One component in words. Unless `digits` says otherwise, a 64-bit one has all of its own. */
export function spellOne(value: Datum | boolean | undefined, type: string, digits?: number): string {
    if (type.startsWith("bool")) return String(Boolean(value));
    if (digits === undefined && /^(double|u?long)/.test(type)) return String(value ?? "");
    return typeof value === "number" ? datum(value, digits) : String(value ?? "");
}

/** A scalar or a vector as CGiS writes it. */
function spell(components: (Datum | boolean | undefined)[], type: string, digits?: number): string {
    const words = components.map((value) => spellOne(value, type, digits)).join(", ");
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
    // The type of a struct does not tell those of its fields, so their numbers stay as they came.
    const isPlain = /^(float|double|u?int|u?long|bool)(\d(x\d)?)?(\[|$)/.test(type);
    const parts = nest(value, braces(type), (one) => (isPlain ? spellOne(one, type) : String(one))).split(", ");
    return [...parts.slice(0, MAX_SPELLED), ...(parts.length > MAX_SPELLED ? ["…"] : [])].join(", ");
}

/** The line below a view, which gives the value under the pointer, or says what went wrong. */
export class Readout {
    readonly element = h("output", { class: "readout" });
    private asked: { subject: Subject; x: number; y: number } | undefined;

    constructor(private readonly hint: string) {
        this.clear();
    }

    /** Shows the exact value of an element. */
    probe(subject: Subject, x: number, y: number): void {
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
        const {
            subject: { stream, slice },
            x,
            y,
        } = asked;
        const { values } = await fetchWindow({ ...slice, x, y, width: 1, height: 1, format: "values" });
        const place = [x, y, slice.plane].slice(0, stream.shape.length).join(", ");
        const digits = values.length > 1 && stream.type.startsWith("float") ? 4 : undefined;
        const value = h("b", {}, spell(values.flat(), stream.type, digits));
        if (this.asked)
            this.element.replaceChildren(h("span", { class: "code" }, `${stream.name}<${place}> = `, value));
    });
}

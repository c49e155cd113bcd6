// Fields and sliders for the input scalars. Each change asks for a run; the extension keeps only the newest that waits.
import type { Results, Scalar, Value } from "../../src/panels/protocol";
import { button, h } from "../dom";
import { datum, roundUp } from "../format";
import { send } from "../host";
import { section } from "../widgets";
import { braces, COMPONENTS, nest } from "./subject";

/** The positions of a float's slider, from zero to its end. */
const SLIDER_STEPS = 200;
/** The most components of a scalar that get controls. */
const MAX_CONTROLS = 32;
/** The range of each integer type. */
const INTEGERS: Record<string, [number, number]> = {
    int: [-(2 ** 31), 2 ** 31 - 1],
    uint: [0, 2 ** 32 - 1],
    long: [-(2 ** 63), 2 ** 63],
    ulong: [0, 2 ** 64],
};

/** The controls of one component. */
interface Control {
    cells: HTMLElement[];
    /** Its value as a CGiS expression. */
    expression(): string;
    put(value: unknown): void;
}

function checkbox(label: string, changed: () => void): Control {
    const box = h("input", { type: "checkbox", "aria-label": label });
    box.addEventListener("change", changed);
    return {
        cells: [box, h("span")],
        expression: () => String(box.checked),
        put: (value) => (box.checked = value === true),
    };
}

/** A number as CGiS reads it: an integer in full, and a large float with an exponent, which no integer type limits. */
function literal(value: number, limits: [number, number] | undefined): string {
    if (limits) return BigInt(Math.floor(value)).toString();
    return Math.abs(value) >= 2 ** 31 ? value.toExponential() : String(value);
}

/** Each component of a value, after its name. The outermost `depth` lists have indices, and a vector has letters. */
function components(name: string, value: Value, depth: number): [string, Value][] {
    if (!Array.isArray(value)) return [[name, value]];
    const label = (index: number) => (depth > 0 ? `${name}[${index}]` : `${name}.${COMPONENTS[index] ?? index}`);
    return value.flatMap((part, index) => components(label(index), part, depth - 1));
}

/** A slider and a field. The slider reaches twice the value or more, and grows for a value typed beyond it. */
function slider(label: string, base: string, changed: () => void): Control {
    const limits = INTEGERS[base];
    const range = h("input", { type: "range", min: 0, max: 0, "aria-label": label });
    const field = h("input", {
        type: "number",
        required: true,
        step: limits ? 1 : "any",
        min: limits?.[0],
        max: limits?.[1],
        "aria-label": `${label} value`,
    });
    let expression = "0";
    const place = (value: number) => {
        if (range.max === "0" || value > Number(range.max) || value < Number(range.min)) {
            const end = Math.min(roundUp(Math.max(2 * Math.abs(value) || 1, limits ? 10 : 0)), limits?.[1] ?? Infinity);
            Object.assign(range, { min: value < 0 ? -end : 0, max: end, step: limits ? 1 : datum(end / SLIDER_STEPS) });
        }
        range.value = String(value);
    };
    range.addEventListener("input", () => {
        field.value = expression = literal(range.valueAsNumber, limits);
        field.ariaInvalid = "false";
        changed();
    });
    field.addEventListener("input", () => {
        field.ariaInvalid = String(!field.validity.valid);
        field.title = field.validationMessage;
        if (!field.validity.valid) return;
        // Digits are passed on as they are, since a number would round a large integer.
        expression = /^-?[1-9]\d*$/.test(field.value) && limits ? field.value : literal(field.valueAsNumber, limits);
        place(field.valueAsNumber);
        changed();
    });
    const put = (value: unknown) => {
        const exact = typeof value === "string" && limits ? value : "0";
        const digits = base === "float" && typeof value === "number" ? Number(datum(value)) : value;
        field.value = expression = typeof digits === "number" ? literal(digits, limits) : exact;
        field.ariaInvalid = "false";
        place(Number(expression));
    };
    return { cells: [range, field], expression: () => expression, put };
}

/** The input scalars of a run. */
export class Inputs {
    private readonly rows = h("div", { class: "inputs" });
    private readonly reset = button({ class: "link" }, () => send({ type: "run" }), "Reset");
    readonly element = section("Inputs", "each change runs the program again", this.rows);

    private declared = "";
    private controls: Control[][] = [];
    private run: number | undefined;
    /** The values that differ from the program's own. */
    private set: Record<string, string> = {};

    constructor() {
        this.element.firstElementChild?.append(this.reset);
    }

    /** Runs the program again, with the values that were set here. */
    readonly rerun = () => send({ type: "run", set: Object.keys(this.set).length > 0 ? this.set : undefined });

    update({ id, inputs, set, report }: Results): void {
        const declared = JSON.stringify([report.run, inputs.map(({ name, type }) => [name, type])]);
        const rebuilt = declared !== this.declared;
        if (rebuilt) {
            this.rows.replaceChildren();
            this.controls = inputs.map((input) => this.add(input));
        }
        // A run that these controls started is older than they are, and must not pull a slider back.
        if (rebuilt || (id !== this.run && Object.keys(set).length === 0)) {
            this.set = { ...set };
            inputs.forEach(({ name, type, value }, index) =>
                components(name, value, braces(type)).forEach(([, part], at) => this.controls[index]?.[at]?.put(part)),
            );
        }
        [this.declared, this.run] = [declared, id];
        this.reset.hidden = Object.keys(this.set).length === 0;
        this.element.hidden = inputs.length === 0;
    }

    private add({ name, type, value }: Scalar): Control[] {
        const parts = components(name, value, braces(type));
        if (parts.length > MAX_CONTROLS || parts.some(([, part]) => typeof part === "object")) {
            const hint = h("span", { class: "muted" }, `set this ${type} in a //@ line`);
            this.rows.append(h("span", { class: "code", title: type }, name), hint, h("span"));
            return [];
        }
        const changed = () => {
            const expressions = controls.map((control) => control.expression());
            this.set = { ...this.set, [name]: nest(value, braces(type), () => expressions.shift() ?? "0") };
            this.reset.hidden = false;
            this.rerun();
        };
        const base = type.replace(/[\d[].*/, "");
        const controls = parts.map(([label]) => {
            const control = base === "bool" ? checkbox(label, changed) : slider(label, base, changed);
            this.rows.append(h("span", { class: "code", title: `${type} ${name}` }, label), ...control.cells);
            return control;
        });
        return controls;
    }
}

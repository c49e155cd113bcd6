// Fields and sliders for the input scalars. Each change asks for a run; the extension keeps only the newest that waits.
import type { Results, Scalar } from "../../src/panels/protocol";
import { button, h } from "../dom";
import { datum, roundUp } from "../format";
import { send } from "../host";
import { section } from "../widgets";
import { COMPONENTS } from "./subject";

/** The positions of a float's slider, from zero to its end. */
const SLIDER_STEPS = 200;
/** The range of each integer type. */
const INTEGERS: Record<string, [number, number]> = { int: [-(2 ** 31), 2 ** 31 - 1], uint: [0, 2 ** 32 - 1] };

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

/** A slider and a field. The slider reaches twice the value or more, and grows for a value typed beyond it. */
function slider(label: string, limits: [number, number] | undefined, changed: () => void): Control {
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
        field.value = expression = range.value;
        field.ariaInvalid = "false";
        changed();
    });
    field.addEventListener("input", () => {
        field.ariaInvalid = String(!field.validity.valid);
        field.title = field.validationMessage;
        if (!field.validity.valid) return;
        expression = String(field.valueAsNumber);
        place(field.valueAsNumber);
        changed();
    });
    const put = (value: unknown) => {
        field.value = expression = typeof value === "number" ? datum(value) : "0";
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
            inputs.forEach(({ value }, index) =>
                [value].flat().forEach((part, at) => this.controls[index]?.[at]?.put(part)),
            );
        }
        [this.declared, this.run] = [declared, id];
        this.reset.hidden = Object.keys(this.set).length === 0;
        this.element.hidden = inputs.length === 0;
    }

    private add({ name, type, value }: Scalar): Control[] {
        const changed = () => {
            const parts = controls.map((control) => control.expression()).join(", ");
            this.set = { ...this.set, [name]: Array.isArray(value) ? `[${parts}]` : parts };
            this.reset.hidden = false;
            this.rerun();
        };
        const base = type.replace(/\d+$/, "");
        const controls = [value].flat().map((_, index) => {
            const label = Array.isArray(value) ? `${name}.${COMPONENTS[index] ?? index}` : name;
            const control = base === "bool" ? checkbox(label, changed) : slider(label, INTEGERS[base], changed);
            this.rows.append(h("span", { class: "code", title: `${type} ${name}` }, label), ...control.cells);
            return control;
        });
        return controls;
    }
}

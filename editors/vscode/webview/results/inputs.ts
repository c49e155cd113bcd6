// Fields and sliders for the input scalars. Each change steers the play, or else asks for a run.
import type { Assignments } from "../../src/panels/parts";
import type { Play, Results, Scalar, Value } from "../../src/panels/protocol";
import { button, h } from "../dom";
import { datum, roundUp } from "../format";
import { section } from "../widgets";
import { INTEGERS, literal } from "./numbers";
import { braces, COMPONENTS, nest } from "./subject";

/** The positions of a float's slider, from zero to its end. */
const SLIDER_STEPS = 200;
/** The most components of a scalar that get controls. */
const MAX_CONTROLS = 32;
/** The farthest end of a slider for each type of real number. */
const REALS: Partial<Record<string, number>> = { float: 2e38, double: 1e308 };
/** The characters in the longest number of each type. */
const LENGTHS: Partial<Record<string, number>> = { int: 11, uint: 11, float: 15, long: 20, ulong: 20, double: 24 };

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
    // A field of the type `number` rounds long numbers.
    const field = h("input", {
        type: "text",
        spellcheck: false,
        "aria-label": `${label} value`,
        "--length": LENGTHS[base],
    });
    let expression = "0";
    /** Takes what the field holds, and says whether that is a number. */
    const read = () => {
        const found = literal(field.value, base);
        field.ariaInvalid = String("fault" in found);
        field.title = "fault" in found ? found.fault : "";
        if ("expression" in found) expression = found.expression;
        return "expression" in found;
    };
    const place = () => {
        const value = Number(field.value) || 0;
        if (range.max === "0" || value > Number(range.max) || value < Number(range.min)) {
            const most = REALS[base] ?? Number(limits?.[1]);
            const wanted = Math.min(Math.max(2 * Math.abs(value) || 1, limits ? 10 : 0), most);
            const end = Math.min(roundUp(wanted), most);
            Object.assign(range, { min: value < 0 ? -end : 0, max: end, step: limits ? 1 : datum(end / SLIDER_STEPS) });
        }
        range.value = String(value);
    };
    range.addEventListener("input", () => {
        field.value = limits ? within(BigInt(Math.round(range.valueAsNumber)), limits).toString() : range.value;
        if (read()) changed();
    });
    field.addEventListener("input", () => {
        if (!read()) return;
        place();
        changed();
    });
    const put = (value: unknown) => {
        field.value = String(value);
        if (read()) place();
    };
    return { cells: [range, field], expression: () => expression, put };
}

function within(value: bigint, [least, most]: [bigint, bigint]): bigint {
    if (value < least) return least;
    return value > most ? most : value;
}

/** The controls of one input scalar. */
interface Row {
    controls: Control[];
    /** The value that they were given last, as JSON; none before the first, and empty once the user has moved them. */
    shown?: string;
    /** The value that the program itself gives. */
    own?: Scalar;
}

/** The input scalars of a run or a play. */
export class Inputs {
    private readonly grid = h("div", { class: "inputs" });
    private readonly about = h("span");
    private readonly resetter = button({ class: "link" }, () => this.reset(), "Reset");
    readonly element = section("Inputs", this.about, this.grid);

    /** The values that differ from the program's own. */
    set: Assignments = {};
    private declared = "";
    private rows = new Map<string, Row>();
    /** The id of the results that were shown last, or that a play goes on. */
    private origin: number | "play" | undefined;

    constructor(private readonly apply: (set: Assignments) => void) {
        this.element.firstElementChild?.append(this.resetter);
    }

    update(results: Results | undefined, play: Play | undefined): void {
        const inputs = results?.inputs.filter(({ name }) => !play?.driven.includes(name)) ?? [];
        this.element.hidden = inputs.length === 0;
        this.about.textContent = play ? "they steer the play" : "each change runs the program again";
        if (!results) return;

        const declared = JSON.stringify([results.report.run, inputs.map(({ name, type }) => [name, type])]);
        const rebuilt = declared !== this.declared;
        if (rebuilt) {
            this.grid.replaceChildren();
            this.rows = new Map(inputs.map((input) => [input.name, { controls: this.add(input) }]));
        }
        // What these controls started is older than they are, and must not pull a slider back.
        const origin = play ? "play" : results.id;
        const isForeign = origin !== this.origin && (play !== undefined || Object.keys(results.set).length === 0);
        if (rebuilt || isForeign) {
            const set = Object.entries((play ?? results).set);
            this.set = Object.fromEntries(set.filter(([name]) => this.rows.has(name)));
            for (const row of this.rows.values()) row.shown = undefined;
        }
        for (const input of inputs) this.take(input, results.set[input.name]);
        this.declared = declared;
        this.origin = origin;
        this.resetter.hidden = Object.keys(this.set).length === 0;
    }

    /** Shows the value that an input had in some results, where it was set to `expression` or not at all. */
    private take(input: Scalar, expression: string | undefined): void {
        const row = this.rows.get(input.name);
        if (!row) return;
        if (expression === undefined) row.own = input;
        const isCurrent = expression === undefined && this.set[input.name] === undefined;
        const isFirst = row.shown === undefined && expression === this.set[input.name];
        if (isCurrent || isFirst) this.put(row, input);
    }

    private put(row: Row, { name, type, value }: Scalar): void {
        if (row.shown === JSON.stringify(value)) return;
        row.shown = JSON.stringify(value);
        components(name, value, braces(type)).forEach(([, part], index) => row.controls[index]?.put(part));
    }

    private reset(): void {
        for (const row of this.rows.values()) if (row.own) this.put(row, row.own);
        this.change({});
    }

    private change(set: Assignments): void {
        this.set = set;
        this.resetter.hidden = Object.keys(set).length === 0;
        this.apply(set);
    }

    private add({ name, type, value }: Scalar): Control[] {
        const parts = components(name, value, braces(type));
        if (parts.length > MAX_CONTROLS || parts.some(([, part]) => typeof part === "object")) {
            const hint = h("span", { class: "muted" }, `set this ${type} in a //@ line`);
            this.grid.append(h("span", { class: "code", title: type }, name), hint, h("span"));
            return [];
        }
        const changed = () => {
            const row = this.rows.get(name);
            if (row) row.shown = "";
            const expressions = controls.map((control) => control.expression());
            this.change({ ...this.set, [name]: nest(value, braces(type), () => expressions.shift() ?? "0") });
        };
        const base = type.replace(/[\d[].*/, "");
        const controls = parts.map(([label]) => {
            const control = base === "bool" ? checkbox(label, changed) : slider(label, base, changed);
            this.grid.append(h("span", { class: "code", title: `${type} ${name}` }, label), ...control.cells);
            return control;
        });
        return controls;
    }
}

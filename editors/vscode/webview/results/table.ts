// A stream as numbers, a page at a time.
import type { Cell, WindowAs } from "../../src/panels/parts";
import type { Datum } from "../../src/panels/protocol";
import { button, h, redraw, roving } from "../dom";
import { clamp, whole } from "../format";
import { fetchWindow } from "../host";
import { table } from "../widgets";
import { COMPONENTS, finite, rangeOf, Readout, spellOne, type Subject, trace, type View } from "./subject";

const PAGE_ROWS = 12;
const PAGE_COLUMNS = 6;

/** Where a value lies in its range, from 0 to 1. */
function heat(value: Cell | undefined, range: [Datum, Datum] | null): number {
    const [level, least = 0, most = 0] = [value, ...(range ?? [])].map(finite);
    return level !== undefined && most > least ? (level - least) / (most - least) : 0;
}

/** Buttons and a field that choose where a page starts along one axis. */
class Pager {
    readonly element: HTMLElement;
    start = 0;
    private readonly field: HTMLInputElement;

    constructor(
        name: "Row" | "Column",
        count: number,
        readonly length: number,
        turned: () => Promise<void>,
    ) {
        const go = (start: number) => {
            this.start = clamp(Math.floor(start) || 0, 0, count - 1);
            this.field.value = String(this.start);
            back.ariaDisabled = String(this.start === 0);
            forth.ariaDisabled = String(this.start + length >= count);
            void turned();
        };
        const turn = (label: string, face: string, by: number) =>
            button(
                { class: "quiet", "aria-label": `${label} ${name.toLowerCase()}s` },
                () => go(this.start + by < count ? this.start + by : this.start),
                face,
            );
        const [back, forth] = [turn("Previous", "‹", -length), turn("Next", "›", length)];
        back.ariaDisabled = "true";
        this.field = h("input", {
            type: "number",
            min: 0,
            max: count - 1,
            value: 0,
            "aria-label": `First ${name.toLowerCase()}`,
        });
        this.field.addEventListener("change", () => go(this.field.valueAsNumber));
        this.element = h("div", { class: "controls" }, h("span", { class: "muted" }, name), back, this.field, forth);
        this.element.hidden = count <= length;
    }
}

/** The table, with its pagers. A 1-D stream runs downwards, with a column for each component. */
export class TableView implements View {
    readonly element: HTMLElement;
    private readonly sheet = h("div", { class: "sheet" });
    private readonly readout: Readout;
    private readonly across: Pager;
    private readonly down: Pager;
    private readonly flat: boolean;
    private readonly load: () => Promise<void>;

    constructor(private subject: Subject) {
        this.flat = subject.stream.shape.length === 1;
        this.readout = new Readout(`${whole(subject.width * subject.height)} values; click one to trace it`);
        this.load = this.readout.guard(async () => {
            const { across, down } = this;
            const area = { x: across.start, width: across.length, y: down.start, height: down.length };
            this.paint(await fetchWindow({ ...this.subject.slice, ...area, format: "values" }));
        });
        this.across = this.flat
            ? new Pager("Row", subject.width, PAGE_ROWS, this.load)
            : new Pager("Column", subject.width, PAGE_COLUMNS, this.load);
        this.down = new Pager("Row", subject.height, PAGE_ROWS, this.load);
        const below = h("div", { class: "below" }, this.readout.element, this.across.element, this.down.element);
        this.element = h("div", { class: "view" }, this.sheet, below);
    }

    show(subject: Subject): Promise<void> {
        this.subject = subject;
        return this.load();
    }

    private paint({ x, y, columns, rows, values }: WindowAs<"values">): void {
        const { stream, slice, traced } = this.subject;
        const from = (start: number, length: number) => Array.from({ length }, (_, index) => String(start + index));
        const cell = (row: number, column: number) => {
            const element = this.flat ? { x: x + row, y: 0 } : { x: x + column, y: y + row };
            const component = this.flat ? column : (slice.component ?? 0);
            const value = values[component]?.[this.flat ? row : row * columns + column];
            const td = h("td", { "--heat": heat(value, rangeOf(stream, component)) });
            td.classList.toggle("failure", value !== null && finite(value) === undefined);
            td.classList.toggle("traced", element.x === traced?.x && element.y === traced.y);
            const act = () => trace(this.subject, element.x, element.y);
            td.append(button({ "data-key": `cell ${row} ${column}` }, act, spellOne(value, stream.type)));
            return td;
        };
        const names = values.length > 1 ? COMPONENTS.slice(0, values.length) : [stream.name];
        const [tops, sides] = this.flat ? [names, from(x, columns)] : [from(x, columns), from(y, rows)];
        const head = [this.flat ? "index" : "y \\ x", ...tops].map((top) => h("th", { scope: "col" }, top));
        const body = sides.map((side, row) =>
            h("tr", {}, h("th", { scope: "row" }, side), ...tops.map((_, column) => cell(row, column))),
        );
        redraw(this.sheet, roving(table("values", `The values of ${stream.name}`, head, body)));
    }
}

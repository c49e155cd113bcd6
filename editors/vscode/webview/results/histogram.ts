// How the values of a captured expression are spread, and how many of them are no numbers.
import { latest } from "../../src/panels/latest";
import { reason } from "../../src/panels/messages";
import type { Histogram } from "../../src/panels/protocol";
import { type Child, h, redraw } from "../dom";
import { counted, datum, whole } from "../format";
import { fetchWindow } from "../host";
import { finite, spellOne, type Subject } from "./subject";

function bars({ min, max, counts }: Histogram): HTMLElement {
    const [least, most] = [finite(min) ?? 0, finite(max) ?? 0];
    const edge = (bin: number) => datum(least + ((most - least) * bin) / counts.length);
    const tallest = Math.max(1, ...counts);
    const bar = (count: number, bin: number) =>
        h("i", {
            class: count > 0 ? "filled" : undefined,
            title: `${counted(count, "value")} from ${edge(bin)} to ${edge(bin + 1)}`,
            "--share": count / tallest,
        });
    return h("div", { class: "bins", role: "img", "aria-label": "Histogram" }, ...counts.map(bar));
}

function facts({ min, max, nan, infinite, unreached }: Histogram, type: string): Child[] {
    const range = min === null || max === null ? "no finite value" : `${spellOne(min, type)} to ${spellOne(max, type)}`;
    const mark = () => h("i", { class: "key not-finite" });
    return [
        h("li", {}, range),
        nan > 0 ? h("li", { class: "failure" }, mark(), counted(nan, "NaN")) : h("li", {}, "no NaNs"),
        infinite > 0 && h("li", { class: "failure" }, mark(), `${whole(infinite)} infinite`),
        unreached > 0 && h("li", {}, `${whole(unreached)} not reached`),
    ];
}

export class HistogramView {
    readonly element = h("div", { class: "histogram" });
    private subject: Subject | undefined;

    /** Without a subject, it hides. */
    show(subject: Subject | undefined): Promise<void> {
        this.subject = subject;
        this.element.hidden = !subject;
        return this.load();
    }

    private readonly load = latest(async () => {
        if (!this.subject) return;
        const { slice, stream } = this.subject;
        try {
            const { histogram } = await fetchWindow({ ...slice, format: "histogram" });
            redraw(this.element, bars(histogram), h("ul", { class: "legend" }, ...facts(histogram, stream.type)));
        } catch (error) {
            redraw(this.element, h("span", { class: "failure" }, reason(error)));
        }
    });
}

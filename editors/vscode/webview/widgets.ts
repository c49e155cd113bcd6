// The parts that all three pages share.
import type { Notice } from "../src/panels/messages";
import type { Place, Problem } from "../src/panels/parts";
import { button, type Child, h, roving } from "./dom";
import { send } from "./host";

/** Hues that neighbours tell apart, for streams and kernels. */
const HUES = [250, 55, 155, 325, 95, 205, 20, 290, 125, 180];

/** The hue of the `index`th thing. */
export function hue(index: number): number {
    return HUES[index % HUES.length] ?? 0;
}

/** Moves the editor's cursor. */
export function reveal({ uri, line, column }: Place): void {
    send({ type: "reveal", uri, line, column });
}

/** The top of a page: a title, a line about it, and controls. */
export function heading(title: string, about: string, ...controls: Child[]): HTMLElement {
    return h(
        "header",
        { class: "heading" },
        h("div", { class: "titles" }, h("h1", {}, title), h("p", {}, about)),
        h("div", { class: "controls" }, ...controls),
    );
}

/** A titled part of a page. */
export function section(title: string, about: Child, ...children: Child[]): HTMLElement {
    const top = h("div", { class: "section-title" }, h("h2", {}, title), h("span", {}, about));
    return h("section", { "aria-label": title }, top, ...children);
}

/** One number of a summary. */
export interface Figure {
    label: string;
    value: string;
    /** What it means, shown on hover. */
    meaning?: string;
    note?: Child;
    bad?: boolean;
}

/** A row of large numbers. */
export function figures(...all: Figure[]): HTMLElement {
    const tile = ({ label, value, meaning, note, bad }: Figure) =>
        h(
            "div",
            { class: bad ? "bad" : undefined, title: meaning },
            h("dt", {}, label),
            h("dd", {}, h("b", {}, value), note),
        );
    return h("dl", { class: "figures" }, ...all.map(tile));
}

/** A row of buttons of which one is on. */
export function choice<T extends string>(label: string, all: readonly T[], on: T, pick: (one: T) => void): HTMLElement {
    const option = (one: T) => {
        const act = () => pick(one);
        return button({ role: "radio", "aria-checked": one === on, "data-key": `${label} ${one}` }, act, one);
    };
    return roving(h("div", { class: "choice", role: "radiogroup", "aria-label": label }, ...all.map(option)), (to) => {
        to.click();
    });
}

/** A key to marks or colours. */
export function legend(...entries: [Node, string][]): HTMLElement {
    return h("ul", { class: "legend" }, ...entries.map(([mark, words]) => h("li", {}, mark, words)));
}

/** A table that scrolls sideways where the panel is narrow. */
export function table(name: string, label: string, head: HTMLElement[], rows: HTMLElement[]): HTMLElement {
    const parts = [h("thead", {}, h("tr", {}, ...head)), h("tbody", {}, ...rows)];
    return h(
        "div",
        { class: "scroller", "data-key": name },
        h("table", { class: name, "aria-label": label }, ...parts),
    );
}

/** The button that runs the program. */
export function runButton(label: string, kind: "primary" | "quiet", act = () => send({ type: "run" })): HTMLElement {
    return button({ class: kind, "data-key": "run" }, act, label);
}

/** What a page shows when it has nothing else. */
export function notice({ title, advice, canRun }: Notice): HTMLElement {
    const cells = [0, 1, 2].map((index) => h("i", { class: "tinted", "--hue": hue(index) }));
    return h(
        "div",
        { class: "notice", role: "status" },
        h("div", { class: "emblem", "aria-hidden": true }, ...cells, h("i", { class: "waste" })),
        h("h2", {}, title),
        h("p", {}, advice),
        canRun && runButton("Run the program", "primary"),
    );
}

/** How many errors a page lists; the Problems view has them all. */
const MAX_ERRORS = 3;

/** The errors among `diagnostics`, each a link to its place; nothing if there are none. */
export function errors(title: string, diagnostics: Problem[]): Child {
    const all = diagnostics.filter(({ severity }) => severity === "error");
    const entry = (error: Problem, index: number) => {
        const act = () => reveal(error);
        const link = button({ class: "link", "data-key": `error ${index}` }, act, `Line ${error.line}`);
        return h("li", {}, error.line > 0 && link, h("span", {}, error.message));
    };
    const more = all.length > MAX_ERRORS && h("li", {}, `and ${all.length - MAX_ERRORS} more`);
    const list = h("ul", {}, ...all.slice(0, MAX_ERRORS).map(entry), more);
    return all.length > 0 && h("div", { class: "errors", role: "alert" }, h("b", {}, title), list);
}

// What each page does before it has something of its own to draw.
import type { RunState, View } from "../src/panels/messages";
import { type Child, h, redraw } from "./dom";
import { counted } from "./format";
import { listen } from "./host";
import { errors, heading, notice, runButton } from "./widgets";

/** The element that holds the page. */
export const root = document.querySelector("main") ?? document.body;

/** Draws notices, and leaves each new state to `draw`. */
export function connect<State>(draw: (view: Extract<View<State>, { type: "state" }>) => void): void {
    let drawn = "";
    listen<State>((message) => {
        if (message.type === "busy") {
            root.classList.toggle("busy", message.busy);
            return;
        }
        // A click into the panel refreshes it, and must still find its button when the mouse comes up.
        const text = JSON.stringify(message);
        if (text === drawn) return;
        drawn = text;
        if (message.type === "state") draw(message);
        else redraw(root, errors("The run failed", message.notice.diagnostics ?? []), notice(message.notice));
    });
}

/** The top of a page about a run: which it was, and what to know before trusting it. */
export function runHeading({ file, results, diagnostics }: RunState, rerun?: () => void): Child[] {
    const { run, device, sizes, steps, generated } = results.report;
    const facts = [
        run,
        device?.name,
        Object.entries(sizes)
            .map(([name, size]) => `${name} = ${size}`)
            .join(", "),
        steps > 1 && counted(steps, "step"),
        generated.length > 0 && `made up: ${generated.join(", ")}`,
    ];
    const stale =
        results.stale && h("span", { class: "badge", title: "The program has changed since this run" }, "out of date");
    const again = runButton("Run again", results.stale ? "primary" : "quiet", rerun);
    return [
        heading(file, facts.filter(Boolean).join(" · "), stale, again),
        errors("The run failed, so this is the one before", diagnostics),
    ];
}

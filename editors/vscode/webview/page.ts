// What each page does before it has something of its own to draw.
import type { LiveFrame, RunState, View } from "../src/panels/messages";
import type { Report } from "../src/panels/protocol";
import { button, type Child, h, redraw } from "./dom";
import { counted } from "./format";
import { listen, send } from "./host";
import { errors, heading, notice, runButton } from "./widgets";

/** The element that holds the page. */
export const root = document.querySelector("main") ?? document.body;

/** Makes `act` wait while a button is held down: one that is redrawn before the mouse comes up loses its click. */
function afterClicks(act: () => void): () => void {
    let isHeld = false;
    let isWanted = false;
    const attempt = () => {
        isWanted = isHeld;
        if (!isHeld) act();
    };
    const release = () => {
        isHeld = false;
        if (isWanted) attempt();
    };
    root.addEventListener("pointerdown", ({ target, button }) => {
        isHeld = button === 0 && target instanceof Element && target.closest("button") !== null;
    });
    for (const kind of ["pointerup", "pointercancel", "blur"]) window.addEventListener(kind, () => setTimeout(release));
    return attempt;
}

/** Draws notices and the sign of a run under way. Each new state goes to `draw`, and a play's frames to `drawFrame`. */
export function connect<State>(
    draw: (view: Extract<View<State>, { type: "state" }>) => void,
    drawFrame?: (frame: LiveFrame) => void,
): void {
    const stop = button({ class: "quiet" }, () => send({ type: "stop" }), "Stop");
    const busy = h("div", { class: "busy" }, "Running…", stop);
    busy.hidden = true;
    root.before(busy);

    let view: View<State> | undefined;
    const drawView = afterClicks(() => {
        if (view?.type === "state") draw(view);
        else if (view) redraw(root, errors("The run failed", view.notice.diagnostics ?? []), notice(view.notice));
    });
    listen<State>((message) => {
        if (message.type === "busy") busy.hidden = !message.busy;
        else if (message.type === "frame") drawFrame?.(message.frame);
        else if (JSON.stringify(message) !== JSON.stringify(view)) {
            view = message;
            drawView();
        }
    });
}

/** Which run it was, and on what. */
export function runFacts({ run, device, sizes, generated }: Report, ...more: (string | false)[]): string {
    const facts = [
        run,
        device?.name,
        Object.entries(sizes)
            .map(([name, size]) => `${name} = ${size}`)
            .join(", "),
        ...more,
        generated.length > 0 && `made up: ${generated.join(", ")}`,
    ];
    return facts.filter(Boolean).join(" · ");
}

/** The top of a page about a run: which it was, and what to know before trusting it. */
export function runHeading({ file, results, diagnostics }: RunState, rerun: () => void, ...controls: Child[]): Child[] {
    const { report } = results;
    const why = "The program, or a file that it reads, has changed since this run";
    const stale = results.stale && h("span", { class: "badge", title: why }, "out of date");
    const again = runButton("Run again", results.stale ? "primary" : "quiet", rerun);
    const unmet = report.diagnostics.filter(({ code }) => code === "expect");
    return [
        heading(file, runFacts(report, report.steps > 1 && counted(report.steps, "step")), stale, ...controls, again),
        errors("The run failed, so this is the one before", diagnostics),
        errors("These results are not as expected", unmet),
    ];
}

// The Results page. Its parts outlive a run, so that zoom, focus and a slider's drag survive new results.
import type { ResultsState } from "../src/panels/messages";
import type { Assignments } from "../src/panels/parts";
import type { Scalar } from "../src/panels/protocol";
import { button, type Child, h, redraw } from "./dom";
import { send } from "./host";
import { connect, root, runFacts, runHeading } from "./page";
import { Inputs } from "./results/inputs";
import { Playback } from "./results/playback";
import { spellScalar } from "./results/subject";
import { Viewer } from "./results/viewer";
import { figures, heading, notice } from "./widgets";

const NOTHING = { title: "Nothing to show", advice: "Declare data as extern out, or end CONTROL with show(…)." };

function figure({ name, type, value }: Scalar) {
    return { label: name, meaning: type, value: spellScalar(value, type) };
}

/** The line that says whose values stand beside the code. */
function traceLine({ element, message }: NonNullable<ResultsState["traced"]>): Child[] {
    const words = message ?? `The values of [${element.join(", ")}] stand beside the code.`;
    const end = button({ class: "link", "data-key": "untrace" }, () => send({ type: "trace" }), "Hide the values");
    return [h("span", { title: words }, words), end];
}

/** The page of one program. */
class Page {
    private readonly top = h("div", { class: "stack" });
    private readonly viewer = new Viewer();
    private readonly trace = h("p", { class: "trace", role: "status" });
    private readonly scalars = h("div", { class: "stack" });
    private readonly inputs = new Inputs((set) => this.apply(set));
    playback: Playback | undefined;

    constructor(readonly uri: string) {
        root.replaceChildren(this.top, this.viewer.element, this.trace, this.scalars, this.inputs.element);
    }

    get isConnected(): boolean {
        return this.top.isConnected;
    }

    update(state: ResultsState): void {
        const { results, play, traced } = state;
        if (!play) this.endPlayback();
        else if (!this.playback) {
            this.playback = new Playback(play);
            this.viewer.element.after(this.playback.element);
        }
        if (play) this.playback?.update(play);

        redraw(this.top, ...this.heading(state));
        this.viewer.update(state, this.playback?.view);
        const hasData = !this.viewer.element.hidden;
        // The line keeps its room, so that a click does not move the pixel that it hit.
        this.trace.hidden = !hasData && !traced;
        redraw(this.trace, ...(traced ? traceLine(traced) : []));
        const outputs = results?.outputs ?? [];
        this.scalars.hidden = hasData && outputs.length === 0;
        redraw(this.scalars, outputs.length > 0 ? figures(...outputs.map(figure)) : !hasData && notice(NOTHING));
        this.inputs.update(results, play);
    }

    endPlayback(): void {
        this.playback?.view.close();
        this.playback?.element.remove();
        this.playback = undefined;
    }

    private heading({ results, play, ...state }: ResultsState): Child[] {
        if (play || !results) {
            const stop = button({ class: "quiet", "data-key": "play" }, () => send({ type: "stop" }), "Stop");
            return [heading(state.file, results ? runFacts(results.report) : (play?.run ?? ""), stop)];
        }
        const start = () => send({ type: "play", set: this.inputs.set });
        const starter = results.picture && button({ class: "quiet", "data-key": "play" }, start, "Play");
        return runHeading({ ...state, results }, () => this.apply(this.inputs.set), starter);
    }

    private apply(set: Assignments): void {
        if (this.playback) this.playback.steer({ set });
        else send({ type: "run", set });
    }
}

let page: Page | undefined;

connect<ResultsState>(
    ({ state }) => {
        if (page?.uri !== state.uri || !page.isConnected) {
            page?.endPlayback();
            page = new Page(state.uri);
        }
        page.update(state);
    },
    (frame) => {
        if (page?.playback && page.uri === frame.uri) page.playback.view.receive(frame);
        else send({ type: "drawn" });
    },
);

// The Results page. Its parts outlive a run, so that zoom, focus and a slider's drag survive new results.
import type { RunState } from "../src/panels/messages";
import type { Scalar } from "../src/panels/protocol";
import { h, redraw } from "./dom";
import { connect, root, runHeading } from "./page";
import { Inputs } from "./results/inputs";
import { spellScalar } from "./results/subject";
import { Viewer } from "./results/viewer";
import { figures, notice } from "./widgets";

const NOTHING = { title: "Nothing to show", advice: "Declare data as extern out, or end CONTROL with show(…)." };

function parts(uri: string) {
    return {
        uri,
        top: h("div", { class: "stack" }),
        viewer: new Viewer(),
        scalars: h("div", { class: "stack" }),
        inputs: new Inputs(),
    };
}

function figure({ name, type, value }: Scalar) {
    return { label: name, meaning: type, value: spellScalar(value, type) };
}

let page = parts("");

connect<RunState>(({ state }) => {
    const { results } = state;
    if (page.uri !== state.uri || !page.top.isConnected) {
        page = parts(state.uri);
        root.replaceChildren(page.top, page.viewer.element, page.scalars, page.inputs.element);
    }
    redraw(page.top, ...runHeading(state, page.inputs.rerun));
    page.viewer.update(results);
    const hasData = results.picture !== null || results.streams.length > 0;
    page.scalars.hidden = hasData && results.outputs.length === 0;
    redraw(
        page.scalars,
        results.outputs.length > 0 ? figures(...results.outputs.map(figure)) : !hasData && notice(NOTHING),
    );
    page.inputs.update(results);
});

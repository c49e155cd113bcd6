// The choice of what to look at and how, around the view that draws it.
import type { Results, Slice, Stream } from "../../src/panels/protocol";
import { button, h, redraw } from "../dom";
import { send } from "../host";
import { choice, notice } from "../widgets";
import { ImageView } from "./image";
import { PlotView } from "./plot";
import { Player, Scrubber } from "./scrubber";
import { COMPONENTS, type Subject, type View } from "./subject";
import { TableView } from "./table";

const VIEWS = { Image: ImageView, Plot: PlotView, Table: TableView };
const MODES = ["Image", "Plot", "Table"] as const;

const NOT_KEPT = {
    title: "This data was not kept",
    advice: "It is too large for the editor. Write it to a file with cgis run --save.",
};

function titleOf({ name, frames }: Stream): string {
    return frames ? `show(${name})` : name;
}

/** The picture and the output streams of a run, one at a time. */
export class Viewer {
    private readonly picker = h("select", { class: "code", "aria-label": "Data" });
    private readonly tools = h("div", { class: "controls tools" });
    private readonly holder = h("div", { class: "view" });
    private readonly frames = new Player(() => this.show());
    private readonly planes = new Scrubber("Plane", () => this.show());
    private readonly rows = new Scrubber("Row", () => this.show());
    readonly element = h(
        "section",
        { class: "viewer", "aria-label": "Output streams" },
        h("div", { class: "controls" }, this.picker, this.tools),
        this.holder,
        ...[this.frames, this.planes, this.rows].map(({ element }) => element),
    );

    private run: number | undefined;
    private streams: Stream[] = [];
    /** The mode that was picked for each stream. */
    private readonly modes = new Map<string, (typeof MODES)[number]>();
    private component = 0;
    private view: { of: string; view: View } | undefined;

    constructor() {
        this.picker.addEventListener("change", () => this.arrange());
    }

    update({ id, picture, streams }: Results): void {
        if (id === this.run) return;
        this.run = id;
        const before = this.streams.map(titleOf);
        this.streams = picture ? [picture, ...streams] : streams;
        this.element.hidden = this.streams.length === 0;
        const [titles, picked] = [this.streams.map(titleOf), this.picker.value];
        if (titles.join() !== before.join()) {
            this.picker.replaceChildren(...titles.map((title) => new Option(title, title, false, title === picked)));
        }
        this.arrange();
    }

    private get stream(): Stream | undefined {
        return this.streams[this.picker.selectedIndex];
    }

    private modeOf(stream: Stream): (typeof MODES)[number] {
        return this.modes.get(titleOf(stream)) ?? (stream.shape.length === 1 && !stream.frames ? "Plot" : "Image");
    }

    private sliceOf({ name, frames, components }: Stream): Slice {
        const which = frames ? { frame: this.frames.index } : { stream: name };
        return { ...which, plane: this.planes.index, component: this.component < components ? this.component : 0 };
    }

    /** Sets up the controls that the stream and the mode need. */
    private arrange(): void {
        const { stream } = this;
        if (!stream) return;
        const { type, format, shape, frames, components } = stream;
        const [mode, [, height = 1, depth = 1]] = [this.modeOf(stream), shape];
        const steps = frames?.length ? frames : [0];
        this.frames.span(
            steps.length,
            steps.length - 1,
            (index) => `step ${steps[index] ?? 0} of ${steps.at(-1) ?? 0}`,
        );
        this.planes.span(depth, 0, (index) => `plane z = ${index}`);
        this.rows.span(mode === "Plot" ? height : 1, mode === "Plot" ? height >> 1 : 0, (index) => `row y = ${index}`);

        const oneAtATime = components > 1 && (mode === "Image" ? !frames : mode === "Table" && shape.length > 1);
        const names = COMPONENTS.slice(0, components);
        const pickComponent = (name: string) => {
            this.component = names.indexOf(name);
            this.arrange();
        };
        const pickMode = (picked: typeof mode) => {
            this.modes.set(titleOf(stream), picked);
            this.arrange();
        };
        const stored = format === null ? type : `${type} : ${format}`;
        const save = () => send({ type: "save", ...this.sliceOf(stream) });
        redraw(
            this.tools,
            h("span", { class: "muted shape" }, `${stored} · ${shape.join(" × ")}`),
            oneAtATime && choice("Component", names, names[this.component] ?? "x", pickComponent),
            choice("View", MODES, mode, pickMode),
            stream.kept &&
                button({ class: "quiet", "data-key": "save", title: "Save the image at full size" }, save, "Save PNG"),
        );
        void this.show();
    }

    private async show(): Promise<void> {
        const { stream } = this;
        if (!stream) return;
        if (!stream.kept) {
            this.view = undefined;
            redraw(this.holder, notice(NOT_KEPT));
            return;
        }
        const [width = 1, height = 1] = stream.shape;
        const subject: Subject = { stream, slice: this.sliceOf(stream), width, height, row: this.rows.index };
        const mode = this.modeOf(stream);
        const of = [mode, titleOf(stream), stream.type, ...stream.shape].join();
        if (this.view?.of !== of) {
            this.view = { of, view: new VIEWS[mode](subject) };
            redraw(this.holder, this.view.view.element);
        }
        await this.view.view.show(subject);
    }
}

// The choice of what to look at and how, around the view that draws it.
import type { ResultsState } from "../../src/panels/messages";
import type { Slice, Stream } from "../../src/panels/protocol";
import { button, h, redraw } from "../dom";
import { send } from "../host";
import { choice, notice } from "../widgets";
import { HistogramView } from "./histogram";
import { ImageView } from "./image";
import type { LiveView } from "./live";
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
    private readonly remark = h("p", { class: "muted" });
    private readonly histogram = new HistogramView();
    readonly element = h(
        "section",
        { class: "viewer", "aria-label": "Output streams" },
        h("div", { class: "controls" }, this.picker, this.tools),
        this.holder,
        this.remark,
        ...[this.histogram, this.frames, this.planes, this.rows].map(({ element }) => element),
    );

    private state: ResultsState | undefined;
    /** What draws the picture while the program plays. */
    private live: LiveView | undefined;
    /** All that the views depend on, as JSON. */
    private arranged = "";
    /** The `serial` of the last capture that was turned to. */
    private capture: number | undefined;
    /** The results and the step that the extension knows to be shown, as JSON. */
    private announced = "";
    private streams: Stream[] = [];
    /** The mode that was picked for each stream. */
    private readonly modes = new Map<string, (typeof MODES)[number]>();
    private component = 0;
    private view: { of: string; view: View } | undefined;

    constructor() {
        this.picker.addEventListener("change", () => this.arrange());
    }

    update(state: ResultsState, live: LiveView | undefined): void {
        const { results, play, traced, capture } = state;
        const streams = [results?.picture ?? [], results?.streams ?? []].flat();
        const playState = [play?.paused, play?.takes_pointer];
        const arranged = JSON.stringify([results?.id, streams, traced?.element, capture, playState]);
        const hasBegun = live !== undefined && live !== this.live;
        this.state = state;
        this.live = live;
        if (arranged === this.arranged && !hasBegun) return;
        this.arranged = arranged;

        const before = this.streams.map(titleOf);
        const titles = streams.map(titleOf);
        const picked = this.picker.value;
        this.streams = streams;
        this.element.hidden = streams.length === 0 && (!live || results !== undefined);
        this.picker.style.visibility = streams.length === 0 ? "hidden" : "";
        if (titles.join() !== before.join()) {
            this.picker.replaceChildren(...titles.map((title) => new Option(title, title, false, title === picked)));
        }
        if (hasBegun && results?.picture) {
            this.picker.selectedIndex = 0;
            this.modes.delete(titleOf(results.picture));
        }
        if (capture && capture.serial !== this.capture && titles.includes(capture.stream)) {
            this.capture = capture.serial;
            this.picker.value = capture.stream;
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
        const which = frames ? { frame: this.live ? undefined : this.frames.index } : { stream: name };
        return { ...which, plane: this.planes.index, component: this.component < components ? this.component : 0 };
    }

    /** Sets up the controls that the stream and the mode need. */
    private arrange(): void {
        const { stream } = this;
        if (!stream) {
            for (const { element } of [this.frames, this.planes, this.rows]) element.hidden = true;
            redraw(this.tools);
            void this.show();
            return;
        }
        const { type, format, shape, frames, components, captured } = stream;
        const mode = this.modeOf(stream);
        const [, height = 1, depth = 1] = shape;
        const steps = frames?.length && !this.live ? frames : [0];
        this.frames.span(
            steps.length,
            steps.length - 1,
            (index) => `step ${steps[index] ?? 0} of ${steps.at(-1) ?? 0}`,
        );
        this.planes.span(depth, 0, (index) => `plane z = ${index}`);
        this.rows.span(mode === "Plot" ? height : 1, mode === "Plot" ? height >> 1 : 0, (index) => `row y = ${index}`);

        const oneAtATime =
            components > 1 && (captured || (mode === "Image" ? !frames : mode === "Table" && shape.length > 1));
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
        const moment = stream.step === undefined ? [] : [`step ${stream.step}`];
        const save = () => void this.save(stream);
        const title = mode === "Plot" ? "Save the plot as it is shown" : "Save the image at full size";
        redraw(
            this.tools,
            h("span", { class: "muted shape" }, [stored, shape.join(" × "), ...moment].join(" · ")),
            stream.stale && h("span", { class: "badge", title: "The program has changed since this capture" }, "old"),
            oneAtATime && choice("Component", names, names[this.component] ?? "x", pickComponent),
            choice("View", MODES, mode, pickMode),
            stream.kept && button({ class: "quiet", "data-key": "save", title }, save, "Save PNG"),
        );
        void this.show();
    }

    private async save(stream: Stream): Promise<void> {
        const png = await this.view?.view.snapshot?.();
        send(png ? { type: "savePlot", name: stream.name, png } : { type: "save", ...this.sliceOf(stream) });
    }

    private subjectOf(stream: Stream): Subject {
        const [width = 1, height = 1] = stream.shape;
        const [x, y = 0, z = 0] = this.state?.traced?.element ?? [];
        const traced = x !== undefined && z === this.planes.index ? { x, y } : undefined;
        return { stream, slice: this.sliceOf(stream), width, height, row: this.rows.index, traced };
    }

    /** Whether a play's frames are of this view. Without `show`, they are of the first stream of two or more sizes. */
    private isPlayed(stream: Stream): boolean {
        if (this.modeOf(stream) !== "Image") return false;
        if (stream.frames) return true;
        const standIn = this.streams.find(({ shape, captured, frames }) => frames ?? (shape.length > 1 && !captured));
        const { plane, component } = this.sliceOf(stream);
        return stream === standIn && plane === 0 && component === 0;
    }

    private async show(): Promise<void> {
        const { stream, live } = this;
        const subject = stream?.kept ? this.subjectOf(stream) : undefined;
        const capture = this.state?.capture;
        this.remark.textContent = capture && capture.stream === stream?.name ? capture.remark : null;
        this.remark.hidden = !this.remark.textContent;
        void this.histogram.show(stream?.captured ? subject : undefined);
        this.announce();
        if (live && this.state?.play && (!stream || this.isPlayed(stream))) {
            live.update(this.state.play, subject, this.state.traced?.element);
            if (live.element.parentNode !== this.holder) this.replaceView(live.element);
            live.reappear();
        } else if (!subject) {
            this.replaceView(notice(NOT_KEPT));
        } else {
            const mode = this.modeOf(subject.stream);
            const of = [mode, titleOf(subject.stream), subject.stream.type, ...subject.stream.shape].join();
            if (this.view?.of !== of) {
                const view = new VIEWS[mode](subject);
                this.replaceView(view.element);
                this.view = { of, view };
            }
            await this.view.view.show(subject);
        }
    }

    private replaceView(element: HTMLElement): void {
        this.view?.view.close?.();
        this.view = undefined;
        redraw(this.holder, element);
    }

    /** Tells the extension which step is shown, so that traced and captured values belong to it. */
    private announce(): void {
        const results = this.state?.results?.id;
        // A capture belongs to the step that was shown when it was made.
        if (results === undefined || this.live || this.stream?.captured) return;
        const step = this.stream?.frames?.[this.frames.index];
        const announced = JSON.stringify([results, step]);
        if (announced !== this.announced) send({ type: "shown", results, step });
        this.announced = announced;
    }
}

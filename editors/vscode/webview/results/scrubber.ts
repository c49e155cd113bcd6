// Sliders that choose a frame, a plane or a row.
import { button, h } from "../dom";

/** How long playback shows a frame, in milliseconds. */
const FRAME_TIME = 1000 / 15;

/** A slider over positions that have names. It hides while there is nothing to choose. */
export class Scrubber {
    readonly element: HTMLElement;
    private readonly slider: HTMLInputElement;
    private readonly words = h("span", { class: "position" });
    private name: (index: number) => string = String;

    constructor(
        label: string,
        protected readonly moved: () => Promise<void>,
    ) {
        this.slider = h("input", { type: "range", min: 0, max: 0, "aria-label": label });
        this.slider.addEventListener("input", () => void this.go(this.index));
        this.element = h("div", { class: "scrubber" }, this.slider, this.words);
    }

    get index(): number {
        return this.slider.valueAsNumber;
    }

    get count(): number {
        return Number(this.slider.max) + 1;
    }

    /** Sets the positions. If their number is new, the slider goes to `start`. */
    span(count: number, start: number, name: (index: number) => string): void {
        const index = count === this.count ? this.index : start;
        this.slider.max = String(count - 1);
        this.element.hidden = count <= 1;
        this.name = name;
        this.put(index);
    }

    protected go(index: number): Promise<void> {
        this.put(index);
        return this.moved();
    }

    private put(index: number): void {
        this.slider.value = String(index);
        this.words.textContent = this.slider.ariaValueText = this.name(index);
    }
}

/** A scrubber that plays its frames in a loop. It waits for each to be drawn, so a slow server only slows it down. */
export class Player extends Scrubber {
    private readonly toggle = button(
        { class: "primary play", "aria-label": "Play the frames" },
        () => void this.playOrPause(),
        h("i"),
    );
    /** Stands for the loop that is playing. */
    private playing: symbol | undefined;

    constructor(moved: () => Promise<void>) {
        super("Frame", moved);
        this.element.addEventListener("input", () => this.setPlaying(undefined));
        this.element.prepend(this.toggle);
    }

    private setPlaying(playing: symbol | undefined): void {
        this.playing = playing;
        this.toggle.ariaLabel = playing ? "Pause" : "Play the frames";
    }

    private async playOrPause(): Promise<void> {
        const turn = Symbol();
        this.setPlaying(this.playing ? undefined : turn);
        while (this.playing === turn) {
            const shown = new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), FRAME_TIME));
            await Promise.all([this.go((this.index + 1) % this.count), shown]);
            if (this.count <= 1 || !this.element.isConnected) this.setPlaying(undefined);
        }
    }
}

// The buttons of a play, its step and its rate. They stay in place while it goes on, so that no click is lost.
import type { Play, Steer } from "../../src/panels/protocol";
import { button, h } from "../dom";
import { whole } from "../format";
import { send } from "../host";

/** The powers of two from 1/64 to 64. */
const SPEEDS = Array.from({ length: 13 }, (_, index) => 2 ** (index - 6));
/** How long frames are counted for one figure of the rate, in milliseconds. */
const COUNTING_TIME = 1000;

export class Transport {
    private readonly toggle = button({ class: "primary play" }, () => this.steer({ paused: !this.paused }), h("i"));
    private readonly speed = h("select", { "aria-label": "Speed", title: "Speed" });
    private readonly record = button({ class: "quiet record" }, () => send({ type: "record" }));
    private readonly step = h("span", { class: "step" });
    private readonly rate = h("span", { class: "rate muted" });
    readonly element = h(
        "div",
        { class: "controls transport", role: "toolbar", "aria-label": "Play" },
        this.toggle,
        button({ class: "quiet", title: "Pause, and do one step" }, () => this.steer({ action: "step" }), "Step"),
        button({ class: "quiet", title: "Begin with new data" }, () => this.steer({ action: "restart" }), "Restart"),
        this.speed,
        this.record,
    );
    readonly progress = h("span", { class: "progress" }, this.step, this.rate);

    private paused = false;
    private counted: { since: number; frames: number } | undefined;
    private lastSpeed: number | undefined;

    constructor(private readonly steer: (change: Steer) => void) {
        for (const speed of SPEEDS) this.speed.add(new Option(speed < 1 ? `1/${1 / speed}×` : `${speed}×`, `${speed}`));
        this.speed.addEventListener("change", () => steer({ speed: Number(this.speed.value) }));
    }

    update({ paused, speed, recording }: Play): void {
        if (paused !== this.paused) {
            this.counted = undefined;
            this.rate.textContent = paused ? "paused" : "";
        }
        this.paused = paused;
        this.toggle.title = this.toggle.ariaLabel = paused ? "Resume" : "Pause";
        if (speed !== this.lastSpeed) this.speed.value = String(speed);
        this.lastSpeed = speed;
        this.record.textContent = recording ? "Finish GIF" : "Record GIF";
        this.record.classList.toggle("recording", recording !== null);
    }

    /** Counts a frame that was drawn. */
    count(step: number): void {
        this.step.textContent = `step ${whole(step)}`;
        if (this.paused) return;
        const now = performance.now();
        if (this.counted) this.counted.frames++;
        const { since, frames } = (this.counted ??= { since: now, frames: 0 });
        if (now - since < COUNTING_TIME) return;
        const rate = (1000 * frames) / (now - since);
        this.rate.textContent = `${rate.toFixed(rate < 10 ? 1 : 0)} frames/s`;
        this.counted = { since: now, frames: 0 };
    }
}

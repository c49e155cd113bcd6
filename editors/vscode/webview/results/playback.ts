// The parts of the page that exist while a program plays.
import { type LiveFrame, reason } from "../../src/panels/messages";
import type { Play, Steer } from "../../src/panels/protocol";
import { button, h, redraw } from "../dom";
import { steer } from "../host";
import { reveal } from "../widgets";
import { LiveView } from "./live";
import { Steering } from "./steering";
import { Transport } from "./transport";

export class Playback {
    readonly steer = (change: Steer) => void this.steering.steer(change);
    private readonly transport = new Transport(this.steer);
    readonly view = new LiveView(this.steer, ({ step }: LiveFrame) => this.transport.count(step));
    /** It keeps its height, so that an error typed in passing does not move the picture. */
    private readonly remark = h("p", { class: "play-remark", role: "status" });
    readonly element = h(
        "div",
        { class: "playback" },
        this.transport.element,
        h("div", { class: "below" }, this.remark, this.transport.progress),
    );

    /** Why the server refused the last change of the inputs, or of anything else since. */
    private refusal: string | undefined;

    private readonly steering = new Steering(async (change) => {
        const before = this.refusal;
        try {
            await steer(change);
            if (!change.pointer) this.refusal = undefined;
        } catch (error) {
            this.refusal = reason(error);
        }
        if (this.refusal !== before) this.drawRemark();
    });

    constructor(private play: Play) {}

    update(play: Play): void {
        this.play = play;
        this.transport.update(play);
        this.drawRemark();
    }

    private drawRemark(): void {
        const fault = this.play.diagnostics.find(({ severity }) => severity === "error");
        const outdated = this.play.outdated ? "Errors: the last good program plays." : undefined;
        const words = this.refusal ?? fault?.message ?? outdated ?? "";
        const place = this.refusal === undefined && fault?.line ? fault : undefined;
        const act = () => {
            if (place) reveal(place);
        };
        this.remark.title = words;
        this.remark.classList.toggle("failure", (this.refusal ?? fault) !== undefined);
        redraw(this.remark, place && button({ class: "link", "data-key": "fault" }, act, `Line ${place.line}`), words);
    }
}

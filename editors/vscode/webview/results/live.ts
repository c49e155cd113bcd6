// The picture of a program that plays. The pointer over it steers the program, if that takes the pointer.
import { latest } from "../../src/panels/latest";
import type { LiveFrame } from "../../src/panels/messages";
import type { Play, Steer } from "../../src/panels/protocol";
import { h, redraw } from "../dom";
import { clamp } from "../format";
import { send } from "../host";
import { Readout, type Subject } from "./subject";
import { Surface } from "./surface";

const HINTS = {
    steering: "Drag to steer, Alt+click for a pixel's values",
    plain: "Click for a pixel's values, scroll to zoom",
};

/** Decodes an image file. A `Blob` takes a detour through another process, so it serves only where it must. */
async function decode(data: Uint8Array<ArrayBuffer>, type: string): Promise<VideoFrame | ImageBitmap> {
    if (typeof ImageDecoder === "undefined") return createImageBitmap(new Blob([data], { type }));
    const decoder = new ImageDecoder({ data, type });
    try {
        return (await decoder.decode()).image;
    } finally {
        decoder.close();
    }
}

export class LiveView {
    readonly element = h("div", { class: "view live" });
    private readonly readout = new Readout(HINTS.plain);
    private surface: Surface | undefined;
    private bitmap: VideoFrame | ImageBitmap | undefined;
    /** The step that made that picture. */
    private step: number | undefined;
    /** The frame to draw next. */
    private waiting: LiveFrame | undefined;
    /** The last frame that arrived while another view was chosen. It is decoded only if this one comes back. */
    private unseen: LiveFrame | undefined;
    private isClosed = false;
    private takesPointer = false;
    /** The picture among the results, if they are those of the frame on the screen. */
    private exact: Subject | undefined;
    private traced: number[] | undefined;

    constructor(
        private readonly steer: (change: Steer) => void,
        private readonly drawn: (frame: LiveFrame) => void,
    ) {
        redraw(this.element, h("p", { class: "muted", role: "status" }, "Waiting for the first picture…"));
        send({ type: "blank" });
    }

    update(play: Play, picture: Subject | undefined, traced: number[] | undefined): void {
        this.takesPointer = play.takes_pointer && !play.paused;
        this.exact = play.paused ? picture : undefined;
        this.traced = traced;
        this.readout.hint = this.takesPointer ? HINTS.steering : HINTS.plain;
        this.element.classList.toggle("steered", this.takesPointer);
        this.read();
        this.markTraced();
    }

    /** Draws a frame soon, unless a newer one arrives first. */
    receive(frame: LiveFrame): void {
        if (this.waiting) send({ type: "drawn" });
        this.waiting = frame;
        void this.draw();
    }

    /** Catches up after another view has stood in this one's place. */
    reappear(): void {
        if (!this.unseen) return;
        this.waiting ??= this.unseen;
        void this.draw();
    }

    close(): void {
        this.isClosed = true;
        this.bitmap?.close();
        this.bitmap = undefined;
    }

    private readonly draw = latest(async () => {
        const frame = this.waiting;
        this.waiting = undefined;
        if (!frame) return;
        try {
            if (frame.image && this.element.isConnected) await this.show(frame, frame.image);
            else if (frame.image) this.unseen = frame;
            else this.showNothing();
            this.drawn(frame);
        } finally {
            // A window that cannot be seen has no animation frames, and so asks for none of the program's.
            requestAnimationFrame(() => send({ type: "drawn", step: frame.step }));
        }
    });

    private async show({ width, height, mime, step }: LiveFrame, image: Uint8Array<ArrayBuffer>): Promise<void> {
        if (mime === null) throw new Error("a frame with an image has no media type");
        this.unseen = undefined;
        const bitmap = await decode(image, mime);
        this.bitmap?.close();
        this.bitmap = bitmap;
        this.step = step;
        if (this.isClosed) this.close();
        else if (this.surface?.across.count === width && this.surface.down.count === height) this.surface.paint();
        else this.build(width, height);
    }

    private showNothing(): void {
        this.surface = undefined;
        redraw(this.element, h("p", { class: "muted" }, "There is no picture. End CONTROL with show(…) to get one."));
    }

    private build(width: number, height: number): void {
        const surface: Surface = new Surface("The picture of the play", [width, height], {
            paint: (context) => {
                if (this.bitmap) context.drawImage(this.bitmap, ...surface.box({ x: 0, y: 0, width, height }));
            },
            marked: () => this.read(),
            trace: ({ x, y }) => send({ type: "trace", element: [x, y] }),
            debug: (element) => send({ type: "debug", ...element, step: this.step }),
            grab: {
                wanted: () => this.takesPointer,
                point: (x, y, pressed) => {
                    const u = clamp(surface.across.fraction(x), 0, 1);
                    const v = clamp(surface.down.fraction(y), 0, 1);
                    this.steer({ pointer: [u, v], pressed });
                },
            },
        });
        this.surface = surface;
        this.markTraced();
        redraw(this.element, surface.frame, h("div", { class: "below" }, this.readout.element, surface.buttons));
    }

    private markTraced(): void {
        const [x, y = 0] = this.traced ?? [];
        this.surface?.markTraced(x === undefined ? undefined : { x, y });
    }

    private read(): void {
        const marked = this.surface?.marked;
        if (marked && this.exact) this.readout.showValue(this.exact, marked.x, marked.y);
        else this.readout.clear();
    }
}

// Brings the frames of a play to the Results page.
//
// The server takes steps only while frames are asked for, so the page sets the pace: it reports each frame that it has
// drawn, and no frame is asked for while too many are on their way. One more than the frame being drawn lets the server
// compute meanwhile; more would only age in the queue, and make an edit show later.
import type { Server } from "../server";
import { latest } from "./latest";
import type { LiveFrame } from "./messages";
import type { Frame } from "./protocol";

/** The most frames that the page has been sent and has not drawn yet. */
const MAX_UNDRAWN = 2;

/** Where the frames go. */
export interface Screen {
    /** The program whose play can be seen now, if there is one. */
    watched(): string | undefined;
    draw(frame: LiveFrame): void;
}

export class FramePump {
    private undrawn = 0;
    /** The `id` of the last frame that was fetched. */
    private after: number | undefined;
    private last: LiveFrame | undefined;

    constructor(
        private readonly server: Pick<Server, "execute">,
        private readonly screen: Screen,
    ) {}

    /** Asks for frames for as long as they are watched, beginning with whichever the server has. */
    resume(): void {
        this.after = undefined;
        void this.pump();
    }

    /** Notes that the page has drawn a frame. */
    drawn(): void {
        this.undrawn = Math.max(0, this.undrawn - 1);
        void this.pump();
    }

    /** Gives the last frame to a page that has none. The request for a newer one may be waiting out a pause. */
    replay(): void {
        this.undrawn = 0;
        if (this.last && this.last.uri === this.screen.watched()) this.send(this.last);
        this.resume();
    }

    private readonly pump = latest(async () => {
        for (let uri = this.screen.watched(); uri && this.undrawn < MAX_UNDRAWN; uri = this.screen.watched()) {
            // A request fails only if the play or the server has ended, and both are announced.
            const frame = await this.server
                .execute<Frame | null>("cgis.frame", { uri, after: this.after })
                .catch(() => null);
            this.after = frame?.id;
            this.last = undefined;
            if (!frame) return;
            // A `Buffer` would travel as JSON, and may share its memory with others.
            const image = frame.image === null ? null : new Uint8Array(Buffer.from(frame.image, "base64"));
            this.last = { ...frame, uri, image };
            this.send(this.last);
        }
    });

    private send(frame: LiveFrame): void {
        this.undrawn++;
        this.screen.draw(frame);
    }
}

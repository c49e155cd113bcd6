// Sends changes to a play one after another, so that they arrive in order and never pile up.
import { latest } from "../../src/panels/latest";
import type { Steer } from "../../src/panels/protocol";

interface Waiting {
    change: Steer;
    /** Changes of one kind may replace each other. A press, a release and a button's action have none. */
    kind: "move" | "set" | undefined;
}

export class Steering {
    private readonly queue: Waiting[] = [];
    private pressed = false;

    /** `send` ends when the server has answered, and reports its own failures. */
    constructor(private readonly send: (change: Steer) => Promise<void>) {}

    steer(change: Steer): Promise<void> {
        let kind: Waiting["kind"];
        if (change.set) kind = "set";
        else if (change.pressed === this.pressed) kind = "move";
        this.pressed = change.pressed ?? this.pressed;
        if (kind && this.queue.at(-1)?.kind === kind) this.queue.pop();
        this.queue.push({ change, kind });
        return this.flush();
    }

    private readonly flush = latest(async () => {
        for (let next = this.queue.shift(); next; next = this.queue.shift()) await this.send(next.change);
    });
}

// The page's line to the extension.
import type { FromPage, ToPage } from "../src/panels/messages";
import type { WindowAs } from "../src/panels/parts";
import type { Steer, WindowFormat, WindowRequest } from "../src/panels/protocol";

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

const extension = acquireVsCodeApi();
const waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
let lastId = 0;

/** Sends a message that has no answer. */
export function send(message: FromPage): void {
    extension.postMessage(message);
}

/** Sends the message that `compose` makes with a new id, and waits for its answer. */
function ask<Answer>(compose: (id: number) => FromPage): Promise<Answer> {
    return new Promise((resolve, reject) => {
        waiting.set(++lastId, { resolve, reject });
        send(compose(lastId));
    });
}

/** Fetches a part of a stream or of the picture from the server. */
export function fetchWindow<Format extends WindowFormat>(
    request: WindowRequest & { format: Format },
): Promise<WindowAs<Format>> {
    return ask((id) => ({ type: "window", id, ...request }));
}

/** Changes the play. */
export function steer(change: Steer): Promise<void> {
    return ask((id) => ({ type: "steer", id, ...change }));
}

/** Hands each message that is not an answer to `receive`, and tells the extension that the page is there. */
export function listen<State>(receive: (message: Exclude<ToPage<State>, { type: "answer" }>) => void): void {
    window.addEventListener("message", ({ data, origin }: MessageEvent<ToPage<State>>) => {
        if (origin !== window.origin) return;
        if (data.type !== "answer") {
            receive(data);
            return;
        }
        if (data.error === undefined) waiting.get(data.id)?.resolve(data.value);
        else waiting.get(data.id)?.reject(new Error(data.error));
        waiting.delete(data.id);
    });
    send({ type: "ready" });
}

import * as vscode from "vscode";
import type { Activity } from "../activity";
import { debug } from "../debug";
import { chooseRun, resultsOf, shownRun } from "../runs";
import type { Server } from "../server";
import { fileName } from "../source";
import type { Values } from "../values";
import type { FramePump } from "./frames";
import type { Capture, FromPage, ResultsState, View } from "./messages";
import type { Content } from "./panel";
import type { Slice } from "./protocol";
import type { Runs } from "./runs";
import { announceSaved, askForFile } from "./saving";

/** The content of the Results panel: a program's last run, its play, and the values that were asked for. */
export class ResultsContent implements Content<ResultsState> {
    private capture: (Capture & { uri: string }) | undefined;

    constructor(
        private readonly server: Server,
        private readonly runs: Runs,
        private readonly activity: Activity,
        private readonly values: Values,
        private readonly frames: FramePump,
    ) {}

    /** Has the page turn to a stream that was just captured. */
    select(uri: string, stream: string, remark: string | null): void {
        this.capture = { uri, stream, remark, serial: (this.capture?.serial ?? 0) + 1 };
    }

    async view(uri: vscode.Uri): Promise<View<ResultsState>> {
        const view = await this.runs.view(uri);
        const play = this.activity.playOf(uri);
        const trace = this.values.traceOf(uri);
        const traced = trace?.element ? { element: trace.element, message: trace.message } : undefined;
        const capture = this.capture?.uri === uri.toString() ? this.capture : undefined;
        if (view.type === "state") return { type: "state", state: { ...view.state, play, traced, capture } };
        if (!play) return view;
        return { type: "state", state: { uri: uri.toString(), file: fileName(uri), diagnostics: [], play, traced } };
    }

    async receive(message: FromPage, uri: vscode.Uri): Promise<unknown> {
        switch (message.type) {
            case "window":
                return this.server.execute("cgis.window", { ...argumentsOf(message), uri: uri.toString() });
            case "save":
                return this.saveImage(uri, argumentsOf(message));
            case "savePlot":
                return this.savePlot(uri, message.name, message.png);
            case "debug":
                return this.debug(uri, [message.x, message.y, message.plane ?? 0], message.step);
            case "trace":
                return message.element ? this.values.start(uri, message.element) : this.values.end();
            case "shown":
                this.values.noteStep(uri, message.results, message.step);
                return undefined;
            case "play":
                return this.server.execute("cgis.play", {
                    uri: uri.toString(),
                    ...(await this.runs.again(uri, message.set)),
                });
            case "steer":
                return this.steer(uri, argumentsOf(message));
            case "record":
                return this.toggleRecording(uri);
            case "drawn":
                if (message.step !== undefined) this.values.noteStep(uri, undefined, message.step);
                this.frames.drawn();
                return undefined;
            case "blank":
                this.frames.replay();
                return undefined;
            default:
                return this.runs.receive(message, uri);
        }
    }

    /** The pointer may still move for a moment after the play has ended, which is no fault. */
    private async steer(uri: vscode.Uri, change: object): Promise<void> {
        if (this.activity.playOf(uri)) await this.server.execute("cgis.steer", { ...change, uri: uri.toString() });
    }

    private async toggleRecording(uri: vscode.Uri): Promise<void> {
        if (this.activity.playOf(uri)?.recording) {
            await this.steer(uri, { action: "finish_recording" });
        } else {
            const target = await askForFile(uri, [], "gif");
            if (target) await this.steer(uri, { record: target.fsPath });
        }
    }

    /** Debugs one element in the step that the page shows, which is `frame` or else that of the results. */
    private async debug(uri: vscode.Uri, element: number[], frame: number | undefined): Promise<void> {
        const play = this.activity.playOf(uri);
        const results = await resultsOf(this.server, uri);
        const wanted = shownRun(play, results);
        const step = Math.max(1, frame ?? results?.report.steps ?? 1);
        const played = play !== undefined || results?.played;
        await this.steer(uri, { paused: true });
        await debug(uri, { ...(await chooseRun(this.server, uri, wanted)), element, step, played });
    }

    private async saveImage(uri: vscode.Uri, slice: Slice): Promise<void> {
        const target = await askForFile(uri, slice.stream ? [slice.stream] : [], "png");
        if (!target) return;
        await this.server.execute("cgis.save", { ...slice, uri: uri.toString(), path: target.fsPath });
        announceSaved(target);
    }

    private async savePlot(uri: vscode.Uri, name: string, png: string): Promise<void> {
        const target = await askForFile(uri, [name, "plot"], "png");
        if (!target) return;
        await vscode.workspace.fs.writeFile(target, Buffer.from(png, "base64"));
        announceSaved(target);
    }
}

/** The fields of a message that are meant for the server. */
function argumentsOf(message: FromPage): object {
    return Object.fromEntries(Object.entries(message).filter(([name]) => name !== "type" && name !== "id"));
}

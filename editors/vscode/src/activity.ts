// What the server is running and playing, the sign of that in the status bar, and the command that stops it.
import * as vscode from "vscode";
import { showingErrors } from "./notifications";
import type { Play } from "./panels/protocol";
import type { Server } from "./server";
import { fileName } from "./source";

/** A run that ends sooner than this, in milliseconds, shows no sign. Otherwise a slider would make it flicker. */
const SIGN_DELAY = 300;

/** The programs that have a run under way or waiting, and the one that plays. */
export class Activity implements vscode.Disposable {
    private readonly running = new Set<string>();
    private play: Play | undefined;

    private readonly runningChanged = new vscode.EventEmitter<void>();
    readonly onDidChangeRunning = this.runningChanged.event;
    private readonly playChanged = new vscode.EventEmitter<void>();
    readonly onDidChangePlay = this.playChanged.event;

    private readonly item = vscode.window.createStatusBarItem("activity", vscode.StatusBarAlignment.Right, 101);
    private timer: NodeJS.Timeout | undefined;
    private readonly owned: { dispose(): unknown }[];

    constructor(private readonly server: Server) {
        this.item.name = "CGiS runs";
        this.item.tooltip = "Stop";
        this.item.command = "cgis.stopProgram";
        this.owned = [
            this.runningChanged,
            this.playChanged,
            this.item,
            vscode.commands.registerCommand("cgis.stopProgram", () => showingErrors(() => this.stopAll())),
            server.on("running", ({ uri, running }) => this.noteRunning(uri, running)),
            server.on("play", (play) => this.notePlay(play)),
            server.onDidReset(() => {
                for (const uri of this.running) this.noteRunning(uri, false);
                if (this.play) this.notePlay({ ...this.play, playing: false });
            }),
        ];
    }

    isRunning(uri: vscode.Uri): boolean {
        return this.running.has(uri.toString());
    }

    /** The state of a program's play, if it plays. */
    playOf(uri: vscode.Uri): Play | undefined {
        return this.play?.uri === uri.toString() ? this.play : undefined;
    }

    /** Ends the play, if there is one. */
    async stopPlay(): Promise<void> {
        if (this.play) await this.server.execute("cgis.stop", { uri: this.play.uri });
    }

    dispose(): void {
        clearTimeout(this.timer);
        vscode.Disposable.from(...this.owned).dispose();
    }

    private async stopAll(): Promise<void> {
        const stops = [...this.running].map((uri) => this.server.execute("cgis.stop", { uri }));
        await Promise.all([...stops, this.stopPlay()]);
    }

    private noteRunning(uri: string, running: boolean): void {
        if (running) this.running.add(uri);
        else this.running.delete(uri);
        clearTimeout(this.timer);
        this.timer = setTimeout(() => this.draw(), running ? SIGN_DELAY : 0);
        this.runningChanged.fire();
    }

    private notePlay(play: Play): void {
        if (!play.playing && play.uri !== this.play?.uri) return;
        this.play = play.playing ? play : undefined;
        this.draw();
        this.playChanged.fire();
    }

    private draw(): void {
        const [running] = this.running;
        const uri = running ?? this.play?.uri;
        void vscode.commands.executeCommand("setContext", "cgis.active", uri !== undefined);
        if (uri === undefined) {
            this.item.hide();
            return;
        }
        const playing = this.play?.paused ? "$(debug-pause) Paused" : "$(play-circle) Playing";
        this.item.text = `${running ? "$(loading~spin) Running" : playing} ${fileName(vscode.Uri.parse(uri))}`;
        this.item.show();
    }
}

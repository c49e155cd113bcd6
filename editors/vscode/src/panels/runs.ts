import * as vscode from "vscode";
import { wasCancelled } from "../notifications";
import { chooseRun, resultsOf } from "../runs";
import type { Server } from "../server";
import { fileName, type Source } from "../source";
import { latest } from "./latest";
import { type FromPage, reason, type RunState, type View } from "./messages";
import type { Content } from "./panel";
import type { Assignments, Problem } from "./parts";
import type { RunChoice } from "./protocol";

const UNTRUSTED = { title: "Nothing runs in Restricted Mode", advice: "Trust this workspace to run its programs." };

/** The content of the Profile panel, on which that of Results builds: a program's last run. */
export class Runs implements Content<RunState> {
    /** The run to start as soon as the current one has ended. */
    private next: { uri: vscode.Uri; set: Assignments | undefined } | undefined;
    /** By program, what went wrong in its last run. */
    private readonly failures = new Map<string, Problem[]>();

    constructor(
        private readonly server: Server,
        private readonly source: Source,
        private readonly changed: () => void,
    ) {}

    /** Notes why a run or a play has failed, whoever started it. No diagnostics say that it went well. */
    record(uri: string, diagnostics: Problem[]): void {
        this.failures.set(uri, diagnostics);
        this.changed();
    }

    /** Forgets the failure of one program, or of all, as the server forgets their results. */
    forget(uri?: vscode.Uri): void {
        if (uri) this.failures.delete(uri.toString());
        else this.failures.clear();
    }

    /** The run whose results are shown, with other inputs, as far as the program still has them. */
    async again(uri: vscode.Uri, set: Assignments | undefined): Promise<RunChoice> {
        const shown = await resultsOf(this.server, uri);
        return chooseRun(this.server, uri, { run: shown?.report.run ?? undefined, set });
    }

    async view(uri: vscode.Uri): Promise<View<RunState>> {
        if (!vscode.workspace.isTrusted) return { type: "notice", notice: UNTRUSTED };
        const results = await resultsOf(this.server, uri);
        const diagnostics = this.failures.get(uri.toString()) ?? [];
        const file = fileName(uri);
        if (results) return { type: "state", state: { uri: uri.toString(), file, results, diagnostics } };
        const advice = "Run it to see what it computes, and what each kernel costs.";
        return { type: "notice", notice: { title: `${file} has no results yet`, advice, canRun: true, diagnostics } };
    }

    async receive(message: FromPage, uri: vscode.Uri): Promise<unknown> {
        switch (message.type) {
            case "run":
                this.next = { uri, set: message.set };
                return this.run();
            case "stop":
                this.next = undefined;
                return this.server.execute("cgis.stop", { uri: uri.toString() });
            case "call":
                return this.revealCall(uri, "kernels", message.index);
            case "steps":
                return this.revealCall(uri, "calls", message.index);
            default:
                return undefined;
        }
    }

    private readonly run = latest(async () => {
        if (!this.next) return;
        const { uri, set } = this.next;
        const argument = { uri: uri.toString(), ...(await this.again(uri, set)) };
        await this.server.execute("cgis.run", argument).catch((error: unknown) => {
            if (wasCancelled(error)) return;
            this.record(argument.uri, [{ severity: "error", line: 0, message: reason(error) }]);
        });
    });

    private async revealCall(uri: vscode.Uri, list: "kernels" | "calls", index: number): Promise<void> {
        const results = await resultsOf(this.server, uri);
        const location = results?.[list][index]?.location;
        const call = results?.report[list][index];
        // Without a location, only a line of the program's own file can be shown.
        if (!location && call?.file) return;
        const start = location?.range.start ?? { line: (call?.line ?? 1) - 1, character: 0 };
        const file = location ? vscode.Uri.parse(location.uri) : uri;
        await this.source.reveal(file, () => new vscode.Position(start.line, start.character));
    }
}

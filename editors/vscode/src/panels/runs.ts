import { homedir } from "node:os";
import * as vscode from "vscode";
import { debug } from "../debug";
import { asText, wasCancelled } from "../messages";
import type { Ran, Server } from "../server";
import { latest } from "./latest";
import { type FromPage, reason, type RunState, type View } from "./messages";
import type { Content } from "./panel";
import type { Diagnostic, Results, Slice } from "./protocol";
import { fileName, type Source } from "./source";

const UNTRUSTED = { title: "Nothing runs in Restricted Mode", advice: "Trust this workspace to run its programs." };

/** The content of the Profile and Results panels: a program's last run. */
export class Runs implements Content<RunState> {
    /** The run to start as soon as the current one has ended. */
    private next: { uri: vscode.Uri; set: Record<string, string> | undefined } | undefined;
    /** By program, what went wrong in its last run. */
    private readonly failures = new Map<string, Diagnostic[]>();

    constructor(
        private readonly server: Server,
        private readonly source: Source,
        private readonly busy: (busy: boolean) => void,
    ) {}

    /** The last run that ended well. */
    results(uri: vscode.Uri): Promise<Results | null> {
        return this.server.execute("cgis.results", { uri: uri.toString() });
    }

    /** Notes how a run has ended, whoever started it. */
    record({ uri, diagnostics }: Ran): void {
        this.failures.set(uri.toString(), diagnostics);
    }

    /** Forgets the failure of one program, or of all, as the server forgets their results. */
    forget(uri?: vscode.Uri): void {
        if (uri) this.failures.delete(uri.toString());
        else this.failures.clear();
    }

    async view(uri: vscode.Uri): Promise<View<RunState>> {
        if (!vscode.workspace.isTrusted) return { type: "notice", notice: UNTRUSTED };
        const results = await this.results(uri);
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
                this.busy(true);
                return this.run().finally(() => this.busy(false));
            case "window":
                return this.server.execute("cgis.window", { ...argumentsOf(message), uri: uri.toString() });
            case "save":
                return this.save(uri, argumentsOf(message));
            case "debug":
                return this.debug(uri, [message.x, message.y, message.plane ?? 0]);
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
        const before = await this.results(uri);
        const argument = { uri: uri.toString(), run: before?.report.run ?? undefined, set };
        await this.server.execute("cgis.run", argument).catch((error: unknown) => {
            if (wasCancelled(error)) return;
            this.record({ uri, diagnostics: [{ severity: "error", line: 0, message: reason(error) }] });
        });
    });

    /** Debugs one element, with the inputs of the run on the page. */
    private async debug(uri: vscode.Uri, element: number[]): Promise<void> {
        const results = await this.results(uri);
        await debug(uri, { run: results?.report.run ?? undefined, set: results?.set, element });
    }

    private async revealCall(uri: vscode.Uri, list: "kernels" | "calls", index: number): Promise<void> {
        const results = await this.results(uri);
        const location = results?.[list][index]?.location;
        const call = results?.report[list][index];
        // Without a location, only a line of the program's own file can be shown.
        if (!location && call?.file) return;
        const start = location?.range.start ?? { line: (call?.line ?? 1) - 1, character: 0 };
        const file = location ? vscode.Uri.parse(location.uri) : uri;
        await this.source.reveal(file, () => new vscode.Position(start.line, start.character));
    }

    private async save(uri: vscode.Uri, slice: Slice): Promise<void> {
        const name = [fileName(uri).replace(/\.[^.]*$/, ""), ...(slice.stream ? [slice.stream] : [])].join("-");
        const folder = uri.scheme === "file" ? vscode.Uri.joinPath(uri, "..") : vscode.Uri.file(homedir());
        const defaultUri = vscode.Uri.joinPath(folder, `${name}.png`);
        const target = await vscode.window.showSaveDialog({ defaultUri, filters: { "PNG image": ["png"] } });
        if (!target) return;
        await this.server.execute("cgis.save", { ...slice, uri: uri.toString(), path: target.fsPath });
        void vscode.window.showInformationMessage(asText(`Saved ${fileName(target)}.`));
    }
}

/** The fields of a message that are meant for the server. */
function argumentsOf(message: FromPage): object {
    return Object.fromEntries(Object.entries(message).filter(([name]) => name !== "type" && name !== "id"));
}

// The Packing, Profile and Results panels. Their pages are in webview/.
import * as vscode from "vscode";
import type { Activity } from "../activity";
import { showingErrors } from "../notifications";
import { resultsOf } from "../runs";
import type { Server } from "../server";
import type { Source } from "../source";
import type { Values } from "../values";
import { FramePump } from "./frames";
import type { PackingState, ResultsState, RunState } from "./messages";
import { PackingContent } from "./packing";
import { Panel } from "./panel";
import { ResultsContent } from "./results";
import { Runs } from "./runs";

/** Registers the commands that open the panels, and keeps the open ones up to date. */
export function registerPanels(
    context: vscode.ExtensionContext,
    server: Server,
    source: Source,
    activity: Activity,
    values: Values,
): void {
    const packed = new PackingContent(server, () => packing.refresh());
    const runs = new Runs(server, source, () => refreshRuns());
    const frames = new FramePump(server, {
        watched: () => (results.isVisible && results.shown ? activity.playOf(results.shown)?.uri : undefined),
        draw: (frame) => results.post({ type: "frame", frame }),
    });
    const viewed = new ResultsContent(server, runs, activity, values, frames);
    const packing: Panel<PackingState> = new Panel("Packing", context.extensionUri, source, packed);
    const profile: Panel<RunState> = new Panel("Profile", context.extensionUri, source, runs);
    const results: Panel<ResultsState> = new Panel("Results", context.extensionUri, source, viewed);

    const refreshRuns = () => {
        for (const panel of [profile, results]) void panel.refresh();
    };
    const refresh = () => {
        void packing.refresh();
        refreshRuns();
    };
    const showBusy = () => {
        for (const panel of [profile, results]) {
            panel.post({ type: "busy", busy: panel.shown !== undefined && activity.isRunning(panel.shown) });
        }
    };
    const openResults = (uri: vscode.Uri) => {
        source.select(uri);
        results.show();
        void results.refresh();
    };
    // Someone who watches the profile is after the times, which the picture would cover.
    const openForPicture = async (uri: vscode.Uri) => {
        const wanted = vscode.workspace.getConfiguration("cgis", uri).get<boolean>("openResults", true);
        if (!wanted || results.isOpen || profile.isVisible) return;
        const [program, last] = await Promise.all([source.program(), resultsOf(server, uri)]);
        if (program?.toString() === uri.toString() && last?.picture && !last.stale) results.show();
    };

    server.intercept("cgis.drawPacking", () => packing.show());
    server.intercept("cgis.play", (argument) =>
        showingErrors(async () => {
            await server.execute("cgis.play", argument);
            openResults(vscode.Uri.parse(argument.uri));
        }),
    );
    context.subscriptions.push(
        packing,
        profile,
        results,
        vscode.commands.registerCommand("cgis.showPacking", () => packing.show()),
        vscode.commands.registerCommand("cgis.showProfile", () => profile.show()),
        vscode.commands.registerCommand("cgis.showResults", () => results.show()),
        source.onDidChange(refresh),
        vscode.workspace.onDidCloseTextDocument(({ uri }) => runs.forget(uri)),
        server.onDidReset(() => {
            runs.forget();
            refresh();
        }),
        server.on("ran", ({ uri, ok, playing, diagnostics = [] }) => {
            runs.record(uri, ok ? [] : diagnostics);
            if (!playing) void showingErrors(() => openForPicture(vscode.Uri.parse(uri)));
        }),
        server.on("play", ({ uri, playing, diagnostics }) => {
            if (!playing) runs.record(uri, diagnostics);
        }),
        server.on("captured", ({ uri, stream, remark }) => {
            viewed.select(uri, stream, remark);
            openResults(vscode.Uri.parse(uri));
        }),
        activity.onDidChangeRunning(showBusy),
        activity.onDidChangePlay(refreshRuns),
        values.onDidChange(() => void results.refresh()),
        profile.onDidRefresh(showBusy),
        results.onDidRefresh(() => {
            showBusy();
            frames.resume();
        }),
        results.onDidClose(() => void showingErrors(() => activity.stopPlay())),
        vscode.workspace.onDidGrantWorkspaceTrust(refresh),
        vscode.workspace.onDidChangeConfiguration((change) => {
            if (change.affectsConfiguration("cgis.profile")) packed.picked = undefined;
            if (change.affectsConfiguration("cgis")) refresh();
        }),
    );
}

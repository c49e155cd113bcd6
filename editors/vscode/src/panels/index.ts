// The Packing, Profile and Results panels. Their pages are in webview/.
import * as vscode from "vscode";
import type { Server } from "../server";
import type { PackingState, RunState } from "./messages";
import { PackingContent } from "./packing";
import { Panel } from "./panel";
import { Runs } from "./runs";
import { Source } from "./source";

/** Registers the commands that open the panels, and keeps the open ones up to date. */
export function registerPanels(context: vscode.ExtensionContext, server: Server): void {
    const source = new Source();
    const packed = new PackingContent(server, () => packing.refresh());
    const runs = new Runs(server, source, (busy) => {
        for (const panel of [profile, results]) {
            panel.post({ type: "busy", busy });
            if (!busy) void panel.refresh();
        }
    });
    const packing: Panel<PackingState> = new Panel("Packing", context.extensionUri, source, packed);
    const profile: Panel<RunState> = new Panel("Profile", context.extensionUri, source, runs);
    const results: Panel<RunState> = new Panel("Results", context.extensionUri, source, runs);

    const refresh = () => {
        for (const panel of [packing, profile, results]) void panel.refresh();
    };
    // Someone who watches the profile is after the times, which the picture would cover.
    const openForPicture = async (uri: vscode.Uri) => {
        const wanted = vscode.workspace.getConfiguration("cgis", uri).get<boolean>("openResults", true);
        if (!wanted || results.isOpen || profile.isVisible || uri.toString() !== source.document?.uri.toString())
            return;
        const last = await runs.results(uri).catch(() => null);
        if (last?.picture && !last.stale) results.show();
    };

    context.subscriptions.push(
        source,
        packing,
        profile,
        results,
        vscode.commands.registerCommand("cgis.showPacking", () => packing.show()),
        vscode.commands.registerCommand("cgis.showProfile", () => profile.show()),
        vscode.commands.registerCommand("cgis.showResults", () => results.show()),
        source.onDidChange(refresh),
        vscode.workspace.onDidCloseTextDocument(({ uri }) => runs.forget(uri)),
        server.onDidRestart(() => {
            runs.forget();
            refresh();
        }),
        server.onDidRun((ran) => {
            runs.record(ran);
            refresh();
            void openForPicture(ran.uri);
        }),
        vscode.workspace.onDidGrantWorkspaceTrust(refresh),
        vscode.workspace.onDidChangeConfiguration((change) => {
            if (change.affectsConfiguration("cgis.profile")) packed.picked = undefined;
            if (change.affectsConfiguration("cgis")) refresh();
        }),
    );
}

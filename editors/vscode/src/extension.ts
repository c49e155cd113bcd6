import * as vscode from "vscode";
import { Activity } from "./activity";
import { Client } from "./client";
import { registerComments } from "./comments";
import { registerDebugger } from "./debug";
import { registerPanels } from "./panels";
import { registerPrograms } from "./programs";
import { Source } from "./source";
import { registerStatus } from "./status";
import { Values } from "./values";
import { registerWgsl } from "./wgsl";

let client: Client | undefined;

/** Called by VS Code at the first CGiS file or command. */
export function activate(context: vscode.ExtensionContext): void {
    const server = (client = new Client(context));
    const source = new Source(server);
    const activity = new Activity(server);
    const values = new Values(server, source, activity);
    registerPrograms(context, server, source);
    registerComments(context);
    registerDebugger(context);
    registerStatus(context, server);
    registerWgsl(context, server);
    registerPanels(context, server, source, activity, values);
    context.subscriptions.push(
        source,
        activity,
        values,
        vscode.commands.registerCommand("cgis.restart", () => server.restart()),
        vscode.workspace.onDidGrantWorkspaceTrust(() => server.restart()),
        vscode.workspace.onDidChangeConfiguration((change) => {
            if (change.affectsConfiguration("cgis.server.path")) void server.restart();
        }),
    );
    void server.restart();
}

/** Called by VS Code before it ends the extension. */
export async function deactivate(): Promise<void> {
    await client?.stop();
}

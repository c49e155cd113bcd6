import * as vscode from "vscode";
import { Client } from "./client";
import { registerDebugger } from "./debug";
import { registerPanels } from "./panels";
import { registerPrograms } from "./programs";
import { registerStatus } from "./status";
import { registerWgsl } from "./wgsl";

let client: Client | undefined;

/** Called by VS Code at the first CGiS file or command. */
export function activate(context: vscode.ExtensionContext): void {
    const server = (client = new Client(context));
    registerPrograms(context, server);
    registerDebugger(context);
    registerStatus(context, server);
    registerWgsl(context, server);
    registerPanels(context, server);
    context.subscriptions.push(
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

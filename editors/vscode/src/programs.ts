// Making and running programs.
import * as vscode from "vscode";
import NEW_PROGRAM from "../../../crates/cli/src/commands/new.cgis";
import { reporting } from "./messages";
import type { Server } from "./server";

/** Whether a document is a whole program, and no fragment. */
export function isProgram({ languageId, uri }: vscode.TextDocument): boolean {
    return languageId === "cgis" && !uri.path.endsWith(".cgish");
}

/** Registers "New CGiS program", the commands that run and tune, and running on save. */
export function registerPrograms(context: vscode.ExtensionContext, server: Server): void {
    const run = (uri: vscode.Uri) => reporting(() => server.execute("cgis.run", { uri: uri.toString() }));
    context.subscriptions.push(
        vscode.commands.registerCommand("cgis.newProgram", async () => {
            const document = await vscode.workspace.openTextDocument({ language: "cgis", content: NEW_PROGRAM });
            await vscode.window.showTextDocument(document);
        }),
        vscode.commands.registerCommand("cgis.runProgram", async (clicked?: unknown) => {
            const uri = clicked instanceof vscode.Uri ? clicked : vscode.window.activeTextEditor?.document.uri;
            if (uri) await run(uri);
        }),
        vscode.commands.registerCommand("cgis.tuneProgram", async () => {
            const uri = vscode.window.activeTextEditor?.document.uri;
            if (uri) await reporting(() => server.execute("cgis.tune", { uri: uri.toString() }));
        }),
        vscode.workspace.onDidSaveTextDocument((document) => {
            const wanted = vscode.workspace.getConfiguration("cgis", document.uri).get<boolean>("runOnSave");
            if (wanted && isProgram(document) && vscode.workspace.isTrusted) void run(document.uri);
        }),
    );
}

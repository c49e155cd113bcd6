// Making and running programs.
import * as vscode from "vscode";
import NEW_PROGRAM from "../../../crates/cli/src/commands/new.cgis";
import { showingErrors } from "./notifications";
import { chooseRun } from "./runs";
import type { Server } from "./server";
import { isProgram, type Source } from "./source";

/** Registers "New CGiS program", the commands that run, check, count, play and tune, and running on save. */
export function registerPrograms(context: vscode.ExtensionContext, server: Server, source: Source): void {
    /** Gives `act` the argument for the run that was used last, of the file that was clicked or else the active one. */
    const withLastRun = (clicked: unknown, act: (argument: object) => Thenable<unknown>) =>
        showingErrors(async () => {
            const uri = await source.requireProgram(clicked instanceof vscode.Uri ? clicked : undefined);
            await act({ uri: uri.toString(), ...(await chooseRun(server, uri)) });
        });
    const run = (clicked?: unknown) => withLastRun(clicked, (argument) => server.execute("cgis.run", argument));
    context.subscriptions.push(
        vscode.commands.registerCommand("cgis.newProgram", async () => {
            const document = await vscode.workspace.openTextDocument({ language: "cgis", content: NEW_PROGRAM });
            await vscode.window.showTextDocument(document);
        }),
        vscode.commands.registerCommand("cgis.runProgram", run),
        vscode.commands.registerCommand("cgis.checkProgram", () =>
            withLastRun(undefined, (argument) => server.execute("cgis.run", { ...argument, checked: true })),
        ),
        vscode.commands.registerCommand("cgis.countProgram", () =>
            withLastRun(undefined, (argument) => server.execute("cgis.run", { ...argument, lines: true })),
        ),
        // This goes the way of the lens, which brings the Results panel forward.
        vscode.commands.registerCommand("cgis.playProgram", (clicked?: unknown) =>
            withLastRun(clicked, (argument) => vscode.commands.executeCommand("cgis.play", argument)),
        ),
        vscode.commands.registerCommand("cgis.tuneProgram", () =>
            withLastRun(undefined, (argument) => server.execute("cgis.tune", argument)),
        ),
        vscode.workspace.onDidSaveTextDocument((document) => {
            const wanted = vscode.workspace.getConfiguration("cgis", document.uri).get<boolean>("runOnSave");
            if (wanted && isProgram(document) && vscode.workspace.isTrusted) void run(document.uri);
        }),
    );
}

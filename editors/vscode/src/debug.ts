// Debugging: the adapter, F5 without a launch.json, the Debug lens, and one element of the results.
import { basename } from "node:path";
import * as vscode from "vscode";
import { findServer } from "./executable";
import { isProgram } from "./source";

const TYPE = "cgis";

/** What a debugging session may be told besides its program. */
interface Launch {
    run?: string;
    set?: Record<string, string>;
    element?: number[];
    step?: number;
    /** Whether that step was seen in a play. */
    played?: boolean;
}

function configuration(program: string): vscode.DebugConfiguration {
    return { type: TYPE, request: "launch", name: `Debug ${basename(program)}`, program };
}

/** The path of a program, which is saved first since the adapter reads it from the disk. */
async function savedPath(uri: vscode.Uri): Promise<string | undefined> {
    const document = await vscode.workspace.openTextDocument(uri);
    return (document.isDirty || document.isUntitled ? await vscode.workspace.save(uri) : uri)?.fsPath;
}

/** Debugs a program. Unless it has a breakpoint of its own, it stops at its start, or at that of the element. */
export async function debug(uri: vscode.Uri, launch: Launch): Promise<void> {
    const program = vscode.workspace.isTrusted ? await savedPath(uri) : undefined;
    if (program === undefined) return;
    const wanted = { ...configuration(program), stopOnEntry: "auto", ...launch };
    await vscode.debug.startDebugging(vscode.workspace.getWorkspaceFolder(uri), wanted);
}

/** The server's lenses, with one that debugs after each that runs. An untrusted workspace has neither. */
export function withDebugLenses({ uri }: vscode.TextDocument, lenses: vscode.CodeLens[]): vscode.CodeLens[] {
    return lenses.flatMap((lens) => {
        if (lens.command?.command !== "cgis.run") return [lens];
        const [{ run }] = lens.command.arguments as [{ run?: string | null }];
        const command = { title: "Debug", command: "cgis.debugProgram", arguments: [uri, run ?? undefined] };
        return [lens, new vscode.CodeLens(lens.range, command)];
    });
}

/** Gives F5 without a launch.json the program in view. A fragment stands for the last program that was. */
class DefaultConfiguration implements vscode.DebugConfigurationProvider {
    private last: vscode.Uri | undefined;

    follow(editor: vscode.TextEditor | undefined): void {
        if (editor && isProgram(editor.document)) this.last = editor.document.uri;
    }

    async resolveDebugConfiguration(
        _: vscode.WorkspaceFolder | undefined,
        given: vscode.DebugConfiguration,
    ): Promise<vscode.DebugConfiguration | undefined> {
        if (given.type) return given;
        if (!this.last) void vscode.window.showErrorMessage("Open a .cgis file, and start debugging there.");
        const program = this.last && (await savedPath(this.last));
        return program === undefined ? undefined : { ...given, ...configuration(program) };
    }
}

/** Registers the debugger and its command. */
export function registerDebugger(context: vscode.ExtensionContext): void {
    const defaults = new DefaultConfiguration();
    defaults.follow(vscode.window.activeTextEditor);
    context.subscriptions.push(
        vscode.window.onDidChangeActiveTextEditor((editor) => defaults.follow(editor)),
        vscode.debug.registerDebugConfigurationProvider(TYPE, defaults),
        vscode.debug.registerDebugAdapterDescriptorFactory(TYPE, {
            async createDebugAdapterDescriptor() {
                const path = vscode.workspace.isTrusted ? await findServer(context) : undefined;
                return path === undefined ? undefined : new vscode.DebugAdapterExecutable(path, ["dap"]);
            },
        }),
        vscode.commands.registerCommand("cgis.debugProgram", async (clicked?: unknown, run?: unknown) => {
            const uri = clicked instanceof vscode.Uri ? clicked : vscode.window.activeTextEditor?.document.uri;
            if (uri) await debug(uri, typeof run === "string" ? { run } : {});
        }),
    );
}

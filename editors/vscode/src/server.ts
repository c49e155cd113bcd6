import type * as vscode from "vscode";
import type { Diagnostic } from "./panels/protocol";

/** How a run has ended. */
export interface Ran {
    uri: vscode.Uri;
    /** Why it has left no results. Empty if it has. */
    diagnostics: Diagnostic[];
}

/** The language server, as the rest of the extension sees it. */
export interface Server {
    /** Runs one of the commands in docs/protocol.md. */
    execute<T>(command: string, argument: unknown): Promise<T>;
    /** Fires after each run that was not cancelled. */
    onDidRun: vscode.Event<Ran>;
    /** Fires when a new server is ready, which knows nothing of earlier runs. */
    onDidRestart: vscode.Event<void>;
}

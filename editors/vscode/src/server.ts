import * as vscode from "vscode";
import type { Notifications } from "./panels/parts";

/** The language server, as the rest of the extension sees it. */
export interface Server {
    /** Runs one of the commands in docs/protocol.md. */
    execute<T>(command: string, argument: unknown): Promise<T>;
    /** Listens to the notification `$/cgis/NAME`. Its `uri` is spelled as VS Code spells it. */
    on<Name extends keyof Notifications>(
        name: Name,
        listener: (params: Notifications[Name]) => void,
    ): vscode.Disposable;
    /** Has `handler` carry out a command of the server's lenses and code actions, in the server's place. */
    intercept(command: string, handler: (argument: { uri: string }) => unknown): void;
    /** Fires when the server has stopped, or a new one is ready. All runs, plays and traces are then gone. */
    onDidReset: vscode.Event<void>;
}

/** A URI from the server as VS Code spells it, so that the two can be compared. */
export function normalized(uri: string): string {
    return vscode.Uri.parse(uri).toString();
}

// Shows failures to the user as notifications.
import * as vscode from "vscode";
import { LSPErrorCodes, ResponseError } from "vscode-languageclient/node";
import { reason } from "./panels/messages";

/** Keeps a notification from reading `[text](target)` as a link, which could run a command. */
export function withoutLinks(message: string): string {
    return message.replaceAll("](", "]\u200b(");
}

/** Whether a request ended because the user or a newer request cancelled it. */
export function wasCancelled(error: unknown): boolean {
    return (
        error instanceof vscode.CancellationError ||
        (error instanceof ResponseError && error.code === LSPErrorCodes.RequestCancelled)
    );
}

/** Does what the user asked for, and shows why if it fails. Cancelling is no failure. */
export async function showingErrors(action: () => Promise<unknown>): Promise<void> {
    try {
        await action();
    } catch (error) {
        if (wasCancelled(error)) return;
        void vscode.window.showErrorMessage(withoutLinks(reason(error)));
    }
}

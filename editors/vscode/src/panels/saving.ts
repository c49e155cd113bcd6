// Asks where the pictures of a program are to go.
import { homedir } from "node:os";
import * as vscode from "vscode";
import { withoutLinks } from "../notifications";
import { fileName } from "../source";

/** Asks for a file, and proposes one beside the program, with its name and then `parts`. */
export async function askForFile(
    program: vscode.Uri,
    parts: string[],
    extension: "png" | "gif",
): Promise<vscode.Uri | undefined> {
    // A captured stream is named after an expression.
    const words = parts.map((part) => part.replace(/[^\w.[\]]+/g, "_"));
    const name = [fileName(program).replace(/\.[^.]*$/, ""), ...words].join("-");
    const folder = program.scheme === "file" ? vscode.Uri.joinPath(program, "..") : vscode.Uri.file(homedir());
    const defaultUri = vscode.Uri.joinPath(folder, `${name}.${extension}`);
    return vscode.window.showSaveDialog({ defaultUri, filters: { [`${extension.toUpperCase()} image`]: [extension] } });
}

/** Tells the user that a file is complete. */
export function announceSaved(file: vscode.Uri): void {
    void vscode.window.showInformationMessage(withoutLinks(`Saved ${fileName(file)}.`));
}

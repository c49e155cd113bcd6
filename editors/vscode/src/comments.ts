// Toggling a comment on `//@` lines.
//
// VS Code takes such a line for a comment and removes its slashes, and a language cannot tell it otherwise. The command
// has a key, a menu entry, and callers in other extensions, so this looks at the edit that it makes, and reverses that.
import * as vscode from "vscode";

type Change = vscode.TextDocumentContentChangeEvent;

/** What a change has removed from the text `before` it. */
function removedBy(change: Change, before: string): string {
    return before.slice(change.rangeOffset, change.rangeOffset + change.rangeLength);
}

/** Whether a change only removes the slashes that start a line. */
function uncomments(change: Change, before: string): boolean {
    const indentation = before.slice(change.rangeOffset - change.range.start.character, change.rangeOffset);
    return change.text === "" && /^\/\/ ?$/.test(removedBy(change, before)) && indentation.trim() === "";
}

/** Where `changes` have uncommented a `//@` line, comments all their lines out instead. */
async function switchOff(editor: vscode.TextEditor, changes: readonly Change[], before: string): Promise<void> {
    const breaksMarker = changes.some((change) => before.startsWith("//@", change.rangeOffset));
    if (!breaksMarker || !changes.every((change) => uncomments(change, before))) return;
    await editor.edit(
        (edit) => {
            for (const change of changes) edit.insert(change.range.start, `// ${removedBy(change, before)}`);
        },
        { undoStopBefore: false, undoStopAfter: true },
    );
}

/** Makes "Toggle Line Comment" switch `//@` lines off. It switches them on again by itself. */
export function registerComments(context: vscode.ExtensionContext): void {
    // An event does not say what it has removed.
    const texts = new WeakMap<vscode.TextDocument, string>();
    const remember = (document: vscode.TextDocument) => {
        if (document.languageId === "cgis") texts.set(document, document.getText());
        else texts.delete(document);
    };
    vscode.workspace.textDocuments.forEach(remember);
    context.subscriptions.push(
        vscode.workspace.onDidOpenTextDocument(remember),
        vscode.workspace.onDidChangeTextDocument(({ document, contentChanges, reason }) => {
            const before = texts.get(document);
            remember(document);
            const editor = vscode.window.activeTextEditor;
            const isUndoOrRedo = reason !== undefined;
            if (before === undefined || isUndoOrRedo || editor?.document !== document) return;
            void switchOff(editor, contentChanges, before);
        }),
    );
}

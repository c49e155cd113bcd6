// The generated WGSL, as a read-only document that follows the cursor and edits.
import { posix } from "node:path";
import * as vscode from "vscode";
import { reporting } from "./messages";
import { reason } from "./panels/messages";
import type { Server } from "./server";

/** The scheme of the documents, and their language where no extension has one for WGSL. */
const SCHEME = "cgis-wgsl";

/** How long the cursor rests before the document follows, in milliseconds. */
const DELAY = 200;

const NO_KERNEL = "There is no kernel at the cursor. Put it in a procedure that CONTROL calls, or on the call.";

/** The address of the one document that belongs to a source. */
function viewOf(source: vscode.Uri): vscode.Uri {
    return vscode.Uri.from({ scheme: SCHEME, path: `${posix.parse(source.path).name}.wgsl`, query: source.toString() });
}

class Shaders implements vscode.TextDocumentContentProvider, vscode.Disposable {
    private readonly changed = new vscode.EventEmitter<vscode.Uri>();
    /** The text of each open document, by its source. */
    private readonly texts = new Map<string, string>();
    private timer: NodeJS.Timeout | undefined;

    readonly onDidChange = this.changed.event;

    constructor(private readonly server: Server) {}

    provideTextDocumentContent(view: vscode.Uri): string {
        const text = this.texts.get(view.query) ?? `// ${NO_KERNEL}\n`;
        this.texts.set(view.query, text);
        return text;
    }

    /** Opens the kernel at the cursor beside the source. */
    async show(editor: vscode.TextEditor): Promise<void> {
        if (!(await this.load(editor))) return void vscode.window.showInformationMessage(NO_KERNEL);
        const document = await vscode.workspace.openTextDocument(viewOf(editor.document.uri));
        await vscode.window.showTextDocument(document, { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true });
    }

    /** Brings the source's document up to date soon, if it is open. Outside a kernel it keeps the last one. */
    follow(editor: vscode.TextEditor | undefined): void {
        if (!editor || !this.texts.has(editor.document.uri.toString())) return;
        clearTimeout(this.timer);
        this.timer = setTimeout(() => {
            this.load(editor).catch((error: unknown) => {
                this.set(editor.document.uri, `${reason(error).replace(/^/gm, "// ")}\n`);
            });
        }, DELAY);
    }

    /** Stops following for a document that was closed. */
    forget({ uri, isClosed }: vscode.TextDocument): void {
        // A change of language closes a document too, but only in name.
        if (uri.scheme === SCHEME && isClosed) this.texts.delete(uri.query);
    }

    dispose(): void {
        clearTimeout(this.timer);
        this.changed.dispose();
    }

    /** Says whether there is a kernel at the cursor. */
    private async load({ document, selection }: vscode.TextEditor): Promise<boolean> {
        const { line, character } = selection.active;
        const argument = { uri: document.uri.toString(), position: { line, character } };
        const kernel = await this.server.execute<{ name: string; wgsl: string } | null>("cgis.wgsl", argument);
        if (kernel) this.set(document.uri, `// The kernel ${kernel.name}\n${kernel.wgsl}`);
        return kernel !== null;
    }

    private set(source: vscode.Uri, text: string): void {
        this.texts.set(source.toString(), text);
        this.changed.fire(viewOf(source));
    }
}

/** Registers the documents and their command. */
export function registerWgsl(context: vscode.ExtensionContext, server: Server): void {
    const shaders = new Shaders(server);
    context.subscriptions.push(
        shaders,
        vscode.workspace.registerTextDocumentContentProvider(SCHEME, shaders),
        vscode.workspace.onDidOpenTextDocument((document) => {
            if (document.uri.scheme !== SCHEME || document.languageId !== "plaintext") return;
            void vscode.languages.setTextDocumentLanguage(document, SCHEME);
        }),
        vscode.workspace.onDidCloseTextDocument((document) => shaders.forget(document)),
        vscode.workspace.onDidChangeTextDocument(({ document }) => {
            if (document.languageId === "cgis") shaders.follow(vscode.window.activeTextEditor);
        }),
        vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => shaders.follow(textEditor)),
        vscode.commands.registerCommand("cgis.showWgsl", async () => {
            const editor = vscode.window.activeTextEditor;
            if (editor) await reporting(() => shaders.show(editor));
        }),
    );
}

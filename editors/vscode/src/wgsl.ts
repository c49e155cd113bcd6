// The generated WGSL, as a read-only document that follows the cursor and edits.
import { posix } from "node:path";
import * as vscode from "vscode";
import { showingErrors } from "./notifications";
import { latest } from "./panels/latest";
import { reason } from "./panels/messages";
import type { Shader } from "./panels/protocol";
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

function commented(message: string): string {
    return `${message.replace(/^/gm, "// ")}\n`;
}

/** Where the text at `offset` stands after an edit. */
function shifted(offset: number, changes: readonly vscode.TextDocumentContentChangeEvent[]): number {
    for (const { rangeOffset, rangeLength, text } of changes) {
        if (rangeOffset + rangeLength < offset) offset += text.length - rangeLength;
        else offset = Math.min(offset, rangeOffset);
    }
    return offset;
}

/** An open document of WGSL. */
interface ShaderDocument {
    text: string;
    /** The offset in the source at which its kernel was found. It serves while the cursor is in no kernel. */
    anchor?: number;
}

class Shaders implements vscode.TextDocumentContentProvider, vscode.Disposable {
    private readonly changed = new vscode.EventEmitter<vscode.Uri>();
    /** By source. */
    private readonly shaders = new Map<string, ShaderDocument>();
    private timer: NodeJS.Timeout | undefined;

    readonly onDidChange = this.changed.event;

    constructor(private readonly server: Server) {}

    provideTextDocumentContent(view: vscode.Uri): string {
        const shader = this.shaders.get(view.query) ?? { text: commented(NO_KERNEL) };
        this.shaders.set(view.query, shader);
        return shader.text;
    }

    /** Opens the kernel at the cursor beside the source. */
    async show({ document, selection }: vscode.TextEditor): Promise<void> {
        const anchor = document.offsetAt(selection.active);
        const text = await this.kernelAt(document, anchor);
        if (text === undefined) return void vscode.window.showInformationMessage(NO_KERNEL);
        const view = viewOf(document.uri);
        this.shaders.set(view.query, { text, anchor });
        this.changed.fire(view);
        await vscode.window.showTextDocument(view, { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true });
    }

    /** Brings all open documents up to date soon. An edit in one file may change the kernels of another. */
    follow(): void {
        clearTimeout(this.timer);
        if (this.shaders.size > 0) this.timer = setTimeout(() => void this.renewAll(), DELAY);
    }

    noteEdit({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
        const shader = this.shaders.get(document.uri.toString());
        if (shader?.anchor !== undefined) shader.anchor = shifted(shader.anchor, contentChanges);
        this.follow();
    }

    /** Stops following for a document that was closed. */
    forget({ uri, isClosed }: vscode.TextDocument): void {
        // A change of language closes a document too, but only in name.
        if (uri.scheme === SCHEME && isClosed) this.shaders.delete(uri.query);
    }

    dispose(): void {
        clearTimeout(this.timer);
        this.changed.dispose();
    }

    private readonly renewAll = latest(async () => {
        for (const source of vscode.workspace.textDocuments) {
            const shader = this.shaders.get(source.uri.toString());
            if (!shader) continue;
            shader.text = await this.renew(source, shader).catch((error: unknown) => commented(reason(error)));
            this.changed.fire(viewOf(source.uri));
        }
    });

    /** The kernel at the cursor, or else the one from before, as it is now. */
    private async renew(source: vscode.TextDocument, shader: ShaderDocument): Promise<string> {
        const editor = vscode.window.activeTextEditor;
        if (editor?.document === source) {
            const { version } = source;
            const cursor = source.offsetAt(editor.selection.active);
            const text = await this.kernelAt(source, cursor);
            if (text !== undefined && version === source.version) shader.anchor = cursor;
            if (text !== undefined) return text;
        }
        const text = shader.anchor === undefined ? undefined : await this.kernelAt(source, shader.anchor);
        return text ?? commented(NO_KERNEL);
    }

    private async kernelAt(source: vscode.TextDocument, offset: number): Promise<string | undefined> {
        const { line, character } = source.positionAt(offset);
        const argument = { uri: source.uri.toString(), position: { line, character } };
        const kernel = await this.server.execute<Shader | null>("cgis.wgsl", argument);
        return kernel ? `// The kernel ${kernel.name}\n${kernel.wgsl}` : undefined;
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
        vscode.workspace.onDidChangeTextDocument((change) => {
            if (change.document.languageId === "cgis") shaders.noteEdit(change);
        }),
        vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => {
            if (textEditor.document.languageId === "cgis") shaders.follow();
        }),
        vscode.workspace.onDidChangeConfiguration((change) => {
            if (change.affectsConfiguration("cgis")) shaders.follow();
        }),
        server.onDidReset(() => shaders.follow()),
        vscode.commands.registerCommand("cgis.showWgsl", async () => {
            const editor = vscode.window.activeTextEditor;
            if (editor) await showingErrors(() => shaders.show(editor));
        }),
    );
}

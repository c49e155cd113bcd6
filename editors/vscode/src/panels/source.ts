import * as vscode from "vscode";

/** How long typing must pause before the panels follow it, in milliseconds. */
const TYPING_PAUSE = 150;

/** The program that the panels are about: the CGiS file that was active last. */
export class Source implements vscode.Disposable {
    document: vscode.TextDocument | undefined;
    /** The editor group that shows it. */
    private column = vscode.ViewColumn.One;

    private readonly changed = new vscode.EventEmitter<void>();
    /** Fires when it is another file, or when any CGiS text has changed, since the program may include that. */
    readonly onDidChange = this.changed.event;

    private timer: NodeJS.Timeout | undefined;
    private readonly listeners = [
        vscode.window.onDidChangeActiveTextEditor((editor) => this.follow(editor)),
        vscode.workspace.onDidOpenTextDocument(() => this.follow(vscode.window.activeTextEditor)),
        vscode.workspace.onDidChangeTextDocument(({ document }) => {
            if (document.languageId === "cgis") this.announce();
        }),
        vscode.workspace.onDidCloseTextDocument((document) => {
            if (document !== this.document) return;
            this.document = undefined;
            this.announce();
        }),
    ];

    constructor() {
        for (const editor of [...vscode.window.visibleTextEditors, vscode.window.activeTextEditor]) this.follow(editor);
    }

    /** The editor group after the program's. `Beside` alone would open one more whenever a panel has the focus. */
    get beside(): vscode.ViewColumn {
        const next = vscode.window.tabGroups.all.find(({ viewColumn }) => viewColumn > this.column);
        return next?.viewColumn ?? vscode.ViewColumn.Beside;
    }

    /** Puts the cursor at a place in the program or a file that it includes. */
    async reveal(uri: vscode.Uri, place: (document: vscode.TextDocument) => vscode.Position): Promise<void> {
        const document = await vscode.workspace.openTextDocument(uri);
        const position = place(document);
        const visible = vscode.window.visibleTextEditors.find((editor) => editor.document === document);
        const viewColumn = visible?.viewColumn ?? this.column;
        await vscode.window.showTextDocument(document, { viewColumn, selection: new vscode.Range(position, position) });
    }

    dispose(): void {
        clearTimeout(this.timer);
        vscode.Disposable.from(this.changed, ...this.listeners).dispose();
    }

    private follow(editor: vscode.TextEditor | undefined): void {
        if (editor?.document.languageId !== "cgis") return;
        this.column = editor.viewColumn ?? this.column;
        if (editor.document === this.document) return;
        this.document = editor.document;
        this.announce();
    }

    private announce(): void {
        clearTimeout(this.timer);
        this.timer = setTimeout(() => this.changed.fire(), TYPING_PAUSE);
    }
}

/** The last part of a document's path. */
export function fileName(uri: vscode.Uri): string {
    return uri.path.slice(uri.path.lastIndexOf("/") + 1);
}

import * as vscode from "vscode";
import { describeProgram } from "./runs";
import { normalized, type Server } from "./server";

/** How long typing must pause before the panels follow it, in milliseconds. */
const TYPING_PAUSE = 150;

/** Whether a document is a whole program, and no fragment. */
export function isProgram({ languageId, uri }: vscode.TextDocument): boolean {
    return languageId === "cgis" && !uri.path.endsWith(".cgish");
}

/** The program that the panels and commands are about: that of the CGiS file that was active last. */
export class Source implements vscode.Disposable {
    /** That file, which may be a fragment. */
    document: vscode.TextDocument | undefined;
    private lastProgram: vscode.TextDocument | undefined;
    /** The editor group that shows it. */
    private column = vscode.ViewColumn.One;

    private readonly changed = new vscode.EventEmitter<void>();
    /** Fires when it is another file, or when anything that the program may import or read may have changed. */
    readonly onDidChange = this.changed.event;

    private timer: NodeJS.Timeout | undefined;
    private readonly watcher = vscode.workspace.createFileSystemWatcher("**/*");
    private readonly listeners = [
        vscode.window.onDidChangeActiveTextEditor((editor) => this.follow(editor)),
        vscode.workspace.onDidOpenTextDocument(() => this.follow(vscode.window.activeTextEditor)),
        vscode.workspace.onDidChangeTextDocument(({ document }) => {
            if (document.languageId === "cgis") this.announce();
        }),
        vscode.workspace.onDidCloseTextDocument((document) => {
            if (document === this.lastProgram) this.lastProgram = undefined;
            if (document === this.document) this.document = undefined;
            this.announce();
        }),
        this.watcher.onDidChange(() => this.announceFileChange()),
        this.watcher.onDidCreate(() => this.announceFileChange()),
        this.watcher.onDidDelete(() => this.announceFileChange()),
        // The watcher sees only the workspace. Files elsewhere are saved here, or while another window has the focus.
        vscode.workspace.onDidSaveTextDocument(() => this.announce()),
        vscode.window.onDidChangeWindowState(() => this.announce()),
    ];

    constructor(private readonly server: Server) {
        for (const editor of [...vscode.window.visibleTextEditors, vscode.window.activeTextEditor]) this.follow(editor);
    }

    /** The program of a file. For a fragment, the one that was active last comes first among those that import it. */
    async program(file = this.document?.uri): Promise<vscode.Uri | undefined> {
        if (!file?.path.endsWith(".cgish")) return file;
        const last = this.lastProgram?.uri;
        const files = last && (await describeProgram(this.server, last))?.files;
        if (files?.map(normalized).includes(file.toString())) return last;
        const importer = await describeProgram(this.server, file);
        // The server runs only what is open, for which a document needs no tab.
        return importer ? (await vscode.workspace.openTextDocument(vscode.Uri.parse(importer.uri))).uri : undefined;
    }

    /** The same for a command, which fails without a program. */
    async requireProgram(file = this.document?.uri): Promise<vscode.Uri> {
        const program = await this.program(file);
        if (program) return program;
        throw new Error(file ? `No program imports ${fileName(file)}.` : "Open a .cgis file first.");
    }

    /** Makes an open program the one in question, until another editor becomes active. */
    select(uri: vscode.Uri): void {
        const program = vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
        if (program) this.take(program);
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
        vscode.Disposable.from(this.changed, this.watcher, ...this.listeners).dispose();
    }

    private follow(editor: vscode.TextEditor | undefined): void {
        if (editor?.document.languageId !== "cgis") return;
        this.column = editor.viewColumn ?? this.column;
        this.take(editor.document);
    }

    private take(document: vscode.TextDocument): void {
        if (document === this.document) return;
        this.document = document;
        if (isProgram(document)) this.lastProgram = document;
        this.announce();
    }

    /** A build that writes files all the time must not put the announcement off for ever. */
    private announceFileChange(): void {
        if (!this.timer) this.announce();
    }

    private announce(): void {
        clearTimeout(this.timer);
        this.timer = setTimeout(() => {
            this.timer = undefined;
            this.changed.fire();
        }, TYPING_PAUSE);
    }
}

/** The last part of a document's path. */
export function fileName(uri: vscode.Uri): string {
    return uri.path.slice(uri.path.lastIndexOf("/") + 1);
}

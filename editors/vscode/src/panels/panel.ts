// What the three panels share: a webview that follows the program, and the messages to and from its page.
import { randomBytes } from "node:crypto";
import * as vscode from "vscode";
import { withoutLinks, wasCancelled } from "../notifications";
import { fileName, type Source } from "../source";
import { latest } from "./latest";
import { type FromPage, isFromPage, type Notice, reason, type ToPage, type View } from "./messages";
import type { Place } from "./parts";

/** What makes one panel differ from the others. */
export interface Content<State> {
    /** What to show for a program. */
    view(uri: vscode.Uri): Promise<View<State>>;
    /** Acts on a message from the page. What it returns answers a message that has an `id`. */
    receive(message: FromPage, uri: vscode.Uri): Promise<unknown>;
}

const NO_PROGRAM = { title: "No CGiS program is open", advice: "Open a .cgis file, and this panel follows it." };

/** A page beside the source, drawn by the script of its name in dist/webview. */
export class Panel<State> implements vscode.Disposable {
    private panel: vscode.WebviewPanel | undefined;
    /** The program on the page. */
    shown: vscode.Uri | undefined;
    /** The files that the page was told of. It may open no others. */
    private mentioned = new Set<unknown>();

    private readonly refreshed = new vscode.EventEmitter<void>();
    /** Fires when the page has been sent its content. */
    readonly onDidRefresh = this.refreshed.event;
    private readonly closed = new vscode.EventEmitter<void>();
    readonly onDidClose = this.closed.event;

    private readonly restorer: vscode.Disposable;

    constructor(
        private readonly title: "Packing" | "Profile" | "Results",
        private readonly extension: vscode.Uri,
        private readonly source: Source,
        private readonly content: Content<State>,
    ) {
        this.restorer = vscode.window.registerWebviewPanelSerializer(this.viewType, {
            deserializeWebviewPanel: (panel) => {
                this.adopt(panel);
                return Promise.resolve();
            },
        });
    }

    private get viewType(): string {
        return `cgis.${this.title.toLowerCase()}`;
    }

    get isOpen(): boolean {
        return this.panel !== undefined;
    }

    get isVisible(): boolean {
        return this.panel?.visible ?? false;
    }

    /** Opens it or brings it forward; the focus stays where it is. */
    show(): void {
        if (this.panel) {
            this.panel.reveal(undefined, true);
            return;
        }
        // A tab that was hidden during a reload has no panel until it is clicked. The new one takes its place.
        const dormant = vscode.window.tabGroups.all
            .flatMap((group) => group.tabs)
            .filter(({ input }) => input instanceof vscode.TabInputWebview && input.viewType.endsWith(this.viewType));
        const place = { viewColumn: dormant[0]?.group.viewColumn ?? this.source.beside, preserveFocus: true };
        const options = { retainContextWhenHidden: true };
        this.adopt(vscode.window.createWebviewPanel(this.viewType, `CGiS ${this.title}`, place, options));
        if (dormant.length > 0) void vscode.window.tabGroups.close(dormant, true);
    }

    /** Fills a new tab, or one from before a reload. A hidden one of those arrives late, and may be one too many. */
    private adopt(panel: vscode.WebviewPanel): void {
        if (this.panel) {
            panel.dispose();
            return;
        }
        const folder = vscode.Uri.joinPath(this.extension, "dist", "webview");
        panel.webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [folder] };
        panel.onDidDispose(() => {
            this.panel = undefined;
            this.shown = undefined;
            this.closed.fire();
        });
        panel.onDidChangeViewState(() => void this.refresh());
        panel.webview.onDidReceiveMessage((message: unknown) => {
            if (isFromPage(message)) void this.answer(message);
        });
        panel.webview.html = html(panel.webview, folder, this.title);
        this.panel = panel;
    }

    /** Asks for the content again, if anybody can see it. */
    readonly refresh = latest(async () => {
        if (!this.isVisible) return;
        const { uri, view } = await this.load();
        this.shown = uri;
        this.mentioned = new Set(urisIn(view));
        this.post(view);
        this.refreshed.fire();
    });

    post(message: ToPage<State>): void {
        void this.panel?.webview.postMessage(message);
    }

    dispose(): void {
        // The tab stays, so that it comes back after a reload.
        vscode.Disposable.from(this.restorer, this.refreshed, this.closed).dispose();
    }

    private async load(): Promise<{ uri?: vscode.Uri; view: View<State> }> {
        const instead = (notice: Notice) => ({ view: { type: "notice", notice } as const });
        const file = this.source.document?.uri;
        if (!file) return instead(NO_PROGRAM);
        try {
            const uri = await this.source.program(file);
            if (uri) return { uri, view: await this.content.view(uri) };
            return instead({ title: `No program imports ${fileName(file)}`, advice: NO_PROGRAM.advice });
        } catch (error) {
            return instead({ title: "The language server gave no answer", advice: reason(error) });
        }
    }

    private async answer(message: FromPage): Promise<void> {
        try {
            const value = await this.receive(message);
            if ("id" in message) this.post({ type: "answer", id: message.id, value });
        } catch (error) {
            if ("id" in message) this.post({ type: "answer", id: message.id, error: reason(error) });
            else if (!wasCancelled(error)) void vscode.window.showErrorMessage(withoutLinks(reason(error)));
        }
    }

    private async receive(message: FromPage): Promise<unknown> {
        if (message.type === "ready") return this.refresh();
        // What a page sent before it turned into a notice is about nothing.
        if (!this.shown && !("id" in message)) return undefined;
        if (!this.shown) throw new Error(NO_PROGRAM.title);
        if (message.type !== "reveal") return this.content.receive(message, this.shown);
        const uri = message.uri && this.mentioned.has(message.uri) ? vscode.Uri.parse(message.uri) : this.shown;
        return this.source.reveal(uri, (document) => positionOf(message, document));
    }
}

function urisIn(value: unknown): unknown[] {
    if (typeof value !== "object" || value === null) return [];
    return Object.entries(value).flatMap(([name, field]: [string, unknown]) =>
        name === "uri" ? [field] : urisIn(field),
    );
}

/** The server's columns count characters, and VS Code's count UTF-16 units. */
export function positionOf({ line, column }: Place, document: vscode.TextDocument): vscode.Position {
    const found = document.lineAt(Math.max(0, Math.min(line, document.lineCount) - 1));
    if (!column) return new vscode.Position(found.lineNumber, found.firstNonWhitespaceCharacterIndex);
    return new vscode.Position(
        found.lineNumber,
        Array.from(found.text)
            .slice(0, column - 1)
            .join("").length,
    );
}

/** The empty page. Nothing of a program is ever written into it. */
function html(webview: vscode.Webview, folder: vscode.Uri, title: string): string {
    const nonce = randomBytes(16).toString("hex");
    const address = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(folder, name)).toString();
    const own = `'nonce-${nonce}'`;
    // A plot is saved by way of an image.
    const policy = `default-src 'none'; base-uri 'none'; img-src data:; style-src ${own}; script-src ${own}`;
    return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="UTF-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>CGiS ${title}</title>
<link rel="stylesheet" nonce="${nonce}" href="${address("style.css")}">
</head>
<body>
<main id="${title.toLowerCase()}"></main>
<script nonce="${nonce}" src="${address(`${title.toLowerCase()}.js`)}"></script>
</body>
</html>`;
}

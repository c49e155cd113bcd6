// The values inside kernels: one element's beside the code, and one expression's over all elements.
import * as vscode from "vscode";
import type { Activity } from "./activity";
import { withoutLinks, showingErrors } from "./notifications";
import { latest } from "./panels/latest";
import type { RunChoice, Trace } from "./panels/protocol";
import { chooseRun, describeProgram, resultsOf, shownRun } from "./runs";
import { normalized, type Server } from "./server";
import type { Source } from "./source";

/** How long a slider or the frames must rest before the values follow them, in milliseconds. */
const FOLLOW_DELAY = 200;

/** The run, the inputs and the step whose picture is shown. */
type StepChoice = RunChoice & { step?: number };

/** The coordinates in a text such as `3, 0` or `[3, 0]`. */
function parseElement(text: string): number[] | undefined {
    const found = /^\s*[[<]?\s*(\d{1,10}(?:[\s,]+\d{1,10}){0,2})\s*[\]>]?\s*$/.exec(text);
    return found?.[1]?.split(/[\s,]+/).map(Number);
}

/** Starts traces and captures at the moment on the screen, and dims the branches that a traced element skipped. */
export class Values implements vscode.Disposable {
    private trace: Trace | undefined;
    /** The last request for a trace, as JSON. */
    private asked = "";
    /** The step that the Results panel shows, and the results that it belongs to; none for those of a play. */
    private shown: { uri: string; results: number | undefined; step: number | undefined } | undefined;

    private readonly changed = new vscode.EventEmitter<void>();
    /** Fires when the traced element, or the reason why it has no values, is another. */
    readonly onDidChange = this.changed.event;

    private readonly dimmed = vscode.window.createTextEditorDecorationType({
        opacity: "0.4",
        rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
    });
    private readonly item = vscode.window.createStatusBarItem("trace", vscode.StatusBarAlignment.Right, 102);
    private timer: NodeJS.Timeout | undefined;
    private readonly owned: { dispose(): unknown }[];

    constructor(
        private readonly server: Server,
        private readonly source: Source,
        private readonly activity: Activity,
    ) {
        this.item.name = "CGiS traced element";
        this.item.command = "cgis.endTrace";
        server.intercept("cgis.capture", (argument) => showingErrors(() => this.capture(argument)));
        this.owned = [
            this.changed,
            this.dimmed,
            this.item,
            vscode.commands.registerCommand("cgis.traceElement", () => showingErrors(() => this.askForElement())),
            vscode.commands.registerCommand("cgis.endTrace", () => showingErrors(() => this.end())),
            vscode.commands.registerCommand("cgis.captureValue", () => showingErrors(() => this.captureSelection())),
            vscode.window.onDidChangeVisibleTextEditors(() => this.dim()),
            vscode.workspace.onDidCloseTextDocument(({ uri }) => {
                if (this.traceOf(uri)) this.note(undefined);
            }),
            server.on("traced", (trace) => {
                if (trace.element) this.note(trace);
                else if (trace.uri === this.trace?.uri) this.note(undefined);
            }),
            server.on("ran", () => this.followSoon()),
            server.onDidReset(() => this.note(undefined)),
        ];
    }

    traceOf(uri: vscode.Uri): Trace | undefined {
        return this.trace?.uri === uri.toString() ? this.trace : undefined;
    }

    /** Shows an element's values beside the code, in place of any others. */
    async start(uri: vscode.Uri, element: number[]): Promise<Trace> {
        if (!this.traceOf(uri)) await this.end();
        const choice = await this.stepOf(uri);
        this.asked = JSON.stringify(choice);
        return this.server.execute("cgis.trace", { uri: uri.toString(), ...choice, element });
    }

    async end(): Promise<void> {
        if (this.trace) await this.server.execute("cgis.trace", { uri: this.trace.uri, element: null });
    }

    /** Notes the step of the picture on the screen, which is a frame of some results or else of the play. */
    noteStep(uri: vscode.Uri, results: number | undefined, step: number | undefined): void {
        this.shown = { uri: uri.toString(), results, step };
        if (results !== undefined) this.followSoon();
    }

    dispose(): void {
        clearTimeout(this.timer);
        vscode.Disposable.from(...this.owned).dispose();
    }

    private async stepOf(uri: vscode.Uri): Promise<StepChoice> {
        const play = this.activity.playOf(uri);
        const results = play ? null : await resultsOf(this.server, uri);
        const wanted = shownRun(play, results);
        const isShown = this.shown?.uri === uri.toString() && this.shown.results === results?.id;
        const step = isShown ? this.shown?.step : undefined;
        return { ...(await chooseRun(this.server, uri, wanted)), step };
    }

    private followSoon(): void {
        clearTimeout(this.timer);
        if (this.trace) this.timer = setTimeout(() => void showingErrors(this.follow), FOLLOW_DELAY);
    }

    /** Traces again if another step is shown. The server itself follows edits, and a play. */
    private readonly follow = latest(async () => {
        if (!this.trace) return;
        const uri = vscode.Uri.parse(this.trace.uri);
        if (this.activity.playOf(uri) || JSON.stringify(await this.stepOf(uri)) === this.asked) return;
        const element = this.traceOf(uri)?.element;
        if (element) await this.start(uri, element);
    });

    private async askForElement(): Promise<void> {
        const uri = await this.source.requireProgram();
        const text = await vscode.window.showInputBox({
            prompt: "The position of the element whose values are to stand beside the code",
            placeHolder: "x, y",
            value: this.traceOf(uri)?.element?.join(", "),
            validateInput: (typed) => (parseElement(typed) ? undefined : "Give up to three indices, as in 3, 0."),
        });
        const element = parseElement(text ?? "");
        if (!element) return;
        const { message } = await this.start(uri, element);
        if (message) void vscode.window.showInformationMessage(withoutLinks(message));
    }

    private async captureSelection(): Promise<void> {
        const editor = vscode.window.activeTextEditor;
        if (!editor) return;
        const { document, selection } = editor;
        const word = selection.isEmpty ? document.getWordRangeAtPosition(selection.active) : undefined;
        const plain = ({ line, character }: vscode.Position) => ({ line, character });
        const { start, end } = word ?? selection;
        await this.capture({ uri: document.uri.toString(), range: { start: plain(start), end: plain(end) } });
    }

    private async capture(argument: { uri: string; range?: unknown }): Promise<void> {
        const program = await describeProgram(this.server, vscode.Uri.parse(argument.uri));
        const choice = program && (await this.stepOf(vscode.Uri.parse(program.uri)));
        await this.server.execute("cgis.capture", { ...argument, ...choice });
    }

    private note(trace: Trace | undefined): void {
        const key = (it: Trace | undefined) => JSON.stringify([it?.uri, it?.element, it?.message]);
        const isNew = key(trace) !== key(this.trace);
        this.trace = trace;
        this.dim();
        if (!isNew) return;
        void vscode.commands.executeCommand("setContext", "cgis.tracing", trace !== undefined);
        if (trace?.element) {
            this.item.text = `$(${trace.message ? "warning" : "eye"}) Values at [${trace.element.join(", ")}]`;
            this.item.tooltip = trace.message ?? "Hide the values";
            this.item.show();
        } else this.item.hide();
        this.changed.fire();
    }

    private dim(): void {
        for (const editor of vscode.window.visibleTextEditors) {
            if (editor.document.languageId !== "cgis") continue;
            const here = this.trace?.skipped.filter(({ uri }) => normalized(uri) === editor.document.uri.toString());
            const ranges = here?.map(
                ({ range: { start, end } }) => new vscode.Range(start.line, start.character, end.line, end.character),
            );
            editor.setDecorations(this.dimmed, ranges ?? []);
        }
    }
}

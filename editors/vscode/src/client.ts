// The language server's life.
import { homedir } from "node:os";
import * as vscode from "vscode";
import {
    LanguageClient,
    MessageType,
    RevealOutputChannelOn,
    ShowMessageNotification,
    State,
} from "vscode-languageclient/node";
import { withDebugLenses } from "./debug";
import { findServer } from "./executable";
import { withoutLinks } from "./notifications";
import type { Notifications } from "./panels/parts";
import { normalized, type Server } from "./server";

/** Where the server is in its life. */
export type Health = "starting" | "running" | "stopped";

const HEALTH: Record<State, Health> = {
    [State.Starting]: "starting",
    [State.Running]: "running",
    [State.Stopped]: "stopped",
};

const NOTIFICATIONS: (keyof Notifications)[] = ["ran", "running", "play", "traced", "captured"];

/** A run's lens grows by its time and its device, and would push Play out of a narrow editor. */
function playFirst(lenses: vscode.CodeLens[]): vscode.CodeLens[] {
    const rank = (lens: vscode.CodeLens) => (lens.command?.command === "cgis.play" ? 0 : 1);
    return lenses.toSorted((a, b) => rank(a) - rank(b));
}

/** Starts and stops the server, and passes commands to it. */
export class Client implements Server {
    private readonly notified = new vscode.EventEmitter<{ name: keyof Notifications; params: unknown }>();
    private readonly interceptors = new Map<string, (argument: { uri: string }) => unknown>();
    private readonly reset = new vscode.EventEmitter<void>();
    private readonly healthChanged = new vscode.EventEmitter<void>();
    private readonly output = vscode.window.createOutputChannel("CGiS");
    private client: LanguageClient | undefined;
    /** The last start or stop. The next one waits for it. */
    private settled = Promise.resolve();

    readonly onDidReset = this.reset.event;
    readonly onDidChangeHealth = this.healthChanged.event;
    health: Health = "starting";

    constructor(private readonly context: vscode.ExtensionContext) {
        context.subscriptions.push(this.notified, this.reset, this.healthChanged, this.output);
    }

    async execute<T>(command: string, argument: unknown): Promise<T> {
        await this.settled;
        if (this.client === undefined || this.health === "stopped") {
            throw new Error('The CGiS server is not running. Start it with the command "CGiS: Restart server".');
        }
        const request = { command, arguments: argument === undefined ? [] : [argument] };
        return this.client.sendRequest<T>("workspace/executeCommand", request);
    }

    on<Name extends keyof Notifications>(
        wanted: Name,
        listener: (params: Notifications[Name]) => void,
    ): vscode.Disposable {
        return this.notified.event(({ name, params }) => {
            if (name === wanted) listener(params as Notifications[Name]);
        });
    }

    intercept(command: string, handler: (argument: { uri: string }) => unknown): void {
        this.interceptors.set(command, handler);
    }

    /** Ends the server, if there is one. */
    stop(): Promise<void> {
        return this.enqueue(async () => {
            const old = this.client;
            this.client = undefined;
            await old?.dispose();
        });
    }

    /** Starts a server in place of the present one. */
    restart(): Promise<void> {
        void this.stop();
        return this.enqueue(async () => {
            this.setHealth("starting");
            const command = await findServer(this.context);
            if (command === undefined) {
                this.setHealth("stopped");
            } else {
                this.client = this.connect(command);
                await this.client.start();
            }
        });
    }

    private enqueue(step: () => Promise<void>): Promise<void> {
        // The language client has already told the user of a failed start.
        this.settled = this.settled.then(step).catch((error: unknown) => this.output.appendLine(String(error)));
        return this.settled;
    }

    private setHealth(health: Health): void {
        this.health = health;
        this.healthChanged.fire();
        if (health !== "starting") this.reset.fire();
    }

    private connect(command: string): LanguageClient {
        const client = new LanguageClient(
            "cgis",
            "CGiS",
            // Windows looks for a program in the working folder first, so that must not be the workspace.
            { command, args: ["lsp"], options: { cwd: homedir() } },
            {
                documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "cgis" })),
                initializationOptions: () => ({
                    ...vscode.workspace.getConfiguration().get<object>("cgis"),
                    trusted: vscode.workspace.isTrusted,
                    drawsFrames: true,
                }),
                middleware: {
                    provideCodeLenses: async (document, token, next) =>
                        withDebugLenses(document, playFirst((await next(document, token)) ?? [])),
                    executeCommand: (name, values: { uri: string }[], next): unknown => {
                        const handler = this.interceptors.get(name);
                        return handler && values[0] ? handler(values[0]) : next(name, values);
                    },
                },
                outputChannel: this.output,
                // A message that a restart cuts off is only logged. Crashes and failed commands are still shown.
                revealOutputChannelOn: RevealOutputChannelOn.Never,
            },
        );
        for (const name of NOTIFICATIONS) {
            client.onNotification(`$/cgis/${name}`, (params: { uri: string }) =>
                this.notified.fire({ name, params: { ...params, uri: normalized(params.uri) } }),
            );
        }
        client.onNotification(ShowMessageNotification.type, ({ type, message }) => {
            if (type === MessageType.Error) void vscode.window.showErrorMessage(withoutLinks(message));
            else if (type === MessageType.Warning) void vscode.window.showWarningMessage(withoutLinks(message));
            else void vscode.window.showInformationMessage(withoutLinks(message));
        });
        client.onDidChangeState(({ newState }) => {
            if (client === this.client) this.setHealth(HEALTH[newState]);
        });
        return client;
    }
}

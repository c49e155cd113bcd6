// Drives real VS Code (code-server, in Chromium) with the built package installed.
import assert from "node:assert/strict";
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, type FrameLocator, type Locator, type Page } from "playwright-core";

/** How long anything may take to appear, in milliseconds. */
const PATIENCE = 60_000;

/** The colour themes, by their settings' values. */
const THEMES = { dark: "Default Dark Modern", light: "Default Light Modern", contrast: "Default High Contrast" };

/** One of the kinds of colour theme. */
export type Theme = keyof typeof THEMES;

/** Settings that keep the window still and free of greetings. */
const QUIET = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.tips.enabled": false,
    "workbench.reduceMotion": "on",
    "chat.disableAIFeatures": true,
    "editor.minimap.enabled": false,
    "extensions.ignoreRecommendations": true,
    "files.autoSave": "off",
    "git.enabled": false,
    "security.workspace.trust.startupPrompt": "never",
};

/** Settings for pictures of the editor, which leave out all that distracts. */
export const PLAIN = {
    "breadcrumbs.enabled": false,
    "cgis.inlayHints.flows": false,
    "cgis.inlayHints.types": false,
    "cgis.openResults": false,
    "editor.fontFamily": "'JetBrains Mono', monospace",
    "editor.fontSize": 13,
    "editor.lineHeight": 20,
    "editor.glyphMargin": false,
    "editor.lightbulb.enabled": "off",
    "editor.occurrencesHighlight": "off",
    "editor.renderLineHighlight": "none",
    "editor.scrollBeyondLastLine": false,
    "editor.stickyScroll.enabled": false,
    "workbench.activityBar.location": "hidden",
};

/** What to start an editor with. */
export interface Options {
    /** The workspace's files, by relative path. The first is opened. */
    files: Record<string, string>;
    /** The user's settings. Programs run on the CPU unless these say otherwise. */
    settings?: Record<string, unknown>;
    theme?: Theme;
    /** `false` starts in Restricted Mode. */
    trusted?: boolean;
    viewport?: { width: number; height: number };
    /** Device pixels for each CSS pixel. */
    scale?: number;
}

/** Repeats `check` until it no longer throws, and returns its value. */
export async function eventually<T>(check: () => Promise<T> | T): Promise<T> {
    const deadline = Date.now() + PATIENCE;
    for (;;) {
        try {
            return await check();
        } catch (error) {
            if (Date.now() > deadline) throw error;
            await sleep(100);
        }
    }
}

/** The text of all that a locator finds, with the editor's no-break spaces made plain. */
export async function textOf(locator: Locator): Promise<string> {
    return (await locator.allTextContents()).join("\n").replaceAll("\u00a0", " ");
}

/** Waits until all that a locator finds has matching text. */
export function reads(locator: Locator, words: RegExp): Promise<void> {
    return eventually(async () => assert.match(await textOf(locator), words));
}

function write(path: string, text: string): void {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
}

function findChromium(): string {
    const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
    const found = process.env.CGIS_TEST_CHROMIUM ?? onPath.find((path) => existsSync(path));
    if (found === undefined) throw new Error("no chromium on PATH: install it, or set CGIS_TEST_CHROMIUM");
    return found;
}

/** Installs the package below `root`, and starts code-server on a free port. */
function startCodeServer(root: string, trusted: boolean): ChildProcess {
    const cache = process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache");
    const prefix = process.env.CGIS_TEST_CODE_SERVER ?? join(cache, "cgis", "code-server");
    const node = join(prefix, "bin", "node");
    const vsix = resolve(process.env.CGIS_VSIX ?? "cgis.vsix");
    if (!existsSync(node)) throw new Error(`no code-server in ${prefix}: scripts/test-vscode installs it`);
    if (!existsSync(vsix)) throw new Error(`no ${vsix}: \`npm run package\` builds it`);
    const common = [
        join(prefix, "share/code-server/out/node/entry.js"),
        ...["--config", join(root, "config.yaml")],
        ...["--user-data-dir", join(root, "user"), "--extensions-dir", join(root, "extensions")],
        ...["--disable-telemetry", "--disable-update-check"],
    ];
    const homes = { XDG_CACHE_HOME: join(root, "cache"), XDG_DATA_HOME: join(root, "data") };
    const env = { ...process.env, ...homes, EXTENSIONS_GALLERY: "{}" };
    execFileSync(node, [...common, "--install-extension", vsix], { env });
    const serve = ["--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-proxy"];
    if (trusted) serve.push("--disable-workspace-trust");
    const server = spawn(node, [...common, ...serve], { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
    process.once("exit", () => kill(server));
    return server;
}

/** Ends code-server and all that it started. Says whether it still ran. */
function kill(server: ChildProcess): boolean {
    if (server.pid === undefined || (server.exitCode ?? server.signalCode) !== null) return false;
    return process.kill(-server.pid, "SIGKILL");
}

/** The host and port on which code-server says that it listens. */
async function addressOf(server: ChildProcess): Promise<string> {
    for await (const line of server.stdout ? createInterface(server.stdout) : []) {
        const address = /listening on http:\/\/([\d.:]+)/.exec(line)?.[1];
        if (address === undefined) continue;
        setImmediate(() => server.stdout?.resume());
        return address;
    }
    throw new Error("code-server ended before it listened");
}

/** A window of VS Code on a workspace of its own. */
export class Editor {
    private constructor(
        readonly page: Page,
        /** The workspace's folder. */
        readonly folder: string,
        /** Changes some of the user's settings. */
        readonly configure: (settings: Record<string, unknown>) => void,
        /** Ends the browser and the server, and removes their files. */
        readonly close: () => Promise<void>,
    ) {}

    /** Starts one, and waits until it shows the first file. */
    static async start(options: Options): Promise<Editor> {
        const root = mkdtempSync(join(tmpdir(), "cgis-vscode-"));
        const folder = join(root, "programs");
        for (const [name, text] of Object.entries(options.files)) write(join(folder, name), text);
        const settings = { ...QUIET, "cgis.backend": "cpu", "workbench.colorTheme": THEMES[options.theme ?? "dark"] };
        write(join(root, "user/User/settings.json"), JSON.stringify(settings));
        // code-server notices changes to the machine's settings, but not to the user's.
        const changed = {};
        const configure = (changes: Record<string, unknown>) =>
            write(join(root, "user/Machine/settings.json"), JSON.stringify(Object.assign(changed, changes)));
        configure(options.settings ?? {});

        const browser = await chromium.launch({
            executablePath: findChromium(),
            args: ["--disable-gpu", "--disable-quic"],
        });
        let server: ChildProcess | undefined;
        const close = async () => {
            await browser.close();
            if (server && kill(server)) await once(server, "exit");
            rmSync(root, { recursive: true, force: true, maxRetries: 5 });
        };
        try {
            server = startCodeServer(root, options.trusted ?? true);
            const address = await addressOf(server);
            const viewport = options.viewport ?? { width: 1440, height: 900 };
            const page = await browser.newPage({ viewport, deviceScaleFactor: options.scale ?? 1 });
            page.setDefaultTimeout(PATIENCE);
            const first = `vscode-remote://${address}${join(folder, Object.keys(options.files)[0] ?? "")}`;
            const query = new URLSearchParams({ folder, payload: JSON.stringify([["openFile", first]]) });
            await page.goto(`http://${address}/?${query.toString()}`);
            await page.locator(".editor-instance .view-line").first().waitFor();
            return new Editor(page, folder, configure, close);
        } catch (error) {
            await close();
            throw error;
        }
    }

    /** Chooses the first row with this text from the list that is open. */
    async pick(text: string): Promise<void> {
        await this.page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first().click();
    }

    /** Types into the quick-open box, and chooses the row with this label. */
    private async quickOpen(prefix: string, label: string): Promise<void> {
        const input = this.page.locator(".quick-input-box input");
        const row = this.page.locator(".quick-input-list .label-name").getByText(label, { exact: true }).first();
        // The list is made once, so a command or file that arrives later needs another try.
        await eventually(async () => {
            await this.page.keyboard.press("F1");
            await input.fill(prefix + label, { timeout: 3000 });
            await row.click({ timeout: 3000 });
        });
    }

    /** Runs a command by its whole title in the palette, such as "CGiS: Show packing". */
    async command(title: string): Promise<void> {
        await this.quickOpen(">", title);
    }

    /** Opens a file of the workspace by its name, in the active group. */
    async open(name: string): Promise<void> {
        await this.quickOpen("", name);
        await this.page.locator(`.editor-instance .monaco-editor[data-uri$="/${name}"] .view-line`).first().waitFor();
    }

    /** The drawn lines of source that contain this text. */
    line(text: string): Locator {
        return this.page.locator(".editor-instance .view-line", { hasText: text });
    }

    /** Clicks the first code lens that contains this text. */
    async clickLens(text = "Run"): Promise<void> {
        const lens = this.page.locator(".codelens-decoration a", { hasText: text }).first();
        await lens.hover();
        // A lens that has just appeared may be drawn again at once, which loses a click.
        await sleep(300);
        await lens.click();
    }

    /** Chooses the code action at the cursor whose title contains this text. */
    async codeAction(text: string): Promise<void> {
        const row = this.page.locator(".action-widget .monaco-list-row", { hasText: text });
        await eventually(async () => {
            for (const key of ["Escape", "Control+."]) await this.page.keyboard.press(key);
            await row.hover({ force: true, timeout: 2000 });
            await row.and(this.page.locator(".focused")).waitFor({ timeout: 2000 });
        });
        await this.page.keyboard.press("Enter");
    }

    /** Replaces the first drawn line that contains `text`, from its first word on, without saving. */
    async rewrite(text: string, line: string): Promise<void> {
        await this.line(text).first().click({ position: { x: 100, y: 10 } });
        for (const key of ["End", "Shift+Home"]) await this.page.keyboard.press(key);
        await this.page.keyboard.insertText(line);
    }

    /** Accepts the file that a save dialog proposes. */
    async acceptFile(): Promise<void> {
        await this.page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
    }

    /** The page of the visible panel that has an element matching `selector`. */
    async panel(selector = "body"): Promise<FrameLocator> {
        return eventually(async () => {
            for (const outer of await this.page.locator("iframe.webview.ready:visible").all()) {
                const frame = outer.contentFrame().frameLocator("#active-frame");
                if ((await frame.locator(selector).count()) > 0) return frame;
            }
            throw new Error(`no visible panel has ${selector}`);
        });
    }

    /** Switches the colour theme, and waits until the window has it. */
    async setTheme(theme: Theme): Promise<void> {
        this.configure({ "workbench.colorTheme": THEMES[theme] });
        const name = { dark: "vs-dark", light: "vs", contrast: "hc-black" }[theme];
        await this.page.locator(`.monaco-workbench.${name}`).waitFor();
    }
}

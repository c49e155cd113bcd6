// The status bar item, which shows and picks the device and the profile.
import * as vscode from "vscode";
import type { Client } from "./client";
import { showingErrors } from "./notifications";
import type { Device, Devices } from "./panels/protocol";

/** Values of settings. */
type Target = Partial<Record<"backend" | "device" | "profile", string>>;

/** A row of the list, with what choosing it sets. */
interface Choice extends vscode.QuickPickItem {
    sets?: Target;
}

const PROFILES = {
    wgpu: "today's GPUs",
    cpu: "the CPU back end",
    NV30: "GeForce FX",
    NV40: "GeForce 6 and 7",
    G80: "GeForce 8",
};

/** The most characters of a device's name that the status bar shows. */
const MAX_NAME = 24;

/** The settings in force. */
function current(): Required<Target> {
    const settings = vscode.workspace.getConfiguration("cgis");
    const get = (name: keyof Target) => String(settings.get<unknown>(name));
    return { backend: get("backend"), device: get("device"), profile: get("profile") };
}

/** Changes settings where they are in force: in the workspace if it has them, and otherwise for the user. */
export async function applySettings(target: Target): Promise<void> {
    const settings = vscode.workspace.getConfiguration("cgis");
    for (const [name, value] of Object.entries(target)) {
        const known = settings.inspect(name);
        const global = known?.workspaceValue === undefined;
        await settings.update(name, global && value === known?.defaultValue ? undefined : value, global);
    }
}

function choices(devices: Device[]): Choice[] {
    const now = current();
    const heading = (label: string): Choice => ({ label, kind: vscode.QuickPickItemKind.Separator });
    const choice = (label: string, description: string, sets: Target): Choice => {
        const chosen = Object.entries(sets).every(([name, value]) => now[name as keyof Target] === value);
        return { label, description, sets, iconPath: new vscode.ThemeIcon(chosen ? "check" : "blank") };
    };
    return [
        heading("Run on"),
        choice("Automatic", "a real GPU, or else the CPU", { backend: "auto", device: "" }),
        ...devices.map(({ backend, name, software }) =>
            choice(name, software ? "software driver" : "", { backend, device: backend === "cpu" ? "" : name }),
        ),
        heading("Check and pack for"),
        ...Object.entries(PROFILES).map(([profile, description]) => choice(profile, description, { profile })),
    ];
}

async function pick(client: Client): Promise<void> {
    const rows = client.execute<Devices>("cgis.devices", undefined).then((all) => choices(all.devices));
    const options = { placeHolder: "Pick a device or a profile", matchOnDescription: true };
    const chosen = await vscode.window.showQuickPick(rows, options);
    if (chosen?.sets) await applySettings(chosen.sets);
}

function draw(item: vscode.StatusBarItem, client: Client): void {
    const { backend, device, profile } = current();
    const runner = device || ({ auto: "Auto", cpu: "CPU", wgpu: "GPU" }[backend] ?? backend);
    const short = runner.length > MAX_NAME ? `${runner.slice(0, MAX_NAME - 1)}…` : runner;
    const show = (text: string, tooltip: string, command?: string) => Object.assign(item, { text, tooltip, command });
    const stopped = client.health === "stopped";
    item.backgroundColor = stopped ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    if (stopped) {
        show("$(error) CGiS stopped", "Start the server", "cgis.restart");
    } else if (client.health === "starting") {
        show("$(loading~spin) CGiS", "The server is starting");
    } else if (!vscode.workspace.isTrusted) {
        show("$(shield) CGiS checks only", "Trust this workspace to run programs", "workbench.trust.manage");
    } else {
        const tooltip = `Runs on: ${runner}. Checked and packed for the profile ${profile}.`;
        show(`$(chip) ${short} · profile ${profile}`, tooltip, "cgis.pickTarget");
    }
    if (vscode.window.visibleTextEditors.some(({ document }) => document.languageId === "cgis")) item.show();
    else item.hide();
}

/** Registers the item and its command. */
export function registerStatus(context: vscode.ExtensionContext, client: Client): void {
    const item = vscode.window.createStatusBarItem("target", vscode.StatusBarAlignment.Right, 100);
    item.name = "CGiS device and profile";
    const redraw = () => draw(item, client);
    context.subscriptions.push(
        item,
        client.onDidChangeHealth(redraw),
        vscode.window.onDidChangeVisibleTextEditors(redraw),
        vscode.workspace.onDidOpenTextDocument(redraw),
        vscode.workspace.onDidChangeConfiguration(redraw),
        vscode.commands.registerCommand("cgis.pickTarget", () => showingErrors(() => pick(client))),
    );
    redraw();
}

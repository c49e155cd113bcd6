// The content of the Packing panel, and writing its packing into the source.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { normalized, type Server } from "../server";
import { fileName } from "../source";
import { applySettings } from "../status";
import { type FromPage, type PackingState, type Profile, PROFILES, type View } from "./messages";
import { type Content, positionOf } from "./panel";
import type { Packing } from "./parts";
import type { PackingAnswer } from "./protocol";

/** The server offers to write a packing only once its packer has caught up. This is how often to ask, and how soon. */
const RETRIES = { times: 12, pause: 250 };

const NOTHING_TO_WRITE = "There is nothing to write: the source has this packing already, or cannot express it.";

/** The profile that a program is checked for. */
function settingFor(uri: vscode.Uri): Profile {
    const setting = vscode.workspace.getConfiguration("cgis", uri).get<string | null>("profile")?.toLowerCase();
    return PROFILES.find((name) => name.toLowerCase() === setting) ?? "wgpu";
}

/** The edit of the code action "Write the packing", at the declaration of one of the program's own streams. */
async function writingEdit(uri: vscode.Uri, packing: Packing): Promise<vscode.WorkspaceEdit | undefined> {
    const leaves = "textures" in packing ? packing.textures.flatMap((texture) => texture.leaves) : [];
    const own = leaves.find((leaf) => leaf.uri === undefined || normalized(leaf.uri) === uri.toString());
    if (!own) return undefined;
    const at = positionOf(own, await vscode.workspace.openTextDocument(uri));
    for (let tries = 0; tries < RETRIES.times; tries++) {
        const actions = await vscode.commands.executeCommand<vscode.CodeAction[]>(
            "vscode.executeCodeActionProvider",
            uri,
            new vscode.Range(at, at),
            vscode.CodeActionKind.Refactor.value,
        );
        const edit = actions.find(({ title }) => title.startsWith("Write the packing"))?.edit;
        if (edit) return edit;
        await sleep(RETRIES.pause);
    }
    return undefined;
}

/** The content of the Packing panel. */
export class PackingContent implements Content<PackingState> {
    /** The profile picked on the page, which counts instead of the setting. */
    picked: Profile | undefined;
    /** The last packing that worked, which stays on the page while an edit is half typed. */
    private lastGood: { of: string; packing: Packing } | undefined;

    constructor(
        private readonly server: Server,
        private readonly changed: () => Promise<void>,
    ) {}

    async view(uri: vscode.Uri): Promise<View<PackingState>> {
        const profile = this.picked ?? settingFor(uri);
        const answer = await this.server.execute<PackingAnswer>("cgis.packing", { uri: uri.toString(), profile });
        const of = `${profile} ${uri.toString()}`;
        if ("kernels" in answer) this.lastGood = { of, packing: answer };
        const packing = this.lastGood?.of === of ? this.lastGood.packing : undefined;
        return { type: "state", state: { file: fileName(uri), profile, packing, diagnostics: answer.diagnostics } };
    }

    async receive(message: FromPage, uri: vscode.Uri): Promise<void> {
        if (message.type === "writePacking") await this.write(uri);
        if (message.type !== "profile") return;
        this.picked = message.profile;
        await this.changed();
    }

    /** The server writes the packing of the profile that it checks for, so that must be the one on the page. */
    private async write(uri: vscode.Uri): Promise<void> {
        const packing = this.lastGood?.packing;
        const profile = this.picked;
        if (profile && profile !== settingFor(uri)) {
            const question = `To write this packing, programs must be checked for ${profile}.`;
            if (!(await vscode.window.showInformationMessage(question, `Check for ${profile} and write`))) return;
            await applySettings({ profile });
        }
        const edit = packing && (await writingEdit(uri, packing));
        if (edit) await vscode.workspace.applyEdit(edit);
        else void vscode.window.showInformationMessage(NOTHING_TO_WRITE);
    }
}

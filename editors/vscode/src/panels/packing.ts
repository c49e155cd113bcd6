import * as vscode from "vscode";
import type { Server } from "../server";
import { type FromPage, type PackingState, type Profile, PROFILES, type View } from "./messages";
import type { Content } from "./panel";
import type { Diagnostic, Packing } from "./protocol";
import { fileName } from "./source";

type Answer = { diagnostics: Diagnostic[] } & (Packing | { kernels?: undefined });

/** The content of the Packing panel. */
export class PackingContent implements Content<PackingState> {
    /** The profile picked on the page, which counts instead of the setting. */
    picked: Profile | undefined;
    /** The last packing that worked, which stays on the page while an edit is half typed. */
    private good: { of: string; packing: Packing } | undefined;

    constructor(
        private readonly server: Server,
        private readonly changed: () => Promise<void>,
    ) {}

    async view(uri: vscode.Uri): Promise<View<PackingState>> {
        const setting = vscode.workspace.getConfiguration("cgis", uri).get<string | null>("profile")?.toLowerCase();
        const profile = this.picked ?? PROFILES.find((name) => name.toLowerCase() === setting) ?? "wgpu";
        const answer = await this.server.execute<Answer>("cgis.packing", { uri: uri.toString(), profile });
        const of = `${profile} ${uri.toString()}`;
        if (answer.kernels) this.good = { of, packing: answer };
        const packing = this.good?.of === of ? this.good.packing : undefined;
        return { type: "state", state: { file: fileName(uri), profile, packing, diagnostics: answer.diagnostics } };
    }

    async receive(message: FromPage): Promise<void> {
        if (message.type !== "profile") return;
        this.picked = message.profile;
        await this.changed();
    }
}

// Finds the `cgis` program, and says what to do when there is none.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { basename, isAbsolute } from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { withoutLinks } from "./notifications";

/** How long `cgis --version` may take, in milliseconds. */
const VERSION_TIMEOUT = 20_000;

/** Why the program cannot be the server, or nothing if it can. */
async function faultOf(path: string): Promise<string | undefined> {
    // A relative path would let the open folder choose what is started.
    if (!isAbsolute(path) && basename(path) !== path) return "is not an absolute path";
    try {
        const { stdout } = await promisify(execFile)(path, ["--version"], { cwd: homedir(), timeout: VERSION_TIMEOUT });
        return stdout.startsWith("cgis ") ? undefined : "is not the cgis program";
    } catch (error) {
        const { code, stderr } = error as { code?: unknown; stderr?: string };
        if (code === "ENOENT") return "was not found";
        if (code === "EACCES") return "is not executable";
        return stderr ? `does not start (${stderr.trim().split("\n", 1).join()})` : "does not start";
    }
}

/** The path of a server that starts. Otherwise this shows the cause and the remedy, and gives nothing. */
export async function findServer(context: vscode.ExtensionContext): Promise<string | undefined> {
    const chosen = vscode.workspace.getConfiguration("cgis").get("server.path", "").trim();
    const bundled = context.asAbsolutePath(process.platform === "win32" ? "server/cgis.exe" : "server/cgis");
    const path = chosen.replace(/^~(?=[/\\])/, homedir) || bundled;
    const fault = await faultOf(path);
    if (fault === undefined) return path;

    const remedy = chosen
        ? "Correct the setting cgis.server.path, or clear it to use the server inside the extension."
        : "Install the extension again, or build cgis and give its path in the setting cgis.server.path.";
    const message = withoutLinks(`The CGiS server ${path} ${fault}. ${remedy}`);
    void vscode.window.showErrorMessage(message, "Open setting").then((choice) => {
        if (choice) void vscode.commands.executeCommand("workbench.action.openSettings", "cgis.server.path");
    });
    return undefined;
}

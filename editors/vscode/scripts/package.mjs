// Builds cgis.vsix for this platform, with the server inside. CGIS_SERVER names a built server to pack instead, and
// CGIS_VSIX another file to write.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import process from "node:process";
import { createVSIX } from "@vscode/vsce";
import { bundle } from "./bundle.mjs";

/** What goes into the package as it is. */
const FILES = ["package.json", "language-configuration.json", "snippets.json", "syntaxes", "images"];

/** Builds the server, and returns where cargo put it. */
function buildServer() {
    const command = "build --release --locked --bin cgis --message-format json-render-diagnostics".split(" ");
    const output = execFileSync("cargo", command, { stdio: ["ignore", "pipe", "inherit"], maxBuffer: Infinity });
    const messages = output.toString().trim().split("\n").map((line) => JSON.parse(line));
    return messages.findLast((message) => message.executable).executable;
}

const stage = mkdtempSync(join(tmpdir(), "cgis-package-"));
try {
    for (const file of FILES) cpSync(file, join(stage, file), { recursive: true });
    // A package's README may only show images from an HTTPS address, and the screenshots are files.
    writeFileSync(join(stage, "README.md"), readFileSync("README.md", "utf8").replace(/^!\[.*\n\n/gm, ""));
    writeFileSync(join(stage, ".vscodeignore"), "");
    copyFileSync("../../LICENSE", join(stage, "LICENSE"));
    await bundle(join(stage, "dist"));

    const server = join(stage, "server", process.platform === "win32" ? "cgis.exe" : "cgis");
    mkdirSync(join(stage, "server"));
    copyFileSync(process.env.CGIS_SERVER ?? buildServer(), server);
    chmodSync(server, 0o755);

    await createVSIX({
        cwd: stage,
        packagePath: resolve(process.env.CGIS_VSIX ?? "cgis.vsix"),
        target: `${process.platform}-${process.arch === "arm" ? "armhf" : process.arch}`,
        dependencies: false,
        allowMissingRepository: true,
    });
} finally {
    rmSync(stage, { recursive: true, force: true });
}

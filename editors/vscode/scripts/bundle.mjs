// Bundles the extension and its panels' pages. Run by itself, it writes dist/.
import process from "node:process";
import { build } from "esbuild";

/** Writes the bundles into a folder. */
export async function bundle(outdir) {
    const common = { bundle: true, minify: true, logLevel: "warning" };
    const pages = ["packing.ts", "profile.ts", "results.ts", "style.css"].map((name) => `webview/${name}`);
    const node = { platform: "node", target: "node20", external: ["vscode"], loader: { ".cgis": "text" } };
    await build({ ...common, ...node, entryPoints: ["src/extension.ts"], outdir });
    await build({ ...common, entryPoints: pages, outdir: `${outdir}/webview`, target: "es2022" });
}

if (process.argv[1] === import.meta.filename) await bundle("dist");

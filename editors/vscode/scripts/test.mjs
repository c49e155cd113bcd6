// Compiles and runs the given browser tests, or all of them, one file after another. Options go to `node --test`.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { basename } from "node:path";
import process from "node:process";
import { build } from "esbuild";

const options = process.argv.slice(2).filter((argument) => argument.startsWith("-"));
const given = process.argv.slice(2).filter((argument) => !argument.startsWith("-"));
const all = readdirSync("test").filter((name) => name.endsWith(".test.ts"));
const entryPoints = given.length > 0 ? given : all.map((name) => `test/${name}`);

await build({ entryPoints, outdir: "out", bundle: true, packages: "external", platform: "node", sourcemap: true });

const files = entryPoints.map((path) => `out/${basename(path, ".ts")}.js`);
const flags = ["--enable-source-maps", "--test", "--test-concurrency=1", "--test-reporter=spec", ...options];
process.exitCode = spawnSync(process.execPath, [...flags, ...files], { stdio: "inherit" }).status ?? 1;

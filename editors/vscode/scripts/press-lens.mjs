// Opens a program in `cgis lsp` and presses its first lens, as an editor would. Fails unless a time then shows in the text.
// The arguments are the server and the program.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import process from "node:process";
import { setTimeout } from "node:timers";
import { pathToFileURL } from "node:url";
import { createMessageConnection } from "vscode-jsonrpc/node.js";

/** How long all of it may take, in milliseconds. */
const PATIENCE = 120_000;

const [cgis, file] = process.argv.slice(2);
const [uri, text] = [pathToFileURL(file).href, readFileSync(file, "utf8")];
const server = spawn(cgis, ["lsp"], { stdio: ["pipe", "pipe", "inherit"] });
const ended = once(server, "exit");
process.once("exit", () => server.kill());
setTimeout(() => assert.fail("the server took too long"), PATIENCE).unref();

const editor = createMessageConnection(server.stdout, server.stdin);
editor.listen();
await editor.sendRequest("initialize", { processId: process.pid, capabilities: {} });
await editor.sendNotification("initialized", {});
await editor.sendNotification("textDocument/didOpen", { textDocument: { uri, languageId: "cgis", version: 1, text } });

const [lens] = await editor.sendRequest("textDocument/codeLens", { textDocument: { uri } });
const report = await editor.sendRequest("workspace/executeCommand", lens.command);
assert.deepEqual(report.diagnostics, []);
const range = { start: { line: 0, character: 0 }, end: { line: text.split("\n").length, character: 0 } };
const hints = await editor.sendRequest("textDocument/inlayHint", { textDocument: { uri }, range });
const beside = hints.filter((hint) => hint.position.line + 1 === report.kernels[0].line);
assert.match(JSON.stringify(beside.map((hint) => hint.label)), /\d [mµn]?s\b/);

await editor.sendRequest("shutdown");
await editor.sendNotification("exit");
assert.deepEqual(await ended, [0, null]);

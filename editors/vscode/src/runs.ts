// Which run of a program is meant, and with which inputs.
import type * as vscode from "vscode";
import type { Play, Program, Results, RunChoice } from "./panels/protocol";
import type { Server } from "./server";

/** The program that a document stands for, if there is one. */
export function describeProgram(server: Server, uri: vscode.Uri): Promise<Program | null> {
    return server.execute("cgis.program", { uri: uri.toString() });
}

/** The last run that ended well. */
export function resultsOf(server: Server, uri: vscode.Uri): Promise<Results | null> {
    return server.execute("cgis.results", { uri: uri.toString() });
}

/** The run and the inputs of a play, or else of some results. */
export function shownRun(play: Play | undefined, results: Results | null): RunChoice {
    return { run: (play ?? results?.report)?.run ?? undefined, set: (play ?? results)?.set };
}

/** What is left of `wanted` in the program as it is now. Without such a run, it is the one that was started last. */
export async function chooseRun(server: Server, uri: vscode.Uri, wanted: RunChoice = {}): Promise<RunChoice> {
    const program = await describeProgram(server, uri);
    if (!program) return wanted;
    const run = program.runs.find((name) => name === wanted.run) ?? program.last_run ?? undefined;
    const set = Object.entries(wanted.set ?? {}).filter(([name]) => program.inputs?.includes(name) ?? true);
    return { run, set: set.length > 0 ? Object.fromEntries(set) : undefined };
}

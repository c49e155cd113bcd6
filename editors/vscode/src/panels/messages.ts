// What passes between the extension and its pages.
import type { Assignments, Packing, Place, Problem } from "./parts";
import type { Frame, Play, Results, Slice, Steer, WindowRequest } from "./protocol";

/** The profiles that have a packing. */
export const PROFILES = ["wgpu", "cpu", "NV30", "NV40", "G80"] as const;

export type Profile = (typeof PROFILES)[number];

/** Why a page has nothing to show, and what to do about it. */
export interface Notice {
    title: string;
    advice: string;
    canRun?: boolean;
    diagnostics?: Problem[];
}

/** What the Packing page draws. With errors, `packing` is the last good one. */
export interface PackingState {
    file: string;
    profile: Profile;
    packing: Packing | undefined;
    diagnostics: Problem[];
}

/** What the Profile page draws. `diagnostics` are those of a later run that failed. */
export interface RunState {
    uri: string;
    file: string;
    results: Results;
    diagnostics: Problem[];
}

/** The stream that was captured last. `serial` tells a second capture of it from the first. */
export interface Capture {
    stream: string;
    serial: number;
    remark: string | null;
}

/** What the Results page draws. A play that has just begun has no results. */
export interface ResultsState extends Omit<RunState, "results"> {
    results?: Results;
    play?: Play;
    traced?: { element: number[]; message: string | null };
    capture?: Capture;
}

/** A frame of a program's play, with the bytes of its image file. */
export interface LiveFrame extends Omit<Frame, "image"> {
    uri: string;
    image: Uint8Array<ArrayBuffer> | null;
}

/** What a page shows. */
export type View<State> = { type: "state"; state: State } | { type: "notice"; notice: Notice };

export type ToPage<State> =
    | View<State>
    | { type: "busy"; busy: boolean }
    | { type: "frame"; frame: LiveFrame }
    | { type: "answer"; id: number; value?: unknown; error?: string };

export type FromPage =
    | { type: "ready" }
    | ({ type: "reveal" } & Place)
    | { type: "call"; index: number }
    | { type: "steps"; index: number }
    | { type: "profile"; profile: Profile }
    | { type: "writePacking" }
    | { type: "run"; set?: Assignments }
    | { type: "stop" }
    | { type: "play"; set?: Assignments }
    | ({ type: "steer"; id: number } & Omit<Steer, "record">)
    | { type: "record" }
    // The page is ready for a play's frames, and has none.
    | { type: "blank" }
    // It is done with a frame, which has a `step` unless it was dropped.
    | { type: "drawn"; step?: number }
    // It shows the results with that id, and with `step` one of their frames.
    | { type: "shown"; results: number; step?: number }
    | { type: "trace"; element?: number[] }
    | { type: "savePlot"; name: string; png: string }
    // Without `step`, the element is one of the results' last step.
    | { type: "debug"; x: number; y: number; plane?: number; step?: number }
    | ({ type: "window"; id: number } & WindowRequest)
    | ({ type: "save" } & Slice);

type Check = (value: unknown) => boolean;

const isRecord = (value: unknown): value is Record<string, unknown> =>
    typeof value === "object" && value !== null && !Array.isArray(value);
const text: Check = (value) => typeof value === "string";
const count: Check = (value) => Number.isSafeInteger(value) && Number(value) >= 0;
const flag: Check = (value) => typeof value === "boolean";
const listOf =
    (check: Check): Check =>
    (value) =>
        Array.isArray(value) && value.every(check);
const texts: Check = (value) => isRecord(value) && Object.values(value).every(text);
const optional =
    (check: Check): Check =>
    (value) =>
        value === undefined || check(value);
const oneOf =
    (all: readonly unknown[]): Check =>
    (value) =>
        all.includes(value);
const counts = (...names: string[]) => Object.fromEntries(names.map((name) => [name, optional(count)]));

const SLICE = { stream: optional(text), ...counts("frame", "plane", "component") };

/** The fields of each message. */
const FIELDS = new Map<unknown, Record<string, Check>>(
    Object.entries<Record<string, Check>>({
        ready: {},
        reveal: { uri: optional(text), line: count, column: optional(count) },
        call: { index: count },
        steps: { index: count },
        profile: { profile: oneOf(PROFILES) },
        writePacking: {},
        run: { set: optional(texts) },
        stop: {},
        play: { set: optional(texts) },
        steer: {
            id: count,
            paused: optional(flag),
            speed: optional(Number.isFinite),
            set: optional(texts),
            pointer: optional(listOf(Number.isFinite)),
            pressed: optional(flag),
            action: optional(oneOf(["step", "restart"])),
        },
        record: {},
        blank: {},
        drawn: counts("step"),
        shown: { results: count, ...counts("step") },
        trace: { element: optional(listOf(count)) },
        savePlot: { name: text, png: text },
        debug: { x: count, y: count, ...counts("plane", "step") },
        window: {
            id: count,
            format: oneOf(["values", "ranges", "histogram", "png"]),
            ...SLICE,
            ...counts("x", "y", "width", "height", "max_width", "max_height"),
        },
        save: SLICE,
    } satisfies Record<FromPage["type"], Record<string, Check>>),
);

/** Whether `message` is one that a page may send, with no other fields. */
export function isFromPage(message: unknown): message is FromPage {
    if (!isRecord(message)) return false;
    const fields = FIELDS.get(message.type);
    return (
        fields !== undefined &&
        Object.keys(message).every((name) => name === "type" || Object.hasOwn(fields, name)) &&
        Object.entries(fields).every(([name, check]) => check(message[name]))
    );
}

/** The words of something thrown. */
export function reason(error: unknown): string {
    return error instanceof Error ? error.message : String(error);
}

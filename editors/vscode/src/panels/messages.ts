// What passes between the extension and its pages.
import type { Diagnostic, Packing, Place, Results, Slice, WindowRequest } from "./protocol";

/** The profiles that have a packing. */
export const PROFILES = ["wgpu", "cpu", "NV30", "NV40", "G80"] as const;

export type Profile = (typeof PROFILES)[number];

/** Why a page has nothing to show, and what to do about it. */
export interface Notice {
    title: string;
    advice: string;
    canRun?: boolean;
    diagnostics?: Diagnostic[];
}

/** What the Packing page draws. With errors, `packing` is the last good one. */
export interface PackingState {
    file: string;
    profile: Profile;
    packing: Packing | undefined;
    diagnostics: Diagnostic[];
}

/** What the Profile and Results pages draw. `diagnostics` are those of a later run that failed. */
export interface RunState {
    uri: string;
    file: string;
    results: Results;
    diagnostics: Diagnostic[];
}

/** What a page shows. */
export type View<State> = { type: "state"; state: State } | { type: "notice"; notice: Notice };

export type ToPage<State> =
    View<State> | { type: "busy"; busy: boolean } | { type: "answer"; id: number; value?: unknown; error?: string };

export type FromPage =
    | { type: "ready" }
    | ({ type: "reveal" } & Place)
    | { type: "call"; index: number }
    | { type: "steps"; index: number }
    | { type: "profile"; profile: Profile }
    | { type: "run"; set?: Record<string, string> }
    | { type: "debug"; x: number; y: number; plane?: number }
    | ({ type: "window"; id: number } & WindowRequest)
    | ({ type: "save" } & Slice);

type Check = (value: unknown) => boolean;

const isRecord = (value: unknown): value is Record<string, unknown> =>
    typeof value === "object" && value !== null && !Array.isArray(value);
const text: Check = (value) => typeof value === "string";
const count: Check = (value) => Number.isSafeInteger(value) && Number(value) >= 0;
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
        run: { set: optional(texts) },
        debug: { x: count, y: count, plane: optional(count) },
        window: {
            id: count,
            format: oneOf(["values", "ranges", "png"]),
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

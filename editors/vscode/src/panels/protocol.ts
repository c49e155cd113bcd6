// The server's answers, as far as the panels read them. docs/protocol.md describes each.

/** A place in a program. Lines and columns count from 1; without `uri`, it is in the program itself. */
export interface Place {
    uri?: string;
    line: number;
    column?: number;
}

export interface Diagnostic extends Place {
    severity: string;
    code?: string;
    message: string;
}

/** A stream, or a field of a struct stream. */
export interface Leaf extends Place {
    name: string;
    type: string;
    column: number;
}

interface PackedKernel extends Place {
    name: string;
    inputs: number[];
    outputs: number[];
}

export interface TextureKernel extends PackedKernel {
    compensated: number[];
    badness: number;
    violates: boolean;
}

export interface BufferKernel extends PackedKernel {
    copied: number[];
    needed_bytes: number;
    moved_bytes: number;
}

interface Store<Position> {
    size: string;
    group: number | null;
    leaves: (Leaf & Position)[];
}

interface TexturePacking {
    optimal: boolean;
    violations: number;
    omega: number;
    badness: number;
    max_outputs: number;
    textures: Store<{ channels: string }>[];
    kernels: TextureKernel[];
}

interface Extent {
    elements: number;
    planes: number;
    format: string | null;
    stride: number;
    bytes: number;
}

interface BufferPacking {
    sizes: Record<string, number>;
    buffers: (Store<{ offsets: number[] }> & Extent)[];
    kernels: BufferKernel[];
}

/** What `cgis.packing` finds, beside its diagnostics. */
export type Packing = TexturePacking | BufferPacking;

/** A call in the text, with its total time. */
export interface TimedCall {
    name: string;
    /** Absent for the program's own. */
    file?: string;
    line: number;
    ms: number;
}

/** What one call of a kernel cost. */
export interface KernelTime extends TimedCall {
    launches: number;
    clock: string;
    bytes: number;
    operations: number | null;
    remarks: { code: string; message: string }[];
    /** Null unless a GPU ran it. */
    schedule: Schedule | null;
}

/** How a GPU ran a kernel, in plain words. */
export interface Schedule {
    description: string;
    /** What is done about the loop of CONTROL around it. */
    loop: string | null;
    /** Why transformations that nearly applied did not, each with the line that stopped it. */
    obstacles: { reason: string; file?: string; line: number }[];
}

/** The most that a device was seen to do. */
export interface Limits {
    bytes_per_second: number;
    operations_per_second: number;
}

/** Values for input scalars, as CGiS expressions by name. */
export type Assignments = Record<string, string>;

/** The answer to `cgis.program`. */
export interface Program {
    uri: string;
    files: string[];
    runs: (string | null)[];
    last_run: string | null;
    inputs: string[] | null;
}

/** The answer to `cgis.run`. */
export interface Report {
    run: string | null;
    device: { backend: string; name: string; software: boolean } | null;
    limits: Limits | null;
    sizes: Record<string, number>;
    steps: number;
    generated: string[];
    repeats: number;
    guarded: boolean;
    time_ms: { init: number; compile: number; data: number; exe: number; overall: number };
    kernels: KernelTime[];
    /** Those of steps. */
    calls: (TimedCall & { calls: number })[];
    diagnostics: Diagnostic[];
}

/** A number in JSON. Those that are not finite are strings, and so are integers that JavaScript would round. */
export type Datum = number | "NaN" | "inf" | "-inf" | `${bigint}`;

/** A vector, a matrix or an array is a list, and a struct in an array is an object. */
export type Value = Datum | boolean | Value[] | { [field: string]: Value };

export interface Scalar {
    name: string;
    type: string;
    value: Value;
}

/** An output stream, or with `frames` the picture. */
export interface Stream {
    name: string;
    type: string;
    format: string | null;
    components: number;
    shape: number[];
    min: Datum | null;
    max: Datum | null;
    ranges?: ([Datum, Datum] | null)[];
    captured?: boolean;
    /** Of a capture: its step, and whether the program has changed since. */
    step?: number;
    stale?: boolean;
    kept: boolean;
    frames?: number[];
}

interface Location {
    uri: string;
    range: Record<"start" | "end", { line: number; character: number }>;
}

/** The answer to `cgis.results`. */
export interface Results {
    id: number;
    report: Report;
    set: Assignments;
    /** Whether they are from a play, which may have ended. */
    played: boolean;
    stale: boolean;
    upload_ms: number;
    readback_ms: number;
    kernels: { location: Location | null; previous_ms: number | null; change: number | null; reach: string | null }[];
    calls: { location: Location | null }[];
    inputs: Scalar[];
    outputs: Scalar[];
    streams: Stream[];
    picture: Stream | null;
}

/** Which image of a run is meant. */
export interface Slice {
    stream?: string;
    frame?: number;
    plane?: number;
    component?: number;
}

/** A rectangle of elements. */
export interface Area {
    x: number;
    y: number;
    width: number;
    height: number;
}

/** The argument of `cgis.window`, without the document. */
export interface WindowRequest extends Slice, Partial<Area> {
    max_width?: number;
    max_height?: number;
    format: keyof WindowData;
}

/** How one component's values are spread over even bins. */
export interface Histogram {
    min: Datum | null;
    max: Datum | null;
    counts: number[];
    nan: number;
    infinite: number;
    unreached: number;
}

/** One component of an element. It is null where a captured value was never computed. */
export type Cell = Datum | null;

/** What each format adds to the answer. */
export interface WindowData {
    values: { values: Cell[][] };
    ranges: { min: Cell[][]; max: Cell[][] };
    histogram: { histogram: Histogram };
    png: { png: string };
}

/** The answer to `cgis.window`. */
export type Window<Format extends keyof WindowData> = Area & { columns: number; rows: number } & WindowData[Format];

/** The state of a play. */
export interface Play {
    uri: string;
    run: string | null;
    playing: boolean;
    paused: boolean;
    speed: number;
    step: number;
    set: Assignments;
    driven: string[];
    takes_pointer: boolean;
    recording: string | null;
    outdated: boolean;
    diagnostics: Diagnostic[];
}

/** The argument of `cgis.steer`, without the document and the recording. */
export interface Steer {
    paused?: boolean;
    speed?: number;
    set?: Assignments;
    pointer?: [u: number, v: number];
    pressed?: boolean;
    action?: "step" | "restart";
}

/** The answer to `cgis.frame`. */
export interface Frame {
    id: number;
    step: number;
    width: number;
    height: number;
    mime: string;
    image: string | null;
}

/** The answer to `cgis.trace`. */
export interface Trace {
    uri: string;
    element: number[] | null;
    skipped: Location[];
    message: string | null;
}

/** What each notification brings, by its name after `$/cgis/`. */
export interface Notifications {
    ran: { uri: string; ok: boolean; playing?: boolean; diagnostics?: Diagnostic[] };
    running: { uri: string; running: boolean };
    play: Play;
    traced: Trace;
    captured: { uri: string; stream: string; remark: string | null };
}

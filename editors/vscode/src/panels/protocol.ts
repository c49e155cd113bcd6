// Generated from crates/protocol, so do not edit it. To renew it: UPDATE_EXPECT=1 scripts/test --lib typescript
// docs/protocol.md describes the commands.

/**
 * A rectangle of elements.
 */
export type Area = { x: number, y: number, width: number, height: number, };

/**
 * How many groups of neighbouring elements came to an `if`, and the share of them that took both sides.
 */
export type BranchCounts = { groups: number, divergent: number, };

export type Buffer = { size: string, group: number | null, leaves: Array<BufferLeaf>, name: string, elements: number,
/**
 * How often it has that many entries: once for each element of an array, or row of a matrix.
 */
planes: number, format: string | null, stride: number, bytes: number, };

export type BufferKernel = {
/**
 * The buffers that each launch copies first.
 */
copied: Array<number>, needed_bytes: number, moved_bytes: number, name: string, inputs: Array<number>, outputs: Array<number>, file: string, line: number, column: number,
/**
 * That of `file`. Only the language server gives it.
 */
uri?: string, };

export type BufferLeaf = {
/**
 * Those of its components, in bytes.
 */
offsets: Array<number>, name: string, type: string, file: string, line: number, column: number,
/**
 * That of `file`. Only the language server gives it.
 */
uri?: string, };

export type BufferPacking = { program: string, profile: string, sizes: Record<string, number>,
/**
 * Those of the sizes that nobody gave.
 */
generated: Array<string>, kernels: Array<BufferKernel>, buffers: Array<Buffer>, diagnostics: Array<Diagnostic>, };

/**
 * Where a call of a procedure of steps is now.
 */
export type CallResult = { location: Location | null, };

/**
 * What one call of a procedure of steps cost.
 */
export type CallTime = { name: string, calls: number, ms: number, line: number,
/**
 * Absent for the program's own file.
 */
file?: string, };

/**
 * The answer to `cgis.capture`.
 */
export type Captured = { uri: string,
/**
 * The first of `streams`.
 */
stream: string, streams: Array<string>, remark: string | null, };

/**
 * A number. One that is not finite is a string, and so is an integer that JavaScript would round.
 */
export type Datum = number | "NaN" | "inf" | "-inf" | `${bigint}`;

/**
 * What can run programs.
 */
export type Device = { backend: string, name: string,
/**
 * Whether it is a driver that imitates a GPU on the CPU.
 */
software: boolean, };

/**
 * What `cgis devices --format json` prints, and the answer to `cgis.devices`.
 */
export type Devices = { devices: Array<ListedDevice>, diagnostics: Array<Diagnostic>, };

/**
 * An error or a warning.
 */
export type Diagnostic = { severity: string, code: string, message: string, labels: Array<Label>, help: string | null,
/**
 * That of `file`. Only `cgis.packing` gives it.
 */
uri?: string, file: string, line: number, column: number, end_line: number, end_column: number, };

/**
 * The answer to `cgis.frame`.
 */
export type Frame = { id: number, step: number, width: number, height: number, mime: string | null,
/**
 * The file in base64. Null if the program has nothing to show.
 */
image: string | null, };

/**
 * How one component's values are spread over even bins.
 */
export type Histogram = { min: Datum | null, max: Datum | null, counts: Array<number>, nan: number, infinite: number,
/**
 * In a capture, the positions that never computed the value.
 */
unreached: number, };

/**
 * Where the call of a kernel is now, and how its time compares with the run before.
 */
export type KernelResult = { location: Location | null, previous_ms: number | null,
/**
 * By what part its time has grown, if that is more than noise.
 */
change: number | null,
/**
 * How near it comes to the nearer limit, in words.
 */
reach: string | null, };

/**
 * What one call of a kernel in the text cost.
 */
export type KernelTime = { name: string, launches: number, ms: number, clock: string, bytes: number, operations: number | null,
/**
 * The limit that it comes nearer to, and the share of that which it reaches.
 */
limit: string | null, of_limit: number | null, remarks: Array<Remark>,
/**
 * Null unless a GPU ran it.
 */
schedule: Schedule | null, line: number,
/**
 * Absent for the program's own file.
 */
file?: string, };

/**
 * A place that a diagnostic says something about.
 */
export type Label = { message: string,
/**
 * That of `file`. Only `cgis.packing` gives it.
 */
uri?: string, file: string, line: number, column: number, end_line: number, end_column: number, };

/**
 * A stream, or a field of a struct stream, with its declaration.
 */
export type Leaf = { name: string, type: string, file: string, line: number, column: number,
/**
 * That of `file`. Only the language server gives it.
 */
uri?: string, };

/**
 * The peak memory bandwidth and arithmetic throughput that were measured on a device.
 */
export type Limits = { bytes_per_second: number, operations_per_second: number, };

/**
 * What one line did in a counted run.
 */
export type LineCounts = { file: string, line: number, runs: number, per_element: number, branches: Array<BranchCounts>, loops: Array<LoopCounts>, };

export type ListedDevice = {
/**
 * Only `--measure` gives them. They are null if measuring has failed.
 */
limits?: Limits | null, backend: string, name: string,
/**
 * Whether it is a driver that imitates a GPU on the CPU.
 */
software: boolean, };

/**
 * A place in a document, as LSP has it.
 */
export type Location = { uri: string, range: Range, };

/**
 * The mean and the greatest number of a loop's iterations.
 */
export type LoopCounts = { mean_rounds: number, max_rounds: number, };

/**
 * The server's own notifications. The method of each is `$/cgis/` and its name.
 */
export type Notification = { "name": "ran", "params": Ran } | { "name": "running", "params": Running } | { "name": "play", "params": Play } | { "name": "traced", "params": Trace } | { "name": "captured", "params": Captured };

/**
 * Why a transformation that nearly applied did not, with the line that stopped it.
 */
export type Obstacle = { reason: string, line: number,
/**
 * Absent for the program's own file.
 */
file?: string, };

/**
 * What `cgis pack --format json` prints, and the answer to `cgis.packing`.
 */
export type PackingAnswer = TexturePacking | BufferPacking | { diagnostics: Array<Diagnostic>, };

/**
 * The state of a play, which is the answer to `cgis.play` and `cgis.steer`.
 */
export type Play = { uri: string, run: string | null,
/**
 * False once it has ended.
 */
playing: boolean, paused: boolean, speed: number, step: number, set: { [key in string]: string },
/**
 * The inputs that `//@ each` lines set.
 */
driven: Array<string>, takes_pointer: boolean, recording: string | null,
/**
 * Whether the text has errors, so that an earlier program plays.
 */
outdated: boolean, diagnostics: Array<Diagnostic>, };

/**
 * Lines and characters count from 0.
 */
export type Position = { line: number, character: number, };

/**
 * What one `print` wrote at one position.
 */
export type PrintedLine = { element: Array<number> | null, text: string, line: number,
/**
 * Absent for the program's own file.
 */
file?: string, };

/**
 * The answer to `cgis.program`.
 */
export type Program = { uri: string,
/**
 * Its own, and all that it imports.
 */
files: Array<string>, runs: Array<string | null>, last_run: string | null,
/**
 * The input scalars. Null while the program has errors.
 */
inputs: Array<string> | null, };

/**
 * A run has ended, or a play has left new results.
 */
export type Ran = { uri: string,
/**
 * Whether it has left results. Otherwise `diagnostics` says why not.
 */
ok: boolean, playing?: boolean, diagnostics?: Array<Diagnostic>, };

export type Range = { start: Position, end: Position, };

/**
 * Something that a reader of a kernel's time should know.
 */
export type Remark = { code: string, message: string, };

/**
 * What `cgis run --format json` prints, and the answer to `cgis.run`.
 */
export type Report = { program: string, run: string | null, device: Device | null, limits: Limits | null, sizes: Record<string, number>, steps: number,
/**
 * The names of the sizes and inputs that nobody gave.
 */
generated: Array<string>, repeats: number,
/**
 * Whether the times are those of kernels with loop guards.
 */
guarded: boolean, time_ms: Times, kernels: Array<KernelTime>, calls: Array<CallTime>, printed: Array<PrintedLine>, printed_count: number, scalars: Record<string, Value>, expectations: Array<Verdict>,
/**
 * Null unless the run was a counted one.
 */
lines: Array<LineCounts> | null, diagnostics: Array<Diagnostic>, };

/**
 * The answer to `cgis.results`.
 */
export type Results = { id: number, uri: string | null, report: Report, set: { [key in string]: string },
/**
 * Whether they are from a play that goes on.
 */
playing: boolean,
/**
 * Whether they are from a play, which may have ended.
 */
played: boolean, stale: boolean, upload_ms: number, readback_ms: number,
/**
 * In the order of the report's.
 */
kernels: Array<KernelResult>, calls: Array<CallResult>, inputs: Array<Scalar>, outputs: Array<Scalar>, streams: Array<Stream>, picture: Stream | null, };

/**
 * The part of a command's argument that says which run is meant, and with which inputs.
 */
export type RunChoice = { run?: string, set?: { [key in string]: string }, };

/**
 * A program has got its first run that is under way or waiting, or has none left.
 */
export type Running = { uri: string, running: boolean, };

export type Scalar = { name: string, type: string, value: Value, };

/**
 * How a GPU ran a kernel.
 */
export type Schedule = { description: string,
/**
 * Its parameters, as hints would set them.
 */
settings: Record<string, number>,
/**
 * What is done about the loop of CONTROL around it.
 */
loop: string | null, obstacles: Array<Obstacle>, };

/**
 * The answer to `cgis.wgsl`.
 */
export type Shader = { name: string, location: Location | null, wgsl: string, };

/**
 * Which image of a run is meant.
 */
export type Slice = {
/**
 * Without one, the picture is meant.
 */
stream?: string, frame?: number, plane?: number, component?: number, };

/**
 * The argument of `cgis.steer`, without the document.
 */
export type Steer = { paused?: boolean, speed?: number, set?: { [key in string]: string },
/**
 * `u` and `v`, from the picture's top left corner.
 */
pointer?: [number, number], pressed?: boolean, action?: SteerAction,
/**
 * The absolute path of a GIF to record.
 */
record?: string, };

export type SteerAction = "step" | "restart" | "finish_recording";

/**
 * An output stream, a capture or the picture, without its elements.
 */
export type Stream = { name: string, type: string, format: string | null, components: number, shape: Array<number>, min: Datum | null, max: Datum | null,
/**
 * The least and the greatest finite value of each component.
 */
ranges: Array<[Datum, Datum] | null>, captured: boolean,
/**
 * Whether the server has its elements.
 */
kept: boolean,
/**
 * For the picture, the step of each frame.
 */
frames?: Array<number>,
/**
 * For a capture, its step.
 */
step?: number,
/**
 * For a capture, whether the program has changed since.
 */
stale?: boolean, };

export type Texture = { size: string, group: number | null, leaves: Array<TextureLeaf>, };

export type TextureKernel = {
/**
 * The textures that it writes in part, and that need a compensation copy.
 */
compensated: Array<number>, badness: number,
/**
 * Whether it writes more textures than the GPU can at once.
 */
violates: boolean, name: string, inputs: Array<number>, outputs: Array<number>, file: string, line: number, column: number,
/**
 * That of `file`. Only the language server gives it.
 */
uri?: string, };

export type TextureLeaf = { channels: string, name: string, type: string, file: string, line: number, column: number,
/**
 * That of `file`. Only the language server gives it.
 */
uri?: string, };

export type TexturePacking = { program: string, profile: string, optimal: boolean, violations: number, omega: number, badness: number, max_outputs: number,
/**
 * The streams that the host must reorder.
 */
reordered: Array<string>, kernels: Array<TextureKernel>, textures: Array<Texture>, diagnostics: Array<Diagnostic>, };

/**
 * Where the time of a run went, in milliseconds.
 */
export type Times = {
/**
 * Opening the device.
 */
init: number, compile: number,
/**
 * Reading, generating, moving and writing data.
 */
data: number,
/**
 * From the first launch to the end of the last.
 */
exe: number, overall: number, };

/**
 * The answer to `cgis.trace`.
 */
export type Trace = { uri: string,
/**
 * Null once the trace has ended.
 */
element: Array<number> | null, step: number | null,
/**
 * The branches that were not taken.
 */
skipped: Array<Location>,
/**
 * Why there are no values, or not all.
 */
message: string | null, };

/**
 * A value of any type. A vector, a matrix or an array is a list, and a struct in an array is an object.
 */
export type Value = Datum | boolean | Value[] | { [field: string]: Value };

/**
 * Whether an `expect` line held.
 */
export type Verdict = { name: string, line: number, passed: boolean, };

/**
 * The answer to `cgis.window`.
 */
export type Window = {
/**
 * That of the program's results, or 0 if it has none.
 */
id: number, columns: number, rows: number, x: number, y: number, width: number, height: number, } & ({ values: Array<Array<Datum | null>>, } | { min: Array<Array<Datum | null>>, max: Array<Array<Datum | null>>, } | { histogram: Histogram, } | { png: string, });

/**
 * What a window's buckets are given as.
 */
export type WindowFormat = "values" | "ranges" | "histogram" | "png";

/**
 * The argument of `cgis.window`, without the document.
 */
export type WindowRequest = { x?: number, y?: number, width?: number, height?: number, max_width?: number, max_height?: number, format?: WindowFormat,
/**
 * Without one, the picture is meant.
 */
stream?: string, frame?: number, plane?: number, component?: number, };

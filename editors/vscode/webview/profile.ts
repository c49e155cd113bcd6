// The Profile page: what each kernel cost, and where the rest of the time went.
import type { RunState } from "../src/panels/messages";
import type { KernelTime, Report, Results, Schedule } from "../src/panels/protocol";
import { button, type Child, h, redraw, roving } from "./dom";
import { counted, duration, percent, place, rate, rough, sum } from "./format";
import { send } from "./host";
import { connect, root, runHeading } from "./page";
import { roofline } from "./profile/roofline";
import { type Figure, figures, section } from "./widgets";

/** A smaller change of the total is not worth showing. */
const LEAST_CHANGE = 0.01;

/** That a time has grown by the part `ratio` since it was `previous`. */
function change(ratio: number | null | undefined, previous: number | null | undefined): Child {
    if (!ratio || !previous) return null;
    const title = `${duration(previous)} in the run before`;
    const [arrow, kind] = ratio > 0 ? ["▲", "slower"] : ["▼", "faster"];
    const amount = ratio >= 1 ? `${rough(ratio + 1)}×` : percent(Math.abs(ratio), 1);
    return h("span", { class: `change ${kind}`, title: `Now ${kind}: ${title}` }, `${arrow} ${amount}`);
}

/** The least that the kernels had to move, over their time. */
function bandwidth(kernels: KernelTime[]): string {
    const ms = sum(kernels.map((kernel) => kernel.ms));
    return ms > 0 ? rate((sum(kernels.map(({ bytes, launches }) => bytes * launches)) * 1000) / ms, "B") : "–";
}

/** A message, with what stands in backticks set as code. */
function quoting(message: string): Child[] {
    return message.split("`").map((part, index) => (index % 2 === 1 ? h("span", { class: "code" }, part) : part));
}

/** How a GPU ran a kernel, and what kept it from running otherwise. */
function scheduleNotes(schedule: Schedule | null): HTMLElement[] {
    if (!schedule) return [];
    const done = schedule.loop ? [schedule.description, schedule.loop] : [schedule.description];
    const stopped = schedule.obstacles.map((obstacle) => `${obstacle.reason} (${place(obstacle)})`);
    return [
        ...done.map((text) => h("small", { class: "schedule" }, ...quoting(text))),
        ...stopped.map((text) => h("small", { class: "remark" }, ...quoting(text))),
    ];
}

/** A play has no whole run, and no phases. */
function isOfPlay({ time_ms }: Report): boolean {
    return time_ms.overall === 0;
}

function summary({ report, kernels }: Results): Figure[] {
    const total = sum(report.kernels.map(({ ms }) => ms));
    // A kernel whose change is noise counts as unchanged.
    const previous = sum(report.kernels.map(({ ms }, index) => ms / (1 + (kernels[index]?.change ?? 0))));
    const ratio = total / previous - 1;
    const note = Math.abs(ratio) >= LEAST_CHANGE && change(ratio, previous);
    const whole = {
        label: "Whole run",
        value: duration(report.time_ms.overall),
        meaning: "With all phases, and any repeats",
    };
    return [
        { label: "In kernels", value: duration(total), note },
        {
            label: "Bandwidth",
            value: bandwidth(report.kernels),
            meaning: "Each stream read once and written once, over the kernels' time",
        },
        ...(isOfPlay(report) ? [] : [whole]),
    ];
}

/** A row of a list of bars, which leads to its call in the source. */
function callRow(key: string, reveal: () => void, parts: Child[]): HTMLElement {
    return h("li", {}, button({ class: "kernel", title: "Go to the call", "data-key": key }, reveal, ...parts));
}

/** The kernels as bars, the slowest first, with a tick where each ended in the run before. */
function bars({ report, kernels }: Results): HTMLElement {
    const total = sum(report.kernels.map(({ ms }) => ms));
    const all = report.kernels.map((kernel, index) => ({ ...kernel, index, previous: kernels[index]?.previous_ms }));
    const most = Math.max(Number.MIN_VALUE, ...all.flatMap(({ ms, previous }) => [ms, previous ?? 0]));
    const bar = (kernel: (typeof all)[number]) => {
        const { name, launches, ms, index, previous, remarks } = kernel;
        const count = counted(launches, "launch", "launches");
        const each = launches > 1 ? `${count} of ${duration(ms / launches)}` : count;
        const parts = [
            h("span", { class: "kernel-name" }, h("b", { class: "code" }, name), h("small", {}, place(kernel))),
            h("span", { class: "kernel-time" }, change(kernels[index]?.change, previous), h("b", {}, duration(ms))),
            h(
                "span",
                { class: "track" },
                h("i", { class: "bar", "--share": ms / most }),
                previous ? h("i", { class: "tick", "--share": previous / most }) : null,
            ),
            h("small", {}, `${percent(ms, total)} · ${each}`),
            h("small", { class: "number" }, kernels[index]?.reach),
            ...scheduleNotes(kernel.schedule),
            ...remarks.map(({ message }) => h("small", { class: "remark" }, ...quoting(message))),
        ];
        return callRow(`kernel ${index}`, () => send({ type: "call", index }), parts);
    };
    return roving(h("ul", { class: "kernels" }, ...all.sort((a, b) => b.ms - a.ms).map(bar)));
}

/** The calls of steps as bars, in the order of the text. */
function steps({ report }: Results): HTMLElement {
    const total = sum(report.kernels.map(({ ms }) => ms));
    const bars = report.calls.map((call, index) => {
        const parts = [
            h("span", { class: "kernel-name" }, h("b", { class: "code" }, call.name), h("small", {}, place(call))),
            h("span", { class: "kernel-time" }, h("b", {}, duration(call.ms))),
            h("span", { class: "track" }, h("i", { class: "bar", "--share": Math.min(1, call.ms / (total || 1)) })),
            h("small", {}, `${percent(call.ms, total)} · ${counted(call.calls, "call")}`),
        ];
        return callRow(`steps ${index}`, () => send({ type: "steps", index }), parts);
    });
    return roving(h("ul", { class: "kernels" }, ...bars));
}

/** The parts of the run in their order, each starting where the one before ends. */
function phases({ report: { time_ms }, upload_ms, readback_ms }: Results): HTMLElement {
    const all: [string, number][] = [
        ["Open device", time_ms.init],
        ["Compile", time_ms.compile],
        ["Upload", upload_ms],
        ["Execute", time_ms.exe],
        ["Readback", readback_ms],
    ];
    const upTo = (end: number) => sum(all.slice(0, end).map(([, ms]) => ms));
    const total = upTo(all.length) || 1;
    const phase = ([name, ms]: [string, number], index: number) => {
        const bar = h("i", { class: "bar", "--start": upTo(index) / total, "--share": ms / total });
        const cells = [
            h("span", {}, name),
            h("span", { class: "track" }, bar),
            h("span", { class: "number" }, duration(ms)),
        ];
        return h("li", { class: name === "Execute" ? "main" : undefined }, ...cells);
    };
    return h("ul", { class: "phases" }, ...all.map(phase));
}

/** How the times were taken, where that changes what they mean. */
function method({ report, set }: Results): HTMLElement {
    const { repeats, guarded, device, kernels } = report;
    const onGpu = device?.backend === "wgpu";
    const moved = Object.keys(set);
    const ofRuns =
        repeats > 0
            ? `Times are medians of ${counted(repeats, "run")} after a warm-up.`
            : "Times are those of a single run.";
    const all = [
        isOfPlay(report) ? "Times are those of one step of the play." : ofRuns,
        moved.length > 0 && `The Results panel has set ${moved.join(", ")}.`,
        onGpu && device.software && "This device is a GPU in software, and says little about a real one.",
        onGpu &&
            kernels.some(({ clock, launches }) => clock === "wall" && launches > 0) &&
            "The device gave no timestamps, so times include the launch.",
        guarded && "Guards against endless loops slowed these kernels down.",
    ];
    return h("p", { class: "remarks" }, all.filter(Boolean).join(" "));
}

connect<RunState>(({ state }) => {
    const { results } = state;
    const compared = results.kernels.some((kernel) => kernel.previous_ms);
    const about = compared ? "slowest first; a tick marks the run before" : "slowest first";
    redraw(
        root,
        ...runHeading(state, () => send({ type: "run", set: results.set })),
        figures(...summary(results)),
        results.kernels.length > 0
            ? section("Kernels", about, bars(results))
            : section("Kernels", "CONTROL calls none"),
        results.calls.length > 0 ? section("Steps", "each with the kernels inside it", steps(results)) : null,
        roofline(results),
        !isOfPlay(results.report) && section("Phases", "", phases(results)),
        method(results),
    );
});

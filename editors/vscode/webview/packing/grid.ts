// The grid of kernels against textures or buffers.
import type { Packing } from "../../src/panels/parts";
import type { BufferKernel, TextureKernel } from "../../src/panels/protocol";
import { button, h, roving } from "../dom";
import { bytes, counted, whole } from "../format";
import { legend, reveal, table } from "../widgets";
import type { Resource } from "./model";

type Kernel = TextureKernel | BufferKernel;

const LETTERS = { read: "R", write: "W", copy: "C" };

function mark(kind: keyof typeof LETTERS): HTMLElement {
    return h("span", { class: `mark ${kind}`, role: "img", "aria-label": kind }, LETTERS[kind]);
}

function column(resource: Resource, index: number): HTMLElement {
    const names = resource.leaves.map(({ name }) => name).join(", ");
    const slots = resource.slots.map(({ leaf }) =>
        h("i", leaf ? { class: "swatch", "--hue": resource.hue(leaf) } : { class: "waste" }),
    );
    const attributes = {
        scope: "col",
        class: "store",
        "data-store": index,
        title: names,
        "aria-label": `${resource.name}: ${names}`,
    };
    return h("th", attributes, resource.name, h("span", { class: "miniature" }, ...slots));
}

function cost(kernel: Kernel): number {
    return "badness" in kernel ? kernel.badness : kernel.moved_bytes;
}

/** A bar of the kernel's cost, with the part that copies and neighbours cause hatched. */
function costCell(kernel: Kernel, most: number): HTMLElement {
    const [needed, words] =
        "badness" in kernel
            ? [kernel.inputs.length + kernel.outputs.length, whole(kernel.badness)]
            : [kernel.needed_bytes, `${bytes(kernel.needed_bytes)} / ${bytes(kernel.moved_bytes)}`];
    const parts = [
        h("i", { class: "needed", "--share": needed / most }),
        h("i", { class: "excess", "--share": (cost(kernel) - needed) / most }),
    ];
    return h("td", { class: "cost" }, h("span", {}, words), h("span", { class: "meter" }, ...parts));
}

function row(kernel: Kernel, index: number, resources: Resource[], most: number): HTMLElement {
    const copies = "badness" in kernel ? kernel.compensated : kernel.copied;
    const use = (_: Resource, resource: number) =>
        h(
            "td",
            { class: "use", "data-store": resource },
            kernel.inputs.includes(resource) && mark("read"),
            kernel.outputs.includes(resource) && mark("write"),
            copies.includes(resource) && mark("copy"),
        );
    const act = () => reveal(kernel);
    const name = button(
        { class: "link code", "data-key": `kernel ${index}`, title: "Go to the call" },
        act,
        kernel.name,
    );
    const why = `It writes ${counted(kernel.outputs.length, "texture")}, more than this GPU can at once`;
    const violation =
        "violates" in kernel && kernel.violates && h("small", { class: "violation", title: why }, "needs copy kernels");
    return h("tr", {}, h("th", { scope: "row" }, name, violation), ...resources.map(use), costCell(kernel, most));
}

/** The grid and its legend. */
export function grid(packing: Packing, resources: Resource[]): HTMLElement[] {
    const textures = "textures" in packing;
    const most = Math.max(1, ...packing.kernels.map(cost));
    const head = [
        h("th", { scope: "col" }, "Kernel"),
        ...resources.map(column),
        h("th", { scope: "col", class: "cost" }, textures ? "Badness" : "Needed / moved"),
    ];
    const rows = packing.kernels.map((kernel, index) => row(kernel, index, resources, most));
    return [
        roving(table("grid", "What each kernel reads and writes", head, rows)),
        legend(
            [mark("read"), "reads"],
            [mark("write"), "writes"],
            [mark("copy"), textures ? "compensation copy" : "copied first"],
            [h("i", { class: "key excess" }), textures ? "read and written" : "moved but not needed"],
            [h("i", { class: "key waste" }), "unused"],
        ),
    ];
}

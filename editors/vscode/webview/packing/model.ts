// Textures and buffers in the one shape that the page draws.
import type { Packing } from "../../src/panels/parts";
import type { Leaf } from "../../src/panels/protocol";
import { bytes, percent, sum, whole } from "../format";
import { type Figure, hue } from "../widgets";

const CHANNELS = ["R", "G", "B", "A"];

/** A texture or a buffer. */
export interface Resource {
    /** Short, as in "T2". */
    name: string;
    about: string;
    /** The channels or components of one element; a slot without a leaf is waste. */
    slots: { label: string; leaf: Leaf | undefined }[];
    leaves: Leaf[];
    /** The hue of a leaf, which is the same under every profile. */
    hue: (leaf: Leaf) => number;
}

function describe(size: string, group: number | null, ...more: string[]): string {
    return [`<${size}>`, ...(group === null ? [] : [`group ${group}`]), ...more].join(" · ");
}

/** The textures or buffers of `packing`, in its order. */
export function resources(packing: Packing): Resource[] {
    const all: { leaves: Leaf[] }[] = "textures" in packing ? packing.textures : packing.buffers;
    const declared = all
        .flatMap(({ leaves }) => leaves)
        .sort((a, b) => a.line - b.line || a.column - b.column || a.name.localeCompare(b.name));
    const hueOf = (leaf: Leaf) => hue(declared.indexOf(leaf));
    if ("textures" in packing) {
        return packing.textures.map(({ size, group, leaves }, index) => ({
            name: `T${index}`,
            about: describe(size, group),
            slots: CHANNELS.map((label) => ({ label, leaf: leaves.find(({ channels }) => channels.includes(label)) })),
            leaves,
            hue: hueOf,
        }));
    }
    return packing.buffers.map((buffer, index) => ({
        name: `B${index}`,
        about: describe(
            buffer.size,
            buffer.group,
            ...(buffer.format === null ? [] : [buffer.format]),
            ...(buffer.planes > 1 ? [`${whole(buffer.planes)} planes`] : []),
            `${whole(buffer.elements * buffer.planes)} × ${bytes(buffer.stride)} = ${bytes(buffer.bytes)}`,
        ),
        slots: buffer.leaves
            .flatMap((leaf) => leaf.offsets.map((offset) => ({ offset, leaf })))
            .sort((a, b) => a.offset - b.offset)
            .map(({ offset, leaf }) => ({ label: `+${offset}`, leaf })),
        leaves: buffer.leaves,
        hue: hueOf,
    }));
}

/** The numbers that judge a packing. */
export function summary(packing: Packing, all: Resource[]): Figure[] {
    if ("textures" in packing) {
        const slots = all.flatMap((resource) => resource.slots);
        return [
            { label: "Textures", value: whole(all.length) },
            { label: "Channels used", value: percent(slots.filter(({ leaf }) => leaf).length, slots.length) },
            {
                label: "Violations",
                value: whole(packing.violations),
                bad: packing.violations > 0,
                meaning: "Kernels that write more textures than this GPU can, and so need copy kernels",
            },
            {
                label: "Reordered",
                value: whole(packing.omega),
                meaning: "ω: the components of extern streams that the host must reorder",
            },
            {
                label: "Badness",
                value: whole(packing.badness),
                meaning: "1000 ω, plus the badness of the worst kernel",
            },
        ];
    }
    const needed = sum(packing.kernels.map((kernel) => kernel.needed_bytes));
    const moved = sum(packing.kernels.map((kernel) => kernel.moved_bytes));
    return [
        { label: "Buffers", value: whole(all.length) },
        { label: "Memory", value: bytes(sum(packing.buffers.map((buffer) => buffer.bytes))) },
        { label: "Moved", value: bytes(moved), meaning: "The bytes that the kernels move in one pass through CONTROL" },
        {
            label: "Of which needed",
            value: percent(needed, moved),
            meaning: "The rest are neighbours in a buffer, and copies",
        },
    ];
}

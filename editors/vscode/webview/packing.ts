// The Packing page: where the streams lie, and what that costs each kernel.
import { type PackingState, PROFILES } from "../src/panels/messages";
import type { Packing } from "../src/panels/parts";
import { button, type Child, h, redraw } from "./dom";
import { counted } from "./format";
import { send } from "./host";
import { cards } from "./packing/cards";
import { grid } from "./packing/grid";
import { resources, summary } from "./packing/model";
import { connect, root } from "./page";
import { choice, errors, figures, heading, notice, section } from "./widgets";

function drawing(packing: Packing): Child[] {
    const all = resources(packing);
    if (all.length === 0) {
        return [
            notice({
                title: "Nothing to pack",
                advice: "Declare a stream in INTERFACE, such as: extern in float a<N>;",
            }),
        ];
    }
    const textures = "textures" in packing;
    const where = textures
        ? section("Textures", "four channels in each texel", cards(all))
        : section("Buffers", "one element of each, by byte offset", cards(all));
    const calls =
        packing.kernels.length > 0 &&
        section("Kernels", counted(packing.kernels.length, "call"), ...grid(packing, all));
    return [figures(...summary(packing, all)), where, calls];
}

function about({ profile, packing }: PackingState): string {
    if (!packing) return `Packing for ${profile}`;
    if ("textures" in packing) {
        const quality = packing.optimal ? "The best packing" : "The best packing found";
        return `${quality} for ${profile}, where a kernel writes at most ${counted(packing.max_outputs, "texture")}`;
    }
    const sizes = Object.entries(packing.sizes).map(([name, size]) => `${name} = ${size}`);
    return [`Buffers on ${profile}`, ...sizes].join(" · ");
}

connect<PackingState>(({ state }) => {
    const profiles = choice("Profile", PROFILES, state.profile, (profile) => {
        send({ type: "profile", profile });
    });
    const failure = errors(
        state.packing ? "This is the packing from before these errors" : "Not packed",
        state.diagnostics,
    );
    const body = state.packing && h("div", { class: failure ? "stack stale" : "stack" }, ...drawing(state.packing));
    const hasTextures = state.packing && "textures" in state.packing && state.packing.textures.length > 0;
    const attributes = { class: "quiet", "data-key": "write", title: "Declare these textures in the source" };
    const act = () => send({ type: "writePacking" });
    const write = hasTextures && !failure && button(attributes, act, "Write the packing");
    redraw(root, heading(state.file, about(state), write, profiles), failure, body);
});

// Whatever the pointer or the focus is on lights up both its card and its column.
for (const kind of ["pointerover", "focusin"]) {
    root.addEventListener(kind, ({ target }) => {
        const resource =
            target instanceof Element ? target.closest<HTMLElement>("[data-store]")?.dataset.store : undefined;
        for (const element of root.querySelectorAll<HTMLElement>("[data-store]")) {
            element.classList.toggle("lit", element.dataset.store === resource);
        }
    });
}

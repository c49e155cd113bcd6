// One card for each texture or buffer, with a coloured cell for each leaf.
import { button, h, roving } from "../dom";
import { reveal } from "../widgets";
import type { Resource } from "./model";

/** Splits the slots where the leaf changes. */
function spans(slots: Resource["slots"]): Resource["slots"][] {
    const all: Resource["slots"][] = [];
    for (const slot of slots) {
        const last = all.at(-1);
        if (last && slot.leaf && last[0]?.leaf === slot.leaf) last.push(slot);
        else all.push([slot]);
    }
    return all;
}

function cell(resource: Resource, span: Resource["slots"]): HTMLElement {
    const leaf = span[0]?.leaf;
    const place = `${resource.name} ${span.map(({ label }) => label).join(" ")}`;
    const labels = h("span", { class: "slots" }, ...span.map(({ label }) => h("span", {}, label)));
    if (!leaf)
        return h(
            "div",
            { class: "cell waste", role: "img", "aria-label": `unused, ${place}`, title: "Unused" },
            labels,
        );
    const label = `${leaf.type} ${leaf.name}, ${place}`;
    const attributes = { class: "cell tinted", "--hue": resource.hue(leaf), "--span": span.length, "data-key": place };
    const act = () => reveal(leaf);
    const title = `${label}\nGo to the declaration`;
    return button(
        { ...attributes, "aria-label": label, title },
        act,
        labels,
        h("b", {}, leaf.name),
        h("small", {}, leaf.type),
    );
}

function card(resource: Resource, index: number): HTMLElement {
    const { name, about } = resource;
    return h(
        "li",
        { class: "card", "data-store": index },
        h("div", { class: "card-title" }, h("b", {}, name), h("span", { title: about }, about)),
        h("div", { class: "cells" }, ...spans(resource.slots).map((span) => cell(resource, span))),
    );
}

/** The cards of all `resources`. */
export function cards(resources: Resource[]): HTMLElement {
    return roving(h("ul", { class: "cards" }, ...resources.map(card)));
}

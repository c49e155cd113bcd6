// Builds the pages' elements. Strings always become text nodes, so a program's words never become markup.

/** What an element may hold; `false`, `null` and `undefined` stand for nothing. */
export type Child = Node | string | false | null | undefined;

/** Attributes by name; a name that starts with `--` sets a CSS variable. */
export type Attributes = Record<string, string | number | boolean | undefined>;

const SVG = "http://www.w3.org/2000/svg";

function present(children: Child[]): (Node | string)[] {
    return children.filter((child) => child !== false && child !== null && child !== undefined);
}

function fill<E extends HTMLElement | SVGElement>(element: E, attributes: Attributes, children: Child[]): E {
    for (const [name, value] of Object.entries(attributes)) {
        if (value === undefined) continue;
        if (name.startsWith("--")) element.style.setProperty(name, String(value));
        else element.setAttribute(name, String(value));
    }
    element.append(...present(children));
    return element;
}

/** An HTML element. */
export function h<K extends keyof HTMLElementTagNameMap>(
    tag: K,
    attributes: Attributes = {},
    ...children: Child[]
): HTMLElementTagNameMap[K] {
    return fill(document.createElement(tag), attributes, children);
}

/** An SVG element. */
export function svg<K extends keyof SVGElementTagNameMap>(
    tag: K,
    attributes: Attributes = {},
    ...children: Child[]
): SVGElementTagNameMap[K] {
    return fill(document.createElementNS(SVG, tag), attributes, children);
}

/** A button that calls `act`. */
export function button(attributes: Attributes, act: () => void, ...children: Child[]): HTMLButtonElement {
    const element = h("button", { type: "button", ...attributes }, ...children);
    element.addEventListener("click", act);
    return element;
}

/** Replaces what `parent` holds. The focus and sideways scrolling stay with the elements of the same `data-key`. */
export function redraw(parent: Element, ...children: Child[]): void {
    const keyed = () => [...parent.querySelectorAll<HTMLElement>("[data-key]")];
    const focused = document.hasFocus() ? keyed().find((element) => element === document.activeElement) : undefined;
    const scrolled = new Map(keyed().map((element) => [element.dataset.key, element.scrollLeft]));
    parent.replaceChildren(...present(children));
    for (const element of keyed()) {
        const key = element.dataset.key;
        const left = scrolled.get(key);
        if (left) element.scrollLeft = left;
        if (focused && key === focused.dataset.key) element.focus({ preventScroll: true });
    }
}

/** Makes the buttons in `group` one stop for the Tab key; arrows, Home and End move among them. */
export function roving<E extends HTMLElement>(group: E, moved?: (to: HTMLButtonElement) => void): E {
    const items = [...group.querySelectorAll("button")];
    const mark = (stop: EventTarget | null | undefined) => {
        for (const item of items) item.tabIndex = item === stop ? 0 : -1;
    };
    mark(items.find((item) => item.ariaChecked === "true") ?? items[0]);
    group.addEventListener("focusin", (event) => {
        if (event.target instanceof HTMLButtonElement) mark(event.target);
    });
    group.addEventListener("keydown", (event) => {
        const at = items.findIndex((item) => item === event.target);
        const targets: Record<string, number> = {
            ArrowLeft: at - 1,
            ArrowUp: at - 1,
            ArrowRight: at + 1,
            ArrowDown: at + 1,
            Home: 0,
            End: -1,
        };
        const target = targets[event.key];
        const next = at < 0 || target === undefined ? undefined : items.at(target % items.length);
        if (!next) return;
        event.preventDefault();
        next.focus();
        moved?.(next);
    });
    return group;
}

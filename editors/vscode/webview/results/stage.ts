// The frame of an image or a plot, which turns the mouse and the keys into zooming and moving.
import { button, h } from "../dom";

/** How much one press of + or − zooms. */
const ZOOM_STEP = 2;
/** The wheel's travel that doubles the zoom, in pixels. */
const WHEEL_DOUBLING = 250;
/** How far Shift with an arrow key moves, in pixels. */
const PAN_STEP = 64;

const ARROWS: Record<string, [number, number]> = {
    ArrowLeft: [-1, 0],
    ArrowRight: [1, 0],
    ArrowUp: [0, -1],
    ArrowDown: [0, 1],
};

const KEYS = "Arrow keys read values, Shift and an arrow key moves, plus and minus zoom, and 0 shows all.";

/** What a stage asks of its content. Positions are CSS pixels from its top left corner. */
export interface Gestures {
    zoom(factor: number, x: number, y: number): void;
    pan(dx: number, dy: number): void;
    fit(): void;
    point(x: number, y: number): void;
    leave(): void;
    /** Moves the marked element by one. */
    step(dx: number, dy: number): void;
    /** Debugs the marked element. */
    debug?(): void;
    resize(): void;
}

/** Puts `content` on a stage, and returns that with its zoom buttons. */
export function stage(label: string, content: Element, on: Gestures): { frame: HTMLElement; buttons: HTMLElement } {
    const keys = on.debug ? `${KEYS} Enter debugs the marked pixel.` : KEYS;
    const frame = h(
        "div",
        { class: "stage", tabindex: 0, role: "application", "aria-label": `${label}. ${keys}` },
        content,
    );
    const at = ({ clientX, clientY }: MouseEvent): [number, number] => {
        const { left, top } = frame.getBoundingClientRect();
        return [clientX - left, clientY - top];
    };
    const zoom = (factor: number) => () => on.zoom(factor, frame.clientWidth / 2, frame.clientHeight / 2);
    const actions: Record<string, () => void> = {
        "+": zoom(ZOOM_STEP),
        "=": zoom(ZOOM_STEP),
        "-": zoom(1 / ZOOM_STEP),
        "0": () => on.fit(),
        Enter: () => on.debug?.(),
    };
    let last: [number, number] = [0, 0];

    frame.addEventListener(
        "wheel",
        (event) => {
            event.preventDefault();
            on.zoom(2 ** (-event.deltaY / WHEEL_DOUBLING), ...at(event));
        },
        { passive: false },
    );
    frame.addEventListener("pointerdown", (event) => {
        last = at(event);
        if (event.button === 0) frame.setPointerCapture(event.pointerId);
    });
    frame.addEventListener("pointermove", (event) => {
        const [x, y] = at(event);
        if (frame.hasPointerCapture(event.pointerId)) on.pan(x - last[0], y - last[1]);
        else on.point(x, y);
        last = [x, y];
    });
    frame.addEventListener("pointerleave", () => on.leave());
    frame.addEventListener("click", (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        on.point(...at(event));
        on.debug?.();
    });
    frame.addEventListener("dblclick", () => on.fit());
    frame.addEventListener("keydown", (event) => {
        const [arrow, action] = [ARROWS[event.key], actions[event.key]];
        if (event.ctrlKey || event.metaKey || event.altKey || !(arrow ?? action)) return;
        event.preventDefault();
        if (!arrow) action?.();
        else if (event.shiftKey) on.pan(-PAN_STEP * arrow[0], -PAN_STEP * arrow[1]);
        else on.step(...arrow);
    });
    new ResizeObserver(() => on.resize()).observe(frame);

    const tool = (name: string, key: string, face: string) =>
        button({ class: "quiet", "aria-label": name, title: `${name} (${key})` }, () => actions[key]?.(), face);
    const buttons = h(
        "div",
        { class: "controls" },
        tool("Zoom out", "-", "−"),
        tool("Zoom in", "+", "+"),
        tool("Fit", "0", "Fit"),
    );
    return { frame, buttons };
}

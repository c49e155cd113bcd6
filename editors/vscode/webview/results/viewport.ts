// The frame of an image or a plot, which turns the mouse and the keys into zooming and moving.
import { button, h } from "../dom";
import { send } from "../host";

/** How much one press of + or − zooms. */
const ZOOM_STEP = 2;
/** The wheel's travel that doubles the zoom, in pixels. */
const WHEEL_DOUBLING = 250;
/** How far Shift with an arrow key moves, in pixels. */
const PAN_STEP = 64;
/** A press that travels farther than this, in pixels, is a drag and no click. */
const CLICK_TRAVEL = 4;

const ARROWS: Record<string, [number, number]> = {
    ArrowLeft: [-1, 0],
    ArrowRight: [1, 0],
    ArrowUp: [0, -1],
    ArrowDown: [0, 1],
};

const KEYS =
    "Arrow keys read values, Shift and an arrow key moves, plus and minus zoom, and 0 shows all. " +
    "Space shows the marked element's values beside the code, and Escape hides them.";

/** What a viewport asks of its content. Positions are CSS pixels from its top left corner. */
export interface Gestures {
    zoom(factor: number, x: number, y: number): void;
    pan(dx: number, dy: number): void;
    fit(): void;
    point(x: number, y: number): void;
    leave(): void;
    /** Moves the marked element by one. */
    step(dx: number, dy: number): void;
    /** Shows the marked element's values beside the code. */
    trace(): void;
    /** Debugs the marked element. */
    debug?(): void;
    resize(): void;
    /** While it is wanted, the pointer belongs to the program, unless Alt, Ctrl or Cmd is held. */
    grab?: { wanted(): boolean; point(x: number, y: number, pressed: boolean): void };
}

/** Puts `content` on a viewport, and returns that with its zoom buttons. */
export function viewport(label: string, content: Element, on: Gestures): { frame: HTMLElement; buttons: HTMLElement } {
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
        " ": () => on.trace(),
        Escape: () => send({ type: "trace" }),
    };
    const isGrabbed = (event: MouseEvent) => on.grab?.wanted() && !event.altKey && !event.ctrlKey && !event.metaKey;
    /** The press that goes on, or else the last one. */
    let press = { isGrabbed: false, at: [0, 0] as [number, number], travel: 0 };

    frame.addEventListener(
        "wheel",
        (event) => {
            event.preventDefault();
            on.zoom(2 ** (-event.deltaY / WHEEL_DOUBLING), ...at(event));
        },
        { passive: false },
    );
    frame.addEventListener("pointerdown", (event) => {
        if (event.button !== 0) return;
        frame.setPointerCapture(event.pointerId);
        press = { isGrabbed: isGrabbed(event) ?? false, at: at(event), travel: 0 };
        if (press.isGrabbed) on.grab?.point(...press.at, true);
    });
    frame.addEventListener("pointermove", (event) => {
        const [x, y] = at(event);
        if (frame.hasPointerCapture(event.pointerId)) {
            const [dx, dy] = [x - press.at[0], y - press.at[1]];
            press = { ...press, at: [x, y], travel: press.travel + Math.hypot(dx, dy) };
            if (press.isGrabbed) on.grab?.point(x, y, true);
            else on.pan(dx, dy);
        } else if (isGrabbed(event)) {
            on.leave();
            on.grab?.point(x, y, false);
        } else on.point(x, y);
    });
    // A press that is cancelled only loses the capture.
    for (const kind of ["pointerup", "lostpointercapture"]) {
        frame.addEventListener(kind, () => {
            if (press.isGrabbed) on.grab?.point(...press.at, false);
        });
    }
    frame.addEventListener("pointerleave", () => on.leave());
    frame.addEventListener("click", (event) => {
        if (press.isGrabbed || press.travel > CLICK_TRAVEL) return;
        on.point(...at(event));
        if (event.ctrlKey || event.metaKey) on.debug?.();
        else on.trace();
    });
    frame.addEventListener("dblclick", () => {
        if (!press.isGrabbed) on.fit();
    });
    frame.addEventListener("keydown", (event) => {
        const arrow = ARROWS[event.key];
        const action = actions[event.key];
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

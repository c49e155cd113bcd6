import { clamp } from "../format";

/** Where a line of elements lies along one side of a viewport. */
export class Axis {
    /** The pixels that one element takes. */
    scale = 1;
    /** The pixel at which element 0 starts. */
    private origin = 0;
    /** The viewport's length, in pixels. */
    private room = 0;

    constructor(readonly count: number) {}

    /** Sets the scale and the viewport's length; what lay at the pixel `anchor` stays there if it can. */
    place(scale: number, room: number, anchor = 0): void {
        this.origin = anchor - ((anchor - this.origin) * scale) / this.scale;
        this.scale = scale;
        this.room = room;
        this.move(0);
    }

    /** Moves the elements, which are centred if they fit and else leave no gap. */
    move(pixels: number): void {
        const spare = this.room - this.count * this.scale;
        this.origin = spare >= 0 ? spare / 2 : clamp(this.origin + pixels, spare, 0);
    }

    /** Moves just so far that an element is in view. */
    reveal(index: number): void {
        this.move(Math.max(0, -this.pixel(index)) + Math.min(0, this.room - this.pixel(index + 1)));
    }

    /** Where an element starts. */
    pixel(index: number): number {
        return this.origin + index * this.scale;
    }

    /** The element at a pixel, if there is one. */
    index(pixel: number): number | undefined {
        const index = Math.floor((pixel - this.origin) / this.scale);
        return index >= 0 && index < this.count ? index : undefined;
    }

    /** How far along the line a pixel is, from 0 at its start to 1 at its end. */
    fraction(pixel: number): number {
        return (pixel - this.origin) / (this.scale * this.count);
    }

    /** The element beside `from`, or the middle one in view. It is brought into view. */
    step(from: number | undefined, by: number): number {
        const index = from === undefined ? (this.index(this.room / 2) ?? 0) : clamp(from + by, 0, this.count - 1);
        this.reveal(index);
        return index;
    }

    /** The first element in view, and how many there are. */
    visible(): [start: number, length: number] {
        const start = this.index(0) ?? 0;
        return [start, (this.index(this.room) ?? this.count - 1) + 1 - start];
    }
}

// Numbers as people read them.

/** `value` to about three significant digits, without an exponent. */
export function rough(value: number): string {
    return value.toLocaleString(
        "en-US",
        Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
    );
}

/** A whole number with thousands apart. */
export function whole(value: number): string {
    return value.toLocaleString("en-US");
}

/** `count` and its noun, as in "1 step" and "20 steps". */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
    return `${whole(count)} ${count === 1 ? noun : plural}`;
}

/** A duration given in milliseconds, in the unit that suits it. */
export function duration(ms: number): string {
    if (ms >= 1000) return `${rough(ms / 1000)} s`;
    return ms > 0 && ms < 0.1 ? `${rough(ms * 1000)} µs` : `${rough(ms)} ms`;
}

/** An amount of memory. */
export function bytes(count: number): string {
    const units = ["B", "KiB", "MiB", "GiB"];
    const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(count, 1)) / 10));
    return `${rough(count / 1024 ** power)} ${units[power] ?? ""}`;
}

/** So many of `unit` a second, as in "3 TB/s". */
export function rate(perSecond: number, unit: string): string {
    const prefixes = ["", "k", "M", "G", "T", "P"];
    const power = clamp(Math.floor(Math.log10(perSecond) / 3), 0, prefixes.length - 1);
    return `${rough(perSecond / 1000 ** power)} ${prefixes[power] ?? ""}${unit}/s`;
}

/** `part` of `all` in per cent. */
export function percent(part: number, all: number): string {
    return all > 0 ? `${whole(Math.round((100 * part) / all))}%` : "–";
}

/** A datum, with at most `digits` significant digits unless it is whole. */
export function datum(value: number, digits = 7): string {
    if (Number.isInteger(value) && Math.abs(value) <= 2 ** 32) return String(value);
    const rounded = Number(value.toPrecision(digits));
    return Math.abs(rounded) >= 1e9 ? rounded.toExponential() : String(rounded);
}

/** The total of `numbers`. */
export function sum(numbers: number[]): number {
    return numbers.reduce((a, b) => a + b, 0);
}

/** `value`, kept from `least` to `most`. */
export function clamp(value: number, least: number, most: number): number {
    return Math.max(least, Math.min(most, value));
}

/** The least of 1, 2 and 5 times a power of ten that reaches `value`, which is positive. */
export function roundUp(value: number): number {
    const power = Math.floor(Math.log10(value));
    return [1, 2, 5].map((digit) => Number(`${digit}e${power}`)).find((round) => round >= value) ?? 10 ** (power + 1);
}

/** Where a call stands, as in `line 14` or `fft.cgish:14`. */
export function place({ file, line }: { file?: string; line: number }): string {
    return file ? `${file.split(/[\\/]/).pop()}:${line}` : `line ${line}`;
}

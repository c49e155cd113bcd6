// Reads what is typed into an input's field, and spells it for CGiS. Integers never pass through a rounding `number`.

/** The range of each integer type. */
export const INTEGERS: Partial<Record<string, [bigint, bigint]>> = {
    int: [-(2n ** 31n), 2n ** 31n - 1n],
    uint: [0n, 2n ** 32n - 1n],
    long: [-(2n ** 63n), 2n ** 63n - 1n],
    ulong: [0n, 2n ** 64n - 1n],
};

/** CGiS has no literals for these. */
const NOT_FINITE = new Map([
    ["NaN", "0.0 / 0.0"],
    ["inf", "1.0 / 0.0"],
    ["-inf", "-1.0 / 0.0"],
]);

/** A number as a CGiS expression of the type `base`, or what is wrong with it. */
export function literal(typed: string, base: string): { expression: string } | { fault: string } {
    const text = typed.trim();
    const limits = INTEGERS[base];
    if (limits) {
        const [least, most] = limits;
        const value = /^(-?\d+|0x[\da-f]+)$/i.test(text) ? BigInt(text) : undefined;
        if (value === undefined || value < least || value > most) {
            return { fault: `Give a whole number from ${least.toString()} to ${most.toString()}.` };
        }
        // Decimal digits make an `int`, which ends there.
        return { expression: base === "uint" && value >= 2n ** 31n ? `0x${value.toString(16)}` : value.toString() };
    }
    const special = NOT_FINITE.get(text);
    if (special) return { expression: special };
    const value = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : NaN;
    if (!Number.isFinite(base === "float" ? Math.fround(value) : value)) return { fault: `Give a ${base}.` };
    return { expression: Math.abs(value) >= 2 ** 31 ? value.toExponential() : String(value) };
}

// The programs that the panels' tests open.

/** On NV30, `split` forces `warm` and `cold` into one texture, so `fade` needs a compensation copy. */
export const CHANNELS = `PROGRAM channels;
//@ W = 64
//@ H = 32
INTERFACE
extern in float3 photo<W,H>;
intern float warm<W,H>;
intern float2 cold<W,H>;
extern out float grey<W,H>;
CODE
procedure split(in float3 p, out float w, out float2 c) { w = p.x; c = [p.y, p.z]; }
procedure fade(inout float w) { w = w * w; }
procedure churn(in float w, in float2 c, out float g) {
    float t = w + c.x;
    t = ${"sin(".repeat(60)}t${")".repeat(60)};
    g = t;
}
CONTROL
forall (p in photo, w in warm, c in cold) split(p, w, c);
forall (w in warm) fade(w);
forall (w in warm, c in cold, g in grey) churn(w, c, g);
`;

/** Two measurable kernels. The second does much more for each byte, and outlasts a busy machine's jitter. */
export const HEAVY = `PROGRAM heavy;
//@ N = 1048576
//@ light = x
INTERFACE
extern inout float light<N>, heavy<16384>;
CODE
procedure dim(inout float v) { v = v * 0.5; }
procedure churn(inout float v) { for (int i = 0; i < 20000; i++) v = v * v - 1.5; }
CONTROL
forall (v in light) dim(v);
forall (v in heavy) churn(v);
`;

/** The picture's left half has `gain` of red, and its right half is blue. Each step adds an eighth of green. */
export const HALVES = `PROGRAM halves;
//@ W = 16
//@ H = 16
//@ N = 100
//@ ramp = x + 100 * y
//@ side = x < 8 ? 1 : 0
//@ line = x
//@ gain = 1.0
//@ steps 8
//@ show every 2
INTERFACE
extern inout float ramp<W,H>;
extern in float side<W,H>, line<N>;
extern in float gain;
intern float green<W,H>, reds<W,H>;
extern out float3 image<W,H>;
extern out float squares<N>;
extern out float red;
CODE
procedure paint(in float s, in float k, inout float g, out float r, out float3 c) {
    g += 0.125;
    r = s * k;
    c = [r, g, 1 - s];
}
procedure square(in float a, out float b) { b = a * a; }
procedure add(in float r, reduce float total) { total += r; }
CONTROL
forall (s in side, g in green, r in reds, c in image) { paint(s, gain, g, r, c); add(r, red); }
forall (a in line, b in squares) square(a, b);
show(image);
`;

/** A checkerboard of single elements, which only an exact window shows. */
export const LARGE = `PROGRAM large;
//@ W = 4096
//@ H = 4096
INTERFACE
extern out float board<W,H>;
CODE
procedure colour(out float b, in int x, in int y) { b = (x + y) % 2; }
CONTROL
forall (b in board) colour(b, indexX(b), indexY(b));
show(board);
`;

/** A procedure of steps that is called three times, and one of the library. */
export const NESTED = `PROGRAM nested;
INTERFACE
extern inout float2 signal<16>;
CODE
import "std/fft.cgish";
steps grow(inout float2 values<_>) {
    forall (value in values) value *= 2;
}
CONTROL
fft(signal);
for (int round = 0; round < 3; round++) grow(signal);
`;

/** Passes on numbers whose digits are easily lost, and has streams that need all of theirs. */
export const DIGITS = `PROGRAM digits;
//@ u = 1
//@ l = 9007199254740993
//@ f = 16777216
//@ d = 0.1234567890123456
//@ close = 16000000 + x
//@ pair = [x + 0.5, 1234.5677 + y]
INTERFACE
extern in uint u;
extern in ulong l;
extern in float f;
extern in double d;
extern inout int close<5>;
extern inout float2 pair<2,2>;
extern out uint same_u;
extern out ulong same_l;
extern out float same_f;
extern out double same_d;
CODE
CONTROL
same_u = u;
same_l = l;
same_f = f;
same_d = d;
`;

/** A fragment that two programs import. */
export const SHARED = "procedure scale(in float by, inout float v) { v *= by; }\n";

/** A program that imports it, reads a data file, and has a run whose expectation fails. */
export function importer(name: string): string {
    return `PROGRAM ${name};
//@ values = "values.json"
//@ gain = 2
//@ run plain
//@ run picky
//@   expect total = 7
INTERFACE
extern in float gain;
extern inout float values<N>;
extern out float total;
CODE
import "shared.cgish";
procedure add(in float v, reduce float sum) { sum += v; }
CONTROL
forall (v in values) scale(gain, v);
forall (v in values) add(v, total);
`;
}

//! Formats, planes and 64-bit components in every kind of kernel: in one binding, in windows and in pools.

use super::*;
use crate::ErrorKind;

/// Types and formats with entries of 1, 2, 3, 4, 6 and 8 bytes.
const PIXELS: [(&str, u32, &str); 6] = [
    ("int", 1, "uint8"),
    ("int2", 2, "int8"),
    ("int3", 3, "uint8"),
    ("int4", 4, "uint8"),
    ("int3", 3, "int16"),
    ("int4", 4, "uint16"),
];

#[test]
fn small_kernels_store_whole_words_of_pixels_of_every_size() {
    for (ty, components, format) in PIXELS {
        for [width, height] in [[37, 27], [40, 26]] {
            let text = format!(
                "extern inout {ty} A<{width},{height}> : {format}; extern out {ty} B<{width},{height}> : {format};
                 extern out {ty} Wide<{width},{height}>;
                 CODE
                 procedure spread(inout {ty} a, out {ty} b, out {ty} wide) {{
                     b = 3 * a - 99; wide = a * 1000; a = 101 - a;
                 }}
                 procedure smear(inout {ty} a) {{ gather a: near<1,-1>; a = (a + near) / 2; }}
                 CONTROL forall (a in A, b in B, w in Wide) spread(a, b, w); forall (a in A) smear(a);"
            );
            assert_agrees_everywhere(&text, &[noise(width * height * components, 128)]);
        }
    }
}

#[test]
fn large_kernels_and_scatters_leave_the_neighbours_in_a_word_alone() {
    for (ty, components, format) in PIXELS {
        let text = format!(
            "extern inout {ty} A<1001> : {format}; extern inout {ty} B<1001> : {format};
             extern out {ty} C<1001> : {format};
             CODE
             procedure work(in int at, inout {ty} a, out {ty} b<_>, out {ty} c) {{
                 int to = at % 3 != 0 ? at * 5 % 1001 : -1;
                 c = a + at % 7;
                 a = 120 - a;
                 writeback b: a<to>;
             }}
             CONTROL forall (a in A, c in C) work(indexX(a), a, B, c);"
        );
        assert_agrees_everywhere(&text, &[noise(1001 * components, 128), noise(1001 * components, 99)]);
    }
}

#[test]
fn of_colliding_stores_into_one_byte_one_wins_whole() {
    let program = program(
        "extern out int Cells<3> : uint8; intern int Places<4096>;
         CODE procedure put(in int at, out int cells<_>) {
             int bit = 1 << at % 8, to = at % 3; writeback cells: bit<to>;
         }
         CONTROL forall (p in Places) put(indexX(p), Cells);",
    );
    assert!(run(&DEVICE, &program, &[])[0].iter().all(|cell| cell.count_ones() == 1));
}

#[test]
fn folds_read_and_write_streams_with_a_format() {
    for [width, height] in [[37, 27], [40, 26]] {
        let text = format!(
            "extern in int3 A<{width},{height}> : uint8; extern out int3 Rows<{height}> : uint8;
             extern out int3 Sums<{width},{height}> : int16;
             CODE procedure add(in int3 a, reduce int3 sum) {{ sum += a; }}
             CONTROL forall (a in A) add(a, Rows); scan (a in A, s in Sums) add(a, s);"
        );
        assert_agrees_everywhere(&text, &[noise(width * height * 3, 14)]);
    }
}

#[test]
fn planes_are_iterated_gathered_indexed_scattered_and_folded() {
    for (ty, components) in [("int", 1), ("long", 1), ("int3", 3)] {
        for length in [99, 100] {
            let text = format!(
                "extern inout {ty} A[3]<{length}>; extern out {ty} Sums[3]<{length}>, Total[3]<1>, Moved[3]<{length}>;
                 extern out {ty} Picked<{length}> ; intern int Bytes<{length}> : uint8;
                 CODE
                 procedure turn(inout {ty} a[3]) {{ gather a: next<1>; a[0] += next[2]; a[2] = next[1]; }}
                 procedure shrink(inout {ty} a[3], out int byte) {{ byte = 7; a[1] = a[2] - a[0]; }}
                 procedure pick(in int at, in int from, in {ty} all[3]<_>, out {ty} moved[3]<_>, out {ty} picked) {{
                     lookup all: other<from>;
                     picked = other[at % 5 - 1];
                     int ahead = at + 1;
                     writeback moved: other<ahead>;
                 }}
                 procedure add(in {ty} a[3], reduce {ty} sum[3]) {{ for (int i = 0; i < 3; i++) sum[i] += a[i]; }}
                 CONTROL
                 forall (a in A) turn(a);
                 forall (a in A, b in Bytes) shrink(a, b);
                 forall (p in Picked) pick(indexX(p), 90 - indexX(p), A, Moved, p);
                 forall (a in A) add(a, Total);
                 scan (a in A, s in Sums) add(a, s);"
            );
            assert_agrees_everywhere(&text, &[noise(length * 3 * components, 1 << 32)]);
        }
    }
}

#[test]
fn a_packing_group_may_leave_a_long_between_words() {
    let text =
        "extern inout int A<400> : packing(1) R; extern inout long2 B<400> : packing(1) GA; extern inout long2 C<400>;
        extern out long2 Sums<400> : packing(2) GB; extern out int Counts<400> : packing(2) R;
        CODE
        procedure mix(inout int a, inout long2 b) { b = b.yx * a; a = b.x >> 40; }
        procedure add(in long2 b, reduce long2 sum) { sum += b; }
        CONTROL forall (a in A, b in B) mix(a, b); scan (b in B, s in Sums) add(b, s); swap(B, C);";
    assert_agrees_everywhere(text, &[noise(400, 1 << 32), noise(800, u64::MAX), noise(800, u64::MAX)]);
}

#[test]
fn stores_of_64_bits_combine() {
    let text = "extern in long A<600>; extern inout long Sums<5>; extern inout ulong Tops<5>;
    extern inout double Reals<5>;
        CODE
        procedure drop(in long a, inout long sums<_>, inout ulong tops<_>) {
            int at = abs(a) % 5;
            ulong top = a;
            writeback sums += a<at>;
            writeback tops max top<at>;
        }
        procedure drip(in long a, inout double reals<_>) {
            int at = abs(a) % 5; double real = a >> 30; writeback reals += real<at>;
        }
        CONTROL forall (a in A) drop(a, Sums, Tops); forall (a in A) drip(a, Reals);";
    let devices = [&DEVICE, &Device::imitating(usize::MAX, 2500)];
    assert_agrees(&devices, text, &[noise(600, u64::MAX)]);
}

#[test]
fn locals_tables_and_scalars_take_indices_from_the_run() {
    let squares: Vec<String> = (0..40_i64).map(|n| ((n * n) << 28).to_string()).collect();
    let text = format!(
        "const long SQUARES[40] = {{{}}}; extern in int A<500>; extern out long R<500>; intern long offsets[30];
         CODE
         procedure fill(out long all[30]) {{ all = 0; for (int i = 0; i < 30; i++) all[i] = SQUARES[i + 3] + 1; }}
         procedure shuffle(in int a, out long r) #HINT(never_inline) {{
             long seen[50] = 1;
             for (int i = 0; i < a; i++) {{ long old = seen[i * 7 % 50]; seen[i * i % 53] = i; seen[3] += old; }}
             r = seen[3] + seen[a];
         }}
         procedure k(in int a, in long all[30], out long r) {{
             r = SQUARES[a - 9] + all[a / 2] + shuffle(a) * shuffle(a + 1);
         }}
         CONTROL offsets = fill(); forall (a in A, r in R) k(a, offsets, r);",
        squares.join(", ")
    );
    assert_agrees(&[&DEVICE], &text, &[noise(500, 70)]);
}

/// A program that marks multiples in a local array of 4,096 entries of this type.
fn sieve(ty: &str, [clear, marked]: [&str; 2], is_marked: &str) -> String {
    format!(
        "extern inout int A<40>;
         CODE procedure sieve(inout int a) {{
             {ty} marks[4096] = {clear};
             for (int i = a; i < 4200; i += a + 31) marks[i] = {marked};
             marks[2 * a + 31] = {clear};
             a = 0;
             for (int i = 0; i < 4096; i++) if (marks[i] {is_marked}) a += i;
         }}
         CONTROL forall (a in A) sieve(a);"
    )
}

#[test]
fn a_gpu_takes_the_longest_array_of_bools_but_not_that_of_ints() {
    let gpu = Device::imitating(usize::MAX, u64::MAX);
    assert_agrees(&[&gpu], &sieve("bool", ["false", "true"], ""), &[noise(40, 99)]);
    let error = start(&gpu, &program(&sieve("int", ["0", "1"], "> 0"))).err().unwrap();
    assert_eq!(error.kind, ErrorKind::Limit);
    assert!(error.message.contains("take 16384 bytes in each thread"), "{error}");
}

#[test]
fn transfers_end_in_the_middle_of_a_word() {
    let program = program("extern inout int A<3000001> : uint8; CODE CONTROL");
    let values = noise(3_000_001, 256);
    assert!(run(&DEVICE, &program, std::slice::from_ref(&values))[0] == values);
}

#[test]
fn more_items_than_a_shader_can_number_are_refused() {
    let error = start(&DEVICE, &program("intern float Many[1000]<3000000>; CODE CONTROL")).err().unwrap();
    assert_eq!(error.kind, ErrorKind::Limit);
    assert!(error.message.contains("`Many` have 3000000000 items"), "{error}");
}

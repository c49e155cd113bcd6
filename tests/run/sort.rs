//! `sort`, bit for bit against Rust's stable sort.

use std::cmp::Ordering;
use std::fs;

use cgis_ir::Format;
use serde_json::json;

use crate::check;
use crate::common::{BACKENDS, Folder};

/// The keys of one workgroup.
const TILE: usize = 3840;

/// A stream's name, and the bytes of each of its elements.
type Stream = (&'static str, Vec<Vec<u8>>);

/// So many elements of random bytes.
fn noise(length: usize, bytes: usize, seed: u64) -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| (0..bytes).map(|_| random.u8(..)).collect()).collect()
}

/// Random keys, of which many are equal, and every fourth is one of the `special` ones.
fn keys(length: usize, bytes: usize, special: &[u64]) -> Vec<Vec<u8>> {
    let (mut random, pool) = (fastrand::Rng::with_seed(1), noise(length / 2 + 1, bytes, 2));
    let key = |number: usize| match number % 4 {
        0 => special[random.usize(..special.len())].to_le_bytes()[..bytes].to_vec(),
        _ => pool[random.usize(..pool.len())].clone(),
    };
    (0..length).map(key).collect()
}

/// The least and greatest integers of a size, with a sign and without, and their neighbours.
fn integer_edges(bytes: usize) -> [u64; 6] {
    let sign = 1 << (8 * bytes - 1);
    [0, 1, sign - 1, sign, sign + 1, u64::MAX]
}

/// Zero, the least subnormal, infinity and two NaN, each with both signs.
fn float_edges(bytes: usize, infinity: u64) -> Vec<u64> {
    let sign = 1 << (8 * bytes - 1);
    [0, 1, infinity, infinity + 1, sign - 1].into_iter().flat_map(|magnitude| [magnitude, magnitude | sign]).collect()
}

fn unsigned(key: &[u8]) -> u64 {
    key.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn by_unsigned(a: &[u8], b: &[u8]) -> Ordering {
    unsigned(a).cmp(&unsigned(b))
}

fn by_signed(a: &[u8], b: &[u8]) -> Ordering {
    let signed = |key: &[u8]| (unsigned(key) << (64 - 8 * key.len())).cast_signed();
    signed(a).cmp(&signed(b))
}

fn by_float(a: &[u8], b: &[u8]) -> Ordering {
    let value = |key: &[u8]| match key.len() {
        2 => f32::from_bits(Format::Half.widen(unsigned(key) as u16)).into(),
        4 => f32::from_bits(unsigned(key) as u32).into(),
        _ => f64::from_bits(unsigned(key)),
    };
    let (a, b) = (value(a), value(b));
    a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
}

/// Runs `step` on each back end. The `moved` streams must come into the order of the first, and the `kept` ones stay.
#[track_caller]
fn assert_sorts(globals: &str, step: &str, compare: fn(&[u8], &[u8]) -> Ordering, moved: &[Stream], kept: &[Stream]) {
    let keys = &moved[0].1;
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by(|&a, &b| compare(&keys[a], &keys[b]));
    let folder =
        Folder::program(&format!("//@ N = {}\nPROGRAM p; INTERFACE {globals} CODE CONTROL {step}", keys.len()));
    let mut args = Vec::new();
    for (name, elements) in moved.iter().chain(kept) {
        folder.write(&format!("{name}.in.bin"), elements.concat());
        args.extend([format!("--load={name}={name}.in.bin"), format!("--save={name}={name}.out.bin")]);
    }
    for backend in BACKENDS {
        folder.run(&args.iter().map(String::as_str).chain(["--backend", backend]).collect::<Vec<_>>()).report();
        let saved = |name: &str| fs::read(folder.path(&format!("{name}.out.bin"))).unwrap();
        for (name, elements) in moved {
            let sorted: Vec<u8> = order.iter().flat_map(|&number| elements[number].clone()).collect();
            assert!(saved(name) == sorted, "`{name}` of {} on {backend}: {globals}", keys.len());
        }
        for (name, elements) in kept {
            assert!(saved(name) == elements.concat(), "`{name}` has changed on {backend}");
        }
    }
}

#[test]
fn lengths_around_a_workgroups_tile() {
    for length in [1, 257, TILE - 1, TILE, TILE + 1, 32 * TILE, 32 * TILE + 1] {
        let streams = [("keys", keys(length, 4, &integer_edges(4))), ("values", noise(length, 4, 3))];
        assert_sorts("extern inout int keys<N>, values<N>;", "sort(keys, values);", by_signed, &streams, &[]);
    }
}

#[test]
fn floats_by_themselves_keep_their_bits_beyond_a_cores_cache() {
    let streams = [("keys", keys(150_001, 4, &float_edges(4, f32::INFINITY.to_bits().into())))];
    assert_sorts("extern inout float keys<N>;", "sort(keys);", by_float, &streams, &[]);
}

/// Sorts keys that are declared in this way, with a value each.
#[track_caller]
fn assert_sorts_keys(declaration: &str, bytes: usize, special: &[u64], compare: fn(&[u8], &[u8]) -> Ordering) {
    let streams = [("keys", keys(TILE + 3, bytes, special)), ("values", noise(TILE + 3, 4, 3))];
    let globals = format!("extern inout {declaration}; extern inout int values<N>;");
    assert_sorts(&globals, "sort(keys, values);", compare, &streams, &[]);
}

#[test]
fn keys_of_32_and_64_bits() {
    assert_sorts_keys("uint keys<N>", 4, &integer_edges(4), by_unsigned);
    assert_sorts_keys("long keys<N>", 8, &integer_edges(8), by_signed);
    assert_sorts_keys("ulong keys<N>", 8, &integer_edges(8), by_unsigned);
    assert_sorts_keys("double keys<N>", 8, &float_edges(8, f64::INFINITY.to_bits()), by_float);
}

#[test]
fn keys_with_a_format() {
    assert_sorts_keys("int keys<N> : int8", 1, &integer_edges(1), by_signed);
    assert_sorts_keys("int keys<N> : int16", 2, &integer_edges(2), by_signed);
    assert_sorts_keys("int keys<N> : uint16", 2, &integer_edges(2), by_unsigned);
    assert_sorts_keys("float keys<N> : unorm8", 1, &integer_edges(1), by_unsigned);
    assert_sorts_keys("float keys<N> : half", 2, &float_edges(2, 0x7c00), by_float);
}

#[test]
fn structs_arrays_and_narrow_streams_move_along() {
    let length = 1001;
    let globals = "struct { int cell; float3 place; long tags[2]; } grain;
                   extern inout grain grains<N>; extern inout int3 pixels<N> : uint8;
                   extern inout float3 colours<N> : half;";
    let streams = [
        ("grains.cell", keys(length, 4, &[7])),
        ("grains.place", noise(length, 12, 3)),
        ("grains.tags", noise(length, 16, 4)),
        ("pixels", noise(length, 3, 5)),
        ("colours", noise(length, 6, 6)),
    ];
    assert_sorts(globals, "sort(grains.cell, pixels, colours);", by_signed, &streams, &[]);
}

#[test]
fn the_other_streams_of_a_packing_group_stay() {
    let length = 1001;
    let globals = "extern inout int before<N> : packing(1) R; extern inout long keys<N> : packing(1) G;
                   extern inout int after<N> : packing(1) B; extern inout int near<N> : packing(1) A;
                   extern inout int2 far<N> : packing(2) RA; extern inout int between<N> : packing(2) G;";
    let moved = [("keys", keys(length, 8, &[7])), ("near", noise(length, 4, 3)), ("far", noise(length, 8, 4))];
    let kept = [("before", noise(length, 4, 5)), ("after", noise(length, 4, 6)), ("between", noise(length, 4, 7))];
    assert_sorts(globals, "sort(keys, far, near);", by_signed, &moved, &kept);
}

/// Gathers leave a stream in its other buffer, and later launches share their timestamps.
#[test]
fn a_procedure_of_steps_sorts_again_and_again() {
    check(
        "extern inout int3 rows<N>; extern inout double weights<N>;
         CODE steps by_sum(inout int3 S<n>, inout double W<n>, in int round) {
             intern int sums<n>;
             forall (s in S, sum in sums) sum = (s.x + s.y + s.z) * (round % 2 == 0 ? -1 : 1);
             sort(sums, S, W);
         }
         CONTROL for (int round = 0; round < 12; round++) by_sum(rows, weights, round);",
        json!({"rows": [[5, 0, 0], [0, 1, 0], [2, 2, 1], [0, 0, -4]], "weights": [1, 2, 3, 4]}),
        json!({"rows": [[0, 0, -4], [0, 1, 0], [5, 0, 0], [2, 2, 1]], "weights": [4.0, 2.0, 1.0, 3.0]}),
    );
}

/// With more than 1,024 tiles, a workgroup counts several.
#[test]
fn millions_of_keys_are_in_order_with_their_values() {
    let folder = Folder::program(&format!(
        "PROGRAM p; INTERFACE extern out int faults; intern int keys<{0}> : uint16, numbers<{0}>;
         CODE import \"std/random.cgish\"; import \"std/reduce.cgish\";
         procedure key_of(in int number, out int key) {{ key = int(hash(number) >> 16); }}
         procedure fault(in int key, in int number, in bool is_first, out int count) {{
             gather key: last_key<-1>;
             gather number: last_number<-1>;
             bool follows = is_first or last_key < key or last_key == key and last_number < number;
             count = follows and key == key_of(number) ? 0 : 1;
         }}
         CONTROL
         forall (k in keys, n in numbers) {{ n = indexX(n); k = key_of(n); }}
         sort(keys, numbers);
         forall (k in keys, n in numbers) fault(k, n, indexX(k) == 0, n);
         forall (n in numbers) sum(n, faults);",
        1024 * TILE + 1
    ));
    for backend in BACKENDS {
        assert_eq!(folder.run(&["--backend", backend]).report()["scalars"], json!({"faults": 0}), "{backend}");
    }
}

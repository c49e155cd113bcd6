//! Stores that positions share: their order, and their bits under each schedule.

use cgis_ir::Id;

use super::session;
use crate::Probes;
use crate::cpu::scatter::{Schedule, Stores};
use crate::fixture::words_in;

const POSITIONS: usize = 40_001;

/// Arithmetic that leaves `r` as it is, but makes a kernel slow enough for threads to take turns.
const DELAY: &str = "uint h = r; for (int n = 0; n < 40; n++) h = h * h + r; if (h == 1 and r == 0) r = 1;";

/// A seeded number below 2^20 for each position.
fn numbers() -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(17);
    (0..POSITIONS).map(|_| random.u32(..1 << 20)).collect()
}

/// The words of the `target` `T` after each position `i` has run `body` with its number `r`, and the schedule of that.
/// They must be the same on any number of threads, with probes, and in a second execution.
fn scatter(target: &str, start: &str, body: &str) -> (Vec<u32>, Schedule) {
    let text = format!(
        "PROGRAM p; INTERFACE extern inout {target}; extern in int R<{POSITIONS}>; CODE CONTROL \
         forall (t in T) t = {start}; forall (i < {POSITIONS}) {{ int r = R[i]; {body} }}"
    );
    let run = |threads: usize, executions: usize, probes: Probes| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(cgis_hir::STACK_SIZE);
        pool.build().unwrap().install(|| {
            let mut session = session(&text);
            session.set_probes(probes).unwrap();
            session.write_stream(&Id::new(1).into(), bytemuck::cast_slice(&numbers())).unwrap();
            (0..executions).for_each(|_| session.execute().unwrap());
            let words = words_in(session.read_stream(&Id::new(0).into()));
            let plan = session.plan();
            let kernel = plan.kernels.last().unwrap();
            (words, Schedule::of(&Stores::new(plan, kernel), kernel.cost, POSITIONS))
        })
    };
    let alone = run(1, 1, Probes::default());
    assert!(run(7, 2, Probes::default()) == alone, "the threads or an earlier launch matter in {body}");
    assert!(run(2, 1, Probes { faults: true, counts: true }) == alone, "the threads or the probes matter in {body}");
    alone
}

/// What `step` makes of `start`, from each position and its number in order.
fn in_order<T>(mut start: Vec<T>, step: impl Fn(&mut [T], u32, u32)) -> Vec<T> {
    (0..).zip(numbers()).for_each(|(i, r)| step(&mut start, i, r));
    start
}

/// The sums of the `terms` of each position, as blocks of `size` positions make them.
fn sums_in_blocks(len: usize, size: usize, terms: impl Fn(u32) -> Vec<(u32, f32)>) -> Vec<f64> {
    let mut totals = vec![0.0; len];
    for block in numbers().chunks(size) {
        let mut sums = vec![0.0; len];
        block.iter().flat_map(|&r| terms(r)).for_each(|(at, term)| sums[at as usize] += f64::from(term));
        totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
    }
    totals
}

#[test]
fn the_last_store_of_the_last_position_stays() {
    let expected = in_order(vec![0; 9000], |t, i, r| {
        t[r as usize % 9000] = 2 * i;
        if r % 3 != 0 {
            t[r as usize / 7 % 9000] = 2 * i + 1;
        }
    });
    for delay in ["", DELAY] {
        let body = format!("{delay} T[r % 9000] = 2 * i; if (r % 3 != 0) T[r / 7 % 9000] = 2 * i + 1;");
        assert!(scatter("int T<9000>", "0", &body) == (expected.clone(), Schedule::InTurns));
    }
}

#[test]
fn stores_in_loops_keep_the_order_of_the_positions() {
    let body = "for (int j = 0; j < r % 9; j++) for (int k = 0; k < i % 3; k++) T[(r + j * k) % 700] = 99 * i + j + k;";
    let expected = in_order(vec![0; 700], |t, i, r| {
        for (j, k) in (0..r % 9).flat_map(|j| (0..i % 3).map(move |k| (j, k))) {
            t[(r + j * k) as usize % 700] = 99 * i + j + k;
        }
    });
    assert!(scatter("int T<700>", "0", body).0 == expected);
}

#[test]
fn components_keep_their_order_however_they_are_grouped() {
    let body = "T[r % 500] = [i, i + 1, i + 2]; T[r / 9 % 500].y = r; T[r / 5 % 600].xz = [r + 1, r + 2];";
    let expected = in_order(vec![[0; 3]; 500], |t, i, r| {
        t[r as usize % 500] = [i, i + 1, i + 2];
        t[r as usize / 9 % 500][1] = r;
        if let Some(element) = t.get_mut(r as usize / 5 % 600) {
            (element[0], element[2]) = (r + 1, r + 2);
        }
    });
    assert!(scatter("int3 T<500>", "0", body).0 == expected.concat());
}

#[test]
fn narrow_and_wide_values_are_stored_whole() {
    let bytes = in_order(vec![0_u8; 400], |t, i, r| {
        t[r as usize % 400] = i as u8;
        t[r as usize / 3 % 400] = r as u8;
    });
    let (words, _) = scatter("uint T<400> : uint8", "0", "T[r % 400] = i % 256; T[r / 3 % 400] = r % 256;");
    assert!(bytemuck::cast_slice::<u32, u8>(&words) == bytes);

    let longs = in_order(vec![0_u64; 400], |t, i, r| t[r as usize % 400] = u64::from(r) * u64::from(i));
    let (words, _) = scatter("long T<400>", "0", "long wide = r; T[r % 400] = wide * i;");
    assert!(words == bytemuck::cast_slice::<u64, u32>(&longs));
}

#[test]
fn integers_combine_under_each_schedule() {
    let joins: [fn(i64, i64) -> i64; 3] = [i64::wrapping_add, i64::min, i64::max];
    for (op, join) in ["+=", "min=", "max="].into_iter().zip(joins) {
        for len in [40, 30_000] {
            let combined = |factor: i64| {
                in_order(vec![5; len], |t, _, r| {
                    if let Some(element) = t.get_mut(r as usize % (len + 9)) {
                        *element = join(*element, (i64::from(r) - 500_000) * factor);
                    }
                })
            };
            let body = format!("T[r % {}] {op} r - 500000;", len + 9);
            let (words, schedule) = scatter(&format!("int T<{len}>"), "5", &body);
            assert_eq!(matches!(schedule, Schedule::PerThread(_)), len == 40);
            assert!(words.into_iter().eq(combined(1).into_iter().map(|it| it as u32)), "{body}");

            let body = format!("long wide = r - 500000; T[r % {}] {op} wide * 100003;", len + 9);
            let (words, _) = scatter(&format!("long T<{len}>"), "5", &body);
            assert!(words == bytemuck::cast_slice::<i64, u32>(&combined(100_003)), "{body}");
        }
    }
}

#[test]
fn blocks_add_in_the_order_of_the_positions() {
    // Large terms that cancel make a sum of doubles show its order even as a float.
    let body = "float small = r; float large = r % 2 == 0 ? 1e20 : -1e20; T[r / 2 % 3] += small; \
        if (r % 5 != 0) { T[r / 4 % 3] += large; T[r / 8 % 3] += small; T[r / 4 % 3] -= large; }";
    let terms = |r: u32| {
        let (small, large) = (r as f32, if r.is_multiple_of(2) { 1e20 } else { -1e20 });
        let all = [(r / 2 % 3, small), (r / 4 % 3, large), (r / 8 % 3, small), (r / 4 % 3, -large)];
        all[..if r.is_multiple_of(5) { 1 } else { 4 }].to_vec()
    };
    let (words, Schedule::Blocks { size, .. }) = scatter("float T<3>", "0", body) else { panic!("no blocks") };
    assert!(words.into_iter().eq(sums_in_blocks(3, size, terms).into_iter().map(|sum| (sum as f32).to_bits())));

    let body =
        "for (int j = 0; j < r % 4; j++) { float term = r + j; double wide = term / 7; T[(r + j) % 5] += wide; }";
    let terms = |r: u32| (r..r + r % 4).map(|term| (term % 5, term as f32 / 7.0)).collect();
    let (words, Schedule::Blocks { size, .. }) = scatter("double T<5>", "0", body) else { panic!("no blocks") };
    assert!(words == bytemuck::cast_slice::<f64, u32>(&sums_in_blocks(5, size, terms)));
}

#[test]
fn vectors_combine_where_blocks_touch_parts_of_the_target() {
    let body = format!("{DELAY} T[100 + i / 16 + r % 7] max= [r, -1 - r, i];");
    let (words, schedule) = scatter("float3 T<2800>", "-900", &format!("{} {body}", "T[0] max= 1;".repeat(8)));
    let expected = in_order(vec![[-900.0_f32; 3]; 2800], |t, i, r| {
        t[0] = [1.0; 3];
        let element = &mut t[(100 + i / 16 + r % 7) as usize];
        *element = [element[0].max(r as f32), element[1].max(-1.0 - r as f32), element[2].max(i as f32)];
    });
    assert!(matches!(schedule, Schedule::Blocks { .. }));
    assert!(words == bytemuck::cast_slice::<[f32; 3], u32>(&expected));
}

#[test]
fn float_sums_do_not_stall() {
    for len in [4, 50_000] {
        let (words, schedule) = scatter(&format!("float T<{len}>"), "33554432", "T[r / 2000000] += 1;");
        assert_eq!(schedule == Schedule::InTurns, len > 4);
        assert_eq!(f32::from_bits(words[0]), (33_554_432 + POSITIONS) as f32);
    }
}

#[test]
fn planes_are_counted_from_the_first() {
    let text = "PROGRAM p; INTERFACE struct { int list[3]; } Cell; extern inout Cell T<4>; CODE CONTROL \
        forall (i < 60000) { T[i % 4].list[2] += 1; T[i % 2].list[i % 3] += 2; }";
    let mut session = session(text);
    session.execute().unwrap();
    let (shared, own) = ([20_000, 20_000, 35_000], [0, 0, 15_000]);
    assert_eq!(words_in(session.read_stream(&Id::new(0).into())), [shared, shared, own, own].concat());
}

#[test]
fn a_very_long_loop_loses_no_store() {
    let text = "PROGRAM p; INTERFACE extern inout float4 T<2>; CODE CONTROL \
        forall (i < 128) for (int j = 0; j < 13000 + i % 2; j++) if (i < 2) T[j % 2] += 1;";
    let mut session = session(text);
    session.execute().unwrap();
    let expected = [[13_001.0_f32.to_bits(); 4], [13_000.0_f32.to_bits(); 4]];
    assert_eq!(words_in(session.read_stream(&Id::new(0).into())), expected.concat());
}

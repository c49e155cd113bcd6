//! Runs on a device, against the same computation on the host.

mod large;

use cgis_ir::BinaryOp::{Add, Equal, Greater, Multiply, NotEqual, Subtract};
use cgis_ir::Binding::{Element, Scalar, Stream};
use cgis_ir::{
    Branch, Combine, Direction, Domain, Evaluator, ExprKind, Flow, FoldTarget, Launch, Show, StepKind, StmtKind,
    Vector, Work,
};

use super::*;
use crate::ErrorKind;
use crate::fixture::random::{Random, WIDE};
use crate::fixture::{Build, pair, span, words_in};

const INT: Vector = Vector::INT;

fn noise(count: u32) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(count.into());
    (0..count).map(|_| rng.u32(..) | 1).collect()
}

#[test]
fn random_functions_agree_with_the_evaluator() {
    let special = [0, 1, u32::MAX, 1 << 31, 32, 5];
    let words: Vec<u32> =
        noise(320).iter().map(|&word| *special.get(word as usize / 2 % 12).unwrap_or(&word)).collect();
    let (first, second) = words.split_at(160);
    for seed in 0..24 {
        let mut b = Build::default();
        let shape = b.shape(&[40]);
        let (x, y) = (b.stream("x", WIDE, &shape), b.stream("y", WIDE, &shape));
        let inner = b.function("main", |c| Random::body(c, 2 * seed, None));
        let function = b.function("main", |c| Random::body(c, 2 * seed + 1, Some(inner)));
        b.step(Work::Map(Launch {
            function,
            bindings: vec![Element(x.clone()), Element(y.clone())],
            domain: Domain::Shape(shape),
        }));
        let mut host = Evaluator::new(&b.program.functions, u64::MAX);
        let pairs = first.chunks(4).zip(second.chunks(4));
        let components = |words: &[u32]| words.iter().copied().map(u64::from).collect();
        let results = pairs.flat_map(|(x, y)| host.value(function, &[components(x), components(y)]).unwrap());
        let expected: Vec<_> = results.map(|bits| bits as u32).collect();
        assert_eq!(words_in(b.run(&[(&x, first), (&y, second)]).read_stream(&y)), expected, "seed {seed}");
    }
}

#[test]
fn a_float_remainder_of_whole_numbers_is_exact() {
    let mut b = Build::default();
    let shape = b.shape(&[40_000]);
    let [left, right] = ["x", "y"].map(|name| b.stream(name, Vector::FLOAT, &shape));
    b.map(&shape, vec![Element(left.clone()), Element(right.clone())], |c| {
        let (x, y) = (c.param(Flow::InOut, "x", Vector::FLOAT), c.param(Flow::In, "y", Vector::FLOAT));
        vec![c.set(x, c.binary(c.get(x), cgis_ir::BinaryOp::Remainder, c.get(y)))]
    });
    let (x, y): (Vec<f32>, Vec<f32>) = (0..40_000).map(|i| ((i / 100 - 200) as f32, (i % 100 + 1) as f32)).unzip();
    let mut session = b.run(&[(&left, bytemuck::cast_slice(&x)), (&right, bytemuck::cast_slice(&y))]);
    let rests = words_in(session.read_stream(&left)).into_iter().map(f32::from_bits);
    assert!(rests.eq(x.iter().zip(&y).map(|(x, y)| x % y)));
}

#[test]
fn deep_branches_and_long_expressions_compile() {
    let deep = || {
        let mut b = Build::default();
        let shape = b.shape(&[3]);
        let values = b.stream("values", INT, &shape);
        b.map(&shape, vec![Element(values.clone())], |c| {
            let n = c.param(Flow::InOut, "n", INT);
            let last = vec![c.set(n, (1..1000).fold(c.get(n), |sum, _| c.binary(sum, Add, c.get(n))))];
            (0..300).fold(last, |body, case| {
                let accept = Branch { body: vec![c.set(n, c.int(case + 1))], ..Branch::default() };
                let reject = Branch { body, ..Branch::default() };
                vec![c.stmt(StmtKind::If { condition: c.binary(c.get(n), Equal, c.int(case)), accept, reject })]
            })
        });
        assert_eq!(words_in(b.run(&[(&values, &[2, 298, 400])]).read_stream(&values)), [3, 299, 400_000]);
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(deep).unwrap().join().unwrap();
}

/// Folds affine maps, whose order matters, and returns them with the session.
fn fold_maps(domain: &[u32], target: impl FnOnce(&mut Build) -> FoldTarget) -> (Vec<[u32; 2]>, Vec<u32>) {
    let mut b = Build::default();
    let shape = b.shape(domain);
    let (maps, target) = (b.stream("maps", pair(INT), &shape), target(&mut b));
    b.fold(&maps, target.clone(), |c, f, g| {
        let offset = c.binary(c.binary(c.field(f, 1), Multiply, c.field(g, 0)), Add, c.field(g, 1));
        c.expr(ExprKind::Compose(vec![c.binary(c.field(f, 0), Multiply, c.field(g, 0)), offset]), pair(INT))
    });
    let words = noise(2 * domain.iter().product::<u32>());
    let mut session = b.run(&[(&maps, &words)]);
    let result = match target {
        FoldTarget::Scalar(view) => session.read_scalar(&view),
        FoldTarget::Blocks(view) | FoldTarget::Prefixes(view, _) => session.read_stream(&view),
    };
    (words.as_chunks().0.to_vec(), words_in(result))
}

fn then(f: [u32; 2], g: [u32; 2]) -> [u32; 2] {
    [f[0].wrapping_mul(g[0]), f[1].wrapping_mul(g[0]).wrapping_add(g[1])]
}

fn pairs(b: &mut Build, sizes: &[u32]) -> StreamView {
    let shape = b.shape(sizes);
    b.stream("results", pair(INT), &shape)
}

#[test]
fn folds_and_scans_keep_the_order() {
    for count in [1, 9, 2048, 2049, 70_001, 70_004, 2048 * 2048 + 5] {
        let (maps, total) = fold_maps(&[count], |b| FoldTarget::Scalar(b.scalar("total", pair(INT))));
        let mut sum = [1, 0];
        let expected: Vec<u32> = maps
            .iter()
            .flat_map(|&map| {
                sum = then(sum, map);
                sum
            })
            .collect();
        assert_eq!(total, sum, "{count}");
        assert!(
            fold_maps(&[count], |b| FoldTarget::Prefixes(pairs(b, &[count]), Direction::default())).1 == expected,
            "{count}"
        );
    }
}

#[test]
fn blocks_fold_in_storage_order() {
    for (target, across, down) in [(&[3, 2][..], 3, 2), (&[60], 1, 60), (&[90, 60], 90, 60), (&[1, 2], 1, 2)] {
        let (maps, blocks) = fold_maps(&[90, 60], |b| FoldTarget::Blocks(pairs(b, target)));
        let mut expected = vec![[1, 0]; across * down];
        for (i, map) in maps.into_iter().enumerate() {
            let block = &mut expected[i / 90 / (60 / down) * across + i % 90 / (90 / across)];
            *block = then(*block, map);
        }
        assert_eq!(blocks, expected.concat(), "{target:?}");
    }
}

#[test]
fn a_sum_feeds_later_kernels_and_the_host_can_overwrite_it() {
    for count in [1, 17, 4097, 100_000] {
        let mut b = Build::default();
        let shape = b.shape(&[count]);
        let (values, total) = (b.stream("values", INT, &shape), b.scalar("total", INT));
        b.fold(&values, FoldTarget::Scalar(total.clone()), |c, a, b| c.binary(c.get(a), Add, c.get(b)));
        let spread = b.map(&shape, vec![Element(values.clone()), Scalar(total.clone())], |c| {
            vec![c.set(c.param(Flow::Out, "value", INT), c.get(c.param(Flow::In, "total", INT)))]
        });
        let mut session = b.run(&[(&values, &noise(count))]);
        assert!(
            words_in(session.read_stream(&values))
                == vec![noise(count).into_iter().fold(0, u32::wrapping_add); count as usize]
        );
        session.write_scalar(&total, &7_u32.to_le_bytes()).unwrap();
        session.launch(spread).unwrap();
        assert_eq!(words_in(session.read_stream_start(&values, 1)), [7]);
    }
}

#[test]
fn gathers_pictures_and_swaps_work_alone_and_in_groups() {
    for grouped in [false, true] {
        let mut b = Build::default();
        let shape = b.shape(&[5, 7, 2]);
        let [cells, other] =
            [1, 3].map(|channel| if grouped { b.grouped("s", channel, &shape) } else { b.stream("s", INT, &shape) });
        b.program.show = Some(Show { stream: cells.clone(), channels: None, span: span(0) });
        b.control(StepKind::Show);
        b.map(&shape, vec![Element(cells.clone()), Stream(cells.clone())], |c| {
            let (cell, near) = (c.param(Flow::Out, "cell", INT), c.stream(Flow::In, INT, 3));
            vec![c.set(cell, c.binary(c.gather(near, &[-6, 2, 0], true), Subtract, c.gather(near, &[1, -1, 1], false)))]
        });
        b.control(StepKind::Swap(cells.clone(), other.clone()));
        let old = noise(70);
        let mut session = b.run(&[(&cells, &old), (&other, &[9; 70])]);
        let at = |x: usize, y: usize, z: usize| old[z * 35 + y * 5 + x];
        let places = (0..70).map(|i: usize| (i % 5, i / 5 % 7, i / 35));
        let expected = places
            .map(|(x, y, z)| at((x + 4) % 5, (y + 2) % 7, z).wrapping_sub(at(4.min(x + 1), y.saturating_sub(1), 1)));
        assert_eq!(words_in(session.read_stream(&other)), expected.collect::<Vec<_>>());
        assert_eq!(words_in(session.read_stream(&cells)), [9; 70]);
        assert_eq!(session.picture().unwrap().unwrap(), bytemuck::cast_slice::<_, u8>(&old));
    }
}

#[test]
fn many_streams_take_combining_writebacks() {
    let mut b = Build::default();
    let (domain, bins) = (b.shape(&[1000]), b.shape(&[2]));
    let streams: Vec<_> = (0..60).map(|_| b.stream("bins", Vector::FLOAT, &bins)).collect();
    b.map(&domain, streams.iter().cloned().map(Stream).collect(), |c| {
        let stores = (0..60).map(|index| {
            let positions = vec![c.binary(c.expr(ExprKind::Position(0), INT), cgis_ir::BinaryOp::Remainder, c.int(3))];
            let value = c.expr(ExprKind::Constant(cgis_ir::Constant::float(index as f32)), Vector::FLOAT);
            let stream = c.stream(Flow::InOut, Vector::FLOAT, 1);
            c.stmt(StmtKind::Store(cgis_ir::Store {
                stream,
                positions,
                path: Vec::new(),
                components: None,
                value,
                combine: Some(Combine::Add),
            }))
        });
        stores.collect()
    });
    let mut session = b.run(&[]);
    for index in [1, 59] {
        assert_eq!(words_in(session.read_stream(&streams[index])), [334, 333].map(|n| ((n * index) as f32).to_bits()));
    }
}

#[test]
fn products_cover_ragged_tiles() {
    let (terms, rows) = (37, 133);
    let matrix = |count| noise(count).iter().map(|word| (word % 7) as f32).collect::<Vec<_>>();
    for columns in [&[][..], &[141]] {
        let mut b = Build::default();
        let shapes =
            [vec![terms, rows], [columns, &[terms]].concat(), [columns, &[rows]].concat()].map(|sizes| b.shape(&sizes));
        let [left, right, result] = shapes.map(|shape| b.stream("m", Vector::FLOAT, &shape));
        b.step(Work::Product { left: left.global, right: right.global, result: result.global });
        let n = *columns.first().unwrap_or(&1);
        let (x, y) = (matrix(terms * rows), matrix(n * terms));
        let cell = |i: u32| {
            (0..terms).map(|k| x[(i / n * terms + k) as usize] * y[(k * n + i % n) as usize]).sum::<f32>().to_bits()
        };
        let mut session = b.run(&[(&left, bytemuck::cast_slice(&x)), (&right, bytemuck::cast_slice(&y))]);
        assert!(words_in(session.read_stream(&result)) == (0..n * rows).map(cell).collect::<Vec<_>>());
    }
}

/// A guarded session whose kernel counts each element down to zero by twos, and scrambles a second stream meanwhile.
fn countdown(start: u32) -> (Session, StreamView) {
    let mut b = Build::default();
    let shape = b.shape(&[300]);
    let (values, hashes) = (b.stream("values", INT, &shape), b.stream("hashes", INT, &shape));
    b.map(&shape, vec![Element(values.clone()), Element(hashes.clone())], |c| {
        let (n, hash, i) = (c.param(Flow::InOut, "n", INT), c.param(Flow::InOut, "hash", INT), c.local("i", INT));
        let down = |variable| c.set(variable, c.binary(c.get(variable), Subtract, c.int(2)));
        let scramble = c.set(hash, c.binary(c.binary(c.get(hash), Multiply, c.int(3)), Add, c.int(1)));
        let short = c.repeat(c.binary(c.get(i), Greater, c.int(0)), vec![down(i)]);
        vec![c.repeat(c.binary(c.get(n), NotEqual, c.int(0)), vec![down(n), scramble, c.set(i, c.int(4)), short])]
    });
    let mut session = b.start(&[(&values, &[start; 300])]);
    session.set_guard(Some(Duration::from_secs(if start.is_multiple_of(2) { 60 } else { 1 })));
    (session, hashes)
}

/// Whether this is the refusal that long loops must get from Mesa 22, which cuts them short.
fn is_old_mesa(error: &crate::Error) -> bool {
    error.kind == ErrorKind::Device && error.message.contains("(Mesa 22.") && error.message.contains("cut a loop")
}

#[test]
fn a_long_guarded_loop_is_retried_from_the_old_data() {
    let (mut session, hashes) = countdown(200_000);
    if let Err(error) = session.execute() {
        return assert!(is_old_mesa(&error), "{error}");
    }
    let expected = (0..100_000).fold(0u32, |hash, _| hash.wrapping_mul(3).wrapping_add(1));
    assert_eq!(words_in(session.read_stream(&hashes)), [expected; 300]);
    assert_eq!(session.finish().unwrap().kernels[0].launches, 1);
}

#[test]
fn an_endless_loop_is_named_and_not_the_short_one_inside_it() {
    let error = countdown(1).0.execute().unwrap_err();
    assert!((error.kind, error.span) == (ErrorKind::Timeout, Some(span(5))) || is_old_mesa(&error), "{error:?}");
}

#[test]
fn an_endless_loop_in_control_can_be_cancelled() {
    let mut b = Build::default();
    b.control(StepKind::Loop { test: vec![], body: vec![], step: vec![], max_count: None });
    let (mut session, watch) = (b.start(&[]), Watch::default());
    session.set_watch(watch.clone());
    std::thread::spawn(move || watch.cancel());
    assert_eq!(session.execute().unwrap_err().kind, ErrorKind::Cancelled);
}

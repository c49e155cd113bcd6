//! What kernels are found to touch.

use cgis_ir::Binding::{Element, Stream};
use cgis_ir::{Flow, Vector};

use super::*;
use crate::fixture::{Build, pair};

/// The name and the hazard of each buffer that the first kernel uses.
fn buffers(build: Build) -> Vec<(String, Hazard)> {
    let plan = Plan::new(Arc::new(build.program));
    plan.tasks[0].buffers.iter().map(|used| (plan.layout.buffers[used.buffer].name.clone(), used.hazard())).collect()
}

/// The buffers of a kernel that gathers from the first of two streams and writes the second.
fn gathering(
    streams: impl FnOnce(&mut Build, &Vec<cgis_ir::SizeId>) -> [cgis_ir::StreamView; 2],
) -> Vec<(String, Hazard)> {
    let mut b = Build::default();
    let shape = b.shape(&[8]);
    let [from, to] = streams(&mut b, &shape);
    b.map(&shape, vec![Element(to), Stream(from)], |c| {
        vec![c.set(c.param(Flow::Out, "to", Vector::INT), c.gather(c.stream(Flow::In, Vector::INT, 1), &[1], false))]
    });
    buffers(b)
}

#[test]
fn a_gather_from_what_is_replaced_flips_buffers() {
    let found = gathering(|b, shape| std::array::repeat(b.stream("a", Vector::INT, shape)));
    assert_eq!(found, [("a".to_owned(), Hazard::Flip)]);
}

#[test]
fn a_group_is_copied_only_if_the_same_channel_is_read_and_written() {
    let found = gathering(|b, shape| [b.grouped("a", 0, shape), b.grouped("b", 2, shape)]);
    assert_eq!(found, [("group1".to_owned(), Hazard::None)]);
    let found =
        gathering(|b, shape| std::array::repeat([b.grouped("a", 0, shape), b.grouped("b", 2, shape)][0].clone()));
    assert_eq!(found, [("group1".to_owned(), Hazard::Copy)]);
}

#[test]
fn fields_that_nothing_needs_are_not_touched() {
    let mut b = Build::default();
    let shape = b.shape(&[8]);
    let (points, out) = (b.stream("points", pair(Vector::INT), &shape), b.stream("out", Vector::INT, &shape));
    b.map(&shape, vec![Element(points), Element(out)], |c| {
        let (point, copy) = (c.param(Flow::InOut, "point", pair(Vector::INT)), c.local("copy", pair(Vector::INT)));
        vec![c.set(copy, c.get(point)), c.set(c.param(Flow::Out, "out", Vector::INT), c.field(copy, 1))]
    });
    let plan = Plan::new(Arc::new(b.program.clone()));
    assert_eq!(plan.tasks[0].bytes(&plan.layout, &[8]), 64);
    assert_eq!(buffers(b), [("points.b".to_owned(), Hazard::None), ("out".to_owned(), Hazard::None)]);
}

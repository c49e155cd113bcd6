//! The generated text.

use cgis_ir::Binding::{Element, Scalar, Stream};
use cgis_ir::{BinaryOp, Branch, Branching, Flow, FoldTarget, StmtKind, Vector};
use expect_test::{ExpectFile, expect_file};
use wgpu::naga;

use super::*;
use crate::fixture::Build;

/// Validates the first kernel's shader in every version, and compares the one for a GPU with its snapshot.
fn check(build: Build, guarded: bool, snapshot: ExpectFile) {
    let (plan, sizes) = (Plan::new(Arc::new(build.program)), build.sizes);
    for (software, slots) in [(true, 4), (false, usize::MAX)] {
        let options = Options { guarded, software, funnels: false, capacity: Capacity { slots, ..Capacity::AMPLE } };
        let text = Shader::new(&plan, KernelId::new(0), &sizes, options).text;
        let module =
            naga::front::wgsl::parse_str(&text).unwrap_or_else(|error| panic!("{}", error.emit_to_string(&text)));
        naga::valid::Validator::new(Default::default(), Default::default()).validate(&module).unwrap();
        if !software {
            snapshot.assert_eq(&text);
        }
    }
}

#[test]
fn a_stencil_takes_a_column_of_elements() {
    let mut b = Build::default();
    let shape = b.shape(&[8, 8]);
    let cells = b.stream("cells", Vector::FLOAT, &shape);
    b.map(&shape, vec![Element(cells.clone()), Stream(cells)], |c| {
        let (cell, near) = (c.param(Flow::InOut, "cell", Vector::FLOAT), c.stream(Flow::In, Vector::FLOAT, 2));
        vec![c.set(cell, c.binary(c.get(cell), BinaryOp::Add, c.gather(near, &[0, -1], false)))]
    });
    check(b, false, expect_file!["snapshots/stencil.wgsl"]);
}

#[test]
fn a_guarded_loop_with_a_converted_branch() {
    let mut b = Build::default();
    let shape = b.shape(&[8]);
    let bindings = vec![Element(b.stream("values", Vector::INT, &shape)), Scalar(b.scalar("limit", Vector::INT))];
    b.map(&shape, bindings, |c| {
        let (n, limit) = (c.param(Flow::InOut, "n", Vector::INT), c.param(Flow::In, "limit", Vector::INT));
        let side = |op| Branch { body: vec![c.set(n, c.binary(c.get(n), op, c.int(3)))], branching: Branching::Select };
        let condition = c.binary(c.get(n), BinaryOp::Greater, c.int(0));
        let choice = StmtKind::If { condition, accept: side(BinaryOp::Multiply), reject: side(BinaryOp::Add) };
        vec![c.repeat(c.binary(c.get(n), BinaryOp::Less, c.get(limit)), vec![c.stmt(choice)])]
    });
    check(b, true, expect_file!["snapshots/guarded.wgsl"]);
}

#[test]
fn a_sum_reads_neighbouring_values_in_neighbouring_lanes() {
    let mut b = Build::default();
    let shape = b.shape(&[8]);
    let (values, total) = (b.stream("values", Vector::FLOAT, &shape), b.scalar("total", Vector::FLOAT));
    b.fold(&values, FoldTarget::Scalar(total), |c, sum, next| c.binary(c.get(sum), BinaryOp::Add, c.get(next)));
    check(b, false, expect_file!["snapshots/sum.wgsl"]);
}

#[test]
fn the_unrolled_matrix_product_is_valid() {
    let mut b = Build::default();
    let shape = b.shape(&[8, 8]);
    let matrix = b.stream("m", Vector::FLOAT, &shape).global;
    b.step(Work::Product { left: matrix, right: matrix, result: matrix });
    let module = naga::front::wgsl::parse_str(&wgsl(&b.program, &b.sizes).unwrap()[0].text).unwrap();
    naga::valid::Validator::new(Default::default(), Default::default()).validate(&module).unwrap();
}

//! Kernels whose positions only a launch knows, and kernels that share a pipeline.

use super::*;
use crate::ErrorKind;

#[test]
fn one_pipeline_serves_all_bounds() {
    let text = "extern out uint2 Folds<7>; extern out int Sums<7>, Visits<300>;
         CODE
         procedure then(in uint2 e, reduce uint2 s) { s = [s.x * e.x, s.y * e.x + e.y]; }
         procedure add(in int e, reduce int s) { s += e; }
         CONTROL
         int w = 1;
         for (int round = 0; round < 7; round++) {
             uint2 fold; int sum;
             forall (x < w, y < round + 1) then(uint2([2 * x + 1, x + 7 * y]), fold);
             forall (x < w, y < 3, z < round) add(x ^ y * z, sum);
             forall (x < w, y < round) Visits[x % 300] += y + 1;
             forall (i < 1) { Folds[round] = fold; Sums[round] = sum; }
             w = 5 * w + 1;
         }";
    let gpu = Device::imitating(usize::MAX, u64::MAX);
    assert_agrees(&[&DEVICE, &gpu], text, &[]);
    let shaders = gpu.shaders();
    assert_agrees(&[&gpu], &text.replace("round < 7", "round < 2"), &[]);
    assert_eq!(gpu.shaders(), shaders);
}

#[test]
fn more_positions_than_a_shader_can_number_are_refused() {
    for bound in ["50000", "n"] {
        let program = program(&format!(
            "extern out int S<4>; CODE CONTROL int n = 50000; forall (x < {bound}, y < 50000) S[x] += y;"
        ));
        let error = start(&DEVICE, &program).and_then(|mut session| session.execute()).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Limit);
        assert!(error.message.contains("2500000000 positions"), "{}", error.message);
    }
}

#[test]
fn the_same_code_on_other_streams_shares_a_pipeline() {
    let text = "extern inout int A<9>, B<9>, C<9>;
         CODE procedure triple(inout int v) { v *= 3; }
         CONTROL forall (a in A) triple(a); forall (b in B) triple(b); forall (c in C) triple(c);";
    let gpu = Device::imitating(usize::MAX, u64::MAX);
    assert_agrees(&[&gpu], text, &[noise(9, 10), noise(9, 100), noise(9, 1000)]);
    assert_eq!(gpu.shaders(), 1);
}

#[test]
fn pipelines_that_no_session_has_can_be_freed() {
    let gpu = Device::imitating(usize::MAX, u64::MAX);
    let text = "extern inout int A<9>; CODE CONTROL forall (a in A) a *= 3;";
    let mut session = crate::Session::new(&gpu, program(text), &[9]).unwrap();
    session.compile().unwrap();
    assert_agrees(&[&gpu], &text.replace('3', "5"), &[noise(9, 10)]);
    assert_eq!(gpu.shaders(), 2);
    gpu.forget_unused_shaders();
    assert_eq!(gpu.shaders(), 1);
}

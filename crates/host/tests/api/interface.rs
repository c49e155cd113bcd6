//! What a program says of its data, and the sizes that follow from shapes.

use cgis_host::{Instance, Number};

use crate::{DEVICES, assert_refused, program};

#[test]
fn a_program_describes_its_extern_data() {
    let program = program(
        "struct { float3 at; bool alive; uint2 tag; } Mote;
         extern in Mote motes<N>; intern int hidden<N>; extern inout float grid<(N + 1),4>; extern out int total;",
        "",
    );
    let data: Vec<_> = program.data().collect();
    let declarations: Vec<_> = data.iter().map(ToString::to_string).collect();
    assert_eq!(declarations, ["in Mote motes<N>", "inout float grid<(N+1),4>", "out int total"]);
    let flows: Vec<_> = data.iter().map(|it| (it.name(), it.is_input(), it.is_output())).collect();
    assert_eq!(flows, [("motes", true, false), ("grid", true, true), ("total", false, true)]);
    assert_eq!((data[1].shape(), data[2].shape()), (vec!["(N+1)", "4"], vec![]));
    assert!(program.sizes().eq(["N"]));

    let (mote, total) = (data[0].ty(), data[2].ty());
    assert_eq!((total.number(), total.shape(), total.fields()), (Some(Number::Int), vec![], vec![]));
    assert_eq!((mote.number(), mote.byte_len()), (None, 24));
    let fields: Vec<_> = mote.fields().iter().map(|it| (it.name, it.offset, it.ty.number(), it.ty.shape())).collect();
    let expected = [
        ("at", 0, Some(Number::Float), vec![3]),
        ("alive", 12, Some(Number::Bool), vec![]),
        ("tag", 16, Some(Number::Uint), vec![2]),
    ];
    assert_eq!(fields, expected);
}

#[test]
fn sizes_follow_from_shapes_through_steps_and_formulas() {
    let program = program(
        "extern inout int a<N>, b<M>, gaps<W,H>, fence<(W + 1),H>, free<K>;",
        "forall (x in a, y in b) add(x, y);",
    );
    let sizes = program.sizes_from_shapes(&[("a", &[3]), ("fence", &[6, 2])], &[("K", 7)]).unwrap();
    assert_eq!(sizes, [("N", 3), ("M", 3), ("W", 5), ("H", 2), ("K", 7)]);
    assert_eq!(Instance::new(&DEVICES[0], &program, &sizes).unwrap().shape("fence").unwrap(), [6, 2]);
}

#[test]
fn shapes_that_disagree_or_leave_a_size_open_are_refused() {
    let program = program(
        "extern inout int a<N>, b<N>, c<M>, halves<K>, even<(2 * K),4>, n;",
        "forall (x in a, y in c) add(x, y);",
    );
    let refused = |shapes: &[(&str, &[usize])], sizes: &[(&str, usize)], words| {
        assert_refused(program.sizes_from_shapes(shapes, sizes), words);
    };
    refused(&[("a", &[3])], &[], "no value for `K` follows");
    refused(&[("a", &[3]), ("b", &[4])], &[], "the shape of `b` makes the size `N` 4, but the shape of `a` makes it 3");
    refused(&[("a", &[3])], &[("N", 2)], "but the value given by name makes it 2");
    refused(&[("a", &[3]), ("c", &[4])], &[], "`a` and `c` need the same size");
    refused(&[("even", &[4, 5])], &[], "it is fixed at 4");
    refused(&[("even", &[4, 4])], &[("K", 3)], "the other sizes make it 6");
    refused(&[("a", &[3]), ("even", &[5, 4])], &[], "no value for `K` follows");
    refused(&[("a", &[3, 1])], &[], "`a` has 1 dimension");
    refused(&[("n", &[1])], &[], "`n` has 0 dimensions");
    refused(&[("a", &[0])], &[], "from 1 to");
    refused(&[("evn", &[2, 4])], &[], "did you mean `even`?");
}

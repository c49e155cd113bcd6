//! What checked runs find in stores and sums.

use super::session;
use crate::{FaultKind, Probes};

/// The faults of two executions, each with its position and its execution.
fn faults(text: &str) -> Vec<(FaultKind, String)> {
    let mut session = session(text);
    session.set_probes(Probes { faults: true, counts: false }).unwrap();
    (0..2).for_each(|_| session.execute().unwrap());
    let describe = |it: crate::Fault| (it.kind, format!("{} at {:?} in {}", it.message, it.position, it.execution));
    session.findings().faults.into_iter().map(describe).collect()
}

/// Those of a kernel with this body, which takes 2,000 structs with this flow.
fn in_kernel(flow: &str, body: &str) -> Vec<(FaultKind, String)> {
    faults(&format!(
        "PROGRAM p; INTERFACE struct {{ int a; int2 v; int list[3]; }} Cell; intern Cell cells<2000>; \
         CODE procedure k({flow} Cell t<_> wrap, in int i) {{ {body} }} CONTROL forall (i < 2000) k(cells, i);"
    ))
}

#[test]
fn positions_that_meet_in_place_race() {
    let races = [
        ("t[i].a = t[i + 1].a;", "this writes `t[1]`, which element [0] reads in the same call at [1] in 0"),
        ("if (i == 3) t[5].v.y = 1; if (i == 1900) t[0].a = t[5].v.y;", "this reads `t[5]`, which element [3] writes"),
        ("t[i / 2].list[i / 2 % 3] = 1;", "this writes `t[0]`, which element [0] also writes in the same call at [1]"),
        ("t[0].a += 1;", "this writes `t[0]`"),
    ];
    for (body, start) in races {
        let found = in_kernel("inplace", body);
        assert!(found.iter().all(|(kind, _)| *kind == FaultKind::Race), "{body}: {found:?}");
        assert!(found.iter().any(|(_, message)| message.starts_with(start)), "{body}: {found:?}");
    }
}

#[test]
fn different_parts_and_own_elements_do_not_conflict() {
    let apart = "t[i].a = i; t[i].a = -i; t[i + 1].v.x = i; t[i + 2].v.y = i; t[i / 3].list[i % 3] = i;";
    assert_eq!(in_kernel("inout", apart), []);
    assert_eq!(in_kernel("inplace", apart), []);
    assert_eq!(in_kernel("inplace", "t[i].a += t[i + 1].v.x; t[i].v.y *= t[i].a + t[7].list[i % 3];"), []);
    assert_eq!(in_kernel("inplace", "t[i].v.x = t[i + 1].v.y; t[i / 2].list[i % 2] += 1;"), []);
}

#[test]
fn stores_collide_only_with_other_values() {
    assert_eq!(in_kernel("inout", "t[i / 2].v.y = i / 2;"), []);
    let message = "element [0] also wrote to `t[0]`, with another value at [1] in 0";
    assert_eq!(in_kernel("inout", "t[i / 2].v.y = i;"), [(FaultKind::WritebacksCollide, message.into())]);
}

#[test]
fn a_sum_overflows_in_the_execution_that_makes_it_too_large() {
    let sum = |ty: &str, step: &str| {
        faults(&format!(
            "PROGRAM p; INTERFACE intern {ty} each, total; CODE procedure add(in {ty} a, reduce {ty} b) {{ b += a; }} \
             CONTROL each += {step}; forall (i < 2) add(each, total);"
        ))
    };
    let message = "the sum of -1600000000 and -1600000000 does not fit in `int` at [] in 1";
    assert_eq!(sum("int", "-800000000"), [(FaultKind::SumOverflow, message.into())]);
    assert_eq!(sum("int", "-536870912"), []);
    assert_eq!(sum("uint", "2000000000"), []);
    assert_eq!(sum("long", "3000000000000000000")[0].0, FaultKind::SumOverflow);
}

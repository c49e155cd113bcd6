//! Searches for breakpoints.

use std::time::Instant;

use cgis_ir::{Arg, Id, Param, Program};

use super::{program, session};
use crate::{Backend, Breakpoint, Condition, Device, ErrorKind, Session, Watch};

const LEN: u32 = 3000;

/// The bytes of a stream that counts from zero.
fn counting() -> Vec<u8> {
    (0..LEN).flat_map(u32::to_le_bytes).collect()
}

/// A session whose stream counts from zero, and whose kernel has this body.
fn start(body: &str) -> Session {
    let text = format!(
        "PROGRAM p; INTERFACE extern inout int S<{LEN}>; CODE \
         procedure late(in int v, out bool r) {{ r = v % 700 == 699; }} \
         procedure k(inout int e) {{ {body} e += late(e) ? 1 : 0; }} CONTROL forall (e in S) k(e);"
    );
    let mut session = Session::new(&Device::open(Backend::Cpu, None).unwrap(), program(&text), &[LEN]).unwrap();
    session.write_stream(&Id::new(0).into(), &counting()).unwrap();
    session
}

/// A breakpoint at the statement of `k` whose text starts so.
fn at(program: &Program, text: &str) -> Breakpoint {
    let is_k = |id: &Id<_>| program.functions[*id].name == "k" && !program.sources.functions[id.index()].is_wrapper;
    let function = program.functions.ids().find(is_k).unwrap();
    let spans = &program.sources.functions[function.index()].statements;
    let stmt = Id::new(spans.iter().position(|&span| program.sources.text(span).starts_with(text)).unwrap());
    Breakpoint { function, stmt, condition: None }
}

fn first(session: &mut Session, from: u64, breakpoint: &Breakpoint) -> crate::Result<Option<u64>> {
    let program = session.program().clone();
    session.first_hit(Id::new(0), from, std::slice::from_ref(breakpoint), &program.functions)
}

#[test]
fn the_first_element_is_found_though_a_later_one_comes_sooner() {
    let mut session = start("int n = 0; for (int i = 0; i < 99; i++) if (e + i == 1100) n = 1;");
    let dead = at(session.program(), "n = 1");
    for (from, expected) in [(0, Some(1002)), (1050, Some(1050)), (1101, None), (u64::MAX, None)] {
        assert_eq!(first(&mut session, from, &dead), Ok(expected));
    }
    assert_eq!(session.read_stream(&Id::new(0).into()).unwrap(), counting());
}

#[test]
fn a_condition_sees_the_variables_as_they_are() {
    let mut session = start("e += 9; e *= 2;");
    let (program, mut breakpoint) = (session.program().clone(), at(session.program(), "e *= 2"));
    let Param::Value(e, _) = program.functions[breakpoint.function].params[0] else { panic!("no value") };
    let function = program.functions.ids().find(|&id| program.functions[id].name == "late").unwrap();
    breakpoint.condition = Some(Condition { function, args: vec![Arg::Place(e.into())] });
    assert_eq!(first(&mut session, 0, &breakpoint), Ok(Some(690)));
    assert_eq!(first(&mut session, 691, &breakpoint), Ok(Some(1390)));
}

#[test]
fn endless_loops_after_the_hit_do_not_hide_it() {
    let mut session = start("int n = 0; if (e == 300) n = 1; while (e >= 300) n += 2;");
    let breakpoint = at(session.program(), "n = 1");
    assert_eq!(first(&mut session, 0, &breakpoint), Ok(Some(300)));
    session.set_watch(Watch::default().with_deadline(Some(Instant::now())));
    assert_eq!(first(&mut session, 301, &breakpoint).unwrap_err().kind, ErrorKind::Timeout);
}

#[test]
fn a_search_sees_its_own_stores_in_place_and_leaves_none() {
    let mut session = session(&format!(
        "PROGRAM p; INTERFACE extern inout int S<{LEN}>; CODE procedure k(inplace int t<_>, in int i) {{ \
         int n = 0; for (int j = 0; j < 9; j++) {{ t[i] += 1; if (t[i] == 1100) n = 1; }} }} \
         CONTROL forall (i < {LEN}) k(S, i);"
    ));
    session.write_stream(&Id::new(0).into(), &counting()).unwrap();
    let (program, breakpoint) = (session.program().clone(), at(session.program(), "n = 1"));
    let kernel = program.kernels.ids().find(|&id| program.kernels[id].name == "k").unwrap();
    assert_eq!(session.first_hit(kernel, 0, &[breakpoint], &program.functions), Ok(Some(1091)));
    assert_eq!(session.read_stream(&Id::new(0).into()).unwrap(), counting());
}

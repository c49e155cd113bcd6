//! Running ahead of tests on the device leaves everything as on the CPU.

use std::time::{Duration, Instant};

use super::{CPU, program, start};
use crate::fixture::DEVICE;
use crate::{Device, ErrorKind, Session, TestedLoop, Watch};

const HEAD: &str = "extern inout int a<40>, b<40>; extern out int top, count; CODE
    procedure largest(in int v, reduce int r) { r = r max v; }
    procedure grow(inout int v) { gather v: left<-1>; v = left + 1; }
    steps bump(inout int values<n>) {
        intern int spare<n>;
        forall (i < 3) spare[i] = values[i];
        forall (v in values, s in spare) v += 1 + s % 2;
    }
    CONTROL";
const MEASURE: &str = "forall (v in a) largest(v, top);";

fn session(device: &Device, control: &str) -> Session {
    start(device, &program(&format!("{HEAD} {}", control.replace("MEASURE", MEASURE)))).unwrap()
}

/// The steps that an execution takes, those that are taken back among them.
fn execute(session: &mut Session) -> usize {
    let (mut cursor, mut steps) = (session.begin().unwrap(), 0);
    while cursor.step().is_some() {
        session.advance(&mut cursor).unwrap();
        steps += 1;
    }
    steps
}

/// All that a user can see of a session, but for times.
fn outcome(session: &mut Session) -> String {
    let (program, timings) = (session.program().clone(), session.finish().unwrap());
    let reported = program.kernels.values().iter().zip(&timings.kernels).filter(|(kernel, _)| kernel.reported);
    let launches: Vec<_> = reported.map(|(_, time)| (time.launches, time.positions)).collect();
    let calls: Vec<_> = timings.calls.iter().map(|call| call.calls).collect();
    let streams: Vec<_> = program.streams.ids().take(2).map(|id| session.read_stream(&id.into()).unwrap()).collect();
    let scalars: Vec<_> = program.scalars.ids().map(|id| session.read_scalar(&id.into()).unwrap()).collect();
    format!("{launches:?} {calls:?} {streams:?} {scalars:?} {:?} {:?}", session.picture(), session.take_printed())
}

/// Asserts that two executions agree with the CPU's. Returns the steps that the first took in vain.
#[track_caller]
fn steps_in_vain(control: &str) -> usize {
    let (mut cpu, mut gpu) = (session(&CPU, control), session(&DEVICE, control));
    let mut surplus = Vec::new();
    for _ in 0..2 {
        surplus.push(execute(&mut gpu) - execute(&mut cpu));
        assert_eq!(outcome(&mut gpu), outcome(&mut cpu), "{control}");
    }
    surplus[0]
}

#[test]
fn what_follows_a_wrong_guess_is_taken_back() {
    let bodies = [
        "forall (v in a) grow(v);",
        "forall (v in a, w in b) w = v + count; swap(a, b);",
        "forall (v in a) grow(v); forall (i < 20) a[i] = a[i + 1] + 1;",
        "bump(a);",
        "top = count; forall (v in a) v += top;",
        "forall (v in a) grow(v); show(a); forall (v in a) v += 1;",
        "forall (v in a, w in b) { v = (v + indexX(v)) ^ 1; w += v; } sort(a, b);",
        "forall (i < count) a[i] = i;",
    ];
    for body in bodies {
        for control in [
            format!("for (count = 1; top < 23; count++) {{ {body} MEASURE }}"),
            format!("do {{ count++; {body} MEASURE }} while (count < 99 and top < 24);"),
            format!("while (true) {{ count++; MEASURE if (top > 25) break; {body} }}"),
        ] {
            assert!(steps_in_vain(&control) > 0, "{control}");
        }
    }
}

#[test]
fn a_test_reads_a_stream_as_it_is_before_a_swap() {
    assert!(steps_in_vain("while (a[3] < 20) { swap(a, b); forall (v in a, w in b) v = w + 1; }") > 0);
}

#[test]
fn the_host_does_not_run_past_its_own_half_of_a_test() {
    assert_eq!(steps_in_vain("for (count = 0; count < 30 and top < 999; count++) { bump(a); MEASURE }"), 0);
}

#[test]
fn a_test_of_what_the_loop_does_not_change_is_waited_for_once() {
    let control = "forall (v in a) v = 9; MEASURE for (count = 0; count < top; count++) bump(b);";
    assert!(TestedLoop::all(session(&CPU, control).plan()).is_empty());
    assert_eq!(steps_in_vain(control), 0);
}

#[test]
fn a_wrong_guess_prints_nothing_and_meets_no_error() {
    for step in [
        "print(count, top);",
        "assert(count < 7);",
        "forall (v in a) assert(v < 7);",
        "while (count == 7) {}",
        "forall (i < (count / 7) * 99999, j < 99999) b[0] = 1;",
    ] {
        steps_in_vain(&format!("while (top < 7) {{ {step} count++; forall (v in a) v += 1; MEASURE }}"));
    }
}

#[test]
fn an_endless_loop_runs_out_of_time_and_the_session_goes_on() {
    let control = "forall (v in b) v = 0; while (top >= 0 and count == 0) { forall (v in a) v = 1; MEASURE }
        forall (v in b) v = 5; for (int i = 0; i < 3 and top >= 0; i++) { forall (v in b) grow(v); MEASURE }";
    let mut session = session(&DEVICE, control);
    session.compile().unwrap();
    session.set_watch(Watch::default().with_deadline(Some(Instant::now() + Duration::from_millis(100))));
    assert_eq!(session.execute().unwrap_err().kind, ErrorKind::Timeout);
    session.set_watch(Watch::default());
    let program = session.program().clone();
    session.write_scalar(&program.scalars.ids().nth(1).unwrap().into(), &1_i32.to_le_bytes()).unwrap();
    session.execute().unwrap();
    let b = session.read_stream(&program.streams.ids().nth(1).unwrap().into()).unwrap();
    assert_eq!(b, 8_i32.to_le_bytes().repeat(40));
}

#[test]
fn an_obstacle_is_the_first_step_that_keeps_the_host_waiting() {
    let obstacle = |step: &str| {
        let session = session(&CPU, &format!("while (top < 7) {{ bump(a); MEASURE {step} }}"));
        TestedLoop::all(session.plan())[0].obstacle.map_or("", |(_, reason)| reason)
    };
    assert_eq!(obstacle("show(a);"), "");
    assert!(obstacle("print(top);").contains("can print"));
    assert!(obstacle("forall (i < top) b[i] = 1;").contains("bounds of its counters"));
    assert!(obstacle("forall (v in b) while (v > 9) v /= 2;").contains("loops may be long"));
}

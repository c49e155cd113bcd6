//! Printed lines and failed assertions, against the CPU's.

use std::time::Duration;

use super::*;
use crate::{ErrorKind, Line, Printed};

/// What a guarded execution prints, and the assertion that ends it.
fn logged(device: &Device, text: &str) -> (Printed, Option<Line>) {
    let mut session = start(device, &program(text)).unwrap();
    session.set_guard(Some(Duration::from_secs(60)));
    let failure = session.execute().err().map(|error| {
        assert_eq!(error.kind, ErrorKind::Assert, "{error:?}");
        session.failed_assertion().unwrap().clone()
    });
    (session.take_printed(), failure)
}

#[test]
fn lines_come_by_launch_and_by_position() {
    let text = "intern int S<300,3>;
         CODE CONTROL for (int round = 0; round < 3; round++) forall (s in S) {
             if (round != 1 and indexX(s) % 7 == 0) {
                 print(\"first\", round, long(indexX(s)) << 33);
                 print([0.5 * indexY(s), -1], s == 0);
             }
         }";
    let actual = logged(&DEVICE, text);
    assert_eq!(actual.0.count, 2 * 2 * 3 * 43);
    assert_eq!(actual, logged(&CPU, text));
}

#[test]
fn lines_beyond_those_that_are_kept_are_counted() {
    let (printed, _) = logged(&DEVICE, "intern int S<1>; CODE CONTROL forall (i < 70001) print(i, S[i]);");
    assert_eq!((printed.lines.len(), printed.count), (1000, 70001));
    assert!(printed.lines.is_sorted_by(|a, b| a.element < b.element));
}

#[test]
fn of_many_failures_the_first_position_has_all_its_values() {
    let text = "intern int S<1>;
         CODE CONTROL forall (x < 300, y < 200) {
             const int area = x * y + S[0];
             assert(y < 150, \"late\", [x, y, area, -1], -x);
             assert(area < 9000, \"large\", ~area);
         }";
    let (_, failure) = logged(&DEVICE, text);
    assert_eq!(failure.as_ref().unwrap().element, Some(vec![291, 31]));
    assert_eq!(failure, logged(&CPU, text).1);
}

#[test]
fn a_launch_that_guards_repeat_logs_once() {
    let text = "intern int S<5>;
         CODE CONTROL forall (s in S) {
             print(\"start\");
             int left = 20000 + indexX(s) + s;
             while (left != 0) { left--; s ^= left; }
             assert(left == 0 and s != -1);
             print(s);
         }";
    let actual = logged(&DEVICE, text);
    assert_eq!((actual.0.count, &actual.1), (10, &None));
    assert_eq!(actual, logged(&CPU, text));
}

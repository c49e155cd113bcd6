//! Inlay hints.

use crate::fixture::Fixture;
use crate::{TextRange, TextSize};

/// The hints are exactly those in `«…»`.
#[track_caller]
fn check(marked: &str) {
    let mut text: String = marked.split(['«', '»']).step_by(2).collect();
    let fixture = Fixture::new(&text);
    for hint in fixture.analysis().inlay_hints(fixture.main, TextRange::up_to(TextSize::of(&text))).iter().rev() {
        text.insert_str(hint.offset.into(), &format!("«{}»", hint.label));
    }
    assert_eq!(text, marked);
}

#[test]
fn iterators_gathers_and_lookups_show_types_and_calls_show_flows() {
    check(
        "PROGRAM p; INTERFACE extern inout float a<N>, b<N>, t; CODE
         procedure f(in float p, in int i, in float s<_>, out float q) {
             gather p: «float»l<-1>; lookup s: «float»v<i>; add(l, «reduce»q); }
         procedure add(in float e, reduce float sum) { sum += e; }
         template<T> twice(inout T v) { v += v; }
         CONTROL forall («float»x in a, float y in b) { f(x, 1, a, «out»y); twice(«inout»x",
    );
}

#[test]
fn only_conversions_that_can_change_a_value_show() {
    check(
        "//@ n = «int(»2.5«)»
         PROGRAM p; INTERFACE extern in int n; CODE
         procedure f(in float x, in uint u, out int i) {
             i = «int(»x * 2«)»; i = «int(»u«)» * 3; i = i & 0xFF; i = 2.0; x = i; u = 1; i = int(x); i++; u--; }
         CONTROL",
    );
}

//! The debug adapter, through its protocol.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail by panicking too")]

mod arguments;
mod breakpoints;
mod client;
#[allow(dead_code, reason = "other suites use the rest")]
#[path = "../common/mod.rs"]
mod common;
mod hits;
mod run_steps;
mod session;
mod stepping;
mod steps;
mod values;

/// A gather, a call, a loop and a reduction on 4 by 3 elements.
const BLUR: &str = "PROGRAM p;
INTERFACE
const int ROUNDS = 3;
extern in int image<4,3>;
intern int blurred<4,3>;
extern out int total;
//@ image = x + 10 * y
CODE
procedure twice(in int v, out int result) {
    result = v * 2;
}
procedure blur(in int centre, out int sum) {
    gather centre: left<-1,0>, below<0,1>;
    // The neighbours.
    sum = left + below;
    for (int i = 0; i < ROUNDS; i++) {
        int extra = twice(i);
        sum += extra;
    }
    if (centre == 12)
        sum = 0;
}
procedure add(in int e, reduce int all) {
    all += e;
}
procedure idle(inout int never) {
    never = 1;
}
CONTROL
int passes = 2;
for (int pass = 0; pass < passes; pass++)
    forall (p in image, b in blurred) blur(p, b);
forall (b in blurred) add(b, total);
";

/// A kernel that changes its stream in place, and never ends for element 700.
const ENDLESS: &str = "PROGRAM p;
INTERFACE extern inout int n<1500>;
//@ n = x
CODE
procedure spin(inout int v) {
    int start = v;
    while (start == 700)
        v += 1;
    v += 5;
}
CONTROL forall (v in n) spin(v);
";

//! `test` and `emit` with the kernels that a host program gets, and `emit` with the sizes of any run.

use crate::assert_says;
use crate::common::Folder;

const CHAIN: &str = "\
//@ a = x
//@ run small
//@   N = 1234
//@   expect t = x + 1
//@   expect b = x + 2
//@ run large
//@   N = 4321
PROGRAM chain;
INTERFACE extern in int a<N>; intern int t<N>; extern out int b<N>;
CODE procedure next(in int v, out int r) { r = v + 1; }
CONTROL
forall (v in a, r in t) next(v, r);
forall (v in t, r in b) next(v, r);
";

fn wgsl(args: &[&str]) -> String {
    let outcome = Folder::program(CHAIN).cgis(&[&["emit", "p.cgis", "--target", "wgsl"], args].concat());
    assert_eq!(outcome.status, 0, "{outcome:?}");
    outcome.stdout
}

#[test]
fn emit_prints_one_module_for_fused_calls() {
    let heads = |args| wgsl(args).lines().filter(|line| line.starts_with("// ----")).collect::<Vec<_>>().join("|");
    assert_eq!(heads(&[]), "// ---- next, line 12 ----|// ---- next, line 13 ----");
    assert_eq!(heads(&["--fuse"]), "// ---- next+next, line 12 ----");
}

#[test]
fn emit_takes_its_sizes_from_the_run_and_the_flags() {
    assert_ne!(wgsl(&[]), wgsl(&["--run", "large"]));
    assert_eq!(wgsl(&["--set", "N=4321"]), wgsl(&["--run", "large"]));
    let folder = Folder::program(CHAIN);
    let unknown = folder.cgis(&["emit", "p.cgis", "--target", "wgsl", "--set", "M=1"]);
    assert_eq!((unknown.status, unknown.stdout.as_str()), (1, ""));
    assert_says(&unknown.stderr, "--set M=1");
    let header = folder.cgis(&["emit", "p.cgis", "--target", "c-header", "--run", "large"]);
    assert_eq!(header.status, 2);
    assert_says(&header.stderr, "cannot be given `--run`");
}

#[test]
fn a_fused_test_still_stores_what_it_expects() {
    let report =
        Folder::program(CHAIN).cgis(&["test", "p.cgis", "--fuse", "--backend", "all", "--format", "json"]).report();
    assert_eq!((&report["passed"], &report["failed"]), (&2.into(), &0.into()));
}

#[test]
fn a_fused_test_runs_the_fused_kernel() {
    let endless = CHAIN.replace("r = v + 1;", "while (v != -1) { v |= 1; r++; }");
    let args = ["test", "p.cgis", "--fuse", "--backend", "cpu", "--timeout", "0.2", "--format", "json"];
    assert_says(&Folder::program(&endless).cgis(&args).error("timeout")["message"], "`next+next`");
}

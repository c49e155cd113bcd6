//! Loops of CONTROL whose tests stay on the device, together with the schedules of their steps.

use crate::common::Folder;

/// Runs a program that has expectations, and asserts that its calls ran so many `rounds` in a tested loop. The first
/// one's schedule has `phrase`.
#[track_caller]
fn check(globals: &str, control: &str, rounds: &[u64], phrase: &str) {
    let code =
        "import \"std/reduce.cgish\";\nprocedure climb(inout int v) { gather v: next<1,0>; v = (v min next) + 1; }";
    let text =
        format!("PROGRAM p;\nINTERFACE\nextern out int top, rounds;\n{globals}\nCODE\n{code}\nCONTROL\n{control}\n");
    let report = Folder::program(&text).run(&["--backend", "wgpu", "--fuse", "--repeat", "2"]).report();
    let kernels = report["kernels"].as_array().unwrap();
    assert_eq!(kernels.iter().map(|kernel| kernel["launches"].as_u64().unwrap()).collect::<Vec<_>>(), rounds);
    let schedule = &kernels[0]["schedule"];
    assert!(schedule["loop"].as_str().unwrap().contains("stays on the device"), "{schedule}");
    assert!(schedule["description"].as_str().unwrap().contains(phrase), "{schedule}");
}

#[test]
fn streams_of_a_packing_group_are_not_swapped_after_the_end() {
    let globals = "extern inout int old<300> : packing(1) R, new<300> : packing(1) G;";
    let control = "while (top < 37) {
            forall (o in old, n in new) n = o + 1;
            swap(old, new);
            forall (o in old) maximum(o - indexX(o), top);
            rounds++;
        }
        //@ old = x
        //@ new = 0
        //@ expect rounds = 37
        //@ expect old = x + 37
        //@ expect new = x + 36";
    check(globals, control, &[37, 37], "");
}

#[test]
fn a_merged_round_ends_where_its_test_fails() {
    let control = "for (; rounds < 99; rounds++) {
            forall (c in cells) #HINT(threads=64) c += 2;
            forall (c in cells) maximum(c, top);
            forall (c in cells) c = top - 1;
            if (sqrt(double(top)) > 4.5) break;
        }
        //@ cells = 0
        //@ expect rounds = 19
        //@ expect cells = 20";
    check("extern inout int cells<70,30>;", control, &[20], "dispatches");
}

#[test]
fn several_sweeps_run_between_two_tests() {
    let control = "while (true) {
            forall (c in cells) #HINT(sweeps=4) climb(c);
            rounds++;
            if (rounds % 8 == 0) {
                forall (c in cells) maximum(c, top);
                if (top >= 50) break;
            }
        }
        //@ cells = 0
        //@ expect rounds = 56
        //@ expect cells = 56";
    check("extern inout int cells<70,30>;", control, &[56, 7], "sweeps");
}

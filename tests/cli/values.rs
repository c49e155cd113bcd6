//! Arrays, matrices, 64-bit numbers and formats in runs and their reports.

use serde_json::json;

use crate::assert_says;
use crate::common::{BACKENDS, Folder};

fn program(interface: &str, code: &str, rest: &str) -> Folder {
    Folder::program(&format!("PROGRAM p; INTERFACE {interface}\nCODE {code}\nCONTROL {rest}\n"))
}

#[test]
fn rows_go_into_planes_and_come_back() {
    let folder = program(
        "struct { int2 pair[3]; int id; } Cell; extern inout Cell a<N>, b<N>;",
        "procedure turn(inout Cell c) { c.pair[c.id % 3].y = -c.id; }",
        "forall (c in a) turn(c); swap(a, b);",
    );
    // More than one block of rows, and no whole number of them.
    let count = 10_007;
    let row = |id: i32| [10 * id, 1, 10 * id + 1, 2, 10 * id + 2, 3, id];
    folder.write("a.bin", (0..count).flat_map(row).flat_map(i32::to_le_bytes).collect::<Vec<_>>());
    let turned = (0..count).flat_map(|id| {
        let mut cell = row(id);
        cell[id as usize % 3 * 2 + 1] = -id;
        cell
    });
    let expected: Vec<u8> = turned.flat_map(i32::to_le_bytes).collect();
    for backend in BACKENDS {
        let outcome = folder.cgis(&["run", "p.cgis", "--backend", backend, "--load", "a=a.bin", "--save", "b=b.bin"]);
        assert_says(&outcome.stdout, "= {pair: {[0, 0], [1, 2], [2, 3]}, id: 0}");
        assert!(std::fs::read(folder.path("b.bin")).unwrap() == expected, "on {backend}");
    }
}

#[test]
fn a_scalar_array_that_the_host_changes_reaches_a_kernel_that_indexes_it() {
    let folder = program(
        "extern inout int table[40]; extern inout int picked<3>;",
        "procedure pick(in int all[40], inout int at) { at = all[at]; }",
        "table[2] += 30; forall (p in picked) pick(table, p);\n//@ table = 1\n//@ picked = 2\n//@ steps 2",
    );
    for backend in BACKENDS {
        assert_eq!(folder.results(&["--backend", backend, "--steps", "1"]).1["picked"], json!([31, 31, 31]));
        let (report, outputs) = folder.results(&["--backend", backend, "--set", "table[31]=5"]);
        assert_eq!((&outputs["picked"], &report["scalars"]["table"][2]), (&json!([5, 5, 5]), &json!(61)));
    }
}

#[test]
fn reports_have_every_digit_and_cut_long_arrays_short() {
    let folder = program(
        "extern out ulong most; extern out double third; extern out int many[4096];",
        "",
        "most = 0xffffffffffffffff; third = 1.0 / 3; many = 7;",
    );
    let scalars = folder.run(&["--backend", "cpu"]).report()["scalars"].take();
    assert_eq!((&scalars["most"], &scalars["third"]), (&json!(u64::MAX), &json!(1.0 / 3.0)));
    assert_eq!(scalars["many"], json!(vec![7; 4096]));
    let text = folder.cgis(&["run", "p.cgis", "--backend", "cpu"]).stdout;
    for part in ["18446744073709551615", "0.3333333333333333", "7, 7, …"] {
        assert_says(&text, part);
    }
}

#[test]
fn an_expectation_sees_the_last_bit_and_names_the_element() {
    let failure = |declaration: &str, given: &str, expected: &str| {
        let lines = format!("\n//@ s = {given}\n//@ expect s = {expected}");
        program(&format!("extern inout {declaration};"), "", &lines).run(&["--backend", "cpu"])
    };
    let message =
        |declaration, given, expected| failure(declaration, given, expected).error("expect")["message"].take();
    assert_says(&message("long s", "9007199254740993", "9007199254740992"), "is 9007199254740993, but");
    assert_says(&message("double s<2>", "1e-300", "0"), "is 1e-300, but 0.0");
    assert_says(&message("int2 s[2]<3>", "x / 2", "0"), "`s[0].x` at x = 2 is 1");
    assert_says(&message("float s<2> : unorm8", "0.2", "0.4"), "is 0.2, but 0.4");
    failure("float s<2> : unorm8", "0.3", "0.3").report();
}

#[test]
fn made_up_scalars_of_64_bits_meet_the_requirements() {
    let folder = program("extern inout long n; extern inout double d;", "", "\n//@ require n < 0 and d > 100");
    let scalars = folder.run(&["--backend", "cpu"]).report()["scalars"].take();
    assert!(scalars["n"].as_i64().unwrap() < 0 && scalars["d"].as_f64().unwrap() > 100.0, "{scalars}");
}

#[test]
fn bytes_are_counted_as_they_are_stored() {
    let folder = program(
        "extern in float3 photo<10> : unorm8; extern out double2 terms[3]<10>;",
        "procedure k(in float3 p, out double2 t[3]) { t = p.x + p.y + p.z; }",
        "forall (p in photo, t in terms) k(p, t); show(photo);\n//@ photo = [0.2, 0.4, 1]",
    );
    let report = folder.run(&["--backend", "cpu", "--show", "o.png"]).report();
    assert_eq!(report["kernels"][0]["bytes"], 10 * (3 + 48));
    assert_eq!(folder.read_png("o.png").pixels[9], [51, 102, 255]);
    let packing = folder.cgis(&["pack", "p.cgis", "--format", "json"]).report();
    let figures =
        |index: usize| json!(["format", "planes", "stride", "bytes"].map(|key| &packing["buffers"][index][key]));
    assert_eq!([figures(0), figures(1)], [json!(["unorm8", 1, 3, 30]), json!([null, 3, 16, 480])]);
    assert_says(&folder.cgis(&["pack", "p.cgis"]).stdout, "3 planes · stride 16 · 480 B");
}

#[test]
fn planes_that_a_kernel_leaves_alone_are_not_called_waste() {
    let folder = program(
        "extern in float all[3]<8>; extern out float one<8>;",
        "procedure k(in float a[3], out float o) { o = a[1]; }",
        "forall (a in all, o in one) k(a, o);",
    );
    let kernel = folder.run(&["--backend", "cpu"]).report()["kernels"][0].take();
    assert_eq!(kernel["bytes"], 2 * 8 * 4);
    assert!(kernel["remarks"].as_array().unwrap().iter().all(|remark| remark["code"] != "packing"), "{kernel}");
}

#[test]
fn a_checked_run_reports_an_index_outside_an_array() {
    let folder = program(
        "extern inout int at<5>;",
        "procedure k(inout int i) { int a[3] = {1, 2, 3};\na[i] = 9;\ni = a[i - 1]; }",
        "forall (i in at) k(i);\n//@ at = x",
    );
    let (report, outputs) = folder.results(&["--checked"]);
    assert_eq!(outputs["at"], json!([9, 1, 2, 3, 3]));
    let found = report["diagnostics"].as_array().unwrap().iter().map(|it| json!([it["code"], it["line"]]));
    assert_eq!(found.collect::<Vec<_>>(), [json!(["index-clamped", 4]), json!(["index-dropped", 3])]);
}

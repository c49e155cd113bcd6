//! `cgis pack`.

use serde_json::{Value, json};

use crate::assert_says;
use crate::common::{Folder, Outcome};

/// A kernel that writes one stream of a group from its neighbours, and one with two outputs that cannot share.
const POND: &str = "\
//@ W = 10
PROGRAM pond;
INTERFACE
extern inout float height<W,4> : packing(1) R;
intern float2 flow<W,4> : packing(1) BA;
intern float3 normal<W,4>, colour<W,4>;
CODE
procedure settle(inout float h) { gather h: left<-1,0>; h = left; }
procedure shade(in float2 f, out float3 n, out float3 c) { n = f.x; c = f.y; }
CONTROL
forall (h in height) settle(h);
forall (f in flow, n in normal, c in colour) shade(f, n, c);
";

fn pack(folder: &Folder, args: &[&str]) -> Outcome {
    folder.cgis(&[&["pack", "pond.cgis"], args].concat())
}

fn pond(text: &str) -> Folder {
    Folder::with(&[("pond.cgis", text)])
}

/// Some fields of an object, in a row.
fn fields(object: &Value, names: &[&str]) -> Value {
    names.iter().map(|name| object[name].clone()).collect()
}

#[test]
fn a_gpu_of_2007_gets_textures() {
    let report = pack(&pond(POND), &["--profile", "nv30", "--format", "json"]).report();
    let figures =
        fields(&report, &["profile", "optimal", "violations", "omega", "badness", "max_outputs", "reordered"]);
    assert_eq!(figures, json!(["NV30", true, 1, 1, 1052, 1, ["height"]]));
    assert_eq!(fields(&report["textures"][0], &["size", "group"]), json!(["W,4", 1]));
    let flow =
        json!({"name": "flow", "type": "float2", "file": "pond.cgis", "line": 5, "column": 15, "channels": "BA"});
    assert_eq!(report["textures"][0]["leaves"][1], flow);
    let names = ["name", "line", "inputs", "outputs", "compensated", "badness", "violates"];
    assert_eq!(fields(&report["kernels"][0], &names), json!(["settle", 11, [0], [0], [0], 52, false]));
    assert_eq!(fields(&report["kernels"][1], &names), json!(["shade", 12, [0], [1, 2], [], 3, true]));
}

#[test]
fn the_back_ends_get_the_buffers_and_bytes_of_a_run() {
    let folder = pond(POND);
    let run = folder.cgis(&["run", "pond.cgis", "--backend", "cpu", "--format", "json"]).report();
    for profile in ["wgpu", "cpu"] {
        let report = pack(&folder, &["--profile", profile, "--format", "json"]).report();
        assert_eq!(fields(&report, &["profile", "sizes", "generated"]), json!([profile, {"W": 10}, []]));
        let buffer = &report["buffers"][0];
        assert_eq!(fields(buffer, &["name", "elements", "stride", "bytes"]), json!(["group1", 40, 12, 480]));
        assert_eq!(buffer["leaves"][1]["offsets"], json!([4, 8]));
        let names = ["inputs", "outputs", "copied", "needed_bytes", "moved_bytes"];
        assert_eq!(fields(&report["kernels"][0], &names), json!([[0], [0], [0], 320, 1920]));
        assert_eq!(fields(&report["kernels"][1], &names), json!([[0], [1, 2], [], 1280, 1440]));
        assert_eq!(report["kernels"][1]["needed_bytes"], run["kernels"][1]["bytes"]);
    }
}

#[test]
fn the_terminal_shows_cells_a_grid_and_notes() {
    let text = pack(&pond(POND), &["--profile", "NV30"]).stdout;
    assert_says(&text, "pond on NV30 · 3 textures · badness 1052 · 1 violation · optimal\n");
    assert_says(&text, "   0 │ height │░░░░░░░░│      flow       │  <W,4> · group 1\n");
    assert_says(&text, "  shade      12         3    r  w  w\n");
    assert_says(&text, "shade (line 12) needs copy kernels: it writes 2 textures, and NV30 allows 1");
    assert_says(&pack(&pond(&POND.replace("//@ W = 10", "")), &[]).stdout, "W = 512 (made up)");
}

#[test]
fn the_picture_has_the_leaves_the_waste_and_text_as_text() {
    let folder = pond(&POND.replace("CODE", "intern float odd<(W&6),4>;\nCODE"));
    assert_eq!(pack(&folder, &["--profile", "NV40", "--svg", "pond.svg"]).status, 0);
    let svg = folder.read("pond.svg");
    for part in [">height</text>", ">settle</text>", "url(#waste)", "&lt;(W&amp;6),4&gt;"] {
        assert_says(&svg, part);
    }
}

#[test]
fn faults_are_diagnostics_and_write_nothing() {
    let json = |folder: &Folder, args: &[&str]| pack(folder, &[args, &["--format", "json"]].concat());
    let broken = pond(&POND.replace("BA", "RA"));
    json(&broken, &["--svg", "pond.svg"]).error("bad-packing");
    assert!(!broken.path("pond.svg").exists());
    let folder = pond(POND);
    json(&folder, &["--svg", "missing/pond.svg"]).error("io");
    json(&folder, &["--svg", "pond.cgis"]).error("io");
    assert_eq!(folder.read("pond.cgis"), POND);
    assert_eq!(json(&folder, &["--profile", "SSE"]).status, 2);
}

#[test]
fn empty_and_huge_programs_have_a_packing_too() {
    let huge = "//@ N = 2000000000\nPROGRAM p; INTERFACE intern float4 a<N,N,N>;
                CODE procedure k(inout float4 v) { v += 1; } CONTROL forall (v in a) k(v);";
    for (text, profile) in [("PROGRAM p; INTERFACE CODE CONTROL", "G80"), (huge, "wgpu")] {
        let outcome = pack(&pond(text), &["--profile", profile, "--svg", "p.svg"]);
        assert_says(&format!("{}{}", outcome.stdout, outcome.stderr), &format!("p on {profile}"));
    }
}

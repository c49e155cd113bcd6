//! Builds hosts with the system's C and C++ compilers, against generated headers and the C library, and runs them.

mod names;

use std::process::Command;
use std::sync::LazyLock;

use crate::assert_says;
use crate::common::c_hosts::{C99, CPP, built, compiler, host, link, succeed};
use crate::common::{BACKENDS, Folder, Outcome, repository};

/// Writes the header of `source` as `header`.
fn emit(folder: &Folder, source: &str, header: &str) {
    folder.write(header, succeed(&mut folder.command(&["emit", source, "--target", "c-header"])).stdout);
}

/// The size of the examples' pond.
const POND: [usize; 2] = [240, 160];

/// The colours of the pond, worked out in plain Rust.
static PLAIN_POND: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let [w, h] = POND;
    let around = |level: &[f32], i: usize| {
        let (x, y) = (i % w, i / w);
        let (north, south) = (if y > 0 { i - w } else { i }, if y + 1 < h { i + w } else { i });
        [level[north], level[i - usize::from(x > 0)], level[i + usize::from(x + 1 < w)], level[south]]
    };
    let (mut level, mut speed) = (vec![0.0f32; w * h], vec![0.0f32; w * h]);
    for (x, y) in [(70.0, 60.0), (165.0, 100.0), (175.0, 40.0), (60.0, 125.0)] {
        for age in 0..30 {
            let (old, depth) = (level.clone(), f32::from(age == 0) - f32::from(age == 6));
            for i in 0..w * h {
                let [north, west, east, south] = around(&old, i);
                speed[i] = 0.995 * (speed[i] + 0.25 * (north + west + east + south - 4.0 * old[i]));
                level[i] += speed[i];
                if depth != 0.0 {
                    let away = ((i % w) as f32 - x).powi(2) + ((i / w) as f32 - y).powi(2);
                    speed[i] -= depth * (1.0 - away / 25.0).max(0.0).powi(2);
                }
            }
        }
    }
    let colour = |i| {
        let [north, west, east, south] = around(&level, i);
        let shade = |(base, gain): (f32, f32)| base + (east - west + south - north) * gain + speed[i] * speed[i];
        [(0.1, 0.5), (0.35, 0.6), (0.5, 0.6)].map(|it| (shade(it) * 255.0).round() as u8)
    };
    (0..w * h).flat_map(colour).collect()
});

#[track_caller]
fn assert_is_pond(folder: &Folder, name: &str) {
    let bytes = std::fs::read(folder.path(name)).unwrap();
    let pixels = bytes.strip_prefix(format!("P6\n{} {}\n255\n", POND[0], POND[1]).as_bytes()).unwrap();
    assert_eq!(pixels.len(), PLAIN_POND.len());
    assert_eq!(pixels.iter().zip(&*PLAIN_POND).position(|(a, b)| a.abs_diff(*b) > 1), None, "in {name}");
    assert!(pixels.iter().step_by(3).filter(|&&red| red > 50).count() > 500, "the pond is calm");
}

/// A folder with the headers of the C example, and the path of its source.
fn pond() -> (Folder, String) {
    let path = |name: &str| repository().join("examples/hosts").join(name).to_str().unwrap().to_owned();
    let folder = Folder::with(&[]);
    emit(&folder, &path("ripples.cgis"), "ripples.h");
    emit(&folder, &path("water.cgis"), "water.h");
    (folder, path("pond.c"))
}

#[test]
fn the_c_example_draws_what_its_other_program_simulates() {
    let (folder, source) = pond();
    link(&folder, C99, &[&source]);
    for backend in BACKENDS {
        succeed(&mut host(&folder, &[&format!("{backend}.ppm"), backend]));
        assert_is_pond(&folder, &format!("{backend}.ppm"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_static_library_links_as_the_manual_says() {
    let (folder, source) = pond();
    let rest = ["-lm", "-ldl", "-lpthread", "-s", "-o", "host"];
    succeed(compiler(&folder, C99).arg(source).arg(built("libcgis.a")).args(rest));
    succeed(&mut host(&folder, &["pond.ppm", "cpu"]));
    assert_is_pond(&folder, "pond.ppm");
}

#[test]
fn the_rust_example_draws_the_same() {
    let folder = Folder::with(&[]);
    for backend in BACKENDS {
        let name = format!("{backend}.ppm");
        let outcome = succeed(Command::new(built("examples/pond")).arg(folder.path(&name)).arg(backend));
        assert_says(&outcome.stdout, "flow: 120 launches");
        assert_is_pond(&folder, &name);
    }
}

#[test]
fn each_wrong_call_fails_with_a_message_and_spoils_nothing() {
    let folder = Folder::with(&[
        ("p.cgis", crate::DOUBLE),
        ("expect.h", include_str!("header/expect.h")),
        ("calls.c", include_str!("header/calls.c")),
        ("other.c", "#include \"p.h\"\nbool run_elsewhere(void) { return run_double(); }\n"),
    ]);
    emit(&folder, "p.cgis", "p.h");
    link(&folder, C99, &["calls.c", "other.c"]);
    for backend in BACKENDS {
        let outcome = succeed(&mut host(&folder, &[backend]));
        assert_eq!((outcome.stdout.as_str(), outcome.stderr.contains("panicked")), ("done\n", false));
    }
}

#[test]
fn an_endless_kernel_is_stopped_while_its_call_holds_the_library() {
    let program = "PROGRAM p; INTERFACE extern inout int values<2>;
        CODE procedure halve(inout int v) { int n = 0; while (v != 0) { v -= 2; n++; } v = n; }
        CONTROL forall (v in values) halve(v);";
    let folder = Folder::with(&[
        ("p.cgis", program),
        ("expect.h", include_str!("header/expect.h")),
        ("stopping.c", include_str!("header/stopping.c")),
    ]);
    emit(&folder, "p.cgis", "p.h");
    link(&folder, C99, &["stopping.c", "-pthread"]);
    for backend in BACKENDS {
        let said = Outcome::of(&mut host(&folder, &[backend])).stdout;
        // Mesa 22 ends the loop by itself, and the host is told so.
        assert!(said == "done\n" || said.contains("(Mesa 22."), "on {backend}: {said}");
    }
}

#[test]
fn structs_with_64_bit_fields_arrays_and_formats_have_the_programs_layout() {
    let folder = Folder::with(&[
        ("p.cgis", include_str!("header/values.cgis")),
        ("expect.h", include_str!("header/expect.h")),
        ("values.c", include_str!("header/values.c")),
    ]);
    emit(&folder, "p.cgis", "p.h");
    assert_says(&folder.read("p.h"), "/* inout float3 photo<3> : unorm8 */");
    link(&folder, C99, &["values.c"]);
    for backend in BACKENDS {
        assert_eq!(succeed(&mut host(&folder, &[backend])).stdout, "done\n");
    }
    succeed(compiler(&folder, CPP).args(["-fsyntax-only", "values.c"]));
}

#[test]
fn a_program_with_errors_gets_no_header() {
    let outcome = Folder::program("PROGRAM p; INTERFACE extern in floot x; CODE CONTROL")
        .cgis(&["emit", "p.cgis", "--target", "c-header"]);
    assert_eq!((outcome.status, outcome.stdout.as_str()), (1, ""));
    assert_says(&outcome.stderr, "floot");
}

#[test]
fn a_c_host_gets_printed_lines_on_standard_error_and_a_failed_assertion_as_its_error() {
    let program = "PROGRAM talk; INTERFACE extern out int n; CODE
        steps count(inout int n) { n += 1; print(\"n\", n); assert(n < 2, \"enough\"); }
        CONTROL count(n);";
    let source = "#include <stdio.h>\n#include \"talk.h\"
        int main(void) {
            if (!register_program_talk(get_CGIS_program(CGIS_CPU)) || !setup_init_talk()) return 1;
            if (!execute_talk() || execute_talk()) return 2;
            return puts(cgis_error()) < 0;
        }\n";
    let folder = Folder::with(&[("talk.cgis", program), ("host.c", source)]);
    emit(&folder, "talk.cgis", "talk.h");
    link(&folder, C99, &["host.c"]);
    let outcome = succeed(&mut host(&folder, &[]));
    assert_eq!(outcome.stderr, "line 2: n 1\nline 2: n 2\n");
    assert_says(&outcome.stdout, "error[assert]: this assertion failed: enough");
}

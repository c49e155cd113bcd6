//! The programs in `examples/`.

mod blend;
mod demosaic;
mod expected;
mod fluid;
mod median;
mod mpm;
mod numeric;
mod pathtrace;
mod raycast;
mod reaction;
mod skeleton;
mod vector;
mod vortex;
mod wave;

use serde_json::json;

use crate::common::{BACKENDS, Folder, Outcome, repository};

/// The dissertation's applications, which keep to the language of 2007.
const SEVEN: [&str; 7] =
    ["mandelbrot.cgis", "life.cgis", "demosaic.cgis", "wave.cgis", "skeleton.cgis", "rc5.cgis", "raycast.cgis"];

/// The examples of the extensions that make a picture.
const PICTURES: [&str; 14] = [
    "particles.cgis",
    "blur.cgis",
    "equalise.cgis",
    "heat.cgis",
    "raymarch.cgis",
    "reaction.cgis",
    "median.cgis",
    "vortex.cgis",
    "mpm.cgis",
    "pathtrace.cgis",
    "multigrid.cgis",
    "blend.cgis",
    "fluid.cgis",
    "stir.cgis",
];

/// A folder with this example as `p.cgis`, and the examples' data.
fn example(name: &str) -> Folder {
    let examples = repository().join("examples");
    let folder = Folder::program(&std::fs::read_to_string(examples.join(name)).unwrap());
    for file in std::fs::read_dir(examples.join("data")).unwrap().map(Result::unwrap) {
        folder.write(&format!("data/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
    folder
}

/// Runs `cgis` in `examples/`.
fn in_examples(args: &[&str]) -> Outcome {
    Outcome::of(Folder::with(&[]).command(args).current_dir(repository().join("examples")))
}

/// Asserts that an `expect` of each example fails once a piece of its text is replaced by a wrong one.
fn assert_noticed(slips: &[(&str, &str, &str)]) {
    for (name, right, wrong) in slips {
        let folder = example(name);
        folder.write("p.cgis", folder.read("p.cgis").replace(right, wrong));
        let report = folder.cgis(&["test", "p.cgis", "--backend", "cpu", "--format", "json"]).json();
        assert_eq!(report["diagnostics"][0]["code"], "expect", "{name} with `{wrong}` for `{right}`");
    }
}

#[test]
fn all_are_formatted_and_have_no_warning() {
    assert_eq!(in_examples(&["check", ".", "--format", "json"]).report(), json!({"diagnostics": []}));
    let outcome = in_examples(&["fmt", "--check", "."]);
    assert_eq!(outcome.status, 0, "{outcome:?}");
}

#[test]
fn the_seven_pass_a_strict_check() {
    let outcome = in_examples(&[&["check", "--strict", "--format", "json"], &SEVEN[..]].concat());
    assert_eq!(outcome.report(), json!({"diagnostics": []}));
}

#[test]
fn all_meet_their_expectations_on_both_back_ends() {
    let report = in_examples(&["test", ".", "--backend", "all", "--format", "json"]).report();
    assert_eq!(report["diagnostics"], json!([]));
    for (name, backend) in SEVEN.iter().chain(&PICTURES).flat_map(|name| BACKENDS.map(|backend| (name, backend))) {
        let mut tests = report["tests"].as_array().unwrap().iter();
        let found =
            tests.any(|test| test["file"].as_str().unwrap().ends_with(name) && test["device"]["backend"] == backend);
        assert!(found, "{name} was not tested on {backend}");
    }
}

#[test]
fn the_expectations_notice_a_slip() {
    let slips = [
        ("mandelbrot.cgis", "2 * x * y + b", "x * y + b"),
        ("life.cgis", "neighbours == 2", "neighbours == 4"),
        ("demosaic.cgis", "if (at.y < 2) nn = ss;", ""),
        ("wave.cgis", "(index * index)", "index"),
        ("skeleton.cgis", "neighbours > 1", "neighbours > 2"),
        ("rc5.cgis", "<<< 3", "<< 3"),
        ("raycast.cgis", "hit.distance > leave", "hit.triangle < 0"),
        ("particles.cgis", "film[s.at] += s.light", "film[s.at] = s.light"),
        ("particles.cgis", "length(away) < ball.z", "length(away) < ball.z - 1"),
        ("blur.cgis", "[0, 1], sigma", "[1, 0], sigma"),
        ("blur.cgis", "b = linear_to_srgb(l)", "b = l"),
        ("equalise.cgis", "forall (c in counts) c = 0;", ""),
        ("equalise.cgis", "darker[level(colour)]", "darker[level(colour) - 1]"),
        ("heat.cgis", "t_back<0,0,1>", "t_back<0,1,0>"),
        ("heat.cgis", "(k min k_up)", "k"),
        ("raymarch.cgis", "far += gap", "far += 3 * gap"),
        ("reaction.cgis", "gather here wrap: nw", "gather here: nw"),
        ("median.cgis", "j < COUNT;", "j < COUNT - 1;"),
        ("median.cgis", "i <= COUNT / 2", "i < COUNT / 2"),
        ("vortex.cgis", "[BACK[i]]", "[i]"),
        ("vortex.cgis", "3 * viscosity", "2.9 * viscosity"),
        ("vortex.cgis", "along * along / 2", "along * along"),
        ("vortex.cgis", "before[9]<_,_> wrap", "before[9]<_,_>"),
        ("vortex.cgis", "started = true;", ""),
        ("mpm.cgis", "grid[node] +=", "grid[node] ="),
        ("mpm.cgis", "grain.shear \\ grain.strain", "grain.strain \\ grain.shear"),
        ("mpm.cgis", "outer(grid[node], way)", "outer(way, grid[node])"),
        ("mpm.cgis", "grain.limit / 3", "grain.limit"),
        ("pathtrace.cgis", "width < 2 * N", "width < N"),
        ("pathtrace.cgis", " and far < hit.far", ""),
        ("pathtrace.cgis", "normal + random_direction", "1.5 * normal + random_direction"),
        ("blend.cgis", "<_,_> mirror", "<_,_> clamp"),
        ("blend.cgis", "halve(share, small_share);", ""),
        ("fluid.cgis", "sort(list.cell);", ""),
        ("fluid.cgis", "middle - [2, 0]", "middle - [1, 0]"),
        ("fluid.cgis", "sort(drops.number);", ""),
        ("stir.cgis", "inks, at - here", "inks, at + here"),
        ("stir.cgis", "s - leaving", "s + leaving"),
    ];
    assert_noticed(&slips);
}

#[test]
fn the_first_runs_make_nothing_up() {
    for name in SEVEN {
        let grid: &[&str] = if name == "raycast.cgis" { &["--set", "divisions=2"] } else { &[] };
        let small = ["--set", "W=16", "--set", "H=10", "--steps", "1", "--backend", "cpu"];
        assert_eq!(example(name).run(&[&small, grid].concat()).report()["generated"], json!([]), "{name}");
    }
}

#[test]
fn the_first_runs_of_the_simulations_and_the_renderers_make_nothing_up() {
    let runs: [(&str, &[&str]); 8] = [
        ("particles.cgis", &["--set", "rounds=1", "--set", "N=8"]),
        ("heat.cgis", &["--set", "rounds=1"]),
        ("reaction.cgis", &["--set", "rounds=1"]),
        ("vortex.cgis", &["--set", "rounds=1"]),
        ("mpm.cgis", &["--set", "rounds=1", "--set", "N=8"]),
        ("fluid.cgis", &["--set", "rounds=1", "--set", "N=8", "--set", "drops.at=2 + 0.1 * x"]),
        ("raymarch.cgis", &[]),
        ("pathtrace.cgis", &["--set", "samples=1", "--set", "N=8"]),
    ];
    for (name, less) in runs {
        let small = ["--set", "W=8", "--set", "H=5", "--backend", "cpu"];
        assert_eq!(example(name).run(&[&small, less].concat()).report()["generated"], json!([]), "{name}");
    }
}

#[test]
fn the_filters_take_another_photo() {
    for (name, result) in [("blur.cgis", "blurred"), ("equalise.cgis", "equalised")] {
        let folder = example(name);
        let photo = folder.read("p.cgis").split('"').nth(1).unwrap().to_owned();
        assert!(folder.path(&photo).exists(), "{name} lacks {photo}");
        folder.run(&["--run", "small", "--save", "photo=mine.jpg", "--backend", "cpu"]).report();
        let save = format!("{result}=out.png");
        let report = folder.run(&["--load", "photo=mine.jpg", "--save", &save, "--backend", "cpu"]).report();
        assert_eq!((&report["sizes"]["W"], &report["generated"]), (&json!(5), &json!([])), "{name}");
        assert_eq!(folder.read_png("out.png").pixels.len(), 25, "{name}");
    }
}

#[test]
fn mandelbrot_has_the_known_area() {
    let folder = example("mandelbrot.cgis");
    let report = folder.run(&["--set", "W=320", "--set", "H=200", "--show", "p.png"]).report();
    // The set's area is about 1.507; 300 rounds leave a little more.
    let area = report["scalars"]["inside"].as_f64().unwrap() * (4.0 * 2.5) / (320.0 * 200.0);
    assert!((1.50..1.56).contains(&area), "{area}");
    let picture = folder.read_png("p.png");
    assert_eq!(picture.pixels[100 * 320 + 216], [0; 3], "the origin is inside");
    assert_eq!(folder.run(&["--run", "seahorses", "--set", "W=16", "--set", "H=10"]).report()["generated"], json!([]));
}

#[test]
fn life_grows_the_r_pentomino() {
    let args = ["--run", "pentomino", "--set", "W=40", "--set", "H=40", "--steps", "6"];
    assert_eq!(example("life.cgis").run(&args).report()["scalars"]["population"], 12);
}

//! Programs that have no CUDA twin, against the device's own limits.

use serde_json::Value;

use crate::support::{self, REPEATS, Result, output, print_table};

/// A kernel with less than this part of its program's time is left out.
const MAIN_KERNEL: f64 = 0.05;

/// A program, by its path from `benches/`, with the settings that load a large GPU.
pub(crate) struct Program {
    pub(crate) name: &'static str,
    folder: &'static str,
    title: &'static str,
    settings: &'static [&'static str],
}

/// An example of that name.
const fn example(name: &'static str, title: &'static str, settings: &'static [&'static str]) -> Program {
    Program { name, folder: "../examples", title, settings }
}

/// Each is run for one step.
pub(crate) const APPLICATIONS: [Program; 9] = [
    example("demosaic", "demosaic, 8192 × 4096", &["W=8192", "H=4096"]),
    example("wave", "wave, 8192 × 4096", &["W=8192", "H=4096"]),
    example("skeleton", "skeleton, 8192²", &["W=8192", "H=8192", "ink=(x & 63) < 40 and (y & 63) < 40 ? 1 : 0"]),
    example("raycast", "ray caster, 5120 × 3200", &["W=5120", "H=3200"]),
    example("nbody", "n-body, 262,144 bodies", &["N=262144", "leaps=1"]),
    Program { name: "bounds", folder: ".", title: "struct reduction, 16 Mi boxes", settings: &[] },
    Program { name: "invert", folder: ".", title: "inverting 8192² `unorm8` pixels", settings: &[] },
    Program { name: "doubles", folder: ".", title: "`c = a + b`, 32 Mi doubles", settings: &[] },
    Program {
        name: "axes",
        folder: ".",
        title: "`scan x`, then `scan y`, 8192² floats",
        settings: &["W=8192", "H=8192"],
    },
];

/// Programs of many launches, of which only the whole time matters.
pub(crate) const SEQUENCES: [Program; 2] = [
    Program { name: "alignment", folder: ".", title: "Needleman-Wunsch, 2048 letters", settings: &["N=2048"] },
    Program { name: "spectrum", folder: ".", title: "`fft2`, 4096²", settings: &["W=4096", "H=4096"] },
];

/// The same kernels with and without a packing and a hint.
pub(crate) const TUNING: Program = example("tuning", "tuning, 64 Mi floats", &["N=67108864"]);

/// What each of its calls shows.
const TUNINGS: [&str; 4] =
    ["a stream by itself", "one of four channels of a packing group", "a long, rare branch", "with `force_conversion`"];

impl Program {
    /// The report of a run. To try it on a small device, `CGIS_BENCH_SET="W=256 H=128"` replaces some settings.
    fn report(&self) -> Result<Value> {
        let more = std::env::var("CGIS_BENCH_SET").unwrap_or_default();
        let name = |setting: &str| setting.split('=').next().map(str::to_owned);
        let chosen = |own: &&'static str| more.split(' ').find(|other| name(other) == name(own)).unwrap_or(own);
        let settings: Vec<&str> = self.settings.iter().map(chosen).collect();
        if settings != self.settings {
            println!("`{}` runs with {}, whatever its title says.\n", self.name, settings.join(", "));
        }
        let mut run = support::cgis(&format!("{}/{}", self.folder, self.name), "wgpu", &settings);
        Ok(serde_json::from_str(&output(run.args(["--steps", "1", "--repeat", &REPEATS.to_string()]))?)?)
    }
}

/// A report's kernels.
fn kernels(report: &Value) -> &[Value] {
    report["kernels"].as_array().map_or(&[], Vec::as_slice)
}

fn ms(kernel: &Value) -> f64 {
    kernel["ms"].as_f64().unwrap_or_default()
}

/// A kernel's share of the nearer limit.
fn share(kernel: &Value) -> String {
    let known = kernel["of_limit"].as_f64().zip(kernel["limit"].as_str());
    known.map_or("too small".into(), |(share, limit)| format!("{:.0}% of {limit}", share * 100.0))
}

/// Prints the main kernels of some programs, and the limits. Returns what failed.
pub(crate) fn applications<'a>(programs: impl Iterator<Item = &'a Program>) -> Vec<String> {
    let (mut rows, mut failures, mut limits) = (Vec::new(), Vec::new(), Value::Null);
    for program in programs {
        eprintln!("measuring {}", program.name);
        let report = program.report().map_err(|error| failures.push(format!("{}: {error}", program.name)));
        let Ok(report) = report else { continue };
        let total: f64 = kernels(&report).iter().map(ms).sum();
        rows.extend(kernels(&report).iter().filter(|kernel| ms(kernel) >= MAIN_KERNEL * total).map(|kernel| {
            let name = format!("`{}`, line {}", kernel["name"].as_str().unwrap_or_default(), kernel["line"]);
            [program.title.into(), name, format!("{:.3}", ms(kernel)), share(kernel)]
        }));
        limits = report["limits"].clone();
    }
    if let [Some(bytes), Some(operations)] =
        ["bytes_per_second", "operations_per_second"].map(|key| limits[key].as_f64())
    {
        println!(
            "Copy reaches {:.0} GB/s, and arithmetic {:.0} G operations a second.\n",
            bytes / 1e9,
            operations / 1e9
        );
    }
    if !rows.is_empty() {
        print_table(["program", "kernel", "ms", "share of the nearer limit"], &rows);
    }
    failures
}

/// Prints the time of some programs from their first launch to the end of their last. Returns what failed.
pub(crate) fn sequences<'a>(programs: impl Iterator<Item = &'a Program>) -> Vec<String> {
    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    for program in programs {
        eprintln!("measuring {}", program.name);
        let whole_ms = |report: Value| Ok(report["time_ms"]["exe"].as_f64().ok_or("the report has no time")?);
        match program.report().and_then(whole_ms) {
            Ok(ms) => rows.push([program.title.into(), format!("{ms:.3}")]),
            Err(error) => failures.push(format!("{}: {error}", program.name)),
        }
    }
    if !rows.is_empty() {
        print_table(["program", "ms"], &rows);
    }
    failures
}

/// Prints what a packing and a hint do to a time.
pub(crate) fn tuning() -> Result<()> {
    eprintln!("measuring {}", TUNING.name);
    let report = TUNING.report()?;
    let pairs = kernels(&report).chunks(2).flat_map(|pair| pair.iter().map(move |kernel| (kernel, ms(&pair[0]))));
    let rows = pairs.zip(TUNINGS).map(|((kernel, plain), title)| {
        [title.into(), format!("{:.3}", ms(kernel)), format!("{:.2}", ms(kernel) / plain), share(kernel)]
    });
    print_table([TUNING.title, "ms", "over the plain kernel", "share of the nearer limit"], &rows.collect::<Vec<_>>());
    Ok(())
}

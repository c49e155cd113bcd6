//! The GPU back end beside CUDA: `cargo bench --bench gpu [WORKLOAD…]`. Needs an NVIDIA GPU and nvcc.
//! The examples, which are held against the device's limits instead, need neither.

#[path = "gpu/shares.rs"]
mod shares;
#[allow(dead_code, reason = "other benchmarks use the rest")]
mod support;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use cgis_host::{Backend, Device, Instance, Program};
use serde_json::Value;

use crate::support::{Result, Tolerance, median, output, print_table, source};

/// How many runs after a warm-up a median is of, as in `cuda/harness.cuh`.
const REPEATS: usize = 21;

/// Floats that were added in another order.
const ROUNDING: Tolerance = Tolerance { error: 1e-4, outliers: 0.0 };

/// An algorithm that `NAME.cgis` and `cuda/workloads.cu` both hold.
struct Workload {
    name: &'static str,
    title: &'static str,
    flags: &'static [&'static str],
    /// The output that is compared, and whether it holds floats.
    result: (&'static str, bool),
    tolerance: Tolerance,
}

const WORKLOADS: [Workload; 11] = [
    Workload {
        name: "add",
        title: "`c = a + b`, 64 Mi floats",
        flags: &["--set", "a=(x & 1023) * 0.25", "--set", "b=x & 511"],
        result: ("c", true),
        tolerance: Tolerance::NONE,
    },
    Workload {
        name: "mandelbrot",
        title: "Mandelbrot, 4096², 1000 rounds",
        flags: &["--set", "W=4096", "--set", "H=4096", "--set", "limit=1000"],
        result: ("rounds", false),
        // Which products are fused changes the count of some pixels on the set's edge.
        tolerance: Tolerance { error: 0.0, outliers: 0.01 },
    },
    Workload {
        name: "life",
        title: "Life, 8192², 32-bit cells",
        flags: &["--set", "W=8192", "--set", "H=8192", "--steps", "1"],
        result: ("cells", false),
        tolerance: Tolerance::NONE,
    },
    Workload {
        name: "sum",
        title: "sum, 64 Mi floats (CUB)",
        flags: &["--set", "values=(x & 1023) * 0.25"],
        result: ("total", true),
        tolerance: ROUNDING,
    },
    Workload {
        name: "rc5",
        title: "RC5-32/12, 16 Mi blocks",
        flags: &["--set", "N=16777216"],
        result: ("cipher", false),
        tolerance: Tolerance::NONE,
    },
    Workload {
        name: "product",
        title: "`matmatmul`, 4096² (cuBLAS)",
        flags: &[],
        result: ("c", true),
        tolerance: Tolerance::NONE,
    },
    Workload {
        name: "scan",
        title: "`scan`, 64 Mi floats (CUB)",
        flags: &[],
        result: ("sums", true),
        tolerance: ROUNDING,
    },
    Workload {
        name: "sort",
        title: "`sort`, 16 Mi integers (CUB)",
        flags: &[],
        result: ("keys", false),
        tolerance: Tolerance::NONE,
    },
    Workload {
        name: "pairs",
        title: "`sort`, 16 Mi floats with an integer each (CUB)",
        flags: &[],
        result: ("numbers", false),
        tolerance: Tolerance::NONE,
    },
    Workload {
        name: "chain",
        title: "four calls and a sum with `--fuse`, against five kernels",
        flags: &["--fuse"],
        result: ("total", true),
        tolerance: ROUNDING,
    },
    Workload {
        name: "steps",
        title: "10,000 steps of a 256² stencil, wall time",
        flags: &[],
        result: ("heat", true),
        tolerance: ROUNDING,
    },
];

fn main() -> ExitCode {
    support::conclude(measure())
}

fn measure() -> Result<()> {
    let others =
        shares::APPLICATIONS.iter().chain(&shares::SEQUENCES).chain([&shares::TUNING]).map(|program| program.name);
    let names: Vec<&str> = WORKLOADS.iter().map(|workload| workload.name).chain(others).collect();
    let wanted = support::chosen(&names)?;
    let is_wanted = |name: &str| wanted.contains(&name);
    let device = Device::open(Backend::Wgpu)?;
    println!("On {}:\n", device.name());
    let chosen: Vec<_> = WORKLOADS.iter().filter(|workload| is_wanted(workload.name)).collect();
    let mut failures = if chosen.is_empty() { Vec::new() } else { beside_cuda(&chosen, &device)? };
    if wanted == names {
        transfers(&device)?;
    }
    failures.extend(shares::applications(shares::APPLICATIONS.iter().filter(|program| is_wanted(program.name))));
    failures.extend(shares::sequences(shares::SEQUENCES.iter().filter(|program| is_wanted(program.name))));
    if is_wanted(shares::TUNING.name) {
        failures.extend(shares::tuning().err().map(|error| error.to_string()));
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

/// Prints the table of some workloads. Returns what failed.
fn beside_cuda(chosen: &[&Workload], device: &Device) -> Result<Vec<String>> {
    let scratch = tempfile::tempdir()?;
    let cuda = std::env::var_os("CGIS_BENCH_CUDA").map_or_else(|| nvcc(scratch.path()), |path| Ok(path.into()))?;
    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    for workload in chosen {
        eprintln!("measuring {}", workload.name);
        match workload.row(&cuda, device, scratch.path()) {
            Ok(row) => rows.push(row),
            Err(error) => failures.push(format!("{}: {error}", workload.name)),
        }
    }
    print_table(["workload", "CUDA, ms", "cgis, ms", "cgis / CUDA"], &rows);
    Ok(failures)
}

impl Workload {
    /// Its row in the table, if the results agree.
    fn row(&self, cuda: &Path, device: &Device, scratch: &Path) -> Result<[String; 4]> {
        let [ours, theirs] = ["cgis.bin", "cuda.bin"].map(|name| scratch.join(name));
        let cuda_ms: f64 = output(Command::new(cuda).arg(self.name).arg(&theirs))?.trim().parse()?;
        let mut run = support::cgis(self.name, "wgpu", &[]);
        run.args(self.flags).args(["--repeat", &REPEATS.to_string(), "--save"]);
        let report: Value = serde_json::from_str(&output(run.arg(format!("{}={}", self.result.0, ours.display())))?)?;
        self.tolerance.compare(&self.numbers(&ours)?, &self.numbers(&theirs)?)?;
        let on_device = report["time_ms"]["exe"].as_f64().ok_or("the report has no time")?;
        let ms = if self.name == "steps" { steps_wall_ms(device)? } else { on_device };
        Ok([self.title.into(), format!("{cuda_ms:.3}"), format!("{ms:.3}"), format!("{:.2}", ms / cuda_ms)])
    }

    fn numbers(&self, path: &Path) -> Result<Vec<f64>> {
        let number =
            |word| if self.result.1 { f32::from_le_bytes(word).into() } else { u32::from_le_bytes(word).into() };
        Ok(std::fs::read(path)?.as_chunks().0.iter().copied().map(number).collect())
    }
}

/// Compiles the CUDA workloads.
fn nvcc(scratch: &Path) -> Result<PathBuf> {
    let (program, mut command) = (scratch.join("workloads"), Command::new("nvcc"));
    command.args(["-O3", "-arch=native", "-std=c++17", "--extended-lambda", "-lcublas"]);
    output(command.arg(source("cuda/workloads.cu")).arg("-o").arg(&program))?;
    Ok(program)
}

/// The median milliseconds that `work` takes on the host's clock, after a warm-up.
fn wall_ms(mut work: impl FnMut() -> cgis_host::Result<()>) -> Result<f64> {
    work()?;
    let times = (0..REPEATS).map(|_| {
        let start = Instant::now();
        work().map(|()| start.elapsed().as_secs_f64() * 1e3)
    });
    Ok(median(times.collect::<cgis_host::Result<_>>()?))
}

/// The time from a host's call of `steps.cgis` until the device is done.
fn steps_wall_ms(device: &Device) -> Result<f64> {
    let mut steps = Instance::new(device, &Program::from_file(source("steps.cgis"))?, &[("W", 256), ("H", 256)])?;
    steps.set("rounds", &[10_000])?;
    steps.set("heat", &(1..=256 * 256).map(|i| i as f32).collect::<Vec<_>>())?;
    wall_ms(|| steps.execute().and_then(|()| steps.finish()).map(drop))
}

/// Prints how fast a host's data reaches the device and comes back.
fn transfers(device: &Device) -> Result<()> {
    const COUNT: usize = 64 << 20;
    let mut add = Instance::new(device, &Program::from_file(source("add.cgis"))?, &[("N", COUNT)])?;
    let values = vec![1.0f32; COUNT];
    let up = wall_ms(|| add.set("a", &values))?;
    let down = wall_ms(|| add.get::<f32>("c").map(drop))?;
    let [up, down] = [up, down].map(|ms| COUNT as f64 * 4.0 / ms / 1e6);
    println!("A host sets a stream of 256 MiB at {up:.1} GB/s, and gets one at {down:.1} GB/s.\n");
    Ok(())
}

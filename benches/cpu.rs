//! The CPU back end beside C: `cargo bench --bench cpu [WORKLOAD…]`. Needs Linux and gcc.

mod support;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use crate::support::{REPEATS, Result, Tolerance, median, numbers, output, source};

/// gcc's flags for the baseline, and for the peer.
const BUILDS: [&[&str]; 2] = [&["-O2"], &["-O3", "-march=native", "-fopenmp"]];

/// How often the small program is started.
const STARTS: usize = 21;

/// How often each example is compiled.
const COMPILATIONS: usize = 5;

/// Two to the twentieth.
const MI: usize = 1 << 20;

/// A fused multiply-add changes the count of some pixels on the edge of the Mandelbrot set.
const EDGE_OF_THE_SET: Tolerance = Tolerance { error: 0.0, outliers: 0.01 };

/// An algorithm that `NAME.cgis` and `c/NAME.c` both hold.
struct Workload {
    name: &'static str,
    title: &'static str,
    /// The size that the C program takes as its argument.
    size_name: &'static str,
    size: usize,
    /// The size at which all results are compared; smaller only where they would make too large a file.
    compared_size: usize,
    /// Inputs in the place of `random` ones, which C cannot repeat.
    inputs: &'static [&'static str],
    stream_bytes: usize,
    tolerance: Tolerance,
}

const WORKLOADS: [Workload; 6] = [
    Workload {
        name: "mandelbrot",
        title: "Mandelbrot, 1280 × 960, 500 rounds",
        size_name: "W",
        size: 1280,
        compared_size: 1280,
        inputs: &[],
        stream_bytes: 1280 * 960 * 4,
        tolerance: EDGE_OF_THE_SET,
    },
    Workload {
        name: "orbits",
        title: "Mandelbrot in the dissertation's manner",
        size_name: "W",
        size: 1280,
        compared_size: 1280,
        inputs: &[],
        stream_bytes: 1280 * 960 * 12,
        tolerance: EDGE_OF_THE_SET,
    },
    Workload {
        name: "life",
        title: "Life, 2048 × 2048, 20 steps",
        size_name: "W",
        size: 2048,
        compared_size: 2048,
        inputs: &[],
        stream_bytes: 2048 * 2048 * 4,
        tolerance: Tolerance::NONE,
    },
    Workload {
        name: "rc5",
        title: "RC5-32/12, 4 Mi blocks",
        size_name: "N",
        size: 4 * MI,
        compared_size: 4 * MI,
        inputs: &[],
        stream_bytes: 4 * MI * 16,
        tolerance: Tolerance::NONE,
    },
    Workload {
        name: "sum",
        title: "sum, 64 Mi floats",
        size_name: "N",
        size: 64 * MI,
        compared_size: 64 * MI,
        inputs: &["values=(x & 1023) * 0.25"],
        stream_bytes: 64 * MI * 4,
        tolerance: Tolerance { error: 1e-4, outliers: 0.0 },
    },
    Workload {
        name: "add",
        title: "`c = a + b`, 64 Mi floats",
        size_name: "N",
        size: 64 * MI,
        compared_size: MI + 3,
        inputs: &["a=(x & 1023) * 0.25", "b=x & 511"],
        stream_bytes: 64 * MI * 12,
        tolerance: Tolerance::NONE,
    },
];

fn main() -> ExitCode {
    support::conclude(measure())
}

fn measure() -> Result<()> {
    let wanted = support::chosen(&WORKLOADS.map(|workload| workload.name))?;
    let scratch = tempfile::tempdir()?;
    let peak = gcc("peak", BUILDS[0], scratch.path())?;
    let (mut times, mut memory, mut probes) = (Vec::new(), Vec::new(), Vec::new());
    for workload in WORKLOADS.iter().filter(|workload| wanted.contains(&workload.name)) {
        eprintln!("measuring {}", workload.name);
        times.push(workload.times(scratch.path())?);
        memory.push(workload.memory(&peak)?);
        probes.push(workload.probes()?);
    }
    support::print_table(["workload", "cgis", "plain C", "OpenMP C", "plain / cgis", "OpenMP / cgis"], &times);
    support::print_table(["workload", "streams", "peak memory", "peak / streams"], &memory);
    support::print_table(["workload", "ordinary", "--checked / ordinary", "--lines / ordinary"], &probes);
    println!("A sum of 1000 floats takes {:.1} ms from start to exit.", start_to_exit()?);
    let mut kernels = compile_times()?;
    kernels.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (middle, (slowest, most)) = (kernels[kernels.len() / 2].1, &kernels[kernels.len() - 1]);
    println!(
        "The examples' {} kernels compile in {middle:.2} ms as a median, and {slowest} in {most:.1} ms.",
        kernels.len()
    );
    Ok(())
}

impl Workload {
    fn cgis(&self, size: usize) -> Command {
        support::cgis(self.name, "cpu", &[&[&*format!("{}={size}", self.size_name)], self.inputs].concat())
    }

    /// Its row in the table of times, if the results agree.
    fn times(&self, scratch: &Path) -> Result<[String; 6]> {
        let results = support::results(self.cgis(self.compared_size), scratch)?;
        let time_c = |flags: &[&str]| -> Result<f64> {
            let program = gcc(self.name, flags, scratch)?;
            let printed = output(Command::new(&program).args(["0", &self.compared_size.to_string(), "print"]))?;
            let verdict = self.tolerance.compare(&results, &numbers(&printed)?);
            verdict.map_err(|error| format!("{} differs from C at {}: {error}", self.name, flags[0]))?;
            Ok(median(numbers(&output(Command::new(&program).args([REPEATS, self.size].map(|n| n.to_string())))?)?))
        };
        let (plain, peer, ours) = (time_c(BUILDS[0])?, time_c(BUILDS[1])?, support::exe_ms(self.cgis(self.size))?);
        let (ms, ratio) = (|time: f64| format!("{time:.1} ms"), |time: f64| format!("{:.2}", time / ours));
        Ok([self.title.into(), ms(ours), ms(plain), ms(peer), ratio(plain), ratio(peer)])
    }

    /// Its row in the table of what checking and counting cost.
    fn probes(&self) -> Result<[String; 4]> {
        let ordinary = support::exe_ms(self.cgis(self.size))?;
        let ratio = |flag: &str| -> Result<String> {
            let mut run = self.cgis(self.size);
            run.arg(flag);
            Ok(format!("{:.2}", support::exe_ms(run)? / ordinary))
        };
        Ok([self.name.into(), format!("{ordinary:.1} ms"), ratio("--checked")?, ratio("--lines")?])
    }

    /// Its row in the table of memory.
    fn memory(&self, peak: &Path) -> Result<[String; 4]> {
        let run = self.cgis(self.size);
        let kib: f64 = output(Command::new(peak).arg(run.get_program()).args(run.get_args()))?.trim().parse()?;
        let (streams, peak) = (self.stream_bytes as f64 / MI as f64, kib / 1024.0);
        Ok([self.name.into(), format!("{streams:.1} MiB"), format!("{peak:.1} MiB"), format!("{:.2}", peak / streams)])
    }
}

/// Compiles `c/NAME.c`.
fn gcc(name: &str, flags: &[&str], scratch: &Path) -> Result<PathBuf> {
    let (program, mut command) = (scratch.join(name), Command::new("gcc"));
    command.args(["-Wall", "-Wextra", "-Werror"]).args(flags).arg(source(&format!("c/{name}.c")));
    output(command.arg("-o").arg(&program))?;
    Ok(program)
}

/// The median milliseconds of a whole process that runs a small program.
fn start_to_exit() -> Result<f64> {
    let times = (0..STARTS).map(|_| {
        let start = Instant::now();
        output(&mut support::cgis("sum", "cpu", &["N=1000"]))?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    });
    Ok(median(times.collect::<Result<_>>()?))
}

/// For each kernel of each example, its name and the median milliseconds that it takes to compile, as the log says.
fn compile_times() -> Result<Vec<(String, f64)>> {
    let mut kernels = Vec::new();
    for entry in std::fs::read_dir(source("../examples"))? {
        let path = entry?.path();
        if path.extension().is_none_or(|extension| extension != "cgis") {
            continue;
        }
        let runs: Vec<_> = (0..COMPILATIONS).map(|_| compiled_kernels(&path)).collect::<Result<_>>()?;
        for (number, (name, _)) in
            runs[0].iter().enumerate().filter(|&(number, _)| runs.iter().all(|run| number < run.len()))
        {
            let title = format!("`{name}` of {}", path.file_name().unwrap_or_default().display());
            kernels.push((title, median(runs.iter().map(|run| run[number].1).collect())));
        }
    }
    Ok(kernels)
}

/// The kernels that a program compiles before its first launches, with their milliseconds.
fn compiled_kernels(program: &Path) -> Result<Vec<(String, f64)>> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cgis"));
    command.arg("run").arg(program).args(["--backend", "cpu", "--steps", "1", "--timeout", "0.05"]);
    let log = String::from_utf8(command.env("CGIS_LOG", "cgis_exec=debug").output()?.stderr)?;
    let field = |line: &str, name: &str| Some(line.split_once(name)?.1.split(' ').next()?.to_owned());
    let kernel = |line: &str| Some((field(line, " kernel=")?, field(line, " ms=")?.parse().ok()?));
    Ok(log.lines().filter_map(kernel).collect())
}

//! What benchmarks share: running commands, medians, comparing results, and tables.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use serde_json::Value;

/// Any failure ends a benchmark with its message.
pub(crate) type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// How many runs after a warm-up a median is of.
pub(crate) const REPEATS: usize = 7;

/// The status of a benchmark that has ended so. A failure is printed.
pub(crate) fn conclude(outcome: Result<()>) -> ExitCode {
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// The arguments, without the flags that cargo adds.
pub(crate) fn words() -> Vec<String> {
    std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect()
}

/// Those of `names` that the arguments choose; with no arguments, all.
pub(crate) fn chosen<'a>(names: &[&'a str]) -> Result<Vec<&'a str>> {
    let words = words();
    if let Some(unknown) = words.iter().find(|word| !names.contains(&word.as_str())) {
        return Err(format!("`{unknown}` is none of {}", names.join(", ")).into());
    }
    Ok(names.iter().copied().filter(|name| words.is_empty() || words.iter().any(|word| word == name)).collect())
}

/// A file in `benches/`.
pub(crate) fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../benches").join(name)
}

/// What a command prints. It must succeed.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let done = command.output().map_err(|error| format!("cannot start {command:?}: {error}"))?;
    let [stdout, stderr] = [done.stdout, done.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if done.status.success() { Ok(stdout) } else { Err(format!("{command:?} failed:\n{stdout}{stderr}").into()) }
}

/// `cgis run` for the program of that name in `benches/`, with a JSON report and these `NAME=EXPR` settings.
pub(crate) fn cgis(name: &str, backend: &str, settings: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cgis"));
    command.arg("run").arg(source(&format!("{name}.cgis"))).args(["--backend", backend, "--format", "json"]);
    command.args(settings.iter().flat_map(|setting| ["--set", setting]));
    command
}

/// The median milliseconds from a run's first launch to the end of its last.
pub(crate) fn exe_ms(mut run: Command) -> Result<f64> {
    let report: Value = serde_json::from_str(&output(run.args(["--repeat", &REPEATS.to_string()]))?)?;
    Ok(report["time_ms"]["exe"].as_f64().ok_or("the report has no time")?)
}

/// All numbers of a run's only output, in storage order.
pub(crate) fn results(mut run: Command, scratch: &Path) -> Result<Vec<f64>> {
    let path = scratch.join("outputs.json");
    output(run.arg("--outputs").arg(&path))?;
    numbers(std::fs::read_to_string(path)?.split_once(':').ok_or("the run has no output")?.1)
}

/// The numbers in a text, which has only spaces, commas and brackets besides.
pub(crate) fn numbers(text: &str) -> Result<Vec<f64>> {
    let words = text.split(|c: char| c.is_whitespace() || ",[]}".contains(c)).filter(|word| !word.is_empty());
    words.map(|word| word.parse().map_err(|_| format!("`{word}` is no number").into())).collect()
}

/// The middle of an odd number of values.
pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// How far two results may lie apart.
#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    /// The relative error up to which two numbers count as the same.
    pub(crate) error: f64,
    /// The share of the numbers that need not be the same.
    pub(crate) outliers: f64,
}

impl Tolerance {
    /// No difference at all.
    pub(crate) const NONE: Self = Self { error: 0.0, outliers: 0.0 };

    /// Fails unless the results agree.
    pub(crate) fn compare(self, ours: &[f64], theirs: &[f64]) -> Result<()> {
        let same = ours.iter().zip(theirs).filter(|(a, b)| (*a - *b).abs() <= self.error * b.abs()).count();
        if same > 0 && ours.len() == theirs.len() && (ours.len() - same) as f64 <= self.outliers * ours.len() as f64 {
            return Ok(());
        }
        Err(format!("only {same} of {} and {} numbers agree", ours.len(), theirs.len()).into())
    }
}

/// Prints a Markdown table, with figures in all columns but the first.
pub(crate) fn print_table<const N: usize>(heads: [&str; N], rows: &[[String; N]]) {
    println!("| {} |\n|---|{}", heads.join(" | "), "--:|".repeat(N - 1));
    rows.iter().for_each(|row| println!("| {} |", row.join(" | ")));
    println!();
}

//! Times `cgis pack` on seeded programs of 60 streams and 20 kernels, beside `cgis check` on the same files.

#[allow(dead_code, reason = "each benchmark uses a part")]
mod support;

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;
use support::{Result, median, output, print_table};

const STREAMS: usize = 60;
const KERNELS: usize = 20;
const PROGRAMS: u64 = 5;

/// A program whose streams have so many different sizes. Each kernel writes three streams and reads five.
fn program(seed: u64, sizes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let types: Vec<&str> = (0..STREAMS).map(|_| ["float", "float", "float2", "float3"][random.usize(..4)]).collect();
    let data: String = (0..STREAMS).map(|at| format!("intern {} S{at}<N{}>;\n", types[at], at % sizes)).collect();
    let (mut code, mut control) = (String::new(), String::new());
    for kernel in 0..KERNELS {
        let mut used: Vec<usize> = (kernel % sizes..STREAMS).step_by(sizes).collect();
        random.shuffle(&mut used);
        let (written, read) = used[..8].split_at(3);
        let each = |streams: &[usize], text: &dyn Fn(usize) -> String, glue| {
            streams.iter().map(|&at| text(at)).collect::<Vec<_>>().join(glue)
        };
        let outputs = each(written, &|at| format!("out {} e{at}", types[at]), ", ");
        let inputs = each(read, &|at| format!("in {} e{at}", types[at]), ", ");
        let sum = each(read, &|at| format!("e{at} \\ 1"), " + ");
        let body = each(written, &|at| format!("e{at} = {sum};"), " ");
        code += &format!("procedure k{kernel}({outputs}, {inputs}) {{ {body} }}\n");
        let iterators = each(&used[..8], &|at| format!("e{at} in S{at}"), ", ");
        control += &format!("forall ({iterators}) k{kernel}({});\n", each(&used[..8], &|at| format!("e{at}"), ", "));
    }
    format!("PROGRAM many;\nINTERFACE\n{data}CODE\n{code}CONTROL\n{control}")
}

/// A command's milliseconds from start to exit, and its report.
fn timed(command: &str, file: &Path, profile: &str) -> Result<(f64, Value)> {
    let mut cgis = Command::new(env!("CARGO_BIN_EXE_cgis"));
    let start = Instant::now();
    let report = output(cgis.arg(command).arg(file).args(["--profile", profile, "--format", "json"]))?;
    Ok((start.elapsed().as_secs_f64() * 1e3, serde_json::from_str(&report)?))
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("many.cgis");
    let mut rows = Vec::new();
    for (sizes, label) in [(4, "four sizes"), (1, "one size")] {
        let (mut checks, mut packs, mut proved) = (Vec::new(), Vec::new(), 0);
        for seed in 0..PROGRAMS {
            std::fs::write(&file, program(seed, sizes))?;
            for profile in ["NV30", "NV40", "G80"] {
                checks.push(timed("check", &file, profile)?.0);
                let (ms, report) = timed("pack", &file, profile)?;
                packs.push(ms);
                proved += usize::from(report["optimal"] == true);
            }
        }
        let (count, slowest) = (packs.len(), packs.iter().copied().fold(0.0, f64::max));
        let (check, pack) = (median(checks), median(packs));
        let [check_ms, pack_ms, slowest] = [check, pack, slowest].map(|ms| format!("{ms:.0} ms"));
        rows.push([
            label.into(),
            check_ms,
            pack_ms,
            format!("{:.0}", pack / check),
            slowest,
            format!("{proved} of {count}"),
        ]);
    }
    print_table(["streams of", "check", "pack", "pack / check", "slowest pack", "proved best"], &rows);
    Ok(())
}

//! Time and memory at ten times the size, and with a narrow format: `cargo bench --bench scale [WORD…]`. Needs Linux.
//!
//! Words choose rows by their names, such as `editor` or `.npy`. A row that loads a file needs the one that saves it.

#[allow(dead_code, reason = "some of it is for other benchmarks")]
#[path = "editing/editor.rs"]
mod editor;
#[path = "editing/program.rs"]
mod program;
#[path = "scale/programs.rs"]
mod programs;
#[path = "scale/server.rs"]
mod server;
#[allow(dead_code, reason = "most of it is for timing kernels")]
mod support;

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use crate::support::{Result, print_table};

/// The usual size, and ten times that.
const FACTORS: [usize; 2] = [1, 10];

/// The usual height of a stream, which is 1024 wide. It is also the number of frames and of time steps.
const HEIGHT: usize = 1024;

/// The processor's milliseconds, and the resident MiB.
type Usage = [f64; 2];

/// Blurs a picture. `§` stands for the layout of its streams.
const FILTER: &str = "\
PROGRAM filter;
INTERFACE
extern in float3 photo<W,H>§;
extern out float3 soft<W,H>§;
CODE
procedure blur(in float3 centre, out float3 result) {
    gather centre: left<-1,0>, right<1,0>, above<0,-1>, below<0,1>;
    result = (left + right + above + below + 4 * centre) / 8;
}
CONTROL
forall (p in photo, s in soft) blur(p, s);
";

/// What is measured, and its command. `§` stands for the [`HEIGHT`]. Data is saved before it is loaded.
const COMMANDS: [(&str, &str); 20] = [
    ("file: `check`", "check large.cgis"),
    ("file: `fmt`", "fmt large.cgis"),
    ("file: `run`", "run large.cgis --set N=4 --set W=4 --set H=4"),
    ("extensions: `check`", "check extended.cgis"),
    ("extensions: `fmt`", "fmt extended.cgis"),
    ("extensions: `emit`", "emit extended.cgis --target wgsl"),
    ("extensions: `run`", "run extended.cgis"),
    ("extensions: `run --fuse`", "run extended.cgis --fuse"),
    ("extensions: save a checkpoint", "run extended.cgis --checkpoint extended.npz"),
    ("extensions: resume", "run extended.cgis --resume extended.npz"),
    ("workspace: `check`", "check many"),
    ("workspace: `fmt`", "fmt many"),
    ("batch", "run many/0.cgis --each given=batch/*.csv --save copied=results/{name}.npy"),
    ("write frames", "run many/0.cgis --set W=64 --set H=64 --steps § --write-frames copied=d.raw"),
    ("read frames", "run many/0.cgis --set W=64 --set H=64 --read-frames given=d.raw"),
    ("records: sort and scan", "run records.cgis --set N=256*§"),
    ("records: save a checkpoint", "run records.cgis --set N=256*§ --checkpoint records.npz"),
    ("records: resume", "run records.cgis --resume records.npz"),
    ("records: save `.csv`", "run records.cgis --set N=256*§ --save records=records.csv"),
    ("records: load `.csv`", "run records.cgis --load records=records.csv"),
];

/// The kinds of file that a stream is saved as, and loaded from.
const KINDS: [&str; 12] = ["npy", "npz", "bin", "csv", "json", "png", "jpg", "tif", "exr", "hdr", "webp", "bmp"];

/// The [`COMMANDS`], and those for the [`KINDS`].
fn commands() -> Vec<(String, String)> {
    let mut all = Vec::from(COMMANDS.map(|(name, args)| (name.to_owned(), args.to_owned())));
    for kind in KINDS {
        let save = format!("run many/0.cgis --set W=1024 --set H=§ --set given=random --save copied=d.{kind}");
        all.push((format!("save `.{kind}`"), save));
        all.push((format!("load `.{kind}`"), format!("run many/0.cgis --set W=1024 --load given=d.{kind}")));
    }
    all
}

/// The usage of a command, which must succeed. Its memory is that at its peak.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the standard library does not tell what a child has used")]
fn usage(command: &mut Command) -> Result<Usage> {
    let (id, mut status) = (command.spawn()?.id().cast_signed(), 0);
    // SAFETY: `rusage` is plain numbers, and both pointers are to live variables.
    let (waited, used) = unsafe {
        let mut used: libc::rusage = std::mem::zeroed();
        (libc::wait4(id, &raw mut status, 0, &raw mut used), used)
    };
    if waited != id || status != 0 {
        return Err(format!("{command:?} failed").into());
    }
    let ms = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
    Ok([ms(used.ru_utime) + ms(used.ru_stime), used.ru_maxrss as f64 / 1024.0])
}

#[cfg(not(target_os = "linux"))]
fn usage(_: &mut Command) -> Result<Usage> {
    Err("this benchmark needs Linux".into())
}

/// The [`usage`] of `cgis` with these arguments. A run is on the CPU.
fn measure(folder: &Path, args: &str) -> Result<Usage> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cgis"));
    command.args(args.split(' '));
    if args.starts_with("run ") {
        command.args(["--backend", "cpu"]);
    }
    usage(command.current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null()))
}

/// Prints what a filter of 12 megapixels takes from file to file, without a format and with one.
fn photograph(folder: &Path) -> Result<()> {
    fs::write(folder.join("floats.cgis"), FILTER.replace('§', ""))?;
    fs::write(folder.join("bytes.cgis"), FILTER.replace('§', " : unorm8"))?;
    let make = "run bytes.cgis --set W=4000 --set H=3000 --set photo=0.9*[u,v,u*v]+0.1*random";
    let mut rows = Vec::new();
    for kind in ["png", "jpg"] {
        measure(folder, &format!("{make} --save soft=photo.{kind}"))?;
        let files = format!("--load photo=photo.{kind} --save soft=soft.{kind}");
        let [_, floats] = measure(folder, &format!("run floats.cgis {files}"))?;
        let [_, bytes] = measure(folder, &format!("run bytes.cgis {files}"))?;
        rows.push([
            format!("`.{kind}`"),
            format!("{floats:.0}"),
            format!("{bytes:.0}"),
            format!("{:.2}", bytes / floats),
        ]);
    }
    print_table(["files", "`float3`, peak MiB", "with `unorm8`", "ratio"], &rows);
    Ok(())
}

/// A row of the table, from the usage at each of the [`FACTORS`].
fn row(name: &str, [usual, tenfold]: [Result<Usage>; 2]) -> Result<[String; 7]> {
    let (usual, tenfold) = (usual?, tenfold?);
    let [[ms, more_ms, slower], [mib, more_mib, larger]] = [0, 1].map(|index| {
        let (usual, tenfold) = (usual[index], tenfold[index]);
        [format!("{usual:.0}"), format!("{tenfold:.0}"), format!("{:.1}", tenfold / usual)]
    });
    Ok([name.to_owned(), ms, more_ms, slower, mib, more_mib, larger])
}

fn bench() -> Result<()> {
    let words = support::words();
    let chosen = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word));
    let scratch = tempfile::tempdir()?;
    let folder = |factor: usize| scratch.path().join(factor.to_string());
    FACTORS.into_iter().try_for_each(|factor| programs::write(&folder(factor), factor))?;
    // The first run on a machine also measures the device's limits, which belongs to no row.
    measure(&folder(FACTORS[0]), "run many/0.cgis")?;
    let mut rows = Vec::new();
    for (name, args) in commands().into_iter().filter(|(name, _)| chosen(name)) {
        let args = |factor: usize| args.replace('§', &(HEIGHT * factor).to_string());
        rows.push(row(&name, FACTORS.map(|factor| measure(&folder(factor), &args(factor))))?);
    }
    for (name, measure) in server::MEASURES.into_iter().filter(|(name, _)| chosen(name)) {
        rows.push(row(name, FACTORS.map(|factor| measure(&folder(factor))))?);
    }
    print_table(["work", "CPU ms", "at 10×", "ratio", "MiB", "at 10×", "ratio"], &rows);
    if chosen("photograph") { photograph(scratch.path()) } else { Ok(()) }
}

fn main() -> ExitCode {
    support::conclude(bench())
}

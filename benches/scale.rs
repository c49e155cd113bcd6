//! Time and memory at ten times the size, and with a narrow format: `cargo bench --bench scale`. Needs Linux.

#[path = "editing/program.rs"]
mod program;
#[allow(dead_code, reason = "most of it is for timing kernels")]
mod support;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::{Result, print_table};

/// The usual size, and ten times that.
const FACTORS: [usize; 2] = [1, 10];

/// The usual lines of a large file.
const LINES: usize = 10_000;

/// The usual programs of a workspace. Each has a fragment of its own.
const PROGRAMS: usize = 200;

/// The usual height of a stream, which is 1024 wide.
const HEIGHT: usize = 1024;

/// Copies a stream.
const COPY: &str = "\
PROGRAM copy;
INTERFACE
extern in float given<W,H>;
extern out float copied<W,H>;
CODE
import \"§.cgish\";
CONTROL
forall (g in given, c in copied) keep(g, c);
";

const FRAGMENT: &str = "procedure keep(in float value, out float result) { result = value; }\n";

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

/// What is measured, and its command. `§` stands for the stream's height. Data is saved before it is loaded.
const WORKLOADS: [(&str, &str); 13] = [
    ("file: `check`", "check large.cgis"),
    ("file: `fmt`", "fmt large.cgis"),
    ("file: `run`", "run large.cgis --backend cpu --set N=4 --set W=4 --set H=4"),
    ("workspace: `check`", "check many"),
    ("workspace: `fmt`", "fmt many"),
    ("save `.npy`", "run many/0.cgis --backend cpu --set W=1024 --set H=§ --save copied=d.npy"),
    ("load `.npy`", "run many/0.cgis --backend cpu --load given=d.npy"),
    ("save CSV", "run many/0.cgis --backend cpu --load given=d.npy --save copied=d.csv"),
    ("load CSV", "run many/0.cgis --backend cpu --load given=d.csv"),
    ("save JSON", "run many/0.cgis --backend cpu --load given=d.npy --save copied=d.json"),
    ("load JSON", "run many/0.cgis --backend cpu --load given=d.json"),
    ("save PNG", "run many/0.cgis --backend cpu --load given=d.npy --save copied=d.png"),
    ("load PNG", "run many/0.cgis --backend cpu --load given=d.png"),
];

/// Writes the programs for one factor.
fn prepare(folder: &Path, factor: usize) -> Result<()> {
    fs::create_dir_all(folder.join("many"))?;
    fs::write(folder.join("large.cgis"), program::generate(LINES * factor).0)?;
    for number in 0..PROGRAMS * factor {
        fs::write(folder.join(format!("many/{number}.cgis")), COPY.replace('§', &number.to_string()))?;
        fs::write(folder.join(format!("many/{number}.cgish")), FRAGMENT)?;
    }
    Ok(())
}

/// The processor's milliseconds and the peak resident MiB of a command, which must succeed.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the standard library does not tell what a child has used")]
fn usage(command: &mut Command) -> Result<[f64; 2]> {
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
fn usage(_: &mut Command) -> Result<[f64; 2]> {
    Err("this benchmark needs Linux".into())
}

/// The [`usage`] of `cgis` with these arguments.
fn measure(folder: &Path, args: &str) -> Result<[f64; 2]> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cgis"));
    usage(command.args(args.split(' ')).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null()))
}

/// Prints what a filter of 12 megapixels takes from file to file, without a format and with one.
fn photograph(folder: &Path) -> Result<()> {
    fs::write(folder.join("floats.cgis"), FILTER.replace('§', ""))?;
    fs::write(folder.join("bytes.cgis"), FILTER.replace('§', " : unorm8"))?;
    let make = "run bytes.cgis --backend cpu --set W=4000 --set H=3000 --set photo=0.9*[u,v,u*v]+0.1*random";
    let mut rows = Vec::new();
    for kind in ["png", "jpg"] {
        measure(folder, &format!("{make} --save soft=photo.{kind}"))?;
        let files = format!("--backend cpu --load photo=photo.{kind} --save soft=soft.{kind}");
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

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = |factor: usize| scratch.path().join(factor.to_string());
    FACTORS.into_iter().try_for_each(|factor| prepare(&folder(factor), factor))?;
    // The first run on a machine also measures the device's limits, which belongs to no row.
    measure(&folder(FACTORS[0]), "run many/0.cgis --backend cpu")?;
    let mut rows = Vec::new();
    for (name, args) in WORKLOADS {
        let args = |factor: usize| args.replace('§', &(HEIGHT * factor).to_string());
        let [usual, tenfold] = FACTORS.map(|factor| measure(&folder(factor), &args(factor)));
        let (usual, tenfold) = (usual?, tenfold?);
        let [[ms, more_ms, slower], [mib, more_mib, larger]] = [0, 1].map(|index| {
            let (usual, tenfold) = (usual[index], tenfold[index]);
            [format!("{usual:.0}"), format!("{tenfold:.0}"), format!("{:.1}", tenfold / usual)]
        });
        rows.push([name.to_owned(), ms, more_ms, slower, mib, more_mib, larger]);
    }
    print_table(["work", "CPU ms", "at 10×", "ratio", "peak MiB", "at 10×", "ratio"], &rows);
    photograph(scratch.path())
}

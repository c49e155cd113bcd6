//! The command line. The doc comments are its help.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use cgis_driver::wording::{listed, nearest};
use cgis_driver::{Backend, Code, Profile};
use cgis_run::{Depth, Overrides, Repeat, RunOptions, STANDARD_STREAM};
use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{ArgGroup, Args, CommandFactory, Parser, Subcommand, ValueEnum, value_parser};
use clap_complete::Shell;

use crate::commands::new;

/// The most that `--repeat` takes; the times of all runs are kept.
const MAX_REPEAT: i64 = 1_000_000;

/// Checks, runs and profiles CGiS, a data-parallel language for GPUs
#[derive(Parser)]
#[command(name = "cgis", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Create a file with a first program, which draws a picture
    New {
        /// The file; `.cgis` is added if it is missing
        #[arg(value_parser = PathBufValueParser::new().try_map(new::file))]
        name: PathBuf,
    },
    /// Report the errors and warnings in files or folders
    Check {
        /// Programs, fragments, or folders of them
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
        /// Check for this target: wgpu, cpu, NV30, NV40 or G80
        #[arg(long, default_value = "wgpu", value_parser = profile)]
        profile: Profile,
        /// Allow only the language of 2007
        #[arg(long)]
        strict: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Compile and run a program, and print each kernel's time
    Run(Box<Run>),
    /// Run a program continuously in a window, and reload it whenever it is saved
    Play(Box<Play>),
    /// Run every test, which is a `//@ run` with `expect` lines, and compare its results
    Test(Test),
    /// Autotune the kernels on this GPU, and offer the fastest schedules as hints
    Tune(Box<Tune>),
    /// Show which streams share a buffer or a texture, and what that costs each kernel
    Pack {
        /// The program
        file: PathBuf,
        /// Pack for this target: wgpu and cpu use buffers, and NV30, NV40 and G80 use textures
        #[arg(long, default_value = "wgpu", value_parser = profile)]
        profile: Profile,
        /// Also save a picture, as an .svg file
        #[arg(long, value_name = "OUT")]
        svg: Option<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
    /// Print the code that is generated for a program
    Emit(Emit),
    /// Format files or folders in place
    Fmt {
        /// Programs, fragments, or folders of them; `-` alone reads standard input and writes standard output
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
        /// Change nothing, but list the files that would change, and fail if there are any
        #[arg(long)]
        check: bool,
    },
    /// List the devices that can run programs, with the preferred one first
    Devices {
        /// Also measure each device's memory bandwidth and arithmetic throughput, for later profiles
        #[arg(long)]
        measure: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Explain a diagnostic's code, or list all codes
    Explain {
        /// The word in brackets after `error` or `warning`
        #[arg(value_parser = code)]
        code: Option<Code>,
    },
    /// Print a script with which a shell completes commands and flags
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
    /// Start the language server, on standard input and output
    Lsp {
        /// This has no effect, and is accepted because some editors pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Start the debug adapter, on standard input and output
    Dap {
        /// This has no effect, and is accepted because some editors pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Run programs for the language server
    #[command(hide = true)]
    Worker,
    /// Play a program for the language server
    #[command(hide = true)]
    Player,
}

/// What to run, from which inputs, and where.
#[derive(Args)]
pub(crate) struct Setup {
    /// The program
    pub(crate) file: PathBuf,
    /// Use the `//@ run` of this name, rather than the first
    #[arg(long, value_name = "NAME")]
    pub(crate) run: Option<String>,
    /// Set a size, a scalar or a stream, as a `//@` line does
    #[arg(long, value_name = "NAME=EXPR")]
    set: Vec<String>,
    /// Read a size, a scalar or a stream from a NumPy, image, CSV, JSON or raw binary file
    #[arg(long, value_name = "NAME=FILE")]
    load: Vec<String>,
    /// Read sizes and data, by name, from a .json or .npz file
    #[arg(long, value_name = "FILE")]
    inputs: Option<PathBuf>,
    /// Fail if a size or an input is missing, rather than generate it
    #[arg(long)]
    require_inputs: bool,
    /// Execute CONTROL this many times; with --until, at most this many
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    pub(crate) steps: Option<u32>,
    /// Exchange two streams after each step
    #[arg(long, value_name = "A,B")]
    swap: Vec<String>,
    /// Stop once this holds after a step
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    until: Option<String>,
    /// Choose the back end; `auto` takes a real GPU, or else the CPU
    #[arg(long, default_value = "auto", value_parser = backend())]
    backend: Backend,
    /// Take the device whose name contains this
    #[arg(long, value_name = "TEXT")]
    device: Option<String>,
    /// Give up after this long [default: 30 with generated inputs, else never]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Fuse neighbouring calls into one kernel, which is reported as one entry
    #[arg(long)]
    fuse: bool,
}

/// What a run saves, and what it goes on from.
#[derive(Args)]
struct Files {
    /// Save a size, a scalar or a stream in a file like those of --load, after the last step
    #[arg(long, value_name = "NAME=FILE")]
    save: Vec<String>,
    /// Save all `extern out` and `inout` data in a .json or .npz file
    #[arg(long, value_name = "FILE")]
    outputs: Option<PathBuf>,
    /// Save what `show` displays: the last picture as .png, or every step as .gif
    #[arg(long, value_name = "FILE")]
    show: Option<PathBuf>,
    /// Save images with this bit depth, if their streams have no format
    #[arg(long, value_parser = depth())]
    depth: Option<Depth>,
    /// Save all sizes and data in a .npz file: at the end, with --save-every, and at Ctrl+C or a time-out
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Resume from a checkpoint; --steps counts the further steps
    #[arg(long, value_name = "FILE", conflicts_with = "inputs")]
    resume: Option<PathBuf>,
}

#[derive(Args)]
#[command(
    mut_arg("steps", |arg| arg.help("Pause after this many steps")),
    mut_arg("until", |arg| arg.help("Pause once this holds after a step")),
    mut_arg("timeout", |arg| arg.help("Give up on a step after this long [default: 30]")),
    mut_arg("checkpoint", |arg| arg.help("Save all sizes and data in a .npz file, when the window is closed"))
)]
pub(crate) struct Play {
    #[command(flatten)]
    pub(crate) setup: Setup,
    #[command(flatten)]
    files: Files,
}

#[derive(Args)]
#[command(group = ArgGroup::new("saved").multiple(true).args(["save", "outputs", "show", "checkpoint"]))]
pub(crate) struct Run {
    #[command(flatten)]
    pub(crate) setup: Setup,
    #[command(flatten)]
    files: Files,
    /// Also save after every Nth step; `{step}` in a file's name is the number of steps done
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..), requires = "saved")]
    save_every: Option<u32>,
    /// Do one run for each matching file; `{name}` in --save, --show and --outputs is the file's stem
    #[arg(long, value_name = "NAME=PATTERN", conflicts_with_all = ["repeat", "lines", "checkpoint", "read_frames", "write_frames"])]
    pub(crate) each: Option<String>,
    /// Read a raw frame before each step, until the file ends; `-` is standard input
    #[arg(long, value_name = "NAME=FILE", conflicts_with = "repeat")]
    read_frames: Vec<String>,
    /// Write a raw frame after each step; `-` is standard output, and the report then goes to standard error
    #[arg(long, value_name = "NAME=FILE")]
    write_frames: Vec<String>,
    /// After a warm-up, run N times from the same inputs and report medians
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_REPEAT))]
    repeat: Option<u32>,
    /// Run on the CPU, and warn of out-of-bounds accesses, colliding scatter writes, NaNs and other faults
    #[arg(long, conflicts_with = "fuse")]
    checked: bool,
    /// Run on the CPU, and count each line's executions, divergent branches and loop iterations
    #[arg(long, conflicts_with = "fuse")]
    lines: bool,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Args)]
pub(crate) struct Tune {
    #[command(flatten)]
    pub(crate) setup: Setup,
    /// Write the fastest schedules into the source, as hints
    #[arg(long)]
    pub(crate) write: bool,
    /// Try no further schedule after this long [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) budget: Option<Duration>,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Args)]
pub(crate) struct Test {
    /// Programs, or folders of them
    #[arg(value_name = "PATH", required = true)]
    pub(crate) paths: Vec<PathBuf>,
    /// Test only the runs of this name
    #[arg(long, value_name = "NAME")]
    pub(crate) run: Option<String>,
    /// Choose the back end; `auto` takes a real GPU, or else the CPU; `all` takes wgpu and the CPU
    #[arg(long, default_value = "auto", value_parser = backends())]
    backend: String,
    /// Take the device whose name contains this; with `all`, for wgpu
    #[arg(long, value_name = "TEXT")]
    device: Option<String>,
    /// Give up on a run after this long [default: 30 with generated inputs, else never]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Fuse neighbouring calls into one kernel, as a host program does
    #[arg(long)]
    fuse: bool,
    /// Fail a run that lacks a size or an input, rather than generate it
    #[arg(long)]
    require_inputs: bool,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Args)]
pub(crate) struct Emit {
    /// The program
    pub(crate) file: PathBuf,
    /// Generate this kind of code
    #[arg(long)]
    pub(crate) target: Target,
    /// Take the sizes from the `//@ run` of this name, rather than from the first
    #[arg(long, value_name = "NAME")]
    pub(crate) run: Option<String>,
    /// Set a size, a scalar or a stream, as a `//@` line does
    #[arg(long, value_name = "NAME=EXPR")]
    set: Vec<String>,
    /// Fuse neighbouring calls into one kernel, as a host program does
    #[arg(long)]
    pub(crate) fuse: bool,
}

#[derive(Args)]
pub(crate) struct Output {
    /// Print text for people, or one JSON object
    #[arg(long, default_value = "text")]
    pub(crate) format: Format,
}

/// Whom the output is for.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

/// What `emit` can generate.
#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Target {
    /// The shaders of the wgpu back end
    Wgsl,
    /// Each kernel as the optimiser leaves it, with its schedule
    Ssa,
    /// The calls and types with which a C or C++ program uses it
    CHeader,
}

impl Cli {
    /// The command, if the command line is sound.
    pub(crate) fn read(args: Vec<OsString>) -> Result<Command, clap::Error> {
        match Self::try_parse_from(args)?.command {
            Command::Fmt { paths, .. } if paths.len() > 1 && paths.iter().any(|path| path == STANDARD_STREAM) => {
                Err(clap::Error::raw(ErrorKind::ArgumentConflict, "`-` cannot be given with other paths\n"))
            }
            Command::Run(run) if run.setup.backend == Backend::Wgpu && (run.checked || run.lines) => {
                let flag = if run.checked { "--checked" } else { "--lines" };
                let message = format!("`{flag}` runs on the CPU, so it cannot be given with `--backend wgpu`\n");
                Err(clap::Error::raw(ErrorKind::ArgumentConflict, message))
            }
            Command::Run(run) if run.readers_of_standard_input() > 1 => {
                Err(clap::Error::raw(ErrorKind::ArgumentConflict, "only one `--read-frames` can read standard input\n"))
            }
            Command::Emit(Emit { target: Target::CHeader, run, set, .. }) if run.is_some() || !set.is_empty() => {
                let flag = if run.is_some() { "--run" } else { "--set" };
                let message = format!("a C header serves all sizes and inputs, so it cannot be given `{flag}`\n");
                Err(clap::Error::raw(ErrorKind::ArgumentConflict, message))
            }
            command => Ok(command),
        }
    }

    /// The script that completes command lines in `shell`.
    pub(crate) fn completions(shell: Shell) -> Vec<u8> {
        // The generators would offer hidden commands too.
        let all = Self::command();
        let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
        let mut command = clap::Command::new("cgis").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, "cgis", &mut script);
        script
    }
}

impl Setup {
    /// The flags that stand for `//@` lines.
    pub(crate) fn overrides(&self) -> Overrides {
        Overrides {
            loads: self.load.clone(),
            each: None,
            sets: self.set.clone(),
            steps: self.steps,
            swaps: self.swap.clone(),
            until: self.until.clone(),
        }
    }

    /// The other flags.
    pub(crate) fn options(self) -> RunOptions {
        let Self { backend, device, timeout, inputs, fuse, require_inputs, .. } = self;
        RunOptions { backend, device, timeout, inputs, fuse, require_inputs, ..RunOptions::default() }
    }
}

impl Files {
    fn added_to(self, options: RunOptions) -> RunOptions {
        let Self { save, outputs, show, depth, checkpoint, resume } = self;
        RunOptions { saves: save, outputs, show, depth, checkpoint, resume, ..options }
    }
}

impl Play {
    /// The flags that do not stand for `//@` lines.
    pub(crate) fn options(self) -> RunOptions {
        self.files.added_to(self.setup.options())
    }
}

impl Run {
    /// The flags that stand for `//@` lines.
    pub(crate) fn overrides(&self) -> Overrides {
        Overrides { each: self.each.clone(), ..self.setup.overrides() }
    }

    /// The other flags.
    pub(crate) fn options(self) -> RunOptions {
        let is_probed = self.checked || self.lines;
        let is_single = self.each.is_none();
        RunOptions {
            backend: if is_probed { Backend::Cpu } else { self.setup.backend },
            repeat: self.repeat.map_or(Repeat::Once, Repeat::Times),
            save_every: self.save_every,
            read_frames: self.read_frames,
            max_frames: self.setup.steps,
            write_frames: self.write_frames,
            preview: is_single && self.output.format == Format::Text,
            explain: is_single && !is_probed,
            checked: self.checked,
            lines: self.lines,
            ..self.files.added_to(self.setup.options())
        }
    }

    fn readers_of_standard_input(&self) -> usize {
        let files = self.read_frames.iter().filter_map(|argument| argument.split_once('='));
        files.filter(|&(_, file)| file == STANDARD_STREAM).count()
    }
}

impl Emit {
    /// The flags that stand for `//@` lines.
    pub(crate) fn overrides(&self) -> Overrides {
        Overrides { sets: self.set.clone(), ..Overrides::default() }
    }
}

impl Test {
    /// The options of each back end that is asked for.
    pub(crate) fn options(&self) -> Vec<RunOptions> {
        let on = |backend, device| RunOptions {
            backend,
            device,
            timeout: self.timeout,
            fuse: self.fuse,
            require_inputs: self.require_inputs,
            ..RunOptions::default()
        };
        match Backend::from_name(&self.backend) {
            Some(backend) => vec![on(backend, self.device.clone())],
            None => vec![on(Backend::Wgpu, self.device.clone()), on(Backend::Cpu, None)],
        }
    }
}

impl Format {
    /// The format that the command line asks for, even if it is wrong otherwise.
    pub(crate) fn asked(args: &[OsString]) -> Self {
        let json =
            args.iter().any(|arg| arg == "--format=json") || args.windows(2).any(|pair| pair == ["--format", "json"]);
        if json { Self::Json } else { Self::Text }
    }
}

fn backend() -> impl TypedValueParser<Value = Backend> {
    PossibleValuesParser::new(Backend::NAMES)
        .map(|name| Backend::from_name(&name).expect("only the name of a back end gets this far"))
}

fn depth() -> impl TypedValueParser<Value = Depth> {
    PossibleValuesParser::new(["8", "16"]).map(|bits| if bits == "8" { Depth::Eight } else { Depth::Sixteen })
}

fn backends() -> PossibleValuesParser {
    PossibleValuesParser::new(Backend::NAMES.into_iter().chain(["all"]))
}

fn profile(name: &str) -> Result<Profile, String> {
    let found = Profile::from_name(name).filter(|profile| Profile::CHECKABLE.contains(profile));
    found.ok_or_else(|| format!("the profiles are {}", listed(Profile::CHECKABLE.map(Profile::name))))
}

fn code(name: &str) -> Result<Code, String> {
    let name = name.trim_start_matches("error").trim_start_matches("warning").trim_matches(['[', ']', ':']);
    Code::from_name(&name.to_lowercase()).ok_or_else(|| match nearest(name, Code::ALL.iter().map(|code| code.name())) {
        Some(meant) => format!("no such code; did you mean `{meant}`?"),
        None => "no such code; `cgis explain` lists them".into(),
    })
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse::<f64>().ok().filter(|seconds| *seconds > 0.0).ok_or("expected a number above 0")?;
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

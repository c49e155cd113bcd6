//! What a run's `//@` lines and options ask for.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

use cgis_ir::{
    Base, Fingerprints, Formula, KernelId, Name, Program, ScalarId, Span, StreamId, StreamView, Target, Vector,
};
use serde::{Deserialize, Serialize};

/// One run of a program. The program also has the kernels, functions and hidden data that the run's lines need.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Runnable {
    pub program: Arc<Program>,
    pub run: Run,
}

/// How to run a program without a host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The name on its `//@ run` line, if it has one.
    pub name: Option<Name>,
    /// Files first, then sizes and scalars, then streams; each needs only earlier ones, and named sizes that no input
    /// sets. Of two that overlap, the later wins. All `extern in` and `inout` data is covered, if only by generated
    /// values.
    pub inputs: Vec<Input>,
    /// What to set before each step, in order.
    pub updates: Vec<Update>,
    /// The hidden scalars from which the updates read the signals.
    pub signals: Vec<(Signal, ScalarId)>,
    /// What the sizes and scalars must satisfy.
    pub requirements: Vec<Condition>,
    /// How often to execute CONTROL, or at most how often if there is an `until`.
    pub steps: Option<u32>,
    /// Streams to exchange after each step, in order. The program's constraints hold what this needs of their sizes.
    pub swaps: Vec<(StreamView, StreamView)>,
    /// Stop once this holds after a step.
    pub until: Option<Condition>,
    /// Keep the picture of every so many steps.
    pub show_every: Option<u32>,
    /// Empty unless the run was lowered as a test.
    pub expectations: Vec<Expectation>,
}

/// Sets a size or some data before the first step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub target: Target,
    pub source: InputSource,
    pub origin: Origin,
    /// The line, or for generated data the declaration.
    pub span: Span,
}

/// Where an [`Input`]'s value comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputSource {
    /// For a size or a scalar; the result has its type.
    Formula(Formula),
    /// For a stream: launching the kernel fills it.
    Kernel(KernelId),
    /// A data file, already joined to the folder of the file that names it.
    File(PathBuf),
}

/// Who gave an [`Input`]. Data that the host supplies replaces all but an `Option`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Generated,
    Line,
    Option,
}

/// An `each` line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    /// An input scalar, or a part of one.
    pub target: Target,
    pub formula: Formula,
    pub span: Span,
}

/// A value from outside the program, which an `each` line can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Signal {
    Step,
    Time,
    Pointer,
    Pressed,
}

impl Signal {
    pub const ALL: [Self; 4] = [Self::Step, Self::Time, Self::Pointer, Self::Pressed];

    /// Where the pointer is until somebody moves it.
    pub const MIDDLE: [f32; 2] = [0.5, 0.5];

    /// The signal of that name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|signal| signal.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Step => "step",
            Self::Time => "time",
            Self::Pointer => "pointer",
            Self::Pressed => "pressed",
        }
    }

    pub fn ty(self) -> Vector {
        match self {
            Self::Step => Vector::INT,
            Self::Time => Vector::FLOAT,
            Self::Pointer => Base::Float.times(2),
            Self::Pressed => Vector::BOOL,
        }
    }

    /// What it stands for, as a part of a sentence.
    pub(crate) fn meaning(self) -> &'static str {
        match self {
            Self::Step => "the number of the step",
            Self::Time => "the clock",
            Self::Pointer => "the pointer's place",
            Self::Pressed => "the pointer's button",
        }
    }
}

/// A `bool` over sizes and scalars.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Condition {
    pub formula: Formula,
    pub span: Span,
}

/// An `expect` line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    /// The scalar or stream to look at after the last step.
    pub actual: Target,
    /// Sets a hidden global of the same type and shape; it runs after the inputs and before the first step.
    pub expected: Input,
    pub tolerance: Option<f64>,
}

impl Runnable {
    /// The paths of its source files, and of the data files that its inputs come from.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let data = self.run.inputs.iter().filter_map(|input| match &input.source {
            InputSource::File(path) => Some(path.clone()),
            InputSource::Formula(_) | InputSource::Kernel(_) => None,
        });
        self.program.sources.files.values().iter().map(|file| file.path.clone()).chain(data)
    }
}

impl Run {
    /// Whether one of its inputs is a data file.
    pub fn reads_files(&self) -> bool {
        self.inputs.iter().any(|input| matches!(input.source, InputSource::File(_)))
    }

    /// The hidden scalar of a signal, if an update reads that.
    pub fn scalar_of(&self, signal: Signal) -> Option<ScalarId> {
        self.signals.iter().find(|(known, _)| *known == signal).map(|(_, scalar)| *scalar)
    }

    /// The streams that the run reads between steps or after the last, so that fusion must keep them stored.
    pub fn observed_streams(&self) -> Vec<StreamId> {
        let mut streams: Vec<StreamId> = self.swaps.iter().flat_map(|(a, b)| [a.global, b.global]).collect();
        for expectation in &self.expectations {
            if let Target::Stream(view) = &expectation.actual {
                streams.push(view.global);
            }
        }
        streams
    }

    /// A hash of the inputs and steps: all that decides which data the first kernel meets, and how often.
    pub fn fingerprint(&self, prints: &Fingerprints) -> u64 {
        let mut state = DefaultHasher::new();
        for input in &self.inputs {
            prints.target(&input.target, &mut state);
            match &input.source {
                InputSource::Formula(formula) => prints.formula(formula, &mut state),
                InputSource::Kernel(kernel) => prints.kernel(*kernel).hash(&mut state),
                InputSource::File(path) => path.hash(&mut state),
            }
        }
        for update in &self.updates {
            prints.target(&update.target, &mut state);
            prints.formula(&update.formula, &mut state);
        }
        self.steps.hash(&mut state);
        for (a, b) in &self.swaps {
            prints.stream(a, &mut state);
            prints.stream(b, &mut state);
        }
        for condition in self.requirements.iter().chain(&self.until) {
            prints.formula(&condition.formula, &mut state);
        }
        state.finish()
    }
}

//! Shaders that do nothing after the host has guessed a test of CONTROL wrongly, and that check such guesses.
//!
//! The *halt* buffer has one word: the number of the first wrong guess, or zero. It takes the binding after a shader's
//! own. A dispatch costs more than a test does, so the first dispatch after a test can check it. Each of its threads
//! then computes the condition, since none can wait for another workgroup.

use cgis_ir::{Base, KernelId, Vector};
use cgis_opt::ScalarSlotId;
use cgis_opt::schedule::PORTABLE_THREADS;

use crate::Argument;
use crate::function::Parameters;
use crate::module::Module;

/// The words that each thread of [`Transfer::Copy`] and [`Transfer::Clear`] stores.
pub const WORDS_A_THREAD: u32 = 8;
/// The most words that one dispatch of [`Transfer::Set`] stores.
pub const MAX_SET_WORDS: usize = 60;

/// What each entry point of a shader with the halt buffer starts with.
pub(crate) const RETURN_IF_HALTED: &str = "if is_halted() {\nreturn;\n}\n";

/// What a shader does with the halt buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Unbound,
    Read,
    /// It also writes to it, if this check fails.
    Checking(Check),
}

impl Halt {
    /// The guess that the shader checks.
    pub fn check(self) -> Option<Check> {
        match self {
            Self::Checking(check) => Some(check),
            Self::Unbound | Self::Read => None,
        }
    }

    /// Declares the buffer at `binding`, and the function `is_halted`.
    pub(crate) fn declare(self, binding: usize) -> String {
        let access = match self {
            Self::Unbound => return "fn is_halted() -> bool {\nreturn false;\n}\n\n".to_owned(),
            Self::Read => "read",
            Self::Checking(_) => "read_write",
        };
        format!(
            "@group(0) @binding({binding}) var<storage, {access}> halt: u32;\n\n\
             fn is_halted() -> bool {{\nreturn halt != 0u;\n}}\n\n"
        )
    }
}

/// The guess that a shader checks, in those dispatches that are given an [`Argument::Guess`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// That of the condition which its kernel sets, when it has done so.
    Own(ScalarSlotId),
    /// That of the condition which this other kernel would set, before it does anything else. That kernel is a map on
    /// scalars alone, without loops or arrays.
    Before(KernelId),
}

/// What a device would do without a shader, if it did not have to look at the halt buffer first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transfer {
    /// Fills the buffer at binding 1 with zeros.
    Clear,
    /// Fills it from the one at binding 2.
    Copy,
    /// Sets some of its words. The uniform block has the first one's index, their number, two unused words, and them.
    Set,
}

impl Transfer {
    /// Its shader, which reads the halt buffer. The entry point `main` has [`PORTABLE_THREADS`] threads a workgroup.
    pub fn shader(self) -> String {
        let fill = |word: &str| {
            let store = |nth| {
                let index = format!("first + {}u", nth * PORTABLE_THREADS);
                format!("{{ let i = {index}; if i < arrayLength(&sink) {{ sink[i] = {word}; }} }}\n")
            };
            let first =
                format!("let first = (id.y * grid.x + id.x) * {}u + thread;\n", WORDS_A_THREAD * PORTABLE_THREADS);
            first + &(0..WORDS_A_THREAD).map(store).collect::<String>()
        };
        let (declarations, body) = match self {
            Self::Clear => (String::new(), fill("0u")),
            Self::Copy => ("@group(0) @binding(2) var<storage, read> source: array<u32>;\n".into(), fill("source[i]")),
            Self::Set => (
                format!(
                    "struct Args {{ range: vec4<u32>, words: array<vec4<u32>, {}> }}\n\
                     @group(0) @binding(0) var<uniform> args: Args;\n",
                    MAX_SET_WORDS / 4
                ),
                "if thread < args.range.y { sink[args.range.x + thread] = args.words[thread / 4u][thread % 4u]; }\n"
                    .into(),
            ),
        };
        let halt = Halt::Read.declare(if self == Self::Copy { 3 } else { 2 });
        format!(
            "@group(0) @binding(1) var<storage, read_write> sink: array<u32>;\n{declarations}{halt}\
             @compute @workgroup_size({PORTABLE_THREADS})\n\
             fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>, \
             @builtin(local_invocation_index) thread: u32) {{\n{RETURN_IF_HALTED}{body}}}\n"
        )
    }
}

impl Module<'_> {
    /// Adds what `check` calls, and returns what each thread does for it before and after its own work.
    pub(crate) fn check_guess(&mut self, check: Check) -> [String; 2] {
        let guess = self.argument(Argument::Guess, Base::Uint, |_| "guess".to_owned());
        let expected = self.argument(Argument::Expected, Base::Uint, |_| "expected".to_owned());
        let condition = match check {
            Check::Own(slot) => self.load_scalar(slot),
            Check::Before(kernel) => self.condition_of(kernel),
        };
        let is_wrong = format!("{guess} != 0u && u32({condition}) != {expected}");
        let halts = format!("if group == 0 && local == 0 {{\nhalt = {guess};\n}}\n");
        let statement = format!("if {is_wrong} {{\n{halts}return;\n}}\n");
        match check {
            Check::Own(_) => [String::new(), statement],
            Check::Before(_) => [statement, String::new()],
        }
    }

    /// Adds the function of another kernel that computes a condition, and returns a call of it.
    fn condition_of(&mut self, kernel: KernelId) -> String {
        let map = self.plan.kernel(kernel).scalar_map().expect("only a map on scalars is computed by another kernel");
        let name = self.namer.name("condition");
        let result = self.tuple("", [(String::new(), Vector::BOOL)]);
        self.prints_test = true;
        self.ssa_function(&map.function, &name, Parameters::default(), &result);
        self.prints_test = false;
        format!("{name}()")
    }
}

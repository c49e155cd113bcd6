//! Random programs that check, end, and have one right result on every device.
//!
//! GPUs fuse and regroup floats, so every `float` or `double` variable is kept *tame*: a multiple of 1/4 between -16 and 16. Short
//! sums of products of those are exact in any order. Inexact operations flow only to streams named [`INEXACT`].
//!
//! A statement is one line, and a loop counts on its first line, so dropping lines keeps a program tame and finite.

mod arrays;
mod calls;
mod data;
mod expr;
mod floats;
mod folds;
mod kernels;
mod steps;
mod stmt;
mod stores;

use std::cell::RefCell;

use cgis_ir::{Base, Vector};
use fastrand::Rng;

use self::data::{Global, Stream, Ty};
use self::stores::{Owned, Target};

/// How the names of the streams start that are compared with a tolerance.
pub(crate) const INEXACT: &str = "rough";
/// A named size is this, followed by its value.
pub(crate) const SIZE: &str = "N";
/// The statements that one step of CONTROL may spend, callees included. It keeps shaders quick to compile.
const FUEL: u32 = 9;

/// A variable, or a part of one.
#[derive(Clone)]
struct Variable {
    path: String,
    ty: Ty,
    writable: bool,
}

/// The procedure, or the CONTROL section, that is being written.
#[derive(Default)]
struct Scope {
    variables: Vec<Variable>,
    /// The stream parameters that may be read.
    streams: Vec<Stream>,
    /// What a statement may store to.
    targets: Vec<Target>,
    /// What a call may hand on.
    owned: Option<Owned>,
    /// The names that hold a size, each with its value.
    sizes: Vec<(String, u32)>,
    /// The type that is spelt `T`, in a template.
    generic: Option<Ty>,
    /// How many procedures are open: none in CONTROL.
    calls: u32,
    /// How many procedures of steps are open.
    levels: u32,
    in_loop: bool,
    /// Whether `print` and `assert` may stand here. No reduction reaches it, and no expression.
    may_print: bool,
    text: String,
}

/// One program in the making.
#[derive(Default)]
struct Generator {
    rng: RefCell<Rng>,
    names: u32,
    fuel: u32,
    /// The types that most data has, so that values often fit each other.
    palette: Vec<Ty>,
    structs: Vec<Vec<Ty>>,
    /// The element type and the length of each array type.
    arrays: Vec<(Ty, u32)>,
    constants: Vec<(String, Vector)>,
    /// The constants that are no vectors.
    tables: Vec<Variable>,
    /// Whether the program uses arrays and matrices, 64-bit types, and formats.
    has_arrays: bool,
    has_64_bits: bool,
    has_formats: bool,
    /// Whether it prints, and whether it has stores as statements, counters, sorts and procedures of steps.
    has_print: bool,
    has_steps: bool,
    /// The sizes of the streams that are iterated.
    domain: Vec<u32>,
    named_sizes: bool,
    /// Whether procedures have much control flow and short expressions, rather than the reverse.
    knotty: bool,
    streams: Vec<Stream>,
    /// All data that has been declared, even that which no later step may use.
    globals: Vec<Global>,
    /// The stream that the next step must iterate over first, with whether it must set all of it.
    link: Option<(Variable, bool)>,
    /// The finished procedures that can be called as values: name, arguments and result.
    functions: Vec<(String, Vec<Ty>, Ty)>,
    interface: String,
    code: String,
    scope: Scope,
}

/// The source text for a seed.
pub(crate) fn program(seed: u64) -> String {
    let mut g = Generator { rng: RefCell::new(Rng::with_seed(seed)), ..Generator::default() };
    g.knotty = g.one_in(2);
    (g.has_arrays, g.has_64_bits, g.has_formats) = (g.one_in(2), g.one_in(3), g.one_in(3));
    (g.has_print, g.has_steps, g.scope.may_print) = (g.one_in(3), !g.one_in(3), true);
    g.declare_globals();
    g.scope.sizes = g.size_names();
    match g.between(0, 5) {
        0 | 1 => g.pipeline(),
        2..=4 if g.has_steps => g.storing_forall(),
        _ => g.forall(),
    }
    for _ in 0..g.between(0, 2) {
        g.statement(2);
    }
    if g.one_in(6) {
        g.show();
        g.forall();
    }
    format!("PROGRAM seed{seed};\nINTERFACE\n{}CODE\n{}CONTROL\n{}", g.interface, g.code, g.scope.text)
}

impl Generator {
    /// A number from `low` to `high`, both included.
    fn between(&self, low: i32, high: i32) -> i32 {
        self.rng.borrow_mut().i32(low..=high)
    }

    fn one_in(&self, n: i32) -> bool {
        self.between(1, n) == 1
    }

    fn choose<T>(&self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let choices: Vec<T> = choices.into_iter().collect();
        self.rng.borrow_mut().choice(choices)
    }

    fn pick<T: Clone>(&self, choices: &[T]) -> T {
        self.choose(choices).unwrap().clone()
    }

    fn shuffled<T>(&self, mut items: Vec<T>) -> Vec<T> {
        self.rng.borrow_mut().shuffle(&mut items);
        items
    }

    fn width(&self) -> u8 {
        self.pick(&[1, 1, 1, 2, 3, 4])
    }

    fn integer_base(&self) -> Base {
        self.pick(if self.has_64_bits && self.one_in(2) {
            &[Base::Long, Base::Ulong]
        } else {
            &[Base::Int, Base::Uint]
        })
    }

    fn floating_base(&self) -> Base {
        if self.has_64_bits && self.one_in(2) { Base::Double } else { Base::Float }
    }

    /// A new name. Only those of data have a `v`, which is how [`is_constant`] knows.
    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Makes a new variable visible, and returns its name.
    fn declare(&mut self, ty: Ty, writable: bool) -> String {
        let path = self.name("v");
        self.scope.variables.push(Variable { path: path.clone(), ty, writable });
        path
    }

    fn line(&mut self, line: &str) {
        self.scope.text += line;
        self.scope.text.push('\n');
    }

    /// Provides the fuel for a step of CONTROL.
    fn refuel(&mut self) {
        self.fuel = if self.knotty { 2 * FUEL } else { FUEL };
    }

    /// Takes the fuel for one statement, if there is any.
    fn spend(&mut self) -> bool {
        self.fuel.checked_sub(1).map(|left| self.fuel = left).is_some()
    }
}

/// Whether the checker may take an expression for a constant.
fn is_constant(expr: &str) -> bool {
    !expr.contains('v')
}

/// Items with commas between them.
fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

#[test]
fn the_programs_use_the_whole_language() {
    let all: String = (0..300).map(program).collect();
    let words = "struct|const |packing(|template<|instance |inout |reduce |gather | wrap:|lookup |writeback |force_conversion\
        |never_inline|max_count|while |do |for |else |break|continue|return|scan |swap(|show(|matmatmul|matvecmul|indexZ\
        |<<<|>>=| # | \\ | % | ? | xor |hand(|frc(|sqrt(|tan(|].m|4097|][|[70]|x3 |double|ulong| min= |: half|: int8|: unorm16\
        |inplace | mirror| zero|] += |] -= |].x = |steps |sort(|scan y |reverse|print(|assert(|] max= ";
    for word in words.split('|') {
        assert!(all.contains(word), "no program has `{word}`");
    }
    assert_eq!(program(7), program(7));
}

#[test]
fn procedures_have_every_kind_of_loop_and_jump() {
    let code = |seed| program(seed).split("CODE\n").nth(1).unwrap().split("CONTROL\n").next().unwrap().to_owned();
    let all: String = (0..300).map(code).collect();
    for word in ["do ", "while ", "for ", "break;", "continue;", "return;", stmt::SIZE_BOUND] {
        assert!(all.matches(word).count() >= 30, "few procedures have `{word}`");
    }
    let is_loop = |line: &str| line.starts_with("for ");
    let lines: Vec<&str> = all.lines().collect();
    assert!(lines.windows(2).any(|pair| is_loop(pair[0]) && is_loop(pair[1])), "no loops are nested");
}

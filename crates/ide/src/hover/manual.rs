//! What the language's own words and signs mean, for hover and completion.

use cgis_hir::{Builtin, INDEX_FUNCTIONS, Profile};
use cgis_ir::{Type, Vector};

/// Each keyword and operator with its meaning. The words of `//@` lines have that marker before them.
const WORDS: &[(&str, &str)] = &[
    ("PROGRAM", "Names the program. `INTERFACE`, `CODE` and `CONTROL` follow, in that order."),
    ("INTERFACE", "Opens the part that declares streams, scalars and structs."),
    ("CODE", "Opens the part that holds procedures. They see their parameters and constants, but no other global."),
    ("CONTROL", "Opens the part that says which kernels run over which streams, one step after another."),
    ("struct", "Declares a type with named fields. Its name comes last: `struct { float3 at; } Body;`."),
    ("extern", "Declares data that is shared with the host. `in`, `out` or `inout` says which way it goes."),
    ("intern", "Declares data that only the program uses. It starts as zero, and lasts across executions."),
    ("steps intern", "Declares a local stream. It starts as zero each time, and lives to the end of its block."),
    ("const", "Names a value that cannot be written. Outside procedures and CONTROL, all code sees it."),
    ("in", "Data comes in. A procedure may change its copy of an `in` value, and the caller sees nothing of it."),
    ("out", "Data goes out. An `out` value starts as zero, and reaches the caller when the procedure ends."),
    ("inout", "Data comes in, and the changes go back out."),
    (
        "inplace",
        "Reads see this position's own stores, and nothing is copied. No other position may use what it writes.",
    ),
    ("reduce", "Collects a whole stream into one value, starting from its first element. Must be associative."),
    ("procedure", "Declares sequential code. Called by `forall`, it is a kernel, and runs once for each element."),
    ("steps", "Declares a procedure of steps. Its body is like CONTROL, and works on the caller's streams themselves."),
    ("template", "Declares a procedure over type variables. A call or an `instance` line fills them in."),
    ("instance", "Gives a name to a template with its types filled in: `instance pick<float> pickFloat;`."),
    ("import", "Brings in a `.cgish` file, once. The path starts from this file's folder."),
    (
        "forall",
        "Runs its calls, or its body as one kernel, at every position in parallel. Reads see the data as it was.",
    ),
    ("scan", "Stores at each position the reduction of all elements up to and including that one."),
    ("forall <", "A counter: a read-only `int` from 0 to below its bound. The first counter changes fastest."),
    ("scan x", "Scans each row by itself."),
    ("scan y", "Scans each column by itself."),
    ("scan z", "Scans each line through the planes by itself."),
    ("scan reverse", "Starts the scan from the other end."),
    (
        "sort",
        "`sort(K, A, B)` puts the 1-D stream `K` in ascending order, stably, and moves the others' elements with it.",
    ),
    ("print", "Writes one line of its strings and values. In a kernel, each position that reaches it writes one."),
    ("assert", "Ends the run with an error if a `bool` is false, and shows the strings and values that follow it."),
    ("swap", "Exchanges the contents of two streams of the same type and size."),
    ("show", "Displays a stream as a picture, with 0 as black and 1 as full brightness."),
    ("matvecmul", "`matvecmul(A, v, r)` stores the product of the matrix `A` and the vector `v` in `r`."),
    ("matmatmul", "`matmatmul(A, B, C)` stores the product of the matrices `A` and `B` in `C`."),
    ("matrix", "Lets `matvecmul` and `matmatmul` use this 2-D `float` stream."),
    ("vector", "Lets `matvecmul` use this 1-D `float` stream."),
    ("unorm8", "Stores each `float` in one byte: cut to 0…1, and rounded to a step of 1/255."),
    ("unorm16", "Stores each `float` in two bytes: cut to 0…1, and rounded to a step of 1/65535."),
    ("half", "Stores each `float` in two bytes, with about three digits. Beyond 65504 it becomes infinite."),
    ("uint8", "Stores each `int`, `uint` or `bool` in one byte, cut to 0…255."),
    ("uint16", "Stores each `int` or `uint` in two bytes, cut to 0…65535."),
    ("int8", "Stores each `int` in one byte, cut to −128…127."),
    ("int16", "Stores each `int` in two bytes, cut to −32768…32767."),
    ("[]", "Makes an array of this length, a constant `int`. Indices count from 0."),
    ("packing", "Puts the stream in a numbered group, whose members share a buffer. Results stay the same."),
    ("if", "Runs a statement when a single `bool` is true."),
    ("else", "Runs a statement when the condition of the closest `if` is false."),
    ("for", "Sets up once, then repeats the body and the step while the condition holds."),
    ("while", "Repeats while a single `bool` is true."),
    ("do", "Runs the body once, and again while the condition after it holds."),
    ("break", "Leaves the innermost loop."),
    ("continue", "Goes on with the next iteration of the innermost loop."),
    ("return", "Ends the procedure, the kernel or CONTROL at once. Stores stay, but writebacks are skipped."),
    (
        "gather",
        "Reads neighbours of an element, at fixed offsets. A border, such as `wrap`, says what lies past an edge.",
    ),
    ("clamp", "A read past an edge gives the element on the edge."),
    ("wrap", "A read or a store that passes one edge comes in at the opposite one."),
    ("mirror", "A read past an edge is reflected there: −1 reads 1, and `n` reads `n − 2`."),
    ("zero", "A read past an edge gives zero."),
    ("lookup", "Reads a stream at positions that parameters give. The stream's border says what lies past an edge."),
    ("writeback", "Stores variables in a stream at computed positions. A position outside it stores nothing."),
    ("writeback +=", "Adds to the element, however many writes meet there. Floats are added in any order."),
    ("writeback min", "Keeps the least of the element and all that is written to it, per component."),
    ("writeback max", "Keeps the greatest of the element and all that is written to it, per component."),
    ("store", "Stores in the stream. Unless that is `inplace`, reads in this call still see the old value."),
    ("true", "The `bool` that holds."),
    ("false", "The `bool` that does not hold."),
    (
        "#HINT",
        "Advises the compiler, and changes no result but for rounding. A prefix such as `cpu:` limits it to a profile.",
    ),
    ("+", "Adds, per component. Integers wrap around."),
    ("-", "Subtracts or negates, per component. Integers wrap around."),
    ("*", "Multiplies, per component. Integers wrap around. A matrix takes only a single number."),
    ("/", "Divides, per component. Integers drop the fraction, and dividing one by zero leaves it as it is."),
    ("%", "The remainder, per component, with the sign of the left side."),
    ("#", "The cross product of two `float3`s or `double3`s."),
    ("\\", "The dot product: the sum of the products of the components. With a matrix, the matrix product."),
    ("<<", "Shifts bits to the left. The count is taken modulo 32, or 64 for a 64-bit integer."),
    (">>", "Shifts bits to the right; an `int` or a `long` keeps its sign. The count is taken as for `<<`."),
    ("<<<", "Rotates bits to the left."),
    (">>>", "Rotates bits to the right."),
    ("<", "Whether the left side is less, per component."),
    ("<=", "Whether the left side is less or equal, per component."),
    (">", "Whether the left side is greater, per component."),
    (">=", "Whether the left side is greater or equal, per component."),
    ("==", "Whether two numbers are equal, per component. `hand` makes one `bool` of the answers."),
    ("!=", "Whether two numbers differ, per component. `hor` makes one `bool` of the answers."),
    ("max", "The greater of two numbers, per component. It binds more loosely than arithmetic and comparisons."),
    ("min", "The lesser of two numbers, per component. It binds more loosely than arithmetic and comparisons."),
    ("not", "The opposite of a `bool`, per component. `not a < b` is `not (a < b)`."),
    ("~", "Flips all bits. Unlike in C, it binds loosely: `~n - 1` is `~(n - 1)`."),
    ("&", "The bits that are set on both sides."),
    ("^", "The bits that are set on exactly one side."),
    ("|", "The bits that are set on either side."),
    ("and", "Whether both sides hold, per component. Of single `bool`s, a false left side skips the right."),
    ("xor", "Whether exactly one side holds, per component."),
    ("or", "Whether either side holds, per component. Of single `bool`s, a true left side skips the right."),
    ("?", "Chooses one of two values by a single `bool`, and evaluates only that one. A vector chooses per component."),
    ("=", "Stores a value, converted to the target's type. A `float` is rounded down to an integer."),
    ("++", "Adds 1."),
    ("--", "Subtracts 1."),
    ("//@", "Describes a run: `name = value` sets a size or an input. The compiled program ignores it."),
    ("//@ run", "Starts a named run. Lines above the first `run` count for all runs."),
    ("//@ let", "Names a value that is worked out once for each element, so `random` in it stays the same."),
    ("//@ each", "Sets an input scalar before every step. It may use `step`, `time`, `pointer` and `pressed`."),
    ("//@ require", "Refuses sizes and scalars for which the condition is false."),
    ("//@ steps", "Executes CONTROL this many times. With `until`, it is the most times."),
    ("//@ swap", "Exchanges two streams after every execution of CONTROL."),
    ("//@ until", "Executes CONTROL again and again, until the condition is true."),
    ("//@ show", "`show every N` keeps one picture in `N`, for an animation."),
    ("//@ every", "`show every N` keeps one picture in `N`, for an animation."),
    ("//@ expect", "Fails the run unless a scalar or a stream ends with this value."),
    ("//@ within", "How far a result may be from the expected value."),
    ("//@ x", "The element's column, from 0."),
    ("//@ y", "The element's row, from 0."),
    ("//@ z", "The element's plane, from 0."),
    ("//@ u", "The element's column divided by the width."),
    ("//@ v", "The element's row divided by the height."),
    ("//@ w", "The element's plane divided by the depth."),
    ("//@ step", "The number of steps that are done, from 0."),
    ("//@ time", "Seconds: the clock's while the program plays, and otherwise `step / 60.0`."),
    ("//@ pointer", "Where the pointer is on the picture, as `[u, v]`. Unless the program plays, that is the middle."),
    ("//@ pressed", "Whether the pointer's button is down. Unless the program plays, it is not."),
    ("//@ random", "A number from 0 up to 1, new at each mention, but the same in every run."),
];

/// The meaning of a keyword, an operator, or a built-in type or function.
pub(crate) fn meaning(word: &str) -> Option<String> {
    let listed = WORDS.iter().find(|(known, _)| *known == word).map(|(_, text)| *text);
    let fixed = listed.or_else(|| Some(Builtin::named(word)?.doc)).map(str::to_owned);
    fixed.or_else(|| index_function(word)).or_else(|| built_in_type(word)).or_else(|| {
        let operator = word.strip_suffix('=')?;
        Some(format!("Short for `a = a {operator} (b)`. {}", meaning(operator)?))
    })
}

/// The meaning of a word that only `//@` lines have.
pub(crate) fn run_meaning(word: &str) -> Option<String> {
    meaning(&format!("//@ {word}"))
}

/// What a profile stands for.
pub(crate) fn profile_meaning(profile: Profile) -> &'static str {
    match profile {
        Profile::Wgpu => "The GPU back end, and the default profile.",
        Profile::Cpu => "The CPU back end.",
        Profile::Nv30 | Profile::Nv40 | Profile::G80 => "A GPU of 2007. Programs are checked for it, but not run.",
        Profile::Cuda | Profile::Sse | Profile::AltiVec => "Accepted as a prefix. No back end here reads such hints.",
    }
}

fn index_function(name: &str) -> Option<String> {
    let (_, axes) = INDEX_FUNCTIONS.iter().find(|(known, _)| *known == name)?;
    let axes: Vec<&str> = axes.iter().map(|&axis| ["column", "row", "plane"][usize::from(axis)]).collect();
    Some(format!("Where an iterator stands, counted from 0: its {}.", axes.join(", ")))
}

fn built_in_type(name: &str) -> Option<String> {
    let ty = Type::from_name(name)?;
    let Some(row) = ty.matrix_row() else { return ty.as_vector().map(vector_type) };
    Some(format!("A matrix of {} rows, each a `{row}`. `m[r][c]` is one entry, and `\\` the product.", row.width))
}

fn vector_type(ty: Vector) -> String {
    let component = match ty.base {
        cgis_ir::Base::Float => "32-bit floating-point number",
        cgis_ir::Base::Int => "32-bit signed integer",
        cgis_ir::Base::Uint => "32-bit unsigned integer",
        cgis_ir::Base::Double => "64-bit floating-point number",
        cgis_ir::Base::Long => "64-bit signed integer",
        cgis_ir::Base::Ulong => "64-bit unsigned integer",
        cgis_ir::Base::Bool => "truth value",
    };
    match usize::from(ty.width) {
        1 => format!("A {component}."),
        width => format!("{width} {component}s, named by `{}` or `{}`.", &"xyzw"[..width], &"rgba"[..width]),
    }
}

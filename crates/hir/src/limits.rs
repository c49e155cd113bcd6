//! What keeps a hostile or generated program from taking all time and memory.

/// The most components in one struct, nested ones included.
pub(crate) const STRUCT_COMPONENTS: u32 = 4096;

/// How deeply structs may nest.
pub(crate) const STRUCT_DEPTH: u32 = 64;

/// How deeply arrays may nest.
pub(crate) const ARRAY_DEPTH: usize = 64;

/// The most files that one program may import.
pub(crate) const IMPORTS: usize = 4096;

/// The most instances of templates in one program.
pub(crate) const INSTANCES: usize = 10_000;

/// The most operations in one step of CONTROL or one `//@` line, once every call is replaced by its procedure's body.
pub(crate) const KERNEL_SIZE: u64 = 1_000_000;

/// How deeply the statements and expressions of a kernel may then nest.
pub(crate) const KERNEL_DEPTH: usize = 10_000;

/// The levels that a call counts as. A driver's memory grows with the square of a chain of calls.
pub(crate) const CALL_LEVELS: usize = 50;

/// The most `//@` lines in a program.
pub(crate) const RUN_LINES: usize = 4096;

/// The most `//@ let` lines that one run sees.
pub(crate) const LETS: usize = 256;

/// The most bytes in their values together. A line that mentions one is checked with its value written out.
pub(crate) const LET_BYTES: usize = 16 << 10;

/// The most diagnostics that are reported of one program.
pub(crate) const DIAGNOSTICS: usize = 1000;

/// The most names among which a misspelt one is looked for.
pub(crate) const CANDIDATES: usize = 4096;

//! The figures of `docs/limits.md` are those of the constants.

use crate::common::repository;

/// Each row of the page, with the file in `crates/` and the name of its constant.
const ROWS: [(&str, &str, &str); 51] = [
    ("source text", "syntax/src/lib.rs", "MAX_BYTES"),
    ("imported files", "hir/src/limits.rs", "IMPORTS"),
    ("nesting in the text", "syntax/src/lib.rs", "MAX_DEPTH"),
    ("instances of templates", "hir/src/limits.rs", "INSTANCES"),
    ("components of a struct", "hir/src/limits.rs", "STRUCT_COMPONENTS"),
    ("components of a value with an array in it", "ir/src/types.rs", "MAX_ARRAY_COMPONENTS"),
    ("nesting of structs", "hir/src/limits.rs", "STRUCT_DEPTH"),
    ("nesting of arrays", "hir/src/limits.rs", "ARRAY_DEPTH"),
    ("dimensions of a stream", "hir/src/decl/globals.rs", "MAX_DIMENSIONS"),
    ("operations in a step", "hir/src/limits.rs", "KERNEL_SIZE"),
    ("nesting through calls", "hir/src/limits.rs", "KERNEL_DEPTH"),
    ("levels that each call adds to that", "hir/src/limits.rs", "CALL_LEVELS"),
    ("nesting of calls of steps", "ir/src/steps.rs", "MAX_STEP_LEVELS"),
    ("different calls of steps", "ir/src/steps.rs", "MAX_EXPANSIONS"),
    ("statements evaluated before the run", "ir/src/program.rs", "FUEL"),
    ("`//@` lines", "hir/src/limits.rs", "RUN_LINES"),
    ("`//@ let` lines", "hir/src/limits.rs", "LETS"),
    ("text of `let` values", "hir/src/limits.rs", "LET_BYTES"),
    ("elements of a stream on the CPU", "exec/src/cpu/runner.rs", "MAX_ELEMENTS"),
    ("elements of a stream on wgpu", "wgsl/src/lib.rs", "MAX_POSITIONS"),
    ("positions of a `forall` over counters on the CPU", "opt/src/positions.rs", "MAX_POSITIONS"),
    ("positions of a `forall` over counters on wgpu", "wgsl/src/lib.rs", "MAX_POSITIONS"),
    ("what `sort` moves on wgpu", "wgsl/src/sort.rs", "MAX_SORTED_WORDS"),
    ("instructions in a kernel on a software driver", "exec/src/gpu/limits.rs", "MAX_SOFTWARE_INSTRUCTIONS"),
    ("items in the arrays or matrices of a stream on wgpu", "wgsl/src/lib.rs", "MAX_POSITIONS"),
    ("arrays in one thread on a GPU", "exec/src/gpu/large_values.rs", "MAX_THREAD_BYTES"),
    ("arrays in one thread on a software driver", "exec/src/gpu/large_values.rs", "MAX_SOFTWARE_THREAD_BYTES"),
    ("components that a kernel with arrays moves on a GPU", "exec/src/gpu/large_values.rs", "MAX_MOVES"),
    ("components that such a kernel moves on a software driver", "exec/src/gpu/large_values.rs", "MAX_SOFTWARE_MOVES"),
    ("milliseconds for one position on a GPU with a watchdog", "exec/src/gpu/slices.rs", "LONGEST_MS"),
    ("data file", "data/src/lib.rs", "MAX_DATA_BYTES"),
    ("checkpoint", "data/src/lib.rs", "MAX_DATA_BYTES"),
    ("header of a NumPy array", "data/src/npy.rs", "MAX_HEADER_BYTES"),
    ("side of a saved WebP", "data/src/image/plain.rs", "MAX_WEBP_SIDE"),
    ("diagnostics of one program", "hir/src/limits.rs", "DIAGNOSTICS"),
    ("printed lines of one run", "exec/src/log.rs", "MAX_PRINTED_LINES"),
    ("names searched for a misspelling", "hir/src/limits.rs", "CANDIDATES"),
    ("standard input of `cgis fmt -`", "project/src/format.rs", "MAX_INPUT_BYTES"),
    ("runs of `--repeat`", "cli/src/args.rs", "MAX_REPEAT"),
    ("sliders in a window", "window/src/sliders.rs", "MAX_SLIDERS"),
    ("LSP or DAP message", "frame/src/lib.rs", "MAX_MESSAGE"),
    ("entries searched in an editor's folders", "project/src/discover.rs", "MAX_WORKSPACE_ENTRIES"),
    ("passes of a translation", "ide/src/actions/fix_all.rs", "MAX_PASSES"),
    ("text that a translation adds", "ide/src/actions/fix_all.rs", "MAX_GROWTH"),
    ("statements of a debugger's expression", "debug/src/data.rs", "EXPRESSION_FUEL"),
    ("last picture and streams of a run", "run/src/runner/retain.rs", "MAX_BYTES"),
    ("frames of a run", "run/src/runner/retain.rs", "MAX_FRAMES"),
    ("memory for those frames", "run/src/runner/retain.rs", "MAX_FRAME_BYTES"),
    ("a value captured over all elements", "debug/src/capture.rs", "MAX_BYTES"),
    ("captures", "lsp-server/src/values/capture.rs", "MAX_CAPTURES"),
    ("results of all documents", "lsp-server/src/run/results.rs", "MAX_DATA_BYTES"),
];

/// A number as the page or Rust spells it.
fn number(text: &str) -> Option<u64> {
    match text.replace([',', '_'], "").split(' ').collect::<Vec<_>>()[..] {
        ["u32::MAX", ..] => Some(u32::MAX.into()),
        [plain] => plain.trim_end_matches(".0").parse().ok(),
        [count, "KiB"] => Some(number(count)? << 10),
        [count, "MiB"] => Some(number(count)? << 20),
        [count, "GiB"] => Some(number(count)? << 30),
        [count, "<<", shift] => Some(number(count)? << number(shift)?),
        _ => None,
    }
}

/// The value of a constant. Few are public, so it is read from the source.
fn constant(file: &str, name: &str) -> u64 {
    let source = std::fs::read_to_string(repository().join("crates").join(file)).unwrap();
    let (_, rest) = source.split_once(&format!("const {name}:")).unwrap_or_else(|| panic!("no {name} in {file}"));
    number(rest.split(['=', ';']).nth(1).unwrap().trim()).unwrap()
}

#[test]
fn the_page_has_the_figures_of_the_constants() {
    let rows = include_str!("../../../docs/limits.md").lines().filter_map(|line| {
        let mut cells = line.strip_prefix("| ")?.split(" | ");
        Some((cells.next()?, cells.next()?)).filter(|&(what, _)| what != "what")
    });
    let stated: Vec<_> = rows.map(|(what, figure)| (what, number(figure).unwrap())).collect();
    assert_eq!(stated, ROWS.map(|(what, file, name)| (what, constant(file, name))));
}

//! `//@` lines and the flags that override them, through to the sizes.
//!
//! An input's first line names one of the repository's programs, whose own lines give way to the input's. A line that
//! starts with a flag is that flag.

use cgis_hir::{Database, Request};
use cgis_run::Overrides;

use super::files::{MAIN, Project, SOURCES, check_diagnostic};
use super::{back_end, dice};

/// The program for an input that names none.
const FALLBACK: &str = "fuzz/sizes.cgis";

/// Flags for that program.
const FLAGS: [&str; 4] = [
    "--set W=6\n--set grid=x + y\n--steps 3",
    "--swap old,new\n--until total > 2 and K < N",
    "--load grid=grid-f8.npy\n--load bodies=bodies.csv",
    "--set body.tag=2\n--set bodies.at=[u, random]\n--load grid=grid.bin",
];

/// Each program's own lines, and some flags.
pub(super) fn seeds() -> Vec<Vec<u8>> {
    let own = SOURCES.iter().filter(|(name, _)| name.ends_with(".cgis")).map(|(name, text)| {
        let lines = text.lines().filter_map(|line| line.trim_start().strip_prefix("//@"));
        lines.fold(name.clone(), |all, line| all + "\n" + line.trim())
    });
    own.chain(FLAGS.map(|flags| format!("\n{flags}"))).map(String::into_bytes).collect()
}

pub(super) fn run(input: &[u8]) -> bool {
    let (dice, input) = (&mut dice(input), cgis_hir::decode(input));
    let (name, lines) = input.split_once('\n').unwrap_or((&input, ""));
    let source = |name| SOURCES.iter().find(|(known, _)| known == name);
    let (_, program) = source(name).or_else(|| source(FALLBACK)).unwrap();
    let (mut text, mut overrides) = (program.replace("//@", "// "), Overrides::default());
    for line in lines.split('\n') {
        match line.split_once(' ') {
            Some(("--load", argument)) => overrides.loads.push(argument.into()),
            Some(("--set", argument)) => overrides.sets.push(argument.into()),
            Some(("--steps", argument)) => overrides.steps = argument.parse().ok(),
            Some(("--swap", argument)) => overrides.swaps.push(argument.into()),
            Some(("--until", argument)) => overrides.until = Some(argument.into()),
            _ => text.extend(["//@ ", line, "\n"]),
        }
    }
    let db = Database::new(Project::new(&text));
    let root = db.file(MAIN.as_ref());
    cgis_hir::check(&db, root).iter().for_each(|found| check_diagnostic(&db, found));
    let run = dice.choice(cgis_hir::runs(&db, root)).and_then(|run| Some(run.name?.to_string()));
    let Ok(mut request) = overrides.added_to(Request { run, ..Request::default() }, &db) else { return false };
    request.test = request.options.is_none();
    back_end::lower(&db, &request).is_some_and(|mut runnable| back_end::solve(&mut runnable).is_ok())
}

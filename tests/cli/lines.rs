//! `cgis run --lines`.

use serde_json::{Value, json};

use crate::assert_says;
use crate::common::Folder;

const PROGRAM: &str = "\
//@ numbers = x
//@ steps 2
PROGRAM p;
INTERFACE extern in int numbers<1000>; extern out int results<1000>;
CODE
procedure k(in int n, out int r) {
    r = 0;
    if (n % 2 == 0)
        r += 1;
    for (int i = 0; i < 3; i++)
        r += i;
    while (r < 100) {
        r += 1;
        if (r > n % 2 * 9) break;
    }
    if (n >= 900) return;
    if (n < 0)
        r = 5;
}
CONTROL
forall (n in numbers, r in results) k(n, r);
";

#[test]
fn lines_branches_and_loops_are_counted_over_all_steps() {
    let folder = Folder::program(PROGRAM);
    let ((report, results), (plain, expected)) = (folder.results(&["--lines"]), folder.results(&["--backend", "cpu"]));
    assert_eq!((results, &plain["lines"]), (expected, &Value::Null));
    let lines = report["lines"].as_array().unwrap();
    let runs: Value = lines.iter().map(|line| json!([line["line"], line["runs"]])).collect();
    #[rustfmt::skip]
    assert_eq!(runs, json!([
        [7, 2000], [8, 2000], [9, 1000], [10, 6000], [11, 6000], [12, 2000], [13, 8000], [14, 8000], [16, 2000],
        [17, 1800], [18, 0], [21, 2000]
    ]));
    assert_eq!((&lines[2]["file"], &lines[2]["per_element"]), (&json!("p.cgis"), &json!(0.5)));
    assert_eq!(lines[1]["branches"], json!([{"groups": 64, "divergent": 1.0}]));
    assert_eq!(lines[8]["branches"], json!([{"groups": 64, "divergent": 0.03125}]));
    assert_eq!(lines[9]["branches"], json!([{"groups": 58, "divergent": 0.0}]));
    assert_eq!(lines[3]["loops"], json!([{"mean_rounds": 3.0, "max_rounds": 3}]));
    assert_eq!(lines[5]["loops"], json!([{"mean_rounds": 4.0, "max_rounds": 7}]));
}

#[test]
fn the_listing_has_the_figures_beside_the_text() {
    let listing = Folder::program(PROGRAM).cgis(&["run", "p.cgis", "--lines"]).stdout;
    assert_says(
        &listing,
        "  2000           1×     8 │     if (n % 2 == 0)   ◀ 100% diverge · try #HINT(force_conversion)\n",
    );
    assert_says(&listing, "  1000         0.5×     9 │         r += 1;\n");
    assert_says(&listing, "while (r < 100) {   ◀ 4 iterations, at most 7\n");
    assert_says(&listing, "not GPU times");
    assert_eq!(listing.matches("force_conversion").count(), 1);
}

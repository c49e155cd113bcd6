//! Loops that threads share: of even and of uneven length, with sums, extremes and stores in them.
//!
//! Some of them only look as if they could be shared, so that a wrong analysis shows as a wrong result.

use crate::dice::Dice;

/// The statements that declare a variable, update it in a loop whose counter is `k`, and use it afterwards.
const ACCUMULATORS: [[&str; 3]; 25] = [
    ["float s = 0;", "s += f[k] * f[n[k] & 63];", "x += s;"],
    ["float t = f[i];", "if (n[k] > 3) t -= f[k] - f[i];", "x += t;"],
    ["float3 v = f[i];", "v = [f[k], 1, f[k + 1]] + v;", "x += v.x + v.y - v.z;"],
    ["double d = 0;", "d += double(m[k, i]);", "x += float(d);"],
    ["int c = 0;", "if (m[i, k] > 0) c++;", "w += c;"],
    ["int p = 1;", "p *= n[k] | 1;", "w += p;"],
    ["int h = i;", "h ^= n[k] + k * i;", "w += h;"],
    ["long wide = 5;", "wide += long(n[k]);", "w += int(wide >> 20);"],
    ["int least = n[i];", "least min= n[k] & 1023;", "w += least;"],
    ["float most = -9;", "if (f[k] > most) most = f[k];", "x += most;"],
    ["bool seen = false;", "if (f[k] == 2) seen = true;", "if (seen) w += 3;"],
    ["bool every = true;", "every = every and f[k] < 7.5;", "if (every) w += 5;"],
    ["float low = 3; int at = -1;", "if (f[k] < low) { low = f[k]; at = k; }", "x += low; w += at;"],
    ["int top = 0; int label = 0;", "if ((n[k] & 15) > top) { top = n[k] & 15; label = n[k + 1]; }", "w += label;"],
    ["float far = 0; int pick = 0;", "if (k != i and f[k] > far) { far = f[k]; pick = k; }", "w += pick;"],
    ["int nested = 0;", "for (int j = 0; j < (n[k] & 3); j++) nested += n[k + j];", "w += nested;"],
    ["int walk = i; int met = 0;", "met += n[walk & 255]; walk += 3;", "w += met + walk;"],
    ["float kept = 1;", "if (n[k] == 5) kept = f[k]; else if (n[k] == 9) kept = 2;", "x += kept;"],
    ["int latest = i;", "latest = n[k];", "w += latest;"],
    ["bool hit = false;", "hit = hit or n[k] == 11;", "if (hit) w += 7;"],
    ["float near = 9; int by = 0;", "if (f[k] < near and n[k] > 0) { near = f[k]; by = n[k]; }", "w += by;"],
    // These depend on the order of the iterations.
    ["float tie = 3; int last = -1;", "if (f[k] <= tie) { tie = f[k]; last = k; }", "w += last;"],
    ["int mixed = 1;", "mixed = (mixed + n[k]) ^ k;", "w += mixed;"],
    ["int capped = 0;", "if (capped < 40) capped += n[k] & 7;", "w += capped;"],
    ["int run = 0; int area = 0;", "run += n[k]; area += run;", "w += area;"],
];
/// How many of those can be shared.
const SHAREABLE: i32 = 21;

/// Stores in a loop. Each iteration of each position has a cell of `cells` to itself, if its counter is in range.
const STORES: [&str; 10] = [
    "bins[n[k] & 31] += k + i;",
    "if (f[k] > 0) peaks[k % 9] max= n[k];",
    "cells[k, i] = w + n[k];",
    "cells[k, i] += w;",
    "own[i] += n[k];",
    "if (f[k] > 0) own[i] += k;",
    "own[i] = k;",
    "own[i] min= n[k];",
    "if (n[k] > 30) lows[i] max= f[k];",
    "if (f[k] > 7) peaks[n[k] & 7] = 4;",
];

/// The first value of the counter and the one after its last, for position `i`.
fn bounds(dice: &Dice, is_uneven: bool) -> (String, String) {
    let length = dice.pick(&[131, 170, 300]);
    let (first, end) = match dice.between(0, 3) {
        0 | 1 if is_uneven => ("starts[i]", "starts[i + 1]".to_owned()),
        2 if is_uneven => ("(n[i] & 127)", "(n[i] & 127) + (n[i + 1] & 31)".to_owned()),
        _ if is_uneven => ("(n[i] & 127)", "(n[i + 1] & 255)".to_owned()),
        0 => ("0", "i + 1".to_owned()),
        1 => ("i", length.to_string()),
        _ => ("0", length.to_string()),
    };
    (first.to_owned(), end)
}

/// A loop with these statements, which ends at the latest when `k` has passed its bounds.
fn repeated(dice: &Dice, is_uneven: bool, body: &str) -> String {
    let (first, end) = bounds(dice, is_uneven);
    match dice.between(0, 9) {
        0 => format!("for (int k = {end} - 1; k >= {first}; k--) {{\n{body}}}\n"),
        1 => format!("for (int k = {first}; k <= {end} - 1; k += 2) {{\n{body}}}\n"),
        2 => format!("{{ int k = {first}; while (k < {end} and k < 500) {{\n{body}k++; }} }}\n"),
        3 => format!("{{ int k = {first}; do {{\n{body}k++; }} while (k < {end}); }}\n"),
        4 => format!("for (int o = 0; o < {end} - {first}; o++) {{ int k = {first} + o;\n{body}}}\n"),
        5 => format!("for (int k = {first}; k < {end}; k++) {{ if (n[k] == 7) continue;\n{body}}}\n"),
        6 => format!("for (long o = long({first}); o < long({end}); o++) {{ int k = int(o);\n{body}}}\n"),
        _ => format!("for (int k = {first}; k < {end}; k++) {{\n{body}}}\n"),
    }
}

/// One loop with what it needs, perhaps in a branch or in another loop.
fn section(dice: &Dice, is_uneven: bool, store: &str) -> String {
    let last = if dice.one_in(5) { ACCUMULATORS.len() as i32 } else { SHAREABLE } - 1;
    let mut numbers: Vec<usize> = (0..dice.between(1, 3)).map(|_| dice.between(0, last) as usize).collect();
    numbers.sort_unstable();
    numbers.dedup();
    let lines = |part: usize| numbers.iter().map(|&it| format!("{}\n", ACCUMULATORS[it][part])).collect::<String>();
    let store = if dice.one_in(3) { String::new() } else { format!("{store}\n") };
    let around =
        dice.pick(&["", "", "", "", "if (f[i] > -3)", "if (f[i] > 2) w += 9; else", "for (int u = 0; u < two; u++)"]);
    format!("{around} {{\n{}{}{}}}\n", lines(0), repeated(dice, is_uneven, &(lines(1) + &store)), lines(2))
}

fn program(dice: &Dice) -> String {
    let is_uneven = dice.between(0, 4) < 3;
    let rows = dice.pick(&[1, 5, 70, 131]);
    let width = dice.pick(&[1, 1, 1, 3, 4]);
    let store = if width == 1 { dice.pick(&STORES) } else { "" };
    let body: String = (0..dice.pick(&[1, 1, 2])).map(|_| section(dice, is_uneven, store)).collect();
    // An uneven loop is dealt out if all the threads of one column share it.
    let (threads, columns) = (dice.pick(&[32, 64, 128]), if width == 4 { 4 } else { 1 });
    let share = match dice.between(0, 3) {
        0..=2 if is_uneven => format!("share_loop={}", threads / columns),
        0 | 1 => format!("share_loop={}", threads * 4),
        _ => format!("share_loop={}", dice.pick(&[2, 8, 32, 33, 1 << 30])),
    };
    let hint = dice.hint(&[&format!("threads={threads}"), &share, "no_tiles", "no_private_bins"]);
    let (header, column) = if width == 1 { (String::new(), "0") } else { (format!("column < {width}, "), "column") };
    let at = if width == 1 { "i" } else { "column, i" };
    let shape = if width == 1 { rows.to_string() } else { format!("{width},{rows}") };
    let huge = dice.pick(&[0, 90, 700]);
    format!(
        "PROGRAM p;
INTERFACE
extern in float f<400>, m<131,131>;
extern in int n<400>;
extern inout int bins<32>, peaks<9>, cells<120,{rows}>, own<{rows}>, whole<{shape}>;
extern inout float lows<{rows}>;
extern out float sums<{shape}>;
intern int starts<{}>, two;
CODE
CONTROL
two = 2;
forall (i < {rows} + 1) starts[i] = 2 * i + (n[i] & 1) + 9 * (i / 8) + (i > 3 ? {huge} : 0);
forall ({header}i < {rows}) {hint} {{
float x = 0; int w = whole[{at}] + {column};
{body}sums[{at}] = x;
whole[{at}] = w;
}}
",
        rows + 1
    )
}

#[test]
fn random_programs_agree() {
    super::check(program, &["dealt out evenly", "loop shared among", "a further pass joins"]);
}

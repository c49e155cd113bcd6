//! Neighbouring maps and folds, into the rows of a stream or into scalars, which `--fuse` makes one kernel.

use crate::dice::Dice;

/// `then` composes maps of the form `x * factor + term`, so its order matters.
const CODE: &str = "\
CODE
import \"std/reduce.cgish\";
procedure line(in int v, out Line result) { result.factor = v | 1; result.term = v >> 3; }
procedure then(in Line later, reduce Line both) { both.term = both.term * later.factor + later.term; both.factor *= later.factor; }
procedure either(in bool v, reduce bool result) { result = result or v; }
procedure near(in int v, out int r) { gather v: w<-1,0>, e<2,0>, n<0,-1>, far<5,1>, corner<1,1>; r = v + 3 * w - e + 5 * n ^ far + corner; }
procedure blur(inout int v) { gather v: w<-1,0>, s<0,1>; v += w - 3 * s; }
CONTROL
";

/// Steps over `grid`, with results for each block. `AT` finds the block of the element `v`.
const ROW_STEPS: [&str; 20] = [
    "forall (v in a) HINT sum(v, first);",
    "forall (v in b) HINT maximum(v ^ first[AT], second);",
    "forall (v in hidden) HINT minimum(v + indexX(v), secret);",
    "forall (v in a) HINT then(line(v + indexY(v)), lines);",
    "forall (v in b) HINT then(line(v - lines[AT].term), lines);",
    "forall (v in bytes) HINT sum(v, small);",
    "forall (v in points) HINT sum(v, centres);",
    "forall (v in a) HINT either(v % 61 == 0, flags);",
    "forall (v in a) HINT v = v * 3 - first[AT];",
    "forall (v in a, h in hidden) HINT h = v ^ secret[AT] + indexY(v);",
    "forall (v in b, h in hidden) HINT v += h * weights[indexX(v)] + second[AT];",
    "forall (v in b) HINT if (flags[AT]) v += lines[AT].factor; else v -= lines[AT].term;",
    "forall (v in bytes, w in a) HINT v = w % 300 + small[AT];",
    "forall (v in points) HINT v = v * 5 - centres[AT];",
    "forall (v in fixed, w in b) HINT near(v, w);",
    "forall (f in first, s in second) HINT f = f * 7 + s + indexX(f);",
    "forall (s in secret, f in first) HINT s = f / 3;",
    "forall (s in small, f in first) HINT s = f % 500;",
    "forall (v in a) HINT v += first[AT + 1];",
    "forall (v in wide) HINT v += longs[AT]; forall (v in wide) sum(v, longs);",
];

/// Steps with results in scalars.
const SCALAR_STEPS: [&str; 23] = [
    "forall (v in a) HINT sum(v, x);",
    "forall (v in b) HINT maximum(v ^ x, y);",
    "forall (v in hidden) HINT minimum(v + indexX(v) * indexY(v), z);",
    "forall (v in a) HINT then(line(v + x), whole);",
    "forall (v in b) HINT then(line(v - whole.term), whole);",
    "forall (v in points) HINT sum(v, centre);",
    "forall (v in a) HINT either(v % 61 == 0, flag);",
    "forall (v in weights) HINT v += y; forall (v in weights) sum(v, z);",
    "forall (v in a, w in b) HINT { near(v, w); sum(v * w, x); }",
    "forall (v in b) HINT { blur(v); sum(v, y); }",
    "forall (v in a, h in hidden) HINT { near(v, h); sum(h - v, z); } forall (v in a, h in hidden) v = h;",
    "forall (v in a, h in hidden) HINT h = v * y - z;",
    "forall (v in a) HINT if (flag) v += whole.factor; else v -= x;",
    "forall (v in bytes, w in b) HINT v = w % 300 + x % 3; forall (v in bytes) sum(v, y);",
    "forall (v in points) HINT v = v * 5 - centre;",
    "forall (v in wide) HINT v += big; forall (v in wide) sum(v, big);",
    "forall (i < WIDTH) HINT weights[i] += x + weights[i + 1];",
    "z = x;",
    "x = 5;",
    "flag = false;",
    "x = x * 3 + y;",
    "y = z - whole.term;",
    "z += a[1, 1];",
];

/// The globals for a grid with these extents, and for its results with those of `blocks`.
fn interface(grid: &str, width: i32, blocks: &str) -> String {
    format!(
        "PROGRAM p;\nINTERFACE\nstruct {{ int factor, term; }} Line;\n\
         extern inout int a<{grid}>, b<{grid}>, weights<{width}>;\nextern in int fixed<{grid}>;\n\
         extern inout int bytes<{grid}> : int8;\nextern inout int3 points<{grid}>;\nextern inout long wide<{grid}>;\n\
         intern int hidden<{grid}>, secret<{blocks}>;\nextern inout int first<{blocks}>, second<{blocks}>;\n\
         extern inout int small<{blocks}> : int8;\nextern inout int3 centres<{blocks}>;\n\
         extern inout long longs<{blocks}>;\nextern inout bool flags<{blocks}>;\nextern inout Line lines<{blocks}>;\n\
         extern inout int x, y, z;\nextern inout int3 centre;\nextern inout long big;\nextern inout bool flag;\n\
         extern inout Line whole;\n{CODE}"
    )
}

/// Some of `steps`, perhaps in a loop. All have one hint, which also lets a software driver merge them.
fn control(dice: &Dice, steps: &[&str]) -> String {
    let threads = dice.pick(&["threads", "threads=1", "threads=2", "threads=8", "threads=256"]);
    let hint = dice.hint(&[threads, dice.pick(&["per_thread", "per_thread=4", "per_thread=8", "sweeps"])]);
    let chosen: String = (0..dice.between(4, 9)).map(|_| dice.pick(steps).replace("HINT", &hint) + "\n").collect();
    if dice.one_in(3) { format!("for (int round = 0; round < 2; round++) {{\n{chosen}}}\n") } else { chosen }
}

fn rows(dice: &Dice) -> String {
    let (w, h) = (dice.pick(&[2, 5, 8, 12, 37, 64, 100, 256, 301]), dice.pick(&[1, 2, 3, 8, 21]));
    let (grid, width, blocks, at) = dice.pick(&[
        (format!("{w},{h}"), w, format!("{h}"), "indexY(v)".to_owned()),
        (format!("{w},{h}"), w, format!("{h}"), "indexY(v)".to_owned()),
        (format!("{w},{h}"), w, format!("1,{h}"), "indexX(v), indexY(v)".to_owned()),
        (format!("{},{h}", 3 * w), 3 * w, format!("3,{h}"), format!("indexX(v) / {w}, indexY(v)")),
        (format!("{h},{w}"), h, format!("{h},1"), "indexX(v), 0".to_owned()),
        (format!("{w},{}", 4 * h), w, format!("{h}"), "indexY(v) >> 2".to_owned()),
        (format!("{},{}", 2 * w, 2 * h), 2 * w, format!("2,{h}"), format!("indexX(v) / {w}, indexY(v) / 2")),
    ]);
    let steps = control(dice, &ROW_STEPS).replace("AT + 1", &format!("({}) + 1", at.replace(", ", "), (")));
    interface(&grid, width, &blocks) + &steps.replace("AT", &at)
}

fn scalars(dice: &Dice) -> String {
    let (width, height) = (dice.pick(&[1, 5, 6, 8, 37, 64, 100]), dice.pick(&[1, 2, 3, 10, 21, 64]));
    interface(&format!("{width},{height}"), width, "1")
        + &control(dice, &SCALAR_STEPS).replace("WIDTH", &width.to_string())
}

#[test]
fn random_folds_of_rows_agree() {
    super::check(rows, &["in the registers of", "read again after each reduction"]);
}

#[test]
fn random_folds_into_scalars_agree() {
    super::check(scalars, &["end in the next dispatch"]);
}

//! Combining stores that go to one element from all positions along some axes, or from all iterations of a loop.

use crate::dice::Dice;

/// The type of a target's elements, and a value of it whose sums are exact.
const VALUES: [(&str, &str); 7] = [
    ("int", "keys[x, z]"),
    ("int", "keys[z, y] * keys[x, z]"),
    ("int2", "[1, keys[x + 1, y]]"),
    ("float", "1"),
    ("float", "volume[x, y, z]"),
    ("float3", "[volume[x, y, z], 1, volume[z, y, 0]]"),
    ("double", "double(volume[x, y - 1, z])"),
];

/// What may stand around a store.
const CONTEXTS: [&str; 6] = [
    "STORE",
    "STORE",
    "if (keys[x, y + z] > 0) STORE",
    "if (z % 3 == 0) { STORE STORE } else if (keys[z, z] < 0) STORE",
    "for (int i = 0; i < (keys[x, z] & 3); i++) { if (i == 2) break; STORE }",
    "for (int i = 0; i < 70; i++) { if (i % 30 == 0) STORE if (i > (keys[y, z] & 127)) break; }",
];

/// A program whose `control` has `ANY` for random hints, and `BODY` for stores to one of the `places` in a target.
fn program(dice: &Dice, places: &[&str], control: &str) -> String {
    let (width, height, depth) = dice.pick(&[(1, 1, 5), (5, 3, 70), (37, 2, 9), (16, 16, 16), (64, 1, 33)]);
    let (place, mut globals, mut body) = (dice.pick(places), String::new(), String::new());
    for name in ["first", "second"].into_iter().take(dice.between(1, 2) as usize) {
        let (ty, value) = dice.pick(&VALUES);
        globals += &format!("extern inout {ty} {name}<W,H>;\n");
        let operator = dice.pick(&["+=", "+=", "min=", "max="]);
        let store = match ty {
            "float3" if dice.one_in(2) => format!("{name}[{place}].xz {operator} [volume[x, y, z], 2];"),
            _ => format!("{name}[{place}] {operator} {value};"),
        };
        body += &format!("{}\n", dice.pick(&CONTEXTS).replace("STORE", &store));
    }
    let hint = dice.hint(&[dice.pick(&["share_loop=1", "share_loop=4", "share_loop", "tile=16"]), "threads"]);
    format!(
        "PROGRAM p;\nINTERFACE\nconst int W = {width}, H = {height}, D = {depth};\n\
         extern in float volume<W,H,D>;\nextern in int keys<70,70>;\n{globals}CODE\nCONTROL\n{}\n",
        control.replace("ANY", &hint).replace("BODY", &body)
    )
}

fn along_axes(dice: &Dice) -> String {
    let places = ["x, y", "x, y", "0, y", "x, 0", "0, 0", "z, 1", "keys[y, 0] & 7, y - 1", "x / 2, z % 2"];
    program(dice, &places, "forall (x < W, y < H, z < D) ANY {\nBODY}")
}

fn in_loops(dice: &Dice) -> String {
    let places = ["x, y", "x, y", "x + 1, y", "x / 2, y"];
    program(dice, &places, "forall (x < W, y < H) ANY for (int z = 0; z < D; z++) {\nBODY}")
}

fn in_split_loops(dice: &Dice) -> String {
    let start = dice.pick(&["0", "x", "y - 2"]);
    let control = "forall (x < W, y < H) #HINT(private_bins=2, share_loop=4) for (int z = START; z < D; z++) {\nBODY}";
    program(dice, &["z % 5, 0", "keys[x, z] & 7, y / 2"], &control.replace("START", start))
}

#[test]
fn random_stores_in_split_loops_agree() {
    super::check(in_split_loops, &["iterations in turns"]);
}

#[test]
fn random_stores_along_axes_agree() {
    super::check(along_axes, &["as one loop; each position's loop shared", "a thread for each"]);
}

#[test]
fn random_stores_in_loops_agree() {
    super::check(in_loops, &["loop shared among"]);
}

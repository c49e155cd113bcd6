//! Maps whose combining stores meet in small and in large targets.

use crate::dice::Dice;

/// The type of a target's elements, and a value of it whose sums are exact.
const VALUES: [(&str, &str); 12] = [
    ("int", "1"),
    ("int", "k"),
    ("uint", "uint(k)"),
    ("int3", "[k, 1, x]"),
    ("float", "1"),
    ("float", "w"),
    ("float4", "[w, 2 * w, -w, 1]"),
    ("float2", "[0.5, w]"),
    ("long", "long(k) * 3"),
    ("ulong", "1"),
    ("double", "double(w)"),
    ("double2", "[double(w), -1]"),
];

/// Numbers of bins, some of which lie outside the target.
const PLACES: [&str; 7] =
    ["k % (B + 2)", "shade", "(k & 3) - 1", "0", "x / 3 + y", "(keys[x + 1, y - 1] & 255) % B", "best"];

/// What may stand around a store.
const CONTEXTS: [&str; 9] = [
    "STORE",
    "STORE",
    "if (w > 0) STORE",
    "if (w > 0) { if (shade < 200) STORE } else { k /= 3; STORE }",
    "for (int i = 0; i < 3; i++) { k += 1; STORE }",
    "for (int i = 70; i > 0; i--) if (i % 30 == 0) { k += i; STORE }",
    "for (int i = 0; i < (k & 3); i++) { w += 1; STORE }",
    "for (int i = 0; i < (rounds & 3); i++) { if (i == 2) break; STORE }",
    "{ int seen[7]; seen[shade % 7] += 1; if (seen[x % 7] == 0) STORE }",
];

/// What else a kernel may do.
const OTHERS: [&str; 5] = ["", "", "own = k + shade;", "own += best;", "if (w > 1) marks[x, y] = k;"];

/// The declaration of a target, and a store to it that has `PLACE` for each number of a bin.
fn target(dice: &Dice, name: &str) -> (String, String) {
    let (ty, value) = dice.pick(&VALUES);
    let operator = dice.pick(&["+=", "+=", "+=", "min=", "max="]);
    let (declaration, element) = match dice.between(0, 5) {
        0 => (format!("extern inout {ty} {name}<B,5>;"), format!("{name}[PLACE, y % 6]")),
        1 => (format!("extern inout {ty} {name}[3]<B>;"), format!("{name}[PLACE][x % 4]")),
        2 => (
            format!("struct {{ int other; {ty} field; }} Of_{name};\nextern inout Of_{name} {name}<B>;"),
            format!("{name}[PLACE].field"),
        ),
        _ => (format!("extern inout {ty} {name}<B>;"), format!("{name}[PLACE]")),
    };
    if ty == "float4" && dice.one_in(3) {
        return (declaration, format!("{element}.yw {operator} [w, 1];"));
    }
    (declaration, format!("{element} {operator} {value};"))
}

fn program(dice: &Dice) -> String {
    let (width, height) = dice.pick(&[(1, 1), (37, 3), (64, 16), (50, 22), (130, 10), (256, 8)]);
    let bins = dice.pick(&[1, 5, 32, 256, 1000, 9000, 20_000, 20_000]);
    let centres = dice.pick(&[2, 12, 70]);
    // Only stores outside loops are queued, and only if there are several.
    let is_queued = dice.one_in(3);
    let (mut globals, mut stores) = (String::new(), String::new());
    for name in ["first", "second"].into_iter().take(dice.between(1, 2) as usize) {
        let (declaration, store) = target(dice, name);
        globals += &format!("{declaration}\n");
        if is_queued {
            stores += &format!("{}\n", store.replace("PLACE", "k & 7")).repeat(2);
        }
        for _ in 0..dice.between(1, 2) {
            let store = store.replace("PLACE", dice.pick(&PLACES));
            stores += &format!("{}\n", dice.pick(&CONTEXTS).replace("STORE", &store));
        }
    }
    let hint = if is_queued {
        dice.hint(&[dice.pick(&["tile=2", "tile"]), "no_private_bins"])
    } else {
        dice.hint(&["private_bins", "per_thread", "threads"])
    };
    let other = dice.pick(&OTHERS);
    format!(
        "PROGRAM p;
INTERFACE
const int B = {bins};
extern in int keys<{width},{height}>, rounds;
extern in int shades<{width},{height}> : uint8;
extern in float weights<{width},{height}>;
extern in float3 centres<{centres}>;
extern inout int owns<{width},{height}>, marks<{width},{height}>;
{globals}CODE
CONTROL
forall (key in keys, shade in shades, weight in weights, own in owns) {hint} {{
int k = key, x = indexX(key), y = indexY(key), best = 0;
float w = weight, least = 1e9;
for (int c = 0; c < {centres}; c++) {{ float3 off = centres[c] - w; if (off \\ off < least) least = off \\ off, best = c; }}
{stores}{other}
}}
"
    )
}

#[test]
fn random_programs_agree() {
    super::check(program, &["private bins", "a cache", "handed to neighbouring threads"]);
}

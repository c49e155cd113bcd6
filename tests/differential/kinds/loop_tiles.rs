//! Loops that load what other positions load too. Their sums are exact, in whichever order.

use crate::dice::Dice;

/// A loop over `k` from 0 to `count`, or over some of those numbers.
fn repeat(dice: &Dice, count: &str, body: &str) -> String {
    match dice.between(0, 8) {
        0 => format!("for (int k = {count} - 1; k >= 0; k--) {{\n{body}\n}}"),
        1 => format!("{{\nint k = {count};\nwhile (k > 0) {{\nk--;\n{body}\n}}\n}}"),
        2 => format!("for (int k = 1; k <= {count}; k += {}) {{\n{body}\n}}", dice.between(1, 2)),
        3 => format!("for (int k = bound % 3; k < bound % 200; k++) {{\n{body}\n}}"),
        4 => format!("for (int k = {count}; k >= bound % 50; k -= {}) {{\n{body}\n}}", dice.between(1, 3)),
        5 => format!(
            "for (int round = 0; round < (bound & 1) + 1; round++)\nfor (int k = round; k < {count}; k++) {{\n{body}\n}}"
        ),
        _ => format!("for (int k = 0; k < {count}; k++) {{\n{body}\n}}"),
    }
}

/// A `float` that is loaded with `k`, and with `x` or `y` or neither.
fn operand(dice: &Dice, count: i32) -> String {
    let axis = dice.pick(&["x", "x", "y", "y", "z"]);
    match dice.between(0, 11) {
        0 | 1 => format!("wide[{axis}, k]"),
        2 | 3 => format!("tall[k, {axis}]"),
        4 => format!("line[{axis} * {count} + k]"),
        5 => format!("line[k * 4 + {axis}]"),
        6 => format!("line[{}]", dice.pick(&["x + k", "x - k", "k - x + 5", "(x + k) % 50", "x + y + k", "k"])),
        7 => format!("bodies[k].{}", dice.pick(&["x", "y", "w"])),
        8 => format!("wide[{axis}, keys[k] & 63]"),
        9 => format!("(flags[{}] ? 1.0 : -0.5)", dice.pick(&["k", "k + y * 2"])),
        10 => format!("float(bytes[k, {axis}] % 8)"),
        _ => format!("cube[{}]", dice.pick(&["x, k, z", "k, y, z", "x, y, k"])),
    }
}

/// One statement of a loop's body. Only a program with few positions has time for a long inner loop.
fn step(dice: &Dice, count: i32, is_small: bool) -> String {
    let [a, b] = [(); 2].map(|()| operand(dice, count));
    match dice.between(0, 9) {
        0 => format!("total = total min {a} + {b};"),
        1 => format!("if ({a} * {b} > total) {{\ntotal = {a} * {b};\nmark = k;\n}}"),
        2 => format!("if (k != x) total += {a} - {b};"),
        3 => format!("mark = mark * 3 + int({a} * 4) + int({b});"),
        4 => format!("if ({a} > 6) counts[(x + k) & 7] += int({b});"),
        5 => format!("for (int j = 0; j < {a}; j++) mark += j * int({b});"),
        6 => format!("{{\ntotal += line[cursor] * {b};\ncursor += {};\n}}", dice.pick(&["1", "4", "bound & 3"])),
        7 | 8 if is_small => {
            let inner = "for (int j = 0; j < 65; j++) dot += tall[j, x] * wide[k, j];".to_owned();
            format!("{{\nfloat dot = {a};\n{inner}\nif (dot > total) mark = k;\ntotal = total max dot;\n}}")
        }
        _ => format!("total += {a} * {b};"),
    }
}

fn program(dice: &Dice) -> String {
    let count = dice.pick(&[65, 72, 96, 128, 131]);
    let [width, height] = [(); 2].map(|()| dice.pick(&[1, 3, 8, 12, 20, 33]));
    let (shape, position) = match dice.between(0, 5) {
        0 => (format!("{}", width * 7), "int x = indexX(r), y = 1, z = 2;".to_owned()),
        1 => {
            (format!("{}", width * height), format!("int y = indexX(r) / {width}, x = indexX(r) - y * {width}, z = 0;"))
        }
        2 => (format!("{width},{},3", height.min(20)), "int x = indexX(r), y = indexY(r), z = indexZ(r);".to_owned()),
        _ => (format!("{width},{height}"), "int x = indexX(r), y = indexY(r), z = 1;".to_owned()),
    };
    let mut body = String::new();
    for _ in 0..dice.pick(&[1, 1, 2]) {
        let steps: Vec<String> = (0..dice.between(1, 2)).map(|_| step(dice, count, width * height <= 24)).collect();
        let guard = dice.pick(&["", "", "", "if (x <= y)\n", "if (r > 0)\n", "if (bound % 5 != 0)\n"]);
        body += &format!("{guard}{}\n", repeat(dice, &count.to_string(), &steps.join("\n")));
    }
    format!(
        "PROGRAM p;\nINTERFACE\nextern in float wide<64,{count}>, tall<{count},64>, line<9000>, cube<24,20,{count}>;\n\
         extern in float4 bodies<{count}>;\nextern in int keys<100>, bound;\nextern in bool flags<200>;\n\
         extern in int bytes<{count},40> : uint8;\nextern inout float results<{shape}>;\n\
         extern out int marks<{shape}>, counts<8>;\nCODE\nCONTROL\n\
         forall (r in results, m in marks) {} {{\n{position}\nfloat total = {};\nint mark = 0, cursor = {};\n{body}\
         r = {};\nm = mark + cursor;\n}}\n",
        dice.hint(&["tile", "share_loop=1"]),
        dice.pick(&["0", "r"]),
        dice.pick(&["0", "x", "y * 8"]),
        dice.pick(&["total", "total + r", "(total + line[x]) max 0"]),
    )
}

#[test]
fn random_programs_agree() {
    super::check(program, &["results a thread", "iterations in workgroup memory", "iterations at a time"]);
}

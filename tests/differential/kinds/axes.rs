//! Reductions into blocks of any shape, and scans along any axis.

use crate::dice::Dice;

/// The type of the elements, their format, and the statements that join `e` to `r`.
const COMBINERS: [(&str, &str, &str); 10] = [
    ("float", "", "r += e;"),
    ("int", "", "r += e;"),
    ("float3", "", "r = r max e;"),
    ("float4", "", "r += e;"),
    ("double", "", "r = r min e;"),
    ("uint", " : uint8", "r = r max e;"),
    ("int3", " : int16", "r = r min e;"),
    // These keep the order: two compositions of linear functions, and the last value that is odd.
    ("int2", "", "r.y = r.y * e.x + e.y; r.x *= e.x;"),
    ("Line", "", "r.offset = r.offset * e.slope + e.offset; r.slope *= e.slope;"),
    ("int", "", "if ((e & 1) == 1) r = e;"),
];

/// The expression that is folded. A slope is made odd, or else only the last few elements would matter.
fn element(dice: &Dice, ty: &str, axes: usize) -> String {
    match ty {
        "int2" => "v | 1".to_owned(),
        "Line" => "odd".to_owned(),
        "int" if dice.one_in(2) => format!("v + 3 * indexX(v) + {}(v)", ["indexX", "indexY", "indexZ"][axes - 1]),
        _ => "v".to_owned(),
    }
}

fn listed(sizes: &[i32]) -> String {
    sizes.iter().map(i32::to_string).collect::<Vec<_>>().join(",")
}

fn program(dice: &Dice) -> String {
    let (ty, format, join) = dice.pick(&COMBINERS);
    let axes = dice.pick(&[1, 2, 2, 2, 3]);
    let (mut extents, mut blocks) = (Vec::new(), Vec::new());
    let long_axis = dice.between(0, axes as i32 - 1) as usize;
    for axis in 0..axes {
        let room = 12_000 / extents.iter().product::<i32>();
        let block = match axis {
            0 => dice.pick(&[1, 1, 1, 1, 2, 3, 4, 6, 16]),
            _ if axis == long_axis => dice.between(1, 600),
            _ => dice.pick(&[1, 2, 3, 8, 37]),
        };
        let count = if axis == 0 { dice.pick(&[1, 2, 3, 4, 8, 12, 37, 64]) } else { dice.pick(&[1, 1, 2, 3]) };
        extents.push(block.min((room / count).max(1)) * count);
        blocks.push(count);
    }
    let (sizes, value) = (listed(&extents), element(dice, ty, axes));
    let mut text = format!(
        "PROGRAM p;\nINTERFACE\nstruct {{ int slope; int offset; }} Line;\nextern in {ty} values<{sizes}>{format};\n\
         extern out {ty} folded<{}>{format}, scanned<{sizes}>{format};\nintern {ty} lines<{sizes}>;\n\
         CODE\nprocedure join(in {ty} e, reduce {ty} r) {{ {join} }}\nCONTROL\n",
        listed(&blocks)
    );
    let mut head = "v in values";
    if ty == "Line" {
        text += "forall (v in values, odd in lines) { odd.slope = v.slope | 1; odd.offset = v.offset; }\n";
        head = "odd in lines";
    }
    let hint = || {
        let tile = format!("tile={}", dice.pick(&[1, 4, 8, 32, 128]));
        dice.hint(&[dice.pick(&["tile", &tile, &tile, "no_tiles", "threads", "per_thread"])])
    };
    text += &format!("forall ({head}) {} join({value}, folded);\n", hint());
    let (axis, way) = (dice.pick(&["x", "y", "z"][..axes]), dice.pick(&["", " reverse"]));
    text + &format!("scan {axis}{way} ({head}, s in scanned) {} join({value}, s);\n", hint())
}

#[test]
fn random_programs_agree() {
    super::check(program, &["walks down 4 lines", "threads join theirs in workgroup memory"]);
}

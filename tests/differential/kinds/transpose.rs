//! Maps whose loads or stores run along another axis than x.

use crate::dice::Dice;

/// The type of the elements, and their format.
const ELEMENTS: [(&str, &str); 8] = [
    ("float", ""),
    ("int", ""),
    ("float3", ""),
    ("int4", ""),
    ("double", ""),
    ("uint", " : uint8"),
    ("int3", " : int8"),
    ("float", " : half"),
];

/// Steps that read `wide` or `flat`, which have `W` by `H` elements, or `box`, which has `D` such planes.
const STEPS: [&str; 16] = [
    "forall (x < H, y < W) HINT tall[x, y] = wide[y, x];",
    "forall (x < W, y < H) HINT tall[y, x] = wide[x, y];",
    "forall (x < W, y < H) HINT tall[H - 1 - y, x] = wide[x, y] + wide[x + 1, y];",
    "forall (x < W, y < H) HINT if (x > y) tall[y + 1, x - 2] = wide[x, y];",
    "forall (t in tall) HINT t += wide[W - 1 - indexY(t), indexX(t) + 2];",
    "forall (t in tall) HINT if (indexX(t) > 3) t = wide[indexY(t), indexX(t)] - wide[indexY(t) - 1, indexX(t)];",
    "forall (y < H, x < W) HINT wide[x, y] = wide[x, y] + tall[y, x];",
    "forall (x < W, y < H) HINT if (x != 5) tall[y, x] = wide[x - 1, y] + wide[x, y + 1] + wide[x + 1, y];",
    "forall (x < W, y < H) HINT { tall[y, x] = wide[x, y]; wide[x, y] = wide[x, y - 1]; }",
    "forall (t in tall) HINT t = wide[indexY(t), indexX(t)] + wide[indexY(t), indexX(t) + 1] - wide[indexY(t) + 1, indexX(t)];",
    "forall (w in wide) HINT w = wide[indexY(w), indexX(w)];",
    "forall (i < W * H) HINT line[i] = flat[i % H * W + i / H];",
    "forall (i < W * H) HINT line[i % W * H + i / W] = flat[i];",
    "forall (x < H, y < W) HINT tall[x, y] = flat[x * W + y];",
    "forall (z < D, y < H, x < W) HINT turned[z, y, x] = box[x, y, z];",
    "forall (x < W, y < H, z < D) HINT turned[z, y, x] += box[x, y, z];",
];

fn program(dice: &Dice) -> String {
    let (ty, format) = dice.pick(&ELEMENTS);
    let [width, height] = [(); 2].map(|()| dice.pick(&[2, 3, 8, 20, 32, 37, 64, 70]));
    let depth = dice.pick(&[2, 4, 5]);
    let mut text =
        format!("PROGRAM p;\nINTERFACE\nconst int W = {width};\nconst int H = {height};\nconst int D = {depth};\n");
    let count = width * height;
    for stream in [
        format!("wide<{width},{height}>"),
        format!("tall<{height},{width}>"),
        format!("flat<{count}>"),
        format!("line<{count}>"),
        format!("box<{width},{height},{depth}>"),
        format!("turned<{depth},{height},{width}>"),
    ] {
        text += &format!("extern inout {ty} {stream}{format};\n");
    }
    text += "CODE\nCONTROL\n";
    for _ in 0..3 {
        let step = dice.pick(&STEPS).replace("HINT", &dice.hint(&["tile"]));
        // A store cannot combine with a stream that has a format.
        text += &if format.is_empty() { step } else { step.replace("] +=", "] =") };
        text += "\n";
    }
    text
}

#[test]
fn random_programs_agree() {
    super::check(program, &["transposed in workgroup memory"]);
}

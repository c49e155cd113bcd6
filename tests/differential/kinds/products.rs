//! Matrix products of any shape. Their sums are exact, in whichever order.

use crate::dice::Dice;

fn program(dice: &Dice) -> String {
    let [rows, columns] = [(); 2].map(|()| dice.pick(&[1, 2, 3, 4, 7, 12, 33, 36, 130]));
    let terms =
        dice.pick(&[1, 3, 4, 18, 64, 515, 1100, 9000, 70_001, 70_000]).min(700_000 / (rows * columns) / 4 * 4 + 4);
    format!(
        "PROGRAM p;\nINTERFACE\nextern in float left<{terms},{rows}> : matrix, right<{columns},{terms}> : matrix;\n\
         extern in float weights<{terms}> : vector;\n\
         extern out float product<{columns},{rows}> : matrix, sums<{rows}> : vector;\nCODE\nCONTROL\n\
         matmatmul(left, right, product);\nmatvecmul(left, weights, sums);\n"
    )
}

#[test]
fn random_programs_agree() {
    super::check(program, &["in registers", "the terms cut into"]);
}

//! Loops of CONTROL whose tests depend on what their kernels compute.

use crate::dice::Dice;

const HEAD: &str = "PROGRAM p;
INTERFACE
extern inout int a<N37>, b<N37>;
extern out int total, top, kept, rounds;
intern int clock<3>;
CODE
import \"std/reduce.cgish\";
procedure blend(inout int v) { gather v: left<-1>, right<1>; v = 3 * v + left - right + 1; }
procedure half(inout int v) { gather v: next<1>; if (next > 0) v += next; }
procedure push(in int v, in int i, inout int all<n>) { all[(i + 5) % n] = all[i] + v; }
steps mix(inout int values<n>, out int result) {
intern int spare<n>;
forall (i < n / 2) spare[2 * i] = values[i];
forall (s in spare) sum(s, result);
if ((result & 3) == 0) return;
forall (v in values, s in spare) v += s + 1;
}
CONTROL
int ticks = 0;
";

/// Counts a round on the device. Every loop has it, and ends once `ticks` passes a limit.
const TICK: &str = "forall (c in clock) c += 1;\nforall (c in clock) maximum(c, ticks);\nrounds++;\n";

/// A condition that mostly fails, and depends on the device.
fn rare(dice: &Dice, counter: &str) -> String {
    let (mask, period) = (dice.pick(&[1, 3, 7, 15]), dice.between(2, 5));
    match dice.between(0, 4) {
        0 => format!("((total >> 3) & {mask}) == 1"),
        1 => format!("{counter} % {period} == 1 and ((top + {counter}) & {mask}) == 0"),
        2 => format!("{counter} == {} or (total ^ top) % 11 == 0", dice.between(3, 30)),
        3 => format!("{counter} > 2 ? ticks % {period} == 0 : false"),
        _ => format!("(a[{period}] & {mask}) == 0"),
    }
}

fn statement(dice: &Dice, counter: &str, depth: u32) -> String {
    let stream = dice.pick(&["a", "b"]);
    match dice.between(0, if depth < 2 { 17 } else { 14 }) {
        0 | 1 => format!("forall (v in {stream}) blend(v);\n"),
        2 => format!("forall (v in {stream}) half(v);\n"),
        3 => format!("forall (v in b) push(v, indexX(v), a);\nforall (v in a) v += {counter};\n"),
        4 | 5 => format!("forall (v in {stream}) sum(v, total);\n"),
        6 => format!("forall (v in {stream}) maximum(v, top);\n"),
        7 => "swap(a, b);\n".to_owned(),
        8 => format!("kept = kept * 3 + total;\nforall (v in {stream}) v ^= kept;\n"),
        9 => format!("top = {counter};\nforall (v in {stream}) v += top;\n"),
        10 => format!("mix({stream}, total);\n"),
        11 => dice.pick(&["sort(a, b);\n", "forall (k < ticks % 5) b[k] = b[k] + k;\n"]).to_owned(),
        12 | 13 => format!("if ({}) {};\n", rare(dice, counter), dice.pick(&["break", "break", "continue"])),
        14 => format!("if ({counter} % 7 == 6) print(total, {counter});\n"),
        15 | 16 => format!("if ({}) {{\n{}}}\n", rare(dice, counter), statement(dice, counter, depth + 1)),
        _ => repeated(dice, depth + 1),
    }
}

fn repeated(dice: &Dice, depth: u32) -> String {
    let counter = format!("i{depth}");
    let body: String = (0..dice.between(1, 5)).map(|_| statement(dice, &counter, depth)).collect();
    let (limit, most) = (dice.between(0, 40), dice.between(0, 30));
    let test = match dice.between(0, 2) {
        0 => format!("ticks < {limit}"),
        1 => format!("{counter} < {most} and ticks < {limit}"),
        _ => format!("{counter} < {most} and not ({})", rare(dice, &counter)),
    };
    let start = dice.pick(&["0", "0", "0", "total & 1"]);
    let text = match dice.between(0, 3) {
        0 => format!("for (; {test}; {counter}++) {{\n{TICK}{body}}}\n"),
        1 => format!("while ({test}) {{\n{counter}++;\n{TICK}{body}}}\n"),
        2 => format!("do {{\n{counter}++;\n{TICK}{body}}} while ({test});\n"),
        _ => format!("while (true) {{\n{counter}++;\n{TICK}if (not ({test})) break;\n{body}}}\n"),
    };
    format!("{{\nint {counter} = {start};\n{text}kept += {counter};\n}}\n")
}

fn program(dice: &Dice) -> String {
    let loops: String = (0..dice.between(1, 2)).map(|_| repeated(dice, 0)).collect();
    format!("{HEAD}{loops}forall (v in a) blend(v);\n")
}

#[test]
fn random_programs_agree() {
    super::check(program, &[]);
}

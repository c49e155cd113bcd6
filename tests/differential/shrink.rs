//! Makes a failing program shorter.

/// Drops lines, and whole blocks, for as long as what is left still `fails`.
pub(crate) fn shrink(text: &str, mut fails: impl FnMut(&str) -> bool) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    loop {
        let before = lines.len();
        for start in (0..before).rev() {
            let Some(length) = block_length(&lines[start..]) else { continue };
            let rest = [&lines[..start], &lines[start + length..]].concat();
            if fails(&rest.join("\n")) {
                lines = rest;
            }
        }
        if lines.len() == before {
            return lines.join("\n");
        }
    }
}

/// The number of lines up to where the first one's braces are closed, unless it closes a block itself.
fn block_length(lines: &[&str]) -> Option<usize> {
    let mut open = 0;
    for (i, line) in lines.iter().enumerate() {
        open = (open + line.matches('{').count()).checked_sub(line.matches('}').count())?;
        if open == 0 {
            return Some(i + 1);
        }
    }
    None
}

#[test]
fn only_the_fault_and_the_blocks_around_it_stay() {
    let text = "a;\nif (b) {\nc;\nfault;\n}\nelse {\nd;\n}";
    assert_eq!(shrink(text, |rest| rest.contains("fault")), "if (b) {\nfault;\n}");
}

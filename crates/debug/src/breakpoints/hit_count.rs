//! Which of a breakpoint's hits count.

/// A test on the number of a hit, from 1.
#[derive(Clone, Copy)]
pub(super) enum HitCount {
    /// From the first number to the second, both included.
    Between(u64, u64),
    Every(u64),
}

impl HitCount {
    /// Reads a text such as `5`, `>= 5` or `% 5`.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let usage = || format!("`{text}` is not a number, alone or after `==`, `>`, `>=`, `<`, `<=` or `%`");
        let (operator, digits) = text.split_at(text.find(|c: char| c.is_ascii_digit()).ok_or_else(usage)?);
        let number = u64::from(digits.parse::<u32>().map_err(|_| usage())?);
        let count = match operator.trim() {
            "" | "=" | "==" => Self::Between(number, number),
            ">" => Self::Between(number + 1, u64::MAX),
            ">=" => Self::Between(number, u64::MAX),
            "<" => Self::Between(1, number.saturating_sub(1)),
            "<=" => Self::Between(1, number),
            "%" => Self::Every(number),
            _ => return Err(usage()),
        };
        match count {
            Self::Between(_, 0) | Self::Every(0) => Err(format!("no hit meets `{text}`, since the first is number 1")),
            _ => Ok(count),
        }
    }

    /// Whether the hit with this number counts.
    pub(super) fn holds(self, hit: u64) -> bool {
        match self {
            Self::Between(first, last) => (first..=last).contains(&hit),
            Self::Every(period) => hit.is_multiple_of(period),
        }
    }

    /// Whether no hit after this one counts.
    pub(super) fn ends_with(self, hit: u64) -> bool {
        matches!(self, Self::Between(_, last) if hit >= last)
    }
}

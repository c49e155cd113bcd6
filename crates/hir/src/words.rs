//! Small helpers for the wording of messages.

use std::fmt::Display;

use crate::facts::Fault;
use crate::foreign::ForeignType;
use crate::{Code, limits};

/// `noun` after its indefinite article; backticks around it are looked through.
pub(crate) fn a(noun: impl Display) -> String {
    let noun = noun.to_string();
    let vowel = noun.trim_start_matches('`').starts_with(['a', 'e', 'i', 'o', 'A', 'E', 'I', 'O']);
    format!("{} {noun}", if vowel { "an" } else { "a" })
}

/// A type's name in backticks, after its article.
pub(crate) fn a_type(ty: impl Display) -> String {
    a(format_args!("`{ty}`"))
}

/// A number with its noun, in the plural where needed.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Names in backticks, with commas and a last "and". A long list is cut short.
pub fn list<T: Display>(names: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 8;
    let mut names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if names.len() > MOST {
        let more = names.split_off(MOST - 1).len();
        names.push(format!("{more} more"));
    }
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

/// The candidate that `name` is most likely a misspelling of; none if there are too many to try.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 64;
    let lower = name.to_lowercase();
    let allowed = name.len().min(LONGEST) / 3;
    let candidates = Some(candidates.into_iter()).filter(|all| all.size_hint().0 <= limits::CANDIDATES)?;
    let close = candidates.filter(|other| *other != name && other.len().abs_diff(name.len()) <= allowed);
    // One typo changes the set of a name's letters by two at most, which is much quicker to see than the distance.
    let letters = |name: &str| name.bytes().fold(0_u128, |set, letter| set | 1 << (letter.to_ascii_lowercase() % 128));
    let own = letters(name);
    let alike = |other: &str| (own ^ letters(other)).count_ones() as usize <= 2 * allowed;
    let scored = close.filter(|other| other.len() <= LONGEST && alike(other));
    let scored = scored.map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other));
    scored.filter(|(distance, _)| *distance <= allowed).min().map(|(_, other)| other)
}

impl Fault {
    /// Turns this into the fault of a `return` that has a value.
    pub(crate) fn explain_return(&mut self) {
        (self.code, self.message) = (Code::Syntax, "`return` takes no value".into());
        self.help("assign the result to an `out` parameter");
    }

    /// Offers the CGiS type for another language's, which is the primary text.
    pub(crate) fn respell_type(&mut self, ours: &ForeignType) -> &mut Self {
        let name = ours.ty.to_string();
        let help = match ours.ty.matrix_row() {
            Some(_) => format!("in CGiS, write `{name}`; it is built and indexed by rows, not by columns"),
            None => format!("in CGiS, write `{name}`"),
        };
        self.suggest(Some(&name)).help(help).first_fix_is_sure = ours.is_exact;
        self
    }

    /// Offers `name`, if there is one, in the place of the primary text. That is a guess.
    pub(crate) fn suggest(&mut self, name: Option<&str>) -> &mut Self {
        if let Some(name) = name {
            let place = self.primary.place.clone();
            self.help(format!("did you mean `{name}`?")).fix(format!("Change to `{name}`"), place, name);
        }
        self
    }
}

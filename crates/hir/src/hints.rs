//! The table of hints, and the rules for where each may stand.

use cgis_syntax::{TextRange, ast};

use crate::facts::{ConstructKind, Facts};
use crate::items::range_of;
use crate::words::{list, nearest};
use crate::{Code, Profile};

/// A hint's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HintKind {
    NoTextureReuse,
    ForceConversion,
    NoConversion,
    MaxCount,
    ForceInline,
    NeverInline,
    NoFbo,
}

impl HintKind {
    /// Every hint.
    pub const ALL: [Self; 7] = [
        Self::NoTextureReuse,
        Self::ForceConversion,
        Self::NoConversion,
        Self::MaxCount,
        Self::ForceInline,
        Self::NeverInline,
        Self::NoFbo,
    ];

    /// Its spelling.
    pub const fn name(self) -> &'static str {
        match self {
            Self::NoTextureReuse => "no_texture_reuse",
            Self::ForceConversion => "force_conversion",
            Self::NoConversion => "no_conversion",
            Self::MaxCount => "max_count",
            Self::ForceInline => "force_inline",
            Self::NeverInline => "never_inline",
            Self::NoFbo => "no_FBO",
        }
    }

    /// The hint of that name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// The manual's text.
    pub const fn doc(self) -> &'static str {
        match self {
            Self::NoTextureReuse => "Promises that no other program keeps data in the free channels of these packings.",
            Self::ForceConversion => "Computes this branch whatever the condition, and selects the results.",
            Self::NoConversion => "Keeps this branch a real jump.",
            Self::MaxCount => "States the most rounds that this loop runs.",
            Self::ForceInline => "Puts this procedure's body in the place of each call.",
            Self::NeverInline => "Keeps calls to this procedure as calls.",
            Self::NoFbo => "On a GPU of 2007, writes this kernel's results by a copy, not straight into the texture.",
        }
    }

    /// Whether it can apply to such a construct.
    pub const fn fits(self, construct: ConstructKind) -> bool {
        use ConstructKind::*;
        matches!(
            (self, construct),
            (Self::NoTextureReuse, Interface)
                | (Self::ForceConversion | Self::NoConversion, Then | Else)
                | (Self::MaxCount, Loop)
                | (Self::ForceInline | Self::NeverInline | Self::NoFbo, Procedure)
        )
    }

    /// Where it belongs, as the end of a sentence.
    pub const fn place(self) -> &'static str {
        match self {
            Self::NoTextureReuse => "by itself in INTERFACE",
            Self::ForceConversion | Self::NoConversion => "after `if (…)` or `else`",
            Self::MaxCount => "between a loop's head and its body",
            Self::ForceInline | Self::NeverInline | Self::NoFbo => "between a procedure's parameters and its body",
        }
    }

    /// Why `profile` cannot obey it, if it cannot.
    pub const fn obstacle(self, profile: Profile) -> Option<&'static str> {
        match (self, profile) {
            (Self::NoConversion, Profile::Nv30) => Some("has no branches"),
            (Self::NeverInline, Profile::Nv30) => Some("has no calls"),
            (Self::MaxCount, Profile::Nv30) => Some("has no loops"),
            (Self::NoFbo, Profile::Wgpu | Profile::Cpu) => Some("has no frame buffer objects"),
            _ => None,
        }
    }

    /// Whether the two answer one question, so that only one of them can be in force.
    const fn rivals(self, other: Self) -> bool {
        const fn question(kind: HintKind) -> u8 {
            match kind {
                HintKind::NoConversion => HintKind::ForceConversion as u8,
                HintKind::NeverInline => HintKind::ForceInline as u8,
                other => other as u8,
            }
        }
        question(self) == question(other)
    }
}

/// One valid entry of a `#HINT(…)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hint {
    pub kind: HintKind,
    pub profile: Option<Profile>,
    pub value: Option<u32>,
    pub range: TextRange,
}

impl Hint {
    /// Of one construct's `hints`, the one that decides for `profile` between `kind` and its opposite.
    pub fn in_force(hints: &[Self], kind: HintKind, profile: Profile) -> Option<&Self> {
        let find = |prefix| hints.iter().find(|hint| hint.profile == prefix && hint.kind.rivals(kind));
        find(Some(profile)).or_else(|| find(None))
    }
}

/// Checks the hints of one construct, or loose ones, and returns those that count.
pub(crate) fn check_hints(
    facts: &mut Facts,
    hints: impl IntoIterator<Item = ast::Hint>,
    construct: Option<ConstructKind>,
) -> Vec<Hint> {
    let mut valid: Vec<Hint> = Vec::new();
    for entry in hints.into_iter().flat_map(|hint| hint.entries()) {
        let Some(hint) = read(facts, &entry) else { continue };
        let name = hint.kind.name();
        if !construct.is_some_and(|construct| hint.kind.fits(construct)) {
            facts
                .report(Code::HintMisplaced, hint.range, format!("`{name}` has no effect here"))
                .help(format!("it belongs {}", hint.kind.place()));
            continue;
        }
        let clashes = |earlier: &&Hint| {
            earlier.profile == hint.profile
                && earlier.kind.rivals(hint.kind)
                && (earlier.kind, earlier.value) != (hint.kind, hint.value)
        };
        if let Some(earlier) = valid.iter().find(clashes) {
            let message = match (earlier.value, hint.value) {
                (Some(first), Some(second)) => format!("this loop is given two counts, {first} and {second}"),
                _ => format!("`{name}` contradicts `{}`", earlier.kind.name()),
            };
            let first = facts.site(earlier.range);
            facts
                .report(Code::HintConflict, hint.range, message)
                .also(first, "the other hint")
                .help("remove one, or give each the prefix of a different profile");
            continue;
        }
        if let Some((profile, why)) = hint.profile.and_then(|profile| Some((profile, hint.kind.obstacle(profile)?))) {
            facts
                .report(Code::HintIneffective, hint.range, format!("{profile} {why}, so it cannot obey `{name}`"))
                .help("remove the hint, or change its prefix");
        }
        if !valid.iter().any(|earlier| (earlier.kind, earlier.profile) == (hint.kind, hint.profile)) {
            valid.push(hint);
        }
    }
    valid
}

/// The hint that `entry` spells, if its names and its number are right.
fn read(facts: &mut Facts, entry: &ast::HintEntry) -> Option<Hint> {
    let (word, range) = (entry.name()?, range_of(entry));
    let Some(kind) = HintKind::from_name(word.text()) else {
        let names = HintKind::ALL.map(HintKind::name);
        facts
            .report(Code::HintUnknown, word.text_range(), format!("there is no hint `{}`", word.text()))
            .help(format!("the hints are {}", list(names)))
            .suggest(nearest(word.text(), names));
        return None;
    };
    let mut profile = None;
    if let Some(prefix) = entry.profile() {
        profile = Profile::from_name(prefix.text());
        if profile.is_none() {
            let names = Profile::ALL.map(Profile::name);
            facts
                .report(Code::HintUnknown, prefix.text_range(), format!("there is no profile `{}`", prefix.text()))
                .help(format!("the profiles are {}", list(names)))
                .suggest(nearest(prefix.text(), names));
            return None;
        }
    }
    let number = entry.value();
    let value = number.as_ref().and_then(|number| number.text().parse::<i32>().ok()).map(i32::cast_unsigned);
    let (code, message) = match (kind, number, value) {
        (HintKind::MaxCount, None, _) => (Code::HintValue, "`max_count` needs a number, as in `max_count=64`".into()),
        (HintKind::MaxCount, _, Some(0)) => (Code::HintValue, "`max_count` is at least 1".into()),
        (HintKind::MaxCount, _, None) => (Code::BadLiteral, "this count does not fit an `int`".into()),
        (HintKind::MaxCount, ..) | (_, None, _) => return Some(Hint { kind, profile, value, range }),
        _ => (Code::HintValue, format!("`{}` takes no number", kind.name())),
    };
    facts.report(code, range, message);
    None
}

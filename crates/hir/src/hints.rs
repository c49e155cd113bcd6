//! The table of hints, and the rules for where each may stand.

use cgis_ir::Tunable;
use cgis_syntax::{TextRange, ast};

use crate::extensions::Extension;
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
    /// Sets one number of a schedule.
    Schedule(Tunable),
    NoTiles,
    NoPrivateBins,
}

impl HintKind {
    /// Every hint.
    pub const ALL: [Self; 15] = [
        Self::NoTextureReuse,
        Self::ForceConversion,
        Self::NoConversion,
        Self::MaxCount,
        Self::ForceInline,
        Self::NeverInline,
        Self::NoFbo,
        Self::Schedule(Tunable::Threads),
        Self::Schedule(Tunable::PerThread),
        Self::Schedule(Tunable::Tile),
        Self::NoTiles,
        Self::Schedule(Tunable::PrivateBins),
        Self::NoPrivateBins,
        Self::Schedule(Tunable::ShareLoop),
        Self::Schedule(Tunable::Sweeps),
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
            Self::Schedule(tunable) => tunable.name(),
            Self::NoTiles => Tunable::Tile.name_of_zero().expect("tiles can be turned off"),
            Self::NoPrivateBins => Tunable::PrivateBins.name_of_zero().expect("private bins can be turned off"),
        }
    }

    /// The tunable that it sets, if it is a schedule hint.
    pub const fn tunable(self) -> Option<Tunable> {
        match self {
            Self::Schedule(tunable) => Some(tunable),
            Self::NoTiles => Some(Tunable::Tile),
            Self::NoPrivateBins => Some(Tunable::PrivateBins),
            _ => None,
        }
    }

    /// A common value of its number, if it takes one.
    pub const fn example(self) -> Option<u32> {
        match self {
            Self::MaxCount => Some(64),
            Self::Schedule(Tunable::Threads) => Some(128),
            Self::Schedule(Tunable::Tile | Tunable::ShareLoop) => Some(32),
            Self::Schedule(Tunable::PerThread | Tunable::PrivateBins | Tunable::Sweeps) => Some(4),
            _ => None,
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
            Self::MaxCount => "States the most iterations that this loop runs.",
            Self::ForceInline => "Puts this procedure's body in the place of each call.",
            Self::NeverInline => "Keeps calls to this procedure as calls.",
            Self::NoFbo => "On a GPU of 2007, writes this kernel's results by a copy, not straight into the texture.",
            Self::Schedule(Tunable::Threads) => "Sets the number of threads in a workgroup.",
            Self::Schedule(Tunable::PerThread) => "Sets how many positions each thread takes at a time.",
            Self::Schedule(Tunable::Tile) => {
                "Lets neighbouring positions share what they load, in tiles of this side or length."
            }
            Self::NoTiles => "Lets each position load for itself, without tiles.",
            Self::Schedule(Tunable::PrivateBins) => {
                "Combines stores in so many copies of their target in workgroup memory, and merges those at the end."
            }
            Self::NoPrivateBins => "Combines each store straight into its target.",
            Self::Schedule(Tunable::ShareLoop) => {
                "Divides the loop of one position among so many threads; 1 keeps it whole."
            }
            Self::Schedule(Tunable::Sweeps) => "Does so many executions of a repeated call in one launch.",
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
                | (Self::Schedule(_) | Self::NoTiles | Self::NoPrivateBins, Forall | Procedure)
        )
    }

    /// Where it belongs, as the end of a sentence.
    pub const fn place(self) -> &'static str {
        match self {
            Self::NoTextureReuse => "by itself in INTERFACE",
            Self::ForceConversion | Self::NoConversion => "after `if (…)` or `else`",
            Self::MaxCount => "between a loop's head and its body",
            Self::ForceInline | Self::NeverInline | Self::NoFbo => "between a procedure's parameters and its body",
            Self::Schedule(_) | Self::NoTiles | Self::NoPrivateBins => {
                "between a `forall`'s header and its body, or before the body of a procedure that a `forall` calls"
            }
        }
    }

    /// Why `profile` cannot obey it, if it cannot.
    pub const fn obstacle(self, profile: Profile) -> Option<&'static str> {
        match (self, profile) {
            (Self::NoConversion, Profile::Nv30) => Some("has no branches"),
            (Self::NeverInline, Profile::Nv30) => Some("has no calls"),
            (Self::MaxCount, Profile::Nv30) => Some("has no loops"),
            (Self::NoFbo, Profile::Wgpu | Profile::Cpu) => Some("has no frame buffer objects"),
            (_, Profile::Cpu | Profile::Nv30 | Profile::Nv40 | Profile::G80) if self.tunable().is_some() => {
                Some("has no workgroups")
            }
            _ => None,
        }
    }

    /// Whether the two answer one question, so that only one of them can be in force.
    fn conflicts_with(self, other: Self) -> bool {
        let question = |kind: Self| match kind {
            Self::NoConversion => Self::ForceConversion,
            Self::NeverInline => Self::ForceInline,
            other => other.tunable().map_or(other, Self::Schedule),
        };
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
        let find = |prefix| hints.iter().find(|hint| hint.profile == prefix && hint.kind.conflicts_with(kind));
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
                && earlier.kind.conflicts_with(hint.kind)
                && (earlier.kind, earlier.value) != (hint.kind, hint.value)
        };
        if let Some(earlier) = valid.iter().find(clashes) {
            let message = match (earlier.value, hint.value) {
                (Some(first), Some(second)) if hint.kind == HintKind::MaxCount => {
                    format!("this loop is given two counts, {first} and {second}")
                }
                (Some(first), Some(second)) => format!("`{name}` is given two values, {first} and {second}"),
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
        if hint.kind.tunable().is_some() {
            facts.extensions.push((hint.range, Extension::ScheduleHint));
        }
        if !valid.iter().any(|earlier| (earlier.kind, earlier.profile) == (hint.kind, hint.profile)) {
            valid.push(hint);
        }
    }
    valid
}

/// The hint that `entry` spells, if its names and its number are right.
fn read(facts: &mut Facts, entry: &ast::HintEntry) -> Option<Hint> {
    let word = entry.name()?;
    let range = range_of(entry);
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
    let name = kind.name();
    let (code, message) = match (kind.example(), number, value) {
        (Some(example), None, _) => (Code::HintValue, format!("`{name}` needs a number, as in `{name}={example}`")),
        (Some(_), _, Some(0)) => match kind.tunable().and_then(Tunable::name_of_zero) {
            Some(none) => (Code::HintValue, format!("`{name}` is at least 1; for none, write `{none}`")),
            None => (Code::HintValue, format!("`{name}` is at least 1")),
        },
        (Some(_), _, None) => (Code::BadLiteral, "this count does not fit an `int`".into()),
        (Some(_), ..) | (None, None, _) => return Some(Hint { kind, profile, value, range }),
        (None, Some(_), _) => (Code::HintValue, format!("`{name}` takes no number")),
    };
    facts.report(code, range, message);
    None
}

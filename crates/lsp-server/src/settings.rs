//! What the user can set.

use std::time::Duration;

use cgis_driver::Backend;
use cgis_ide::{Options, Profile};
use cgis_run::{DEFAULT_TIMEOUT, Repeat, RunOptions};
use serde_json::Value;

/// The configuration section.
pub(crate) const SECTION: &str = "cgis";

/// The longest time-out, in seconds.
const MAX_TIMEOUT: f64 = 1e6;

/// The settings in force.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Settings {
    pub(crate) backend: Backend,
    pub(crate) device: Option<String>,
    pub(crate) profile: Profile,
    pub(crate) strict: bool,
    pub(crate) fuse: bool,
    pub(crate) timeout: Duration,
    pub(crate) inlay_hints: InlayHints,
}

/// Which kinds of inlay hint are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct InlayHints {
    pub(crate) types: bool,
    pub(crate) flows: bool,
    pub(crate) conversions: bool,
    pub(crate) times: bool,
    pub(crate) packing: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            backend: Backend::Auto,
            device: None,
            profile: Profile::Wgpu,
            strict: false,
            fuse: false,
            timeout: DEFAULT_TIMEOUT,
            inlay_hints: InlayHints { types: true, flows: true, conversions: true, times: true, packing: false },
        }
    }
}

impl Settings {
    /// Takes what `given` sets, directly or under [`SECTION`]. Returns a complaint for each value that it cannot use.
    pub(crate) fn overlay(&mut self, given: &Value) -> Vec<String> {
        self.overlay_group("", given.get(SECTION).unwrap_or(given))
    }

    /// Takes the entries of an object, whose names go on from `prefix`.
    fn overlay_group(&mut self, prefix: &str, group: &Value) -> Vec<String> {
        let mut complaints = Vec::new();
        for (name, value) in group.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let name = format!("{prefix}{name}");
            if name == "inlayHints" && value.is_object() {
                complaints.extend(self.overlay_group("inlayHints.", value));
            } else if let Err(wanted) = self.set(&name, value) {
                complaints.push(format!("The setting `{SECTION}.{name}` must be {wanted}, so {value} is ignored."));
            }
        }
        complaints
    }

    /// The error says what the value should be. An unknown name may be an editor extension's, and is no error.
    fn set(&mut self, name: &str, value: &Value) -> Result<(), String> {
        let switch = || value.as_bool().ok_or("true or false");
        match name {
            "backend" => self.backend = value.as_str().and_then(Backend::from_name).ok_or(one_of(&Backend::NAMES))?,
            "device" => {
                let text = value.as_str().ok_or("a part of a device's name")?;
                self.device = (!text.is_empty()).then(|| text.to_owned());
            }
            "profile" => self.profile = profile_named(value.as_str().unwrap_or_default())?,
            "strict" => self.strict = switch()?,
            "fuse" => self.fuse = switch()?,
            "inlayHints" => return Err("an object with `types`, `flows`, `conversions`, `times` or `packing`".into()),
            "inlayHints.types" => self.inlay_hints.types = switch()?,
            "inlayHints.flows" => self.inlay_hints.flows = switch()?,
            "inlayHints.conversions" => self.inlay_hints.conversions = switch()?,
            "inlayHints.times" => self.inlay_hints.times = switch()?,
            "inlayHints.packing" => self.inlay_hints.packing = switch()?,
            "timeout" => {
                let seconds = value.as_f64().filter(|&seconds| seconds > 0.0).ok_or("a number of seconds above 0")?;
                self.timeout = Duration::from_secs_f64(seconds.min(MAX_TIMEOUT));
            }
            _ => {}
        }
        Ok(())
    }

    /// How programs are checked.
    pub(crate) fn checking(&self) -> Options {
        Options { profile: self.profile, strict: self.strict }
    }

    /// How programs are run.
    pub(crate) fn running(&self) -> RunOptions {
        RunOptions {
            backend: self.backend,
            device: self.device.clone(),
            timeout: Some(self.timeout),
            fuse: self.fuse,
            repeat: Repeat::Auto,
            explain: true,
            ..RunOptions::default()
        }
    }
}

/// The profile of that name. The error says what the name should be.
pub(crate) fn profile_named(name: &str) -> Result<Profile, String> {
    let profile = Profile::from_name(name).filter(|profile| Profile::CHECKABLE.contains(profile));
    profile.ok_or_else(|| one_of(&Profile::CHECKABLE.map(Profile::name)))
}

fn one_of(names: &[&str]) -> String {
    format!("one of {}", names.join(", "))
}

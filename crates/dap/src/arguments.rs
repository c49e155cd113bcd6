//! The arguments of `launch`.
//!
//! Each may also come as text, because the templates of some editors can give nothing else. An empty text stands for an
//! argument that was left out, as by a prompt without an answer.

use std::path::{Path, PathBuf};

use cgis_debug::StopOnEntry;
use cgis_run::Overrides;
use serde_json::Value;

/// The most dimensions that a stream has.
const MAX_AXES: usize = 3;

/// What a client asks to be launched.
pub(crate) struct Launch {
    pub(crate) program: PathBuf,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) run: Option<String>,
    set: Vec<(String, Setting)>,
    pub(crate) element: Option<Vec<u32>>,
    pub(crate) step: Option<u32>,
    /// Whether that step was seen in a play.
    pub(crate) played: bool,
    pub(crate) stop_on_entry: StopOnEntry,
    pub(crate) no_debug: bool,
}

/// The value that `set` gives to a name.
enum Setting {
    Expression(String),
    /// JSON has one kind of list where CGiS has two, so the innermost lists are spelled in both ways.
    List {
        of_vectors: String,
        of_arrays: String,
    },
}

impl Launch {
    pub(crate) fn read(arguments: &Value) -> Result<Self, String> {
        let path = |name| read(arguments, name, "a path", |value| value.as_str().map(PathBuf::from));
        let switch = |name| read(arguments, name, "true or false", flag).map(Option::unwrap_or_default);
        Ok(Self {
            program: path("program")?.ok_or("`program` is missing; give the path of a .cgis file")?,
            cwd: path("cwd")?,
            run: read(arguments, "run", "the name of a run", text)?,
            set: settings(&arguments["set"])?,
            element: read(arguments, "element", "a position, such as [7] or [3, 4]", position)?,
            step: read(arguments, "step", "a whole number from 1", step)?,
            played: switch("played")?,
            stop_on_entry: read(arguments, "stopOnEntry", "true, false or \"auto\"", stop_on_entry)?
                .unwrap_or_default(),
            no_debug: switch("noDebug")?,
        })
    }

    /// `set` as the flags that say the same.
    pub(crate) fn overrides(&self) -> Overrides {
        let sets = self.set.iter().map(|(name, setting)| match setting {
            Setting::Expression(expression) => format!("{name}={expression}"),
            Setting::List { of_vectors, of_arrays } => {
                let set = format!("{name}={of_arrays}");
                if compiles(&self.program, self.run.as_deref(), &set) { set } else { format!("{name}={of_vectors}") }
            }
        });
        Overrides { sets: sets.collect(), ..Overrides::default() }
    }
}

fn compiles(program: &Path, run: Option<&str>, set: &str) -> bool {
    let overrides = Overrides { sets: vec![set.into()], ..Overrides::default() };
    cgis_run::compile(program, run, &overrides).runnable.is_some()
}

fn is_left_out(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// The argument with this name. `wanted` says what `parse` accepts.
fn read<T>(
    arguments: &Value,
    name: &str,
    wanted: &str,
    parse: impl Fn(&Value) -> Option<T>,
) -> Result<Option<T>, String> {
    let value = &arguments[name];
    if is_left_out(value) {
        return Ok(None);
    }
    parse(value).map(Some).ok_or_else(|| format!("`{name}` must be {wanted}, but is {value}"))
}

/// A string, a number or a boolean, as text.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

fn flag(value: &Value) -> Option<bool> {
    text(value)?.trim().parse().ok()
}

fn stop_on_entry(value: &Value) -> Option<StopOnEntry> {
    if value == "auto" {
        return Some(StopOnEntry::WithoutBreakpoints);
    }
    flag(value).map(|stops| if stops { StopOnEntry::Always } else { StopOnEntry::Never })
}

fn step(value: &Value) -> Option<u32> {
    text(value)?.trim().parse().ok().filter(|&step| step > 0)
}

/// A list of indices, one index, or a text such as `3, 4` or `[3, 4]`.
fn position(value: &Value) -> Option<Vec<u32>> {
    let spelled = match value {
        Value::Array(indices) => indices.iter().map(text).collect::<Option<Vec<_>>>()?.join(" "),
        _ => text(value)?,
    };
    let indices = spelled.split(|c: char| c.is_whitespace() || "[,]".contains(c)).filter(|index| !index.is_empty());
    let position: Vec<u32> = indices.map(|index| index.parse().ok()).collect::<Option<_>>()?;
    (1..=MAX_AXES).contains(&position.len()).then_some(position)
}

/// `set` is an object, or else one or more texts of the form `NAME=VALUE`.
fn settings(set: &Value) -> Result<Vec<(String, Setting)>, String> {
    let mut found = Vec::new();
    let texts = match set {
        Value::Object(values) => {
            values.iter().try_for_each(|(name, value)| add_setting(&mut found, name.clone(), value))?;
            return Ok(found);
        }
        Value::Array(texts) => texts.as_slice(),
        _ => std::slice::from_ref(set),
    };
    for text in texts.iter().filter(|text| !is_left_out(text)) {
        let (name, expression) = (text.as_str().and_then(|text| text.split_once('=')))
            .ok_or_else(|| format!("`set` must give names with values, as in {{\"N\": 64}}, but has {text}"))?;
        found.push((name.into(), Setting::Expression(expression.into())));
    }
    Ok(found)
}

/// An object sets the fields of a struct, each by itself.
fn add_setting(found: &mut Vec<(String, Setting)>, name: String, value: &Value) -> Result<(), String> {
    let setting = match value {
        Value::Object(fields) => {
            return fields.iter().try_for_each(|(field, value)| add_setting(found, format!("{name}.{field}"), value));
        }
        Value::Array(_) => (spell(value, ['[', ']']).zip(spell(value, ['{', '}'])))
            .map(|(of_vectors, of_arrays)| Setting::List { of_vectors, of_arrays }),
        _ => text(value).map(Setting::Expression),
    };
    let setting = setting
        .ok_or_else(|| format!("`set` cannot give `{name}` the value {value}; write it in CGiS, as a string"))?;
    found.push((name, setting));
    Ok(())
}

/// A value in CGiS, with its innermost lists in these brackets.
fn spell(value: &Value, innermost: [char; 2]) -> Option<String> {
    let Value::Array(items) = value else { return text(value) };
    let [open, close] = if items.iter().any(Value::is_array) { ['{', '}'] } else { innermost };
    let items: Vec<String> = items.iter().map(|item| spell(item, innermost)).collect::<Option<_>>()?;
    Some(format!("{open}{}{close}", items.join(", ")))
}

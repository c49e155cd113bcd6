//! Reading JSON data strictly, with the place of each fault.
//!
//! Values stay slices of the text until their type is known. So each has a place, and a number is rounded only once.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use cgis_driver::Code;
use cgis_driver::array::Datum;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::target;
use cgis_driver::wording::{counted, listed};
use cgis_ir::{Base, Program, Target, Type};
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::number::Number;
use super::values::Values;
use super::{DataFile, decode};

/// What the arrays along each axis are made of.
const PARTS: [&str; 3] = ["element", "row", "plane"];

/// What Python writes for floats that JSON has no numbers for, each with a number of its length.
const BARE_WORDS: [(&str, &str); 2] = [("NaN", "0.0"), ("Infinity", "0.000000")];

/// Reads a file that holds the value of `target` alone.
pub(super) fn read_one(DataFile { path, program, target }: DataFile, bytes: &[u8]) -> Fallible<Datum> {
    let document = Document::new(path, bytes, program);
    let root = document.root()?;
    Ok(Datum { place: document.place(root), ..document.datum(root, target)? })
}

/// Reads a file of named values.
pub(super) fn read_all(path: &Path, bytes: &[u8], program: &Program) -> Fallible<Vec<Datum>> {
    let document = Document::new(path, bytes, program);
    let root = document.root()?;
    let Some(entries) = entries(root) else {
        let message = format!("expected an object of sizes and data by name, found {}", describe(root));
        return Err(document.fault(root, message).into());
    };
    let names = super::Names::of(program);
    let mut data = Vec::new();
    for Entry { name, key, value } in entries {
        let target = names.target(&name, || document.place(key), &data)?;
        data.push(Datum { place: document.place(key), ..document.datum(value, &target)? });
    }
    Ok(data)
}

/// A file being read. Its methods take values as slices of `text`.
struct Document<'a> {
    path: &'a Path,
    written: Arc<str>,
    /// The same, with a number of the same length in the place of each of [`BARE_WORDS`].
    text: Arc<str>,
    program: &'a Program,
}

/// A value that is not of its type.
struct Mismatch<'a> {
    value: &'a str,
    code: Code,
    problem: String,
    /// The way from the target to the value, such as `[3].mass`.
    path: String,
    /// The first row or plane, if this one differs from it.
    model: Option<&'a str>,
}

/// `text` as JSON, if that takes replacing any of [`BARE_WORDS`].
fn without_bare_words(text: &str) -> Option<String> {
    let mut json = None::<String>;
    let mut in_string = false;
    let mut is_escaped = false;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = in_string,
            b'"' => in_string = !in_string,
            b'N' | b'I' if !in_string => {
                if let Some((word, number)) = BARE_WORDS.iter().find(|(word, _)| text[at..].starts_with(word)) {
                    json.get_or_insert_with(|| text.into()).replace_range(at..at + word.len(), number);
                }
            }
            _ => {}
        }
    }
    json
}

impl<'a> Document<'a> {
    fn new(path: &'a Path, bytes: &[u8], program: &'a Program) -> Self {
        let written: Arc<str> = decode(bytes).into();
        let text = without_bare_words(&written).map_or_else(|| written.clone(), Arc::from);
        Self { path, written, text, program }
    }

    /// The whole value, if the text is JSON.
    fn root(&self) -> Fallible<&str> {
        serde_json::from_str::<&RawValue>(&self.text).map(RawValue::get).map_err(|error| {
            let line: usize = self.text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let (before, rest) =
                self.text.split_at(self.text.floor_char_boundary(line + error.column().saturating_sub(1)));
            let problem = error.to_string();
            let problem = match problem.split(" at line ").next().unwrap_or_default() {
                _ if self.text.trim().is_empty() => "it is empty",
                _ if error.is_eof() => "it ends too early",
                _ if rest.starts_with(['/', '#']) => "JSON has no comments",
                _ if rest.starts_with('`') => "it has a Markdown fence",
                _ if rest.starts_with('\'') => "strings take double quotes",
                _ if rest.starts_with([']', '}']) && before.trim_end().ends_with(',') => "a comma must not come last",
                problem => problem,
            };
            let message = format!("`{}` is not valid JSON: {problem}", self.path.display());
            self.fault(&rest[..rest.ceil_char_boundary(1)], message).into()
        })
    }

    /// Reads `value` as the data of `target`.
    fn datum(&self, value: &str, target: &Target) -> Fallible<Datum> {
        let file = DataFile { path: self.path, program: self.program, target };
        let mut reader = Reader { document: self, element: file.ty(), models: [None; 3], values: Values::new(file, 0) };
        if let Err(Mismatch { value, code, problem, path, model }) = reader.nested(value, file.dimensions()) {
            let name = target::name(self.program, target);
            let mut fault = Diagnostic::error(code, self.place(value), format!("`{name}{path}` {problem}"));
            if let Some(model) = model {
                fault = fault.labelled("this one differs").also(self.place(model), "from this one");
            } else {
                let declaration = Place::declaration(self.program, target);
                fault = fault.also(declaration, "declared here");
            }
            return Err(fault.into());
        }
        let shape = reader.models.iter().flatten().map(|(count, _)| *count as u32).collect();
        Ok(reader.values.finish(shape))
    }

    fn range(&self, value: &str) -> Range<usize> {
        let start = value.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + value.len()
    }

    fn place(&self, value: &str) -> Place {
        let Range { start, end } = self.range(value);
        Place::in_text(self.path, &self.written, [start as u32, end as u32])
    }

    fn fault(&self, value: &str, message: String) -> Diagnostic {
        Diagnostic::error(Code::BadData, self.place(value), message)
    }
}

/// Collects the components of one target.
struct Reader<'a> {
    document: &'a Document<'a>,
    element: &'a Type,
    /// For each axis, the first array along it, with its length.
    models: [Option<(usize, &'a str)>; 3],
    values: Values<'a>,
}

impl<'a> Reader<'a> {
    /// Reads arrays nested `dimensions` deep.
    fn nested(&mut self, value: &'a str, dimensions: usize) -> Result<(), Mismatch<'a>> {
        let Some(axis) = dimensions.checked_sub(1) else { return self.value(value, self.element) };
        let part = PARTS[axis];
        let parts = items(value).ok_or_else(|| Mismatch::expected(value, &format!("an array of {part}s")))?;
        let (count, model) = *self.models[axis].get_or_insert((parts.len(), value));
        if parts.len() != count {
            let problem = format!("has {}, but the first {} has {count}", counted(parts.len(), part), PARTS[axis + 1]);
            return Err(Mismatch { code: Code::SizeMismatch, model: Some(model), ..Mismatch::new(value, problem) });
        }
        if parts.is_empty() {
            let problem = format!("has no {part}s, but a size is at least 1");
            return Err(Mismatch { code: Code::SizeMismatch, ..Mismatch::new(value, problem) });
        }
        let mut parts = parts.into_iter().enumerate();
        parts.try_for_each(|(index, part)| self.nested(part.get(), axis).map_err(|mismatch| mismatch.at_index(index)))
    }

    fn value(&mut self, value: &'a str, ty: &Type) -> Result<(), Mismatch<'a>> {
        let inner = match ty {
            Type::Vector(vector) if vector.width == 1 => return self.component(value),
            Type::Vector(vector) => &vector.base.times(1).into(),
            Type::Matrix(items) | Type::Array(items) => &items.ty,
            Type::Struct(_) => return self.fields(value, ty),
        };
        let parts = items(value).filter(|parts| parts.len() == ty.indices() as usize);
        let expected = || Mismatch::expected(value, &format!("a `{ty}`, an array of {}", ty.indices()));
        let mut parts = parts.ok_or_else(expected)?.into_iter().enumerate();
        parts.try_for_each(|(index, part)| self.value(part.get(), inner).map_err(|mismatch| mismatch.at_index(index)))
    }

    fn component(&mut self, value: &'a str) -> Result<(), Mismatch<'a>> {
        let base = self.values.base();
        let written = &self.document.written[self.document.range(value)];
        let number = number(written, base).map_err(|mismatch| Mismatch { value, ..mismatch })?;
        if self.values.push(number, || self.document.place(value)) {
            return Ok(());
        }
        Err(Mismatch::new(value, format!("is {}, which does not fit `{}`", describe(written), base.name())))
    }

    fn fields(&mut self, value: &'a str, ty: &Type) -> Result<(), Mismatch<'a>> {
        let names = || listed(ty.fields().iter().map(|field| &field.name).collect::<Vec<_>>());
        let entries =
            entries(value).ok_or_else(|| Mismatch::expected(value, &format!("an object with {}", names())))?;
        for (index, Entry { name, key, .. }) in entries.iter().enumerate() {
            if !ty.fields().iter().any(|field| field.name == name) {
                return Err(Mismatch::new(key, format!("has no field `{name}`; a `{ty}` has {}", names())));
            }
            if entries[..index].iter().any(|earlier| earlier.name == *name) {
                return Err(Mismatch::new(key, format!("gives the field `{name}` twice")));
            }
        }
        for field in ty.fields() {
            let entry = entries.iter().find(|entry| entry.name == field.name);
            let entry = entry.ok_or_else(|| Mismatch::new(value, format!("lacks the field `{}`", field.name)))?;
            self.value(entry.value, &field.ty).map_err(|mismatch| mismatch.under(&format!(".{}", field.name)))?;
        }
        Ok(())
    }
}

/// The number for a component of type `base`, if the value is of the right kind.
fn number(value: &str, base: Base) -> Result<Number, Mismatch<'_>> {
    let is_number = value.starts_with(|c: char| c == '-' || c.is_ascii_digit());
    let parsed = || if is_number { Number::parse(value, base) } else { None };
    match (base, value) {
        (Base::Bool, "true" | "false") => Ok(Number::Whole((value == "true").into())),
        (Base::Bool, _) => Err(Mismatch::expected(value, "`true` or `false`")),
        (Base::Float | Base::Double, r#""NaN""# | "NaN") => Ok(Number::Single(f32::NAN)),
        (Base::Float | Base::Double, r#""inf""# | "Infinity") => Ok(Number::Single(f32::INFINITY)),
        (Base::Float | Base::Double, r#""-inf""# | "-Infinity") => Ok(Number::Single(f32::NEG_INFINITY)),
        (Base::Float | Base::Double, _) => parsed().ok_or_else(|| Mismatch::expected(value, "a number")),
        (Base::Int | Base::Uint | Base::Long | Base::Ulong, _) => {
            parsed().filter(|number| number.is_whole()).ok_or_else(|| Mismatch::expected(value, "a whole number"))
        }
    }
}

impl<'a> Mismatch<'a> {
    fn new(value: &'a str, problem: String) -> Self {
        Self { value, code: Code::BadData, problem, path: String::new(), model: None }
    }

    fn expected(value: &'a str, wanted: &str) -> Self {
        Self::new(value, format!("should be {wanted}, but is {}", describe(value)))
    }

    fn at_index(self, index: usize) -> Self {
        self.under(&format!("[{index}]"))
    }

    fn under(mut self, step: &str) -> Self {
        self.path.insert_str(0, step);
        self
    }
}

/// A value as a message names it.
fn describe(value: &str) -> String {
    /// The longest value that is quoted.
    const MAX_QUOTED: usize = 40;
    match (items(value), value.as_bytes()) {
        (Some(parts), _) => format!("an array of {}", parts.len()),
        (_, [b'{', ..]) => "an object".into(),
        (_, [b'"', ..]) if value.len() <= MAX_QUOTED => format!("the string {value}"),
        (_, [b'"', ..]) => "a string".into(),
        _ if value.len() <= MAX_QUOTED => value.into(),
        _ => "a very long number".into(),
    }
}

/// The parts of an array.
fn items(value: &str) -> Option<Vec<&RawValue>> {
    serde_json::from_str(value).ok()
}

/// One member of an object.
struct Entry<'a> {
    name: String,
    /// The name as it is written.
    key: &'a str,
    value: &'a str,
}

/// The members of an object, in order, repeated names included.
fn entries(value: &str) -> Option<Vec<Entry<'_>>> {
    struct Members;

    impl<'a> Visitor<'a> for Members {
        type Value = Vec<Entry<'a>>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut entries = Vec::new();
            while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                let (key, value) = (key.get(), value.get());
                entries.push(Entry { name: serde_json::from_str(key).unwrap_or_else(|_| key.into()), key, value });
            }
            Ok(entries)
        }
    }

    serde_json::Deserializer::from_str(value).deserialize_map(Members).ok()
}

//! Compares JSON values whose floats may be a little off.

use serde_json::Value;

/// Describes the first part of `expected`, whose name is `path`, that `got` does not have.
///
/// An object may have more keys than expected. Integers are exact, and a float may be off by `tolerance`, either
/// absolutely or relative to its size.
pub(crate) fn difference(path: &str, expected: &Value, got: &Value, tolerance: f64) -> Option<String> {
    let is_same = match (expected, got) {
        (Value::Object(fields), Value::Object(_)) => {
            let mut fields = fields.iter();
            return fields.find_map(|(key, value)| difference(&format!("{path}.{key}"), value, &got[key], tolerance));
        }
        (Value::Array(expected), Value::Array(got)) if expected.len() == got.len() => {
            let mut pairs = expected.iter().zip(got).enumerate();
            return pairs.find_map(|(i, (a, b))| difference(&format!("{path}[{i}]"), a, b, tolerance));
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            let tolerance = if a.is_f64() { tolerance } else { 0.0 };
            let (a, b) = (a.as_f64().unwrap(), b.as_f64().unwrap());
            (a - b).abs() <= tolerance * a.abs().max(b.abs()).max(1.0)
        }
        _ => expected == got,
    };
    if is_same { None } else { Some(format!("{path} is {:.80}, not {:.80}", got.to_string(), expected.to_string())) }
}

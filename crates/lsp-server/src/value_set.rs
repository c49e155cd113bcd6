//! The values of an enumeration that an editor has declared, among those that the server would like to send.

use serde::Serialize;
use serde_json::Value;

/// A subset of a fixed list of at most 32 values.
#[derive(Debug)]
pub(crate) struct ValueSet<T: 'static> {
    known: &'static [T],
    /// One bit for each of `known`.
    members: u32,
}

// Deriving these would ask the same of `T`.
impl<T> Copy for ValueSet<T> {}

impl<T> Clone for ValueSet<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: PartialEq + Serialize> ValueSet<T> {
    /// Those of `known` that the editor's list has. Without a list, they are the `implied` ones.
    pub(crate) fn new(list: Option<&Value>, known: &'static [T], implied: &[T]) -> Self {
        let is_member = |value: &T| match list.and_then(Value::as_array) {
            Some(list) => serde_json::to_value(value).is_ok_and(|value| list.contains(&value)),
            None => implied.contains(value),
        };
        let members = known.iter().enumerate().map(|(bit, value)| u32::from(is_member(value)) << bit).sum();
        Self { known, members }
    }

    /// The members, in the order of the fixed list.
    pub(crate) fn iter(self) -> impl Iterator<Item = &'static T> {
        self.known.iter().enumerate().filter(move |(bit, _)| self.members & (1 << bit) != 0).map(|(_, value)| value)
    }

    /// Whether the editor takes this value.
    pub(crate) fn contains(self, value: &T) -> bool {
        self.iter().any(|member| member == value)
    }
}

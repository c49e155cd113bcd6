//! Identifiers that C and C++ accept, whatever the program calls things.

use std::collections::HashSet;

/// The lower-case keywords of C and C++, and the macros of compilers and common headers that take no arguments.
const RESERVED: &str = "\
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield \
    compl complex concept const const_cast consteval constexpr constinit continue contract_assert decltype default \
    delete do double dynamic_cast else enum environ errno explicit export extern false far float for fortran friend \
    goto h_addr h_errno i386 if imaginary inline int interface linux long math_errhandling mc68000 mips mutable \
    namespace near new noexcept noreturn not not_eq nullptr operator or or_eq pascal pixel powerpc private protected \
    public register reinterpret_cast requires restrict return short signed sizeof small sparc static static_assert \
    static_cast stderr stdin stdout struct sun switch template this thread_local throw true try typedef typeid \
    typename typeof typeof_unqual union unix unsigned using vector virtual void volatile while xor xor_eq \
    d_fileno s6_addr sched_priority st_atime st_ctime st_mtime";

/// The starts of names that `<signal.h>` may define as macros.
const RESERVED_STARTS: [&str; 4] = ["sa_", "si_", "sigev_", "sigcontext_"];

/// The words after `CGIS_` in the identifiers that every header has.
const OWN: [&str; 4] = ["alldata", "nosize", "data", "size"];

/// The identifiers at the top level of one header.
pub(super) struct Names {
    /// The end of each function's name.
    pub(super) program: String,
    /// One for each of the program's data, sizes and structs that was asked for.
    pub(super) members: Vec<String>,
}

impl Names {
    /// Names `members`, each as `CGIS_program_member`.
    pub(super) fn new(program: &str, members: Vec<String>) -> Self {
        let program = tidy(program);
        let taken = OWN.iter().map(|word| format!("CGIS_{word}_{program}")).collect();
        let preferred = members.iter().map(|name| (format!("CGIS_{program}_{}", tidy(name)), tidy(name) == *name));
        Self { members: distinct(preferred.collect(), taken, |name, number| format!("{name}_{number}")), program }
    }
}

/// The fields of a struct. One that might be a keyword, a macro or a type gets an underscore at its end.
pub(super) fn fields<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let preferred = names.map(|name| {
        let is_safe = name.starts_with(|c: char| c.is_ascii_lowercase())
            && tidy(name) == name
            && !name.ends_with("_t")
            && !RESERVED_STARTS.iter().any(|start| name.starts_with(start))
            && !RESERVED.split(' ').any(|word| word == name);
        let start = if tidy(name).starts_with(|c: char| c.is_ascii_digit()) { "x" } else { "" };
        (if is_safe { name.to_owned() } else { format!("{start}{}_", tidy(name)) }, is_safe)
    });
    distinct(preferred.collect(), HashSet::new(), |name, number| format!("{name}{number}_"))
}

/// A name without underscores at its ends or in pairs, which C and C++ reserve.
fn tidy(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "x".into() } else { words.join("_") }
}

/// Gives each its preferred identifier, or else that with a number. Those marked as the program's own spelling choose
/// first.
fn distinct(
    preferred: Vec<(String, bool)>,
    mut taken: HashSet<String>,
    numbered: impl Fn(&str, usize) -> String,
) -> Vec<String> {
    let given: Vec<_> = preferred.iter().map(|(preferred, own)| *own && taken.insert(preferred.clone())).collect();
    let names = preferred.into_iter().zip(given).map(|((preferred, _), is_given)| {
        let mut name = preferred.clone();
        let mut number = 1;
        while !is_given && !taken.insert(name.clone()) {
            number += 1;
            name = numbered(&preferred, number);
        }
        name
    });
    names.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_name_never_gives_way_to_a_mangled_one() {
        let names = Names::new("_p", ["_a", "a", "a_2", "__"].map(String::from).into());
        assert_eq!(names.members, ["CGIS_p_a_3", "CGIS_p_a", "CGIS_p_a_2", "CGIS_p_x"]);
        assert_eq!(Names::new("data", vec!["data".into()]).members, ["CGIS_data_data_2"]);
    }

    #[test]
    fn only_doubtful_fields_change() {
        let names = ["mass", "errno", "errno_", "NULL", "__x", "_1", "size_t"];
        assert_eq!(fields(names.into_iter()), ["mass", "errno_", "errno_2_", "NULL_", "x_", "x1_", "size_t_"]);
    }
}

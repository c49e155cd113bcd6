//! Text with gaps to fill in.

use std::sync::Arc;

use cgis_hir::{Parameter, Signature, Symbol, SymbolKind as S, callable};
use cgis_ir::Flow;

use super::cursor::Region;
use super::{Completer, CompletionKind, MAX_COMPLETIONS};

/// The `max_count` to offer where none is proved.
pub(super) const SOME_COUNT: u32 = 64;

/// A small program that runs as it is.
pub(super) const PROGRAM: &str = "\
PROGRAM ${1:name};

INTERFACE
extern in float ${2:source}<N>;
extern out float ${3:target}<N>;

CODE
procedure ${4:compute}(in float value, out float result) {
\tresult = ${0:value};
}

CONTROL
forall (s in ${2:source}, t in ${3:target}) ${4:compute}(s, t);
";

/// What a word of the language expands to.
pub(super) fn of_word(word: &str, kind: CompletionKind, region: Region) -> Option<String> {
    let in_run_line = region == Region::RunLine;
    let rest = match word {
        _ if kind == CompletionKind::Function => "($0)",
        "show" if in_run_line => " every ${1:10}",
        _ if in_run_line => return None,
        "intern" if region == Region::Steps => " ${1:float} ${2:name}<$3>;",
        "procedure" | "steps" => " ${1:name}($2) {\n\t$0\n}",
        "template" => "<${1:T}> ${2:name}($3) {\n\t$0\n}",
        "instance" => " $1<$2> ${3:name};",
        "struct" => " {\n\t$0\n} ${1:Name};",
        "import" => " \"$1\";",
        "if" | "while" => " ($1) {\n\t$0\n}",
        "for" => " (int ${1:i} = 0; ${1:i} < $2; ${1:i} += 1) {\n\t$0\n}",
        "do" => " {\n\t$0\n} while ($1);",
        "gather" | "lookup" => " $1: ${2:name}<$3>;",
        "writeback" => " $1: $2<$3>;",
        "forall" | "scan" => " (${1:each} in $2) $0",
        "show" | "swap" | "sort" | "print" | "assert" | "matvecmul" | "matmatmul" => "($1);",
        "#HINT" | "packing" => "($1)",
        "break" | "continue" | "return" => ";",
        _ => return None,
    };
    Some(format!("{word}{rest}"))
}

/// How a procedure's name is completed.
#[derive(Clone, Copy)]
pub(super) enum CallForm {
    /// Without arguments.
    Name,
    /// As a call that leaves out the last parameter, which is its value.
    Value,
    Statement,
}

/// A call with the parameters' names for arguments, unless the name stands alone.
pub(super) fn call(name: &str, signature: &Signature, form: CallForm) -> Option<String> {
    let (count, ending) = match form {
        CallForm::Name => return None,
        CallForm::Value => (signature.params.len().saturating_sub(1), ""),
        CallForm::Statement => (signature.params.len(), ";"),
    };
    let given = signature.params.iter().take(count);
    let args: Vec<String> = given.zip(1..).map(|(param, stop)| format!("${{{stop}:{}}}", param.name)).collect();
    Some(format!("{name}({}){ending}", args.join(", ")))
}

/// Whether `symbol` is a stream of any kind.
pub(super) fn is_stream(symbol: &Symbol) -> bool {
    matches!(symbol.kind, S::Stream | S::StreamParameter | S::LocalStream)
}

/// Whether `symbol` can go to a parameter of this flow.
pub(super) fn allows(symbol: &Symbol, flow: Flow) -> bool {
    match (symbol.kind, &symbol.flow) {
        (S::Constant | S::LocalConstant | S::Size | S::KernelSize | S::Counter, _) => flow == Flow::In,
        (S::Scalar | S::Stream | S::StreamParameter, Some((own, _))) => *own == flow || *own == Flow::InOut,
        _ => true,
    }
}

impl Completer<'_> {
    /// Offers something that is of use only as a snippet.
    pub(super) fn offer_snippet(&mut self, label: &str, detail: &str, snippet: String) {
        if self.snippets
            && let Some(candidate) = self.offer(label, CompletionKind::Snippet)
        {
            (candidate.completion.detail, candidate.completion.snippet) = (Some(detail.into()), Some(snippet));
        }
    }

    /// Offers a step over counters, and a whole step for each kernel.
    pub(super) fn forall_snippets(&mut self) {
        if !self.is_strict() {
            self.offer_snippet("forall i", "a step over a counter", "forall (${1:i} < $2) $0".into());
        }
        let db = &self.analysis.db;
        let root = self.root;
        let mut globals = self.visible();
        globals.sort_by_cached_key(|symbol| (symbol.site.resolve(db).range.start(), symbol.name.clone()));
        let label = |name: &str| format!("forall {name}");
        for name in self.matching_callables(&label("")).into_iter().take(MAX_COMPLETIONS) {
            if let Some((_, Some(signature))) = callable(db, root, name)
                && !signature.is_steps
            {
                self.offer_snippet(&label(name), "a step that calls it", forall(name, signature, &globals));
            }
        }
    }
}

/// A step that calls `name`, with the first of `globals` that fits each parameter.
fn forall(name: &str, signature: &Signature, globals: &[Arc<Symbol>]) -> String {
    let mut iterators = Vec::new();
    let mut args = Vec::new();
    let mut taken = Vec::<&Arc<Symbol>>::new();
    let mut dimensions = None;
    for (param, stop) in signature.params.iter().zip(1..) {
        let is_total = signature.is_reduction() && param.flow.writes();
        let fits = |global: &&Arc<Symbol>| {
            let has_shape = match global.kind {
                _ if is_stream(global) && param.is_stream() => global.dimensions() == param.sizes.len(),
                _ if is_stream(global) => !is_total && dimensions.is_none_or(|it| it == global.dimensions()),
                S::Scalar | S::Parameter => !param.is_stream() && (is_total || param.flow == Flow::In),
                _ => false,
            };
            let flow = if is_total { Flow::Out } else { param.flow };
            has_shape
                && (param.ty.is_none() || param.ty == global.ty)
                && allows(global, flow)
                && !taken.contains(global)
        };
        let rank = |global: &&Arc<Symbol>| (global.name != param.name, !is_stream(global));
        let chosen = globals.iter().filter(fits).min_by_key(rank);
        let gap = format!("${{{stop}:{}}}", chosen.map_or(&param.name, |global| &global.name));
        if is_total || param.is_stream() || chosen.is_some_and(|global| !is_stream(global)) {
            args.push(gap);
        } else {
            let iterator = iterator_name(param, globals);
            iterators.push(format!("{iterator} in {gap}"));
            args.push(iterator);
            dimensions = dimensions.or(chosen.map(|global| global.dimensions()));
        }
        taken.extend(chosen);
    }
    if iterators.is_empty() {
        iterators.push(format!("each in ${}", signature.params.len() + 1));
    }
    format!("forall ({}) {name}({});", iterators.join(", "), args.join(", "))
}

/// The parameter's name, changed if a global has it.
fn iterator_name(param: &Parameter, globals: &[Arc<Symbol>]) -> String {
    let mut name = param.name.to_string();
    while globals.iter().any(|global| global.name == name) {
        name.push('_');
    }
    name
}

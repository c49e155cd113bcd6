//! Pointing from unknown names and paths to the library.

use cgis_syntax::ast::{self, SectionKind};
use cgis_syntax::{AstNode, SyntaxKind, TextRange, TextSize};

use super::Module;
use crate::decl::sources;
use crate::facts::Fault;
use crate::items::range_of;
use crate::words::nearest;
use crate::{Db, Diagnostic, File, FileRange, Fix, ItemKind, foreign};

/// The text to insert in `file` so that it imports `module`: a line after its last import in CODE, or at the top there.
pub fn import_edit(db: &dyn Db, file: File, module: &Module) -> (FileRange, String) {
    let mut after = None;
    let mut in_code = file.parse(db).tree().is_fragment();
    for item in file.parse(db).tree().items() {
        match &item {
            ast::Item::Section(marker) => in_code = marker.kind() == Some(SectionKind::Code),
            ast::Item::Import(_) => {}
            _ => continue,
        }
        after = in_code.then(|| range_of(&item).end()).or(after);
    }
    let text = file.text(db);
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let import = format!("import \"{}\";", module.path);
    let (offset, inserted) = match after {
        Some(end) => {
            // A comment at the end of the line stays there.
            let rest = text[end.into()..].split(['\r', '\n']).next().unwrap_or_default();
            let is_last = rest.trim().is_empty() || rest.trim_start().starts_with("//");
            (end + TextSize::of(if is_last { rest } else { "" }), format!("{line_end}{import}"))
        }
        None => (TextSize::of(if text.starts_with('\u{feff}') { "\u{feff}" } else { "" }), import + line_end),
    };
    (FileRange { file, range: TextRange::empty(offset) }, inserted)
}

/// Tells of the library's procedure, struct or constant that an unknown name is likely to mean.
pub(crate) fn advise(db: &dyn Db, root: File, diagnostic: &mut Diagnostic) {
    let place @ FileRange { file, range } = diagnostic.primary.place;
    let written = &file.text(db)[range];
    let rest = &file.text(db)[range.end().into()..];
    let around: Vec<_> = file.parse(db).syntax().covering_element(range).ancestors().map(|it| it.kind()).collect();
    let kind = match around[..] {
        [SyntaxKind::TypeRef, ..] => ItemKind::Struct,
        [_, SyntaxKind::NameExpr, ..] => ItemKind::Const,
        [_, SyntaxKind::Instance, ..] => ItemKind::Procedure,
        _ if rest.trim_start().starts_with('(') => ItemKind::Procedure,
        _ => return,
    };
    let exports = Module::ALL.iter().flat_map(|module| module.exports(db).map(move |item| (module, item)));
    let exports: Vec<_> = exports.filter(|(_, item)| item.kind == kind).collect();
    let named = |name: &str| exports.iter().find(|(_, item)| item.name == name);
    let call = file.parse(db).syntax().covering_element(range).ancestors().nth(1).and_then(ast::Call::cast);
    if call.is_some_and(|call| foreign::formula(written, call.args().count()).is_some()) {
        return;
    }
    let same = named(written).or_else(|| named(foreign::library_name(written)?));
    let similar = || named(foreign::similar_library_name(written)?);
    let misspelt = || named(nearest(written, exports.iter().map(|(_, item)| item.name.as_str()))?);
    let is_unexplained = diagnostic.help.is_none() && !foreign::is_known(written);
    let found = same.or_else(similar).or_else(|| if is_unexplained { misspelt() } else { None });
    // Another label shows a declaration of the program's own, which is the likelier meaning.
    let Some((module, item)) = found else { return };
    if !diagnostic.secondary.is_empty() {
        return;
    }

    let name = &item.name;
    let path = module.path;
    let import = (!sources(db, root).modules.contains(&item.file)).then(|| import_edit(db, file, module));
    let change = (name != written).then(|| (place, name.to_string()));
    let (help, title) = match (&change, &import) {
        (None, None) => return,
        (None, Some(_)) => (format!("it is in the library: add `import \"{path}\";`"), format!("Import `{path}`")),
        (Some(_), None) => (format!("did you mean `{name}`?"), format!("Change to `{name}`")),
        (Some(_), Some(_)) => (
            format!("the library has `{name}`: add `import \"{path}\";`"),
            format!("Change to `{name}`, and import `{path}`"),
        ),
    };
    diagnostic.help(help).fixes = vec![Fix { title, edits: import.into_iter().chain(change).collect() }];
    diagnostic.first_fix_is_sure = same.is_some();
}

/// Completes the fault of an import of `path`, which is neither a file nor a module.
pub(crate) fn report_unknown_module(fault: &mut Fault, path: &str) {
    let paths = || Module::ALL.iter().map(|module| module.path);
    fault.message += ", and the library has no such module";
    let all = paths().map(|path| format!("`{path}`")).collect::<Vec<_>>().join(", ");
    fault.help(format!("the library has {all}"));
    let stem = |path: &'_ str| path[super::PREFIX.len()..].split('.').next().unwrap_or_default().to_lowercase();
    let wanted = stem(path);
    let stems = paths().map(stem).collect::<Vec<_>>();
    let same_start = stems.iter().map(String::as_str).find(|stem| wanted.get(..4) == stem.get(..4));
    if let Some(similar) = same_start.or_else(|| nearest(&wanted, stems.iter().map(String::as_str))) {
        let place = fault.primary.place.clone();
        let text = format!("\"{}{similar}.cgish\"", super::PREFIX);
        fault.help(format!("did you mean `{}`? The library has {all}", text.trim_matches('"')));
        fault.fix(format!("Change to `{text}`"), place, text);
    }
}

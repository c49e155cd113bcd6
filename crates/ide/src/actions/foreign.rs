//! Fixes for code from C, CUDA, GLSL, HLSL and Python. Each is sure only if it keeps the meaning that the text has
//! there.
//!
//! Most are local: they need only the diagnostic and the types around it. The others go through the passes of
//! `fix_all`, since the first edit would lose the evidence that the text is foreign, or the types are still hidden:
//!
//! - A function with a result type is C throughout, and is translated together with the file's others.
//! - A `mat3` holds columns, which concerns every index into it.
//! - A cast to an integer, or a number such as `1u`, makes its whole expression C, and `**` makes it Python. So does
//!   any other foreign spelling in an expression that converts to an integer, since C cuts where CGiS rounds down.

mod calls;
mod constants;
mod declarations;
mod differences;
mod functions;
mod matrices;
mod operators;
mod overloads;
mod switch;
mod tokens;

use std::cell::LazyCell;
use std::ops::Range;

use cgis_hir::{
    Code, Diagnostic, Fix, ItemKind, Module, TextRange, callable, foreign, import_edit, is_library, modules_of,
};
use cgis_ir::{Base, Type, Vector};
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxNode, ast};
use rustc_hash::FxHashSet;

use self::overloads::Overload;
use self::tokens::Tokens;
use super::fix_all::Translation;
use super::regions::{Moves, Regions};
use super::{Edit, QuickFix, Source, range_of};

/// Which parts of a file come from other languages.
pub(super) struct Origins {
    /// The functions of C and the like.
    functions: Regions,
    /// The expressions of C outside those.
    expressions: Regions,
    /// The items whose matrices hold columns.
    column_matrices: Regions,
    overloads: Vec<Overload>,
    /// Whether the functions are GLSL.
    is_glsl: bool,
    /// The hexadecimal numbers without a suffix that fit an `int`, which they are in C.
    signed_numbers: FxHashSet<String>,
}

impl Origins {
    pub(super) fn follow(&mut self, moves: &Moves) {
        for regions in [&mut self.functions, &mut self.expressions, &mut self.column_matrices] {
            regions.follow(moves);
        }
    }

    pub(super) fn is_foreign(&self, range: TextRange) -> bool {
        self.is_c(range) || self.column_matrices.hold(range)
    }

    /// Whether several functions had this name. A call of it then means none of another language's.
    pub(super) fn is_overloaded(&self, name: &str) -> bool {
        self.overloads.iter().any(|overload| overload.old_name == name)
    }

    fn is_c(&self, range: TextRange) -> bool {
        self.functions.hold(range) || self.expressions.hold(range)
    }
}

impl Source<'_> {
    /// The foreign parts of this file, and the edits that make procedures of its functions.
    pub(super) fn find_origins(self) -> (Origins, Vec<Edit>) {
        let tokens = self.tokens();
        let functions = tokens.functions();
        let ranges: Regions = functions.iter().map(|function| function.range(&tokens)).collect();
        let is_signed = |number: &&str| i32::from_str_radix(&number[2..], 16).is_ok();
        let mut edits: Vec<Edit> = functions.iter().flat_map(|function| self.as_procedure(&tokens, function)).collect();
        let origins = Origins {
            overloads: self.rename_overloads(&tokens, &functions, &mut edits),
            column_matrices: self.items_with_column_matrices(&tokens),
            functions: ranges,
            expressions: Regions::default(),
            is_glsl: tokens.is_glsl(),
            signed_numbers: tokens.texts_of(K::Hex).filter(is_signed).map(String::from).collect(),
        };
        (origins, edits)
    }

    /// The fix that takes a translation one step further, where that needs its origins. It may add to them.
    pub(super) fn fix_with_origins(self, diagnostic: &Diagnostic, origins: &mut Origins) -> Option<Fix> {
        let range = diagnostic.primary.place.range;
        let own = diagnostic.fixes.first();
        if let Some(expression) = self.foreign_expression(diagnostic) {
            if &self.text()[range] == "**" {
                return self.as_numpy_power(own?);
            }
            if !origins.is_c(expression) {
                origins.expressions.insert(expression);
            }
            if diagnostic.code != Code::UnknownName {
                return own.cloned();
            }
        }
        match diagnostic.code {
            Code::Precedence if origins.is_c(range) => own.cloned(),
            Code::DuplicateName if origins.functions.hold(range) => self.rename_shadowing(diagnostic),
            Code::UnknownName if origins.is_overloaded(&self.text()[range]) => self.choose_overload(range, origins),
            Code::TypeMismatch
                if origins.is_c(range)
                    && let Some(fix) = self.bool_as_int(range) =>
            {
                Some(fix)
            }
            Code::UnknownName | Code::TypeMismatch if origins.column_matrices.hold(range) => {
                self.fix_column_matrix(diagnostic)
            }
            _ => None,
        }
    }

    /// The whole expression around a foreign spelling, if that cannot be fixed by itself.
    pub(super) fn foreign_expression(self, diagnostic: &Diagnostic) -> Option<TextRange> {
        let range = diagnostic.primary.place.range;
        let text = &self.text()[range];
        let is_cast = text.starts_with('(') && text.ends_with(')');
        let has_suffix = text.starts_with(|first: char| first.is_ascii_digit() || first == '.');
        let needs_types = match diagnostic.code {
            Code::Syntax | Code::BadRun if (is_cast || has_suffix || text == "**") && !diagnostic.fixes.is_empty() => {
                !diagnostic.first_fix_is_sure
            }
            Code::UnknownName if self.after(range.end()).starts_with('(') && foreign::is_only_foreign(text) => false,
            _ => return None,
        };
        let is_part = |node: &SyntaxNode| {
            ast::Expr::can_cast(node.kind())
                || matches!(node.kind(), K::NameRef | K::Error | K::ArgList | K::InitList | K::Assign | K::Var)
        };
        let whole = self.node(range)?.ancestors().take_while(is_part).last()?;
        (needs_types || self.converts_to_integer(&whole)).then(|| whole.text_range())
    }

    /// Whether `expression` names a signed integer type, or is the value for a variable of one.
    fn converts_to_integer(self, expression: &SyntaxNode) -> bool {
        let named =
            expression.descendants().filter_map(ast::Call::cast).map(|call| Type::from_name(&callee_name(&call)));
        let target = ast::Assign::cast(expression.clone()).and_then(|assign| self.type_of(&assign.target()?));
        let variable =
            ast::Var::cast(expression.clone()).and_then(|var| self.symbol(range_of(&var.name()?))?.ty.clone());
        named.chain([target, variable]).flatten().any(|ty| ty.base().is_some_and(Base::is_signed_integer))
    }

    /// The fix of a diagnostic that needs the `translation` of the file.
    pub(super) fn translation_fix(
        self,
        diagnostic: &Diagnostic,
        translation: &LazyCell<Translation, impl FnOnce() -> Translation>,
    ) -> Option<QuickFix> {
        let range = diagnostic.primary.place.range;
        // Most diagnostics are not foreign, and listing the tokens walks the whole file.
        let tokens = LazyCell::new(|| self.tokens());
        let is_whole_file = match self.foreign_expression(diagnostic) {
            Some(expression) if !self.items_with_column_matrices(&tokens).hold(expression) => {
                return Some(QuickFix::sure(self.write_as(expression, translation.expression(expression)?)?));
            }
            Some(_) => true,
            None if diagnostic.code == Code::Syntax => !range.is_empty() && tokens.is_function_header(range),
            None => diagnostic.code == Code::UnknownName && matrices::is_column_matrix(&self.text()[range]),
        };
        if !is_whole_file {
            return None;
        }
        let language = if tokens.is_glsl() { "GLSL" } else { "C" };
        let extent = if translation.is_complete { "" } else { ", as far as that goes" };
        let title = format!("Translate this file's {language} to CGiS{extent}");
        let edits = self.edits_towards(&translation.text);
        if edits.is_empty() {
            None
        } else {
            Some(QuickFix { fix: Fix { title, edits }, is_sure: translation.is_complete })
        }
    }

    /// The fix of a diagnostic that needs nothing but its surroundings.
    pub(super) fn foreign_fix(self, diagnostic: &Diagnostic) -> Option<QuickFix> {
        let range = diagnostic.primary.place.range;
        let text = &self.text()[range];
        match diagnostic.code {
            Code::Syntax if text == "return" => self.assign_result(range),
            Code::Syntax if text == "switch" => Some(QuickFix::sure(self.switch_as_ifs(range)?)),
            Code::Syntax if text == "enum" => Some(QuickFix::sure(self.enum_as_constants(range)?)),
            Code::Syntax if text.starts_with('#') => self.fix_directive(range),
            Code::Syntax if text == "precision" => Some(QuickFix::sure(self.remove_precision(range)?)),
            Code::Syntax => Some(QuickFix::sure(self.fix_array(range).or_else(|| self.fix_global(range))?)),
            Code::UnknownName | Code::BadCall | Code::BadRun => self.fix_call(diagnostic),
            Code::TypeMismatch => self.fix_call(diagnostic).or_else(|| self.fix_operand(diagnostic)),
            Code::BadMask | Code::BadSwizzle => {
                Some(QuickFix::sure(self.fix_letters(range).or_else(|| self.pick_components(range))?))
            }
            _ => None,
        }
    }

    /// The type of an expression, if it has no fault.
    fn type_of(self, expr: &ast::Expr) -> Option<Type> {
        self.type_at(range_of(expr)).cloned()
    }

    /// The same, if it is a number, a `bool` or a vector.
    fn vector_of(self, expr: &ast::Expr) -> Option<Vector> {
        self.type_of(expr)?.as_vector()
    }

    /// The expression that stands exactly at `range`.
    fn expression_at(self, range: TextRange) -> Option<ast::Expr> {
        self.around::<ast::Expr>(range).filter(|expr| range_of(expr) == range)
    }

    /// The fix that puts `text` at `range`, with the imports that it needs.
    fn write_as(self, range: TextRange, text: &str) -> Option<Fix> {
        const LONGEST_IN_TITLE: usize = 48;
        let is_short = text.len() <= LONGEST_IN_TITLE && !text.contains(['\n', '\r']);
        let title = if is_short { format!("Write it as `{text}`") } else { "Write it in CGiS".into() };
        let mut edits = self.imports_for(text);
        edits.push(self.edit(range, text));
        if text != &self.text()[range] { Some(Fix { title, edits }) } else { None }
    }

    /// The fix that puts `call(` and `)` around `range`.
    fn wrap(self, range: TextRange, callee: &str) -> Fix {
        let mut edits = self.imports_for(&format!("{callee}("));
        edits.push(self.edit(TextRange::empty(range.start()), format!("{callee}(")));
        edits.push(self.edit(TextRange::empty(range.end()), ")"));
        Fix { title: format!("Put `{callee}(…)` around it"), edits }
    }

    /// The imports for the library's procedures that `text` calls, and for its constants.
    fn imports_for(self, text: &str) -> Vec<Edit> {
        let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let mentions = |name: &str, follower: &str| {
            text.match_indices(name).any(|(at, _)| {
                let rest = &text[at + name.len()..];
                !text[..at].ends_with(is_in_word) && !rest.starts_with(is_in_word) && rest.starts_with(follower)
            })
        };
        let is_needed = |module: &&Module| {
            module.exports(self.db).any(|item| match item.kind {
                ItemKind::Procedure => mentions(&item.name, "(") && !self.has_own(&item.name),
                ItemKind::Const => mentions(&item.name, "") && self.constant_type(&item.name).is_none(),
                _ => false,
            })
        };
        let imported = modules_of(self.db, self.root);
        let missing = Module::ALL.iter().filter(|module| !imported.contains(&module.file(self.db)));
        missing.filter(is_needed).map(|module| import_edit(self.db, self.file, module)).collect()
    }

    /// A name for a new variable, which none of the tokens in `scope` and no constant has.
    fn fresh_variable(self, stem: &str, tokens: &Tokens, scope: Range<usize>) -> String {
        tokens.fresh_name(stem, scope, |name| self.constant_type(name).is_some())
    }

    /// Whether the program itself declares a procedure of that name.
    fn has_own(self, name: &str) -> bool {
        callable(self.db, self.root, name).is_some_and(|(symbol, _)| !is_library(self.db, symbol.site.item.file))
    }
}

/// The text of `expr`, in parentheses unless it can stand beside any operator.
fn grouped(expr: &ast::Expr) -> String {
    match expr {
        ast::Expr::Binary(_) | ast::Expr::Conditional(_) | ast::Expr::Prefix(_) => format!("({})", expr.syntax()),
        _ => expr.syntax().to_string(),
    }
}

/// `text` for the place of `expr`, in parentheses if an operator or a selector stands beside that.
fn grouped_for(expr: &SyntaxNode, text: String) -> String {
    let Some(parent) = expr.parent() else { return text };
    let is_operand = match parent.kind() {
        K::Binary | K::Prefix | K::Field | K::Conditional => true,
        K::Index => parent.first_child().as_ref() == Some(expr),
        _ => false,
    };
    if is_operand { format!("({text})") } else { text }
}

/// The text that converts `expr`, of type `from`, to the base type `to` as C does: floats are cut towards zero.
fn converted(expr: &ast::Expr, from: Vector, to: Base) -> String {
    let text = expr.syntax().to_string();
    let ty = to.times(from.width);
    if from.base == to {
        text
    } else if to == Base::Float && is_whole_number(expr) {
        text + ".0"
    } else if to.is_signed_integer() && from.base.is_floating() && !needs_no_truncation(expr) {
        format!("{ty}(trunc({text}))")
    } else {
        format!("{ty}({text})")
    }
}

/// Whether `expr` is decimal digits, with or without a sign.
fn is_whole_number(expr: &ast::Expr) -> bool {
    expr.syntax().to_string().trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether rounding `expr` down gives the same as cutting it towards zero.
fn needs_no_truncation(expr: &ast::Expr) -> bool {
    match expr {
        ast::Expr::Literal(_) => true,
        ast::Expr::Paren(paren) => paren.inner().is_some_and(|inner| needs_no_truncation(&inner)),
        ast::Expr::Call(call) => {
            matches!(callee_name(call).as_str(), "flr" | "floor" | "trunc" | "ceil" | "round" | "abs" | "sqrt")
        }
        _ => false,
    }
}

fn callee_name(call: &ast::Call) -> String {
    call.syntax().first_token().map(|token| token.text().to_owned()).unwrap_or_default()
}

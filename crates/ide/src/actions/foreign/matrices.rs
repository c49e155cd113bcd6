//! GLSL's matrices. They are built and indexed by columns, and ours by rows.
//!
//! A translation keeps each matrix as mathematics has it, so `m * v` becomes `m \ v`, and the library's `inverse` and
//! `outer` mean what GLSL's do. What changes is how a matrix is built, and what an index picks.

use cgis_hir::{COMPONENT_LETTERS, Code, Diagnostic, Fix, TextRange, foreign};
use cgis_ir::Type;
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxNode, ast};

use super::tokens::Tokens;
use super::{Origins, grouped, grouped_for};
use crate::actions::regions::Regions;
use crate::actions::{Edit, Source, range_of};

pub(super) fn is_column_matrix(name: &str) -> bool {
    foreign::column_matrix(name).is_some()
}

impl Source<'_> {
    /// The items that name one of GLSL's matrix types, or something that the file declares with one.
    pub(super) fn items_with_column_matrices(self, tokens: &Tokens) -> Regions {
        // A program may have a variable called `mat3`, but nothing else stands before a name or a parenthesis.
        let is_type = |&at: &usize| {
            let name = tokens.text(at);
            is_column_matrix(name) && matches!(tokens.kind(at + 1), K::Ident | K::LParen) && !self.has_own(name)
        };
        let types: Vec<usize> = (0..tokens.len()).filter(is_type).collect();
        if types.is_empty() {
            return Regions::default();
        }
        let is_local = |at: usize| {
            self.node(tokens.range(at))
                .is_some_and(|node| node.ancestors().any(|it| matches!(it.kind(), K::Block | K::ParamList)))
        };
        let mut shared: Vec<&str> = Vec::new();
        for &at in types.iter().filter(|&&at| tokens.kind(at + 1) == K::Ident && !is_local(at)) {
            shared.push(tokens.text(at + 1));
            let end =
                if tokens.kind(at + 2) != K::LParen { tokens.next_outside_brackets(at, K::Semicolon) } else { None };
            shared.extend(tokens.members(at, end.unwrap_or(at)).iter().skip(1).map(|member| tokens.text(member.start)));
        }
        let mentions = (0..tokens.len()).filter(|at| types.contains(at) || shared.contains(&tokens.text(*at)));
        let mentions: Vec<TextRange> = mentions.map(|at| tokens.range(at)).collect();
        let items = self.file.parse(self.db).syntax().children().map(|item| item.text_range());
        let all = tokens.functions().iter().map(|function| function.range(tokens)).chain(items).collect::<Vec<_>>();
        all.into_iter().filter(|item| mentions.iter().any(|mention| item.contains_range(*mention))).collect()
    }

    /// Fixes a matrix type's name, its constructor, or a product, in an item whose matrices are GLSL's.
    pub(super) fn fix_column_matrix(self, diagnostic: &Diagnostic) -> Option<Fix> {
        let range = diagnostic.primary.place.range;
        match (diagnostic.code, &self.text()[range]) {
            (Code::TypeMismatch, "*") => diagnostic.fixes.first().cloned(),
            (Code::TypeMismatch, "*=") => Some(self.multiply_by_matrix(&self.around(range)?)?.fix),
            (Code::UnknownName, name) => {
                let ty = foreign::column_matrix(name)?;
                match ast::Call::cast(self.node(range)?.parent()?) {
                    Some(call) => self.write_as(range_of(&call), &self.matrix_from_columns(&call, &ty)?),
                    None => self.write_as(range, &self.around::<ast::TypeRef>(range).map(|_| ty.to_string())?),
                }
            }
            _ => None,
        }
    }

    /// The text for a call of GLSL's constructor.
    fn matrix_from_columns(self, call: &ast::Call, ty: &Type) -> Option<String> {
        let side = usize::from(ty.matrix_row()?.width);
        let args: Vec<ast::Expr> = call.args().collect();
        let entries_of = |arg: &ast::Expr| match arg {
            ast::Expr::Vector(vector) => vector.entries().collect(),
            single => vec![single.clone()],
        };
        let numbers: Vec<ast::Expr> = args.iter().flat_map(entries_of).collect();
        if numbers.len() == side * side {
            let row =
                |row: usize| numbers[row..].iter().step_by(side).map(|it| it.syntax().to_string()).collect::<Vec<_>>();
            let rows: Vec<String> = (0..side).map(|number| format!("[{}]", row(number).join(", "))).collect();
            return Some(format!("{ty}({})", rows.join(", ")));
        }
        let types: Vec<Type> = args.iter().map(|arg| self.type_of(arg)).collect::<Option<_>>()?;
        let width = |ty: &Type| ty.as_vector().map(|ty| usize::from(ty.width));
        match (&args[..], &types[..]) {
            ([arg], [single]) if width(single) == Some(1) => Some(match arg.syntax().to_string().parse::<f64>() {
                Ok(1.0) if ty.base() == Some(cgis_ir::Base::Float) => format!("IDENTITY{side}"),
                _ => grouped_for(call.syntax(), format!("{ty}(IDENTITY{side}) * {}", grouped(arg))),
            }),
            ([arg], [four]) if side == 2 && width(four) == Some(4) => {
                Some(format!("{ty}({0}.xz, {0}.yw)", grouped(arg)))
            }
            ([arg], [same]) if same.matrix_row().is_some_and(|row| usize::from(row.width) == side) => {
                Some(format!("{ty}({})", arg.syntax()))
            }
            _ if args.len() == side && types.iter().all(|column| width(column) == Some(side)) => {
                let columns: Vec<String> = args.iter().map(|arg| arg.syntax().to_string()).collect();
                Some(format!("transpose({ty}({}))", columns.join(", ")))
            }
            _ => None,
        }
    }

    /// Makes each index into a GLSL matrix pick what it did there, and tells whether it could. This is done once.
    pub(in crate::actions) fn transpose_indices(self, origins: &Origins) -> (Vec<Edit>, bool) {
        let root = self.file.parse(self.db).syntax();
        let is_inside = |node: &SyntaxNode| origins.column_matrices.hold(node.text_range());
        let is_matrix = |expr: &ast::Expr| self.type_of(expr).is_some_and(|ty| ty.matrix_row().is_some());
        let indices = root.descendants().filter(is_inside).filter_map(ast::Index::cast);
        let indices = indices.filter(|index| index.base().is_some_and(|base| is_matrix(&base)));

        let mut edits: Vec<Edit> = Vec::new();
        let mut are_all_transposed = true;
        for index in indices {
            let is_free = |(range, _): &(TextRange, String)| {
                edits.iter().all(|(place, _)| place.range.intersect(*range).is_none())
            };
            match self.transpose_index(&index).filter(is_free) {
                Some((range, text)) => edits.push(self.edit(range, text)),
                None => are_all_transposed = false,
            }
        }
        // Braces hold columns too.
        let mut lists = root.descendants().filter(is_inside).filter_map(ast::InitList::cast);
        are_all_transposed &= !lists.any(|list| {
            let name = list.syntax().parent().and_then(ast::Var::cast).and_then(|var| var.name());
            let ty = name.and_then(|name| self.symbol(range_of(&name))?.ty.as_ref());
            ty.is_some_and(|ty| ty.matrix_row().is_some())
        });
        (edits, are_all_transposed)
    }

    /// The range and the new text for `m[column]`, with what follows it.
    fn transpose_index(self, index: &ast::Index) -> Option<(TextRange, String)> {
        let matrix = index.base()?.syntax().clone();
        let column = index.positions().next()?.syntax().clone();
        let parent = index.syntax().parent()?;
        let is_first = parent.first_child().as_ref() == Some(index.syntax());
        let row = match ast::Expr::cast(parent.clone()) {
            Some(ast::Expr::Index(outer)) if is_first => Some(outer.positions().next()?.syntax().to_string()),
            Some(ast::Expr::Field(field)) => {
                let letter = Some(field.name()?.text().to_owned()).filter(|letters| letters.len() == 1);
                letter
                    .and_then(|letter| COMPONENT_LETTERS.iter().find_map(|set| set.find(&letter)))
                    .map(|row| row.to_string())
            }
            _ => None,
        };
        if let Some(row) = row {
            return Some((parent.text_range(), format!("{matrix}[{row}][{column}]")));
        }

        let target = if parent.kind() == K::Field { parent } else { index.syntax().clone() };
        let assign = target.parent().and_then(ast::Assign::cast).filter(|it| it.syntax().first_child() == Some(target));
        let Some(assign) = assign else { return Some((matrix.text_range(), format!("transpose({matrix})"))) };
        // A column is written as a row of the transposed matrix, so nothing else in the statement may read that.
        let name = matrix.first_token()?;
        let tokens = assign.syntax().descendants_with_tokens().filter_map(|it| it.into_token());
        let flip = format!("{matrix} = transpose({matrix})");
        (tokens.filter(|token| token.text() == name.text()).count() == 1)
            .then(|| (range_of(&assign), format!("{flip}, {}, {flip}", assign.syntax())))
    }
}

//! Where a name, its type or an import leads.

use cgis_hir::{File, FileRange, Symbol, SymbolKind, TextRange, TextSize, facts, imported_file, struct_symbols};
use cgis_ir::Type;
use cgis_syntax::{AstNode, SyntaxKind, ast};

use crate::Analysis;

/// An import of a file that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImportLink {
    /// The path, without its quotes.
    pub range: TextRange,
    pub target: File,
}

impl Analysis {
    /// Where the name at `offset` is declared, or the start of the file that is imported there.
    pub fn definition(&self, file: File, offset: TextSize) -> Option<FileRange> {
        if let Some(named) = self.named_at(file, offset).or_else(|| self.instance_field_at(file, offset)) {
            return Some(named.symbol.map_or(named.place, |symbol| symbol.site.resolve(&self.db)));
        }
        let path = self.tokens_touching(file, offset).find(|token| token.kind() == SyntaxKind::String)?;
        let link = self.import_link(file, &ast::Import::cast(path.parent()?)?)?;
        Some(FileRange { file: link.target, range: TextRange::default() })
    }

    /// Where the type of the name or expression at `offset` is declared: a struct, or a template's variable.
    pub fn type_definition(&self, file: File, offset: TextSize) -> Option<FileRange> {
        let root = self.context(file);
        let ty = match self.named_at(file, offset).and_then(|named| named.symbol) {
            Some(symbol) if matches!(symbol.kind, SymbolKind::Struct | SymbolKind::TypeVariable) => {
                return Some(symbol.site.resolve(&self.db));
            }
            Some(symbol) if symbol.ty.is_none() => return self.written_type(&symbol),
            Some(symbol) => symbol.ty.clone()?,
            None => {
                let facts = facts(&self.db, root, file, offset)?;
                let within = offset.checked_sub(facts.item.range(&self.db).start())?;
                facts.types.iter().find(|(range, _)| range.contains_inclusive(within))?.1.clone()
            }
        };
        let Type::Struct(ty) = ty.without_arrays().0 else { return None };
        Some(struct_symbols(&self.db, root).find(|symbol| symbol.name == ty.name)?.site.resolve(&self.db))
    }

    /// The imports of `file` that lead somewhere.
    pub fn import_links(&self, file: File) -> Vec<ImportLink> {
        let imports = file.parse(&self.db).syntax().children().filter_map(ast::Import::cast);
        imports.filter_map(|import| self.import_link(file, &import)).collect()
    }

    fn import_link(&self, file: File, import: &ast::Import) -> Option<ImportLink> {
        let (token, path) = (import.path_token()?, import.path()?);
        let target = imported_file(&self.db, file, &path);
        let range = TextRange::at(token.text_range().start() + TextSize::of('"'), TextSize::of(&path));
        if target.unreadable(&self.db).is_none() { Some(ImportLink { range, target }) } else { None }
    }

    /// The declaration of the type that is written before `symbol`.
    fn written_type(&self, symbol: &Symbol) -> Option<FileRange> {
        use SyntaxKind::{Data, FieldDecl, Param, VarDecl};
        let FileRange { file, range } = symbol.site.resolve(&self.db);
        let name = file.parse(&self.db).syntax().covering_element(range);
        let holder = name.ancestors().find(|node| matches!(node.kind(), Data | FieldDecl | Param | VarDecl))?;
        self.definition(file, holder.children().find_map(ast::TypeRef::cast)?.syntax().text_range().start())
    }
}

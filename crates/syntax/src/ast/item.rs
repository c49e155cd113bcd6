//! The file, its globals and its code items.

use super::*;

choice! {
    /// A child of the file. A loose hint is always `Item::Hint`, never `Item::Stmt`.
    Item { Header, Section, Struct, Data, Const, Import, Hint, Procedure, Instance, Stmt }
}

nodes! {
    /// A program or a fragment: one flat list of items. Text that is no item is an `Error` node.
    SourceFile { items: children(Item), header: child(Header), sections: children(Section) }
    /// `PROGRAM name;`
    Header { name: child(Name) }
    /// `INTERFACE`, `CODE` or `CONTROL`.
    Section { keyword: token(InterfaceKw | CodeKw | ControlKw) }
    /// `struct { fields } name;`
    Struct { fields: children(FieldDecl), name: child(Name) }
    /// `float x, y;` in a struct.
    FieldDecl { ty: child(TypeRef), names: children(Name) }
    /// `extern in float a<N>, b;` or `intern float c;`
    Data {
        keyword: token(ExternKw | InternKw),
        flow_token: token(InKw | OutKw | InoutKw),
        ty: child(TypeRef),
        declarators: children(Declarator),
    }
    /// `a`, or `a<W,H> : layout`.
    Declarator { name: child(Name), size_list: child(SizeList), layout: child(Layout) }
    /// `<W, 4, (N + 1)>`, of any length: each a `NameExpr`, an `Int` literal or a `Paren`.
    SizeList { sizes: children(Expr) }
    /// `matrix`, `vector`, `half`, `RG` or `packing(2) RG`, without the colon before it.
    Layout {
        /// The number in `packing(…)`.
        group: token(Int),
    }
    /// `const float PI = 3.14, TAU = 2 * PI;`
    Const { keyword: token(Ident), ty: child(TypeRef), vars: children(Var) }
    /// `import "file";`
    Import { path_token: token(String) }
    /// `#HINT(entries)`
    Hint { entries: children(HintEntry) }
    /// `NV40:max_count=64`
    HintEntry { value: token(Int) }
    /// `procedure name(params) hints body`; or with `steps`, `template<T>` or `template<T> steps` before the name.
    Procedure {
        /// The first word.
        keyword: token(ProcedureKw | TemplateKw | Ident),
        steps_token: token(Ident),
        type_param_list: child(TypeParamList),
        name: child(Name),
        param_list: child(ParamList),
        hints: children(Hint),
        body: child(Block),
    }
    /// `<T, U>` after `template`.
    TypeParamList { names: children(Name) }
    /// `(params)`
    ParamList { params: children(Param) }
    /// `in float x` or `out int grid<_,h> wrap`.
    Param {
        flow_token: token(InKw | OutKw | InoutKw | ReduceKw | Ident),
        ty: child(TypeRef),
        name: child(Name),
        dim_list: child(DimList),
        border: child(Border),
    }
    /// `<_, h>` after a stream parameter, of any length.
    DimList { dims: children(Dim) }
    /// `_`, or a name for the size.
    Dim { name: child(Name) }
    /// `clamp`, `wrap`, `mirror` or `zero`, after a stream parameter or after `gather source`.
    Border { token: token(Ident) }
    /// `instance template<types> name;`
    Instance { template: child(NameRef), type_args: children(TypeRef), name: child(Name) }
}

impl SourceFile {
    /// Whether the file has neither a header nor a section keyword.
    pub fn is_fragment(&self) -> bool {
        !self.0.green().children().any(|child| matches!(child.kind().into(), K::Header | K::Section))
    }

    /// Every `//@` line in text order, those inside items too.
    pub fn run_lines(&self) -> impl Iterator<Item = RunLine> + use<> {
        let holders = self.0.children().filter(|child| crate::contains(&child.green(), K::RunLine));
        holders.flat_map(|child| child.descendants()).filter_map(RunLine::cast)
    }
}

/// One of a program's three parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SectionKind {
    Interface,
    Code,
    Control,
}

impl SectionKind {
    /// The section that a keyword opens.
    pub(crate) fn from_token(kind: K) -> Option<Self> {
        match kind {
            K::InterfaceKw => Some(Self::Interface),
            K::CodeKw => Some(Self::Code),
            K::ControlKw => Some(Self::Control),
            _ => None,
        }
    }

    /// The keyword that opens this section.
    pub fn text(self) -> &'static str {
        match self {
            Self::Interface => "INTERFACE",
            Self::Code => "CODE",
            Self::Control => "CONTROL",
        }
    }
}

impl Section {
    /// The section that starts here.
    pub fn kind(&self) -> Option<SectionKind> {
        SectionKind::from_token(self.keyword()?.kind())
    }
}

/// The direction of a global or a parameter. A global is never `Reduce` or `Inplace`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flow {
    In,
    Out,
    Inout,
    Reduce,
    Inplace,
}

impl Flow {
    pub(crate) fn from_token(kind: K) -> Option<Self> {
        match kind {
            K::InKw => Some(Self::In),
            K::OutKw => Some(Self::Out),
            K::InoutKw => Some(Self::Inout),
            K::ReduceKw => Some(Self::Reduce),
            _ => None,
        }
    }
}

impl Data {
    /// The flow of `extern` data.
    pub fn flow(&self) -> Option<Flow> {
        Flow::from_token(self.flow_token()?.kind())
    }
}

impl Const {
    /// The names that it declares.
    pub fn names(&self) -> impl Iterator<Item = Name> + use<> {
        self.vars().filter_map(|var| var.name())
    }
}

impl Layout {
    /// The word `matrix` or `vector`, if that is the layout.
    pub fn shape(&self) -> Option<SyntaxToken> {
        tokens(&self.0).next().filter(|word| matches!(word.text(), "matrix" | "vector"))
    }

    /// The word that stands for the channel letters or the format; it may be any name.
    pub fn channels(&self) -> Option<SyntaxToken> {
        let last = tokens(&self.0).last()?;
        if last.kind() == K::Ident && self.shape().is_none() { Some(last) } else { None }
    }
}

impl Import {
    /// The path, without its quotes.
    pub fn path(&self) -> Option<String> {
        self.path_token().as_ref().map(unquote)
    }
}

/// The contents of a string token.
pub(super) fn unquote(token: &SyntaxToken) -> String {
    token.text().trim_matches('"').to_owned()
}

impl HintEntry {
    /// The profile before the colon.
    pub fn profile(&self) -> Option<SyntaxToken> {
        support::token(&self.0, K::Colon).and_then(|_| tokens(&self.0).next())
    }

    /// The hint's name.
    pub fn name(&self) -> Option<SyntaxToken> {
        let mut words = tokens(&self.0).filter(|token| token.kind().is_word());
        words.nth(usize::from(self.profile().is_some()))
    }
}

impl Procedure {
    /// Whether this is declared with `template`.
    pub fn is_template(&self) -> bool {
        self.keyword().is_some_and(|keyword| keyword.kind() == K::TemplateKw)
    }

    /// Whether this is a procedure of steps.
    pub fn is_steps(&self) -> bool {
        self.steps_token().is_some()
    }

    /// A template's type variables.
    pub fn type_params(&self) -> impl Iterator<Item = Name> + use<> {
        self.type_param_list().into_iter().flat_map(|list| list.names())
    }

    /// The parameters.
    pub fn params(&self) -> impl Iterator<Item = Param> + use<> {
        self.param_list().into_iter().flat_map(|list| list.params())
    }
}

impl Param {
    /// The parameter's flow.
    pub fn flow(&self) -> Option<Flow> {
        match self.flow_token()?.kind() {
            K::Ident => Some(Flow::Inplace),
            kind => Flow::from_token(kind),
        }
    }
}

/// What a read outside a stream gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BorderKind {
    Clamp,
    Wrap,
    Mirror,
    Zero,
}

impl BorderKind {
    /// The border that this word names.
    pub fn from_word(word: &str) -> Option<Self> {
        match word {
            "clamp" => Some(Self::Clamp),
            "wrap" => Some(Self::Wrap),
            "mirror" => Some(Self::Mirror),
            "zero" => Some(Self::Zero),
            _ => None,
        }
    }
}

impl Border {
    /// The border that is named.
    pub fn kind(&self) -> Option<BorderKind> {
        BorderKind::from_word(self.token()?.text())
    }
}

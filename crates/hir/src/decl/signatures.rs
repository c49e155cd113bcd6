//! What a caller needs to know of a procedure.

use std::fmt;
use std::sync::Arc;

use cgis_ir::{Border, Flow, Name, StreamParamId, Type};
use cgis_syntax::{AstNode, SyntaxKind, TextRange, ast};

use crate::decl::globals::MAX_DIMENSIONS;
use crate::decl::{arrays, check_dimensions, resolve_type};
use crate::extensions::Extension;
use crate::items::{is_broken, range_of};
use crate::words::count;
use crate::{Code, Db, Facts, File, Item, Site, Symbol, SymbolKind};

/// A procedure, or a template with or without its types.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub item: Item,
    /// Empty for a procedure, and for a template whose variables stand for types that fit everything.
    pub types: Vec<Type>,
    /// That of the `instance` line, if it has one; else the item's.
    pub name: Name,
}

impl Instance {
    /// A procedure, or a template by itself.
    pub fn of(item: Item) -> Self {
        Self { name: item.name.clone(), item, types: Vec::new() }
    }
}

/// Writes the template's name with its types, as in `pick<float3>`.
impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let types: Vec<String> = self.types.iter().map(Type::to_string).collect();
        f.write_str(&self.item.name)?;
        if types.is_empty() { Ok(()) } else { write!(f, "<{}>", types.join(", ")) }
    }
}

/// The outside of a procedure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub params: Vec<Parameter>,
    /// Whether it is a procedure of steps.
    pub is_steps: bool,
    /// Whether the parameters have a syntax error or make no sound reduction, so that calls cannot be judged.
    pub(crate) faulty: bool,
    pub(crate) type_variables: Vec<Arc<Symbol>>,
    pub(crate) reduction: Option<Reduction>,
    /// Each is a hidden stream parameter, after the declared ones.
    pub(crate) gathers: Vec<Gathered>,
    /// The faults and references of the parameter list, which the body's facts start from.
    pub(crate) facts: Facts,
}

/// One parameter of a [`Signature`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: Name,
    /// `reduce` and `inplace` count as `inout`.
    pub flow: Flow,
    pub is_in_place: bool,
    /// The border that a stream names.
    pub border: Option<Border>,
    pub ty: Option<Type>,
    /// For a stream, each dimension's name if it has one; empty for a value.
    pub sizes: Vec<Option<Name>>,
    /// As it is declared, with a template's types filled in: `in float table<_>`.
    pub text: String,
    pub site: Site,
    /// The template's variable that is its type, or that of its elements.
    pub(crate) variable: Option<usize>,
    /// How many lengths follow its name.
    pub(crate) lengths: usize,
}

/// Which parameter of a reduction is which.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reduction {
    pub element: usize,
    pub result: usize,
}

/// A parameter that is gathered from with so many offsets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Gathered {
    pub param: usize,
    pub dimensions: usize,
    pub site: Site,
}

impl Parameter {
    /// Whether it takes a stream.
    pub fn is_stream(&self) -> bool {
        !self.sizes.is_empty()
    }
}

impl Signature {
    /// Whether a call without the last argument is a value.
    pub fn gives_value(&self) -> bool {
        !self.is_steps
            && self.params.split_last().is_some_and(|(last, others)| {
                last.flow == Flow::Out && !last.is_stream() && others.iter().all(|param| param.flow == Flow::In)
            })
    }

    /// Whether it is a sound reduction.
    pub fn is_reduction(&self) -> bool {
        self.reduction.is_some()
    }

    /// The stream parameters, with the ids that they have in the lowered function.
    pub(crate) fn streams(&self) -> impl Iterator<Item = (StreamParamId, &Parameter)> {
        let streams = self.params.iter().filter(|param| param.is_stream());
        streams.enumerate().map(|(index, param)| (StreamParamId::new(index), param))
    }
}

/// The flow that a keyword stands for.
pub(crate) fn flow(keyword: ast::Flow) -> Flow {
    match keyword {
        ast::Flow::In => Flow::In,
        ast::Flow::Out => Flow::Out,
        ast::Flow::Inout | ast::Flow::Reduce | ast::Flow::Inplace => Flow::InOut,
    }
}

/// The border that a stream parameter or a gather names, which is noted as an extension.
pub(crate) fn border(facts: &mut Facts, syntax: Option<ast::Border>) -> Option<Border> {
    let syntax = syntax?;
    facts.extensions.push((range_of(&syntax), Extension::Border));
    Some(match syntax.kind()? {
        ast::BorderKind::Clamp => Border::Clamp,
        ast::BorderKind::Wrap => Border::Wrap,
        ast::BorderKind::Mirror => Border::Mirror,
        ast::BorderKind::Zero => Border::Zero,
    })
}

#[salsa::tracked]
pub(crate) fn signature(db: &dyn Db, root: File, instance: Instance) -> Signature {
    let mut signature = Signature {
        params: Vec::new(),
        is_steps: false,
        faulty: true,
        type_variables: Vec::new(),
        reduction: None,
        gathers: Vec::new(),
        facts: Facts::new(instance.item.clone()),
    };
    let Some(syntax) = instance.item.syntax::<ast::Procedure>(db) else { return signature };
    let mut head = syntax.syntax().children().take_while(|child| child.kind() != SyntaxKind::Block);
    signature.faulty = syntax.param_list().is_none() || head.any(|child| cgis_syntax::has_error(&child.green()));
    signature.declare_type_variables(&syntax, &instance.types);
    for param in syntax.params() {
        signature.add(db, root, &syntax, &param);
    }
    signature.is_steps = syntax.is_steps();
    if !signature.is_steps {
        signature.check_reduction(&syntax);
        signature.find_gathers(&syntax);
    }
    signature
}

/// Whether the parameter list declares `name`, as a parameter or as a size.
fn is_parameter(syntax: &ast::Procedure, name: &str) -> bool {
    let nodes = syntax.param_list().into_iter().flat_map(|list| list.syntax().descendants());
    nodes.filter_map(ast::Name::cast).any(|declared| declared.text() == name)
}

impl Signature {
    fn declare_type_variables(&mut self, syntax: &ast::Procedure, types: &[Type]) {
        for (index, name) in syntax.type_params().enumerate() {
            let symbol = Symbol::new(name.text(), SymbolKind::TypeVariable, self.facts.site(range_of(&name)));
            if let Some(earlier) = self.type_variables.iter().find(|earlier| earlier.name == symbol.name) {
                self.facts.duplicate(symbol.site.range, earlier);
                self.faulty = true;
            }
            self.type_variables.push(self.facts.declare(Symbol { ty: types.get(index).cloned(), ..symbol }));
        }
    }

    fn add(&mut self, db: &dyn Db, root: File, syntax: &ast::Procedure, param: &ast::Param) {
        let element = resolve_type(db, root, &mut self.facts, param.ty(), &self.type_variables);
        let spelled = param.ty().map(|ty| Name::new(ty.text())).unwrap_or_default();
        let name = param.name().map(|name| Name::new(name.text())).unwrap_or_default();
        let mut ty = element;
        let mut brackets = String::new();
        if let Some(name) = param.name() {
            let lengths = arrays::lengths(db, root, &mut self.facts, &name, |name| is_parameter(syntax, name));
            ty = lengths.as_ref().and_then(|lengths| arrays::array_type(&mut self.facts, &name, ty, lengths));
            brackets = lengths.iter().flatten().map(|length| format!("[{length}]")).collect();
        }
        let flow_word = param.flow_token().map(|token| token.text().to_owned()).unwrap_or_default();
        let mut text = match &ty {
            Some(ty) => format!("{flow_word} {}", ty.declaration(&name)),
            None => format!("{flow_word} {spelled} {name}{brackets}"),
        };
        let mut sizes: Vec<Option<Name>> = Vec::new();
        if let Some(list) = param.dim_list() {
            sizes = list.dims().map(|dim| dim.name().map(|name| name.text().into())).collect();
            text +=
                &format!("<{}>", sizes.iter().map(|size| size.as_deref().unwrap_or("_")).collect::<Vec<_>>().join(","));
            self.faulty |= !check_dimensions(&mut self.facts, sizes.len(), range_of(&list), "sizes");
            if sizes.iter().any(Option::is_some) {
                self.facts.extensions.push((range_of(&list), Extension::KernelSize));
            }
        }
        let border = border(&mut self.facts, param.border());
        if let Some(border) = border {
            text += &format!(" {}", border.name());
        }
        let is_in_place = param.flow() == Some(ast::Flow::Inplace);
        if let Some(keyword) = param.flow_token()
            && is_in_place
        {
            self.facts.extensions.push((keyword.text_range(), Extension::InPlace));
        }
        self.params.push(Parameter {
            name,
            flow: param.flow().map_or(Flow::InOut, flow),
            is_in_place,
            border,
            ty,
            sizes,
            text,
            site: self.facts.site(range_of(param)),
            variable: self.type_variables.iter().position(|variable| variable.name == spelled),
            lengths: param.name().map_or(0, |name| name.lengths().count()),
        });
    }

    fn check_reduction(&mut self, syntax: &ast::Procedure) {
        let reducing = syntax.params().enumerate().filter(|(_, param)| param.flow() == Some(ast::Flow::Reduce));
        let Some((result, _)) = reducing.last() else { return };
        if self.faulty {
            return;
        }
        let (range, message): (TextRange, String) = match &self.params[..] {
            [first, second] => {
                let (element, total) = if result == 1 { (first, second) } else { (second, first) };
                if let Some(stream) = [first, second].into_iter().find(|param| param.is_stream()) {
                    (stream.site.range, "a reduction joins values, not streams".into())
                } else if element.flow != Flow::In {
                    (element.site.range, format!("`{}` has to be an `in` parameter", element.name))
                } else if let Some((a, b)) = element.ty.as_ref().zip(total.ty.as_ref()).filter(|(a, b)| a != b) {
                    (second.site.range, format!("a reduction's parameters have one type, not `{a}` and `{b}`"))
                } else {
                    self.reduction = Some(Reduction { element: 1 - result, result });
                    return;
                }
            }
            params => (params[result].site.range, format!("this reduction has {}", count(params.len(), "parameter"))),
        };
        self.facts
            .report(Code::BadReduction, range, message)
            .help("a reduction has two parameters of one type, as in `(in float e, reduce float sum)`");
        self.faulty = true;
    }

    fn find_gathers(&mut self, syntax: &ast::Procedure) {
        let statements = syntax.body().into_iter().flat_map(|body| body.statements());
        for gather in statements.filter_map(|stmt| ast::Gather::cast(stmt.syntax().clone())) {
            let Some(source) = gather.source() else {
                continue;
            };
            if is_broken(&gather) || self.reduction.is_some() {
                continue;
            }
            let found = self.params.iter().position(|param| param.name == source.text());
            let Some(param) = found.filter(|&at| self.params[at].flow.reads() && !self.params[at].is_stream()) else {
                continue;
            };
            for entry in gather.entries() {
                let dimensions = entry.offsets().count();
                let known = self.gathers.iter().any(|known| (known.param, known.dimensions) == (param, dimensions));
                if !known && dimensions <= MAX_DIMENSIONS {
                    self.gathers.push(Gathered { param, dimensions, site: self.facts.site(range_of(&entry)) });
                }
            }
        }
    }
}

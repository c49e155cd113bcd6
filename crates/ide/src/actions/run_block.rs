//! Writing a `//@ run` block for a program.

use cgis_hir::{Fix, Profile, TextRange, TextSize};
use cgis_ir::{Access, Base, Program, Relation, SizeRule, Type};
use cgis_syntax::{AstNode, ast};

use super::draft::fresh;
use super::{Source, range_of};

/// A size of streams with one, two and three dimensions.
const SIZES: [u32; 3] = [65536, 512, 64];

impl Source<'_> {
    /// On a program's header or a `//@` line, adds a run that sets each size and input that the shared lines do not.
    pub(super) fn run_block(self, range: TextRange) -> Option<Fix> {
        let tree = self.file.parse(self.db).tree();
        let header = range_of(&tree.header()?);
        if header.intersect(range).is_none() && self.around::<ast::RunLine>(range).is_none() {
            return None;
        }
        let program = self.analysis.lower(self.file, None, Profile::default()).ok()?.program;
        let directives = tree.run_lines().filter_map(|line| line.directive());
        let mut given = Vec::new();
        let mut sizes_are_free = true;
        for directive in directives.take_while(|it| !matches!(it, ast::RunDirective::RunName(_))) {
            match directive {
                ast::RunDirective::RunSet(set) => {
                    sizes_are_free &= set.file_token().is_none();
                    given.extend(set.target().map(|target| target.syntax().to_string()));
                }
                ast::RunDirective::RunEach(each) => given.extend(each.target().map(|it| it.syntax().to_string())),
                ast::RunDirective::RunRequire(_) => sizes_are_free = false,
                _ => {}
            }
        }
        let runs = self.analysis.runs(self.file);
        let name = fresh("example", |name| runs.iter().any(|run| run.name.as_deref() == Some(name)));
        let sizes = if sizes_are_free { sizes(&program, &given) } else { Vec::new() };
        let settings = sizes.into_iter().chain(inputs(&program));
        let is_given = |path: &str| given.iter().any(|it| it == path || path.starts_with(&format!("{it}.")));
        let settings = settings.filter(|(path, _)| !is_given(path));
        let settings: String = settings.map(|(path, value)| format!("\n//@   {path} = {value}")).collect();
        let block = format!("//@ run {name}{settings}");
        let (offset, text) = match tree.run_lines().last() {
            Some(last) => {
                (range_of(&last).end() + TextSize::of(self.after(range_of(&last).end())), format!("\n{block}"))
            }
            None => (header.start(), format!("{block}\n{}", self.indent(header.start()))),
        };
        Some(Fix { title: "Write a `//@ run` block".into(), edits: vec![self.edit(TextRange::empty(offset), text)] })
    }
}

/// A value for each named size, but for those that follow from a number, a formula or one of the `given` names.
fn sizes(program: &Program, given: &[String]) -> Vec<(String, String)> {
    let is_free = |size: &cgis_ir::Size| size.rule == SizeRule::Named && !given.iter().any(|name| *name == size.name);
    let mut values: Vec<Option<u32>> =
        program.sizes.iter().map(|(_, size)| is_free(size).then_some(SIZES[0])).collect();
    for (_, stream) in program.streams.iter() {
        for size in &stream.shape {
            values[size.index()] = values[size.index()].min(SIZES.get(stream.shape.len() - 1).copied());
        }
    }
    for _ in 0..values.len() {
        for tie in &program.constraints {
            let (left, right) = (tie.left.index(), tie.right.index());
            let common =
                if tie.relation == Relation::Equals || left == right { values[left].min(values[right]) } else { None };
            (values[left], values[right]) = (common, common);
        }
    }
    let sizes = program.sizes.iter().zip(values);
    sizes.filter_map(|((_, size), value)| Some((size.name.to_string(), value?.to_string()))).collect()
}

/// A value for each input, or for each of its fields.
fn inputs(program: &Program) -> Vec<(String, String)> {
    let scalars = program.scalars.iter().map(|(_, it)| (&it.name, &it.ty, it.access, ["0.5", "64", "true"]));
    let varying = ["random", "1 + 16 * random", "random < 0.5"];
    let streams = program.streams.iter().map(|(_, it)| (&it.name, &it.element, it.access, varying));
    let inputs = scalars.chain(streams).filter(|(_, _, access, _)| matches!(access, Access::Extern(it) if it.reads()));
    let settings = inputs.flat_map(|(name, ty, _, [float, integer, truth])| {
        settable(name, ty).into_iter().map(move |(path, base)| {
            let value = match base {
                Base::Float | Base::Double => float,
                Base::Int | Base::Uint | Base::Long | Base::Ulong => integer,
                Base::Bool => truth,
            };
            (path, value.into())
        })
    });
    settings.collect()
}

/// The paths below `path`, whose type is `ty`, that one number or `bool` can be assigned to, with their base types.
/// What is left, such as a matrix, is generated.
fn settable(path: &str, ty: &Type) -> Vec<(String, Base)> {
    if let Some(vector) = ty.without_arrays().0.as_vector() {
        return vec![(path.into(), vector.base)];
    }
    ty.fields().iter().flat_map(|field| settable(&format!("{path}.{}", field.name), &field.ty)).collect()
}

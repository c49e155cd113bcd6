//! The steps that take whole streams: `show`, `swap`, `sort` and the matrix products.

use cgis_ir::{Flow, Packing, Relation, StreamId, StreamView, Type, Vector};
use cgis_syntax::{AstNode, TextRange, ast};

use crate::checker::control::{Action, ShapeConstraint, Task};
use crate::checker::path::Path;
use crate::checker::{Checker, Context};
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::{a, count};
use crate::{Capability, Code, SymbolKind};

impl Checker<'_> {
    /// The global stream that `expr` names. Anything else is reported under `code`, as what `step` cannot take.
    pub(super) fn global_stream(&mut self, expr: &ast::Expr, step: &str, code: Code) -> Option<(Path, StreamView)> {
        let (what, ty) = match self.global_path(expr)? {
            Some(path) if path.is_stream() => return path.stream_view().map(|view| (path, view)),
            Some(path) => (a(path.symbol.kind.name()), path.ty),
            None => ("a swizzle or an expression".into(), None),
        };
        let fault = self.report(code, range_of(expr), format!("`{step}` takes a stream, but this is {what}"));
        if step == "forall" && ty == Some(Vector::INT.into()) {
            fault.help(format!("to count up to it, write `forall (i < {})`", expr.syntax()));
        }
        None
    }

    /// Records that two streams have one shape, or reports that their dimensions differ.
    pub(super) fn same_shape(&mut self, first: StreamId, second: StreamId, range: TextRange, step: TextRange) -> bool {
        let (a, b) = (self.declared_stream(first), self.declared_stream(second));
        if a.shape.len() != b.shape.len() {
            let message = format!("`{}` and `{}` differ in their dimensions", self.spell(first), self.spell(second));
            self.report(Code::SizeMismatch, range, message)
                .also(a.symbol.site.clone(), count(a.shape.len(), "dimension"))
                .also(b.symbol.site.clone(), count(b.shape.len(), "dimension"));
            return false;
        }
        let sizes = a.shape.iter().copied().zip(b.shape.iter().copied()).collect();
        self.control.constraints.push(ShapeConstraint {
            streams: [first, second],
            relation: Relation::Equals,
            sizes,
            range,
            step: step.start(),
        });
        true
    }

    pub(super) fn show(&mut self, show: &ast::Show) -> Option<()> {
        let (path, view) = self.global_stream(&show.stream()?, "show", Code::BadShow)?;
        if matches!(self.context, Context::Steps) {
            self.report(Code::BadShow, range_of(show), "a procedure of steps cannot hold `show`")
                .help("show the stream in CONTROL, after the call");
            return None;
        }
        if let Some(Type::Struct(definition)) = &path.ty {
            self.report(Code::BadShow, path.range, format!("`show` cannot display `{}` structs", definition.name))
                .help(format!("show one field, as in `show({}.{})`", path.name(), definition.fields.first()?.name));
            return None;
        }
        if let Some(ty) = path.ty.as_ref().filter(|ty| ty.items().is_some()) {
            self.report(Code::BadShow, path.range, format!("`show` cannot display `{ty}`s"))
                .help("copy what is to be seen into a stream of numbers or vectors");
            return None;
        }
        self.control.shows.push((view, range_of(show)));
        self.control.actions.push(Action::Show(range_of(show)));
        Some(())
    }

    pub(super) fn swap(&mut self, call: &ast::Call, name: TextRange) -> Option<()> {
        let (args, range): (Vec<ast::Expr>, _) = (call.args().collect(), range_of(call));
        self.extension(name, Extension::Swap);
        let [first, second] = &args[..] else {
            self.report(Code::BadCall, range, format!("`swap` takes two streams, but is given {}", args.len()));
            return None;
        };
        let (first, second) = self.swapped(first, second, range)?;
        self.add_action(Action::Swap(first, second, range));
        Some(())
    }

    /// Checks that two streams can be exchanged.
    pub(super) fn swapped(
        &mut self,
        a: &ast::Expr,
        b: &ast::Expr,
        range: TextRange,
    ) -> Option<(StreamView, StreamView)> {
        let [a, b] = [a, b].map(|expr| {
            let stream = self.global_stream(expr, "swap", Code::TypeMismatch);
            stream.filter(|(path, _)| self.allow(path, Flow::InOut, Some("swap")))
        });
        let (a, first) = a?;
        let (b, second) = b?;
        if a.overlaps(&b) {
            self.report(Code::StreamReuse, b.range, format!("`{}` cannot be swapped with itself", a.name()));
            return None;
        }
        if let Some((left, right)) = a.ty.as_ref().zip(b.ty.as_ref()).filter(|(left, right)| left != right) {
            let message = format!(
                "`{}` holds `{left}`s and `{}` holds `{right}`s, so they cannot be swapped",
                a.name(),
                b.name()
            );
            self.report(Code::TypeMismatch, b.range, message);
            return None;
        }
        let format = |view: &StreamView| {
            let packing = self.known_packing(view.global)?;
            Some(packing.format().map_or("no format".into(), |format| format!("`{}`", format.name())))
        };
        if let Some((left, right)) = format(&first).zip(format(&second)).filter(|(left, right)| left != right) {
            let message =
                format!("`{}` has {left} and `{}` has {right}, so they cannot be swapped", a.name(), b.name());
            self.report(Code::TypeMismatch, b.range, message).help("give both one format, or copy with a `forall`");
            return None;
        }
        if self.same_shape(first.global, second.global, range, range) { Some((first, second)) } else { None }
    }

    /// A stream's packing, unless it is faulty, or is that of a parameter and so known only for each call.
    fn known_packing(&self, stream: StreamId) -> Option<Packing> {
        let stream = self.declared_stream(stream);
        if stream.symbol.kind != SymbolKind::StreamParameter { stream.packing } else { None }
    }

    pub(super) fn product(&mut self, step: &ast::MatrixStep) -> Option<()> {
        let word = step.keyword()?;
        let range = range_of(step);
        let rest = if word.text() == "matmatmul" { Packing::Matrix } else { Packing::Vector };
        let roles = [(Packing::Matrix, Flow::In), (rest, Flow::In), (rest, Flow::Out)];
        let mut faulty = Vec::new();
        let operands = step.operands().zip(roles).map(|(expr, (packing, flow))| {
            // One wrong declaration is one fault, however often the step names it.
            let text = expr.syntax().to_string();
            let found =
                if faulty.contains(&text) { None } else { self.matrix_operand(&expr, word.text(), packing, flow) };
            if found.is_none() {
                faulty.push(text);
            }
            found
        });
        let streams: [StreamId; 3] =
            operands.collect::<Vec<_>>().into_iter().collect::<Option<Vec<_>>>()?.try_into().ok()?;
        let [left, right, result] = streams.map(|stream| self.declared_stream(stream).shape);
        let mut pairs = vec![(0, 1, left[0], *right.last()?), (0, 2, left[1], *result.last()?)];
        if rest == Packing::Matrix {
            pairs.push((1, 2, right[0], result[0]));
        }
        self.control.constraints.extend(pairs.into_iter().map(|(first, second, a, b)| ShapeConstraint {
            streams: [streams[first], streams[second]],
            relation: Relation::Equals,
            sizes: vec![(a, b)],
            range,
            step: range.start(),
        }));
        self.launch(word.text(), range, Task::Product(streams));
        Some(())
    }

    fn matrix_operand(&mut self, expr: &ast::Expr, step: &str, wanted: Packing, flow: Flow) -> Option<StreamId> {
        let (path, view) = self.global_stream(expr, step, Code::BadMatrix)?;
        let stream = self.declared_stream(view.global);
        let (word, sizes, dimensions) =
            if wanted == Packing::Matrix { ("matrix", "K,M", 2) } else { ("vector", "K", 1) };
        let is_parameter = stream.symbol.kind == SymbolKind::StreamParameter && view.fields.is_empty();
        let packing = if is_parameter { wanted } else { stream.packing? };
        if (packing, path.ty.as_ref()?, stream.shape.len()) != (wanted, &Vector::FLOAT.into(), dimensions) {
            self.report(
                Code::BadMatrix,
                path.range,
                format!("`{step}` needs a {word} here, and `{}` is none", path.name()),
            )
            .also(path.symbol.site.clone(), "declared here")
            .help(format!("a {word} is declared like `float {}<{sizes}> : {word}`", path.name()));
            return None;
        }
        if self.allow(&path, flow, Some(step)) { Some(view.global) } else { None }
    }

    pub(super) fn sort(&mut self, call: &ast::Call, name: TextRange) -> Option<()> {
        let range = range_of(call);
        self.extension(name, Extension::Sort);
        self.facts.capabilities.push((name, Capability::Sorting));
        let streams: Vec<_> = call.args().map(|arg| self.sorted_stream(&arg)).collect();
        let streams: Vec<(Path, StreamView)> = streams.into_iter().collect::<Option<_>>()?;
        let Some(((key_path, keys), others)) = streams.split_first() else {
            self.report(Code::BadCall, range, "`sort` takes a stream of keys, but is given none")
                .help("write `sort(keys);`, or `sort(keys, a, b);` to move other streams with them");
            return None;
        };
        self.check_keys(key_path)?;

        // Where the keys are a field, whole structs move.
        let mut moved = vec![StreamView::from(keys.global)];
        for (path, view) in others {
            if let Some(at) = moved.iter().position(|earlier| earlier.overlaps(view)) {
                let earlier = self.facts.site(streams[at].0.range);
                self.report(Code::StreamReuse, path.range, format!("`sort` would move `{}` twice", path.name()))
                    .also(earlier, "it moves with this")
                    .help("leave it out; where the keys are a field, whole structs move");
                return None;
            }
            self.same_shape(keys.global, view.global, path.range, range);
            moved.push(view.clone());
        }
        self.launch("sort", range, Task::Sort { keys: keys.clone(), moved });
        Some(())
    }

    fn sorted_stream(&mut self, expr: &ast::Expr) -> Option<(Path, StreamView)> {
        let (path, view) = self.global_stream(expr, "sort", Code::BadCall)?;
        let dimensions = path.symbol.dimensions();
        if dimensions != 1 {
            let message =
                format!("`sort` takes 1-D streams, but `{}` has {}", path.name(), count(dimensions, "dimension"));
            self.report(Code::BadCall, path.range, message).also(path.symbol.site.clone(), "declared here");
            return None;
        }
        if self.allow(&path, Flow::InOut, Some("sort")) { Some((path, view)) } else { None }
    }

    fn check_keys(&mut self, keys: &Path) -> Option<()> {
        let ty = keys.ty.as_ref()?;
        if ty.as_vector().is_some_and(|ty| ty.width == 1 && ty.base.is_number()) {
            return Some(());
        }
        let help = match ty.fields().first() {
            Some(field) => format!("sort by one field, as in `sort({}.{})`", keys.name(), field.name),
            None => format!("compute the keys in a stream of their own, and write `sort(keys, {})`", keys.name()),
        };
        let message = format!("keys are single numbers, but `{}` holds `{ty}`s", keys.name());
        self.report(Code::BadCall, keys.range, message).also(keys.symbol.site.clone(), "declared here").help(help);
        None
    }
}

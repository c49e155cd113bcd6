//! Matches the arguments of a call with their parameters.

use cgis_ir::{Arg, Base, Call, CalleeId, ExprId, Flow, Type};
use cgis_syntax::TextRange;

use crate::checker::call::{Argument, Resolved};
use crate::checker::convert::converts;
use crate::checker::expr::Operand;
use crate::checker::path::Path;
use crate::checker::{Checker, access};
use crate::decl::Parameter;
use crate::extensions::Extension;
use crate::facts::{AccessKind, Fault, StreamArg};
use crate::symbol::Storage;
use crate::words::{a_type, count};
use crate::{Code, Fix, Symbol, SymbolKind};

impl Checker<'_> {
    /// Matches all arguments with their parameters.
    pub(super) fn pass_all(&mut self, call: &Resolved) -> Option<Call> {
        let Resolved { symbol, signature, args, .. } = call;
        if signature.is_reduction() {
            let message = format!("`{}` is a reduction, so no kernel can call it", symbol.name);
            let help = if self.draft.is_inline {
                "give it a `forall` of its own, with nothing but calls; its first argument may be any expression"
            } else {
                "move its work into a procedure with an `inout` parameter, and call that from both"
            };
            self.report(Code::BadReduction, call.range, message).also(symbol.site.clone(), "declared here").help(help);
            return None;
        }
        let earlier = self.facts.faults.len();
        let mut passed: Vec<Option<Arg>> =
            args.iter().zip(&signature.params).map(|(arg, param)| self.pass(arg, param, &symbol.name)).collect();
        self.offer_exchange(call, earlier);
        self.explain_inference(call, earlier);
        self.check_overlaps(call, &passed);
        self.note_streams(call, &passed);
        if self.domain.is_some() && !self.draft.is_inline {
            let iterators = self.iterators();
            access::check_reuse(&mut self.facts, &self.draft, &iterators, call.range);
        }
        passed.extend(self.pass_gathered(call));
        for (arg, param) in args.iter().zip(&signature.params) {
            if param.flow.writes()
                && let Some(path) = arg.path()
            {
                self.note_write(path, None);
            }
        }
        let args = passed.into_iter().collect::<Option<_>>()?;
        let callees = &mut self.draft.callees;
        let known = callees.iter().position(|known| *known == call.instance).unwrap_or_else(|| {
            callees.push(call.instance.clone());
            callees.len() - 1
        });
        Some(Call { callee: CalleeId::new(known), args })
    }

    /// Records the streams that `call` is given. It reaches them once all its arguments are `passed`.
    fn note_streams(&mut self, call: &Resolved, passed: &[Option<Arg>]) {
        let streams = call.args.iter().zip(passed).zip(&call.signature.params).filter(|(_, param)| param.is_stream());
        for (((arg, passed), param), (id, _)) in streams.zip(call.signature.streams()) {
            let Some(path) = arg.path().filter(|path| path.symbol.dimensions() == param.sizes.len()) else { continue };
            self.facts.calls[call.site].streams.push(StreamArg { param: id, stream: path.symbol.clone() });
            if passed.is_some() {
                let Parameter { flow, is_in_place, .. } = *param;
                let kind = AccessKind::Pass { callee: call.instance.clone(), param: id, flow, is_in_place };
                self.note_access(path, kind, path.range);
                self.note_read(path, None);
            }
        }
    }

    /// If the faults since `earlier` come from an input and an output in each other's places, offers to exchange them.
    fn offer_exchange(&mut self, call: &Resolved, earlier: usize) -> Option<()> {
        let misplaced = |declared: Flow, used: Flow| {
            call.args.iter().zip(&call.signature.params).find_map(|(arg, param)| {
                let path = arg.path()?;
                let (flow, _) = path.symbol.iterated().unwrap_or(&path.symbol).flow.as_ref()?;
                if *flow == declared && param.flow.writes() == used.writes() { Some((path, param)) } else { None }
            })
        };
        let ((input, to_input), (output, to_output)) =
            (misplaced(Flow::In, Flow::Out)?, misplaced(Flow::Out, Flow::In)?);
        if (&to_input.ty, to_input.sizes.len()) != (&to_output.ty, to_output.sizes.len()) {
            return None;
        }
        let mut edits =
            vec![(self.facts.site(input.range), output.name()), (self.facts.site(output.range), input.name())];
        edits.sort_by_key(|(site, _)| site.range.start());
        let fix = Fix { title: "Exchange the two arguments".into(), edits };
        let is_theirs = |fault: &&mut Fault| [input.range, output.range].contains(&fault.primary.place.range);
        for fault in self.facts.faults[earlier..].iter_mut().filter(is_theirs).filter(|it| it.code == Code::Flow) {
            fault.help = fault.help.take().map(|help| help + ", or exchange the arguments");
            fault.fixes.insert(0, fix.clone());
        }
        Some(())
    }

    /// Makes each mismatch since `earlier` with a template's variable point to the argument that chose its type.
    fn explain_inference(&mut self, call: &Resolved, earlier: usize) {
        let pairs = || call.args.iter().zip(&call.signature.params);
        if call.symbol.kind != SymbolKind::Template {
            return;
        }
        for fault in self.facts.faults[earlier..].iter_mut().filter(|it| it.code == Code::TypeMismatch) {
            let place = fault.primary.place.clone();
            let Some((_, param)) = pairs().find(|(arg, _)| arg.range == place.range) else { continue };
            let first =
                pairs().find(|(arg, other)| other.variable == param.variable && arg.range.end() <= place.range.start());
            let (Some((first, _)), Some(variable)) = (first, param.variable) else { continue };
            let Symbol { name, ty: Some(ty), .. } = &*call.signature.type_variables[variable] else { continue };
            fault
                .also(place.item.site(first.range), format!("this makes `{name}` {}", a_type(ty)))
                .help(format!("the first argument for `{name}` decides its type; give the two one type"));
        }
    }

    /// Matches one argument with its parameter. Each of its faults points to that parameter.
    pub(super) fn pass(&mut self, arg: &Argument, param: &Parameter, callee: &str) -> Option<Arg> {
        if arg.path().is_none() && !arg.is_index {
            self.extension(
                arg.range,
                if self.domain.is_some() && !self.draft.is_inline {
                    Extension::StepArgument
                } else {
                    Extension::Argument
                },
            );
        }
        self.labelled_with(param, |this| match arg.operand.as_ref()? {
            operand if param.is_stream() => this.pass_stream(operand, arg.range, param, callee),
            operand if param.flow.writes() => this.pass_place(operand, arg, param, callee),
            operand => this.pass_value(operand, arg, param, callee).map(Arg::Value),
        })
    }

    /// Runs `check`, and makes its faults say that their text goes to `param`.
    pub(super) fn labelled_with<T>(&mut self, param: &Parameter, check: impl FnOnce(&mut Self) -> T) -> T {
        let earlier = self.facts.faults.len();
        let result = check(self);
        for fault in &mut self.facts.faults[earlier..] {
            fault.label(format!("goes to `{}`", param.text));
            if fault.secondary.is_empty() {
                fault.also(param.site.clone(), "this parameter");
            }
        }
        result
    }

    fn pass_value(&mut self, operand: &Operand, arg: &Argument, param: &Parameter, callee: &str) -> Option<ExprId> {
        let (value, is_size) = match operand {
            Operand::Path(path) if !self.expect_value(path) || !self.allow(path, Flow::In, Some(callee)) => {
                return None;
            }
            Operand::Path(path) => {
                if path.symbol.kind == SymbolKind::Size {
                    self.extension(arg.range, Extension::SizeArgument);
                }
                (self.read(path)?, matches!(path.symbol.kind, SymbolKind::Size | SymbolKind::KernelSize))
            }
            Operand::Value(value) => (*value, false),
        };
        let found = self.draft.ty(value).clone();
        let wanted = param.ty.as_ref()?;
        let widens = arg.is_literal && wanted.base().is_some_and(Base::is_64_bit);
        let is_position = arg.is_index && wanted.as_vector().is_some() && found.components() == wanted.components();
        if is_size || self.draft.constant(value).is_some() || widens || is_position {
            return self.coerce(value, arg.range, wanted);
        }
        if found != *wanted {
            self.report_unconverted(arg.range, &found, wanted);
            return None;
        }
        Some(value)
    }

    /// Reports an argument that does not have exactly its parameter's type.
    fn report_unconverted(&mut self, range: TextRange, found: &Type, wanted: &Type) {
        let fault = self.mismatch(range, found, wanted);
        if converts(found, wanted) && !wanted.has_array() {
            fault
                .help(format!("arguments do not convert by themselves; use a variable of that type, or `{wanted}(…)`"));
        }
    }

    /// Checks that `path` has the type of `param`, as far as both are known.
    pub(super) fn fits(&mut self, path: &Path, param: &Parameter) -> bool {
        let (Some(found), Some(wanted)) = (&path.ty, &param.ty) else { return true };
        if found == wanted {
            return true;
        }
        if found.to_string() == wanted.to_string() {
            // Types that read alike have a help of their own.
            self.report_unconverted(path.range, found, wanted);
        } else {
            self.mismatch(path.range, found, wanted)
                .help("what is written, or passed as a stream, has exactly its parameter's type");
        }
        false
    }

    fn pass_place(&mut self, operand: &Operand, arg: &Argument, param: &Parameter, callee: &str) -> Option<Arg> {
        let Operand::Path(path) = operand else {
            let (code, what) =
                if arg.is_index { (Code::Flow, "an index") } else { (Code::BadCall, "a swizzle or an expression") };
            self.report(code, arg.range, format!("`{callee}` cannot write to {what}")).help("pass a variable");
            return None;
        };
        if path.positions.is_some() {
            self.report(Code::BadCall, arg.range, format!("`{callee}` cannot write to an element of a stream"))
                .help("pass a variable, and store that in a kernel, as in `S[i] = variable;`");
            return None;
        }
        if !self.expect_value(path) || !self.expect_unshared(path, Some(callee)) {
            return None;
        }
        if !self.allow(path, param.flow, Some(callee)) || !self.fits(path, param) {
            return None;
        }
        if param.flow.reads() {
            self.note_read(path, None);
        }
        self.place(path, param.flow).map(Arg::Place)
    }

    fn pass_stream(&mut self, operand: &Operand, range: TextRange, param: &Parameter, callee: &str) -> Option<Arg> {
        let path = match operand {
            Operand::Path(path) if path.is_stream() => path,
            _ => {
                let iterated = if let Operand::Path(path) = operand { path.symbol.iterated() } else { None };
                self.report(Code::TypeMismatch, range, format!("`{callee}` needs a whole stream here, not a value"))
                    .help = iterated.map(|stream| format!("pass `{}` itself", stream.name));
                return None;
            }
        };
        let found = path.symbol.dimensions();
        let wanted = param.sizes.len();
        if found != wanted {
            let message = format!("`{}` has {}, but `{callee}` needs {wanted}", path.name(), count(found, "dimension"));
            self.report(Code::TypeMismatch, range, message).also(path.symbol.site.clone(), "declared here");
            return None;
        }
        if !self.fits(path, param)
            || !self.allow_in_place(path, param, callee)
            || !self.allow(path, param.flow, Some(callee))
        {
            return None;
        }
        let (stream, fields) = self.stream(path, param.flow)?;
        self.draft.function.streams[stream].is_in_place |= param.is_in_place;
        Some(Arg::Stream(stream, fields))
    }

    /// Reports data that one call takes twice in ways that clash.
    fn check_overlaps(&mut self, call: &Resolved, passed: &[Option<Arg>]) {
        let uses = call.args.iter().zip(&call.signature.params).zip(passed);
        let uses = uses.filter(|((_, param), passed)| passed.is_some() && (param.is_stream() || param.flow.writes()));
        let uses: Vec<(&Path, &Parameter)> = uses.filter_map(|((arg, param), _)| Some((arg.path()?, param))).collect();
        for (index, &(path, param)) in uses.iter().enumerate() {
            let clashes = |(other, theirs): &&(&Path, &Parameter)| {
                // Steps take the streams themselves, so they can read one under two names.
                let is_shared = call.signature.is_steps && !param.flow.writes() && !theirs.flow.writes();
                let both_streams = param.is_stream() && theirs.is_stream() && !is_shared;
                (both_streams || param.flow.writes() && theirs.flow.writes()) && path.overlaps(other)
            };
            let Some(&(other, theirs)) = uses[..index].iter().find(clashes) else { continue };
            let callee = &call.symbol.name;
            let name = path.name();
            let (code, message, help) = match (param.is_stream(), theirs.is_stream()) {
                (false, false) => {
                    (Code::Alias, format!("`{callee}` would write `{name}` twice"), "use a second variable")
                }
                (true, true) => (
                    Code::StreamReuse,
                    format!("`{callee}` is given `{name}` as two streams"),
                    "use one stream parameter; an `inout` one can be both read and written",
                ),
                _ => (
                    Code::StreamReuse,
                    format!("`{callee}` would write the same data as a stream and through an iterator"),
                    "write it in one way only, or in two calls",
                ),
            };
            let earlier = self.facts.site(other.range);
            self.report(code, path.range, message)
                .label(format!("goes to `{}`", param.text))
                .also(earlier, format!("goes to `{}`", theirs.text))
                .help(help);
        }
    }

    /// Checks that the stream `path` may go to `param`, as far as `inplace` has a say.
    fn allow_in_place(&mut self, path: &Path, param: &Parameter, callee: &str) -> bool {
        let name = &path.symbol.name;
        if self.draft.is_in_place(path) {
            if param.is_in_place || !param.flow.writes() {
                return true;
            }
            let message = format!("`{name}` is `inplace`, so `{callee}` cannot take it as `{}`", param.flow.name());
            self.report(Code::Flow, path.range, message).help("declare that parameter `inplace` too, or `in`");
            return false;
        }
        if !param.is_in_place {
            return true;
        }
        if let (Storage::StreamParam { .. }, Some((flow, keyword))) = (&path.symbol.storage, &path.symbol.flow) {
            self.report(
                Code::Flow,
                path.range,
                format!("`{name}` is `{}`, so `{callee}` cannot take it `inplace`", flow.name()),
            )
            .also(keyword.clone(), format!("declared `{}` here", flow.name()))
            .help("declare it `inplace` too")
            .fix(format!("Declare `{name}` as `inplace`"), keyword.clone(), "inplace");
            return false;
        }
        let Some((format, layout)) = self.format_of(path) else { return true };
        let message = format!("`{name}` has the format `{format}`, so `{callee}` cannot take it `inplace`");
        self.report(Code::Flow, path.range, message)
            .also(layout, "the format")
            .help("work in a stream without a format, and copy that in a later call");
        false
    }
}

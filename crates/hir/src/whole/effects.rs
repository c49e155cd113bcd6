//! What a procedure asks of its streams, through every level of calls.

use cgis_ir::{Combine, FieldPath, StreamParamId, paths_overlap};

use crate::checker::body;
use crate::decl::{Instance, interface, signature};
use crate::facts::{CallSite, Fault};
use crate::symbol::Storage;
use crate::whole::calls::Graph;
use crate::{Code, Db, File, ItemKind, Site};

/// One size of a stream parameter.
pub(super) type Axis = (StreamParamId, usize);

/// What one procedure does, with all that it calls.
#[derive(Clone, Default)]
pub(super) struct Effect {
    /// Pairs of sizes that have to agree. No pair follows from the others.
    pub equal: Vec<(Axis, Axis)>,
    writes: Vec<Write>,
}

/// A kind of writeback on a stream parameter, or on a field of its elements.
#[derive(Clone)]
struct Write {
    stream: StreamParamId,
    fields: FieldPath,
    combine: Option<Combine>,
    site: Site,
}

/// The effect of each procedure.
pub(super) struct Effects<'db> {
    db: &'db dyn Db,
    root: File,
    graph: &'db Graph<'db>,
    by_node: Vec<Option<Effect>>,
}

impl<'db> Effects<'db> {
    /// Works out all effects, and reports clashing writebacks.
    pub(super) fn new(db: &'db dyn Db, root: File, graph: &'db Graph<'db>, faults: &mut Vec<Fault>) -> Self {
        let mut effects = Self { db, root, graph, by_node: vec![None; graph.nodes.len()] };
        for (node, facts) in graph.nodes.iter().enumerate() {
            if facts.item.kind == ItemKind::Procedure {
                effects.visit(node, faults);
            }
        }
        effects
    }

    /// Reports the calls in CONTROL that combine values in a stream with a format.
    pub(super) fn report_narrow_streams(&self, faults: &mut Vec<Fault>) {
        for facts in self.graph.nodes.iter().filter(|facts| facts.item.kind == ItemKind::Step && !facts.broken) {
            faults.extend(facts.calls.iter().filter_map(|call| self.narrow_combining(facts.site(call.range), call)));
        }
    }

    fn narrow_combining(&self, site: Site, call: &CallSite) -> Option<Fault> {
        let mut combining = self.of(call)?.writes.iter().filter(|write| write.combine.is_some());
        let (write, stream, format) = combining.find_map(|write| {
            let arg = call.streams.iter().find(|arg| arg.param == write.stream)?;
            let Storage::Stream(id, _) = arg.stream.storage else { return None };
            let stream = interface(self.db, self.root).stream(id);
            Some((write, stream, stream.packing?.format()?.name()))
        })?;
        let (callee, name) = (&call.callee.name, &stream.symbol.name);
        let message = format!("`{callee}` combines values in `{name}`, which has the format `{format}`");
        let mut fault = Fault::new(Code::BadWriteback, site, message);
        (fault.also(write.site.clone(), "it combines here").also(stream.layout.clone(), "the format"))
            .help("combine in a stream without a format, and copy that in a later call");
        Some(fault)
    }

    /// The effect of what `call` reaches.
    pub(super) fn of(&self, call: &CallSite) -> Option<&Effect> {
        self.by_node[self.graph.callee(call)?].as_ref()
    }

    fn visit(&mut self, node: usize, faults: &mut Vec<Fault>) {
        if self.by_node[node].is_some() {
            return;
        }
        // A procedure on a cycle meets itself as having no effect.
        self.by_node[node] = Some(Effect::default());
        let facts = self.graph.nodes[node];
        facts.calls.iter().filter_map(|call| self.graph.callee(call)).for_each(|callee| self.visit(callee, faults));

        let instance = Instance::of(facts.item.clone());
        let code = &body(self.db, self.root, instance.clone()).code;
        let mut effect = Effect::default();
        if !code.function.streams.is_empty() {
            effect.share_named_sizes(signature(self.db, self.root, instance));
        }
        let mut clashes = Vec::new();
        for (call, callee) in facts.calls.iter().filter_map(|call| Some((call, self.of(call)?))) {
            let handed = |param| {
                let arg = call.streams.iter().find(|arg| arg.param == param)?;
                if let Storage::StreamParam { id, .. } = arg.stream.storage { Some((id, &arg.fields)) } else { None }
            };
            for &((a, first), (b, second)) in &callee.equal {
                handed(a)
                    .zip(handed(b))
                    .into_iter()
                    .for_each(|((a, _), (b, _))| effect.equate((a, first), (b, second)));
            }
            for write in &callee.writes {
                let Some((stream, Some(fields))) = handed(write.stream) else { continue };
                let fields = [&fields[..], &write.fields].concat();
                clashes.extend(effect.write(Write {
                    stream,
                    fields,
                    combine: write.combine,
                    site: facts.site(call.range),
                }));
            }
        }
        for it in &facts.writebacks {
            let write =
                Write { stream: it.stream, fields: Vec::new(), combine: it.combine, site: facts.site(it.range) };
            clashes.extend(effect.write(write));
        }
        faults.extend(clashes.into_iter().filter(|_| !facts.broken));
        self.by_node[node] = Some(effect);
    }
}

impl Effect {
    fn share_named_sizes(&mut self, signature: &crate::Signature) {
        let mut named = Vec::new();
        for (stream, param) in signature.streams() {
            for (axis, name) in param.sizes.iter().enumerate().filter(|(_, name)| name.is_some()) {
                match named.iter().find(|(known, _)| *known == name) {
                    Some(&(_, first)) => self.equate(first, (stream, axis)),
                    None => named.push((name, (stream, axis))),
                }
            }
        }
    }

    fn equate(&mut self, a: Axis, b: Axis) {
        let leader = |axis| {
            let up = |axis: &Axis| self.equal.iter().find(|(_, follower)| follower == axis).map(|(leader, _)| *leader);
            std::iter::successors(Some(axis), up).last().unwrap_or(axis)
        };
        let (a, b) = (leader(a), leader(b));
        if a != b {
            self.equal.push((a, b));
        }
    }

    /// Adds a writeback, unless the stream has one of another kind.
    fn write(&mut self, new: Write) -> Option<Fault> {
        let kind = |write: &Write| match write.combine {
            None => "stores",
            Some(Combine::Add) => "adds",
            Some(Combine::Min) => "takes the minimum",
            Some(Combine::Max) => "takes the maximum",
        };
        let mut same_data =
            self.writes.iter().filter(|old| old.stream == new.stream && paths_overlap(&old.fields, &new.fields));
        if let Some(old) = same_data.clone().find(|old| old.combine != new.combine) {
            let mut fault =
                Fault::new(Code::BadWriteback, new.site.clone(), "one call writes back to this stream in two ways");
            (fault.label(format!("this {}", kind(&new))).also(old.site.clone(), format!("this {}", kind(old))))
                .help("keep to one kind of writeback, or use two calls");
            return Some(fault);
        }
        if !same_data.any(|old| old.fields == new.fields) {
            self.writes.push(new);
        }
        None
    }
}

//! A WGSL module as it is being written: its types, its uniform block, its bindings and its text.

use cgis_ir::{Base, FunctionId, KernelId, SizeId, StmtId, StreamView, Struct, Type, Vector, Work};
use rustc_hash::FxHashMap;

use super::buffers::Storage;
use super::names::{self, Namer};
use super::tally::TALLY_ROUNDS;
use super::{Argument, Bound, Options, Pooled, Resource, STATUS_CUT, STATUS_ROUNDS, STATUS_SPENT, Schedule, Shader};
use crate::plan::{Plan, Task};

/// The rounds of the loop that tests the driver. Two are too few: its compiler moves one round out of the loop.
const PROBE_ROUNDS: u32 = 6;

/// Appends a formatted line to the function being written. Indentation comes later, from the braces.
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.body.push_str(&line);
        $writer.body.push('\n');
    }};
}
pub(super) use emit;

/// A function that a module has at most once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Helper {
    /// A function of the program, for the streams that its stream parameters stand for.
    Instance(FunctionId, Vec<StreamView>),
    Lookup(StreamView),
    Store(StreamView, Option<cgis_ir::Combine>),
    Wrap,
    Remainder(Vector),
}

/// The state of generating one shader.
pub(super) struct Writer<'a> {
    pub(super) plan: &'a Plan,
    pub(super) kernel: KernelId,
    pub(super) task: &'a Task,
    pub(super) sizes: &'a [u32],
    pub(super) options: Options,
    pub(super) namer: Namer,
    /// The function being written.
    pub(super) body: String,
    /// The blocks open in it.
    pub(super) depth: usize,
    pub(super) storages: FxHashMap<Resource, Storage>,
    pub(super) pooled: Vec<Pooled>,
    pub(super) loops: Vec<(FunctionId, StmtId)>,
    pub(super) has_loops: bool,
    /// Constants, structs and module variables.
    pub(super) globals: String,
    /// Each with its declaration.
    bindings: Vec<(Bound, String)>,
    size_names: FxHashMap<SizeId, String>,
    args: Vec<(Argument, String, Base)>,
    /// By the source's name, a struct's name and those of its fields.
    structs: FxHashMap<cgis_ir::Name, (String, Vec<String>)>,
    helpers: FxHashMap<Helper, String>,
    functions: String,
    /// Each entry point's name, threads and body.
    entries: Vec<(&'static str, u32, String)>,
    temporaries: u32,
}

impl<'a> Writer<'a> {
    pub(super) fn new(plan: &'a Plan, kernel: KernelId, sizes: &'a [u32], options: Options) -> Self {
        let task = plan.task(kernel);
        let mut writer = Self {
            plan,
            kernel,
            task,
            sizes,
            size_names: FxHashMap::default(),
            options,
            namer: Namer::default(),
            body: String::new(),
            depth: 0,
            storages: FxHashMap::default(),
            pooled: Vec::new(),
            loops: Vec::new(),
            has_loops: false,
            globals: String::new(),
            bindings: Vec::new(),
            args: Vec::new(),
            structs: FxHashMap::default(),
            helpers: FxHashMap::default(),
            functions: String::new(),
            entries: Vec::new(),
            temporaries: 0,
        };
        if task.traits.positional {
            writer.globals.push_str("var<private> position: vec3<i32>;\n\n");
        }
        writer
    }

    /// The WGSL name of a type, which is declared if need be.
    pub(super) fn ty(&mut self, ty: &Type) -> String {
        match ty {
            Type::Vector(vector) => names::vector(*vector),
            Type::Struct(definition) => self.structure(definition).0.clone(),
        }
    }

    fn structure(&mut self, definition: &Struct) -> &(String, Vec<String>) {
        if !self.structs.contains_key(&definition.name) {
            let (name, mut namer) = (self.namer.name(&definition.name), Namer::default());
            let fields: Vec<String> = definition.fields.iter().map(|field| namer.name(&field.name)).collect();
            let members = fields.iter().zip(&definition.fields);
            let members: String = members.map(|(name, field)| format!("{name}: {},\n", self.ty(&field.ty))).collect();
            self.globals.push_str(&format!("struct {name} {{\n{members}}}\n\n"));
            self.structs.insert(definition.name.clone(), (name, fields));
        }
        &self.structs[&definition.name]
    }

    /// The field at the end of `path` in `value`, which has type `ty`.
    pub(super) fn field(&mut self, value: &str, mut ty: &Type, path: &[u32]) -> String {
        let mut text = value.to_owned();
        for &index in path {
            if let Type::Struct(definition) = ty {
                text = format!("{text}.{}", self.structure(definition).1[index as usize]);
            }
            ty = ty.at(&[index]);
        }
        text
    }

    /// A value of type `ty` from its leaves, in storage order. A leaf that is `None` is zero.
    pub(super) fn assemble(&mut self, ty: &Type, leaves: &mut impl Iterator<Item = Option<String>>) -> String {
        let parts: Vec<String> = match ty {
            Type::Vector(_) => match leaves.next().flatten() {
                Some(leaf) => return leaf,
                None => Vec::new(),
            },
            Type::Struct(definition) => {
                definition.fields.iter().map(|field| self.assemble(&field.ty, leaves)).collect()
            }
        };
        format!("{}({})", self.ty(ty), parts.join(", "))
    }

    /// A word of the uniform block, which is added if need be. `name` makes its name.
    pub(super) fn arg(&mut self, arg: Argument, base: Base, name: impl FnOnce(&mut Namer) -> String) -> String {
        let index = self.args.iter().position(|(known, ..)| *known == arg).unwrap_or_else(|| {
            self.args.push((arg, name(&mut self.namer), base));
            self.args.len() - 1
        });
        format!("args.{}", self.args[index].1)
    }

    /// The name of a size, which is a constant `i32`.
    pub(super) fn size(&mut self, size: SizeId) -> String {
        let name = self.size_names.entry(size).or_insert_with(|| {
            let name = self.namer.name(&self.plan.program.sizes[size].name);
            self.globals.push_str(&format!("const {name} = {}i;\n\n", self.sizes[size.index()]));
            name
        });
        name.clone()
    }

    /// The values of some sizes.
    pub(super) fn values(&self, shape: &[SizeId]) -> Vec<u32> {
        cgis_ir::shape::extents(shape, self.sizes)
    }

    /// Declares values of the pass, as `i32`s, so that `args.name` can be used.
    pub(super) fn pass_values(&mut self, names: &[&'static str]) {
        for &name in names {
            self.arg(Argument::Pass(name), Base::Int, |_| name.to_owned());
        }
    }

    /// A `u32` whose value the shader compiler cannot know.
    pub(super) fn opaque(&mut self, word: u32) -> String {
        self.arg(Argument::Opaque(word), Base::Uint, |_| format!("bits{word:x}"))
    }

    /// Declares a storage buffer, unless it is declared already.
    pub(super) fn bind(&mut self, resource: Resource, writable: bool, name: &str, cell: &str) {
        if self.bindings.iter().all(|(known, _)| known.resource != resource) {
            self.bind_window(resource, 0, writable, name, cell);
        }
    }

    /// Declares one window of a storage buffer.
    pub(super) fn bind_window(&mut self, resource: Resource, window: usize, writable: bool, name: &str, cell: &str) {
        let access = if writable { "read_write" } else { "read" };
        let declaration = format!("var<storage, {access}> {name}: array<{cell}>;");
        self.bindings.push((Bound { resource, window, writable }, declaration));
    }

    /// A new name for an intermediate value.
    pub(super) fn temporary(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }

    /// Computes `value` now, and returns its name.
    pub(super) fn hold(&mut self, value: &str) -> String {
        let name = self.temporary();
        emit!(self, "let {name} = {};", bare(value));
        name
    }

    /// The text that `write` emits, apart from the function being written.
    fn capture(&mut self, write: impl FnOnce(&mut Self)) -> String {
        let outer = (std::mem::take(&mut self.body), std::mem::take(&mut self.depth));
        write(self);
        self.depth = outer.1;
        std::mem::replace(&mut self.body, outer.0)
    }

    /// Adds the function that `write` emits to the module.
    pub(super) fn function(&mut self, write: impl FnOnce(&mut Self)) {
        let text = self.capture(write);
        self.functions.push_str(&text);
        self.functions.push('\n');
    }

    /// The name of a helper. The first time, it is named after `stem`, and `write` emits it.
    pub(super) fn helper(&mut self, key: Helper, stem: &str, write: impl FnOnce(&mut Self, &str)) -> String {
        if let Some(name) = self.helpers.get(&key) {
            return name.clone();
        }
        let name = self.namer.name(stem);
        self.helpers.insert(key, name.clone());
        self.function(|writer| write(writer, &name));
        name
    }

    /// Adds an entry point, whose body knows the `i32`s `group` and `local`, and must not return.
    pub(super) fn entry(&mut self, name: &'static str, threads: u32, write: impl FnOnce(&mut Self)) {
        let body = self.capture(write);
        self.entries.push((name, threads, body));
    }

    /// Adds what guarded loops call, and returns what each thread starts with.
    fn guard(&mut self) -> String {
        self.bind(Resource::Status, true, "status", "atomic<u32>");
        self.globals.push_str("var<private> fuel: u32;\nvar<private> skipped: bool;\n\n");
        self.declare_tally();
        self.function(|w| {
            emit!(w, "fn out_of_fuel(which: u32, rounds: u32) -> bool {{");
            emit!(w, "if fuel % {TALLY_ROUNDS}u != 0u {{\nfuel -= 1u;\nreturn false;\n}}");
            emit!(w, "if fuel > 0u {{\nhand_in();\nfuel -= 1u;\nreturn false;\n}}");
            emit!(w, "if !skipped {{\natomicStore(&status[{STATUS_SPENT}], 1u);");
            emit!(w, "atomicMax(&status[{STATUS_ROUNDS}u + which], rounds);\n}}\nreturn true;\n}}");
        });
        let budget = self.arg(Argument::Budget, Base::Uint, |_| "budget".to_owned());
        format!(
            "skipped = (atomicLoad(&status[{STATUS_SPENT}]) | atomicLoad(&status[{STATUS_CUT}])) != 0u;\n\
             fuel = select({budget}, 0u, skipped);\ntally_word = thread;\n"
        )
    }

    /// Returns what each thread ends with to notice a driver that limits its rounds: after that, loops run only once.
    fn probe(&mut self) -> String {
        self.bind(Resource::Status, true, "status", "atomic<u32>");
        let (rounds, kernel) =
            (self.opaque(PROBE_ROUNDS), self.arg(Argument::Kernel, Base::Uint, |_| "kernel".to_owned()));
        format!(
            "var probe = 0u;\nloop {{\nprobe += 1u;\nif probe >= {rounds} {{\nbreak;\n}}\n}}\n\
             if probe < {PROBE_ROUNDS}u {{\natomicStore(&status[{STATUS_CUT}], {kernel});\n}}\n"
        )
    }

    /// Puts the module together.
    pub(super) fn finish(mut self, schedule: Schedule) -> Shader {
        let prologue = if self.options.guarded { self.guard() } else { String::new() };
        let mut epilogue = if self.options.software && self.has_loops { self.probe() } else { String::new() };
        if self.options.guarded {
            epilogue.push_str("hand_in();\n");
        }
        if self.args.is_empty() {
            self.opaque(0);
        }
        let member = |(_, name, base): &(_, String, Base)| {
            format!("{name}: {},\n", names::vector(Vector { base: *base, width: 1 }))
        };
        let mut text = format!("struct Args {{\n{}}}\n\n", self.args.iter().map(member).collect::<String>());
        text.push_str("@group(0) @binding(0) var<uniform> args: Args;\n");
        for (index, (.., declaration)) in (1..).zip(&self.bindings) {
            text.push_str(&format!("@group(0) @binding({index}) {declaration}\n"));
        }
        text = text + "\n" + &self.globals + &self.functions;
        for (name, threads, body) in &self.entries {
            text.push_str(&format!(
                "@compute @workgroup_size({threads})\nfn {name}(\n\
                 \t@builtin(workgroup_id) id: vec3<u32>,\n\t@builtin(num_workgroups) grid: vec3<u32>,\n\
                 \t@builtin(local_invocation_index) thread: u32,\n) {{\n\
                 let group = i32(id.y * grid.x + id.x);\nlet local = i32(thread);\n{prologue}{body}{epilogue}}}\n\n"
            ));
        }
        Shader {
            text: indent(text.trim_end()),
            entries: self.entries.iter().map(|entry| entry.0).collect(),
            args: self.args.iter().map(|arg| arg.0).collect(),
            bindings: self.bindings.iter().map(|binding| binding.0).collect(),
            pooled: self.pooled,
            loops: self.loops,
            in_bounds: matches!(self.plan.program.kernels[self.kernel].work, Work::Product { .. }),
            schedule,
        }
    }
}

/// `value` without parentheses around all of it. Those of a `<` stay, lest it be taken for the start of a template.
pub(super) fn bare(value: &str) -> &str {
    let Some(inner) = value.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else { return value };
    let mut depth = 0;
    let balanced = inner.bytes().all(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth >= 0
    });
    if balanced && !inner.contains(" < ") { inner } else { value }
}

/// Indents lines by the braces that are open; a tab is one more level.
fn indent(text: &str) -> String {
    let (mut result, mut depth) = (String::new(), 0);
    for line in text.lines() {
        depth -= usize::from(line.starts_with('}'));
        if !line.is_empty() {
            result.push_str(&"    ".repeat(depth));
            result.push_str(&line.replace('\t', "    "));
        }
        result.push('\n');
        depth += usize::from(line.ends_with('{'));
    }
    result
}

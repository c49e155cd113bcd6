//! A WGSL module as it is being written: its uniform block, its bindings, its functions and its entry points.

use cgis_ir::{Base, Combine, Domain, KernelId, SizeId, SlotId, Swizzle};
use cgis_opt::schedule::{Entry, Resource, Schedule, Strategy};
use cgis_opt::ssa::{Address, Table};
use cgis_opt::{Kernel, Plan};
use rustc_hash::FxHashMap;

use crate::arrays::Storage;
use crate::gate::{Check, Halt, RETURN_IF_HALTED};
use crate::log::LogLayout;
use crate::names::{self, LETTERS, Namer};
use crate::status::GuardedLoop;
use crate::{Argument, Binding, Dialect, Shader};

/// Appends formatted lines to the function being written. Indentation comes later, from the braces.
macro_rules! emit {
    ($module:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $module.body.push_str(&line);
        $module.body.push('\n');
    }};
}
pub(crate) use emit;

/// What a shader may do with a storage buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    ReadWrite,
}

impl Access {
    pub(crate) fn keyword(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::ReadWrite => "read_write",
        }
    }
}

/// A function that a module has at most once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Helper {
    Load(SlotId),
    Store(SlotId, Address, Swizzle, Option<Combine>),
    Entry(SlotId),
    /// One that depends on no data, by the stem of its name.
    Routine(String),
}

/// The state of printing one shader.
pub(crate) struct Module<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) id: KernelId,
    pub(crate) kernel: &'a Kernel,
    pub(crate) schedule: &'a Schedule,
    pub(crate) dialect: Dialect,
    /// Whether the kernel's code reads the variable `position`.
    pub(crate) uses_position: bool,
    pub(crate) namer: Namer,
    /// The function being written.
    pub(crate) body: String,
    /// Constants, structs and module variables.
    pub(crate) globals: String,
    pub(crate) storages: FxHashMap<Resource, Storage>,
    /// In the order in which they lie in their buffer.
    pub(crate) tables: Vec<Table>,
    /// The names of the arrays in workgroup memory of the pass being written.
    pub(crate) shared: Vec<String>,
    pub(crate) guarded_loops: Vec<GuardedLoop>,
    pub(crate) log: LogLayout,
    pub(crate) has_loops: bool,
    pub(crate) has_opaque_exits: bool,
    /// Whether the function being written is a test of CONTROL, which has scalars of its own in the uniform block.
    pub(crate) prints_test: bool,
    /// Each with its declaration.
    bindings: Vec<(Binding, String)>,
    size_names: FxHashMap<SizeId, String>,
    arguments: Vec<Member>,
    member_namer: Namer,
    helpers: FxHashMap<Helper, String>,
    functions: String,
    /// The statements with which each thread sets its private variables.
    pub(crate) initializers: String,
    entries: Vec<EntryPoint>,
    temporaries: u32,
}

/// A member of the uniform block.
struct Member {
    argument: Argument,
    name: String,
    ty: Base,
}

struct EntryPoint {
    entry: Entry,
    threads: u32,
    body: String,
}

impl<'a> Module<'a> {
    pub(crate) fn new(plan: &'a Plan, id: KernelId, schedule: &'a Schedule, dialect: Dialect) -> Self {
        let kernel = plan.kernel(id);
        let uses_position = kernel.uses_position() && !matches!(schedule.strategy, Strategy::Cooperative(_));
        Self {
            plan,
            id,
            kernel,
            schedule,
            dialect,
            uses_position,
            namer: Namer::default(),
            body: String::new(),
            globals: if uses_position { "var<private> position: vec3<i32>;\n\n".to_owned() } else { String::new() },
            storages: FxHashMap::default(),
            tables: Vec::new(),
            shared: Vec::new(),
            guarded_loops: Vec::new(),
            log: LogLayout::of(plan, kernel),
            has_loops: false,
            has_opaque_exits: false,
            prints_test: false,
            bindings: Vec::new(),
            size_names: FxHashMap::default(),
            arguments: Vec::new(),
            member_namer: Namer::default(),
            helpers: FxHashMap::default(),
            functions: String::new(),
            initializers: String::new(),
            entries: Vec::new(),
            temporaries: 0,
        }
    }

    /// A member of the uniform block, which is added if need be. `name` makes its name.
    pub(crate) fn argument(&mut self, argument: Argument, ty: Base, name: impl FnOnce(&mut Namer) -> String) -> String {
        let argument = match argument {
            Argument::Scalar(byte) if self.prints_test => Argument::Tested(byte),
            other => other,
        };
        let index = self.arguments.iter().position(|member| member.argument == argument).unwrap_or_else(|| {
            self.arguments.push(Member { argument, name: name(&mut self.member_namer), ty });
            self.arguments.len() - 1
        });
        format!("args.{}", self.arguments[index].name)
    }

    /// A `u32` whose value the shader compiler cannot know.
    ///
    /// A thread starts by copying it into a variable. Mesa's software driver can crash on a read of the uniform block
    /// that follows a loop which no thread has entered.
    pub(crate) fn opaque(&mut self, bits: u32) -> String {
        let name = format!("bits{bits:x}");
        if self.arguments.iter().all(|member| member.argument != Argument::Opaque(bits)) {
            let member = self.argument(Argument::Opaque(bits), Base::Uint, |_| name.clone());
            self.globals.push_str(&format!("var<private> {name}: u32;\n\n"));
            self.initializers.push_str(&format!("{name} = {member};\n"));
        }
        name
    }

    /// The names of some sizes, which are constant `i32`s.
    pub(crate) fn sizes(&mut self, shape: &[SizeId]) -> Vec<String> {
        let mut names = Vec::new();
        for &size in shape {
            let name = self.size_names.entry(size).or_insert_with(|| {
                let name = self.namer.name(&self.plan.program.sizes[size].name);
                self.globals.push_str(&format!("const {name} = {}i;\n\n", self.plan.sizes[size.index()]));
                name
            });
            names.push(name.clone());
        }
        names
    }

    /// The extents of the kernel's positions, as `i32`s that need no parentheses.
    pub(crate) fn domain(&mut self) -> Vec<String> {
        let launch = self.plan.program.kernels[self.id].work.launch().expect("a map or a fold has a launch");
        match (&launch.domain, &self.kernel.bounds) {
            (Domain::Shape(shape), _) => self.sizes(shape),
            (Domain::Counters(_), None) => self.kernel.domain(self.plan).iter().map(u32::to_string).collect(),
            (Domain::Counters(_), Some(bounds)) => {
                let name = |axis: usize| format!("extent_{}", LETTERS[axis]);
                (0..bounds.len()).map(|axis| self.argument(Argument::Extent(axis), Base::Int, |_| name(axis))).collect()
            }
        }
    }

    /// Declares a storage buffer, unless it is declared already.
    pub(crate) fn bind(&mut self, resource: Resource, access: Access, name: &str, cell: &str) {
        let is_writable = access == Access::ReadWrite;
        if self.bindings.iter().all(|(known, _)| known.resource != resource) {
            self.bind_window(Binding { resource, window: 0, is_writable }, name, cell);
        }
    }

    /// Declares one window of a storage buffer.
    pub(crate) fn bind_window(&mut self, binding: Binding, name: &str, cell: &str) {
        let access = if binding.is_writable { Access::ReadWrite } else { Access::Read }.keyword();
        self.bindings.push((binding, format!("var<storage, {access}> {name}: array<{cell}>;")));
    }

    /// A new name for an intermediate value.
    pub(crate) fn temporary(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }

    /// Computes `value` now, and returns its name.
    pub(crate) fn hold(&mut self, value: &str) -> String {
        let name = self.temporary();
        emit!(self, "let {name} = {value};");
        name
    }

    /// Emits what `write` does, in a block that runs if `condition` holds.
    pub(crate) fn emit_if(&mut self, condition: &str, write: impl FnOnce(&mut Self)) {
        emit!(self, "if {condition} {{");
        write(self);
        emit!(self, "}}");
    }

    /// The same, but without a block if there is no condition.
    pub(crate) fn emit_if_any(&mut self, condition: Option<&str>, write: impl FnOnce(&mut Self)) {
        match condition {
            Some(condition) => self.emit_if(condition, write),
            None => write(self),
        }
    }

    /// Sets the function being written aside, to write another first.
    pub(crate) fn begin_function(&mut self) -> String {
        std::mem::take(&mut self.body)
    }

    /// Adds the function that has been written, and goes on with the one that was set aside.
    pub(crate) fn end_function(&mut self, outer: String) {
        self.functions.push_str(&std::mem::replace(&mut self.body, outer));
        self.functions.push('\n');
    }

    /// Adds the function that `write` emits.
    pub(crate) fn function(&mut self, write: impl FnOnce(&mut Self)) {
        let outer = self.begin_function();
        write(self);
        self.end_function(outer);
    }

    /// The name of a helper. The first time, it is named after `stem`, and `write` emits it.
    pub(crate) fn helper(&mut self, key: Helper, stem: &str, write: impl FnOnce(&mut Self, &str)) -> String {
        if let Some(name) = self.helpers.get(&key) {
            return name.clone();
        }
        let name = self.namer.name(stem);
        self.helpers.insert(key, name.clone());
        self.function(|module| write(module, &name));
        name
    }

    /// The name of a helper that depends on no data. The first time, `write` emits its body.
    pub(crate) fn routine(&mut self, stem: &str, signature: &str, write: impl FnOnce(&mut Self)) -> String {
        self.helper(Helper::Routine(stem.to_owned()), stem, |m, name| {
            emit!(m, "fn {name}{signature} {{");
            write(m);
            emit!(m, "}}");
        })
    }

    /// Adds an entry point, whose body knows the `i32`s `group` and `local`, and must not return.
    pub(crate) fn entry(&mut self, entry: Entry, threads: u32, write: impl FnOnce(&mut Self)) {
        write(self);
        self.entries.push(EntryPoint { entry, threads, body: std::mem::take(&mut self.body) });
    }

    fn has_doubles(&self, check: Option<Check>) -> bool {
        let mut functions = match &self.schedule.strategy {
            Strategy::Cooperative(cooperative) => cooperative.passes.iter().map(|pass| &pass.function).collect(),
            Strategy::Map(_) | Strategy::Fold(_) | Strategy::Columns(_) | Strategy::Product(_) => {
                self.kernel.work.functions()
            }
        };
        if let Some(Check::Before(test)) = check {
            functions.extend(self.plan.kernel(test).work.functions());
        }
        functions.iter().flat_map(|function| function.values.values()).any(|value| value.ty == Base::Double)
    }

    /// Puts the module together.
    pub(crate) fn finish(mut self, halt: Halt) -> Shader {
        let check = halt.check();
        let [check_before, check_after] = check.map(|check| self.check_guess(check)).unwrap_or_default();
        let prologue = self.thread_prologue() + &check_before;
        let epilogue = self.thread_epilogue() + &check_after;
        let mut group = "id.y * grid.x + id.x".to_owned();
        if self.dialect.is_sliced {
            let first = self.argument(Argument::FirstWorkgroup, Base::Uint, |_| "first_workgroup".to_owned());
            group = format!("{first} + {group}");
        }
        if self.arguments.is_empty() {
            // A struct cannot be empty.
            self.argument(Argument::Opaque(0), Base::Uint, |_| "unused".to_owned());
        }
        let members = self.arguments.iter().map(|member| format!("{}: {},\n", member.name, names::scalar(member.ty)));
        let extensions = if self.has_doubles(check) { "enable wgpu_f64;\n\n" } else { "" };
        let mut text = format!("{extensions}struct Args {{\n{}}}\n\n", members.collect::<String>());
        text.push_str("@group(0) @binding(0) var<uniform> args: Args;\n");
        for (index, (_, declaration)) in (1..).zip(&self.bindings) {
            text.push_str(&format!("@group(0) @binding({index}) {declaration}\n"));
        }
        let mut gate = "";
        if halt != Halt::Unbound {
            text.push_str(&halt.declare(self.bindings.len() + 1));
            gate = RETURN_IF_HALTED;
        }
        text = text + "\n" + &self.globals + &self.functions;
        for EntryPoint { entry, threads, body } in &self.entries {
            text.push_str(&format!(
                "@compute @workgroup_size({threads})\nfn {}(\n\
                 \t@builtin(workgroup_id) id: vec3<u32>,\n\t@builtin(num_workgroups) grid: vec3<u32>,\n\
                 \t@builtin(local_invocation_index) thread: u32,\n) {{\n\
                 {gate}let group = i32({group});\nlet local = i32(thread);\n{}{prologue}{body}{epilogue}}}\n\n",
                entry.name(),
                self.initializers
            ));
        }
        Shader {
            text: indent(text.trim_end()),
            entries: self.entries.iter().map(|point| point.entry).collect(),
            arguments: self.arguments.iter().map(|member| member.argument).collect(),
            bindings: self.bindings.iter().map(|(binding, _)| *binding).collect(),
            tables: self.table_words(),
            guarded_loops: self.guarded_loops,
            log: self.log,
        }
    }
}

/// Indents lines by the braces that are open; a tab is one more level.
pub(crate) fn indent(text: &str) -> String {
    let mut result = String::new();
    let mut depth = 0;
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

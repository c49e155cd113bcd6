//! A packing with its names and places, and the words that its pictures share.

use std::path::PathBuf;

use cgis_driver::diagnostic::Place;
use cgis_driver::lines::SourceLine;
use cgis_driver::wording::counted;
use cgis_hir::LineIndex;
use cgis_hir::packing::{Cell, Drawing};
use cgis_ir::{KernelId, Program, Span, StreamView};
use cgis_protocol::Extent;

/// The textures or buffers of a program, and how its kernels use them.
#[derive(Debug)]
pub struct PackReport {
    pub program: String,
    pub profile: &'static str,
    pub figures: PackFigures,
    pub stores: Vec<PackStore>,
    pub kernels: Vec<PackKernel>,
}

/// What holds for a packing as a whole.
#[derive(Debug)]
pub enum PackFigures {
    Textures {
        optimal: bool,
        violations: usize,
        omega: u32,
        badness: u64,
        max_outputs: u32,
        /// The streams that the host must reorder.
        reordered: Vec<String>,
    },
    Buffers {
        /// The named sizes of the default run.
        sizes: Vec<(String, u32)>,
        /// Those of them that nobody gave.
        generated: Vec<String>,
    },
}

/// A texture or a buffer.
#[derive(Debug)]
pub struct PackStore {
    pub size: String,
    pub group: Option<u32>,
    pub(super) buffer: Option<Extent>,
    pub(super) leaves: Vec<Leaf>,
    pub drawing: Drawing,
}

/// A leaf, where it is declared and where it lies.
#[derive(Debug)]
pub(super) struct Leaf {
    pub name: String,
    pub ty: String,
    pub site: Site,
    pub placement: Placement,
    pub view: StreamView,
}

/// Where the components of a leaf lie.
#[derive(Debug)]
pub(super) enum Placement {
    Channels(String),
    /// In bytes.
    Offsets(Vec<u32>),
}

/// The start of a declaration or a call.
#[derive(Debug)]
pub(super) struct Site {
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
}

/// A call, with the indices of the textures or buffers that it uses.
#[derive(Debug)]
pub struct PackKernel {
    pub name: String,
    pub(super) site: Site,
    line: SourceLine,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    pub(super) cost: Cost,
}

/// What the packing costs one kernel.
#[derive(Debug)]
pub(super) enum Cost {
    Textures { compensated: Vec<usize>, badness: u32, violates: bool },
    Buffers { copied: Vec<usize>, needed_bytes: u64, moved_bytes: u64 },
}

/// What a kernel does with a texture or a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PackUse {
    Reads,
    Writes,
    Both,
    /// It writes it, and needs a copy of it for that.
    Copies,
}

impl PackUse {
    /// Each use, in the order of a legend.
    pub const ALL: [Self; 4] = [Self::Reads, Self::Writes, Self::Both, Self::Copies];

    /// Its mark in a grid.
    pub const fn mark(self) -> &'static str {
        ["r", "w", "rw", "c"][self as usize]
    }

    /// What the mark means.
    pub const fn meaning(self) -> &'static str {
        ["reads", "writes", "reads and writes", "writes, with a copy"][self as usize]
    }
}

impl PackReport {
    /// The path of each file that it names, to be changed.
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let leaves = self.stores.iter_mut().flat_map(|store| &mut store.leaves).map(|leaf| &mut leaf.site);
        leaves.chain(self.kernels.iter_mut().map(|kernel| &mut kernel.site)).map(|site| &mut site.file)
    }

    /// What the streams lie in: `texture` or `buffer`.
    pub fn noun(&self) -> &'static str {
        if matches!(self.figures, PackFigures::Textures { .. }) { "texture" } else { "buffer" }
    }

    /// The main figures, as phrases.
    pub fn headline(&self) -> Vec<String> {
        let mut phrases = vec![counted(self.stores.len(), self.noun())];
        match &self.figures {
            &PackFigures::Textures { optimal, violations, badness, .. } => phrases.extend([
                format!("badness {badness}"),
                if violations == 0 { "no violations".into() } else { counted(violations, "violation") },
                if optimal { "optimal" } else { "the best found, perhaps not optimal" }.into(),
            ]),
            PackFigures::Buffers { sizes, generated } => {
                let all = self.stores.iter().flat_map(|store| &store.buffer).map(|buffer| buffer.bytes);
                phrases.push(bytes(all.fold(0, u64::saturating_add)));
                let origin = |name| if generated.contains(name) { " (made up)" } else { "" };
                phrases.extend(sizes.iter().map(|(name, value)| format!("{name} = {value}{}", origin(name))));
            }
        }
        phrases
    }

    /// A sentence for each thing that costs more than it must.
    pub fn notes(&self) -> Vec<String> {
        let PackFigures::Textures { omega, max_outputs, reordered, .. } = &self.figures else { return Vec::new() };
        let violating = self.kernels.iter().filter(|kernel| kernel.is_costly()).map(|kernel| {
            let name = &kernel.name;
            let line = kernel.line();
            let outputs = kernel.outputs.len();
            let profile = self.profile;
            format!("{name} (line {line}) needs copy kernels: it writes {outputs} textures, and {profile} allows {max_outputs}")
        });
        let reordering = (*omega > 0).then(|| format!("the host must reorder {} (ω = {omega})", reordered.join(", ")));
        violating.chain(reordering).collect()
    }

    /// The headings of [`PackKernel::figures`].
    pub fn columns(&self) -> &'static [&'static str] {
        if matches!(self.figures, PackFigures::Textures { .. }) { &["badness"] } else { &["needs", "moves"] }
    }
}

impl PackStore {
    /// Its size, and what else there is to say of it.
    pub fn caption(&self) -> String {
        let mut parts = vec![format!("<{}>", self.size)];
        parts.extend(self.group.map(|group| format!("group {group}")));
        if let Some(buffer) = &self.buffer {
            parts.extend(buffer.format.map(String::from));
            if buffer.planes > 1 {
                parts.push(format!("{} planes", buffer.planes));
            }
            parts.extend([format!("stride {}", buffer.stride), bytes(buffer.bytes)]);
        }
        parts.join(" · ")
    }

    /// The leaf in one of its drawing's cells.
    pub(super) fn leaf(&self, cell: &Cell) -> Option<&Leaf> {
        self.leaves.iter().find(|leaf| cell.leaf.as_ref() == Some(&leaf.view))
    }
}

impl PackKernel {
    pub(super) fn new(sites: &Sites, kernel: KernelId, inputs: Vec<usize>, outputs: Vec<usize>, cost: Cost) -> Self {
        let kernel = &sites.program.kernels[kernel];
        let site = sites.of(kernel.span);
        let line = SourceLine::new(kernel.span, &site.file, site.line);
        Self { name: kernel.name.to_string(), site, line, inputs, outputs, cost }
    }

    /// The line of the call.
    pub fn line(&self) -> &SourceLine {
        &self.line
    }

    /// What it does with the texture or buffer of that index.
    pub fn uses(&self, store: usize) -> Option<PackUse> {
        let (Cost::Textures { compensated: copied, .. } | Cost::Buffers { copied, .. }) = &self.cost;
        match (self.inputs.contains(&store), self.outputs.contains(&store)) {
            _ if copied.contains(&store) => Some(PackUse::Copies),
            (true, true) => Some(PackUse::Both),
            (false, true) => Some(PackUse::Writes),
            (true, false) => Some(PackUse::Reads),
            (false, false) => None,
        }
    }

    /// Its badness, or the bytes that it needs and moves.
    pub fn figures(&self) -> Vec<String> {
        match self.cost {
            Cost::Textures { badness, .. } => vec![badness.to_string()],
            Cost::Buffers { needed_bytes, moved_bytes, .. } => vec![bytes(needed_bytes), bytes(moved_bytes)],
        }
    }

    /// Whether it needs copy kernels, or moves more than it needs.
    pub fn is_costly(&self) -> bool {
        match self.cost {
            Cost::Textures { violates, .. } => violates,
            Cost::Buffers { needed_bytes, moved_bytes, .. } => moved_bytes > needed_bytes,
        }
    }
}

/// Finds the lines and columns of a program's spans.
pub(super) struct Sites<'a> {
    program: &'a Program,
    /// By file.
    indices: Vec<LineIndex>,
}

impl<'a> Sites<'a> {
    pub(super) fn new(program: &'a Program) -> Self {
        Self {
            program,
            indices: program.sources.files.values().iter().map(|file| LineIndex::new(&file.text)).collect(),
        }
    }

    fn of(&self, span: Span) -> Site {
        let file = &self.program.sources.files[span.file];
        let Place { file, start, .. } =
            Place::new(&file.path, &file.text, &self.indices[span.file.index()], [span.start, span.end]);
        Site { file, line: start.line, column: start.column }
    }

    /// A leaf, at its stream's declaration.
    pub(super) fn leaf(&self, view: StreamView, placement: Placement) -> Leaf {
        let name = self.program.stream_name(&view);
        let ty = self.program.element_type(&view).to_string();
        Leaf { name, ty, site: self.of(self.program.streams[view.global].span), placement, view }
    }
}

/// A number of bytes, to three digits or so.
fn bytes(count: u64) -> String {
    let power = count.checked_ilog(1000).unwrap_or(0);
    let value = count as f64 / 1000_f64.powi(power.cast_signed());
    let unit = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
    let decimals = if power == 0 { 0 } else { usize::from(value < 100.0) + usize::from(value < 10.0) };
    format!("{value:.decimals$} {}", unit[power as usize])
}

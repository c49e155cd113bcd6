//! A packing as JSON has it.

use cgis_protocol::{self as protocol, PackingAnswer};

use super::report::{Cost, Leaf, PackFigures, PackKernel, PackReport, PackStore, Placement, Site};
use crate::report::sizes_json;

/// Gives the URI of the file at a path, for an editor.
type UriOf<'a> = &'a dyn Fn(&str) -> Option<String>;

impl PackReport {
    /// What `cgis pack --format json` prints, with a `uri` beside each `file` that `uri_of` knows.
    pub fn to_protocol(&self, diagnostics: Vec<protocol::Diagnostic>, uri_of: UriOf) -> PackingAnswer {
        match &self.figures {
            &PackFigures::Textures { optimal, violations, omega, badness, max_outputs, ref reordered } => {
                PackingAnswer::Textures(protocol::TexturePacking {
                    program: self.program.clone(),
                    profile: self.profile,
                    optimal,
                    violations,
                    omega,
                    badness,
                    max_outputs,
                    reordered: reordered.clone(),
                    kernels: self.kernels.iter().map(|kernel| texture_kernel(kernel, uri_of)).collect(),
                    textures: self.stores.iter().map(|store| texture(store, uri_of)).collect(),
                    diagnostics,
                })
            }
            PackFigures::Buffers { sizes, generated } => PackingAnswer::Buffers(protocol::BufferPacking {
                program: self.program.clone(),
                profile: self.profile,
                sizes: sizes_json(sizes),
                generated: generated.clone(),
                kernels: self.kernels.iter().map(|kernel| buffer_kernel(kernel, uri_of)).collect(),
                buffers: self.stores.iter().map(|store| buffer(store, uri_of)).collect(),
                diagnostics,
            }),
        }
    }
}

fn texture(store: &PackStore, uri_of: UriOf) -> protocol::Texture {
    let leaves = store.leaves.iter().map(|it| {
        let Placement::Channels(channels) = &it.placement else { unreachable!("a texture's leaves lie in channels") };
        protocol::TextureLeaf { leaf: leaf(it, uri_of), channels: channels.clone() }
    });
    protocol::Texture { size: store.size.clone(), group: store.group, leaves: leaves.collect() }
}

fn buffer(store: &PackStore, uri_of: UriOf) -> protocol::Buffer {
    let leaves = store.leaves.iter().map(|it| {
        let Placement::Offsets(offsets) = &it.placement else { unreachable!("a buffer's leaves lie at offsets") };
        protocol::BufferLeaf { leaf: leaf(it, uri_of), offsets: offsets.clone() }
    });
    let extent = store.buffer.clone().expect("a buffer has an extent");
    protocol::Buffer { size: store.size.clone(), group: store.group, extent, leaves: leaves.collect() }
}

fn texture_kernel(it: &PackKernel, uri_of: UriOf) -> protocol::TextureKernel {
    let Cost::Textures { ref compensated, badness, violates } = it.cost else {
        unreachable!("a packing into textures has their costs")
    };
    protocol::TextureKernel { kernel: kernel(it, uri_of), compensated: compensated.clone(), badness, violates }
}

fn buffer_kernel(it: &PackKernel, uri_of: UriOf) -> protocol::BufferKernel {
    let Cost::Buffers { ref copied, needed_bytes, moved_bytes } = it.cost else {
        unreachable!("a packing into buffers has their costs")
    };
    protocol::BufferKernel { kernel: kernel(it, uri_of), copied: copied.clone(), needed_bytes, moved_bytes }
}

fn kernel(kernel: &PackKernel, uri_of: UriOf) -> protocol::PackedKernel {
    protocol::PackedKernel {
        name: kernel.name.clone(),
        site: site(&kernel.site, uri_of),
        inputs: kernel.inputs.clone(),
        outputs: kernel.outputs.clone(),
    }
}

fn leaf(leaf: &Leaf, uri_of: UriOf) -> protocol::Leaf {
    protocol::Leaf { name: leaf.name.clone(), ty: leaf.ty.clone(), site: site(&leaf.site, uri_of) }
}

fn site(site: &Site, uri_of: UriOf) -> protocol::Site {
    let file = site.file.to_string_lossy().into_owned();
    protocol::Site { uri: uri_of(&file), file, line: site.line, column: site.column }
}

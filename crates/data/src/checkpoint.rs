//! Checkpoints: all that a run needs to go on, in a `.npz` file.
//!
//! Beside an array for each named size and each scalar or stream, the file has three whose names no data can have:
//! [`VERSION_ENTRY`] and [`STEPS_ENTRY`] are integers, and [`PROGRAM_ENTRY`] is the JSON of a [`Description`].

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use cgis_driver::array::Datum;
use cgis_driver::diagnostic::{COMMAND_LINE, Diagnostic, Fallible, Place};
use cgis_driver::snapshot::{self, Snapshot};
use cgis_driver::wording::listed;
use cgis_driver::{Code, Module, target};
use cgis_ir::{Program, Target, shape};
use cgis_project::files::{self, write_whole};
use cgis_syntax::SyntaxKind;
use serde::{Deserialize, Serialize};

use crate::npz::{Archive, Writer};
use crate::{MAX_DATA_BYTES, data_file, npy};

/// The version of the format that is written, and the latest that is read.
const VERSION: u64 = 1;

pub(super) const VERSION_ENTRY: &str = "checkpoint-version";
const STEPS_ENTRY: &str = "checkpoint-steps";
const PROGRAM_ENTRY: &str = "checkpoint-program";

/// The most differences that a message lists.
const MAX_DIFFERENCES: usize = 4;

/// The bytes that a file is taken to need for an array's header.
const HEADER_BYTES: u64 = 64 << 10;

/// What a checkpoint says of the program that wrote it.
#[derive(Serialize, Deserialize)]
struct Description {
    name: String,
    data: Vec<Declaration>,
    /// The CRC-32 of its code, without comments and spaces.
    code: u32,
    /// See [`Snapshot::on_device`].
    on_device: Vec<String>,
}

/// A scalar or a stream.
#[derive(PartialEq, Serialize, Deserialize)]
struct Declaration {
    name: String,
    /// As in `float3 : unorm8`.
    #[serde(rename = "type")]
    ty: String,
    /// The names of its sizes.
    shape: Vec<String>,
}

/// A checkpoint that fits its program.
pub struct Checkpoint {
    /// The steps that have been done.
    pub steps: u64,
    /// All named sizes, scalars and streams. A struct may come field by field.
    pub data: Vec<Datum>,
    /// See [`Snapshot::on_device`].
    pub on_device: Vec<String>,
    /// The warning that the program's code has changed.
    pub warning: Option<Diagnostic>,
}

/// Finds out before a run with these sizes whether its checkpoint could be written, and read again.
pub fn check_writable(path: &Path, program: &Program, sizes: &[u32]) -> Fallible<()> {
    if !files::has_extension(path, ".npz") {
        let message = format!("cannot save a checkpoint as `{}`: its name must end in `.npz`", path.display());
        return Err(Diagnostic::error(Code::BadData, Place::whole(path), message).into());
    }
    let bytes = |data: &Target| {
        let elements = shape::count(target::sizes(program, data), sizes);
        elements.saturating_mul(target::codec(program, data).bytes() as u64).saturating_add(HEADER_BYTES)
    };
    if snapshot::targets(program).iter().map(bytes).fold(HEADER_BYTES, u64::saturating_add) > MAX_DATA_BYTES {
        let most = MAX_DATA_BYTES >> 30;
        let message =
            format!("a checkpoint holds at most {most} GiB, but `{}` has more data with these sizes", program.name);
        return Err(Diagnostic::error(Code::Limit, Place::whole(path), message).into());
    }
    files::check_writable(path)
}

/// Saves the data as it is after so many steps.
pub fn write(path: &Path, program: &Program, snapshot: &Snapshot, steps: u64) -> Fallible<()> {
    let description = Description {
        name: program.name.to_string(),
        data: declarations(program),
        code: checksum(program),
        on_device: snapshot.on_device.clone(),
    };
    write_whole(path, |out| {
        let mut archive = Writer::new(out);
        archive.add(VERSION_ENTRY, |out| npy::write_plain(out, "<u8", &VERSION.to_le_bytes()))?;
        archive.add(STEPS_ENTRY, |out| npy::write_plain(out, "<u8", &steps.to_le_bytes()))?;
        let text = serde_json::to_vec(&description).map_err(io::Error::other)?;
        archive.add(PROGRAM_ENTRY, |out| npy::write_plain(out, &format!("|S{}", text.len()), &text))?;
        for (target, array) in &snapshot.data {
            archive.add(&target::name(program, target), |out| npy::write(out, program, target, array))?;
        }
        archive.finish()
    })
}

/// Reads a checkpoint that `program` has written.
pub fn read(path: &Path, program: &Program) -> Fallible<Checkpoint> {
    let fault = |problem: String| {
        Diagnostic::error(Code::BadData, Place::whole(path), format!("`{}` {problem}", path.display()))
    };
    let bytes = crate::bytes(path, &Place::whole(path))?;
    let mut archive = Archive::open(path, &bytes)?;
    if !archive.has(VERSION_ENTRY) {
        let help = "`--checkpoint` writes one; `--outputs` leaves out the inputs and the `intern` data";
        return Err(fault("is no checkpoint".into()).help(help).into());
    }
    let version = integer(&mut archive, path, VERSION_ENTRY)?;
    if version != VERSION {
        let problem = format!("is a checkpoint of version {version}, but this cgis reads only version {VERSION}");
        return Err(fault(problem).help("use the cgis that wrote it, or a later one").into());
    }
    let steps = integer(&mut archive, path, STEPS_ENTRY)?;
    let description: Description =
        serde_json::from_slice(&contents(&mut archive, path, PROGRAM_ENTRY)?).map_err(|error| {
            data_file::damaged(path, "checkpoint", format!("`{PROGRAM_ENTRY}` cannot be read ({error})"))
        })?;
    if let Some(differences) = description.differences(program) {
        let help = "`--load NAME=FILE` takes one of its arrays all the same";
        return Err(fault(format!("is the checkpoint of another program: {differences}")).help(help).into());
    }
    let data = archive.read_named(program, |name| ![VERSION_ENTRY, STEPS_ENTRY, PROGRAM_ENTRY].contains(&name))?;
    let members = snapshot::targets(program).into_iter().flat_map(|whole| target::members(program, &whole));
    let given: HashSet<Target> = data.iter().flat_map(|datum| target::members(program, &datum.target)).collect();
    let lacking = members.filter(|member| !given.contains(member));
    let lacking: Vec<String> = lacking.map(|member| target::name(program, &member)).collect();
    if !lacking.is_empty() {
        return Err(data_file::damaged(path, "checkpoint", format!("it lacks {}", listed(&lacking))));
    }
    let warning = (description.code != checksum(program)).then(|| {
        let message = format!("the code of `{}` has changed since `{}` was saved", program.name, path.display());
        Diagnostic::warning(Code::BadData, Place::whole(path), message)
            .help("the run goes on from that data with the new code")
    });
    Ok(Checkpoint { steps, data, on_device: description.on_device, warning })
}

/// The bytes of an array that is no data.
fn contents(archive: &mut Archive, path: &Path, name: &str) -> Fallible<Vec<u8>> {
    let lacking = || data_file::damaged(path, "checkpoint", format!("it lacks `{name}`"));
    let file = archive.entry(name).ok_or_else(lacking)??;
    Ok(npy::split(path, &file)?.1.to_vec())
}

fn integer(archive: &mut Archive, path: &Path, name: &str) -> Fallible<u64> {
    let bytes = contents(archive, path, name)?.try_into();
    let integer = bytes.ok().map(u64::from_le_bytes).filter(|&integer| i64::try_from(integer).is_ok());
    integer.ok_or_else(|| data_file::damaged(path, "checkpoint", format!("`{name}` is no count of 64 bits")))
}

fn declarations(program: &Program) -> Vec<Declaration> {
    let data = snapshot::targets(program).into_iter().filter(|target| !matches!(target, Target::Size(_)));
    let declaration = |data: Target| Declaration {
        name: target::name(program, &data),
        ty: spelled_fields(program, &data),
        shape: target::sizes(program, &data).iter().map(|&size| program.sizes[size].name.to_string()).collect(),
    };
    data.map(declaration).collect()
}

/// The type of some data, with the fields that a struct's name would hide.
fn spelled_fields(program: &Program, data: &Target) -> String {
    let ty = target::ty(program, data);
    if ty.base().is_some() {
        return target::spelled_type(program, data);
    }
    let innermost = ty.without_arrays().0;
    let field = |path: &Vec<u32>| innermost.at(path).declaration(innermost.path_name("", path).trim_start_matches('.'));
    format!("{ty} {{ {} }}", innermost.members().iter().map(field).collect::<Vec<_>>().join("; "))
}

/// See [`Description::code`]. The library belongs to cgis, and flags are no code.
fn checksum(program: &Program) -> u32 {
    let mut checksum = crc32fast::Hasher::new();
    let is_own = |path: &Path| Module::at(path).is_none() && path != Path::new(COMMAND_LINE);
    for file in program.sources.files.values().iter().filter(|file| is_own(&file.path)) {
        let tree = cgis_syntax::parse(&file.text).syntax();
        let tokens = tree.descendants_with_tokens().filter_map(|element| element.into_token());
        for token in tokens.filter(|token| !token.kind().is_trivia()) {
            if !token.parent_ancestors().any(|node| node.kind() == SyntaxKind::RunLine) {
                checksum.update(token.text().as_bytes());
            }
        }
    }
    checksum.finalize()
}

impl Description {
    /// How `program` differs from the one described, if it does.
    fn differences(&self, program: &Program) -> Option<String> {
        let mut found = Vec::new();
        if self.name != program.name {
            found.push(format!("that is `{}`, and this is `{}`", self.name, program.name));
        }
        let ours = declarations(program);
        let saved: HashMap<&str, &Declaration> = self.data.iter().map(|it| (it.name.as_str(), it)).collect();
        for own in &ours {
            match saved.get(own.name.as_str()).copied() {
                None => found.push(format!("it lacks `{}`", own.name)),
                Some(theirs) if theirs != own => {
                    found.push(format!("`{}` is {} there, and {} here", own.name, theirs.spelled(), own.spelled()));
                }
                Some(_) => {}
            }
        }
        let declared: HashSet<&str> = ours.iter().map(|own| own.name.as_str()).collect();
        let extra = self.data.iter().filter(|theirs| !declared.contains(theirs.name.as_str()));
        found.extend(extra.map(|theirs| format!("only it has `{}`", theirs.name)));
        if found.len() > MAX_DIFFERENCES {
            let more = found.split_off(MAX_DIFFERENCES).len();
            found.push(format!("and {more} more"));
        }
        (!found.is_empty()).then(|| found.join("; "))
    }
}

impl Declaration {
    fn spelled(&self) -> String {
        if self.shape.is_empty() {
            return format!("one `{}`", self.ty);
        }
        format!("`{}` over `<{}>`", self.ty, self.shape.join(","))
    }
}

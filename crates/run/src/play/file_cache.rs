//! Keeps what data files gave, so that an edit need not wait for them to be decoded again.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cgis_driver::array::{Array, Datum};
use cgis_driver::diagnostic::{Fallible, Place};
use cgis_driver::target;
use cgis_ir::{Format, Program, SizeRule, Target, Type};

/// The files that the last program read.
#[derive(Default)]
pub(super) struct FileCache {
    entries: Vec<Entry>,
}

struct Entry {
    key: Key,
    /// Each part of the data, after its name.
    parts: Vec<(String, Array)>,
    is_used: bool,
}

/// All that decides how a file is read.
#[derive(PartialEq)]
struct Key {
    path: PathBuf,
    /// When it was changed, and its length.
    version: Option<(SystemTime, u64)>,
    name: String,
    ty: Type,
    format: Option<Format>,
    /// The name of each size, and its value if that is fixed.
    sizes: Vec<(String, Option<u32>)>,
}

impl FileCache {
    /// As [`cgis_data::read_parts`], but the warnings come only the first time.
    pub(super) fn read(
        &mut self,
        path: &Path,
        asked: &Place,
        program: &Program,
        data: &Target,
    ) -> Fallible<Vec<Datum>> {
        let key = Key::new(path, program, data);
        if let Some(entry) = self.entries.iter_mut().find(|entry| entry.key == key) {
            entry.is_used = true;
            let roots = target::settable(program);
            let datum = |(name, array): &(String, Array)| {
                Some(Datum::new(target::find(program, &roots, name)?, array.clone(), asked.clone()))
            };
            if let Some(parts) = entry.parts.iter().map(datum).collect() {
                return Ok(parts);
            }
        }
        let read = cgis_data::read_parts(path, asked, program, data)?;
        let parts = read.iter().map(|part| (target::name(program, &part.target), part.array.clone())).collect();
        self.entries.retain(|entry| entry.key != key);
        self.entries.push(Entry { key, parts, is_used: true });
        Ok(read)
    }

    /// Drops the files that have not been read since the last call.
    pub(super) fn sweep(&mut self) {
        self.entries.retain_mut(|entry| std::mem::take(&mut entry.is_used));
    }
}

impl Key {
    fn new(path: &Path, program: &Program, data: &Target) -> Self {
        let sizes = target::sizes(program, data).iter().map(|&size| {
            let size = &program.sizes[size];
            (size.name.to_string(), if let SizeRule::Fixed(value) = size.rule { Some(value) } else { None })
        });
        Self {
            path: path.to_owned(),
            version: path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok(),
            name: target::name(program, data),
            ty: target::ty(program, data).clone(),
            format: target::format(program, data),
            sizes: sizes.collect(),
        }
    }
}

//! The files that a program is made of.

use cgis_hir::{File, files_of, is_program};

use crate::Analysis;

impl Analysis {
    /// The file `root`, and all that it imports, directly or not.
    pub fn parts(&self, root: File) -> &[File] {
        files_of(&self.db, root)
    }

    /// Whether `file` is a fragment that the program `root` imports.
    pub fn is_part_of(&self, file: File, root: File) -> bool {
        !is_program(&self.db, file) && is_program(&self.db, root) && self.parts(root).contains(&file)
    }
}

//! `cgis._native`, on which the Python package in `python/cgis` builds. Internal to cgis, with no stable API.
#![cfg(feature = "module")]

mod arrays;
mod devices;
mod errors;
mod inputs;
mod instance;
mod program;
mod runner;
mod signals;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::process::ExitCode;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::instance::{Instance, SharedStream};
    #[pymodule_export]
    use crate::program::Program;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const TEXT: &str = crate::errors::TEXT;

    /// Runs the `cgis` command, and returns its status. `python` and `script` start another such process.
    #[pyfunction]
    fn command(py: Python, args: Vec<OsString>, python: OsString, script: OsString) -> u8 {
        cgis_cli::set_own_command(python, vec![script]);
        let status = py.detach(|| cgis_cli::main(args));
        // An `ExitCode` can only be compared.
        (0..=u8::MAX).find(|&number| ExitCode::from(number) == status).expect("a status is a byte")
    }
}

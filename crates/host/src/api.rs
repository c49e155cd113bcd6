//! The public library. Its types are opaque, so that nothing behind them is promised.

mod data;
mod device;
mod error;
mod instance;
mod program;
mod results;
mod sharing;
mod sizes;
pub(crate) mod sources;
mod state;
mod worker;

pub use self::device::{Backend, Device};
pub use self::error::{Diagnostic, Error, ErrorKind, Result};
pub use self::instance::Instance;
pub use self::program::Program;
pub use self::results::{KernelTime, Picture, StreamBuffer};
pub use self::sharing::SharedStream;

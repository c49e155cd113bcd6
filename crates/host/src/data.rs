//! Which data a host may touch.

use cgis_driver::target;
use cgis_ir::{Access, Flow, Program, Target};

use crate::{Error, Result};

/// What a host wants with some data.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Set,
    Get,
    /// To measure it, share it or borrow it, which any flow allows.
    Refer,
}

/// The `extern` data, or the field of it, that `name` stands for, if its flow allows `purpose`.
pub fn find(program: &Program, name: &str, purpose: Purpose) -> Result<Target> {
    let externs = target::globals(program, |access| matches!(access, Access::Extern(_)));
    let Some(data) = target::find(program, &externs, name) else {
        let help = target::alternatives(program, &externs, name).unwrap_or_else(|| "it has none".into());
        return Err(Error::usage(format!("`{}` has no `extern` data `{name}`; {help}", program.name)));
    };
    let (flow, verb) = match (target::declared_flow(program, &data), purpose) {
        (Flow::Out, Purpose::Set) => ("out", "set"),
        (Flow::In, Purpose::Get) => ("in", "read"),
        (Flow::In, Purpose::Set | Purpose::Refer) | (Flow::Out, Purpose::Get | Purpose::Refer) | (Flow::InOut, _) => {
            return Ok(data);
        }
    };
    Err(Error::usage(format!("`{name}` is `extern {flow}`, so a host cannot {verb} it; declare it `inout`")))
}

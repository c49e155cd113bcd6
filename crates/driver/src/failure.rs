//! Failures of a device, and of cgis itself.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::{Context, Poll, Waker};

use cgis_exec::{Device, Error, ErrorKind, Result};
use cgis_hir::Code;
use cgis_ir::Program;

use crate::diagnostic::{Diagnostic, Place};
use crate::wording::panic_message;

/// Does `work`, and turns a panic in it into an internal error.
pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let error = Error::new(ErrorKind::Internal, format!("cgis broke off: {}", panic_message(&*panic)));
        Err(error.help("this is a fault in cgis or in the device's driver, not in the program"))
    })
}

/// As [`catch`], but it also fails if wgpu reports an error meanwhile that only a host's own handler would hear of.
pub(crate) fn catch_on<T>(device: &Device, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let gpu = match device.as_wgpu() {
        Some((gpu, _)) if device.is_adopted() => gpu,
        Some(_) | None => return catch(work),
    };
    // Scopes close in reverse, and a lack of memory explains the errors that follow it.
    let filters = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::OutOfMemory];
    let scopes = filters.map(|filter| gpu.push_error_scope(filter));
    let result = catch(work);
    let mut first = None;
    for scope in scopes.into_iter().rev() {
        // The native back ends have the answer at once.
        if let Poll::Ready(error) = std::pin::pin!(scope.pop()).poll(&mut Context::from_waker(Waker::noop())) {
            first = first.or(error);
        }
    }
    match first {
        Some(error) => Err((&error).into()),
        None => result,
    }
}

/// The diagnostic for a failure while `program` ran.
pub fn diagnose(program: &Program, Error { kind, message, help, span }: Error) -> Diagnostic {
    let code = match kind {
        ErrorKind::Device => Code::Device,
        ErrorKind::Limit => Code::Limit,
        ErrorKind::Timeout | ErrorKind::Cancelled => Code::Timeout,
        ErrorKind::Assert => Code::Assert,
        ErrorKind::Internal => Code::Internal,
    };
    let place = span.map_or_else(|| Place::of_program(program), |span| Place::in_program(program, span));
    Diagnostic { help, ..Diagnostic::error(code, place, message) }
}

/// The warning that the CPU runs a program, since the device that `auto` prefers cannot.
pub fn why_on_cpu(program: &Program, reason: Error) -> Diagnostic {
    let fault = diagnose(program, reason);
    Diagnostic::warning(Code::Device, fault.primary.place, format!("this runs on the CPU, since {}", fault.message))
}

/// The warning that a device runs a program because a better one could not be opened, if that is so.
pub fn why_on(device: &Device, program: &Program) -> Option<Diagnostic> {
    let fault = diagnose(program, device.passed_over()?.clone());
    let message = format!("this runs on {} instead: {}", device.info().name, fault.message);
    Some(Diagnostic { help: fault.help, ..Diagnostic::warning(Code::Device, fault.primary.place, message) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_invariant_is_reported_as_internal_with_its_reason() {
        let error = catch::<()>(|| panic!("each launch\n  has a kernel\n")).unwrap_err();
        let diagnostic = diagnose(&Program::default(), error);
        assert_eq!(diagnostic.code, "internal");
        assert_eq!(diagnostic.message, "cgis broke off: each launch has a kernel");
    }
}

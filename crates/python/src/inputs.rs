//! The sizes and the data that a caller gives by name.

use cgis_driver::wording::listed;
use cgis_driver::{Code, target};
use cgis_host::bindings::{self, Purpose, State};
use cgis_ir::{Program, SizeId, Target};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::Input;
use crate::errors::{InProgram, Result, about};
use crate::instance::SharedStream;
use crate::program::Compiled;

/// The arguments of a call.
#[derive(Default)]
pub(crate) struct Inputs {
    sizes: Vec<(SizeId, usize)>,
    pub(crate) data: Vec<Input>,
    /// Each with the name of the stream that is to become it.
    pub(crate) shared: Vec<(String, Target, cgis_host::SharedStream)>,
}

/// What is the same for two calls that have the same sizes, and give the same streams.
#[derive(PartialEq)]
pub(crate) struct Signature {
    sizes: Vec<(SizeId, usize)>,
    shapes: Vec<(Target, Vec<u32>)>,
}

impl Inputs {
    pub(crate) fn of(compiled: &Compiled, values: &Bound<PyDict>) -> Result<Self> {
        let mut inputs = Self::default();
        for (name, value) in values {
            inputs.add(compiled, name.extract()?, &value)?;
        }
        Ok(inputs)
    }

    /// Adds a size, an array, a shared stream, or a dictionary of a struct's fields.
    pub(crate) fn add(&mut self, compiled: &Compiled, name: &str, value: &Bound<PyAny>) -> Result<()> {
        let program = compiled.code();
        if let Some(size) = compiled.size(name) {
            let wrong = || {
                let message = format!("the size `{name}` must be an integer from 1 to {}", i32::MAX);
                about(program, &Target::Size(size), Code::SizeMismatch, message)
            };
            let length = value.extract::<i32>().ok().filter(|&length| length > 0).ok_or_else(wrong)?;
            self.sizes.push((size, length as usize));
            return Ok(());
        }
        if let Ok(stream) = value.cast::<SharedStream>() {
            let target = bindings::find(program, name, Purpose::Refer).in_program(program)?;
            self.check_new(program, &target)?;
            self.shared.push((name.to_owned(), target, stream.get().0.clone()));
            return Ok(());
        }
        let port = compiled.input(value.py(), name)?;
        if let Ok(fields) = value.cast::<PyDict>()
            && !target::ty(program, &port.target).fields().is_empty()
        {
            return fields.iter().try_for_each(|(field, value)| self.add(compiled, &format!("{name}.{field}"), &value));
        }
        let mut parts = Vec::new();
        port.accept(program, value, &mut parts)?;
        for part in parts {
            self.check_new(program, part.target())?;
            self.data.push(part);
        }
        Ok(())
    }

    fn targets(&self) -> impl Iterator<Item = &Target> {
        self.data.iter().map(Input::target).chain(self.shared.iter().map(|(_, target, _)| target))
    }

    fn check_new(&self, program: &Program, data: &Target) -> Result<()> {
        if self.targets().any(|known| known.overlaps(data)) {
            let message = format!("`{}` is given twice", target::name(program, data));
            return Err(about(program, data, Code::BadData, message).into());
        }
        Ok(())
    }

    /// Fails unless they give all of `needed`.
    pub(crate) fn check_complete(&self, program: &Program, needed: &[Target]) -> Result<()> {
        check_given(program, needed.iter().filter(|leaf| !self.targets().any(|given| given.overlaps(leaf))))
    }

    pub(crate) fn signature(&self) -> Signature {
        let streams = self.data.iter().filter(|given| matches!(given.target(), Target::Stream(_)));
        let shapes = streams.map(|given| (given.target().clone(), given.shape().to_vec())).collect();
        Signature { sizes: self.sizes.clone(), shapes }
    }

    /// The value of each named size. Call it on a large stack.
    pub(crate) fn solve<'a>(&self, program: &'a Program) -> Result<Vec<(&'a str, usize)>> {
        let name_of = |size: SizeId| program.sizes[size].name.as_str();
        let own = self.data.iter().map(|given| {
            (target::name(program, given.target()), given.shape().iter().map(|&size| size as usize).collect())
        });
        let shared = self.shared.iter().map(|(name, _, stream)| (name.clone(), bindings::shape(stream).to_vec()));
        let shapes: Vec<(String, Vec<usize>)> = own.chain(shared).collect();
        let shapes: Vec<(&str, &[usize])> = shapes.iter().map(|(name, shape)| (&name[..], &shape[..])).collect();
        let named: Vec<_> = self.sizes.iter().map(|&(size, length)| (name_of(size), length)).collect();
        let all = bindings::from_shapes(program, &shapes, &named).in_program(program)?;
        Ok(program.named_sizes().map(|size| (name_of(size), all[size.index()] as usize)).collect())
    }

    /// Gives an instance all of them, unless an array has other sizes than it has.
    pub(crate) fn set(&self, state: &mut State) -> Result<()> {
        let program = state.program.clone();
        if let Some(&(size, _)) =
            self.sizes.iter().find(|&&(size, length)| state.driver.sizes()[size.index()] as usize != length)
        {
            let message = format!("an instance keeps its sizes; make another for a new `{}`", program.sizes[size].name);
            return Err(about(&program, &Target::Size(size), Code::SizeMismatch, message).into());
        }
        self.data.iter().try_for_each(|given| check_shape(state, given.target(), given.shape()))?;
        for (name, _, stream) in &self.shared {
            state.attach(name, stream.clone()).in_program(&program)?;
        }
        self.data.iter().try_for_each(|given| state.write(given.target(), given.bytes()).in_program(&program))
    }
}

/// Fails unless some data has this shape in an instance.
pub(crate) fn check_shape(state: &State, data: &Target, shape: &[u32]) -> Result<()> {
    let own = state.driver.shape(data);
    if shape == own {
        return Ok(());
    }
    let [given, own] =
        [shape, &own].map(|shape| shape.iter().rev().map(u32::to_string).collect::<Vec<_>>().join(" × "));
    let message = format!(
        "the array has {given} elements, but `{}` has {own} in this instance",
        target::name(&state.program, data)
    );
    Err(about(&state.program, data, Code::SizeMismatch, message).into())
}

/// Fails if any input is `missing`.
pub(crate) fn check_given<'a>(program: &Program, missing: impl IntoIterator<Item = &'a Target>) -> Result<()> {
    let missing: Vec<&Target> = missing.into_iter().collect();
    let Some(first) = missing.first() else { return Ok(()) };
    let names: Vec<String> = missing.iter().map(|data| target::name(program, data)).collect();
    let fault = about(program, first, Code::MadeUp, format!("`{}` needs a value for {}", program.name, listed(&names)));
    Err(fault
        .help("give all `extern in` data by name; from Python nothing is made up, and `//@` lines are comments")
        .into())
}

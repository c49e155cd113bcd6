//! Moving data in and out of a driver.

use std::borrow::Cow;

use cgis_exec::{Elements, Result, Session};
use cgis_ir::{Base, Codec, Constant, StreamView, Target};

use crate::array::Array;
use crate::{Driver, target};

impl Driver {
    /// Sets a scalar, a whole stream, or a field of either, from its stored form. Anything but 0 is a true `bool`.
    pub fn write(&mut self, data: impl Into<Target>, bytes: &[u8]) -> Result<()> {
        let data = data.into();
        let bytes = with_plain_bools(&target::codec(self.program(), &data), bytes);
        self.with_session(|session| match &data {
            Target::Scalar(view) => session.write_scalar(view, &bytes),
            Target::Stream(view) => session.write_stream(view, &bytes),
            Target::Size(_) => unreachable!("a size changes only by resizing"),
        })
    }

    /// The stored form of a size, a scalar or a whole stream.
    pub fn read(&mut self, data: impl Into<Target>) -> Result<Vec<u8>> {
        self.with_session(|session| match &data.into() {
            Target::Size(size) => Ok(session.sizes()[size.index()].to_le_bytes().to_vec()),
            Target::Scalar(view) => session.read_scalar(view),
            Target::Stream(view) => session.read_stream(view),
        })
    }

    /// The same, with its shape.
    pub fn read_array(&mut self, data: &Target) -> Result<Array> {
        Ok(Array { shape: self.shape(data), bytes: self.read(data)? })
    }

    /// The same, into exactly as many bytes as it has.
    pub fn read_into(&mut self, data: &Target, bytes: &mut [u8]) -> Result<()> {
        match data {
            Target::Stream(view) => self.with_session(|session| session.read_stream_into(view, bytes)),
            Target::Size(_) | Target::Scalar(_) => self.read(data).map(|value| bytes.copy_from_slice(&value)),
        }
    }

    /// The number of bytes in the stored form of a size, a scalar or a whole stream.
    pub fn byte_len(&self, data: &Target) -> usize {
        let elements: usize = self.shape(data).into_iter().map(|size| size as usize).product();
        elements * target::codec(self.program(), data).bytes()
    }

    /// Fails if this machine lacks so many bytes for a copy of `data`.
    pub fn check_room(&self, data: &Target, bytes: usize) -> Result<()> {
        match data {
            Target::Stream(view) => self.session.check_room(view, bytes),
            Target::Size(_) | Target::Scalar(_) => Ok(()),
        }
    }

    /// The value of a size or a scalar.
    pub fn value(&mut self, data: impl Into<Target>) -> Result<Constant> {
        let data = data.into();
        let components = target::codec(self.program(), &data).decode(&self.read(&data)?);
        Ok(Constant::new(target::ty(self.program(), &data).clone(), components))
    }

    /// The stored form of at most so many of a stream's first elements.
    pub fn read_start(&mut self, stream: &StreamView, elements: usize) -> Result<Vec<u8>> {
        self.with_session(|session| session.read_stream_start(stream, elements))
    }

    /// The elements that the last `show` displayed, if one has been reached.
    pub fn picture(&mut self) -> Result<Option<Array>> {
        let Some(bytes) = self.with_session(Session::picture)? else { return Ok(None) };
        let show = self.program().show.as_ref().expect("only a program with a `show` has a picture");
        Ok(Some(Array { shape: self.shape(&show.stream), bytes }))
    }

    /// Executes CONTROL once on these inputs, whose `bool`s are 0 or 1. The CPU reads large ones where they lie, so
    /// afterwards those that are `extern in` count as not set.
    pub fn execute_on(&mut self, inputs: &[(&StreamView, &[u8])]) -> Result<()> {
        self.with_session(|session| session.execute_on(inputs))
    }

    /// Takes away the memory of a stream that is not shared, if that spares a copy. Nothing may be launched after this,
    /// until the driver is rewound.
    pub fn take_elements(&mut self, stream: &StreamView) -> Option<Elements> {
        self.session.take_elements(stream)
    }

    /// Makes room for copies of the `wanted` streams, by giving up the others, with the same proviso.
    pub fn keep_only(&mut self, wanted: &[&StreamView]) {
        self.session.keep_only(wanted);
    }
}

/// Stored values with each `bool` as 0 or 1, as kernels expect. They are copied only if that changes any.
fn with_plain_bools<'a>(codec: &Codec, bytes: &'a [u8]) -> Cow<'a, [u8]> {
    let mut plain = Cow::Borrowed(bytes);
    for &(offset, encoding) in codec.components().iter().filter(|(_, encoding)| encoding.base == Base::Bool) {
        for start in (offset..bytes.len()).step_by(codec.bytes()) {
            if encoding.read(&bytes[start..]) > 1 {
                encoding.write(1, &mut plain.to_mut()[start..]);
            }
        }
    }
    plain
}

//! One program of a host, from its first size to its cleanup.

use std::collections::{BTreeMap, HashMap};
use std::ptr::NonNull;

use cgis_host::{CancelToken, Device, Instance, Picture, Program, SharedStream};

use crate::boundary::Result;

/// The name that stands for all data.
const ALL: &str = "*";

/// The host's memory for one datum, and the shape that it was given for.
struct Pointer(NonNull<u8>, Vec<usize>);

// SAFETY: the memory is touched only within the host's own calls, which take turns.
unsafe impl Send for Pointer {}

/// All that the library keeps for one program.
#[derive(Default)]
pub(crate) struct Entry {
    /// The program's name, for messages.
    name: String,
    /// The sizes that have been given since the last `setup_init`.
    sizes: BTreeMap<String, usize>,
    registered: Option<(Device, Program)>,
    instance: Option<Instance>,
    pointers: HashMap<String, Pointer>,
    /// Made when the host first asks for it, and kept through cleanups, so that its pointer never dangles.
    token: Option<&'static CancelToken>,
    /// The last one that the host asked for.
    picture: Option<Picture>,
    /// The streams that it has offered, by handle.
    pub(crate) textures: HashMap<u32, (String, SharedStream)>,
}

/// Which way data is copied.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    ToDevice,
    ToHost,
}

impl Entry {
    /// The entry of a program that the library has not heard of yet.
    pub(crate) fn new(key: &str) -> Self {
        Self { name: key.split('#').next().unwrap_or_default().to_owned(), ..Self::default() }
    }

    /// Compiles the program.
    pub(crate) fn register(&mut self, device: Device, files: &[(String, String)]) -> Result {
        if self.registered.is_some() {
            return Err(format!("`{}` is already registered; call its `cleanup` first", self.name).into());
        }
        let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
        self.registered = Some((device, Program::from_texts(&files)?));
        Ok(())
    }

    /// Notes a size for the next `setup_init`.
    pub(crate) fn setup_size(&mut self, name: &str, size: usize) -> Result {
        if name == ALL {
            return Err(format!("`{}` has no size to set", self.name).into());
        }
        if size == 0 || i32::try_from(size).is_err() {
            return Err(format!("the size `{name}` is {size}, but must be from 1 to {}", i32::MAX).into());
        }
        self.sizes.insert(name.to_owned(), size);
        Ok(())
    }

    /// Starts the program, or resizes it.
    pub(crate) fn setup_init(&mut self) -> Result {
        let (device, program) = self.registered()?;
        let sizes: Vec<_> = self.sizes.iter().map(|(name, size)| (name.as_str(), *size)).collect();
        if self.instance.is_none() {
            self.instance = Some(Instance::new(device, program, &sizes)?);
        } else if let Some(instance) = &mut self.instance {
            instance.resize(&sizes)?;
            // The host's memory for a stream that has grown would be too small.
            self.pointers.retain(|name, Pointer(_, shape)| instance.shape(name).is_ok_and(|now| now == *shape));
        }
        self.sizes.clear();
        self.textures.clear();
        Ok(())
    }

    /// The running program.
    pub(crate) fn instance(&mut self) -> Result<&mut Instance> {
        self.registered()?;
        let ready = if self.sizes.is_empty() { self.instance.as_mut() } else { None };
        Ok(ready.ok_or_else(|| format!("`{}` is not ready; call its `setup_init` after its sizes", self.name))?)
    }

    /// The running program, for a call that takes one datum.
    pub(crate) fn instance_for(&mut self, name: &str) -> Result<&mut Instance> {
        if name == ALL { Err("this call takes one datum, not `alldata`".into()) } else { self.instance() }
    }

    /// Notes where the host keeps a datum.
    pub(crate) fn set_data(&mut self, name: &str, data: *mut u8) -> Result {
        let shape = self.instance_for(name)?.shape(name)?;
        let data = NonNull::new(data).ok_or_else(|| format!("the pointer for `{name}` is NULL"))?;
        self.pointers.insert(name.to_owned(), Pointer(data, shape));
        Ok(())
    }

    /// Copies one datum, or all that have a pointer and flow that way.
    ///
    /// # Safety
    /// The pointers of those still lead to enough memory.
    pub(crate) unsafe fn copy(&mut self, name: &str, direction: Direction) -> Result {
        self.instance()?;
        let (_, program) = self.registered()?;
        let mut names: Vec<String> = match direction {
            _ if name != ALL => vec![name.to_owned()],
            Direction::ToDevice => program.inputs().map(str::to_owned).collect(),
            Direction::ToHost => program.outputs().map(str::to_owned).collect(),
        };
        names.retain(|known| name != ALL || self.pointers.contains_key(known));
        for name in &names {
            let missing = || format!("`{name}` has no pointer; call `set_data` for it, again if its size has changed");
            let start = self.pointers.get(name).ok_or_else(missing)?.0.as_ptr();
            let instance = self.instance()?;
            let len = instance.byte_len(name)?;
            // SAFETY: as promised, and a pointer is forgotten when its stream's shape changes.
            match direction {
                Direction::ToDevice => instance.set_bytes(name, unsafe { std::slice::from_raw_parts(start, len) })?,
                Direction::ToHost => instance.get_bytes(name, unsafe { std::slice::from_raw_parts_mut(start, len) })?,
            }
        }
        Ok(())
    }

    /// The last picture, which is kept until the next.
    pub(crate) fn picture(&mut self) -> Result<&Picture> {
        let picture = self.instance()?.picture()?;
        let picture =
            picture.ok_or_else(|| format!("`{}` has no picture: no execution has reached a `show`", self.name))?;
        Ok(self.picture.insert(picture))
    }

    /// Lets the running program be cancelled.
    pub(crate) fn cancel_token(&mut self) -> Result<&'static CancelToken> {
        self.instance()?;
        let token = *self.token.get_or_insert_with(|| Box::leak(Box::default()));
        self.instance()?.set_cancel_token(Some(token))?;
        Ok(token)
    }

    /// Forgets everything but the token.
    pub(crate) fn cleanup(&mut self) -> Result {
        self.registered()?;
        if let Some(token) = self.token {
            token.reset();
        }
        *self = Self { token: self.token, ..Self::new(&self.name) };
        Ok(())
    }

    fn registered(&self) -> Result<&(Device, Program)> {
        let missing = || format!("`{}` is not registered; call its `register_program` first", self.name);
        Ok(self.registered.as_ref().ok_or_else(missing)?)
    }
}

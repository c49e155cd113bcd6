//! The C library, `libcgis`. `include/cgis.h` is its manual.
//!
//! All state is here and none in the generated headers, so any number of translation units can include one. Devices
//! and streams go to the host as numbers that are looked up, so a stale one is an error like any other. A cancel
//! token is a real pointer, since it must be usable without the lock, and so it is never freed.
#![allow(unsafe_code, reason = "C hands over raw pointers")]
#![allow(clippy::missing_safety_doc, reason = "`cgis.h` says what each pointer must be")]

mod boundary;
mod entry;

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::io::Write;
use std::time::{Duration, Instant};

use cgis_host::{Backend, CancelToken, Device};
use parking_lot::Mutex;

use crate::boundary::{Result, attempt, output, text};
use crate::entry::{Direction, Entry};

/// All that the host has made.
struct Library {
    /// By the address of their `CGIS_program`.
    devices: BTreeMap<usize, Device>,
    /// By key.
    programs: BTreeMap<String, Entry>,
    /// The last number that a device or a stream was given.
    last_handle: u32,
}

static LIBRARY: Mutex<Library> =
    Mutex::new(Library { devices: BTreeMap::new(), programs: BTreeMap::new(), last_handle: 0 });

/// What is said of a `CGIS_program` that stands for no device.
const NO_DEVICE: &str = "`program` is NULL or has been freed; get one from `get_CGIS_program`";

impl Library {
    fn new_handle(&mut self) -> Result<u32> {
        self.last_handle = self.last_handle.checked_add(1).ok_or("there are no more handles")?;
        Ok(self.last_handle)
    }

    /// The program with this key, which is null or a string.
    unsafe fn entry(&mut self, key: *const c_char) -> Result<&mut Entry> {
        let key = unsafe { text(key) }.ok_or("`key` is NULL")?.to_str()?;
        Ok(self.programs.entry(key.to_owned()).or_insert_with(|| Entry::new(key)))
    }
}

/// Does `work` with the library to itself, and says whether that went well.
fn call(work: impl FnOnce(&mut Library) -> Result) -> bool {
    attempt(|| work(&mut LIBRARY.lock())).is_some()
}

/// The name of a size or a datum. A header passes null for a value that its `enum` lacks.
unsafe fn named<'a>(name: *const c_char) -> Result<&'a str> {
    Ok(unsafe { text(name) }.ok_or("this is not one of the program's constants")?.to_str()?)
}

/// Opens a device.
#[unsafe(export_name = "get_CGIS_program")]
pub extern "C" fn open(target: c_int) -> *mut c_void {
    let handle = attempt(|| {
        let device = Device::open(match target {
            0 => Backend::Auto,
            1 => Backend::Wgpu,
            2 => Backend::Cpu,
            _ => return Err(format!("{target} is no target; use `CGIS_AUTO`, `CGIS_GPU` or `CGIS_CPU`").into()),
        })?;
        let mut library = LIBRARY.lock();
        let handle = library.new_handle()? as usize;
        library.devices.insert(handle, device);
        Ok(handle)
    });
    std::ptr::without_provenance_mut(handle.unwrap_or(0))
}

/// Gives up a device.
#[unsafe(export_name = "free_CGIS_program")]
pub extern "C" fn close(program: *mut c_void) -> bool {
    call(|library| Ok(library.devices.remove(&program.addr()).map(drop).ok_or(NO_DEVICE)?))
}

/// Why this thread's last failed call failed.
#[unsafe(no_mangle)]
pub extern "C" fn cgis_error() -> *const c_char {
    boundary::message()
}

/// Compiles a program for a device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_register(key: *const c_char, program: *mut c_void, files: *const *const c_char) -> bool {
    call(|library| {
        let device = library.devices.get(&program.addr()).ok_or(NO_DEVICE)?.clone();
        unsafe { library.entry(key)?.register(device, &boundary::files(files)?) }
    })
}

/// Notes a size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_setup_size(key: *const c_char, name: *const c_char, size: usize) -> bool {
    call(|library| unsafe { library.entry(key)?.setup_size(named(name)?, size) })
}

/// Starts a program, or resizes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_setup_init(key: *const c_char) -> bool {
    call(|library| unsafe { library.entry(key) }?.setup_init())
}

/// Counts a datum's elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_get_length(key: *const c_char, name: *const c_char, elements: *mut usize) -> bool {
    call(|library| {
        let (entry, name, elements) = unsafe { (library.entry(key)?, named(name)?, output(elements, "elements")?) };
        let shape = entry.instance_for(name)?.shape(name)?;
        unsafe { elements.write(shape.iter().product()) };
        Ok(())
    })
}

/// Notes where the host keeps a datum.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_set_data(key: *const c_char, name: *const c_char, data: *mut c_void) -> bool {
    call(|library| unsafe { library.entry(key)?.set_data(named(name)?, data.cast()) })
}

/// Copies data to the device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_put_data(key: *const c_char, name: *const c_char) -> bool {
    call(|library| unsafe { library.entry(key)?.copy(named(name)?, Direction::ToDevice) })
}

/// Executes CONTROL once, and writes what that prints to standard error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_execute(key: *const c_char) -> bool {
    call(|library| {
        let instance = unsafe { library.entry(key) }?.instance()?;
        let executed = instance.execute();
        for line in instance.take_printed()? {
            // A host need not have a standard error.
            let _ = writeln!(std::io::stderr(), "{}", line.to_string().replace(char::is_control, " "));
        }
        Ok(executed?)
    })
}

/// Copies data from the device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_get_data(key: *const c_char, name: *const c_char) -> bool {
    call(|library| unsafe { library.entry(key)?.copy(named(name)?, Direction::ToHost) })
}

/// Lends the last picture.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_get_picture(
    key: *const c_char,
    rgb: *mut *const u8,
    width: *mut usize,
    height: *mut usize,
) -> bool {
    call(|library| {
        let rgb = output(rgb, "rgb")?;
        let width = output(width, "width")?;
        let height = output(height, "height")?;
        let picture = unsafe { library.entry(key) }?.picture()?;
        unsafe {
            rgb.write(picture.pixels.as_flattened().as_ptr());
            width.write(picture.width);
            height.write(picture.height);
        }
        Ok(())
    })
}

/// Offers a stream to other programs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_get_texture(key: *const c_char, name: *const c_char, handle: *mut c_uint) -> bool {
    call(|library| {
        let new = library.new_handle()?;
        let (entry, name, handle) = unsafe { (library.entry(key)?, named(name)?, output(handle, "handle")?) };
        let stream = entry.instance_for(name)?.share(name)?;
        let number = entry.textures.iter().find(|(_, (known, _))| known == name).map_or(new, |(number, _)| *number);
        entry.textures.insert(number, (name.to_owned(), stream));
        unsafe { handle.write(number) };
        Ok(())
    })
}

/// Makes a stream the same as one that was offered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_set_texture(key: *const c_char, name: *const c_char, handle: c_uint) -> bool {
    call(|library| {
        let offered = library.programs.values().find_map(|entry| entry.textures.get(&handle));
        let unknown = || format!("{handle} is no stream's handle, or no longer; get one from `get_texture`");
        let stream = offered.ok_or_else(unknown)?.1.clone();
        let (entry, name) = unsafe { (library.entry(key)?, named(name)?) };
        Ok(entry.instance_for(name)?.attach(name, &stream)?)
    })
}

/// Lets a program be cancelled, and returns its token.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_get_cancel_token(key: *const c_char) -> Option<&'static CancelToken> {
    attempt(|| {
        let mut library = LIBRARY.lock();
        unsafe { library.entry(key) }?.cancel_token()
    })
}

/// Stops a program. This takes no lock and keeps no message, so that a signal handler can call it.
#[unsafe(no_mangle)]
pub extern "C" fn cgis_cancel(token: Option<&CancelToken>) -> bool {
    token.map(CancelToken::cancel).is_some()
}

/// Lets a cancelled program work again.
#[unsafe(no_mangle)]
pub extern "C" fn cgis_reset_token(token: Option<&CancelToken>) -> bool {
    token.map(CancelToken::reset).is_some()
}

/// Sets a program's deadline, so many seconds from now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_set_deadline(key: *const c_char, seconds: f64) -> bool {
    let now = Instant::now();
    call(|library| {
        if seconds.is_nan() {
            return Err("`seconds` is NaN".into());
        }
        // A time that the clock cannot hold never comes.
        let deadline = Duration::try_from_secs_f64(seconds.max(0.0)).ok().and_then(|left| now.checked_add(left));
        Ok(unsafe { library.entry(key) }?.instance()?.set_deadline(deadline)?)
    })
}

/// Removes a program's deadline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_clear_deadline(key: *const c_char) -> bool {
    call(|library| Ok(unsafe { library.entry(key) }?.instance()?.set_deadline(None)?))
}

/// Frees all that a program holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cgis_cleanup(key: *const c_char) -> bool {
    call(|library| unsafe { library.entry(key) }?.cleanup())
}

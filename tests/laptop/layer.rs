//! A Vulkan layer that makes any driver look like a laptop's GPU, and fail as those do.
//!
//! `LAPTOP_GPU` lists its quirks, separated by spaces:
//!
//! | quirk | imitates |
//! |---|---|
//! | `threads=N` | workgroups of at most so many threads, with 16 KiB |
//! | `buffers=N` | Metal's limit on storage and uniform buffers together |
//! | `no-open` | a GPU that is listed, but fails to open |
//! | `no-stamps` | timestamps that always resolve to zero |
//! | `late-stamps` | macOS 26, where a submit cannot resolve its own timestamps |
//! | `drop-submit=N` | Metal, which calls the Nth submit finished although none of it has run |
//! | `drop-pass=N` | the same for only the Nth command buffer that has a dispatch |
//! | `lose=N` | Windows, which resets the GPU during the Nth submit |
//!
//! For each submit it appends a line to the file `LAPTOP_GPU_LOG`, with the workgroups of each dispatch.

#![allow(unsafe_code, clippy::unwrap_used, reason = "Vulkan's loader calls these functions, in tests only")]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex};

use ash::vk;

/// The functions below this layer that it has taken the place of, by name.
static NEXT: Mutex<BTreeMap<&CStr, unsafe extern "system" fn()>> = Mutex::new(BTreeMap::new());
/// The workgroups of each dispatch in the command buffers that have not been submitted yet.
static DISPATCHES: Mutex<BTreeMap<vk::CommandBuffer, Vec<u32>>> = Mutex::new(BTreeMap::new());
static SUBMITS: AtomicU32 = AtomicU32::new(0);
static PASSES: AtomicU32 = AtomicU32::new(0);
static HAS_UNSUBMITTED_STAMPS: AtomicBool = AtomicBool::new(false);
static IS_LOST: AtomicBool = AtomicBool::new(false);
static QUIRKS: LazyLock<String> = LazyLock::new(|| std::env::var("LAPTOP_GPU").unwrap_or_default());

fn has(quirk: &str) -> bool {
    QUIRKS.split(' ').any(|word| word == quirk)
}

fn number(quirk: &str) -> Option<u32> {
    QUIRKS.split(' ').find_map(|word| word.strip_prefix(quirk)?.strip_prefix('=')?.parse().ok())
}

/// The function below this layer. `F` is its type.
unsafe fn next<F>(name: &CStr) -> F {
    unsafe { std::mem::transmute_copy(&NEXT.lock().unwrap()[name]) }
}

/// Gives this layer's function of some name in place of the one `below` it, if it has one.
fn intercept(name: &CStr, below: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
    let below = below?;
    let own: [(&CStr, *const ()); 10] = [
        (c"vkGetPhysicalDeviceProperties", properties as _),
        (c"vkGetPhysicalDeviceProperties2", more_properties as _),
        (c"vkCreateDescriptorSetLayout", create_layout as _),
        (c"vkCmdDispatch", dispatch as _),
        (c"vkCmdWriteTimestamp", write_timestamp as _),
        (c"vkCmdCopyQueryPoolResults", resolve_timestamps as _),
        (c"vkQueueSubmit", submit as _),
        (c"vkWaitSemaphores", wait as _),
        (c"vkGetSemaphoreCounterValue", progress as _),
        (c"vkCreateDevice", create_device as _),
    ];
    let plain = name.to_bytes().strip_suffix(b"KHR").unwrap_or(name.to_bytes());
    let Some((name, function)) = own.into_iter().find(|(known, _)| known.to_bytes() == plain) else {
        return Some(below);
    };
    NEXT.lock().unwrap().insert(name, below);
    unsafe { std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(function) }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn laptop_instance_function(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    unsafe {
        let wanted = CStr::from_ptr(name);
        let own: *const () = match wanted.to_bytes() {
            b"vkCreateInstance" => create_instance as _,
            b"vkGetInstanceProcAddr" => laptop_instance_function as _,
            b"vkGetDeviceProcAddr" => laptop_device_function as _,
            _ => {
                let below = next::<vk::PFN_vkGetInstanceProcAddr>(c"vkGetInstanceProcAddr")(instance, name);
                // The functions of a device are intercepted when they are looked up for that device.
                let is_of_instance = wanted.to_bytes().starts_with(b"vkGetPhysical") || wanted == c"vkCreateDevice";
                return if is_of_instance { intercept(wanted, below) } else { below };
            }
        };
        std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(own)
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn laptop_device_function(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    unsafe {
        let wanted = CStr::from_ptr(name);
        if wanted == c"vkGetDeviceProcAddr" {
            return std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(laptop_device_function as _);
        }
        intercept(wanted, next::<vk::PFN_vkGetDeviceProcAddr>(c"vkGetDeviceProcAddr")(device, name))
    }
}

/// What the loader adds to the description of a new instance or device, to tell a layer of the one below it.
#[repr(C)]
struct LoaderInfo {
    kind: vk::StructureType,
    next: *mut Self,
    /// Zero if it has a link.
    purpose: u32,
    link: *const Link,
}

#[repr(C)]
struct Link {
    next: *const Self,
    instance_function: unsafe extern "system" fn(),
    /// Of a device's link only.
    device_function: unsafe extern "system" fn(),
}

/// Takes this layer's link out of a chain of descriptions, which leaves the next one for the layer below.
unsafe fn take_link<'a>(mut info: *mut LoaderInfo, kind: vk::StructureType) -> &'a Link {
    unsafe {
        while (*info).kind != kind || (*info).purpose != 0 {
            info = (*info).next;
        }
        let link = (*info).link;
        (*info).link = (*link).next;
        &*link
    }
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    instance: *mut vk::Instance,
) -> vk::Result {
    unsafe {
        let link = take_link((*info).p_next as _, vk::StructureType::LOADER_INSTANCE_CREATE_INFO);
        NEXT.lock().unwrap().insert(c"vkGetInstanceProcAddr", link.instance_function);
        let look_up = next::<vk::PFN_vkGetInstanceProcAddr>(c"vkGetInstanceProcAddr");
        let create = look_up(vk::Instance::null(), c"vkCreateInstance".as_ptr()).unwrap();
        std::mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateInstance>(create)(info, allocator, instance)
    }
}

unsafe extern "system" fn create_device(
    adapter: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    device: *mut vk::Device,
) -> vk::Result {
    if has("no-open") {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    unsafe {
        let link = take_link((*info).p_next as _, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
        NEXT.lock().unwrap().insert(c"vkGetDeviceProcAddr", link.device_function);
        next::<vk::PFN_vkCreateDevice>(c"vkCreateDevice")(adapter, info, allocator, device)
    }
}

fn disguise(properties: &mut vk::PhysicalDeviceProperties) {
    properties.device_type = vk::PhysicalDeviceType::INTEGRATED_GPU;
    properties.vendor_id = vk::VendorId::MESA.as_raw().cast_unsigned();
    *properties = properties.device_name(c"Laptop GPU").unwrap();
    let limits = &mut properties.limits;
    if let Some(threads) = number("threads") {
        limits.max_compute_work_group_invocations = threads;
        limits.max_compute_work_group_size = [threads, threads, 64];
        limits.max_compute_shared_memory_size = 16 << 10;
    }
    if let Some(buffers) = number("buffers") {
        limits.max_per_stage_descriptor_storage_buffers = buffers;
    }
}

unsafe extern "system" fn properties(adapter: vk::PhysicalDevice, result: *mut vk::PhysicalDeviceProperties) {
    unsafe {
        next::<vk::PFN_vkGetPhysicalDeviceProperties>(c"vkGetPhysicalDeviceProperties")(adapter, result);
        disguise(&mut *result);
    }
}

unsafe extern "system" fn more_properties(adapter: vk::PhysicalDevice, result: *mut vk::PhysicalDeviceProperties2) {
    unsafe {
        next::<vk::PFN_vkGetPhysicalDeviceProperties2>(c"vkGetPhysicalDeviceProperties2")(adapter, result);
        disguise(&mut (*result).properties);
    }
}

unsafe extern "system" fn create_layout(
    device: vk::Device,
    info: *const vk::DescriptorSetLayoutCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    layout: *mut vk::DescriptorSetLayout,
) -> vk::Result {
    unsafe {
        if number("buffers").is_some_and(|most| (*info).binding_count > most) {
            return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        }
        next::<vk::PFN_vkCreateDescriptorSetLayout>(c"vkCreateDescriptorSetLayout")(device, info, allocator, layout)
    }
}

unsafe extern "system" fn dispatch(commands: vk::CommandBuffer, x: u32, y: u32, z: u32) {
    DISPATCHES.lock().unwrap().entry(commands).or_default().push(x * y * z);
    unsafe { next::<vk::PFN_vkCmdDispatch>(c"vkCmdDispatch")(commands, x, y, z) }
}

unsafe extern "system" fn write_timestamp(
    commands: vk::CommandBuffer,
    stage: vk::PipelineStageFlags,
    pool: vk::QueryPool,
    query: u32,
) {
    HAS_UNSUBMITTED_STAMPS.store(true, Ordering::Relaxed);
    unsafe { next::<vk::PFN_vkCmdWriteTimestamp>(c"vkCmdWriteTimestamp")(commands, stage, pool, query) }
}

unsafe extern "system" fn resolve_timestamps(
    commands: vk::CommandBuffer,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    buffer: vk::Buffer,
    offset: vk::DeviceSize,
    stride: vk::DeviceSize,
    flags: vk::QueryResultFlags,
) {
    if has("no-stamps") || (has("late-stamps") && HAS_UNSUBMITTED_STAMPS.load(Ordering::Relaxed)) {
        return;
    }
    unsafe {
        let resolve = next::<vk::PFN_vkCmdCopyQueryPoolResults>(c"vkCmdCopyQueryPoolResults");
        resolve(commands, pool, first, count, buffer, offset, stride, flags);
    }
}

/// wgpu submits one list of command buffers at a time.
unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    list: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    assert_eq!(count, 1);
    let list = unsafe { *list };
    HAS_UNSUBMITTED_STAMPS.store(false, Ordering::Relaxed);
    let mut kept = Vec::new();
    let mut line = String::new();
    for index in 0..list.command_buffer_count as usize {
        let commands = unsafe { *list.p_command_buffers.add(index) };
        if let Some(dispatches) = DISPATCHES.lock().unwrap().remove(&commands) {
            line.extend(dispatches.iter().map(|workgroups| format!("{workgroups} ")));
            if number("drop-pass") == Some(PASSES.fetch_add(1, Ordering::Relaxed) + 1) {
                continue;
            }
        }
        kept.push(commands);
    }
    let ordinal = Some(SUBMITS.fetch_add(1, Ordering::Relaxed) + 1);
    if ordinal == number("drop-submit") {
        kept.clear();
    }
    if ordinal == number("lose") {
        IS_LOST.store(true, Ordering::Relaxed);
    }
    if let Some(path) = std::env::var_os("LAPTOP_GPU_LOG") {
        writeln!(std::fs::File::options().create(true).append(true).open(path).unwrap(), "{line}").unwrap();
    }
    unsafe { next::<vk::PFN_vkQueueSubmit>(c"vkQueueSubmit")(queue, 1, &list.command_buffers(&kept), fence) }
}

unsafe extern "system" fn wait(device: vk::Device, info: *const vk::SemaphoreWaitInfo, nanoseconds: u64) -> vk::Result {
    if IS_LOST.load(Ordering::Relaxed) {
        return vk::Result::ERROR_DEVICE_LOST;
    }
    unsafe { next::<vk::PFN_vkWaitSemaphores>(c"vkWaitSemaphores")(device, info, nanoseconds) }
}

unsafe extern "system" fn progress(device: vk::Device, semaphore: vk::Semaphore, value: *mut u64) -> vk::Result {
    if IS_LOST.load(Ordering::Relaxed) {
        return vk::Result::ERROR_DEVICE_LOST;
    }
    unsafe { next::<vk::PFN_vkGetSemaphoreCounterValue>(c"vkGetSemaphoreCounterValue")(device, semaphore, value) }
}

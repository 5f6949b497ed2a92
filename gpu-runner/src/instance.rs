//! Finds wgpu's adapters and describes them.

use limbwise_fuzz::Identity;
use wgpu::{Features, InstanceFlags};

use crate::dispatch::Fault;
use crate::{Adapter, Backend, panics};

// Neither crate exposes its version. A test compares these with Cargo.lock, so they are exact in every
// build that follows it.
pub(crate) const WGPU_VERSION: &str = "31.0.1";
const NAGA_VERSION: &str = "31.0.1";

/// wgpu's defaults follow the build profile: debug flags turn DX12's optimiser off, and validation
/// of indirect calls compiles shaders of wgpu's own. Drivers in bring-up are not yet conformant.
const FLAGS: InstanceFlags = InstanceFlags::ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER;

/// The back end's adapters.
pub(crate) fn list(backend: Backend) -> Result<Vec<Adapter>, Fault> {
    panics::catch(|| Ok(enumerate(backend).into_iter().map(|(adapter, _)| adapter).collect()))
}

/// The adapter that was listed earlier, perhaps by another process.
pub(crate) fn find(wanted: &Adapter) -> Result<wgpu::Adapter, Fault> {
    let found = enumerate(wanted.backend).into_iter().find(|(adapter, _)| {
        let (found, listed) = (&adapter.identity, &wanted.identity);
        adapter.index == wanted.index
            && found.adapter == listed.adapter
            && found.driver == listed.driver
            && found.details.iter().all(|(key, value)| listed.details.get(key) == Some(value))
    });
    let gone = || Fault::Unusable("the adapter is gone, or its driver has changed".into());
    found.map(|(_, handle)| handle).ok_or_else(gone)
}

/// The optional features that we use and the adapter has.
pub(crate) fn features(adapter: &wgpu::Adapter) -> Features {
    let mut wanted = Features::SHADER_INT64;
    // Other back ends pass through other languages than SPIR-V.
    wanted.set(Features::PASSTHROUGH_SHADERS, adapter.get_info().backend == wgpu::Backend::Vulkan);
    adapter.features() & wanted
}

fn enumerate(backend: Backend) -> Vec<(Adapter, wgpu::Adapter)> {
    let backends = backend.to_wgpu().into();
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.backends = backends;
    descriptor.flags = FLAGS;
    descriptor.backend_options.dx12.shader_compiler = dx12_compiler();
    let handles = pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    let described = |(index, handle)| (describe(backend, index, &handle), handle);
    handles.into_iter().enumerate().map(described).collect()
}

/// wgpu's default depends on what is on the path, and it does not say which it took.
fn dx12_compiler() -> wgpu::Dx12Compiler {
    wgpu::Dx12Compiler::from_env().unwrap_or(wgpu::Dx12Compiler::Fxc)
}

fn describe(backend: Backend, index: usize, handle: &wgpu::Adapter) -> Adapter {
    let info = handle.get_info();
    let driver = format!("{} {}", info.driver, info.driver_info);
    let mut identity = Identity::new(backend.name(), &info.name, driver.trim());
    let flags: Vec<_> = FLAGS.iter_names().map(|(name, _)| name).collect();
    let details = [
        ("index", index.to_string()),
        ("vendor_id", format!("{:#06x}", info.vendor)),
        ("device_id", format!("{:#06x}", info.device)),
        ("device_type", format!("{:?}", info.device_type)),
        ("driver_version", unnamed_driver_version(handle, &driver).unwrap_or_default()),
        ("pci_bus_id", info.device_pci_bus_id),
        // Other back ends put a version in this field, or nothing.
        ("driver_name", if backend == Backend::Vulkan { info.driver } else { String::new() }),
        ("wgpu", WGPU_VERSION.to_owned()),
        ("naga", NAGA_VERSION.to_owned()),
        ("instance_flags", flags.join(" ")),
    ];
    let known = details.into_iter().filter(|(_, value)| !value.is_empty());
    identity.details.extend(known.map(|(key, value)| (key.to_owned(), value)));
    if backend == Backend::Dx12 {
        identity.details.insert("dx12_compiler".into(), format!("{:?}", dx12_compiler()));
    }
    let features = features(handle);
    let int64 = features.contains(Features::SHADER_INT64);
    let spirv = features.contains(Features::PASSTHROUGH_SHADERS);
    Adapter { backend, index, identity, int64, spirv }
}

/// Without `VK_KHR_driver_properties`, wgpu calls every driver `? ?`. Vulkan still has its number.
#[cfg_attr(target_vendor = "apple", allow(unused_variables))]
fn unnamed_driver_version(handle: &wgpu::Adapter, driver: &str) -> Option<String> {
    #[cfg(not(target_vendor = "apple"))]
    if driver == "? ?" {
        // SAFETY: the adapter is only read, and is not kept.
        #[allow(unsafe_code)]
        let adapter = unsafe { handle.as_hal::<wgpu::hal::api::Vulkan>() }?;
        let version = adapter.physical_device_capabilities().properties().driver_version;
        return Some(format!("{}.{}.{}", version >> 22, version >> 12 & 0x3ff, version & 0xfff));
    }
    None
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn a_driver_without_a_name_still_has_a_version() {
    let (_, handle) = enumerate(Backend::Vulkan).remove(0);
    assert_eq!(unnamed_driver_version(&handle, "? ?").unwrap().split('.').count(), 3);
    assert_eq!(unnamed_driver_version(&handle, "llvmpipe Mesa"), None);
}

#[test]
fn the_reported_versions_are_those_in_use() {
    let folders = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let lock = folders.map(|it| it.join("Cargo.lock")).find(|it| it.exists()).unwrap();
    let lock = std::fs::read_to_string(lock).unwrap().replace("\r\n", "\n");
    for (name, version) in [("wgpu", WGPU_VERSION), ("naga", NAGA_VERSION)] {
        let entry = format!("name = \"{name}\"\nversion = \"{version}\"");
        assert!(lock.contains(&entry), "Cargo.lock does not have {name} {version}");
    }
}

//! How independent two adapters are, which decides what their agreement shows.

use limbwise_fuzz::Identity;

use crate::Adapter;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    Itself,
    /// The same device through another back end.
    SameDevice,
    /// The drivers share a compiler, or are not known not to.
    Related,
    Unrelated,
}

impl Relation {
    pub fn of(one: &Adapter, other: &Adapter) -> Self {
        let same_model = one.model().eq_ignore_ascii_case(&other.model());
        if one.backend == other.backend && one.index == other.index {
            Self::Itself
        } else if one.backend != other.backend && same_model && !one.model().is_empty() {
            Self::SameDevice
        } else if same_model || may_share_code(&one.identity, &other.identity) {
            Self::Related
        } else {
            Self::Unrelated
        }
    }
}

/// Projects whose drivers for different vendors have one compiler.
const SHARED_COMPILERS: [&str; 2] = ["mesa", "moltenvk"];

fn may_share_code(one: &Identity, other: &Identity) -> bool {
    let built_on = |identity: &Identity, project| {
        format!("{} {}", identity.adapter, identity.driver).to_lowercase().contains(project)
    };
    let other_vendor = vendor(one).zip(vendor(other)).is_some_and(|(one, other)| one != other);
    !other_vendor
        || SHARED_COMPILERS.iter().any(|name| built_on(one, *name) && built_on(other, *name))
}

fn vendor(identity: &Identity) -> Option<&String> {
    identity.details.get("vendor_id").filter(|id| *id != "0x0000")
}

#[test]
fn only_drivers_that_share_nothing_are_unrelated() {
    use crate::Backend::{self, Gl, Metal, Vulkan};
    let adapter = |backend: Backend, index, name, driver, vendor: &str| {
        let mut identity = Identity::new(backend.name(), name, driver);
        identity.details.insert("vendor_id".into(), vendor.into());
        Adapter { backend, index, identity, int64: true, spirv: true }
    };
    let lavapipe = adapter(Vulkan, 0, "llvmpipe (LLVM 15)", "llvmpipe Mesa 22.3.6", "0x10005");
    let newer = adapter(Vulkan, 1, "llvmpipe (LLVM 21)", "llvmpipe Mesa 26.2.3", "0x10005");
    let llvmpipe =
        adapter(Gl, 0, "llvmpipe (LLVM 15)", "4.5 (Core Profile) Mesa 22.3.6", "0x10005");
    let radv = adapter(Vulkan, 2, "AMD Radeon RX 6600 (RADV NAVI23)", "radv Mesa 25.0", "0x1002");
    let swiftshader = adapter(Vulkan, 3, "SwiftShader Device (Subzero)", "SwiftShader", "0x1ae0");
    let h100 = adapter(Vulkan, 4, "NVIDIA H100", "NVIDIA 580", "0x10de");
    let h100_gl = adapter(Gl, 0, "NVIDIA H100/PCIe/SSE2", "3.3.0 NVIDIA 580", "0x10de");
    let t4_gl = adapter(Gl, 0, "Tesla T4/PCIe/SSE2", "3.3.0 NVIDIA 580", "0x10de");
    let apple = adapter(Metal, 0, "Apple M2", "", "0x0000");
    for (one, other, relation) in [
        (&lavapipe, &lavapipe, Relation::Itself),
        (&lavapipe, &llvmpipe, Relation::SameDevice),
        (&h100, &h100_gl, Relation::SameDevice),
        (&lavapipe, &newer, Relation::Related),
        (&lavapipe, &radv, Relation::Related),
        (&h100, &t4_gl, Relation::Related),
        (&apple, &h100, Relation::Related),
        (&lavapipe, &swiftshader, Relation::Unrelated),
        (&llvmpipe, &h100, Relation::Unrelated),
    ] {
        assert_eq!(
            [Relation::of(one, other), Relation::of(other, one)],
            [relation; 2],
            "{one:?} {other:?}"
        );
    }
}

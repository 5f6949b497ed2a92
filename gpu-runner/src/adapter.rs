//! Names for back ends and adapters.

use std::{fmt, str::FromStr};

use limbwise_fuzz::Identity;
use limbwise_lower::{Capabilities, Language};
use serde::{Deserialize, Serialize};

/// A graphics API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Backend {
    /// Vulkan.
    Vulkan,
    /// OpenGL or OpenGL ES.
    Gl,
    /// Metal.
    Metal,
    /// Direct3D 12.
    Dx12,
    /// WebGPU in a browser, which is used only when it is named.
    Browser,
}

impl Backend {
    /// Every back end of wgpu, whether or not this system has it.
    pub const ALL: &[Self] = &[Self::Vulkan, Self::Gl, Self::Metal, Self::Dx12];

    /// The name in a [`Selector`].
    pub fn name(self) -> &'static str {
        if self == Self::Browser { "browser" } else { self.to_wgpu().to_str() }
    }

    pub(crate) fn to_wgpu(self) -> wgpu::Backend {
        match self {
            Self::Vulkan => wgpu::Backend::Vulkan,
            Self::Gl => wgpu::Backend::Gl,
            Self::Metal => wgpu::Backend::Metal,
            Self::Dx12 => wgpu::Backend::Dx12,
            Self::Browser => wgpu::Backend::BrowserWebGpu,
        }
    }

    /// What naga turns WGSL into for it.
    pub(crate) fn language(self) -> Language {
        match self {
            Self::Vulkan | Self::Browser => Language::Spirv,
            Self::Gl => Language::Glsl,
            Self::Metal => Language::Msl,
            Self::Dx12 => Language::Hlsl,
        }
    }

    pub(crate) fn is_built_in(self) -> bool {
        wgpu::Instance::enabled_backend_features().contains(self.to_wgpu().into())
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An adapter that a back end lists. It may still be unusable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Adapter {
    pub(crate) backend: Backend,
    pub(crate) index: usize,
    pub(crate) identity: Identity,
    pub(crate) int64: bool,
    pub(crate) spirv: bool,
}

impl Adapter {
    /// The API through which it is reached.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Its position in its back end's list, which tells identical cards apart.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Its names and versions.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// What follows `--on` to replay a finding.
    #[doc(hidden)]
    pub fn on(&self) -> String {
        match self.identity.details.get("started_as") {
            Some(name) => format!("browser:{name}"),
            None => self.identity.backend.clone(),
        }
    }

    pub(crate) fn model(&self) -> String {
        model(&self.identity)
    }

    /// A browser takes its adapter away after a few losses, whatever caused them.
    pub(crate) fn can_be_wedged(&self) -> bool {
        self.backend != Backend::Browser
    }

    pub(crate) fn is_software(&self) -> bool {
        self.identity.details.get("device_type").is_some_and(|kind| kind == "Cpu")
    }

    /// On NVIDIA's Linux driver, wgpu gets an OpenGL 3.3 context that claims to have compute shaders.
    pub(crate) fn check_gl_version(&self) -> Result<(), String> {
        let version = self.identity.driver.get(..3).filter(|_| self.backend == Backend::Gl);
        match version.filter(|it| it.parse::<f32>().is_ok_and(|version| version < 4.2)) {
            Some(version) => Err(format!(
                "wgpu got an OpenGL {version} context, and needs 4.2 for compute shaders. That is no \
                 fault of the driver (wgpu issue 8676); use the card through Vulkan"
            )),
            None => Ok(()),
        }
    }

    /// What a lowering may use on it.
    pub fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::NONE;
        (capabilities.int64, capabilities.spirv) = (self.int64, self.spirv);
        capabilities
    }
}

/// An adapter's name without what drivers add to it, which changes with their version and back end.
pub(crate) fn model(identity: &Identity) -> String {
    let name = identity.adapter.trim_start_matches("Mesa ").replace(" (TM)", "");
    let end = [" (", "/"].iter().filter_map(|suffix| name.find(suffix)).min();
    name[..end.unwrap_or(name.len())].to_owned()
}

/// Picks adapters: `BACKEND`, `BACKEND:PART OF THE NAME` in any case, or `BACKEND:#INDEX`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    backend: Backend,
    part: String,
}

/// A [`Selector`] that starts with no back end's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not vulkan, gl, metal or dx12")]
pub struct UnknownBackend(String);

impl Selector {
    /// The back end to look in.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Whether it picks this adapter.
    pub fn matches(&self, adapter: &Adapter) -> bool {
        let named = match self.part.strip_prefix('#') {
            Some(index) => index.parse() == Ok(adapter.index),
            None => adapter.identity.adapter.to_lowercase().contains(&self.part.to_lowercase()),
        };
        named && adapter.backend == self.backend
    }
}

impl FromStr for Selector {
    type Err = UnknownBackend;

    fn from_str(text: &str) -> Result<Self, UnknownBackend> {
        let (name, part) = text.split_once(':').unwrap_or((text, ""));
        let backend = Backend::ALL.iter().find(|backend| backend.name().eq_ignore_ascii_case(name));
        let backend = *backend.ok_or_else(|| UnknownBackend(name.to_owned()))?;
        Ok(Self { backend, part: part.to_owned() })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.part.is_empty() { "" } else { ":" };
        write!(f, "{}{colon}{}", self.backend, self.part)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_pick_by_back_end_name_and_index() {
        let cards = [0, 1].map(|index| Adapter {
            backend: Backend::Vulkan,
            index,
            identity: Identity::new("vulkan", "NVIDIA H100", "580"),
            int64: true,
            spirv: true,
        });
        let picks = |text: &str| {
            let selector: Selector = text.parse().unwrap();
            cards.each_ref().map(|card| selector.matches(card))
        };
        assert_eq!(picks("vulkan"), [true, true]);
        assert_eq!(picks("vulkan:dia h1"), [true, true]);
        assert_eq!(picks("vulkan:#1"), [false, true]);
        assert_eq!(picks("vulkan:radeon"), [false, false]);
        assert_eq!(picks("gl:nvidia"), [false, false]);
        assert!("cuda".parse::<Selector>().is_err());
    }
}

#[test]
fn a_model_keeps_its_number_and_an_old_gl_context_is_wgpus_limit() {
    let gl = |name, driver| {
        let identity = Identity::new("gl", name, driver);
        Adapter { backend: Backend::Gl, index: 0, identity, int64: false, spirv: false }
    };
    assert_eq!(gl("Adreno (TM) 740", "").model(), "Adreno 740");
    assert!(gl("", "3.3.0 NVIDIA 580.65").check_gl_version().unwrap_err().contains("no fault"));
    for driver in ["4.5 (Core Profile) Mesa 22.3.6", "OpenGL ES 3.2 V@0676", ""] {
        assert_eq!(gl("", driver).check_gl_version(), Ok(()));
    }
}

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::digest;

/// Details that say where a card sits or which of our libraries drove it, not what its driver is.
/// `driver_version` is newer than the ids, which must stay the same for an unchanged driver.
const NOT_OF_THE_DRIVER: [&str; 6] =
    ["index", "pci_bus_id", "wgpu", "naga", "instance_flags", "driver_version"];

/// What a server knows of a back end by its name. Any other is taken for a driver with variants of
/// its own.
const BACKENDS: [(&[&str], BackendKind); 2] = [
    (&["vulkan", "gl", "metal", "dx12", "browser"], BackendKind::RunsLowerings),
    (&["", "sim", "interp"], BackendKind::NoDriver),
];

/// What a server does with the reports of a back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackendKind {
    /// It reads their variants as lowerings.
    RunsLowerings,
    /// It refuses them.
    NoDriver,
}

impl BackendKind {
    /// Whether the back end of this name is of this kind.
    pub fn includes(self, backend: &str) -> bool {
        BACKENDS.iter().any(|(names, kind)| *kind == self && names.contains(&backend))
    }
}

/// One build of one driver on one kind of adapter. The strings are raw, and may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Driver {
    /// The graphics API or the kind of compiler, such as `vulkan`.
    pub backend: String,
    /// The adapter's name.
    pub adapter: String,
    /// The driver's name and version.
    #[serde(default)]
    pub driver: String,
    /// Such as `os`, `vendor_id`, `device_id` and `driver_name`.
    #[serde(default)]
    pub details: BTreeMap<String, String>,
    /// What the operator added to tell local builds apart.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
}

/// The versions of what stands between a program and the driver.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Tools {
    /// Limbwise.
    pub limbwise: String,
    /// The shader translator.
    pub naga: String,
}

impl Driver {
    /// Differs whenever any string that could stand for another driver does, the system's version
    /// included: Metal and some others give no driver version at all.
    pub fn id(&self) -> String {
        let details =
            self.details.iter().filter(|(key, _)| !NOT_OF_THE_DRIVER.contains(&key.as_str()));
        let details = details.flat_map(|(key, value)| ["detail", key, value]);
        let labels = self.labels.iter().flat_map(|(key, value)| ["label", key, value]);
        digest(
            [&*self.backend, &self.adapter, &self.driver].into_iter().chain(details).chain(labels),
        )
    }

    /// Equal for the successive builds of one driver on one kind of adapter, between which a bug
    /// can be fixed or come back. Rival drivers for one card, and other systems, are other adapters.
    pub fn adapter_id(&self) -> String {
        let detail = |key| self.details.get(key).map_or("", String::as_str);
        let system = detail("os").split(' ').next().unwrap_or_default();
        let family = if matches!(system, "Windows" | "Mac" | "Android") { system } else { "" };
        let hardware = ["vendor_id", "device_id", "driver_name"].map(detail);
        // Through GL there is no device id, and only the bracket names the chip. Versions have dots,
        // and Mesa names its compiler there.
        let bracket =
            self.adapter[self.adapter_name().len()..].split([',', '(', ')']).map(str::trim);
        let chip = bracket.filter(|part| !part.contains('.') && !["", "ACO"].contains(part));
        digest(
            [&*self.backend, self.adapter_name(), family].into_iter().chain(hardware).chain(chip),
        )
    }

    /// The adapter's name without the bracket in which Mesa puts versions, as in
    /// `llvmpipe (LLVM 15.0.6, 256 bits)`.
    pub fn adapter_name(&self) -> &str {
        let bracketed = self.adapter.strip_suffix(')').and_then(|name| name.rsplit_once(" ("));
        bracketed.map_or(&self.adapter, |(name, _)| name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lavapipe(llvm: &str, mesa: &str, details: &[(&str, &str)]) -> Driver {
        Driver {
            backend: "vulkan".into(),
            adapter: format!("llvmpipe (LLVM {llvm}, 256 bits)"),
            driver: format!("llvmpipe Mesa {mesa}"),
            details: details
                .iter()
                .map(|(key, value)| (key.to_string(), value.to_string()))
                .collect(),
            labels: BTreeMap::new(),
        }
    }

    #[test]
    fn an_upgrade_is_another_driver_of_the_same_adapter() {
        let (old, new) = (lavapipe("15.0.6", "22.3.6", &[]), lavapipe("21.1.0", "26.2.3", &[]));
        assert!(old.id() != new.id() && old.adapter_id() == new.adapter_id());
    }

    #[test]
    fn labels_and_the_system_tell_drivers_apart_and_the_slot_does_not() {
        let with = |details| lavapipe("15", "22", details);
        let labelled = Driver { labels: [("os".into(), "Mac OS 15".into())].into(), ..with(&[]) };
        let ids = [with(&[]), with(&[("os", "Mac OS 14")]), with(&[("os", "Mac OS 15")]), labelled];
        assert_eq!(std::collections::BTreeSet::from(ids.map(|driver| driver.id())).len(), 4);
        assert_eq!(
            with(&[("index", "1"), ("wgpu", "32"), ("driver_version", "1.2.3")]).id(),
            with(&[]).id()
        );
    }

    #[test]
    fn a_chip_that_only_the_bracket_names_is_an_adapter_of_its_own() {
        let [old, new, other] =
            ["renoir, LLVM 15.0.6, DRM 3.49", "renoir, ACO, DRM 3.61", "gfx1103_r1, ACO, DRM 3.61"]
                .map(|bracket| {
                    Driver {
                        adapter: format!("AMD Radeon Graphics ({bracket})"),
                        ..Driver::default()
                    }
                    .adapter_id()
                });
        assert!(old == new && new != other);
    }

    #[test]
    fn rival_drivers_are_not_builds_of_each_other() {
        let [radv, amd] = ["radv", "AMD open-source driver"]
            .map(|name| lavapipe("", "", &[("driver_name", name)]));
        assert_ne!(radv.adapter_id(), amd.adapter_id());
    }
}

//! What an agent asks of a machine's adapters.

use limbwise_fuzz::{Identity, Subject, SubjectError, Variant};
use limbwise_interp::Program;

/// An adapter with the driver that it had when it was listed.
pub trait Device: Send + Sync {
    /// What it is.
    fn identity(&self) -> Identity;

    /// Makes an instance to run jobs on.
    fn open(&self) -> Result<Box<dyn Subject>, SubjectError>;

    /// Checks that it runs something trivial correctly. It must work after a request to stop too,
    /// since the last round's results wait for it.
    fn check(&self) -> Result<(), SubjectError>;

    /// Whether it has left for now, as a browser's tab does. It then gets no turn.
    fn is_absent(&self) -> bool {
        false
    }

    /// Stands for the exact shader that would be run. It is empty if there is none.
    fn shader_hash(&self, program: &Program, variant: &Variant) -> String {
        let _ = (program, variant);
        String::new()
    }
}

/// Opens a device, unless its driver is no longer the one that was listed.
pub(crate) fn open_unchanged(device: &dyn Device) -> Result<Box<dyn Subject>, SubjectError> {
    let subject = device.open()?;
    match subject.identity() == device.identity() {
        true => Ok(subject),
        false => Err(SubjectError::Unusable("its driver has changed".into())),
    }
}

/// A device's name for logs, in which its text cannot pass for a line of ours.
pub(crate) fn name(identity: &Identity) -> String {
    let Identity { backend, adapter, driver, details, .. } = identity;
    // Tells identical cards apart.
    let index = details.get("index").filter(|index| *index != "0");
    let index = index.map(|index| format!(":#{index}")).unwrap_or_default();
    format!("{backend}{index}: {adapter}, {driver}").escape_debug().to_string()
}

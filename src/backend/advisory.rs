//! Warnings of the Khronos validation layer that are about valid use, which cases make on purpose.

/// Parts of the ids, which differ between releases, for an output with no target and a target with no output.
const IDS: [&str; 2] = ["OutputNotConsumed", "InputNotProduced"];

/// Whether a warning that has this id, or holds it, would put a finding in doubt for no reason.
pub(super) fn is_advisory(warning: &str) -> bool {
    IDS.iter().any(|id| warning.contains(id))
}

//! Collects what the Khronos validation layer says, which wgpu passes to `log`.
//!
//! The layer speaks on the thread that made the call, which tells one device's messages from
//! another's.
#![allow(unsafe_code)]

use crate::backend::advisory::is_advisory;
use std::{cell::RefCell, sync::LazyLock};

/// Messages past this many are dropped until the earlier ones are taken.
const MAX_MESSAGES: usize = 100;

thread_local! {
    static HEARD: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

struct Listener;

impl log::Log for Listener {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target() == "wgpu_hal::vulkan::instance"
    }

    fn log(&self, record: &log::Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        // Each message starts with its type. The loader's are GENERAL.
        let message = record.args().to_string();
        let is_harmless = record.level() != log::Level::Error && is_advisory(&message);
        if (message.starts_with("VALIDATION") || message.starts_with("PERFORMANCE")) && !is_harmless {
            HEARD.with_borrow_mut(|heard| {
                if let Some(messages) = heard.as_mut().filter(|messages| messages.len() < MAX_MESSAGES) {
                    messages.push(message);
                }
            });
        }
    }

    fn flush(&self) {}
}

/// Starts listening, and says whether the layer is installed and can be heard.
pub fn listen() -> bool {
    static LISTENING: LazyLock<bool> = LazyLock::new(|| {
        is_installed()
            && log::set_logger(&Listener).map(|()| log::set_max_level(log::LevelFilter::Warn)).is_ok()
    });
    *LISTENING
}

/// wgpu carries on without a missing layer and does not say so.
fn is_installed() -> bool {
    // SAFETY: this is the system's Vulkan loader, which wgpu loads too. Nothing of it outlives `entry`.
    let Ok(entry) = (unsafe { ash::Entry::load() }) else { return false };
    // SAFETY: the call takes no handles, and `entry` keeps the loader in memory.
    let layers = unsafe { entry.enumerate_instance_layer_properties() }.unwrap_or_default();
    layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(c"VK_LAYER_KHRONOS_validation"))
}

/// Runs `work`, and adds what the layer says meanwhile to `messages`.
pub fn collecting<T>(messages: &mut Vec<String>, work: impl FnOnce() -> T) -> T {
    HEARD.set(Some(std::mem::take(messages)));
    let result = work();
    *messages = HEARD.take().unwrap_or_default();
    result
}

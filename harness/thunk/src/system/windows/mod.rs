//! 32-bit Windows.

mod crashes;
mod fibers;
mod library;
mod process;
mod thread;

pub(crate) use crashes::{Link, call_target, find_link, guard_asm, link_handler, unlink_handler};
pub use crashes::{handler_address, on_access_violation, on_unhandled_crash, prefer_earlier_handlers, raise};
pub use fibers::{Fiber, current_fiber, switch_to_fiber};
pub(crate) use library::{Handle, find_ordinal, open_library};
pub use process::{exit_now, is_readable, module_at, open_pipe, private_bytes};
pub(crate) use thread::{DEFAULT_CONTROL_WORD, LastError};
pub use thread::{last_error, set_last_error, stack_top};

/// The system that this code runs on.
pub const PLATFORM: callconv_abi::Platform = callconv_abi::Platform::Windows;

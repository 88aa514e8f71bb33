//! The proof that the suite can fail. Every deliberate fault is here, and none is in the code that judges.
//!
//! | Module | Runs in | Job |
//! |---|---|---|
//! | `worker` | The 32-bit worker | Makes the wrong calls, and lays faults on top of an FFI |
//! | `driver` | The command | Asks for each fault, and checks what the suite made of it |

#[cfg(feature = "driver")]
pub mod driver;
mod task;
#[cfg(target_arch = "x86")]
pub mod worker;

pub use task::{SabotageInfo, Task};

//! Reads the calling convention of each export from a 32-bit Windows DLL, on any host, without running it.
//!
//! ```no_run
//! let inspection = callconv_inspect::inspect("kernel32.dll".as_ref())?;
//! println!("{inspection}");
//! println!("{}", inspection.select(&["MulDiv"])?);
//! # Ok::<(), callconv_inspect::Error>(())
//! ```
//!
//! The layers, lowest first:
//!
//! | Module | Job |
//! |---|---|
//! | `file` | Checks a PE file and reads its sections and tables. [`outline`] needs nothing more. |
//! | `name` | What a decorated or mangled name promises, and [`near_names`]. |
//! | `code` | Follows a function's control flow to its `ret`, into the DLLs beside it too. |
//! | `export`, `declare`, `magic` | The verdict on one export, its declarations, and a Magic DLL's table. |
//! | `inspection`, `text` | [`inspect`] and its terminal text. |

mod code;
mod declare;
mod error;
mod export;
mod file;
mod inspection;
mod magic;
mod name;
mod outline;
mod reading;
mod text;

pub use callconv_abi::Convention;
pub use declare::Declarations;
pub use error::{Error, FileProblem, MAX_FILE_BYTES};
pub use export::{Export, Kind};
pub use inspection::{Inspection, inspect};
pub use magic::{MagicFunction, MagicTable};
pub use name::near_names;
pub use outline::{ImportedDll, Outline, outline};
pub use reading::{Candidates, Reading};

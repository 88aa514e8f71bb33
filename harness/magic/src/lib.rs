//! The facts of Magic's DLL interface, for `inspect`, which reads them from a file, and `call`, which reads them from
//! memory. Magic (Magic xpa, formerly uniPaaS and eDeveloper) is a platform for business applications that calls 32-bit
//! Windows DLLs. `docs/magic.md` describes the interface.

mod letters;
mod records;

pub use letters::{ATTRIBUTE_LETTERS, TYPE_LETTERS, c_type, letter_of};
pub use records::{BIND, FunctionRecord, ModuleRecord};

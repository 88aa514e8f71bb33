//! Libraries of callees and callers that pass every value through an array of 16-byte slots, one scalar field to a slot:
//! the arguments' fields in order, then the result's. The compiler alone decides where the fields are.
//!
//! For signature number N a library exports:
//! - `fN`, the callee, as the linker decorates it. It stores what it receives in the exported array `slots`, and
//!   returns what it finds there. For a method, and in Rust, `void *gN(void)` gives its address instead.
//! - `void cN(void *target, Slot *slots)`, the caller. It passes what it finds, and stores what comes back.

use std::path::Path;

use callconv_abi::{CWriter, Scalar, Signature};

use crate::c_source::{CFunctions, function};
use crate::fields::{Field, Style, fields};
use crate::rust_source::{self, RustFunctions};
use crate::toolchain::Language;
use crate::{Compiler, Error, PRELUDE, Sources, Toolchain};

struct CSlots;

impl Style for CSlots {
    fn source(&self, field: &Field) -> String {
        format!("slots[{}].t{}", field.number, field.leaf.scalar as u8)
    }

    fn sink(&self, field: &Field) -> String {
        format!("{} = {};", self.source(field), field.place)
    }
}

struct RustSlots;

impl Style for RustSlots {
    fn source(&self, field: &Field) -> String {
        format!("*((at + {}) as *mut {})", 16 * field.number, rust_source::scalar_name(field.leaf.scalar))
    }

    fn sink(&self, field: &Field) -> String {
        format!("{} = {};", self.source(field), field.place)
    }
}

/// The source files for these numbered signatures, less those that the toolchain cannot express.
pub fn sources(toolchain: &Toolchain, signatures: &[(u64, Signature)]) -> Sources {
    let dialect = toolchain.dialect;
    let signatures: Vec<_> = signatures.iter().filter(|(_, signature)| toolchain.can_express(signature)).collect();
    let field_count = |signature| fields(signature, dialect, false).iter().map(Vec::len).sum::<usize>();
    let slots = signatures.iter().map(|(_, signature)| field_count(signature)).max().unwrap_or(0) + 1;
    if toolchain.language == Language::Rust {
        let mut text = [rust_source::PRELUDE, include_str!("runtime.rs.in")].concat();
        text += &format!("#[no_mangle] pub static mut slots: [u128; {slots}] = [0; {slots}];\n");
        for (number, signature) in signatures {
            let functions = RustFunctions::new(signature, dialect, &format!("{number}_"));
            text += &functions.definitions();
            text += &functions.callee(&format!("g{number}"), &RustSlots).replacen(
                "{\n",
                "{\nlet at = &raw mut slots as usize;\n",
                1,
            );
            text += &function(
                &format!("#[no_mangle] pub unsafe extern \"C\" fn c{number}(target: usize, at: usize)"),
                &functions.call(&RustSlots),
            );
        }
        return vec![("recorders.rs".into(), text)];
    }

    let members: String =
        Scalar::ALL.iter().map(|scalar| format!("{} t{}; ", scalar.c_name(), *scalar as u8)).collect();
    // Packing an over-aligned member is one of the things under test.
    let quiet =
        "#if __GNUC__ >= 8 && !defined __clang__\n#pragma GCC diagnostic ignored \"-Wpacked-not-aligned\"\n#endif\n";
    let common = format!("{PRELUDE}{quiet}{}\ntypedef union {{ {members}}} Slot;\n", CWriter::ENUM);
    let mut c = format!("{common}EXPORT Slot slots[{slots}] = {{0}};\n");
    let mut cpp = String::new();
    for (number, signature) in signatures {
        let text = if signature.method { &mut cpp } else { &mut c };
        let mut functions = CFunctions::new(signature, dialect, &format!("{number}_"));
        *text += &functions.definitions();
        *text += &functions.callee(&format!("{}{number}", if signature.method { 'g' } else { 'f' }), &CSlots);
        let mut call = functions.call(&CSlots);
        call.extend(signature.types().next().is_none().then(|| "(void)slots;".to_owned()));
        *text += &function(&format!("EXPORT void c{number}(void *target, Slot *slots)"), &call);
    }
    let methods =
        (!cpp.is_empty()).then(|| ("methods.cpp".into(), format!("{common}extern \"C\" Slot slots[];\n{cpp}")));
    [("functions.c".into(), c)].into_iter().chain(methods).collect()
}

impl Compiler {
    /// The [`sources`] for those of the signatures for which its code is evidence.
    pub fn recorder_sources(&self, signatures: &[(u64, Signature)]) -> Sources {
        let taken: Vec<_> = signatures.iter().filter(|(_, it)| self.is_evidence_for(it)).cloned().collect();
        sources(self.toolchain, &taken)
    }

    /// Builds [`Self::recorder_sources`] into `folder/library`.
    pub fn build_recorders(
        &self,
        folder: &Path,
        library: &str,
        signatures: &[(u64, Signature)],
        level: u32,
    ) -> Result<(), Error> {
        self.build_library(folder, library, &self.recorder_sources(signatures), level)
    }
}

//! Finds an export, even one whose decoration contradicts the declaration.

use callconv_abi::{Check, Convention, Fault, Scalar, Signature};
use callconv_thunk::{Address, Library, LookupError};

use crate::call::Prepared;

/// The most words of arguments for which a decorated name is tried.
const MOST_WORDS: usize = 64;

pub(super) struct Export {
    pub name: String,
    pub address: Address,
    /// What its decoration says against the declaration.
    pub contradiction: Option<Fault>,
}

impl Export {
    pub fn at(name: &str, address: Address) -> Self {
        Self { name: name.to_owned(), address, contradiction: None }
    }
}

/// `name` may be `#` and an ordinal.
pub(super) fn find(library: &Library, name: &str, call: &Prepared) -> Result<Export, LookupError> {
    if let Some(ordinal) = name.strip_prefix('#').and_then(|digits| digits.parse().ok()) {
        return library.ordinal(ordinal).map(|address| Export::at(name, address));
    }
    let (declared, dialect) = (&call.prototype.signature, call.dialect);
    let exported_as = |signature: &Signature| {
        let names = signature.export_names(name, dialect);
        names.iter().find_map(|name| Some(Export::at(name, library.export(name).ok()?)))
    };
    if let Some(export) = exported_as(declared) {
        return Ok(export);
    }
    let in_other_conventions = Convention::all_in(dialect).map(|convention| declared.with_convention(convention));
    let with_other_arguments = (0..=MOST_WORDS).flat_map(|words| {
        let with = move |convention| Signature::new(convention, None, vec![Scalar::I32; words]);
        [Convention::Stdcall, Convention::Fastcall].map(with)
    });
    let mut candidates = in_other_conventions.chain(with_other_arguments);
    let found = candidates.find_map(|signature| Some((exported_as(&signature)?, signature)));
    let (mut export, actual) = found.ok_or_else(|| LookupError::Missing(vec![name.to_owned()]))?;
    if actual.place(dialect) != declared.place(dialect) {
        let (convention, bytes) = (actual.effective_convention(), actual.decoration_bytes(dialect));
        export.contradiction = Some(Fault::new(
            Check::Lookup,
            format!("it is exported as {}", declared.export_name(name, dialect)),
            format!("it is exported as {}, which means {convention} with {bytes} bytes of arguments", export.name),
        ));
    }
    Ok(export)
}

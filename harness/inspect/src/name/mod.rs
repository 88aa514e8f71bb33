//! What an export's name says about it.

mod microsoft;
mod near;

use callconv_abi::{Convention, Signature};
pub use near::near_names;

use crate::{Candidates, Reading};

/// Demanglers recurse once for every few characters, so longer names are left as they are.
const MAX_MANGLED_LENGTH: usize = 1024;

#[derive(Default)]
pub(crate) struct NameFacts {
    pub reading: Reading,
    /// The N of `@N`. It counts register arguments and leaves out a hidden result pointer, so it is not the bytes popped.
    pub argument_bytes: Option<u16>,
    pub demangled: Option<String>,
    pub signature: Option<Signature>,
    pub is_data: bool,
}

pub(crate) fn read(name: &str) -> NameFacts {
    if name.starts_with('?') {
        // The demangler panics on some malformed names, such as those with an enormous number.
        return std::panic::catch_unwind(|| microsoft::read(name)).ok().flatten().unwrap_or_default();
    }
    let (stem, decoration) = undecorate(name);
    NameFacts {
        reading: Reading { convention: decoration.map(|(convention, _)| Candidates::One(convention)), popped: None },
        argument_bytes: decoration.map(|(_, bytes)| bytes),
        demangled: demangle_itanium(stem),
        // Virtual tables, their tables, type records and type names.
        is_data: ["_ZTV", "_ZTT", "_ZTI", "_ZTS"].iter().any(|prefix| stem.starts_with(prefix)),
        signature: None,
    }
}

/// The function's name as its source spells it, without decoration, scope or parameters.
pub(crate) fn plain(name: &str) -> String {
    if let Some(mangled) = name.strip_prefix('?') {
        return mangled.split('@').next().unwrap_or_default().into();
    }
    let (stem, decoration) = undecorate(name);
    if let Some(demangled) = demangle_itanium(stem) {
        let qualified = demangled.split(['(', '<']).next().unwrap_or_default();
        return qualified.rsplit([':', ' ']).next().unwrap_or_default().into();
    }
    match decoration {
        Some((Convention::Stdcall, _)) => stem.strip_prefix('_').unwrap_or(stem).into(),
        _ => stem.into(),
    }
}

/// The name, or `#` and the ordinal.
pub(crate) fn label(name: Option<&str>, ordinal: u16) -> String {
    name.map_or_else(|| format!("#{ordinal}"), str::to_owned)
}

/// Splits `_f@8`, `f@8`, `@f@8` and `f@@8`.
fn undecorate(name: &str) -> (&str, Option<(Convention, u16)>) {
    Convention::of_decorated_name(name)
        .map_or((name, None), |(stem, convention, bytes)| (stem, Some((convention, bytes))))
}

/// MinGW's C++ names, which give the parameters but not the convention.
fn demangle_itanium(name: &str) -> Option<String> {
    if !name.starts_with("_Z") || name.len() > MAX_MANGLED_LENGTH {
        return None;
    }
    let mut text = Capped(String::new());
    cpp_demangle::Symbol::new(name).ok()?.structured_demangle(&mut text, &Default::default()).ok()?;
    Some(text.0)
}

/// Back-references can make a short name stand for gigabytes of text.
struct Capped(String);

impl std::fmt::Write for Capped {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > 16 * MAX_MANGLED_LENGTH { Err(std::fmt::Error) } else { Ok(()) }
    }
}

//! An inspection as terminal text.

use std::fmt::{self, Display, Formatter};

use crate::{Candidates, Export, Inspection, Kind, MagicTable};

impl Display for Inspection {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: a {} DLL", self.path.display(), if self.magic { "Magic" } else { "standard" })?;
        if self.detailed {
            self.exports.iter().try_for_each(|export| write!(f, "\n\n{export}"))?;
        } else {
            write_table(f, &self.exports)?;
        }
        self.magic_table.iter().try_for_each(|table| write_magic_table(f, table))
    }
}

/// The verdict, the evidence and the declarations.
impl Display for Export {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} (ordinal {})", self.name.as_deref().unwrap_or("no name"), self.ordinal)?;
        if self.kind == Kind::Data {
            write_field(f, "kind", "data")?;
        } else {
            write_field(f, "convention", &convention(self))?;
            write_field(f, "pops", &self.popped.map_or("unknown".into(), |bytes| format!("{bytes} bytes")))?;
        }
        write_field(f, "evidence", &self.evidence.join("\n"))?;
        let Some(declarations) = &self.declarations else { return Ok(()) };
        let wrapper = "cannot make this call; it needs a wrapper DLL";
        write_field(f, "C", &declarations.c)?;
        write_field(f, "Rust", &declarations.rust)?;
        write_field(f, "P/Invoke", declarations.pinvoke.as_deref().unwrap_or(wrapper))?;
        write_field(f, "Magic", declarations.magic.as_deref().unwrap_or(wrapper))?;
        write_field(f, "note", declarations.note)
    }
}

fn write_field(f: &mut Formatter<'_>, label: &str, text: &str) -> fmt::Result {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    labels.zip(text.lines()).try_for_each(|(label, line)| write!(f, "\n  {label:<12}{line}"))
}

fn convention(export: &Export) -> String {
    match (export.kind, export.convention) {
        (Kind::Data, _) => "data".into(),
        (_, Some(candidates)) => candidates.to_string(),
        (_, None) => "unknown".into(),
    }
}

fn write_table(f: &mut Formatter<'_>, exports: &[Export]) -> fmt::Result {
    match exports.len() {
        0 => return write!(f, " with no exports"),
        1 => write!(f, " with 1 export")?,
        count => write!(f, " with {count} exports")?,
    }
    write!(f, "\n\nordinal  {:<20}  pops  name", "convention")?;
    for export in exports {
        let unknown = if export.kind == Kind::Data { "-" } else { "?" };
        let popped = export.popped.map_or(unknown.into(), |bytes| bytes.to_string());
        let name = export.name.as_deref().unwrap_or("(by ordinal alone)");
        write!(f, "\n{:>7}  {:<20}  {popped:>4}  {name}", export.ordinal, convention(export))?;
        if let Some(target) = &export.forwards_to {
            write!(f, " -> {target}")?;
        }
        if export.never_returns {
            write!(f, " (never returns)")?;
        }
    }
    writeln!(f)?;
    if exports.iter().any(|export| export.convention == Some(Candidates::CDECL_OR_STDCALL)) {
        write!(f, "\nWith no stack arguments, cdecl and stdcall are the same.")?;
    }
    write!(f, "\nName an export to see its evidence and its declarations.")
}

fn write_magic_table(f: &mut Formatter<'_>, table: &MagicTable) -> fmt::Result {
    if table.functions.is_empty() && table.unreadable.is_none() {
        return Ok(());
    }
    write!(f, "\n\nMagic function table")?;
    if let Some(module) = &table.module {
        write!(f, " of {module}")?;
    }
    let width = table.functions.iter().flat_map(|function| &function.name).map(String::len).max().unwrap_or(0);
    for function in &table.functions {
        let [name, attributes] = [&function.name, &function.attributes].map(|text| text.as_deref().unwrap_or("?"));
        let usage = function.call.clone().unwrap_or_else(|| format!("faulty: {}", function.problems.join("; ")));
        write!(f, "\n  {name:<width$}  {attributes:<8}  {usage}")?;
    }
    table.unreadable.iter().try_for_each(|reason| write!(f, "\n  not shown: {reason}"))
}

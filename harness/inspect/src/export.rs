//! The verdict on one export, from its name and its code.

use serde::Serialize;

use crate::code::{Analyser, Folder, Outcome, Place, Registers, Route, Summary};
use crate::declare::{self, Declarations, Subject};
use crate::file::{ExportEntry, ExportTarget};
use crate::name::{self, NameFacts};
use crate::{Candidates, Convention, Reading};

/// What an export is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Code in this DLL.
    Function,
    /// A variable or a table, which must not be called.
    Data,
    /// A reference to an export of another DLL.
    Forwarder,
}

/// One export and all that the file tells about it.
#[derive(Debug, Clone, Serialize)]
pub struct Export {
    /// None for an export by ordinal alone.
    pub name: Option<String>,
    /// The C++ declaration that a mangled name stands for.
    pub demangled: Option<String>,
    /// Its number in the export table.
    pub ordinal: u16,
    /// Function, data or forwarder.
    pub kind: Kind,
    /// A forwarder's target, as `dll!name`.
    pub forwards_to: Option<String>,
    /// None where it is unknown.
    pub convention: Option<Candidates>,
    /// The bytes that it pops besides its return address; None where that is unknown.
    pub popped: Option<u16>,
    /// True if every path ends in a trap, an endless loop or a call that never returns.
    pub never_returns: bool,
    /// What the name says by itself.
    pub from_name: Reading,
    /// What the code says by itself.
    pub from_code: Reading,
    /// The reasons for the verdict, a sentence each.
    pub evidence: Vec<String>,
    /// How to declare it; None for data, and where too little is known.
    pub declarations: Option<Declarations>,
}

impl Export {
    /// The name, or `#` and the ordinal.
    pub fn label(&self) -> String {
        name::label(self.name.as_deref(), self.ordinal)
    }
}

pub(crate) fn examine(analyser: &mut Analyser, entry: &ExportEntry) -> Export {
    let facts = entry.name.as_deref().map(name::read).unwrap_or_default();
    let mut export = Export {
        name: entry.name.clone(),
        demangled: facts.demangled.clone(),
        ordinal: entry.ordinal,
        kind: Kind::Function,
        forwards_to: None,
        convention: None,
        popped: None,
        never_returns: false,
        from_name: facts.reading,
        from_code: Reading::default(),
        evidence: Vec::from_iter(name_evidence(&facts)),
        declarations: None,
    };
    let place = match &entry.target {
        ExportTarget::Address(address) => Some(Place::in_inspected_dll(*address)),
        ExportTarget::Forwarder(link) => {
            let place = analyser.folder.resolve(link);
            let absence = if place.is_some() { "" } else { ", which is not in this folder" };
            export.evidence.push(format!("forwards to {link}{absence}"));
            (export.kind, export.forwards_to) = (Kind::Forwarder, Some(link.to_string()));
            place
        }
    };
    if let Some(reason) = data_evidence(&analyser.folder, place, &facts) {
        export.evidence.push(reason.into());
        if export.kind == Kind::Function {
            export.kind = Kind::Data;
        }
        return export;
    }
    let summary = place.and_then(|place| analyser.summary(place));
    if let Some(summary) = &summary {
        export.from_code = read_code(summary);
        export.never_returns = matches!(summary.outcome, Outcome::NeverReturns);
        export.evidence.extend(code_evidence(&analyser.folder, summary));
    }
    combine(&mut export, &facts);
    let dll = analyser.folder.inspected_dll();
    let read_bytes = summary.map_or(0, |summary| summary.argument_bytes);
    let (name, reading) = (entry.name.as_deref(), Reading { convention: export.convention, popped: export.popped });
    export.declarations = declare::declarations(&Subject {
        dll: &dll.name,
        name,
        ordinal: entry.ordinal,
        reading,
        facts: &facts,
        read_bytes,
    });
    export
}

fn data_evidence(folder: &Folder, place: Option<Place>, facts: &NameFacts) -> Option<&'static str> {
    if facts.is_data {
        return Some("the name is that of a variable or a table");
    }
    let (module, address) = place.map(|place| (folder.module(place), place.address))?;
    if !module.image.is_executable(address) {
        return Some("it lies outside the executable sections");
    }
    module.holds_pointer(address).then_some("it starts with a pointer, not with an instruction")
}

pub(crate) fn read_code(summary: &Summary) -> Reading {
    let Outcome::Returns(exit) = summary.outcome else { return Reading::default() };
    let convention = if summary.reads.intersects(Registers::EAX | Registers::XMM0) {
        None
    } else if summary.reads.contains(Registers::EDX) {
        Some(Candidates::One(Convention::Fastcall))
    } else if summary.may_read.intersects(Registers::ECX | Registers::EDX) {
        None
    } else if summary.reads.contains(Registers::ECX) {
        Some(Candidates::THISCALL_OR_FASTCALL)
    } else if exit.popped > 0 {
        Some(Candidates::One(Convention::Stdcall))
    } else if summary.argument_bytes > 0 {
        Some(Candidates::One(Convention::Cdecl))
    } else {
        Some(Candidates::CDECL_OR_STDCALL)
    };
    Reading { convention, popped: Some(exit.popped) }
}

/// The code is what runs, so it gives the bytes popped. The name gives the convention, as it also knows of
/// arguments that the code ignores, unless the code belies it.
fn combine(export: &mut Export, facts: &NameFacts) {
    let (name, code) = (export.from_name, export.from_code);
    export.popped = code.popped.or(name.popped);
    let belied = code.popped.is_some_and(|popped| match (name.popped, name.convention, facts.argument_bytes) {
        (Some(promised), ..) => popped != promised,
        (_, Some(Candidates::One(Convention::Stdcall)), Some(bytes)) => {
            !matches!(popped.checked_sub(bytes), Some(0 | 4))
        }
        _ => false,
    });
    export.convention = if belied { code.convention } else { name.convention.or(code.convention) };
    if belied {
        export.evidence.push("the name and the code disagree, and the code is what runs".into());
    } else if export.has_hidden_pointer(facts) {
        export.evidence.push("it pops 4 bytes more than the name counts: a hidden pointer to a struct result".into());
    }
}

impl Export {
    fn has_hidden_pointer(&self, facts: &NameFacts) -> bool {
        let surplus = self.popped.zip(facts.argument_bytes).and_then(|(popped, named)| popped.checked_sub(named));
        self.convention == Some(Candidates::One(Convention::Stdcall)) && surplus == Some(4)
    }
}

fn name_evidence(facts: &NameFacts) -> Option<String> {
    match (facts.reading.convention, facts.argument_bytes, &facts.demangled) {
        (Some(convention), Some(bytes), _) => {
            Some(format!("the name is decorated as {convention} with {bytes} bytes of arguments"))
        }
        (_, _, Some(demangled)) => Some(format!("the name stands for `{demangled}`")),
        _ => None,
    }
}

fn code_evidence(folder: &Folder, summary: &Summary) -> Vec<String> {
    let mut evidence: Vec<String> = summary.routes.iter().map(route_evidence).collect();
    let at = |place| folder.describe(place);
    evidence.push(match &summary.outcome {
        Outcome::Returns(exit) if exit.balanced => {
            format!("pops {} bytes at {}, with the stack balanced", exit.popped, at(exit.place))
        }
        Outcome::Returns(exit) => format!("pops {} bytes at {}", exit.popped, at(exit.place)),
        Outcome::NeverReturns => "never returns".into(),
        Outcome::Conflict(a, b) => {
            format!("pops {} bytes at {}, but {} at {}", a.popped, at(a.place), b.popped, at(b.place))
        }
        Outcome::Lost(place, reason) => format!("no return found: at {} {reason}", at(*place)),
        Outcome::Leaves(link) => format!("jumps to {link}, which is not in this folder"),
    });
    if !summary.reads.is_empty() {
        evidence.push(format!("reads the caller's {}", summary.reads.names()));
    }
    if !summary.may_read.is_empty() {
        evidence.push(format!("pushes the caller's {}, as an argument or as padding", summary.may_read.names()));
    }
    let reading = read_code(summary);
    if reading.popped.is_some() && (summary.reads | summary.may_read).is_empty() {
        evidence.push("reads neither ECX nor EDX before writing it".into());
    }
    if summary.argument_bytes > 0 {
        evidence.push(format!("reads {} bytes of stack arguments", summary.argument_bytes));
    } else if reading.convention == Some(Candidates::CDECL_OR_STDCALL) {
        evidence.push("no stack argument is seen; with none, cdecl and stdcall are the same".into());
    }
    evidence
}

fn route_evidence(route: &Route) -> String {
    match route {
        Route::Import(link) => format!("jumps to {link}"),
        Route::NamedImport(link) => format!("jumps to {link}, whose name gives the bytes popped"),
        Route::JumpTable => "jumps through a table".into(),
        Route::Pointer => "jumps through a pointer, followed to its initial value".into(),
        Route::CallWithoutReturn => "has a path that ends in a call that never returns".into(),
    }
}

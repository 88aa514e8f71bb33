//! The words around a type that are not the type: conventions, attributes, annotations and pragmas.

use super::{ParseError, Parser, Position, Result};
use crate::{Answer, Convention, Platform};

/// Conventions that the model lacks, other than `__clrcall`.
const FOREIGN_CONVENTIONS: [&str; 10] = [
    "sseregparm",
    "regcall",
    "fortran",
    "syscall",
    "swiftcall",
    "swiftasynccall",
    "interrupt",
    "preserve_most",
    "preserve_all",
    "preserve_none",
];

/// Attributes that make a type into one that the model lacks.
const TYPE_CHANGERS: [&str; 9] = [
    "ext_vector_type",
    "mode",
    "transparent_union",
    "gcc_struct",
    "ms_struct",
    "scalar_storage_order",
    "trivial_abi",
    "no_unique_address",
    "empty_bases",
];

/// Attributes that move nothing in a call, and the namespaces of attributes. Any other that is not known gets a note.
const HARMLESS: &str = "access alias alloc_align alloc_size allocator always_inline annotate artificial assume_aligned \
    clang cleanup cold const constructor deprecated destructor dllexport dllimport error externally_visible fallthrough \
    flatten force_align_arg_pointer format format_arg gnu gnu_inline hot leaf malloc may_alias maybe_unused \
    min_vector_width ms_hook_prologue msvc naked no_instrument_function noalias noclone nodebug nodiscard noinline noipa \
    nonnull nonstring noreturn nothrow novtable optimize pure restrict returns_nonnull returns_twice safebuffers section \
    selectany sentinel shared thread unavailable unused used uuid visibility warn_unused_result warning weak";

const QUALIFIERS: [&str; 5] = ["const", "volatile", "restrict", "__restrict", "__restrict__"];

/// The first words of Microsoft's older annotations, such as `__out_ecount(n)`.
const OLD_ANNOTATIONS: [&str; 10] =
    ["in", "out", "inout", "deref", "drv", "reserved", "success", "checkReturn", "nullterminated", "RPC"];

/// The largest alignment that a Windows object file can hold.
const MAX_ALIGN: u32 = 8192;

/// What the attributes in one place ask for.
#[derive(Clone, Default)]
pub(super) struct Attributes {
    /// A convention, or why the one named cannot be placed.
    pub convention: Option<std::result::Result<Convention, ParseError>>,
    pub align: Option<u32>,
    /// Whether `align` is Microsoft's, which reaches a record from before its keyword.
    pub is_declspec: bool,
    pub packed: bool,
    /// The size of the vector that it makes of a number.
    pub vector_size: Option<u32>,
    pub abi: AbiAttributes,
    /// Why the type that these belong to cannot be placed.
    pub refusal: Option<String>,
}

/// GCC's attributes that give a function some of the other platform's rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct AbiAttributes {
    /// From `ms_abi` or `sysv_abi`.
    pub platform: Option<Platform>,
    /// From `callee_pop_aggregate_return`.
    pub pops_hidden_pointer: Option<bool>,
}

impl Attributes {
    /// `name` is an attribute with any number that it takes, such as `regparm(3)`. Gives whether it is a convention.
    fn name_convention(&mut self, name: &str, at: Position) -> bool {
        let refuse = |message: String| Err(at.error(message));
        let named = match (convention_named(name), &self.convention) {
            (Some(new), Some(Ok(old))) => combine(*old, new, at),
            (Some(_), Some(Err(_))) => return true,
            (Some(convention), _) => Ok(convention),
            _ if name == "clrcall" => refuse("__clrcall is managed-only: native code cannot call it".to_owned()),
            _ if FOREIGN_CONVENTIONS.contains(&name) || name.starts_with("regparm(") && name != "regparm(0)" => {
                let known = Convention::ALL.map(Convention::name).join(", ");
                refuse(format!("{name} is not a convention that the model can place: it has {known}"))
            }
            _ => return false,
        };
        self.convention = Some(named);
        true
    }
}

/// The convention of a function that names both.
pub(super) fn combine(old: Convention, new: Convention, at: Position) -> Result<Convention> {
    old.combined_with(new).ok_or_else(|| at.error(format!("this is declared both {old} and {new}")))
}

fn convention_named(name: &str) -> Option<Convention> {
    Convention::with_attributes(&[name])
}

pub(super) fn is_convention(word: &str) -> bool {
    let name = word.trim_start_matches('_');
    name != word && (convention_named(name).is_some() || ["clrcall", "regcall", "fortran", "syscall"].contains(&name))
}

/// Whether `word` is in Microsoft's source annotation language, as `_In_` and `__out_opt` are.
fn is_annotation(word: &str) -> bool {
    match word.as_bytes() {
        [b'_', b'_', ..] => word[2..].split('_').next().is_some_and(|first| OLD_ANNOTATIONS.contains(&first)),
        [b'_', b'A'..=b'Z', rest @ .., b'_'] => rest.iter().any(u8::is_ascii_lowercase),
        _ => false,
    }
}

impl Parser<'_, '_> {
    /// Takes any qualifiers, conventions, attributes and annotations.
    pub(super) fn decorations(&mut self, found: &mut Attributes) -> Result<()> {
        loop {
            self.attributes(found)?;
            let word = self.peek();
            if QUALIFIERS.contains(&word) {
                self.take();
            } else if is_convention(word) {
                let name = self.in_this_dialect(word.trim_matches('_'));
                found.name_convention(name, self.take().at);
            } else if word == "__ptr64" {
                return Err(self.error("__ptr64 cannot be placed: write `unsigned long long` for the pointer"));
            } else if is_annotation(word) && self.find_type(word).is_none() {
                self.unspelled(Self::skip_call)?;
            } else {
                return Ok(());
            }
        }
    }

    /// Where there is no pascal convention, Windows' headers make `__pascal` stdcall.
    fn in_this_dialect<'n>(&mut self, convention: &'n str) -> &'n str {
        if convention != Convention::Pascal.name() || Convention::Pascal.is_in(self.dialect) {
            return convention;
        }
        let note = "__pascal is taken for stdcall, as Windows' headers define it. For Borland's convention of that name, \
            which pushes from left to right, use the fpc dialect.";
        self.assumptions.insert(note.to_owned());
        Convention::Stdcall.name()
    }

    /// Skips a word and its arguments, if it has any.
    pub(super) fn skip_call(&mut self) -> Result<()> {
        self.take();
        if self.peek() == "(" { self.skip_group() } else { Ok(()) }
    }

    pub(super) fn attributes(&mut self, found: &mut Attributes) -> Result<()> {
        while self.unspelled(|parser| parser.attribute_group(found))? {}
        Ok(())
    }

    fn attribute_group(&mut self, found: &mut Attributes) -> Result<bool> {
        let (opening, closing): (&[&str], &[&str]) = match (self.peek(), self.ahead(1)) {
            ("__attribute__" | "__attribute", _) => (&["(", "("], &[")", ")"]),
            ("__declspec" | "_declspec", _) => (&["("], &[")"]),
            ("[", "[") => (&["["], &["]", "]"]),
            ("alignas" | "_Alignas", _) => return self.attribute(found).map(|()| true),
            ("__pragma", _) => return self.pragma().map(|()| true),
            _ => return Ok(false),
        };
        self.take();
        opening.iter().try_for_each(|bracket| self.expect(bracket))?;
        while self.token().is_word() {
            self.attribute(found)?;
            let _ = self.eat(",") || self.eat("::");
        }
        closing.iter().try_for_each(|bracket| self.expect(bracket)).map(|()| true)
    }

    fn attribute(&mut self, found: &mut Attributes) -> Result<()> {
        let name = self.peek().trim_matches('_');
        let at = self.token().at;
        match name {
            "regparm" | "vector_size" | "callee_pop_aggregate_return" => {
                self.take();
                self.expect("(")?;
                match (name, self.count()?) {
                    ("regparm", count) => _ = found.name_convention(&format!("regparm({count})"), at),
                    ("vector_size", bytes) => found.vector_size = Some(bytes),
                    (_, pops) => found.abi.pops_hidden_pointer = Some(pops != 0),
                }
                return self.expect(")");
            }
            "align" | "aligned" | "alignas" | "Alignas" => return self.alignment_attribute(name, found),
            "ms_abi" => found.abi.platform = Some(Platform::Windows),
            "sysv_abi" => found.abi.platform = Some(Platform::Linux),
            "packed" => found.packed = true,
            "ms_struct" if self.dialect.follows(Answer::BitfieldsTakeUnits) => {}
            _ if TYPE_CHANGERS.contains(&name) => {
                found.refusal = Some(format!("the model cannot place a type with the attribute `{name}`"));
            }
            _ if found.name_convention(name, at) || HARMLESS.split_whitespace().any(|known| known == name) => {}
            _ => {
                _ = self
                    .assumptions
                    .insert(format!("The attribute `{name}` is not known, and is taken to move nothing."))
            }
        }
        self.skip_call()
    }

    fn alignment_attribute(&mut self, name: &str, found: &mut Attributes) -> Result<()> {
        self.take();
        // With no number, GCC takes the most that any type needs.
        let mut align = 16;
        if self.eat("(") {
            align = if self.starts_type(self.peek()) { self.measure(true)? } else { self.alignment()? };
            self.expect(")")?;
        }
        found.align = found.align.max(Some(align));
        found.is_declspec = name == "align";
        Ok(())
    }

    fn alignment(&mut self) -> Result<u32> {
        let (at, align) = (self.token().at, self.count()?);
        if align.is_power_of_two() && align <= MAX_ALIGN {
            return Ok(align);
        }
        Err(at.error(format!("an alignment must be a power of two up to {MAX_ALIGN}, and {align} is not")))
    }

    pub(super) fn pragma(&mut self) -> Result<()> {
        if self.ahead(2) != "pack" {
            return self.skip_call();
        }
        ["__pragma", "(", "pack", "("].iter().try_for_each(|text| self.expect(text))?;
        let (mut words, mut pack) = (Vec::new(), None);
        while self.peek() != ")" {
            match self.eat_word() {
                Some(word) => words.push(word.text),
                None => pack = Some(self.alignment()?),
            }
            if !self.eat(",") {
                break;
            }
        }
        let label = words.get(1).copied();
        match words.first().copied() {
            None => self.pack = None,
            Some("push") => self.pushed_packs.push((label, self.pack)),
            Some("pop") => {
                while let Some((pushed_label, pushed)) = self.pushed_packs.pop() {
                    self.pack = pushed;
                    if label.is_none() || label == pushed_label {
                        break;
                    }
                }
            }
            Some("show") => {}
            Some(other) => return Err(self.error(format!("the packing `{other}` is not known: #define it"))),
        }
        self.pack = pack.or(self.pack);
        self.expect(")").and_then(|()| self.expect(")"))
    }
}

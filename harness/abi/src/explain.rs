//! Says where everything goes in a call, in words and as a picture.

use std::fmt;

use crate::{
    Convention, Dialect, Location, Placement, Prototype, Record, Return, Rule, Scalar, Signature, Slot, Topic,
};

/// Where everything goes in one call. Its `Display` draws the registers and the stack at entry.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Explanation {
    /// The function's name.
    pub name: String,
    /// Its declaration, on one line.
    pub declaration: String,
    /// Whose rules were applied.
    pub dialect: Dialect,
    /// The convention in effect, which is cdecl for any variadic function.
    pub convention: Convention,
    /// The arguments, `this` first.
    pub arguments: Vec<ExplainedValue>,
    /// The result.
    pub result: ExplainedValue,
    /// The pointer through which the result comes back, if it does.
    pub hidden_pointer: Option<ExplainedValue>,
    /// The bytes of stack that the arguments take.
    pub stack_bytes: u32,
    /// The bytes that the callee pops.
    pub popped: u32,
    /// The symbol in an object file. A class member has a mangled one, which is not given.
    pub symbol: Option<String>,
    /// The name that the dialect's linker exports when there is no .def file.
    pub export_name: Option<String>,
    /// The rules that apply, but those that apply to every call.
    pub rules: Vec<Rule>,
    /// What else to know, in sentences.
    pub notes: Vec<String>,
}

/// An argument or result, and its place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ExplainedValue {
    /// Its name, if it has one.
    pub name: Option<String>,
    /// Its type as written.
    #[cfg_attr(feature = "serde", serde(rename = "type"))]
    pub spelling: String,
    /// The size of the value, after any promotion.
    pub size: u32,
    /// Where it is at entry, such as `ECX` or `[esp+4]`. A result's is where it is on return.
    pub location: String,
    #[cfg_attr(feature = "serde", serde(skip))]
    place: Option<Location>,
    #[cfg_attr(feature = "serde", serde(skip))]
    caption: String,
}

/// Explains a call to `prototype`.
///
/// ```
/// use callconv_abi::{Dialect, explain, parse};
///
/// let explanation = explain(&parse("int __fastcall f(int a, double b, int c)")?, Dialect::Msvc);
/// assert_eq!(explanation.arguments[2].location, "EDX");
/// assert_eq!(explanation.symbol.as_deref(), Some("@f@16"));
/// assert!(explanation.to_string().contains("the callee pops 8 bytes"));
/// # Ok::<(), callconv_abi::ParseError>(())
/// ```
pub fn explain(prototype: &Prototype, dialect: Dialect) -> Explanation {
    let signature = &prototype.signature;
    let placement = prototype.place(dialect);
    let argument = |(index, place): (usize, &Location)| {
        let parameter = &prototype.parameters[index];
        let mut caption = parameter.declaration();
        if parameter.name.is_none() {
            caption += &format!(" ({})", label(prototype, index));
        }
        if let Some(promoted) = signature.promotion(index) {
            caption += &format!(", promoted to {}", promoted.c_name());
        }
        ExplainedValue {
            name: parameter.name.clone(),
            spelling: parameter.spelling.clone(),
            size: signature.passed_type(index).size(dialect),
            location: place.to_string(),
            place: Some(*place),
            caption: match place {
                Location::Pointer(_) if signature.convention.row().is_borlands => format!("pointer to {caption}"),
                Location::Pointer(_) => format!("pointer to a copy of {caption}"),
                _ => caption,
            },
        }
    };
    let status = if placement.has_hresult { "; EAX holds an HRESULT" } else { "" };
    let result = ExplainedValue {
        name: None,
        spelling: prototype.result.spelling.clone(),
        size: signature.result.as_ref().map_or(0, |ty| ty.size(dialect)),
        location: placement.result.to_string(),
        place: None,
        caption: match placement.result {
            Return::Void => format!("none{status}"),
            Return::Memory(_) if dialect.has(Rule::ResultPointerInEax) => {
                format!("{}, {}, which comes back in EAX", prototype.result.spelling, placement.result)
            }
            Return::Memory(_) => format!("{}, {}{status}", prototype.result.spelling, placement.result),
            registers => format!("{}, in {registers}", prototype.result.spelling),
        },
    };
    let hidden_pointer = match placement.result {
        Return::Memory(slot) => Some(ExplainedValue {
            name: None,
            spelling: prototype.result.declare("*"),
            size: Scalar::Pointer.size(dialect),
            location: slot.to_string(),
            place: Some(Location::Value(slot)),
            caption: "hidden pointer to the result".to_owned(),
        }),
        _ => None,
    };
    let is_free = prototype.class.is_none();
    let name_rules = Some(signature.name_rules(dialect)).filter(|_| is_free).unwrap_or_default();
    let rules = (signature.rules(dialect) | name_rules).iter().filter(|rule| rule.topic() != Topic::State).collect();
    Explanation {
        name: prototype.name.clone(),
        declaration: prototype.declaration(signature.convention),
        dialect,
        convention: signature.effective_convention(),
        arguments: placement.arguments.iter().enumerate().map(argument).collect(),
        result,
        hidden_pointer,
        stack_bytes: placement.stack_bytes,
        popped: placement.popped,
        symbol: is_free.then(|| signature.symbol(&prototype.name, dialect)),
        export_name: is_free.then(|| signature.export_name(&prototype.name, dialect)),
        rules,
        notes: notes(prototype, dialect, &placement),
    }
}

fn label(prototype: &Prototype, index: usize) -> String {
    let position = index + usize::from(!prototype.signature.method);
    prototype.parameters[index].name.clone().unwrap_or_else(|| format!("argument {position}"))
}

fn notes(prototype: &Prototype, dialect: Dialect, placement: &Placement) -> Vec<String> {
    let signature @ Signature { convention, fixed, method, .. } = &prototype.signature;
    let mut notes = prototype.assumptions.clone();
    if fixed.is_some() && *convention != Convention::Cdecl {
        notes.push(format!("A variadic function is cdecl, not {convention}: only the caller knows how much to pop."));
    } else if fixed.is_none() && !method && !prototype.convention_is_written {
        notes.extend(dialect.platform().row().note_on_the_default.map(str::to_owned));
    }
    if *fixed == Some(signature.arguments.len()) {
        notes.push("To place the further arguments too, write `... /* passing: int a, double b */`.".to_owned());
    }
    if placement.stack_align > 4 {
        notes.push(format!("[esp+4] must be aligned to {} bytes.", placement.stack_align));
    }
    if let Some(reason) = signature.unpromised(dialect) {
        notes.push(format!("This placement is a guess, because {reason}."));
    }
    for rule in signature.rules(dialect).iter().filter(|rule| rule.is_disputed(dialect)) {
        let source = rule.ruling(dialect).map_or("", |ruling| ruling.source);
        notes.push(format!("The rule {rule} is what clang does, and is disputed: {source}."));
    }
    if dialect.has(Rule::ArgumentEmptyClass) && signature.types().any(|ty| ty.holds_record(Record::is_empty)) {
        notes.push("An empty struct is taken as C++ has it, with a size of 1. GCC's C gives it none.".to_owned());
    }
    let others = Dialect::of_c_on(dialect.platform()).filter(|other| *other != dialect && dialect.is_c());
    notes.extend(others.filter_map(|other| difference_in(other, prototype, dialect, placement)));
    notes
}

/// What the `other` dialect does differently, if anything.
fn difference_in(other: Dialect, prototype: &Prototype, dialect: Dialect, here: &Placement) -> Option<String> {
    let signature = &prototype.signature;
    if let Some(reason) = signature.unpromised(other) {
        let is_news = signature.unpromised(dialect).is_none();
        return is_news.then(|| format!("The {other} dialect promises nothing here: {reason}."));
    }
    let there = prototype.place(other);
    let moved = there.arguments.iter().enumerate().filter(|(index, place)| here.arguments[*index] != **place);
    let mut changes: Vec<String> = moved.map(|(index, place)| format!("{} {place}", label(prototype, index))).collect();
    if there.result != here.result {
        changes.push(format!("the result {}", there.result));
    }
    if there.popped != here.popped {
        changes.push(format!("the callee pops {} bytes", there.popped));
    }
    if changes.is_empty() && signature.unpromised(dialect).is_none() && !signature.is_alike_in(dialect, other) {
        changes.push("a type has another size or layout".to_owned());
    }
    (!changes.is_empty()).then(|| format!("The {other} dialect differs: {}.", changes.join(", ")))
}

impl Explanation {
    /// The rows of the picture, registers and then stack: a place, and what is in it.
    fn rows(&self) -> [Vec<(String, String)>; 2] {
        let mut registers = Vec::new();
        let mut stack = Vec::new();
        for value in self.hidden_pointer.iter().chain(&self.arguments) {
            match value.place {
                Some(Location::Value(Slot::Stack(offset))) => stack.push((offset, value.size, &value.caption)),
                Some(Location::Pointer(Slot::Stack(offset))) => stack.push((offset, 4, &value.caption)),
                Some(Location::Pointer(register)) => registers.push((register.to_string(), value.caption.clone())),
                _ => registers.push((value.location.clone(), value.caption.clone())),
            }
        }
        registers.sort();
        stack.sort();
        let mut rows = vec![("[esp]".to_owned(), "return address".to_owned())];
        let mut end = 0;
        for (offset, size, caption) in stack {
            if offset > end {
                rows.push((Slot::Stack(end).to_string(), format!("padding, {} bytes", offset - end)));
            }
            let taken = size.next_multiple_of(4);
            let extent = match size {
                4 => String::new(),
                _ if size == taken => format!(", {size} bytes"),
                _ => format!(", {size} of {taken} bytes"),
            };
            rows.push((Slot::Stack(offset).to_string(), format!("{caption}{extent}")));
            end = offset + taken;
        }
        rows.reverse();
        [registers, rows]
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}, {} dialect", self.declaration, self.convention, self.dialect)?;
        let [registers, stack] = self.rows();
        let widest = |(left, right): (usize, usize), (place, content): &(String, String)| {
            (left.max(place.len()), right.max(content.chars().count().min(100)))
        };
        let (left, right) = registers.iter().chain(&stack).fold((0, 0), widest);
        let rule = format!("  {:left$} +{}+", "", "-".repeat(right + 2));
        for (title, rows) in [("Registers", &registers), ("Stack", &stack)].iter().filter(|(_, rows)| !rows.is_empty())
        {
            writeln!(f, "\n{title} at entry\n{rule}")?;
            for (place, content) in *rows {
                writeln!(f, "  {place:>left$} | {content:right$} |\n{rule}")?;
            }
        }
        writeln!(f, "\nResult   {}", self.result.caption)?;
        match (self.popped, self.stack_bytes) {
            (0, 0) => write!(f, "Cleanup  there is nothing to pop (ret)")?,
            (0, bytes) => write!(f, "Cleanup  the caller pops {bytes} bytes (ret, then add esp, {bytes})")?,
            (popped, bytes) if popped < bytes => {
                let rest = bytes - popped;
                write!(
                    f,
                    "Cleanup  the callee pops {popped} bytes, and the caller {rest} (ret {popped}, then add esp, {rest})"
                )?
            }
            (bytes, _) => write!(f, "Cleanup  the callee pops {bytes} bytes (ret {bytes})")?,
        }
        match self.symbol.as_ref().zip(self.export_name.as_ref()) {
            Some((symbol, export)) => write!(f, "\nSymbol   {symbol}\nExport   {export}")?,
            None => write!(f, "\nSymbol   mangled, as for any C++ class member")?,
        }
        let width = self.rules.iter().map(|rule| rule.name().len()).max().unwrap_or_default();
        for (position, rule) in self.rules.iter().enumerate() {
            let label = if position == 0 { "Rules" } else { "" };
            write!(f, "\n{label:8} {rule:width$}  {}", rule.requirement(self.dialect))?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\nNote     {note}"))
    }
}

//! A callee and a caller for one signature, in Rust that is plain enough for version 1.63.

use std::slice;

use callconv_abi::{Dialect, Extent, Member, Record, RecordKind, Scalar, Type, member_name};

use super::batch::{Batch, Outline, Value};
use super::fields::{Field, RESULT, Style, function, sized_name, slot_member};

pub(crate) fn scalar_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool => "bool".into(),
        Scalar::Pointer => "*mut u8".into(),
        _ => sized_name(scalar),
    }
}

/// The slots in the variable with this name. They are fields, since rustc takes longer over an index.
struct Slots(&'static str);

impl Style for Slots {
    fn source(&self, field: &Field) -> String {
        format!("{}.s{}.{}", self.0, field.number, field.member())
    }

    fn sink(&self, field: &Field) -> String {
        format!("{} = {};", self.source(field), field.place)
    }
}

pub(super) fn recorders(batch: &Batch<'_>) -> String {
    let members: String =
        batch.scalars.iter().map(|it| format!("{}: {}, ", slot_member(*it), scalar_name(*it))).collect();
    let slots: String = (0..batch.slots).map(|number| format!("s{number}: Slot, ")).collect();
    let mut text = format!(
        "#![no_std]\n#[panic_handler]\nfn panic(_: &core::panic::PanicInfo) -> ! {{ loop {{}} }}\n{}\
         #[repr(C)] pub union Slot {{ bytes: [u8; 16], {members}}}\n\
         #[repr(C, align(16))] pub struct Slots {{ {slots}}}\n\
         #[no_mangle] pub static mut slots: Slots = unsafe {{ core::mem::transmute([0_u8; {}]) }};\n",
        include_str!("runtime.rs.in"),
        16 * batch.slots,
    );
    for outline in batch.outlines() {
        let (number, functions) = (outline.number, RustFunctions { outline, dialect: batch.dialect });
        text += &functions.definitions();
        text += &functions.callee(&format!("f{number}"), &format!("g{number}"), &Slots("slots"));
        if batch.has_callers {
            let head =
                format!("#[no_mangle] pub unsafe extern \"C\" fn c{number}({}, at: &mut Slots)", functions.target());
            text += &function(&head, &functions.call(&Slots("at")));
        }
    }
    text
}

/// The parts that a callee and a caller are made of.
pub(crate) struct RustFunctions<'a> {
    pub(crate) outline: Outline<'a>,
    pub(crate) dialect: Dialect,
}

impl RustFunctions<'_> {
    fn name(&self, ty: &Type) -> String {
        self.outline.name(ty, scalar_name)
    }

    pub(crate) fn definitions(&self) -> String {
        let define = |(tag, record): (String, &Record)| {
            let members = record.members().iter().enumerate().map(|(index, member)| match member.extent {
                Extent::Array(count) => format!("{}: [{}; {count}], ", member_name(index), self.name(&member.ty)),
                _ => format!("{}: {}, ", member_name(index), self.name(&member.ty)),
            });
            let pack = record.pack().map(|bytes| format!(", packed({bytes})")).unwrap_or_default();
            let align = record.align().map(|bytes| format!(", align({bytes})")).unwrap_or_default();
            let copy = if self.is_in_a_union(record) { "#[derive(Clone, Copy)] " } else { "" };
            let (keyword, members) = (record.kind().keyword(), members.collect::<String>());
            format!("#[repr(C{pack}{align})] {copy}pub {keyword} {tag} {{ {members}}}\n")
        };
        self.outline.records().map(define).collect()
    }

    /// Only such a record must be `Copy`, and deriving that is slow.
    fn is_in_a_union(&self, record: &Record) -> bool {
        let holds_it = |member: &Member| member.ty.holds_record(|inner| inner == record);
        self.outline
            .records()
            .any(|(_, outer)| outer.kind() == RecordKind::Union && outer.members().iter().any(holds_it))
    }

    fn head(&self, name: &str) -> String {
        let Outline { signature, arguments, result, .. } = &self.outline;
        let parameters: Vec<String> = arguments.iter().map(|it| format!("{}: {}", it.name, self.name(it.ty))).collect();
        let result = result.as_ref().map(|it| format!(" -> {}", self.name(it.ty))).unwrap_or_default();
        format!("unsafe extern \"{}\" fn {name}({}){result}", signature.convention, parameters.join(", "))
    }

    /// The parameter through which a caller gets its callee.
    pub(crate) fn target(&self) -> String {
        format!("target: {}", self.head(""))
    }

    /// The callee, and a function that gives its address. If its symbol is wrong, its export leads nowhere.
    pub(crate) fn callee(&self, name: &str, getter: &str, style: &impl Style) -> String {
        let mut lines: Vec<String> = self.outline.argument_fields().map(|field| style.sink(field)).collect();
        lines.extend(self.outline.result.iter().map(|result| self.value(result, style)));
        let callee = function(&format!("#[no_mangle] pub {}", self.head(name)), &lines);
        format!("{callee}#[no_mangle] pub extern \"C\" fn {getter}() -> usize {{ {name} as usize }}\n")
    }

    /// The statements that call `target`, and hand over the result.
    pub(crate) fn call(&self, style: &impl Style) -> Vec<String> {
        let values: Vec<String> = self.outline.arguments.iter().map(|it| self.value(it, style)).collect();
        let call = format!("let {RESULT} = target({});", values.join(", "));
        [call].into_iter().chain(self.outline.result_fields().map(|field| style.sink(field))).collect()
    }

    fn value(&self, value: &Value<'_>, style: &impl Style) -> String {
        self.literal(value.ty, &mut value.fields.iter(), style)
    }

    /// An expression for a value that is made of the next of `fields`.
    fn literal(&self, ty: &Type, fields: &mut slice::Iter<'_, Field>, style: &impl Style) -> String {
        let Some(record) = ty.as_record() else { return fields.next().map(|it| style.source(it)).unwrap_or_default() };
        let (live, mut members) = (record.live_member(self.dialect), Vec::new());
        for (index, member) in
            record.members().iter().enumerate().filter(|(index, _)| live.is_none_or(|it| it == *index))
        {
            let elements: Vec<String> =
                (0..member.extent.count()).map(|_| self.literal(&member.ty, fields, style)).collect();
            members.push(match member.extent {
                Extent::Array(_) => format!("{}: [{}]", member_name(index), elements.join(", ")),
                _ => format!("{}: {}", member_name(index), elements.concat()),
            });
        }
        format!("{} {{ {} }}", self.name(ty), members.join(", "))
    }
}

//! Recorders in Zig, from version 0.14 on.

use callconv_abi::{Convention, Extent, Record, Scalar, Type, member_name};

use super::batch::{Batch, Outline};
use super::fields::{Field, RESULT, function, sized_name, slot_member};

fn scalar_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool => "bool".into(),
        Scalar::Pointer => "?*anyopaque".into(),
        Scalar::LongDouble => "c_longdouble".into(),
        Scalar::M128 => "@Vector(4, f32)".into(),
        _ => sized_name(scalar),
    }
}

pub(super) fn recorders(batch: &Batch<'_>) -> String {
    let members: String =
        batch.scalars.iter().map(|it| format!("{}: {}, ", slot_member(*it), scalar_name(*it))).collect();
    let mut text = format!(
        "const Slot = extern union {{ bytes: [16]u8, {members}}};\nexport var slots: [{}]Slot align(16) = undefined;\n",
        batch.slots
    );
    for outline in batch.outlines() {
        text.extend(outline.records().map(|(tag, record)| definition(&outline, &tag, record)));
        text += &callee(&outline);
        text.extend(batch.has_callers.then(|| caller(&outline)));
    }
    text
}

/// Zig has packing and alignment as those of the fields.
fn definition(outline: &Outline<'_>, tag: &str, record: &Record) -> String {
    let mut members = String::new();
    for (index, member) in record.members().iter().enumerate() {
        let element = outline.name(&member.ty, scalar_name);
        let natural = format!("@alignOf({element})");
        let packed = record.pack().map(|bytes| format!("@min({bytes}, {natural})"));
        let asked = record.align().filter(|_| index == 0);
        let align = asked.map(|bytes| format!("@max({bytes}, {})", packed.as_ref().unwrap_or(&natural))).or(packed);
        let array = if let Extent::Array(count) = member.extent { format!("[{count}]") } else { String::new() };
        let align = align.map(|align| format!(" align({align})")).unwrap_or_default();
        members += &format!("{}: {array}{element}{align}, ", member_name(index));
    }
    format!("const {tag} = extern {} {{ {members}}};\n", record.kind().keyword())
}

/// What follows the name in a function's head. Zig lets nothing shadow a name, and `f1` is a function's, so each
/// argument's starts with `_`.
fn head(outline: &Outline<'_>) -> String {
    let name = |ty: &Type| outline.name(ty, scalar_name);
    let parameters: Vec<String> = outline.arguments.iter().map(|it| format!("_{}: {}", it.name, name(it.ty))).collect();
    let convention = match outline.signature.convention {
        Convention::Cdecl => ".c".into(),
        other => format!(".{{ .x86_{other} = .{{}} }}"),
    };
    let result = outline.result.as_ref().map_or("void".into(), |result| name(result.ty));
    format!("({}) callconv({convention}) {result}", parameters.join(", "))
}

fn slot(array: &str, field: &Field) -> String {
    format!("{array}[{}].{}", field.number, field.member())
}

fn callee(outline: &Outline<'_>) -> String {
    let mut lines: Vec<String> =
        outline.argument_fields().map(|it| format!("{} = _{};", slot("slots", it), it.place)).collect();
    if let Some(result) = &outline.result {
        lines.push(format!("var {RESULT}: {} = undefined;", outline.name(result.ty, scalar_name)));
        lines.extend(result.fields.iter().map(|field| format!("{} = {};", field.place, slot("slots", field))));
        lines.push(format!("return {RESULT};"));
    }
    // Without the quotes, `f32` would be a type.
    function(&format!("export fn @\"f{}\"{}", outline.number, head(outline)), &lines)
}

fn caller(outline: &Outline<'_>) -> String {
    let declare = outline
        .arguments
        .iter()
        .map(|it| format!("var _{}: {} = undefined;", it.name, outline.name(it.ty, scalar_name)));
    let mut lines: Vec<String> = declare.collect();
    lines.extend(outline.argument_fields().map(|field| format!("_{} = {};", field.place, slot("at", field))));
    let names: Vec<String> = outline.arguments.iter().map(|argument| format!("_{}", argument.name)).collect();
    let keep = if outline.result.is_some() { format!("const {RESULT} = ") } else { String::new() };
    lines.push(format!("{keep}target({});", names.join(", ")));
    lines.extend(outline.result_fields().map(|field| format!("{} = {};", slot("at", field), field.place)));
    lines.extend(outline.signature.types().next().is_none().then(|| "_ = at;".to_owned()));
    function(&format!("export fn c{}(target: *const fn {}, at: [*]Slot) void", outline.number, head(outline)), &lines)
}

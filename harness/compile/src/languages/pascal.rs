//! Recorders in Free Pascal's Delphi mode.

use callconv_abi::{Extent, Record, RecordKind, Scalar, member_name};

use super::batch::{Batch, Outline, Value};
use super::fields::{Field, RESULT, slot_member};

fn scalar_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool => "Boolean".into(),
        Scalar::Pointer => "Pointer".into(),
        Scalar::Enum => "TEnumeration".into(),
        Scalar::Float => "Single".into(),
        Scalar::Double => "Double".into(),
        Scalar::LongDouble => "Extended".into(),
        _ => format!("{}Int{}", if scalar.is_signed() { "" } else { "U" }, 8 * scalar.largest_size()),
    }
}

pub(super) fn recorders(batch: &Batch<'_>) -> String {
    let variant =
        |(index, scalar): (usize, &Scalar)| format!("{index}: ({}: {}); ", slot_member(*scalar), scalar_name(*scalar));
    let members: String = batch.scalars.iter().enumerate().map(variant).collect();
    let mut text = format!(
        "library recorders;\n{{$mode delphi}}{{$minenumsize 4}}\n\
         type\n  TEnumeration = (Least = -2147483648, Most = 2147483647);\n  \
         TSlot = record case Integer of {members}-1: (bytes: array[0..15] of Byte) end;\n  \
         TSlots = array[0..{}] of TSlot;\nvar\n  slots: TSlots;\n",
        batch.slots - 1
    );
    let mut exports = String::from("slots");
    for outline in batch.outlines() {
        let number = outline.number;
        let records: String = outline.records().map(|(tag, record)| definition(&outline, &tag, record)).collect();
        text += &format!("\ntype\n{records}  T{number} = {};\n{}", head(&outline, ""), callee(&outline));
        exports += &format!(",\n  f{number}");
        if batch.has_callers {
            text += &caller(&outline);
            exports += &format!(", c{number}");
        }
    }
    text + &format!("\nexports\n  {exports};\nbegin\nend.\n")
}

fn definition(outline: &Outline<'_>, tag: &str, record: &Record) -> String {
    let is_union = record.kind() == RecordKind::Union;
    let mut members = String::from(if is_union { "case Integer of " } else { "" });
    for (index, member) in record.members().iter().enumerate() {
        let array = if let Extent::Array(count) = member.extent {
            format!("array[0..{}] of ", count - 1)
        } else {
            String::new()
        };
        let declaration = format!("{}: {array}{}", member_name(index), outline.name(&member.ty, scalar_name));
        members += &if is_union { format!("{index}: ({declaration}); ") } else { format!("{declaration}; ") };
    }
    let pack = record.pack().map_or("default".into(), |bytes| bytes.to_string());
    format!("  {{$packrecords {pack}}} {tag} = record {members}end;\n")
}

fn declare(outline: &Outline<'_>, value: &Value<'_>) -> String {
    format!("{}: {}", value.name, outline.name(value.ty, scalar_name))
}

fn head(outline: &Outline<'_>, name: &str) -> String {
    let parameters: Vec<String> = outline.arguments.iter().map(|argument| declare(outline, argument)).collect();
    let (parameters, convention) = (parameters.join("; "), outline.signature.convention);
    match &outline.result {
        Some(result) => {
            format!("function {name}({parameters}): {}; {convention}", outline.name(result.ty, scalar_name))
        }
        None => format!("procedure {name}({parameters}); {convention}"),
    }
}

fn load(field: &Field) -> String {
    format!("  {} := slots[{}].{};\n", field.place, field.number, field.member())
}

fn store(field: &Field) -> String {
    format!("  slots[{}].{} := {};\n", field.number, field.member(), field.place)
}

fn callee(outline: &Outline<'_>) -> String {
    let body: String = outline.argument_fields().map(store).chain(outline.result_fields().map(load)).collect();
    format!("{};\nbegin\n{body}end;\n", head(outline, &format!("f{}", outline.number)))
}

fn caller(outline: &Outline<'_>) -> String {
    let values = outline.arguments.iter().chain(&outline.result);
    let variables: String = values.map(|value| format!("var {};\n", declare(outline, value))).collect();
    let names: Vec<&str> = outline.arguments.iter().map(|argument| argument.name.as_str()).collect();
    let keep = if outline.result.is_some() { format!("{RESULT} := ") } else { String::new() };
    let call = format!("  {keep}target({});\n", names.join(", "));
    let body: String =
        outline.argument_fields().map(load).chain([call]).chain(outline.result_fields().map(store)).collect();
    format!("procedure c{0}(target: T{0}; var slots: TSlots); cdecl;\n{variables}begin\n{body}end;\n", outline.number)
}

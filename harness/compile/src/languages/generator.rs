//! The input of a program that writes recorders in some other language. docs/toolchains.md is its definition.

use callconv_abi::{Extent, Record, Scalar, Type, member_name};
use callconv_cases::{Feature, Features};
use serde_json::{Value as Json, json};

use super::batch::{Batch, Outline, Value};
use super::fields::sized_name;

/// The file that the program is given.
pub(crate) const INPUT: &str = "signatures.json";

/// What its input can describe.
pub(crate) fn features() -> Features {
    (Features::all() - Feature::OF_COMPILERS - Feature::Method - Feature::Promotion) | Feature::M128i | Feature::M128d
}

fn scalar_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool => "bool".into(),
        Scalar::Pointer => "pointer".into(),
        Scalar::Enum => "enum".into(),
        Scalar::LongDouble => "long-double".into(),
        vector if vector.is_vector() => vector.c_name().trim_start_matches('_').into(),
        _ => sized_name(scalar),
    }
}

pub(crate) fn describe(batch: &Batch<'_>) -> String {
    let signatures: Vec<Json> = batch.outlines().map(|outline| signature(&outline)).collect();
    let (dialect, slots, callers) = (batch.dialect.name(), batch.slots, batch.has_callers);
    json!({ "version": 1, "dialect": dialect, "slots": slots, "callers": callers, "signatures": signatures })
        .to_string()
}

fn signature(outline: &Outline<'_>) -> Json {
    let name = |ty: &Type| outline.name(ty, scalar_name);
    let value = |value: &Value<'_>| {
        let fields = value.fields.iter();
        let fields =
            fields.map(|it| json!({ "place": it.place, "type": scalar_name(it.leaf.scalar), "slot": it.number }));
        json!({ "name": value.name, "type": name(value.ty), "fields": fields.collect::<Json>() })
    };
    let record = |(tag, record): (String, &Record)| {
        let members = record.members().iter().enumerate().map(|(index, member)| {
            let count = if let Extent::Array(count) = member.extent { Some(count) } else { None };
            json!({ "name": member_name(index), "type": name(&member.ty), "count": count, "bits": member.extent.width() })
        });
        let (kind, members) = (record.kind().keyword(), members.collect::<Json>());
        json!({ "name": tag, "kind": kind, "pack": record.pack(), "align": record.align(), "members": members })
    };
    json!({
        "number": outline.number,
        "convention": outline.signature.convention.name(),
        "fixed": outline.signature.fixed,
        "records": outline.records().map(record).collect::<Json>(),
        "arguments": outline.arguments.iter().map(value).collect::<Json>(),
        "result": outline.result.as_ref().map(value),
    })
}

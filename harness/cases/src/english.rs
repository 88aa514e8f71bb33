//! A [`Condition`] in English. The files that users keep have it in its own short form.

use std::fmt;

use enumset::EnumSet;

use crate::{Class, Condition, Pattern, Scenario, Trait};

/// The classes of plain structs, with the least and the most bytes in each.
const SIZES: [(Class, u32, u32); 9] = [
    (Class::Struct1, 1, 1),
    (Class::Struct2, 2, 2),
    (Class::Struct3, 3, 3),
    (Class::Struct4, 4, 4),
    (Class::Struct5To7, 5, 7),
    (Class::Struct8, 8, 8),
    (Class::Struct9To16, 9, 16),
    (Class::Struct17To64, 17, 64),
    (Class::Struct65AndUp, 65, u32::MAX),
];

/// Such as "a, b or c".
fn list(items: &[impl AsRef<str>], conjunction: &str) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, earlier)) if !earlier.is_empty() => format!("{} {conjunction} {last}", earlier.join(", ")),
        _ => items.concat(),
    }
}

/// The names of the groups that lie wholly in `classes`. An earlier group takes its classes from the later ones.
fn groups_in(mut classes: EnumSet<Class>, groups: &[(EnumSet<Class>, &str)]) -> Vec<String> {
    let mut names = Vec::new();
    for (group, name) in groups {
        if classes.is_superset(*group) {
            classes -= *group;
            names.push((*name).to_owned());
        }
    }
    names
}

fn scalars(classes: EnumSet<Class>) -> Vec<String> {
    use Class::*;
    let groups = [
        (Void.into(), "nothing"),
        (!Class::records() - Void, "any value but a struct"),
        (Int.family(), "an integer or pointer of at most 4 bytes"),
        (Int.into(), "an int"),
        (Pointer.into(), "a pointer"),
        (Short.into(), "a short"),
        (Char.into(), "a char"),
        (Bool.into(), "a bool"),
        (Int64.into(), "a 64-bit integer"),
        (Float.family(), "a floating-point value"),
        (Float.into(), "a float"),
        (Double.into(), "a double"),
        (LongDouble.into(), "a long double"),
        (M128.into(), "an __m128"),
        (M64.into(), "an __m64"),
    ];
    groups_in(classes, &groups)
}

fn sizes(classes: EnumSet<Class>) -> Option<String> {
    let mut ranges: Vec<(u32, u32)> = Vec::new();
    for (_, least, most) in SIZES.into_iter().filter(|(class, ..)| classes.contains(*class)) {
        match ranges.last_mut().filter(|(_, end)| *end + 1 == least) {
            Some((_, end)) => *end = most,
            None => ranges.push((least, most)),
        }
    }
    let spell = |range: &(u32, u32)| match *range {
        (least, most) if least == most => least.to_string(),
        (1, most) => format!("at most {most}"),
        (least, u32::MAX) => format!("at least {least}"),
        (least, most) => format!("{least} to {most}"),
    };
    match ranges[..] {
        [] => None,
        [(1, u32::MAX)] => Some("a struct".into()),
        [(1, 1)] => Some("a struct of 1 byte".into()),
        _ => Some(format!("a struct of {} bytes", list(&ranges.iter().map(spell).collect::<Vec<_>>(), "or"))),
    }
}

/// A special kind of struct is named only if the sizes do not already take it in.
fn structs(classes: EnumSet<Class>) -> Vec<String> {
    use Class::*;
    let sizes_of_special_kinds = [
        (OddMemberStruct, Struct4 | Struct8),
        (OneFloatStruct, Struct4.into()),
        (OneDoubleStruct, Struct8.into()),
        (OneLongDoubleStruct, Struct9To16.into()),
        (AllFloatStruct, Struct4 | Struct8 | Struct9To16),
        (AlignedStruct, Struct8 | Struct9To16 | Struct17To64),
        (M128Struct, Struct9To16 | Struct17To64),
    ];
    let is_unnamed = |(kind, sizes): (Class, EnumSet<Class>)| classes.is_disjoint(sizes).then_some(kind);
    let unnamed = classes & sizes_of_special_kinds.into_iter().filter_map(is_unnamed).collect::<EnumSet<Class>>();
    let groups = [
        (OddMemberStruct.into(), "a struct with an odd-sized member"),
        (OneFloatStruct | OneDoubleStruct | OneLongDoubleStruct, "a struct of one floating-point value"),
        (OneFloatStruct.into(), "a struct of one float"),
        (OneDoubleStruct.into(), "a struct of one double"),
        (OneLongDoubleStruct.into(), "a struct of one long double"),
        (AllFloatStruct.into(), "a struct of like floating-point values"),
        (AlignedStruct.into(), "an over-aligned struct"),
        (M128Struct.into(), "a struct that holds an __m128"),
    ];
    sizes(classes).into_iter().chain(groups_in(unnamed, &groups)).collect()
}

fn noun_phrase(pattern: &Pattern) -> String {
    let name_of = |name: Trait| match name {
        Trait::Union => "a union",
        Trait::Array => "an array",
        Trait::Nesting => "an inner struct",
        Trait::Packing => "packing",
        Trait::Alignment => "a declared alignment",
        Trait::Bitfield => "a bitfield",
        Trait::Padding => "padding",
        Trait::FloatMember => "a floating-point member",
        Trait::Complex => "a complex number's parts",
        Trait::Class => "what only a C++ class has",
        Trait::NonTrivial => "a copy constructor or a destructor",
        Trait::EmptyArray => "a flexible or zero-length array",
        Trait::UnnamedBitfield => "an unnamed bitfield",
    };
    let mut phrase = match pattern.classes | Class::Void == EnumSet::all() {
        true => "any value".to_owned(),
        false => list(&[scalars(pattern.classes), structs(pattern.classes)].concat(), "or"),
    };
    if !pattern.traits.is_empty() {
        phrase += &format!(" with {}", list(&pattern.traits.iter().map(name_of).collect::<Vec<_>>(), "and"));
    }
    phrase + if pattern.variadic { " through `...`" } else { "" }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conventions: Vec<&str> = self.conventions.iter().map(|convention| convention.name()).collect();
        let variadic = if self.variadic { "variadic " } else { "" };
        let method = if self.method { " method" } else { "" };
        let job = if self.scenario == Scenario::Lookup { "lookup".into() } else { self.direction.to_string() };
        write!(f, "a {variadic}{}{method} {job}", list(&conventions, "or"))?;
        if !matches!(self.scenario, Scenario::Plain | Scenario::Lookup) {
            write!(f, " in the {} scenario", self.scenario)?;
        }
        let spell_run = |run: &[Pattern]| {
            let phrase = noun_phrase(&Pattern { classes: run[0].classes - Class::Void, ..run[0] });
            if run.len() == 1 { phrase } else { format!("{} arguments, each {phrase}", run.len()) }
        };
        let arguments: Vec<String> = self.arguments.chunk_by(PartialEq::eq).map(spell_run).collect();
        let mut clauses = Vec::new();
        if self.no_arguments {
            clauses.push("takes no arguments".to_owned());
        } else if !arguments.is_empty() {
            clauses.push(format!("takes {}", arguments.join(", and later ")));
        }
        clauses.extend(self.stack_bytes.map(|bytes| format!("has at least {bytes} bytes of arguments on the stack")));
        clauses.extend((!self.result.is_any()).then(|| format!("returns {}", noun_phrase(&self.result))));
        if clauses.is_empty() { Ok(()) } else { write!(f, " that {}", clauses.join(", and ")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_reads_as_english() {
        let small = "struct1 | struct2 | struct3 | struct4 | odd-member-struct | one-float-struct | all-float-struct";
        for (pattern, english) in [
            (small, "a struct of at most 4 bytes"),
            ("struct3 | struct5-7 | struct65+", "a struct of 3, 5 to 7 or at least 65 bytes"),
            ("struct with bitfield", "a struct with a bitfield"),
            ("small-int | double", "an integer or pointer of at most 4 bytes or a double"),
            ("odd-member-struct", "a struct with an odd-sized member"),
            ("... float", "a float through `...`"),
            ("any but void", "any value"),
            ("any but void | struct", "any value but a struct"),
        ] {
            assert_eq!(noun_phrase(&pattern.parse().unwrap()), english);
        }
    }

    #[test]
    fn every_class_has_words() {
        for class in EnumSet::<Class>::all() {
            assert_ne!(noun_phrase(&Pattern { classes: class.into(), ..Pattern::default() }), "", "{class}");
        }
    }
}

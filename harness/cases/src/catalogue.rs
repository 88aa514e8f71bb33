//! A fixed list of cases, which depends on no seed and no generator.
//!
//! A known-failures file records by number what each of them did, so the list is part of that file's format. It may
//! grow at its end, and never change in any other way. A test holds its digest.

use std::sync::LazyLock;

use callconv_abi::Scalar::{self, *};
use callconv_abi::{Convention, Dialect, Member, Record, RecordKind, Signature, Type};
use serde::{Deserialize, Serialize};

use crate::{Case, Direction, Scenario, Scope, value};

/// The list, for one kind of case.
///
/// Item number *n* is the cases 2*n* and 2*n* + 1, whose values are opposites. A misplaced `bool` or `char` can be
/// right by chance, but not in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Catalogue {
    /// The dialect of its cases.
    pub dialect: Dialect,
    /// Their direction.
    pub direction: Direction,
    /// Their convention.
    pub convention: Convention,
    /// Their scenario.
    pub scenario: Scenario,
}

impl Catalogue {
    /// The one for each convention that the scope has in this direction.
    pub fn plain_ones(scope: &Scope, direction: Direction) -> Vec<Self> {
        let (dialect, scenario) = (scope.rules.dialects()[0], Scenario::Plain);
        scope
            .conventions(direction, scenario)
            .map(|convention| Self { dialect, direction, convention, scenario })
            .collect()
    }

    /// How many items to try where each is costly. The most telling ones come first.
    pub fn short_length() -> u64 {
        ITEMS.short as u64
    }

    /// How many items it has.
    pub fn length() -> u64 {
        ITEMS.all.len() as u64
    }

    /// Whether the item is little else than a very long list or a very large struct, which a seed seldom draws.
    pub fn is_extreme(item: u64) -> bool {
        let Item { arguments, result, .. } = &ITEMS.all[item as usize];
        let is_large = |ty: &Type| ty.largest_size() >= 256;
        arguments.len() > 36 || arguments.len() == 1 && arguments.iter().chain(result).any(is_large)
    }

    /// The item that a case number belongs to.
    pub fn item_of(number: u64) -> u64 {
        number / 2
    }

    /// The numbers of the cases to run for an item. The second is needed only where chance could pass the first.
    pub fn numbers(&self, item: u64) -> std::ops::Range<u64> {
        let Item { arguments, result, .. } = &ITEMS.all[item as usize];
        let is_narrow = |ty: &Type| {
            let mut is_narrow = false;
            ty.for_each_leaf(self.dialect, |leaf| is_narrow |= leaf.width() < 32);
            is_narrow
        };
        2 * item..2 * item + if arguments.iter().chain(result).any(is_narrow) { 2 } else { 1 }
    }

    /// An item as a case with no values yet. That is enough to tell whether it is in scope or meets a condition.
    pub fn shape(&self, item: u64) -> Case {
        let Item { arguments, result, fixed, method, .. } = &ITEMS.all[item as usize];
        let this = (*method || self.convention == Convention::Thiscall).then_some(Type::from(Pointer));
        let signature = Signature {
            convention: self.convention,
            result: result.clone(),
            fixed: fixed.map(|fixed| fixed + usize::from(this.is_some())),
            arguments: this.into_iter().chain(arguments.iter().cloned()).collect(),
            method: *method,
        };
        let Self { dialect, direction, scenario, .. } = *self;
        Case { dialect, direction, scenario, signature, values: Vec::new(), noise: SplitMix(!item).next() as u32 }
    }

    /// The case with this number.
    pub fn case(&self, number: u64) -> Case {
        let item = Self::item_of(number);
        let (special, is_opposite) = (ITEMS.all[item as usize].special, number % 2 == 1);
        let (mut case, mut bits) = (self.shape(item), SplitMix(item));
        let value = |ty: &Type| {
            value::build(ty, self.dialect, 0xA5, |leaf| match (special, is_opposite) {
                (Some(special), false) => value::special_field(leaf, special),
                (_, false) => value::ordinary_field(leaf, bits.next()),
                (_, true) => value::ordinary_field(leaf, !bits.next()),
            })
        };
        case.values = case.signature.types().map(value).collect();
        case
    }
}

/// SplitMix64. It is written out because no library promises to keep its sequence for ever.
struct SplitMix(u64);

impl SplitMix {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    fn pick(&mut self, types: &[Type]) -> Type {
        types[(self.next() % types.len() as u64) as usize].clone()
    }
}

/// A signature without its convention or `this`.
#[derive(Default)]
struct Item {
    arguments: Vec<Type>,
    result: Option<Type>,
    fixed: Option<usize>,
    method: bool,
    /// The special value that its fields have.
    special: Option<usize>,
}

#[derive(Default)]
struct Items {
    all: Vec<Item>,
    short: usize,
}

static ITEMS: LazyLock<Items> = LazyLock::new(|| {
    let (mut items, types) = (Items::default(), telling_types());
    items.add_each_type(&types);
    items.add_long_lists();
    items.short = items.all.len();
    items.add_combinations(&types);
    items.add_methods_and_variadics(&types);
    items.add_large_structs();
    items.add_layouts();
    items.add_special_values();
    items.add_mixtures(&types);
    items
});

fn ints(count: usize) -> Vec<Type> {
    vec![I32.into(); count]
}

fn struct_of(unit: Scalar, count: usize) -> Type {
    Type::structure(vec![unit; count])
}

/// Every scalar, and a record for each way in which compilers or FFIs treat records differently.
fn telling_types() -> Vec<Type> {
    let record =
        |members: &[Member], pack, align| Record::new(RecordKind::Struct, members.to_vec(), pack, align).into();
    let mut types: Vec<Type> =
        [I32, U32, Pointer, Enum, I16, U16, I8, U8, Bool, Float, Double, I64, U64, LongDouble, M128]
            .map(Into::into)
            .into();
    #[rustfmt::skip]
    let uniform = [
        (I8, 1), (I16, 1), (I8, 3), (I32, 1), (I16, 2), (I8, 5), (I16, 3), (I32, 2), (I64, 1), (I32, 3), (I32, 5),
        (Float, 1), (Double, 1), (LongDouble, 1), (Float, 2), (Float, 3), (Double, 2), (M128, 1),
    ];
    types.extend(uniform.map(|(unit, count)| struct_of(unit, count)));
    types.extend([
        Type::structure([I8, I32]),
        Type::structure([I32, Double]),
        Type::structure([Member::array(I32, 17)]),
        Type::structure([struct_of(I8, 3), I8.into()]),
        Type::structure([Member::array(I16, 3), I16.into()]),
        Type::union([Float]),
        Type::union([I32, Double]),
        Type::structure([Member::bits(I32, 11), Member::bits(I32, 13)]),
        Type::structure([I16.into(), Member::bits(I32, 13)]),
        Type::structure([Member::bits(I8, 7), Member::bits(I64, 33)]),
        record(&[I8.into(), I32.into()], Some(1), None),
        record(&[I32.into()], None, Some(8)),
        record(&[I32.into()], None, Some(16)),
    ]);
    types
}

/// The few types that lists of three are made of. Lists of four have the first five.
fn core_types() -> Vec<Type> {
    let (word, three_words, aligned) = (struct_of(I32, 1), struct_of(I32, 3), Type::structure([I32, Double]));
    vec![I32.into(), Double.into(), I64.into(), word, three_words, I8.into(), Float.into(), aligned]
}

/// Every list of `length` of these types.
fn lists(types: &[Type], length: u32) -> impl Iterator<Item = Vec<Type>> {
    let digit = move |number: usize, place: u32| types[number / types.len().pow(place) % types.len()].clone();
    (0..types.len().pow(length)).map(move |number| (0..length).map(|place| digit(number, place)).collect())
}

impl Items {
    fn add(&mut self, result: Option<&Type>, arguments: Vec<Type>) {
        self.all.push(Item { arguments, result: result.cloned(), ..Item::default() });
    }

    fn add_each_type(&mut self, types: &[Type]) {
        self.add(None, Vec::new());
        for (before, after) in [(0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (2, 0), (2, 1), (3, 1)] {
            types.iter().for_each(|ty| self.add(None, [ints(before), vec![ty.clone()], ints(after)].concat()));
        }
        for count in 0..4 {
            types.iter().for_each(|ty| self.add(Some(ty), ints(count)));
        }
        types.iter().for_each(|ty| self.add(Some(ty), vec![ty.clone(); 2]));
    }

    fn add_long_lists(&mut self) {
        for count in (5..=36).chain([63, 64, 65, 127, 128, 129, 199, 255, 256, 257, 399]) {
            self.add(None, ints(count));
            self.add(None, vec![Double.into(); count]);
        }
    }

    fn add_combinations(&mut self, types: &[Type]) {
        let core = core_types();
        lists(types, 2).chain(lists(&core, 3)).chain(lists(&core[..5], 4)).for_each(|list| self.add(None, list));
        for (result, argument) in types.iter().flat_map(|ty| core[1..].iter().map(move |argument| (ty, argument))) {
            self.add(Some(result), vec![argument.clone()]);
            self.add(Some(result), vec![argument.clone(), I32.into()]);
        }
        for ty in types {
            self.add(Some(&core[4]), vec![ty.clone()]);
            self.add(Some(&core[4]), vec![ty.clone(), I32.into()]);
            self.add(None, [ints(20), vec![ty.clone()], ints(1)].concat());
            self.add(Some(ty), [vec![ty.clone()], ints(20)].concat());
        }
    }

    fn add_methods_and_variadics(&mut self, types: &[Type]) {
        for ty in types {
            let (alone, before_int) = (vec![ty.clone()], vec![ty.clone(), I32.into()]);
            for (result, arguments) in [(Some(ty), ints(0)), (Some(ty), ints(2)), (None, before_int.clone())] {
                self.all.push(Item { arguments, result: result.cloned(), method: true, ..Item::default() });
            }
            for (result, tail) in [(None, alone), (None, before_int), (Some(ty), ints(1))] {
                let arguments = [ints(1), tail].concat();
                self.all.push(Item { arguments, result: result.cloned(), fixed: Some(1), ..Item::default() });
            }
        }
    }

    fn add_large_structs(&mut self) {
        for bytes in [100, 124, 128, 132, 256, 260, 1024, 1028, 4100, 16_388] {
            let large = Type::structure([Member::array(I32, bytes / 4)]);
            self.add(Some(&large), ints(1));
            self.add(None, vec![large.clone()]);
            for ty in &core_types()[..4] {
                self.add(None, vec![large.clone(), ty.clone(), I32.into()]);
                self.add(None, vec![ty.clone(), I32.into(), large.clone()]);
            }
        }
    }

    /// Records that an FFI may lay out wrongly, and so take for larger or smaller than they are.
    fn add_layouts(&mut self) {
        let record =
            |kind, members: &[Member], pack, align| Type::from(Record::new(kind, members.to_vec(), pack, align));
        let aligned = |member: Member, align| record(RecordKind::Struct, &[member], None, Some(align));
        let mut inner: Vec<Member> = [I16, I32, Double].map(Into::into).into();
        inner.push(Member::array(I8, 3));
        inner.extend(
            [(Double, 4), (I8, 4), (I32, 4), (I32, 8), (I32, 16)]
                .map(|(unit, align)| aligned(unit.into(), align).into()),
        );
        let mut types = vec![aligned(Member::array(I32, 40), 8), aligned(Member::array(I16, 3), 8)];
        for kind in [RecordKind::Struct, RecordKind::Union] {
            for (pack, align) in [(None, None), (Some(1), None), (Some(2), None), (None, Some(4)), (Some(1), Some(8))] {
                types.extend(inner.iter().map(|member| record(kind, &[I8.into(), member.clone()], pack, align)));
            }
            for [first, second] in [[I8, I8], [I8, I32], [I16, I8], [I32, I16], [I32, I32], [I64, I32]] {
                let bits = |unit| Member::bits(unit, if unit == I8 { 7 } else { 13 });
                let tail = [I32.into(), I32.into(), bits(first), bits(second), I8.into()];
                let lists = [
                    &[bits(first), bits(second)][..],
                    &[first.into(), bits(second)],
                    &[bits(first), second.into()],
                    &tail,
                ];
                types.extend(lists.map(|members| record(kind, members, None, None)));
            }
            types.push(record(kind, &[Member::array(I8, 3), Member::bits(I32, 13)], Some(1), None));
            types.push(record(kind, &[Member::array(I8, 9), Member::bits(I32, 13)], None, None));
        }
        for ty in types {
            self.add(None, [vec![ty.clone()], ints(3)].concat());
            self.add(Some(&ty), ints(3));
        }
    }

    fn add_special_values(&mut self) {
        /// The special values that there were when these items were added.
        const SPECIALS: usize = 24;
        let scalars = [I32, U32, Pointer, I16, U16, I8, U8, Float, Double, I64, U64, LongDouble].map(Type::from);
        for ty in scalars.into_iter().chain([I32, Float, Double].map(|unit| struct_of(unit, 1))) {
            for special in (0..SPECIALS).map(Some) {
                let arguments = vec![ty.clone(), I32.into(), I32.into(), ty.clone()];
                self.all.push(Item { arguments, result: Some(ty.clone()), special, ..Item::default() });
            }
        }
    }

    fn add_mixtures(&mut self, types: &[Type]) {
        let (mut bits, core) = (SplitMix(0), core_types());
        for count in (3..=10).cycle().take(600) {
            // Mostly common types, or an FFI that lacks one feature could run none of these.
            let mut pick = |_| if bits.next().is_multiple_of(3) { bits.pick(types) } else { bits.pick(&core) };
            let result = pick(0);
            self.add(Some(&result), (0..count).map(pick).collect());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::hash::Hasher;

    use super::*;

    /// Users' files refer to these items by number. If this fails, those files no longer mean what they did.
    #[test]
    fn the_items_of_format_2_never_change() {
        const ITEMS_OF_FORMAT_2: u64 = 6390;
        let mut digest = fnv::FnvHasher::default();
        for (dialect, convention) in [(Dialect::Gnu, Convention::Cdecl), (Dialect::Msvc, Convention::Thiscall)] {
            let catalogue = Catalogue { dialect, direction: Direction::Call, convention, scenario: Scenario::Plain };
            for case in (0..ITEMS_OF_FORMAT_2).flat_map(|item| catalogue.numbers(item)).map(|it| catalogue.case(it)) {
                digest.write(case.signature.prototype().as_bytes());
                digest.write(&[case.values.concat(), case.noise.to_le_bytes().to_vec()].concat());
            }
        }
        assert_eq!((Catalogue::short_length(), digest.finish()), (685, 0xDC06_CD5C_6242_6D70));
    }
}

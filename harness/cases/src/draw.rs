//! The generator. It aims at the corners where implementations go wrong: odd struct sizes, lone floats, wide values
//! ahead of register arguments, one struct used twice, empty and long lists.

use callconv_abi::{Convention, Dialect, Extent, Member, Record, RecordKind, Scalar, Signature, Type};
use smallvec::SmallVec;

use crate::case::anchors_va_start;
use crate::{Abilities, Case, Dice, Direction, Feature, Features, Rules, Scenario, Scope, value};

const PACKINGS: [u32; 4] = [1, 1, 2, 4];

impl Dice {
    /// A signature that uses only `features`, which must hold a convention that `rules` know.
    pub fn signature(&mut self, features: Features, rules: Rules) -> Signature {
        self.signature_of_scale(features, rules, Scale::Usual)
    }

    fn signature_of_scale(&mut self, features: Features, rules: Rules, scale: Scale) -> Signature {
        loop {
            let features = if scale == Scale::LargeStruct { features } else { self.palette(features) };
            let signature = Drawing { features, dice: self, scale, last_record: None }.signature();
            if rules.promise(&signature) {
                return signature;
            }
        }
    }

    /// A case with this signature and random values.
    pub fn case(&mut self, dialect: Dialect, direction: Direction, scenario: Scenario, signature: Signature) -> Case {
        let values = signature.types().map(|ty| value::random(ty, dialect, self)).collect();
        Case { dialect, direction, scenario, signature, values, noise: self.bits() as u32 }
    }

    /// Most signatures do without some features. Otherwise nearly all would hold a struct, and one fault with
    /// structs would hide every other.
    fn palette(&mut self, features: Features) -> Features {
        use Feature::*;
        let exotic = LongDouble | M128 | Packed | Aligned | Bitfield;
        match self.below(20) {
            0 => features - exotic - Struct - Union - Float - Int64,
            1..=3 => features - exotic - Struct - Union,
            4..=14 => features - exotic,
            _ => features,
        }
    }
}

impl Case {
    /// The same circumstances and signature, with the set of random values that has this number.
    pub fn redrawn(&self, number: u64) -> Self {
        let mut dice = Dice::new(self.noise.into(), number);
        Self { noise: self.noise, ..dice.case(self.dialect, self.direction, self.scenario, self.signature.clone()) }
    }
}

impl Scope {
    /// Case number `index` of the run with this seed. It depends on nothing else but this scope.
    ///
    /// # Panics
    /// If the scope [is empty](Self::is_empty).
    pub fn draw_case(&self, seed: u64, index: u64) -> Case {
        let (mut dice, kinds) = (Dice::new(seed, index), self.kinds().collect::<SmallVec<[_; 16]>>());
        let mut ticket = dice.below(kinds.iter().map(|(_, _, weight)| weight).sum());
        let wins = |(_, _, weight): &(Direction, Scenario, u32)| {
            ticket.checked_sub(*weight).map(|left| ticket = left).is_none()
        };
        let (direction, scenario, _) = kinds.iter().copied().find(wins).expect("the ticket is below the sum");
        loop {
            let scale = match dice.below(600) {
                0 if scenario.is_plain() => Scale::LongList,
                1 if scenario.is_plain() => Scale::LargeStruct,
                _ => Scale::Usual,
            };
            let signature = dice.signature_of_scale(self.features(direction, scenario), self.rules, scale);
            let case = dice.case(self.rules.dialects()[0], direction, scenario, signature);
            let bytes: usize = case.values.iter().map(Vec::len).sum();
            if case.has_fixture_name() && self.abilities.beyond_limits(&case.signature).is_none() && bytes <= MOST_BYTES
            {
                return case;
            }
        }
    }
}

/// Only the probe meets the unusual ones, which would take a compiler long.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scale {
    Usual,
    LongList,
    LargeStruct,
}

/// Leaves room for padding below the 64 KiB that a `ret` can pop.
const MOST_BYTES: usize = 56 * 1024;

struct Drawing<'a> {
    dice: &'a mut Dice,
    features: Features,
    scale: Scale,
    /// The record that an argument had last, which the next value may have too.
    last_record: Option<Type>,
}

impl Drawing<'_> {
    /// True one time in `odds`, if the feature is on offer.
    fn uses(&mut self, feature: Feature, odds: u32) -> bool {
        self.features.contains(feature) && self.dice.one_in(odds)
    }

    fn signature(&mut self) -> Signature {
        let position = self.dice.below((self.features & Feature::CONVENTIONS).len() as u32) as usize;
        let convention = Feature::conventions_in(self.features).nth(position).expect("the position is below the count");
        let method = self.uses(Feature::Method, if convention == Convention::Thiscall { 2 } else { 8 });
        let count = match self.dice.below(100) {
            _ if self.scale == Scale::LongList => 33 + self.dice.below(Abilities::MOST_ARGUMENTS as u32 - 34),
            0..=1 => 0,
            2..=49 => 1 + self.dice.below(4),
            50..=96 => 4 + self.dice.below(6),
            _ => 10 + self.dice.below(23),
        } as usize;
        let mut arguments: Vec<Type> = Vec::with_capacity(count + 2);
        if method || convention == Convention::Thiscall {
            arguments.push(Scalar::Pointer.into());
        }
        let mut fixed = None;
        if convention == Convention::Cdecl && self.uses(Feature::Variadic, 3) {
            self.features -= Feature::M128;
            let named = self.dice.below(3).min(count as u32) as usize;
            arguments.extend((0..named).map(|_| self.any_type(convention)));
            arguments.push(self.type_where(anchors_va_start));
            fixed = Some(arguments.len());
            let (promotes, records) =
                (self.features.contains(Feature::Promotion), self.features.contains(Feature::VariadicStruct));
            let passable = |ty: &Type| ty.as_scalar().map_or(records, |scalar| promotes || scalar.promoted() == scalar);
            arguments.extend((named..count).map(|_| self.type_where(passable)));
        } else if convention == Convention::Vectorcall && self.uses(Feature::Float, 5) {
            // Enough floating-point arguments to run out of registers.
            arguments.extend(
                (0..count + 2)
                    .map(|_| if self.dice.one_in(5) { self.any_type(convention) } else { self.floating().into() }),
            );
        } else {
            arguments.extend((0..count).map(|_| self.any_type(convention)));
        }
        let result = match self.dice.below(10) {
            0 => None,
            1..=3 => Some(self.outer_record().unwrap_or_else(|| self.scalar().into())),
            _ => Some(self.any_type(convention)),
        };
        Signature { convention, result, arguments, fixed, method }
    }

    fn type_where(&mut self, fits: impl Fn(&Type) -> bool) -> Type {
        std::iter::repeat_with(|| self.any_type(Convention::Cdecl)).find(fits).expect("the supply is endless")
    }

    fn any_type(&mut self, convention: Convention) -> Type {
        let record = match self.dice.one_in(4) {
            true if convention == Convention::Vectorcall && self.dice.one_in(2) => self.floating_record(4),
            true => self.outer_record(),
            false => None,
        };
        record.unwrap_or_else(|| self.scalar().into())
    }

    /// A record for an argument or the result.
    fn outer_record(&mut self) -> Option<Type> {
        if self.last_record.is_none() || !self.dice.one_in(4) {
            let is_large = self.scale == Scale::LargeStruct && self.uses(Feature::Array, 2);
            self.last_record = if is_large { self.large_record() } else { self.record(0) };
        }
        self.last_record.clone()
    }

    /// From 128 bytes to 32 KiB, with as many near each power of two, and a last member that a short copy loses.
    fn large_record(&mut self) -> Option<Type> {
        let (kind, element, least) = (self.kind()?, self.scalar(), 128 << self.dice.below(8));
        let count = (least + self.dice.below(least)) / element.largest_size();
        let members = vec![Member::array(element, count), self.scalar().into()];
        Some(self.finish(kind, members))
    }

    fn scalar_from(&mut self, choices: &[Scalar]) -> Scalar {
        let scalar = self.dice.pick(choices);
        if self.features.is_superset(Feature::of_scalar(scalar)) { scalar } else { self.dice.pick(&Scalar::ALL[..3]) }
    }

    fn scalar(&mut self) -> Scalar {
        use Scalar::*;
        self.scalar_from(&[
            I32, I32, U32, Pointer, Enum, I16, U16, I8, U8, Bool, Float, Float, Double, Double, I64, U64, LongDouble,
            M128,
        ])
    }

    fn floating(&mut self) -> Scalar {
        use Scalar::*;
        self.scalar_from(&[Float, Float, Float, Double, Double, Double, LongDouble, M128])
    }

    fn narrow(&mut self) -> Scalar {
        self.scalar_from(&[Scalar::I8, Scalar::U8, Scalar::I8, Scalar::Bool, Scalar::I16, Scalar::U16])
    }

    fn kind(&mut self) -> Option<RecordKind> {
        if self.uses(Feature::Union, 7) {
            Some(RecordKind::Union)
        } else {
            self.features.contains(Feature::Struct).then_some(RecordKind::Struct)
        }
    }

    /// One to `most` values of one floating-point type, perhaps in an array or a nested record.
    fn floating_record(&mut self, most: u32) -> Option<Type> {
        let (kind, part, count) = (self.kind()?, self.floating(), 1 + self.dice.below(most));
        let members = if self.uses(Feature::Array, 4) {
            vec![Member::array(part, count)]
        } else {
            vec![part.into(); count as usize]
        };
        let record = self.finish(kind, members);
        Some(if self.dice.one_in(6) { self.finish(kind, vec![record.into()]) } else { record })
    }

    fn record(&mut self, depth: u32) -> Option<Type> {
        let style = self.dice.below(16);
        if style < 2 {
            return self.floating_record(1 + 2 * style);
        }
        let kind = self.kind()?;
        let count = if depth == 0 && self.dice.one_in(12) { 5 + self.dice.below(4) } else { 1 + self.dice.below(3) };
        // Narrow members make the sizes from 1 to 8, where the rules change at every step.
        let (narrow, bitfields) = (style < 7, self.uses(Feature::Bitfield, 4));
        // A fault in packing bitfields takes several of them to show, and more to move the next argument.
        if bitfields && self.features.contains(Feature::Packed) && self.dice.one_in(4) {
            let members = (0..3 + self.dice.below(4)).map(|_| self.member(depth, narrow, true)).collect();
            return Some(Record::new(kind, members, Some(self.dice.pick(&PACKINGS)), None).into());
        }
        let members = (0..count).map(|_| self.member(depth, narrow, bitfields)).collect();
        Some(self.finish(kind, members))
    }

    fn member(&mut self, depth: u32, narrow: bool, bitfields: bool) -> Member {
        use Scalar::*;
        if bitfields && !self.dice.one_in(4) {
            let unit = self.scalar_from(&[I32, U32, I16, U16, I8, U8, I64, U64]);
            let unit = if unit == Pointer { U32 } else { unit };
            let whole = 8 * unit.largest_size();
            let most = if self.dice.one_in(2) { 7 } else { whole };
            return Member::bits(unit, if self.dice.one_in(8) { whole } else { 1 + self.dice.below(most) });
        }
        let nested = if depth < 2 && self.dice.one_in(8) { self.record(depth + 1) } else { None };
        let ty = nested.unwrap_or_else(|| if narrow { self.narrow() } else { self.scalar() }.into());
        let extent = match self.uses(Feature::Array, 6) {
            true if depth == 0 && ty.as_scalar().is_some() && self.dice.one_in(24) => {
                Extent::Array(5 + self.dice.below(66))
            }
            true => Extent::Array(1 + self.dice.below(if narrow { 5 } else { 3 })),
            false => Extent::One,
        };
        Member { ty, extent }
    }

    fn finish(&mut self, kind: RecordKind, members: Vec<Member>) -> Type {
        let pack = self.uses(Feature::Packed, 4).then(|| self.dice.pick(&PACKINGS));
        let align = self.uses(Feature::Aligned, 6).then(|| self.dice.pick(&[4, 8, 8, 16, 16, 32]));
        Record::new(kind, members, pack, align).into()
    }
}

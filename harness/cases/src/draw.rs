//! The generator. It aims at the corners where implementations go wrong: odd struct sizes, lone floats, wide values
//! ahead of register arguments, one struct used twice, empty and long lists.

use callconv_abi::{ClassParts, Convention, Dialect, Extent, Member, Record, RecordKind, Scalar, Signature, Type};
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
            let features =
                if scale == Scale::LargeStruct { features - Feature::OF_COMPILERS } else { self.palette(features) };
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
        let usual = features - Feature::OF_COMPILERS;
        match self.below(20) {
            0 => usual - exotic - Struct - Union - Float - Int64,
            1..=3 => usual - exotic - Struct - Union,
            4..=12 => usual - exotic,
            13..=14 => features - exotic - M64 - M128i - M128d - UnnamedBitfield,
            15..=17 => usual,
            // Compiled code cannot use the MMX registers and the x87 together.
            18 if features.contains(M64) && self.one_in(3) => (usual - Float - LongDouble) | M64,
            _ => features - M64 - Class,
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
            if !self.features.contains(Feature::VariadicM128) {
                self.features -= Feature::M128 | Feature::M128i | Feature::M128d;
            }
            let named = self.dice.below(3).min(count as u32) as usize;
            arguments.extend((0..named).map(|_| self.any_type(convention)));
            arguments.push(self.type_where(anchors_va_start));
            fixed = Some(arguments.len());
            let (promotes, records) =
                (self.features.contains(Feature::Promotion), self.features.contains(Feature::VariadicStruct));
            let passable = |ty: &Type| match ty.as_scalar() {
                Some(scalar) => promotes || scalar.promoted() == scalar,
                None => records && !ty.holds_class(),
            };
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
        if self.features.contains(Feature::Struct) && self.uses(Feature::Class, 2) {
            self.last_record = Some(self.class(0));
        } else if self.features.contains(Feature::Struct) && self.uses(Feature::FlexibleArray, 10) {
            let mut members: Vec<Member> = (0..1 + self.dice.below(2)).map(|_| self.scalar().into()).collect();
            members.push(Member { ty: self.scalar().into(), extent: Extent::Flexible });
            self.last_record = Some(Type::structure(members));
        } else if self.last_record.is_none() || !self.dice.one_in(4) {
            let is_large = self.scale == Scale::LargeStruct && self.uses(Feature::Array, 2);
            self.last_record = if is_large { self.large_record() } else { self.record(0) };
        }
        self.last_record.clone()
    }

    /// A small C++ class with any of the parts that change how one is passed, or an empty one, or a struct that holds one.
    fn class(&mut self, depth: u32) -> Type {
        let [base, constructor, copy_constructor, destructor] = [3, 3, 6, 6].map(|odds| self.dice.one_in(odds));
        let parts = ClassParts { base: base && depth < 2, constructor, copy_constructor, destructor };
        let mut members: Vec<Type> = Vec::from_iter(parts.base.then(|| self.class(depth + 1)));
        for _ in 0..self.dice.pick(&[0, 1, 1, 2, 2, 3]) {
            members.push(match self.dice.below(10) {
                0 if depth < 2 => self.class(depth + 1),
                1..=4 => self.narrow().into(),
                _ => self.scalar().into(),
            });
        }
        Type::class(parts, members)
    }

    fn complex(&mut self) -> Type {
        let wide = if self.uses(Feature::LongDouble, 2) { Scalar::LongDouble } else { Scalar::Double };
        Type::complex(self.dice.pick(&[Scalar::Float, wide]))
    }

    /// From 128 bytes to 32 KiB, with as many near each power of two, and a last member that a short copy loses.
    fn large_record(&mut self) -> Option<Type> {
        let (kind, element, least) = (self.kind()?, self.scalar(), 128 << self.dice.below(8));
        let count = (least + self.dice.below(least)) / element.largest_size();
        let members = vec![Member::array(element, count), self.scalar().into()];
        Some(self.finish(kind, members))
    }

    fn scalar_from(&mut self, choices: &[Scalar]) -> Scalar {
        let scalar = match self.dice.pick(choices) {
            Scalar::M128 if self.uses(Feature::M128i, 3) => Scalar::M128i,
            Scalar::M128 if self.uses(Feature::M128d, 2) => Scalar::M128d,
            Scalar::Float | Scalar::Double if self.features.contains(Feature::M64) => Scalar::M64,
            other => other,
        };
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
        if self.features.contains(Feature::Float) && self.uses(Feature::Complex, 5) {
            return Some(self.complex());
        }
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

    /// Adds a zero-length array or an unnamed bitfield somewhere, now and then.
    fn add_member_without_a_value(&mut self, members: &mut Vec<Member>) {
        let member = if self.uses(Feature::ZeroLengthArray, 8) {
            Member::array(self.scalar(), 0)
        } else if self.features.contains(Feature::Bitfield) && self.uses(Feature::UnnamedBitfield, 5) {
            let unit = self.dice.pick(&[Scalar::I32, Scalar::U32, Scalar::I16, Scalar::U8]);
            let width = 1 + self.dice.below(8 * unit.largest_size());
            Member { ty: unit.into(), extent: self.dice.pick(&[Extent::Bits(0), Extent::UnnamedBits(width)]) }
        } else {
            return;
        };
        members.insert(self.dice.below(members.len() as u32 + 1) as usize, member);
    }

    fn finish(&mut self, kind: RecordKind, mut members: Vec<Member>) -> Type {
        if kind == RecordKind::Struct {
            self.add_member_without_a_value(&mut members);
        }
        let pack = self.uses(Feature::Packed, 4).then(|| self.dice.pick(&PACKINGS));
        let align = self.uses(Feature::Aligned, 6).then(|| self.dice.pick(&[4, 8, 8, 16, 16, 32]));
        Record::new(kind, members, pack, align).into()
    }
}

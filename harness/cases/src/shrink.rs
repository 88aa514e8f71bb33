//! Shrinking. It works on the case itself, not on the random choices behind it, so a saved case shrinks too.

use callconv_abi::{
    ClassParts, Dialect, Extent, Flavor, Leaf, Member, Record, RecordKind, Rule, Scalar, Signature, Type,
};

use crate::{Case, Scenario, value};

impl Case {
    /// Cases that are one step simpler, the boldest steps first. Each is strictly simpler, so shrinking ends.
    /// The convention stays as it is. Some may be outside a run's scope.
    pub fn simpler(&self) -> Vec<Self> {
        let signature = &self.signature;
        let (count, this) = (signature.arguments.len(), usize::from(self.has_this()));
        let reshaped = |signature: Signature| Self { signature, ..self.clone() };
        let without =
            |range: std::ops::Range<usize>| range.rev().fold(self.clone(), |case, index| case.with_type(index, None));
        let mut steps = vec![
            Self { scenario: Scenario::Plain, ..self.clone() },
            self.recast(self.dialect, signature.clone()),
            reshaped(Signature { method: false, ..signature.clone() }),
            reshaped(Signature { fixed: None, ..signature.clone() }),
            self.with_type(count, None),
        ];
        if count - this > 4 {
            let plain = |case: Self, index| case.with_type(index, Some(Scalar::I32.into()));
            steps.push((this..count).fold(self.clone(), plain));
        }
        let mut span = count - this;
        while span > 1 {
            steps.extend((this..count).step_by(span).map(|start| without(start..(start + span).min(count))));
            span = span.div_ceil(2);
        }
        steps.extend((this..count).rev().map(|index| without(index..index + 1)));
        if let Some(fixed) = signature.fixed.filter(|fixed| *fixed > 1) {
            steps.push(reshaped(signature.clone().variadic(fixed - 1)));
        }
        for (position, ty) in signature.types().enumerate().skip(this) {
            steps.extend(simpler_types(ty, self.dialect).into_iter().map(|ty| self.with_type(position, Some(ty))));
        }
        // It may matter that a record is used twice.
        for (first, ty) in signature.types().enumerate().filter(|(_, ty)| ty.as_record().is_some()) {
            let uses: Vec<usize> =
                (0..).zip(signature.types()).filter(|(_, other)| *other == ty).map(|it| it.0).collect();
            if uses.len() > 1 && uses[0] == first {
                let everywhere = |ty: Type| {
                    uses.iter().fold(self.clone(), |case, position| case.with_type(*position, Some(ty.clone())))
                };
                steps.extend(simpler_types(ty, self.dialect).into_iter().map(everywhere));
            }
        }
        // Only the total size of the arguments may matter.
        let words = signature.arguments[this..].iter().map(|ty| ty.size(self.dialect).div_ceil(4)).sum();
        if count - this > 4 {
            steps.push(
                without(this + 1..count).with_type(this, Some(Type::structure([Member::array(Scalar::I32, words)]))),
            );
        }
        // Two arguments may matter only together, as when a third must come after both registers are taken.
        if count - this <= 6 {
            let pairs = (this..count).flat_map(|first| (first + 2..count).map(move |second| (first, second)));
            steps.extend(pairs.map(|(first, second)| self.with_type(second, None).with_type(first, None)));
        }
        steps.extend(signature.types().enumerate().map(|(position, ty)| self.with_type(position, Some(ty.clone()))));
        steps.extend((this..self.values.len()).flat_map(|position| self.with_one_field_alone(position)));
        steps.push(Self { noise: Self::PLAIN_NOISE, ..self.clone() });

        let own = self.complexity();
        let mut seen = std::collections::HashSet::new();
        steps.retain(|step| step.complexity() < own && seen.insert(step.clone()));
        steps
    }

    /// Cases that are much simpler: one of its values with at most an `int` beside it, and the examples of its rules.
    /// Where each try takes a compiler, these save most of the steps. Some may be outside a run's scope.
    pub fn leaps(&self) -> Vec<Self> {
        let (signature, this) = (&self.signature, usize::from(self.has_this()));
        let (int, mut leaps) = (Type::from(Scalar::I32), Vec::new());
        let mut add = |named: &[&Type], through_dots: &[&Type], result: Option<&Type>| {
            let own = named.iter().chain(through_dots).copied();
            let arguments = signature.arguments[..this].iter().chain(own).cloned().collect();
            let fixed = (!through_dots.is_empty()).then_some(this + named.len());
            leaps.push(
                self.recast(self.dialect, Signature { arguments, result: result.cloned(), fixed, ..signature.clone() }),
            );
        };
        if let Some(result) = &signature.result {
            add(&[], &[], Some(result));
            add(&[&int], &[], Some(result));
        }
        for (index, ty) in signature.arguments.iter().enumerate().skip(this) {
            if signature.is_variadic_argument(index) {
                add(&[&int], &[ty], None);
                add(&[&int], &[ty, &int], None);
            }
            add(&[ty], &[], None);
            add(&[ty, &int], &[], None);
            add(&[&int, ty], &[], None);
        }
        let example =
            |rule: Rule| self.recast(self.dialect, rule.example_signature()).in_convention(signature.convention);
        for example in self.rules().iter().map(example) {
            // What an example moves may show only in a later argument.
            leaps.extend([example.with_three_more(Scalar::I32), example]);
        }
        let own = self.complexity();
        leaps.retain(|leap| leap.complexity() < own);
        leaps
    }

    /// What shrinking ends at, if just the cases that pass `test` fail.
    pub fn simplest_where(&self, test: impl Fn(&Self) -> bool) -> Self {
        let step = |case: &Self| case.simpler().into_iter().find(&test);
        std::iter::successors(Some(self.clone()), step).last().expect("it starts with the case itself")
    }

    /// Every other step gives a changed type a plain value. These keep the value of one field of a record, in case that
    /// is what matters: by itself, and as the only member of a struct.
    fn with_one_field_alone(&self, position: usize) -> Vec<Self> {
        const MOST_FIELDS: usize = 24;
        let Some(ty @ Type::Record(_)) = self.signature.types().nth(position) else { return Vec::new() };
        let (image, plain) = (&self.values[position], value::plain(ty, self.dialect, position));
        let mut steps = Vec::new();
        ty.for_each_leaf(self.dialect, |leaf| {
            if steps.len() < 2 * MOST_FIELDS && leaf.bits.is_none() && leaf.read(image) != leaf.read(&plain) {
                for alone in [leaf.scalar.into(), Type::structure([leaf.scalar])] {
                    let mut step = self.with_type(position, Some(alone));
                    Leaf { offset: 0, ..leaf }.write(&mut step.values[position], leaf.read(image));
                    steps.push(step);
                }
            }
        });
        steps
    }

    /// Whether the first argument is `this`, which has to stay.
    pub fn has_this(&self) -> bool {
        let signature = &self.signature;
        !signature.arguments.is_empty()
            && (signature.method || signature.convention == callconv_abi::Convention::Thiscall)
    }

    /// Orders cases, the simplest first.
    pub fn complexity(&self) -> [usize; 4] {
        let signature = &self.signature;
        let flags = [!self.scenario.is_plain(), signature.method, signature.fixed.is_some()];
        let unusual = signature.types().zip(&self.values).enumerate();
        let unusual = unusual.filter(|(position, (ty, image))| **image != value::plain(ty, self.dialect, *position));
        [
            flags.into_iter().filter(|flag| *flag).count() + signature.arguments.len(),
            signature.types().map(|ty| weight(ty, self.dialect)).sum(),
            signature.fixed.unwrap_or(0),
            unusual.count() + usize::from(self.noise != Self::PLAIN_NOISE),
        ]
    }
}

/// Any record outweighs any scalar, and an oddity outweighs a few plain members.
fn weight(ty: &Type, dialect: Dialect) -> usize {
    let record = match ty {
        Type::Scalar(scalar) => return 1 + *scalar as usize,
        Type::Record(record) => record,
    };
    let member = |member: &Member| {
        16 + weight(&member.ty, dialect)
            + match member.extent {
                Extent::One => 0,
                Extent::Array(0) | Extent::Bits(0) => 190,
                Extent::Array(count) => 80 + count as usize,
                Extent::Bits(width) => 120 + width as usize,
                Extent::UnnamedBits(width) => 200 + width as usize,
                Extent::Flexible => 200,
            }
    };
    let attributes = [record.pack(), record.align()].into_iter().flatten().map(|bytes| 200 + bytes as usize);
    let union = if record.kind() == RecordKind::Union { 200 } else { 0 };
    // So that all structs with an odd-sized member end as `{char[3]; char}`, the one that bug reports know.
    let odd = if ty.has_odd_member(dialect) { 10 * ty.size(dialect) as usize } else { 0 };
    let flavor = match record.flavor() {
        Flavor::Plain => 0,
        Flavor::Complex => 200,
        Flavor::Class(ClassParts { base, constructor, copy_constructor, destructor }) => {
            200 + 100 * [base, constructor, copy_constructor, destructor].into_iter().filter(|has| *has).count()
        }
    };
    100 + union + flavor + odd + attributes.sum::<usize>() + record.members().iter().map(member).sum::<usize>()
}

fn simpler_types(ty: &Type, dialect: Dialect) -> Vec<Type> {
    use Scalar::*;
    let Type::Record(record) = ty else {
        return [I32, I16, I8, Float, Double, I64]
            .into_iter()
            .chain(ty.holds_any(Scalar::is_m128).then_some(M128))
            .filter(|scalar| Some(*scalar) < ty.as_scalar())
            .map(Into::into)
            .collect();
    };
    let (members, size) = (record.members(), ty.size(dialect));
    let mut types: Vec<Type> = vec![I32.into(), Type::structure([I32])];
    // The plainest records of a few telling sizes, and of this very size.
    types.extend([2, 3].map(|count| Type::structure(vec![I32; count])));
    if let Some(unit) = [I32, I16, I8].into_iter().find(|unit| size % unit.size(dialect) == 0) {
        let count = size / unit.size(dialect);
        types.push(if count <= 4 {
            Type::structure(vec![unit; count as usize])
        } else {
            Type::structure([Member::array(unit, count)])
        });
    }
    types.extend([Type::structure([I8; 3]), Type::structure([Member::array(I8, 3), I8.into()])]);
    types.extend(members.iter().map(|member| member.ty.clone()));
    let (kind, pack, align) = (record.kind(), record.pack(), record.align());
    match record.flavor() {
        Flavor::Plain => {}
        Flavor::Complex => {
            types.extend([Type::structure(members.to_vec()), Type::complex(Float), Type::complex(Double)]);
            return types;
        }
        Flavor::Class(parts) => {
            let fewer = [
                ClassParts { base: false, ..parts },
                ClassParts { constructor: false, ..parts },
                ClassParts { copy_constructor: false, ..parts },
                ClassParts { destructor: false, ..parts },
            ];
            types.extend([Type::class(parts, [I32]), Type::class(parts, [I32; 0])]);
            types.extend(fewer.map(|parts| Type::class(parts, members.to_vec())));
        }
    }
    let attributes = [
        (RecordKind::Struct, pack, align),
        (kind, None, align),
        (kind, pack, None),
        (kind, pack, align.map(|bytes| bytes.min(8).max(bytes / 2))),
    ];
    types.extend(
        attributes
            .map(|(kind, pack, align)| Record::of_flavor(record.flavor(), kind, members.to_vec(), pack, align).into()),
    );
    for (index, member) in members.iter().enumerate() {
        for replacement in simpler_members(member, dialect) {
            let members = [&members[..index], &replacement, &members[index + 1..]].concat();
            types.extend((!members.is_empty()).then(|| record.with_members(members).into()));
        }
    }
    types
}

/// Each list of members that could stand in for `member`.
fn simpler_members(member: &Member, dialect: Dialect) -> Vec<Vec<Member>> {
    let with_extent = |extent| vec![Member { extent, ..member.clone() }];
    let mut lists = vec![Vec::new(), with_extent(Extent::One)];
    match member.extent {
        Extent::One => lists.extend(member.ty.as_record().map(|inner| inner.members().to_vec())),
        Extent::Array(0) | Extent::Flexible => {}
        Extent::UnnamedBits(width) => {
            lists.extend(
                [Extent::Bits(width), Extent::Bits(0), Extent::UnnamedBits(width.div_ceil(2))].map(with_extent),
            );
        }
        Extent::Array(count) => {
            lists.extend((count <= 3).then(|| vec![member.ty.clone().into(); count as usize]));
            let cuts = std::iter::successors(Some(count.div_ceil(2)), |cut| (*cut > 1).then(|| cut.div_ceil(2)));
            lists.extend(cuts.filter(|cut| *cut < count).map(|cut| with_extent(Extent::Array(count - cut))));
        }
        Extent::Bits(width) => lists.push(with_extent(Extent::Bits(width.div_ceil(2)))),
    }
    let fits = |ty: &Type| {
        let holds =
            |width: u32| ty.as_scalar().is_some_and(|unit| unit.is_integer() && width <= 8 * unit.size(dialect));
        member.extent.width().is_none_or(holds)
    };
    lists.extend(
        simpler_types(&member.ty, dialect).into_iter().filter(fits).map(|ty| vec![Member { ty, ..member.clone() }]),
    );
    lists
}

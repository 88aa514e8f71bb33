//! One thing to try.

use std::borrow::Cow;

use callconv_abi::{Convention, Dialect, Extent, Record, Rule, RuleSet, Scalar, Signature, Topic, Type};
use serde::{Deserialize, Serialize};

use crate::fixtures::MAX_LOOKUP_BYTES;
use crate::{Feature, Features, value};

/// Which end of the call the implementation under test plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    /// It is the caller.
    Call,
    /// It is the callee.
    Callback,
}

impl Direction {
    /// Both directions.
    pub const ALL: [Self; 2] = [Self::Call, Self::Callback];
}

/// What else goes on during the call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Scenario {
    /// Nothing.
    #[default]
    Plain,
    /// The call is made in a loop, often enough to wake a JIT.
    Repeated,
    /// The FFI is entered again before the call returns.
    Nested,
    /// Several threads make the call at once.
    Threads,
    /// The callee raises an exception and handles it.
    Exception,
    /// The callee uses 64 KiB of stack.
    LargeFrame,
    /// The function is found by its name, and not called.
    Lookup,
    /// The callee cleans up as the other of cdecl and stdcall does. The outcome is information, not a verdict.
    WrongCleanup,
    /// The call is prepared once, and made several times with other values.
    Reused,
    /// Other callbacks are made and freed while this one is alive.
    ManyCallbacks,
    /// The job is done over and over in one process, whose memory is watched.
    LongLife,
}

impl Scenario {
    /// What an adapter must have declared.
    pub fn needs(self) -> Features {
        match self {
            Self::Repeated => Feature::Repeat.into(),
            Self::Reused => Feature::Reuse.into(),
            Self::Nested => Feature::Nested.into(),
            Self::Threads => Feature::Threads.into(),
            _ => Features::empty(),
        }
    }

    /// The simplest one that puts the rule to the test.
    pub fn for_rule(rule: Rule) -> Self {
        if rule.topic() == Topic::Name { Self::Lookup } else { Self::Plain }
    }

    /// Whether it is [`Self::Plain`].
    pub fn is_plain(&self) -> bool {
        *self == Self::Plain
    }
}

/// A signature, the values to pass and return, and the circumstances.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Case {
    /// The dialect in which the values are laid out and placed.
    pub dialect: Dialect,
    /// Which end is under test.
    pub direction: Direction,
    /// What else goes on.
    pub scenario: Scenario,
    /// The function's type.
    pub signature: Signature,
    /// The memory image of each argument and then of the result, in the order of [`Signature::types`].
    pub values: Vec<Vec<u8>>,
    /// The source of whatever no ABI specifies, and of the last error.
    pub noise: u32,
}

impl Case {
    /// The noise of a case whose noise does not matter.
    pub const PLAIN_NOISE: u32 = 0x5A6B_7C8D;

    /// A plain case with values that are easy to tell apart.
    pub fn plain(dialect: Dialect, direction: Direction, signature: Signature) -> Self {
        let values = signature.types().enumerate().map(|(index, ty)| value::plain(ty, dialect, index)).collect();
        Self { dialect, direction, scenario: Scenario::Plain, signature, values, noise: Self::PLAIN_NOISE }
    }

    /// The rules that the implementation must keep to pass it.
    pub fn rules(&self) -> RuleSet {
        // Only one end of a call can break these.
        let those_of_the_other_end = match self.direction {
            Direction::Call => Rule::ArgumentNarrow | Rule::ResultPointerInEax,
            Direction::Callback => Rule::ResultNarrow | Rule::ResultAlignedRoom | Rule::VariadicPromotion,
        };
        match self.scenario {
            Scenario::Lookup => self.signature.name_rules(self.dialect),
            _ => self.signature.rules(self.dialect) - those_of_the_other_end,
        }
    }

    /// The result's memory image, which is empty for `void`.
    pub fn result(&self) -> &[u8] {
        self.values.get(self.signature.arguments.len()).map_or(&[], Vec::as_slice)
    }

    /// The case as the callee sees it: with the arguments that go through `...` promoted.
    pub fn received(&self) -> Cow<'_, Self> {
        let mut received = Cow::Borrowed(self);
        for index in self.signature.fixed.unwrap_or(usize::MAX)..self.signature.arguments.len() {
            if let (Some(promoted), Type::Scalar(from)) =
                (self.signature.promotion(index), &self.signature.arguments[index])
            {
                let case = received.to_mut();
                case.values[index] = value::promote(*from, &self.values[index]);
                case.signature.arguments[index] = promoted.into();
            }
        }
        received
    }

    /// Whether its values are those of [`Self::plain`].
    pub fn has_plain_values(&self) -> bool {
        self.values == self.recast(self.dialect, self.signature.clone()).values
    }

    /// The same circumstances with another signature or dialect, and plain values.
    pub fn recast(&self, dialect: Dialect, signature: Signature) -> Self {
        Self { scenario: self.scenario, ..Self::plain(dialect, self.direction, signature) }
    }

    /// With another type and a plain value at `position`, which is an argument's index or else the result.
    pub fn with_type(&self, position: usize, ty: Option<Type>) -> Self {
        let mut case = self.clone();
        let value = ty.as_ref().map(|ty| value::plain(ty, self.dialect, position));
        if position < self.signature.arguments.len() {
            case.values.splice(position..=position, value);
            if let (None, Some(fixed)) = (&ty, &mut case.signature.fixed) {
                *fixed -= usize::from(position < *fixed);
            }
            case.signature.arguments.splice(position..=position, ty);
        } else {
            case.values.splice(position.., value);
            case.signature.result = ty;
        }
        case
    }

    /// With three more arguments of this type at the end.
    pub fn with_three_more(&self, scalar: Scalar) -> Self {
        let (mut case, ty) = (self.clone(), Type::from(scalar));
        for _ in 0..3 {
            let position = case.signature.arguments.len();
            case.values.insert(position, value::plain(&ty, case.dialect, position));
            case.signature.arguments.push(ty.clone());
        }
        case
    }

    /// The same case in another convention, with a `this` if that needs one.
    pub fn in_convention(&self, convention: Convention) -> Self {
        let case = Self { signature: self.signature.with_convention(convention), ..self.clone() };
        if convention == Convention::Thiscall { case.with_this() } else { case }
    }

    /// With a pointer as its first argument, as thiscall needs.
    fn with_this(&self) -> Self {
        let mut case = self.clone();
        let pointer = Type::from(Scalar::Pointer);
        if case.signature.arguments.first() != Some(&pointer) {
            case.values.insert(0, value::plain(&pointer, self.dialect, self.values.len()));
            case.signature.arguments.insert(0, pointer);
        }
        case
    }

    /// Whether C or C++ can express it. `va_start` needs a last named parameter that is not itself promotable, and no
    /// class may go through `...`.
    pub fn is_valid_c(&self) -> bool {
        let signature = &self.signature;
        let has_valid_dots = signature.fixed.is_none_or(|fixed| {
            let last = signature.arguments[usize::from(signature.method).min(fixed)..fixed].last();
            last.is_some_and(anchors_va_start)
                && signature.convention == Convention::Cdecl
                && !signature.arguments[fixed..].iter().any(Type::holds_class)
        });
        has_valid_dots && !signature.types().any(|ty| ty.holds_record(is_malformed))
    }

    /// Whether, if it is a lookup, the fixtures export a name for it.
    pub(crate) fn has_fixture_name(&self) -> bool {
        self.scenario != Scenario::Lookup || self.signature.decoration_bytes(self.dialect) <= MAX_LOOKUP_BYTES
    }
}

/// Whether every compiler can find the variadic arguments after a parameter of this type.
pub(crate) fn anchors_va_start(ty: &Type) -> bool {
    ty.as_scalar().is_some_and(|scalar| scalar.promoted() == scalar && scalar != Scalar::Enum && !scalar.is_vector())
}

/// Whether it has members but none with a value, or a flexible array anywhere but at its own end.
fn is_malformed(record: &Record) -> bool {
    let Some((last, earlier)) = record.members().split_last() else { return false };
    let is_flexible = |extent: Extent| extent == Extent::Flexible;
    !record.members().iter().any(|member| member.extent.has_value())
        || earlier.iter().any(|member| is_flexible(member.extent))
        || earlier.iter().chain([last]).any(|member| member.ty.holds_extent(is_flexible))
}

//! Which cases a run may try.

use callconv_abi::{Convention, Rule, Scalar, Signature};
use serde::{Deserialize, Serialize};

use crate::{Abilities, Case, Direction, Feature, Features, Rules, Scenario};

/// The rules, and what the implementation under test supports.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    /// The rules.
    pub rules: Rules,
    /// What is supported.
    pub abilities: Abilities,
}

impl Scope {
    /// The features that a case of this kind may use.
    pub fn features(&self, direction: Direction, scenario: Scenario) -> Features {
        let mut features = match (direction, scenario) {
            // Only C decorates names.
            (_, Scenario::Lookup) if !self.rules.dialects()[0].is_c() => Features::empty(),
            (_, Scenario::Lookup) => self.abilities.lookup - Feature::Method,
            (Direction::Call, _) => self.abilities.calls,
            // A callback only ever sees promoted values.
            (Direction::Callback, _) => self.abilities.callbacks | Feature::Promotion,
        };
        features &= self.rules.features();
        // The linkers of different dialects decorate stdcall differently.
        if self.rules.dialects().len() > 1 && scenario == Scenario::Lookup {
            features -= Feature::Stdcall;
        }
        features
    }

    /// The conventions that a case of this kind may use.
    pub fn conventions(&self, direction: Direction, scenario: Scenario) -> impl Iterator<Item = Convention> + use<> {
        Feature::conventions_in(self.features(direction, scenario))
    }

    /// The features that the case needs and that are not on offer.
    pub fn missing(&self, case: &Case) -> Features {
        let needed = Feature::of_signature(&case.signature) | case.scenario.needs();
        needed - self.features(case.direction, case.scenario)
    }

    /// Whether the case is both supported and promised.
    pub fn admits(&self, case: &Case) -> bool {
        self.missing(case).is_empty()
            && case.is_valid_c()
            && self.rules.promise(&case.signature)
            && case.has_fixture_name()
            && self.abilities.beyond_limits(&case.signature).is_none()
            && (case.scenario != Scenario::ManyCallbacks || self.abilities.callback_limit() > 1)
    }

    /// The rule's example, in each direction in which it is supported and puts the rule to the test.
    pub fn examples(&self, rule: Rule) -> Vec<Case> {
        let scenario = Scenario::for_rule(rule);
        let (dialect, signature) = (self.rules.dialects()[0], rule.example_signature());
        let example = |direction: Direction| {
            let own = Case { scenario, ..Case::plain(dialect, direction, signature.clone()) };
            // An FFI may lack the example's convention, and have another to which the rule applies.
            let recast = self.conventions(direction, scenario).map(|convention| own.in_convention(convention));
            [own.clone()].into_iter().chain(recast).find(|case| self.admits(case) && case.rules().contains(rule))
        };
        let is_possible = |direction: &Direction| scenario.is_plain() || *direction == Direction::Call;
        Direction::ALL.into_iter().filter(is_possible).filter_map(example).collect()
    }

    /// `int f(void *)`, in the simplest convention that is supported in this direction.
    pub fn simplest_case(&self, direction: Direction) -> Option<Case> {
        let convention = self.conventions(direction, Scenario::Plain).next()?;
        Some(Case::plain(
            self.rules.dialects()[0],
            direction,
            Signature::new(convention, Scalar::I32, [Scalar::Pointer]),
        ))
    }

    /// Whether there is nothing to try.
    pub fn is_empty(&self) -> bool {
        self.kinds().next().is_none()
    }

    /// Each kind of case that can be drawn, with its weight.
    pub(crate) fn kinds(&self) -> impl Iterator<Item = (Direction, Scenario, u32)> {
        use Direction::*;
        use Scenario::*;
        // The costly kinds are rare; the faults that they show depend little on the signature.
        const KINDS: [(Direction, Scenario, u32); 12] = [
            (Call, Plain, 2000),
            (Callback, Plain, 2000),
            (Call, Repeated, 1000),
            (Call, Reused, 200),
            (Callback, ManyCallbacks, 8),
            (Call, Nested, 60),
            (Callback, Nested, 60),
            (Call, Lookup, 60),
            (Call, Exception, 20),
            (Call, LargeFrame, 20),
            (Call, Threads, 4),
            (Callback, Threads, 4),
        ];
        KINDS.into_iter().filter(|(direction, scenario, _)| {
            let features = self.features(*direction, *scenario);
            let possible = match scenario {
                Nested => !(self.abilities.calls.is_empty() || self.abilities.callbacks.is_empty()),
                ManyCallbacks => self.abilities.callback_limit() > 1,
                _ => true,
            };
            possible && !features.is_disjoint(Feature::CONVENTIONS) && features.is_superset(scenario.needs())
        })
    }
}

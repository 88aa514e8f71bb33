//! What the FFI supports, against what it did when its known failures were blessed.

use callconv_abi::{Check, Fault};
use callconv_cases::{Abilities, Case, Direction, Feature, Features, Scope};
use callconv_findings::Verdict;

use super::Run;
use crate::runner::{Kind, Partner};
use crate::{Error, Finding};

/// An FFI that declines this many cases with a feature, and takes none, does not really support it.
const DECLINES_THAT_TELL: usize = 30;
/// Enough to hold that many with the rarest feature.
const SAMPLE: u64 = 6000;

impl Run<'_> {
    /// Whether the case could have been tried on the FFI that was blessed, or on the baseline.
    pub(super) fn was_in_scope(&self, case: &Case) -> bool {
        let blessed = |abilities: Abilities| Scope { rules: self.scope_of(case).rules, abilities }.admits(case);
        !self.scope_has_grown
            || self.expectations.is_some_and(|expectations| blessed(expectations.supports.abilities()))
    }

    /// Makes a finding of anything that the FFI has lost.
    pub(super) fn compare_abilities(&mut self) -> Result<(), Error> {
        let Some(expectations) = self.expectations else { return Ok(()) };
        let (before, mut now) = (expectations.supports.abilities(), self.scopes[0].abilities.clone());
        let mut losses = Vec::new();
        if !expectations.is_format_1() {
            let limits = |it: &Abilities| [it.argument_limit().min(Abilities::MOST_ARGUMENTS), it.callback_limit()];
            let names = [(Direction::Call, "arguments"), (Direction::Callback, "callbacks at once")];
            for (((direction, name), before), now) in names.into_iter().zip(limits(&before)).zip(limits(&now)) {
                let loss = (direction, format!("it still takes {before} {name}"), format!("it takes only {now}"));
                losses.extend((now < before).then_some(loss));
            }
        } else if self.tester.runner.kind() != Kind::Model && !self.options.bless {
            // Such a file does not say which cases were declined, only that these features were supported.
            now.calls -= self.declined_features(Direction::Call)?;
            now.callbacks -= self.declined_features(Direction::Callback)?;
        }
        let stated = [("packings", before.packings, now.packings), ("alignments", before.alignments, now.alignments)];
        for (name, before, now) in stated {
            if let Some(now) = now.filter(|now| before.is_none_or(|before| !now.includes(before))) {
                let before = before.map_or("all".into(), |before| before.to_string());
                let expected = format!("it still has these {name}: {before}");
                losses.push((Direction::Call, expected, format!("it has only {now}")));
            }
        }
        for ((job, before), (_, now)) in before.jobs().into_iter().zip(now.jobs()) {
            let direction = if job == "callbacks" { Direction::Callback } else { Direction::Call };
            let expected = format!("its {job} still support: {}", Feature::spell(before - now));
            losses.extend((!now.is_superset(before)).then(|| (direction, expected, "they no longer do".into())));
        }
        for (direction, expected, observed) in losses {
            self.add_finding(Finding::without_witness(direction, Fault::new(Check::Capability, expected, observed)));
        }
        Ok(())
    }

    /// The features that the FFI declares, but declines wherever they are used.
    fn declined_features(&self, direction: Direction) -> Result<Features, Error> {
        let sample = (0..SAMPLE).map(|index| self.scopes[0].draw_case(0, index));
        let sample: Vec<Case> = sample.filter(|case| case.direction == direction && case.scenario.is_plain()).collect();
        let (mut trials, mut declined) = (self.tester.trials(Partner::Probe), Features::empty());
        for feature in Features::all() {
            let uses = |case: &&Case| Feature::of_signature(&case.signature).contains(feature);
            let is_safe = |case: &&Case| !self.claims.list.iter().any(|it| it.kills_worker() && it.reaches(case));
            let cases: Vec<Case> =
                sample.iter().filter(uses).filter(is_safe).take(DECLINES_THAT_TELL).cloned().collect();
            let is_taken = |_: &Case, verdict: &Verdict| !matches!(verdict, Verdict::Declined(_));
            if cases.len() == DECLINES_THAT_TELL && trials.find(&cases, is_taken)?.is_none() {
                declined |= feature;
            }
        }
        Ok(declined)
    }
}

//! The catalogue's part in a gate. A known failure's condition has to be wide, or another seed would step outside it.
//! So what each catalogue case in its reach did is *pinned* when it is blessed, and must not get worse.

use std::collections::HashMap;

use callconv_abi::{Check, Convention};
use callconv_cases::{Case, Catalogue, Direction};
use callconv_findings::Symptom;
use rayon::prelude::*;

use super::Run;
use super::rounds::{Done, Task};
use crate::Error;
use crate::runner::{Kind, Partner, Phase};
use crate::store::{Before, Pins};
use crate::triage::{Claim, Owner, Proof};

/// Which of a catalogue's cases to run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Selection {
    All,
    /// The longest lists and the largest structs.
    Extremes,
    InReach,
    /// Those in reach with narrow fields, in another order. Garbage that one case leaves may make the next look right.
    NarrowOnesBackwards,
}

impl Run<'_> {
    /// What a case did when it was pinned, if it is one of the catalogue's.
    pub(super) fn pinned(&self, phase: &Phase, number: u64) -> Before {
        let Some((pins, catalogue)) = self.pins().zip(phase.catalogue()) else { return Before::Unknown };
        let item = Catalogue::item_of(number);
        if self.scope_has_grown && !self.was_in_scope(&catalogue.shape(item)) {
            return Before::Unknown;
        }
        pins.get(catalogue, item)
    }

    fn pins(&self) -> Option<&Pins> {
        self.expectations.filter(|it| !it.is_format_1() && !self.options.bless).map(|expectations| &expectations.pinned)
    }

    /// Runs the pinned cases. A known failure whose witness passes counts only if one of them still shows it.
    pub(super) fn try_pinned(&mut self) -> Result<(), Error> {
        if self.pins().is_some() {
            self.run_cases_in_reach(Selection::InReach)?;
        }
        for claim in self.claims.list.iter_mut().filter(|claim| claim.proof == Proof::Awaited) {
            claim.proof = Proof::Gone;
        }
        Ok(())
    }

    /// Pins what the FFI does now. The whole catalogue is explored first, so that no case outside every reach fails.
    pub(super) fn pin(&mut self) -> Result<(), Error> {
        let scope = &self.scopes[0];
        if self.tester.runner.kind() != Kind::Model {
            let kinds = Direction::ALL.into_iter().flat_map(|direction| Catalogue::plain_ones(scope, direction));
            self.run_catalogues(kinds.collect(), Selection::All)?;
        }
        loop {
            let claims = self.claims.list.len();
            self.recording = Some(Pins::default());
            self.run_cases_in_reach(Selection::InReach)?;
            self.run_cases_in_reach(Selection::NarrowOnesBackwards)?;
            self.report.pins = self.recording.take().unwrap_or_default();
            if self.claims.list.len() == claims {
                return Ok(());
            }
        }
    }

    /// A seed draws such sizes too seldom to rely on. They run in one convention, and that is stdcall if there is one,
    /// since its pop depends on them too.
    pub(super) fn try_extremes(&mut self) -> Result<(), Error> {
        if !self.is_of_default_size() || self.options.bless {
            return Ok(());
        }
        let choose = |direction| {
            Catalogue::plain_ones(&self.scopes[0], direction)
                .into_iter()
                .min_by_key(|it| it.convention != Convention::Stdcall)
        };
        self.run_catalogues(Direction::ALL.into_iter().filter_map(choose).collect(), Selection::Extremes)
    }

    pub(super) fn record(&mut self, phase: &Phase, number: u64, outcome: Before) {
        if let Some((pins, catalogue)) = self.recording.as_mut().zip(phase.catalogue()) {
            pins.add(catalogue, Catalogue::item_of(number), outcome);
        }
    }

    /// The claims whose reach is pinned: the known ones, or all that are about to be.
    fn pinned_claims(&self) -> impl Iterator<Item = &Claim> {
        let is_pinned = |claim: &&Claim| self.options.bless || matches!(claim.owner, Owner::Known(_));
        self.claims
            .list
            .iter()
            .filter(is_pinned)
            .filter(|claim| claim.proof != Proof::Gone && claim.check != Check::Leak)
    }

    fn run_cases_in_reach(&mut self, selection: Selection) -> Result<(), Error> {
        let mut catalogues = Vec::new();
        for (scope, Claim { condition, .. }) in
            self.scopes.iter().flat_map(|it| self.pinned_claims().map(move |claim| (it, claim)))
        {
            let named = self.options.compiler.as_ref().filter(|_| self.tester.runner.kind() == Kind::Model);
            let dialect = named.map_or(scope.rules.dialects()[0], |compiler| compiler.dialect());
            let (direction, scenario) = (condition.direction, condition.scenario);
            catalogues.extend(condition.conventions.iter().map(|it| Catalogue {
                dialect,
                direction,
                convention: *it,
                scenario,
            }));
        }
        catalogues.sort();
        catalogues.dedup();
        self.run_catalogues(catalogues, selection)
    }

    fn run_catalogues(&mut self, catalogues: Vec<Catalogue>, selection: Selection) -> Result<(), Error> {
        let mut phases = Vec::new();
        for catalogue in catalogues {
            let sample = catalogue.shape(0);
            phases.push(Phase::of_catalogue(catalogue, self.scope_of(&sample), self.first_partner(&sample)?));
        }
        let lists: Vec<_> = phases.par_iter().map(|phase| self.numbers_in(phase, selection)).collect();
        let mut tasks = Vec::new();
        for (phase, numbers) in lists.iter().enumerate() {
            let lists = phases[phase].split(numbers, self.tester.runner.kind());
            tasks.extend(lists.into_iter().map(|numbers| Task {
                phase,
                numbers,
                is_isolated: !matches!(selection, Selection::All | Selection::Extremes),
            }));
        }
        self.work_through(&mut phases, tasks)
    }

    /// Those that passed come first, so that nothing has failed in their worker before them.
    fn numbers_in(&self, phase: &Phase, selection: Selection) -> Vec<u64> {
        let Some(catalogue) = phase.catalogue() else { return Vec::new() };
        let is_cheap = catalogue.scenario.is_plain() && matches!(phase.partner, Partner::Probe);
        let is_wanted = |case: &Case| {
            let reaches = |claim: &Claim| claim.condition.scenario == case.scenario && claim.condition.matches(case);
            (matches!(selection, Selection::All | Selection::Extremes) || self.pinned_claims().any(reaches))
                && phase.sequence.scope.admits(case)
        };
        let items = 0..if is_cheap { Catalogue::length() } else { Catalogue::short_length() };
        let items = items.filter(|item| selection != Selection::Extremes || Catalogue::is_extreme(*item));
        let mut items: Vec<u64> = items.filter(|item| is_wanted(&catalogue.shape(*item))).collect();
        items.sort_by_cached_key(|item| match self.pinned(phase, catalogue.numbers(*item).start) {
            Before::Ran(symptoms) if symptoms.is_empty() => 0,
            before => 2 - u8::from(before.survived()),
        });
        if selection == Selection::NarrowOnesBackwards {
            let has_survived =
                |item: &u64| self.recording.as_ref().is_some_and(|pins| pins.get(catalogue, *item).survived());
            items.retain(|item| catalogue.numbers(*item).count() > 1 && has_survived(item));
            items.reverse();
        }
        items.into_iter().flat_map(|item| catalogue.numbers(item)).collect()
    }

    /// Marks each known claim as repaired if a pinned case in its reach no longer fails its check.
    pub(super) fn note_repairs<'d>(&mut self, phases: &[Phase], round: impl Iterator<Item = &'d Done>) {
        let mut now: HashMap<(usize, u64), Before> = HashMap::new();
        for done in round.filter(|done| self.pins().is_some() && phases[done.task.phase].catalogue().is_some()) {
            for (number, outcome) in done.log.outcomes() {
                now.entry((done.task.phase, Catalogue::item_of(number))).or_default().join(outcome);
            }
        }
        for ((phase, item), now) in now.into_iter().filter(|(_, now)| now.survived()) {
            let Some(catalogue) = phases[phase].catalogue() else { continue };
            let (Before::Ran(then), Before::Ran(now)) =
                (self.pinned(&phases[phase], catalogue.numbers(item).start), now)
            else {
                continue;
            };
            let is_left = |check: Check| now.iter().any(|it| it.check == check || it.check == Check::Capability);
            for Symptom { check, .. } in then.into_iter().filter(|symptom| !is_left(symptom.check)) {
                let case = catalogue.shape(item);
                self.claims
                    .list
                    .iter_mut()
                    .filter(|claim| claim.covers(&case, check))
                    .for_each(|it| it.is_repaired = true);
            }
        }
    }
}

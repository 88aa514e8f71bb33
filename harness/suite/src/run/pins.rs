//! The catalogue's part in a gate. A known failure's condition has to be wide, or another seed would step outside it.
//! So what each catalogue case in its reach did is *pinned* when it is blessed, and must not get worse.

use std::collections::HashMap;

use callconv_abi::Check;
use callconv_cases::{Case, Catalogue, Direction, Scenario};
use callconv_engine::symptom::Symptom;
use rayon::prelude::*;

use super::Run;
use super::rounds::{Done, Task};
use crate::Error;
use crate::phases::Phase;
use crate::runner::{Kind, Partner};
use crate::store::Pins;
use crate::triage::{Before, Cause, Owner, Proof};

/// Which of a catalogue's cases to run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Selection {
    All,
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
        for cause in self.causes.list.iter_mut().filter(|cause| cause.proof == Proof::Awaited) {
            cause.proof = Proof::Gone;
        }
        Ok(())
    }

    /// Pins what the FFI does now. The whole catalogue is explored first, so that no case outside every reach fails.
    pub(super) fn pin(&mut self) -> Result<(), Error> {
        let scope = &self.scopes[0];
        if self.tester.runner.kind() != Kind::Model {
            let kinds = Direction::ALL.into_iter().flat_map(|direction| {
                let (dialect, scenario) = (scope.rules.dialects()[0], Scenario::Plain);
                scope.conventions(direction, scenario).map(move |convention| Catalogue {
                    dialect,
                    direction,
                    convention,
                    scenario,
                })
            });
            self.run_catalogues(kinds.collect(), Selection::All)?;
        }
        loop {
            let causes = self.causes.list.len();
            self.recording = Some(Pins::default());
            self.run_cases_in_reach(Selection::InReach)?;
            self.run_cases_in_reach(Selection::NarrowOnesBackwards)?;
            self.report.pins = self.recording.take().unwrap_or_default();
            if self.causes.list.len() == causes {
                return Ok(());
            }
        }
    }

    pub(super) fn record(&mut self, phase: &Phase, number: u64, outcome: Before) {
        if let Some((pins, catalogue)) = self.recording.as_mut().zip(phase.catalogue()) {
            pins.add(catalogue, Catalogue::item_of(number), outcome);
        }
    }

    /// The causes whose reach is pinned: the known ones, or all that are about to be.
    fn pinned_causes(&self) -> impl Iterator<Item = &Cause> {
        let is_pinned = |cause: &&Cause| self.options.bless || matches!(cause.owner, Owner::Known(_));
        self.causes
            .list
            .iter()
            .filter(is_pinned)
            .filter(|cause| cause.proof != Proof::Gone && cause.check != Check::Leak)
    }

    fn run_cases_in_reach(&mut self, selection: Selection) -> Result<(), Error> {
        let mut catalogues = Vec::new();
        for (scope, Cause { condition, .. }) in
            self.scopes.iter().flat_map(|it| self.pinned_causes().map(move |cause| (it, cause)))
        {
            let named = self.options.compiler.as_ref().filter(|_| self.tester.runner.kind() == Kind::Model);
            let dialect = named.map_or(scope.rules.dialects()[0], |compiler| compiler.kind.dialect());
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
                is_isolated: selection != Selection::All,
            }));
        }
        self.work_through(&mut phases, tasks)
    }

    /// Those that passed come first, so that nothing has failed in their worker before them.
    fn numbers_in(&self, phase: &Phase, selection: Selection) -> Vec<u64> {
        let Some(catalogue) = phase.catalogue() else { return Vec::new() };
        let is_cheap = catalogue.scenario.is_plain() && matches!(phase.partner, Partner::Probe);
        let is_wanted = |case: &Case| {
            let reaches = |cause: &Cause| cause.condition.scenario == case.scenario && cause.condition.matches(case);
            (selection == Selection::All || self.pinned_causes().any(reaches)) && phase.course.scope.admits(case)
        };
        let items = 0..if is_cheap { Catalogue::length() } else { Catalogue::short_length() };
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

    /// Marks each known cause as repaired if a pinned case in its reach no longer fails its check.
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
                self.causes
                    .list
                    .iter_mut()
                    .filter(|cause| cause.covers(&case, check))
                    .for_each(|it| it.is_repaired = true);
            }
        }
    }
}

//! Runs one task of a round.
//!
//! A case that a known or found fault reaches may leave its worker in any state. So such cases are kept out of the
//! *clean* workers, where no failure can be anybody else's, and run in *isolated* ones.

use std::collections::{HashMap, HashSet};

use callconv_abi::Check;
use callconv_cases::{Case, Condition};
use callconv_protocol::{Record, Stop};

use crate::Error;
use crate::runner::{Exploration, Observation, Phase};
use crate::store::Before;
use crate::triage::{Claim, Claims, Proof, Tester};

/// Lists longer than this count as alike.
const LONG_LIST: usize = 4;
/// Each case that ruins a worker unseen takes one for certain, so few are spent on them.
const MOST_CORRUPTED: u32 = 3;

/// The cases in one claim's reach that have as many arguments. They are skipped together, once one has ended a worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Group {
    pub(super) claim: usize,
    arguments: usize,
}

/// What came of a task.
#[derive(Default)]
pub(super) struct Log {
    /// What each worker did.
    pub(super) workers: Vec<Vec<Observation>>,
    pub(super) skipped: Vec<(Observation, Group)>,
    /// The cases that were not reached, and must be handed out again.
    pub(super) left: Vec<u64>,
    /// The groups that ended a worker.
    pub(super) killers: Vec<Group>,
}

impl Log {
    pub(super) fn observations(&self) -> impl Iterator<Item = &Observation> {
        self.workers.iter().flatten()
    }

    /// What each case did, for comparing another run with.
    pub(super) fn outcomes(&self) -> impl Iterator<Item = (u64, Before)> {
        let ran = self.observations().map(|it| (it.number, Before::Ran(it.record.symptoms.clone())));
        ran.chain(self.skipped.iter().map(|(it, _)| (it.number, Before::Skipped)))
    }
}

/// Runs the cases that meet none of `avoid` in one worker, up to the first that fails.
pub(super) fn run_clean(tester: Tester<'_>, phase: &Phase, numbers: &[u64], avoid: &[Condition]) -> Result<Log, Error> {
    let stop = if tester.declines_fail { Stop::AtFailureOrDecline } else { Stop::AtFailure };
    let mut observations = tester.explore(&Exploration { phase, numbers, avoid, stop, terms: tester.terms() })?;
    // A compiler's failure does not stop the worker, which never hears of it.
    let first_failure = observations.iter().position(|observation| !observation.record.symptoms.is_empty());
    observations.truncate(first_failure.map_or(usize::MAX, |position| position + 1));
    Ok(Log { left: numbers[observations.len()..].to_vec(), workers: vec![observations], ..Log::default() })
}

/// How to run cases that some claim reaches.
#[derive(Clone, Copy)]
pub(super) struct Isolation<'a> {
    pub(super) tester: Tester<'a>,
    pub(super) claims: &'a Claims,
    /// The groups that have ended a worker in earlier rounds.
    pub(super) killers: &'a HashSet<Group>,
    /// How many workers each of those may end in this task. Any other group may end at least one.
    pub(super) samples: u32,
}

struct Pending {
    number: u64,
    /// Where it may end its worker.
    risk: Option<Risk>,
}

struct Risk {
    group: Group,
    /// For counting it if it is skipped.
    record: Record,
    /// Whether it is known to have survived. It is then run whatever its group does, until it proves that wrong.
    has_survived: bool,
}

impl Isolation<'_> {
    /// Runs the cases in as few workers as they allow. A death that no claim explains ends the task.
    pub(super) fn run(self, phase: &Phase, numbers: &[u64], before: impl Fn(u64) -> Before) -> Result<Log, Error> {
        let is_risky = self.claims.list.iter().any(|claim| claim.kills_worker() && claim.proof != Proof::Gone);
        let assess = |number: u64| {
            let case = is_risky.then(|| phase.sequence.case(number))?;
            let group = self.group_of(&case)?;
            Some(Risk { group, record: Record::of(&case), has_survived: before(number).survived() })
        };
        let pending = numbers.iter().map(|number| Pending { number: *number, risk: assess(*number) });
        let may_hang = |pending: &Pending| {
            let is_hang = |claim: &Claim| claim.check == Check::Hang && claim.proof == Proof::Shown;
            pending.risk.as_ref().is_some_and(|risk| !risk.has_survived && is_hang(&self.claims.list[risk.group.claim]))
        };
        let (hanging, others) = pending.partition(may_hang);
        let mut log = Log::default();
        self.run_in_turn(phase, others, false, &mut log)?;
        self.run_in_turn(phase, hanging, true, &mut log)?;
        Ok(log)
    }

    fn group_of(self, case: &Case) -> Option<Group> {
        let find =
            |test: fn(&Claim) -> bool| self.claims.list.iter().position(|claim| test(claim) && claim.reaches(case));
        let claim = find(Claim::corrupts_worker).or_else(|| find(Claim::kills_worker))?;
        let arguments = case.signature.arguments.len() - usize::from(case.has_this());
        Some(Group { claim, arguments: arguments.min(LONG_LIST) })
    }

    fn allowance(self, group: Group) -> u32 {
        let samples = if self.killers.contains(&group) { self.samples } else { self.samples.max(1) };
        if self.claims.list[group.claim].corrupts_worker() { samples.min(MOST_CORRUPTED) } else { samples }
    }

    /// With `cut_short`, the cases get the short timeout, and one that outlasts it counts as skipped.
    fn run_in_turn(
        self,
        phase: &Phase,
        mut pending: Vec<Pending>,
        cut_short: bool,
        log: &mut Log,
    ) -> Result<(), Error> {
        let terms = if cut_short { self.tester.short_terms() } else { self.tester.terms() };
        let (mut deaths, mut trusts_survivors) = (HashMap::<Group, u32>::new(), true);
        let ruins =
            |it: &Pending| it.risk.as_ref().is_some_and(|risk| self.claims.list[risk.group.claim].corrupts_worker());
        loop {
            let is_spent = |risk: &Risk| {
                deaths.get(&risk.group).copied().unwrap_or(0) >= self.allowance(risk.group)
                    && !(risk.has_survived && trusts_survivors)
            };
            for Pending { number, risk } in pending.extract_if(.., |it| it.risk.as_ref().is_some_and(is_spent)) {
                log.skipped.extend(risk.map(|it| (Observation::new(number, it.record), it.group)));
            }
            if pending.is_empty() {
                return Ok(());
            }
            let end = pending.iter().position(ruins).map_or(pending.len(), |position| position + 1);
            let numbers: Vec<u64> = pending[..end].iter().map(|it| it.number).collect();
            let exploration = Exploration { phase, numbers: &numbers, avoid: &[], stop: Stop::AtCrash, terms };
            let mut observations = self.tester.explore(&exploration)?;
            let last = pending.drain(..observations.len()).next_back().expect("a worker gets to its first case");
            let has_died = observations.last().is_some_and(Observation::ends_worker);
            match &last.risk {
                Some(risk) if has_died || ruins(&last) => {
                    *deaths.entry(risk.group).or_default() += 1;
                    trusts_survivors &= !(risk.has_survived && has_died);
                    log.killers.push(risk.group);
                    let is_cut = |it: &mut Observation| cut_short && it.record.symptoms == [Check::Hang.into()];
                    log.skipped.extend(observations.pop_if(is_cut).map(|observation| (observation, risk.group)));
                }
                None if has_died => log.left.extend(pending.drain(..).map(|it| it.number)),
                _ => {}
            }
            log.workers.push(observations);
        }
    }
}

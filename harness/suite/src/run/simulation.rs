//! An FFI that is only a list of faults, for testing triage with no worker. It says nothing about any ABI.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use callconv_abi::{Check, Convention, Dialect, Fault};
use callconv_cases::{Case, Class, Direction, Scope};
use callconv_findings::Verdict;
use callconv_protocol::{Outcome, Record, Repeated, Stop};

use crate::runner::{Compilers, Exploration, Kind, Observation, Partner, Phase, Runner, Session, Terms};
use crate::{Error, Options};

/// The cases that a fault strikes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Trigger {
    Always,
    Argument(Class),
    /// The first, and later the second.
    Pair(Class, Class),
    /// As an argument after the first. No condition can say that.
    NotFirst(Class),
    /// As the only argument.
    Alone(Class),
    Result(Class),
    /// The job with this number, counting over all workers.
    Job(u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Effect {
    /// It fails this check, with this detail.
    Fails(Check, i32),
    /// It pops so much more. Such faults add up.
    Pops(i32),
    Crashes,
    Declines,
    /// Every later case in the worker gets a wrong last error.
    RuinsWorker,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct SimulatedFault {
    pub(super) direction: Direction,
    /// None for all.
    pub(super) convention: Option<Convention>,
    pub(super) trigger: Trigger,
    pub(super) effect: Effect,
}

pub(super) struct SimulatedFfi<'a> {
    faults: Vec<SimulatedFault>,
    options: &'a Options,
    jobs: AtomicU64,
}

impl SimulatedFault {
    fn strikes(&self, case: &Case, job: u64) -> bool {
        let signature = &case.signature;
        if self.direction != case.direction || self.convention.is_some_and(|own| own != signature.convention) {
            return false;
        }
        let mut classes = signature.arguments.iter().map(|ty| Class::of(Some(ty), case.dialect));
        match self.trigger {
            Trigger::Always => true,
            Trigger::Argument(class) => classes.any(|own| own == class),
            Trigger::Pair(first, second) => classes.any(|own| own == first) && classes.any(|own| own == second),
            Trigger::NotFirst(class) => classes.skip(1).any(|own| own == class),
            Trigger::Alone(class) => classes.eq([class]),
            Trigger::Result(class) => Class::of(signature.result.as_ref(), case.dialect) == class,
            Trigger::Job(number) => job == number,
        }
    }
}

impl<'a> SimulatedFfi<'a> {
    pub(super) fn new(faults: &[SimulatedFault], options: &'a Options) -> Self {
        Self { faults: faults.to_vec(), options, jobs: AtomicU64::new(0) }
    }

    /// What the case does in a worker that may be ruined.
    pub(super) fn verdict(&self, case: &Case, is_ruined: &mut bool) -> Verdict {
        let job = self.jobs.fetch_add(1, Relaxed);
        let effects: Vec<Effect> = self.faults.iter().filter(|it| it.strikes(case, job)).map(|it| it.effect).collect();
        if effects.contains(&Effect::Declines) {
            return Verdict::Declined("not simulated".into());
        }
        if effects.contains(&Effect::Crashes) {
            return Fault::crash(0).into();
        }
        let (mut symptoms, mut popped) = (Vec::new(), 0);
        symptoms.extend(is_ruined.then_some((Check::LastError, 0)));
        for effect in effects {
            match effect {
                Effect::Fails(check, detail) if !symptoms.contains(&(check, detail)) => symptoms.push((check, detail)),
                Effect::Pops(bytes) => popped += bytes,
                Effect::RuinsWorker => *is_ruined = true,
                _ => {}
            }
        }
        symptoms.extend((popped != 0).then_some((Check::Stack, popped)));
        let failures = symptoms.iter().map(|(check, detail)| Fault::new(*check, "", "").with_detail(*detail).into());
        if symptoms.is_empty() { Verdict::Passed } else { Verdict::Failed(failures.collect()) }
    }
}

impl Runner for SimulatedFfi<'_> {
    fn kind(&self) -> Kind {
        Kind::Library
    }

    fn phases(&self, scopes: &[Scope]) -> Result<Vec<Phase>, Error> {
        Ok(vec![Phase::drawn(&scopes[0], self.options.cases.unwrap_or_default(), self.options)])
    }

    fn explore(
        &self,
        Exploration { phase, numbers, avoid, stop, .. }: &Exploration<'_>,
    ) -> Result<Vec<Observation>, Error> {
        let (mut observations, mut is_ruined) = (Vec::new(), false);
        for number in *numbers {
            let case = phase.sequence.case(*number);
            let mut observation = Observation::new(*number, Record { outcome: Outcome::Avoided, ..Record::of(&case) });
            let mut is_last = false;
            if !avoid.iter().any(|condition| condition.matches(&case)) {
                let verdict = self.verdict(&case, &mut is_ruined);
                (observation.record.outcome, observation.record.symptoms) = (Outcome::Judged, verdict.symptoms());
                is_last = verdict.ends_worker() || *stop != Stop::AtCrash && !verdict.failures().is_empty();
                if let Verdict::Declined(reason) = verdict {
                    (observation.record.outcome, observation.reason) = (Outcome::Declined(0), Some(reason));
                    is_last = *stop == Stop::AtFailureOrDecline;
                }
            }
            observations.push(observation);
            if is_last {
                break;
            }
        }
        Ok(observations)
    }

    fn session(&self, _: &Partner) -> Box<dyn Session + '_> {
        Box::new(SimulatedSession { ffi: self, is_ruined: false })
    }

    fn compilers(&self, _: Dialect) -> Result<Compilers, String> {
        Err("a simulation has no compiler".into())
    }

    fn check_model(&self, _: &Partner, cases: &[Case]) -> Result<Vec<bool>, Error> {
        Ok(vec![false; cases.len()])
    }
}

struct SimulatedSession<'a> {
    ffi: &'a SimulatedFfi<'a>,
    is_ruined: bool,
}

impl Session for SimulatedSession<'_> {
    fn load(&mut self, _: &[Case]) -> Result<(), Error> {
        Ok(())
    }

    fn run(&mut self, case: &Case, _: Option<usize>, _: Terms) -> Result<Verdict, Error> {
        let verdict = self.ffi.verdict(case, &mut self.is_ruined);
        self.is_ruined &= !verdict.ends_worker();
        Ok(verdict)
    }

    fn repeat(&mut self, _: &[Case], _: u64, _: &[Check], _: Terms) -> Result<Repeated, Error> {
        Ok(Repeated::Done { committed_bytes: 0 })
    }

    fn has_worker(&self) -> bool {
        false
    }

    fn replace_worker(&mut self) {
        self.is_ruined = false;
    }
}

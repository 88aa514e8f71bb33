//! A whole run: what is known first, then rounds of exploring and triage, then the report. It reaches the
//! implementation under test only through a [`Runner`].

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use callconv_abi::{Answers, Check};
use callconv_cases::{Case, Scope};

use crate::distinct::Distinct;
use crate::report::{Disputed, Ending, Known, RuleCounts, Standing, printable};
use crate::runner::{Kind, Partner, Runner, cases_for};
use crate::store::{Expectations, Pins, Supports};
use crate::triage::{Claim, Claims, Owner, Proof, Tester};
use crate::{Control, Error, Finding, Options, Report, Shard};

mod abilities;
mod blame;
mod cleanup;
mod counts;
mod examples;
mod hidden;
mod investigate;
mod isolation;
mod known;
mod leaks;
mod pins;
mod rounds;
#[cfg(test)]
mod simulation;
mod survey;
#[cfg(test)]
mod tests;

const MOST_FINDINGS_OF_A_BASELINE: usize = 200;

/// An implementation, and how to test it.
pub(crate) struct Target<'a> {
    pub(crate) runner: &'a dyn Runner,
    /// One for each dialect that the core is tried in, and otherwise just one.
    pub(crate) scopes: Vec<Scope>,
    pub(crate) options: &'a Options,
}

/// A run in progress.
struct Run<'a> {
    tester: Tester<'a>,
    /// The earlier build, on which each failing case is tried too.
    baseline: Option<Tester<'a>>,
    scopes: Vec<Scope>,
    options: &'a Options,
    /// From the user's file, or from the baseline.
    expectations: Option<&'a Expectations>,
    /// Whether some cases can be tried that could not be when the expectations were made.
    scope_has_grown: bool,
    /// Whether compilers confirm the findings.
    confirms: bool,
    control: &'a Control,
    deadline: Option<Instant>,
    report: Report,
    claims: Claims,
    killers: HashSet<isolation::Group>,
    witnesses_in_doubt: Vec<known::InDoubt<'a>>,
    /// What the catalogue's cases do, while that is being pinned.
    recording: Option<Pins>,
    distinct: Distinct,
    rule_counts: RuleCounts,
    samples: hidden::Samples,
    /// How many of the seed's cases were run to a verdict.
    explored: u64,
    /// How many failures did not recur.
    unrepeatable: usize,
}

/// The options with which a baseline is blessed, for a run that has these.
pub(crate) fn for_baseline(kind: Kind, options: &Options) -> Options {
    Options {
        bless: true,
        cases: options.cases.or(options.compiler.is_none().then(|| cases_for(kind, options))),
        baseline: None,
        expectations: None,
        regressions: Vec::new(),
        time: None,
        shard: Shard::WHOLE,
        most_findings: MOST_FINDINGS_OF_A_BASELINE,
        ..options.clone()
    }
}

/// Runs the suite. A baseline is blessed first, in memory, and then each case that fails is tried on it too.
pub(crate) fn run(target: Target<'_>, baseline: Option<Target<'_>>, control: &Control) -> Result<Report, Error> {
    let Some(baseline) = baseline else {
        let expectations = target.options.expectations.as_ref();
        return Run::new(target, expectations, control).run();
    };
    let runner = baseline.runner;
    let old = Run { confirms: false, ..Run::new(baseline, None, control) }.run()?;
    match old.ending {
        Ending::Interrupted => return Err(Error::Interrupted),
        Ending::TooManyFindings => {
            return Err(Error::Usage("the baseline has too many failures to compare with".into()));
        }
        Ending::Complete | Ending::TimeUp => control.start_afresh(),
    }
    let expectations = Expectations::of(&old);
    let mut run = Run::new(target, Some(&expectations), control);
    run.baseline = Some(Tester { runner, ..run.tester });
    run.report.baseline = Some(old.subject);
    run.run()
}

/// Runs only the saved findings.
pub(crate) fn replay(target: Target<'_>, control: &Control) -> Result<Report, Error> {
    let mut run = Run::new(target, None, control);
    let outcome = run.settle_disputes().and_then(|()| run.try_regressions());
    run.explored = run.report.judged();
    run.finish(outcome)
}

impl<'a> Run<'a> {
    fn new(
        Target { runner, scopes, options }: Target<'a>,
        expectations: Option<&'a Expectations>,
        control: &'a Control,
    ) -> Self {
        let is_format_1 = expectations.is_some_and(Expectations::is_format_1) && !options.bless;
        let declines_fail = options.bless || expectations.is_some() && !is_format_1;
        let report = Report {
            subject: scopes[0].abilities.name.clone(),
            dialects: scopes.iter().map(|scope| scope.rules).collect(),
            seed: options.seed,
            shards: vec![options.shard],
            is_hunt: options.time.is_some(),
            supports: Supports::from(&scopes[0].abilities),
            notes: Vec::from_iter(is_format_1.then(|| FORMAT_1.to_owned())),
            ..Report::default()
        };
        Self {
            tester: Tester { runner, timeout: options.timeout, declines_fail, answers: Answers::empty() },
            baseline: None,
            scope_has_grown: expectations.is_some_and(|expectations| expectations.supports != report.supports),
            confirms: true,
            deadline: options.time.and_then(|time| Instant::now().checked_add(time)),
            claims: Claims { list: Vec::new(), list_first_checks_only: is_format_1 },
            killers: HashSet::new(),
            witnesses_in_doubt: Vec::new(),
            recording: None,
            distinct: Distinct::default(),
            rule_counts: RuleCounts::default(),
            samples: hidden::Samples::default(),
            explored: 0,
            unrepeatable: 0,
            scopes,
            options,
            expectations,
            control,
            report,
        }
    }

    fn run(mut self) -> Result<Report, Error> {
        let outcome = self.do_each_step();
        self.finish(outcome)
    }

    fn do_each_step(&mut self) -> Result<(), Error> {
        self.settle_disputes()?;
        self.try_known()?;
        self.try_pinned()?;
        self.settle_witnesses()?;
        self.try_regressions()?;
        self.compare_abilities()?;
        self.explore()?;
        self.try_extremes()?;
        self.try_unexercised_rules()?;
        self.look_behind_findings()?;
        if self.options.bless {
            self.pin()?;
        }
        self.watch_memory()?;
        self.try_wrong_cleanup()
    }

    /// Whether an FFI meets the default number of cases, or this is the first shard of those.
    fn is_of_default_size(&self) -> bool {
        let Options { cases, time, compiler, shard, .. } = self.options;
        let is_default = cases.is_none() && time.is_none() && compiler.is_none() && shard.index == 1;
        is_default && self.tester.runner.kind() != Kind::Model && !self.has_had_enough_findings()
    }

    /// The scope that a case belongs to.
    fn scope_of(&self, case: &Case) -> &Scope {
        self.scopes.iter().find(|scope| scope.rules.dialects().contains(&case.dialect)).unwrap_or(&self.scopes[0])
    }

    /// What a case may be tried against, the cheapest first. The probe is never evidence for the core.
    fn partners(&self, case: &Case) -> Vec<Partner> {
        let probe = (self.tester.runner.kind() != Kind::Model).then_some(Partner::Probe);
        let compilers = self.tester.runner.compilers(case.dialect).ok();
        probe.into_iter().chain(compilers.map(|compilers| Partner::Compilers(compilers.into()))).collect()
    }

    fn first_partner(&self, case: &Case) -> Result<Partner, Error> {
        if self.tester.runner.kind() != Kind::Model {
            return Ok(Partner::Probe);
        }
        Ok(Partner::Compilers(self.tester.runner.compilers(case.dialect).map_err(Error::NeedsCompiler)?.into()))
    }

    fn add_claims(&mut self, finding: &Finding, owner: Owner) {
        let claim = |check| {
            Some(Claim { check, condition: finding.when.clone()?, owner, proof: Proof::Shown, is_repaired: false })
        };
        finding.checks().filter_map(claim).for_each(|claim| self.claims.add(claim));
    }

    fn add_finding(&mut self, finding: Finding) {
        let is_same =
            |earlier: &Finding| earlier.id == finding.id && (earlier.when == finding.when || !self.options.bless);
        let position = self.report.findings.iter().position(is_same).unwrap_or(self.report.findings.len());
        self.add_claims(&finding, Owner::Finding(position));
        if position == self.report.findings.len() {
            self.report.findings.push(finding);
            self.control.findings.fetch_add(1, Relaxed);
        }
    }

    fn add_disputed(&mut self, finding: &Finding) {
        let Some((rule, witness)) = finding.rule.zip(finding.witness.as_ref()) else { return };
        self.add_claims(finding, Owner::Disputed(rule));
        if self.report.disputed.iter().all(|earlier| earlier.rule != rule) {
            self.report.disputed.push(Disputed::new(rule, finding.answer, witness.0.dialect));
        }
    }

    fn add_uncovered(&mut self, mut finding: Finding) {
        finding.hints.push("such cases could not run before, so this is no regression; blessing again lists it".into());
        self.add_claims(&finding, Owner::Uncovered(self.report.uncovered.len()));
        self.report.uncovered.push(finding);
    }

    /// Takes a fault that the baseline has too, and that blessing it did not turn up, for a known one.
    fn add_inherited(&mut self, finding: &Finding) {
        self.add_claims(finding, Owner::Known(self.report.known.len()));
        self.report.known.extend(finding.entry().map(|entry| Known::new(&entry, Standing::Failing)));
    }

    fn count_under(&mut self, owner: Owner) {
        *match owner {
            Owner::Known(index) => &mut self.report.known[index].hid,
            Owner::Finding(index) => &mut self.report.findings[index].cases,
            Owner::Uncovered(index) => &mut self.report.uncovered[index].cases,
            Owner::Disputed(_) => return,
        } += 1;
    }

    fn confirm_findings(&mut self) -> Result<(), Error> {
        let findings: Vec<&mut Finding> = self.report.awaiting_compiler().collect();
        if findings.is_empty() { Ok(()) } else { self.tester.confirm(&self.scopes[0], findings) }
    }

    fn finish(mut self, outcome: Result<(), Error>) -> Result<Report, Error> {
        match outcome.and_then(|()| self.confirm_findings()) {
            Err(Error::Interrupted) => {
                self.report.ending = Ending::Interrupted;
                self.report
                    .awaiting_compiler()
                    .for_each(|finding| finding.leave_unconfirmed("the run was stopped first"));
            }
            other => other?,
        }
        // Known failures and lost capabilities must not make a verdict of a run that explored nothing.
        let is_replayed_loss = self.report.replayed > 0 && self.report.findings.iter().any(|it| it.witness.is_some());
        let has_fault =
            self.report.findings.iter().any(|finding| finding.check != Check::Capability) || is_replayed_loss;
        let is_cut_short = self.report.ending > Ending::TimeUp;
        if self.explored == 0 && !has_fault && !is_cut_short {
            let reasons = self.report.unsupported_reasons.iter().filter(|_| self.options.cases != Some(0));
            let reason = reasons.max_by_key(|(_, count)| **count).map(|(reason, _)| printable(&reason.to_string()));
            return Err(Error::NothingChecked(
                reason.map_or("no case was drawn".into(), |reason| format!("every case was declined ({reason})")),
            ));
        }
        self.note_partial_repairs();
        let report = &mut self.report;
        report.sum_up(&self.rule_counts);
        (report.signatures, report.signatures_estimated) = (self.distinct.count(), self.distinct.is_estimate());
        Ok(self.report)
    }
}

const FORMAT_1: &str = "the known failures are in format 1, so a new fault inside an entry's `when` can hide there; \
    blessing again would add an excuse for each check, what the small signatures in that reach do, and what is declined";

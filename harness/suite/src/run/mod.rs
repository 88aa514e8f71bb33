//! A whole run: what is known first, then rounds of exploring and triage, then the report.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use callconv_abi::{Convention, Scalar, Signature};
use callconv_cases::{Abilities, Case, Direction, Feature, Rules, Scenario, Scope};
use callconv_compile::Compiler;
use callconv_engine::wire::Verdict;

use crate::batch::Compilers;
use crate::distinct::Distinct;
use crate::report::{Cleanup, Ending, Reaction, printable};
use crate::triage::{Cause, Lab, Partner};
use crate::{Error, Finding, Report, Subject, Suite};

mod blame;
mod known;
mod rounds;

/// Where a cause is in the report.
#[derive(Clone, Copy, Debug)]
enum Owner {
    Finding(usize),
    Known(usize),
}

/// A run in progress.
struct Run<'a> {
    suite: &'a Suite<'a>,
    /// One for each dialect that the core is tried in, and otherwise just one.
    scopes: Vec<Scope>,
    report: Report,
    causes: Vec<Cause>,
    /// One for each cause.
    owners: Vec<Owner>,
    distinct: Distinct,
    /// How many failures did not recur.
    flukes: usize,
    /// How many workers ended with no exception, and no case to blame.
    killed_workers: u64,
    deadline: Option<Instant>,
}

impl Suite<'_> {
    /// Runs the suite. If it is stopped, the report covers what was done by then.
    pub fn run(&self) -> Result<Report, Error> {
        let mut run = Run::new(self)?;
        let outcome = self.in_parallel(|| {
            run.try_known()?;
            run.try_regressions()?;
            run.explore()?;
            run.try_wrong_cleanup()
        });
        run.finish(outcome)
    }

    /// Runs only [`crate::Options::regressions`].
    pub fn replay(&self) -> Result<Report, Error> {
        let mut run = Run::new(self)?;
        let outcome = run.try_regressions();
        run.finish(outcome)
    }

    /// What can be tried, under which rules.
    fn scopes(&self) -> Result<Vec<Scope>, Error> {
        let options = &self.options;
        let mut abilities = self.start_worker()?.abilities.clone();
        let mut kinds = Vec::new();
        if let Some(compilers) = self.compilers() {
            kinds.extend(
                [Some(&compilers.caller), compilers.callee.as_ref()]
                    .into_iter()
                    .flatten()
                    .map(|compiler| compiler.kind),
            );
            if !self.is_foreign() {
                let features = kinds.iter().fold(abilities.calls, |features, kind| features & kind.features());
                let name = if compilers.callee.is_some() { compilers.name() } else { abilities.name };
                abilities = Abilities::both_ways(name, features);
            }
        }
        let of_compilers =
            kinds.iter().map(|kind| Rules::from(kind.dialect())).reduce(|a, b| if a == b { a } else { Rules::Common });
        let of_file = options.expectations.as_ref().and_then(|expectations| expectations.dialect);
        if let Some((asked, blessed)) = options.rules.zip(of_file).filter(|(asked, blessed)| asked != blessed) {
            return Err(Error::Usage(format!(
                "the known failures are for the {blessed} dialect, not {asked}; keep one file for each"
            )));
        }
        let rules = options.rules.or(of_file).or(of_compilers).or(abilities.dialect);
        let is_alien = |rules: &Rules| kinds.first().is_some_and(|kind| !rules.dialects().contains(&kind.dialect()));
        if let Some(rules) = rules.filter(is_alien) {
            return Err(Error::Usage(format!(
                "{} does not follow the {rules} dialect; use --dialect common or {}",
                kinds[0],
                kinds[0].dialect()
            )));
        }
        let all: Vec<Rules> = match rules {
            Some(rules) => vec![rules],
            None if self.is_foreign() => vec![Rules::Common],
            None => callconv_fixtures::dialects().map(Rules::from).collect(),
        };
        let scopes: Vec<Scope> = all.into_iter().map(|rules| Scope { rules, abilities: abilities.clone() }).collect();
        if scopes[0].is_empty() {
            return Err(Error::NothingChecked(format!(
                "{} declares nothing that the {} dialect has",
                abilities.name, scopes[0].rules
            )));
        }
        Ok(scopes)
    }
}

impl<'a> Run<'a> {
    fn new(suite: &'a Suite<'a>) -> Result<Self, Error> {
        let deadline = suite.options.time.and_then(|time| Instant::now().checked_add(time));
        let scopes = suite.scopes()?;
        let mut report = Report::new(&scopes, &suite.options);
        if let Subject::Ffi { sabotage: Some(sabotage), .. } = &suite.subject {
            report.subject += &format!(", with the fault {sabotage}");
        }
        if suite.options.compiler.is_none() {
            let missing = callconv_abi::Dialect::ALL
                .into_iter()
                .filter(|dialect| callconv_fixtures::compiler(*dialect).is_none());
            report.notes.extend(missing.map(|dialect| format!("not run: {}", Error::NotBuilt(dialect))));
        }
        Ok(Self {
            suite,
            scopes,
            report,
            causes: Vec::new(),
            owners: Vec::new(),
            distinct: Distinct::default(),
            flukes: 0,
            killed_workers: 0,
            deadline,
        })
    }

    /// The scope that a case belongs to.
    fn scope_of(&self, case: &Case) -> &Scope {
        self.scopes.iter().find(|scope| scope.rules.dialects().contains(&case.dialect)).unwrap_or(&self.scopes[0])
    }

    /// What a case may be tried against, the cheapest first. The probe is never evidence for the core.
    fn partners(&self, case: &Case) -> Vec<Partner> {
        let reference = || {
            Compiler::reference(case.dialect).ok().map(|caller| Compilers {
                caller,
                callee: None,
                level: self.suite.options.level,
            })
        };
        let compilers = self.suite.compilers().or_else(reference).map(Partner::Compilers);
        self.suite.is_foreign().then_some(Partner::Probe).into_iter().chain(compilers).collect()
    }

    fn add_finding(&mut self, finding: Finding, deadly: bool) {
        let same = self.report.findings.iter().position(|known| known.id == finding.id);
        let position = same.unwrap_or(self.report.findings.len());
        if let Some(condition) = finding.when.clone() {
            self.causes.push(Cause { check: finding.check, condition, deadly, cases: 0 });
            self.owners.push(Owner::Finding(position));
        }
        if position == self.report.findings.len() {
            self.report.findings.push(finding);
            if self.suite.control.findings.fetch_add(1, Relaxed) == 0 {
                self.suite.control.first_finding_at.store(self.report.cases, Relaxed);
            }
        }
    }

    /// Hands the FFI callees that clean up in the wrong way, to see what it makes of them.
    fn try_wrong_cleanup(&mut self) -> Result<(), Error> {
        let scope = &self.scopes[0];
        let pairs = [(Convention::Cdecl, Convention::Stdcall), (Convention::Stdcall, Convention::Cdecl)];
        let wanted = self.suite.is_foreign() && self.report.ending != Ending::TooManyFindings;
        for (declared, actual) in
            pairs.into_iter().filter(|(declared, _)| wanted && scope.abilities.calls.contains(Feature::from(*declared)))
        {
            let right = Case::plain(
                scope.rules.dialects()[0],
                Direction::Call,
                Signature::new(declared, Scalar::I32, [Scalar::I32; 2]),
            );
            // If the call fails even when it is right, the wrong one shows nothing.
            if self.causes.iter().any(|cause| cause.condition.matches(&right)) {
                continue;
            }
            let try_alone = |case| Lab::new(self.suite, Partner::Probe).try_alone(case);
            let wrong = Case { scenario: Scenario::WrongCleanup, ..right.clone() };
            let (reaction, detail) = match try_alone(&wrong)? {
                Verdict::Passed => (Reaction::Absorbs, String::new()),
                Verdict::Declined(_) if try_alone(&right)? != Verdict::Passed => continue,
                Verdict::Declined(message) => (Reaction::Detects, message),
                Verdict::Failed(failure) => (Reaction::Corrupted, failure.fault.to_string()),
            };
            self.report.cleanup.push(Cleanup { declared, actual, reaction, detail });
        }
        Ok(())
    }

    fn finish(mut self, outcome: Result<(), Error>) -> Result<Report, Error> {
        match outcome {
            Err(Error::Interrupted) => self.report.ending = Ending::Interrupted,
            other => other?,
        }
        // Known failures and lost capabilities must not make a verdict of a run that checked nothing.
        let judged = self.report.cases - self.report.unsupported - self.report.skipped;
        if judged == 0 && self.report.findings.is_empty() && self.report.ending != Ending::Interrupted {
            let reasons = self.report.unsupported_reasons.iter();
            let reason = reasons.max_by_key(|(_, count)| **count).map(|(reason, _)| printable(reason));
            return Err(Error::NothingChecked(
                reason.map_or("no case was drawn".into(), |reason| format!("every case was declined ({reason})")),
            ));
        }
        self.compare_abilities();
        let report = &mut self.report;
        for (cause, owner) in self.causes.iter().zip(&self.owners) {
            match *owner {
                Owner::Finding(index) => report.findings[index].cases += cause.cases,
                Owner::Known(index) => report.known[index].hid += cause.cases,
            }
        }
        report.fold_narrower_findings();
        (report.signatures, report.signatures_estimated) = (self.distinct.count(), self.distinct.is_estimate());
        Ok(self.report)
    }
}

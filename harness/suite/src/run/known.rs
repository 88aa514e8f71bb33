//! What a run starts from: known failures and saved findings.

use std::collections::BTreeSet;

use callconv_abi::{Check, Dialect, Fault};
use callconv_cases::{Case, Direction, Scope};
use callconv_findings::{Reason, Stage, Symptom, Verdict};
use rayon::prelude::*;

use super::Run;
use crate::report::{Known, Standing};
use crate::runner::{Kind, Partner};
use crate::store::{Before, Entry};
use crate::triage::{Claim, Owner, Proof, Tester, Trials};
use crate::{Error, Finding};

/// What a stored witness did, and against whom.
struct Replayed {
    verdict: Verdict,
    partner: Partner,
}

/// A known failure whose witness has a symptom that nothing has excused yet.
pub(super) struct InDoubt<'a> {
    entry: &'a Entry,
    partner: Partner,
    symptoms: Vec<Symptom>,
    before: Before,
}

impl<'a> Run<'a> {
    /// A known failure excuses a check only for as long as its witness, or a pinned case, fails it.
    pub(super) fn try_known(&mut self) -> Result<(), Error> {
        let entries = self.expectations.map_or(&[][..], |expectations| &expectations.known);
        let as_blessed = self.replay_together(entries)?;
        let replay = |(entry, verdict): (&Entry, Option<Verdict>)| match self.why_unproven(entry) {
            None if entry.check == Check::Leak => Ok(None),
            None if verdict.is_some() => Ok(verdict.map(|verdict| Replayed { verdict, partner: Partner::Probe })),
            None => self.replay_witness(entry).map(Some),
            Some(reason) => Ok(Some(Replayed { verdict: Verdict::NotRun(reason), partner: Partner::Probe })),
        };
        let outcomes: Vec<_> =
            entries.par_iter().zip(as_blessed).with_max_len(1).map(replay).collect::<Result<_, Error>>()?;
        for (entry, outcome) in entries.iter().zip(&outcomes) {
            let standing = outcome.as_ref().map_or(Standing::Untried, |outcome| self.admit(entry, &outcome.verdict));
            self.report.known.push(Known::new(entry, standing));
        }
        // Only now is it known what each witness may fail besides its own checks.
        for (entry, outcome) in entries.iter().zip(outcomes) {
            let Some(Replayed { verdict, partner }) = outcome else { continue };
            self.count_stored(&entry.witness.0, &verdict);
            let before = self.on_baseline(&entry.witness.0, std::slice::from_ref(&partner))?;
            let before = if entry.then.is_some() { Before::Unknown } else { before };
            if self.claims.first_open(&entry.witness.0, &verdict.symptoms(), &before).is_some() {
                self.witnesses_in_doubt.push(InDoubt { entry, partner, symptoms: verdict.symptoms(), before });
            }
        }
        Ok(())
    }

    /// The verdict of each witness that fails just the checks of its entry, in a worker that they all share. Any other
    /// outcome may be another witness's doing, so that one is left to a worker of its own.
    fn replay_together(&self, entries: &[Entry]) -> Result<Vec<Option<Verdict>>, Error> {
        let mut trials = self.tester.trials(Partner::Probe);
        let replay = |entry: &Entry| {
            let is_harmless = |check: Check| !matches!(check, Check::Crash | Check::Hang | Check::Damage | Check::Leak);
            let is_for_the_probe = self.tester.runner.kind() != Kind::Model && entry.needs_compiler == Some(false);
            if !is_for_the_probe || !entry.checks().all(is_harmless) || self.why_unproven(entry).is_some() {
                return Ok(None);
            }
            let verdict = trials.try_one(&entry.witness.0)?;
            let checks: BTreeSet<Check> = verdict.symptoms().iter().map(|symptom| symptom.check).collect();
            Ok((checks == entry.checks().collect()).then_some(verdict))
        };
        entries.iter().map(replay).collect()
    }

    /// Looks into the witnesses that failed in some way that nothing excused. The pinned cases may have changed that.
    pub(super) fn settle_witnesses(&mut self) -> Result<(), Error> {
        for InDoubt { entry, partner, symptoms, before } in std::mem::take(&mut self.witnesses_in_doubt) {
            if self.has_had_enough() {
                break;
            }
            let mut trials = trials_for(self.tester, entry, partner)?;
            let (case, verdict) = (&entry.witness.0, trials.try_one(&entry.witness.0)?);
            self.find_claims(&mut trials, case, &verdict, &before)?;
            if let Some((symptom, _)) =
                self.claims.first_open(case, &symptoms, &before).filter(|_| !self.has_had_enough_findings())
            {
                self.add_unrepeatable(case, symptom.check, 0, "");
            }
        }
        Ok(())
    }

    /// Why the entry's witness cannot show what the entry claims.
    fn why_unproven(&self, entry: &Entry) -> Option<Reason> {
        let case = &entry.witness.0;
        why_not(self.scope_of(case), case).or((!entry.when.matches(case)).then(|| "it does not meet `when`".into()))
    }

    /// Makes claims of an entry, as far as its witness bears it out.
    fn admit(&mut self, entry: &Entry, verdict: &Verdict) -> Standing {
        if let Verdict::Declined(reason) | Verdict::NotRun(reason) = verdict {
            if !self.options.bless {
                let expected = format!("the known failure {} must have a witness that shows it", entry.id);
                let observed = format!("its witness is of no use ({reason}); correct the entry, or bless again");
                let fault = Fault::new(Check::Capability, expected, observed);
                self.add_finding(Finding::without_witness(entry.when.direction, fault));
            }
            return Standing::Refused;
        }
        let is_shown = |check: Check| verdict.failure(check).is_some();
        let is_whole = entry.checks().all(is_shown);
        // Blessing starts afresh from whatever has changed.
        if is_whole || !self.options.bless {
            let owner = Owner::Known(self.report.known.len());
            let claims = entry.checks().map(|check| Claim {
                check,
                condition: entry.when.clone(),
                owner,
                proof: if is_shown(check) { Proof::Shown } else { Proof::Awaited },
                is_repaired: !is_shown(check) && verdict.failure(Check::Capability).is_none(),
            });
            claims.for_each(|claim| self.claims.add(claim));
        }
        if is_whole { Standing::Failing } else { Standing::Gone }
    }

    /// Tries the witness against each partner in turn, until it fails the entry's check.
    fn replay_witness(&self, entry: &Entry) -> Result<Replayed, Error> {
        let case = &entry.witness.0;
        let tester =
            Tester { declines_fail: self.tester.declines_fail || entry.check == Check::Capability, ..self.tester };
        let replay = |partner: Partner| {
            Ok::<_, Error>(Replayed { verdict: trials_for(tester, entry, partner.clone())?.try_one(case)?, partner })
        };
        let first = replay(self.first_partner(case)?)?;
        let is_run = matches!(first.verdict, Verdict::Passed | Verdict::Failed(_));
        let is_settled = first.verdict.failure(entry.check).is_some() || entry.check == Check::Capability || !is_run;
        // An entry of format 1 does not say whether it needs compiled code.
        if is_settled || !matches!(first.partner, Partner::Probe) || entry.needs_compiler == Some(false) {
            return Ok(first);
        }
        let compiled = match self.tester.runner.compilers(case.dialect) {
            Ok(compilers) => replay(Partner::Compilers(compilers.into()))?,
            Err(reason) if entry.needs_compiler == Some(true) => return Err(Error::NeedsCompiler(reason)),
            Err(_) => return Ok(first),
        };
        let says_more = compiled.verdict.failure(entry.check).is_some()
            || first.verdict == Verdict::Passed && !compiled.verdict.failures().is_empty();
        Ok(if says_more { compiled } else { first })
    }

    /// Runs the saved findings. One that fails, and is not excused, is a finding again as it is.
    pub(super) fn try_regressions(&mut self) -> Result<(), Error> {
        // An id leaves out the values, so a saved finding may have a known failure's id and yet be another case.
        let known = self.expectations.map_or(&[][..], |expectations| &expectations.known);
        let is_known = |entry: &Entry| {
            let stands = |known: &Known| matches!(known.standing, Standing::Failing | Standing::Untried);
            known
                .iter()
                .zip(&self.report.known)
                .any(|(it, known)| it.id == entry.id && it.witness == entry.witness && stands(known))
        };
        let entries: Vec<&Entry> = self.options.regressions.iter().filter(|entry| !is_known(entry)).collect();
        for entry in entries {
            let case = &entry.witness.0;
            self.report.replayed += 1;
            if let Some(reason) = why_not(self.scope_of(case), case) {
                self.count_stored(case, &Verdict::NotRun(format!("a stored case: {reason}").into()));
            } else if entry.check == Check::Leak {
                self.replay_leak(case)?;
            } else {
                let Replayed { verdict, partner } = self.replay_witness(entry)?;
                self.count_stored(case, &verdict);
                let before = self.on_baseline(case, std::slice::from_ref(&partner))?;
                let open = self.claims.unexcused(case, &verdict.symptoms(), &before);
                let Some(check) = open.iter().find(|check| **check == entry.check).or(open.first()) else { continue };
                let mut trials = trials_for(self.tester, entry, partner)?;
                let finding =
                    self.investigation(&mut trials, case, *check).as_it_is(case, &verdict, entry.when.clone())?;
                match finding.stage {
                    Stage::Disputed => self.add_disputed(&finding),
                    _ => self.add_finding(Finding { cases: 1, ..finding }),
                }
            }
        }
        Ok(())
    }

    pub(super) fn count_stored(&mut self, case: &Case, verdict: &Verdict) {
        self.report.cases += 1;
        match verdict {
            Verdict::Declined(reason) | Verdict::NotRun(reason) => self.report.decline(reason),
            _ if verdict.failure(Check::Capability).is_some() => {
                self.report.decline(&"a stored case is declined".into())
            }
            _ => {
                self.rule_counts.count(case.rules(), *verdict == Verdict::Passed);
                self.report.calls += 1;
                self.report.callback_calls += u64::from(case.direction == Direction::Callback);
                self.distinct.insert(callconv_protocol::signature_hash(case));
            }
        }
    }

    /// A known failure whose witness passes may have been kept by a pinned case.
    pub(super) fn note_partial_repairs(&mut self) {
        for claim in self.claims.list.iter().filter(|claim| claim.proof == Proof::Shown) {
            if let Owner::Known(index) = claim.owner
                && self.report.known[index].standing == Standing::Gone
            {
                self.report.known[index].standing = Standing::PartlyMended;
            }
        }
    }
}

fn trials_for<'a>(tester: Tester<'a>, entry: &Entry, partner: Partner) -> Result<Trials<'a>, Error> {
    tester.trials(partner).with_victim(entry.then.as_ref().map(|then| &then.0))
}

fn why_not(scope: &Scope, case: &Case) -> Option<Reason> {
    let (dialects, signature) = (scope.rules.dialects(), &case.signature);
    let is_alike =
        |own: &Dialect| own.platform() == case.dialect.platform() && signature.is_alike_in(*own, case.dialect);
    let is_covered = (dialects.contains(&case.dialect) || dialects.iter().all(is_alike)) && scope.admits(case);
    match scope.missing(case).iter().next() {
        Some(feature) => Some(Reason::NotDeclared(feature.to_string())),
        None if is_covered => None,
        None => Some(format!("the adapter's limits or the {} dialect do not cover it", scope.rules).into()),
    }
}

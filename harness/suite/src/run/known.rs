//! What a run starts from: known failures, saved findings, and what the FFI used to support.

use callconv_abi::{Check, Fault};
use callconv_cases::{Case, Direction, Feature, Features};
use callconv_engine::wire::Verdict;

use super::{Owner, Run};
use crate::report::{Known, Standing};
use crate::store::Entry;
use crate::triage::{Cause, Inquiry};
use crate::{Error, Finding};

/// An FFI that declines this many cases of a convention and takes none does not really support it.
const DECLINES_THAT_TELL: u64 = 30;

impl Run<'_> {
    /// A known failure hides others only for as long as its own witness does not pass.
    pub(super) fn try_known(&mut self) -> Result<(), Error> {
        for entry in self.suite.options.expectations.iter().flat_map(|expectations| &expectations.known) {
            let (standing, deadly) = self.try_entry(entry, true)?;
            if standing != Standing::Gone {
                self.causes.push(Cause { check: entry.check, condition: entry.when.clone(), deadly, cases: 0 });
                self.owners.push(Owner::Known(self.report.known.len()));
            }
            let (id, check, prototype) = (entry.id.clone(), entry.check, entry.witness.0.signature.prototype());
            self.report.known.push(Known { id, check, condition: entry.when.to_string(), prototype, standing, hid: 0 });
        }
        Ok(())
    }

    pub(super) fn try_regressions(&mut self) -> Result<(), Error> {
        for entry in &self.suite.options.regressions {
            if !self.report.known.iter().any(|known| known.id == entry.id) {
                self.try_entry(entry, false)?;
                self.report.replayed += 1;
            }
        }
        Ok(())
    }

    /// Runs a stored witness. A failure that is not expected becomes a finding.
    fn try_entry(&mut self, entry: &Entry, is_expected: bool) -> Result<(Standing, bool), Error> {
        let (case, victim) = (&entry.witness.0, entry.then.as_ref().map(|then| &then.0));
        let mut partners = self.partners(case);
        partners.truncate(1);
        let scope = &self.scope_of(case).clone();
        self.report.cases += 1;
        if let Some(reason) =
            why_not(scope, case).or(partners.is_empty().then(|| "its compiler is not installed".into()))
        {
            self.report.decline(&format!("a stored case: {reason}"));
            return Ok((Standing::Untried, false));
        }
        let opened = Inquiry::open(
            self.suite,
            scope,
            &self.causes,
            partners,
            (case, victim),
            is_expected.then_some(entry.check),
        )?;
        if let Err(Verdict::Declined(reason)) = &opened {
            self.report.decline(reason);
            return Ok((Standing::Untried, false));
        }
        self.report.calls += 1;
        self.report.callback_calls += u64::from(case.direction == Direction::Callback);
        self.distinct.insert(callconv_engine::course::signature_hash(case));
        let Ok((mut inquiry, failure)) = opened else { return Ok((Standing::Gone, false)) };
        let (check, deadly) = (failure.fault.check, inquiry.is_deadly());
        let is_covered = self.causes.iter().any(|cause| cause.covers(case, check));
        let expectations = self.suite.options.expectations.iter().flat_map(|expectations| &expectations.known);
        let is_listed = expectations.into_iter().any(|known| known.when.covers(known.check, case, check));
        if !(is_expected && (check == entry.check || is_listed))
            && (!is_covered || self.suite.options.expectations.is_none())
        {
            let mut finding = inquiry.as_it_is(case, failure, entry.when.clone())?;
            finding.cases = 1;
            self.add_finding(finding, deadly);
        }
        Ok((Standing::Failing, deadly))
    }

    /// Notes what the FFI really supports, and makes a finding of anything that it has lost.
    pub(super) fn compare_abilities(&mut self) {
        let mut now = self.scopes[0].abilities.clone();
        for (direction, features) in [(Direction::Call, &mut now.calls), (Direction::Callback, &mut now.callbacks)] {
            for cell in self
                .report
                .matrix
                .iter()
                .take(1)
                .flat_map(|table| &table.cells)
                .filter(|cell| cell.direction == direction)
            {
                if cell.unsupported >= DECLINES_THAT_TELL && cell.unsupported == cell.total() {
                    *features -= Feature::from(cell.convention);
                }
            }
        }
        self.report.supports = (&now).into();
        let Some(before) =
            self.suite.options.expectations.as_ref().map(|expectations| expectations.supports.abilities())
        else {
            return;
        };
        for ((job, before), (_, now)) in before.jobs().into_iter().zip(now.jobs()) {
            let lost: Features = before - now;
            if !lost.is_empty() {
                let fault = Fault::new(
                    Check::Capability,
                    format!("its {job} still support: {}", Feature::spell(lost)),
                    "they no longer do",
                );
                let direction = if job == "callbacks" { Direction::Callback } else { Direction::Call };
                self.add_finding(Finding::without_witness(direction, fault), false);
            }
        }
    }
}

fn why_not(scope: &callconv_cases::Scope, case: &Case) -> Option<String> {
    let is_other_dialect = !scope.rules.dialects().contains(&case.dialect) && !case.signature.is_common();
    match scope.missing(case).iter().next() {
        Some(feature) => Some(format!("not declared: {feature}")),
        None => {
            (is_other_dialect || !scope.admits(case)).then(|| format!("the {} dialect does not cover it", scope.rules))
        }
    }
}

//! The probe finds, and a compiler confirms.

use callconv_abi::Check;
use callconv_cases::{Case, Scope};
use callconv_findings::Stage;

use super::{Investigation, Tester};
use crate::runner::{Compilers, Kind, Partner};
use crate::{Error, Finding};

impl Investigation<'_, '_> {
    /// A finding that compiled code has shown is confirmed at once. One of the probe's waits for [`Tester::confirm`].
    pub(super) fn confirm(&mut self, witness: &Case, finding: &mut Finding) -> Result<(), Error> {
        match &self.trials.partner {
            // No call is made, so there is no other end to doubt.
            _ if self.check == Check::Capability => return Ok(()),
            Partner::Compilers(compilers) => finding.confirmed_by = Some(compilers.name()),
            Partner::Fixtures(dialect) | Partner::Fixture(dialect, _) => {
                finding.confirmed_by = callconv_fixtures::compiler(*dialect).map(str::to_owned);
            }
            Partner::Probe => finding.stage = Stage::AwaitsCompiler,
        }
        self.check_model(witness)
    }

    /// Before an FFI is blamed on compiled code, the thunk core must agree with that code.
    pub(super) fn check_model(&self, case: &Case) -> Result<(), Error> {
        let runner = self.trials.tester.runner;
        if runner.kind() != Kind::Model {
            runner.check_model(&self.trials.partner, std::slice::from_ref(case))?;
        }
        Ok(())
    }
}

impl Tester<'_> {
    /// Tries the witness of each finding against a compiler's code. Most are compiled together, and share a worker.
    pub(crate) fn confirm(self, scope: &Scope, findings: Vec<&mut Finding>) -> Result<(), Error> {
        let mut found = scope.rules.dialects().iter().map(|dialect| self.runner.compilers(*dialect));
        let compilers = match found.clone().find(Result::is_ok).or_else(|| found.next()) {
            Some(Ok(compilers)) => compilers,
            missing => {
                let reason = missing.and_then(Result::err).unwrap_or_default();
                findings.into_iter().for_each(|finding| finding.leave_unconfirmed(&reason));
                return Ok(());
            }
        };
        let needs_its_own_trial = |finding: &&mut Finding| finding.then.is_some() || finding.check == Check::Hang;
        let (apart, together): (Vec<_>, Vec<_>) = findings.into_iter().partition(needs_its_own_trial);
        let unconfirmed = self.confirm_together(&compilers, together)?;
        let name = compilers.name();
        // Another witness may have spoilt the worker for these.
        for finding in apart.into_iter().chain(unconfirmed) {
            for finding in self.confirm_together(&compilers, vec![finding])? {
                finding.leave_unconfirmed(&format!(
                    "{name} places it as the model does, but it did not fail so against that code"
                ));
            }
        }
        Ok(())
    }

    /// Gives back the findings whose witnesses did not fail their check.
    fn confirm_together<'f>(
        self,
        compilers: &Compilers,
        findings: Vec<&'f mut Finding>,
    ) -> Result<Vec<&'f mut Finding>, Error> {
        let Some(first) = findings.first() else { return Ok(findings) };
        let (name, dialect) = (compilers.name(), compilers.caller.dialect());
        let witnesses = findings.iter().filter_map(|finding| finding.witness.as_ref());
        let witnesses: Vec<Case> = witnesses.map(|witness| Case { dialect, ..witness.0.clone() }).collect();
        let partner = Partner::Compilers(compilers.clone().into());
        let were_built = self.runner.check_model(&partner, &witnesses)?;
        let mut trials = self.trials(partner).with_victim(first.then.as_ref().map(|then| &then.0))?;
        trials.expect_hangs = first.check == Check::Hang;
        let mut unconfirmed = Vec::new();
        for ((finding, verdict), was_built) in findings.into_iter().zip(trials.try_all(&witnesses)?).zip(were_built) {
            if !was_built {
                finding.leave_unconfirmed(&format!("{name} could not build or run this signature"));
            } else if verdict.failure(finding.check).is_some() {
                (finding.confirmed_by, finding.stage) = (Some(name.clone()), Stage::Complete);
            } else {
                unconfirmed.push(finding);
            }
        }
        Ok(unconfirmed)
    }
}

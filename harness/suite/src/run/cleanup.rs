//! Hands the FFI callees that clean up in the wrong way, to see what it makes of them. It is no part of the verdict.

use callconv_abi::{Convention, Scalar, Signature};
use callconv_cases::{Case, Direction, Scenario};
use callconv_findings::Verdict;

use super::Run;
use crate::Error;
use crate::report::{Cleanup, Reaction};
use crate::runner::{Kind, Partner};
use crate::triage::Tester;

impl Run<'_> {
    pub(super) fn try_wrong_cleanup(&mut self) -> Result<(), Error> {
        if self.tester.runner.kind() == Kind::Model || self.has_had_enough() {
            return Ok(());
        }
        let (scope, mut trials) =
            (&self.scopes[0], Tester { declines_fail: false, ..self.tester }.trials(Partner::Probe));
        for (declared, actual) in [(Convention::Cdecl, Convention::Stdcall), (Convention::Stdcall, Convention::Cdecl)] {
            let signature = Signature::new(declared, Scalar::I32, [Scalar::I32; 2]);
            let right = Case::plain(scope.rules.dialects()[0], Direction::Call, signature);
            // If the call fails even when it is right, the wrong one shows nothing.
            if !scope.admits(&right) || self.claims.list.iter().any(|claim| claim.reaches(&right)) {
                continue;
            }
            let (reaction, detail) =
                match trials.try_alone(&Case { scenario: Scenario::WrongCleanup, ..right.clone() })? {
                    Verdict::Passed => (Reaction::Absorbs, String::new()),
                    Verdict::Declined(message) if trials.try_alone(&right)? == Verdict::Passed => {
                        (Reaction::Detects, message.into())
                    }
                    Verdict::Declined(_) | Verdict::NotRun(_) => continue,
                    Verdict::Failed(failures) => (Reaction::Corrupted, failures[0].fault.to_string()),
                };
            self.report.cleanup.push(Cleanup { declared, actual, reaction, detail });
        }
        Ok(())
    }
}

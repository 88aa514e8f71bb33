//! What a run does with the rules' examples: it learns how an FFI answers the disputed rules, and leaves no rule
//! untried.

use callconv_abi::{Answer, Answers, Check, RuleSet};
use callconv_cases::{Case, Scope};
use callconv_findings::Verdict;

use super::Run;
use crate::Error;
use crate::report::Disputed;
use crate::runner::{Kind, Partner};
use crate::triage::{Effect, Tester};

impl Run<'_> {
    /// Whether another answer to a disputed rule is let through. It is not where a compiler is named to match.
    pub(super) fn excuses_disputes(&self) -> bool {
        self.tester.runner.kind() != Kind::Model && self.options.compiler.is_none()
    }

    /// The probe takes over the FFI's answers to the disputed rules. So the cases that depend on those are neither
    /// failed nor skipped, and whatever else is wrong with them still shows.
    pub(super) fn settle_disputes(&mut self) -> Result<(), Error> {
        if !self.excuses_disputes() {
            return Ok(());
        }
        let scope = &self.scopes[0];
        self.tester.answers = answers_to_disputes(self.tester, scope)?;
        if let Some(baseline) = &mut self.baseline {
            baseline.answers = answers_to_disputes(*baseline, scope)?;
        }
        let disputed = |answer: Answer| Disputed::new(answer.rule(), Some(answer), scope.rules.dialects()[0]);
        self.report.disputed = self.tester.answers.iter().map(disputed).collect();
        Ok(())
    }

    /// A run of the default size nearly always draws a case for every rule. This makes it certain.
    pub(super) fn try_unexercised_rules(&mut self) -> Result<(), Error> {
        if !self.is_of_default_size() {
            return Ok(());
        }
        let unexercised = RuleSet::all() - self.rule_counts.exercised();
        let examples: Vec<Case> = unexercised.iter().flat_map(|rule| self.scopes[0].examples(rule)).collect();
        let verdicts = self.tester.trials(Partner::Probe).try_all(&examples)?;
        for (case, verdict) in examples.iter().zip(&verdicts) {
            self.count_stored(case, verdict);
            if let Verdict::Failed(_) = verdict {
                self.investigate_single(case, &verdict.symptoms())?;
            }
        }
        Ok(())
    }
}

/// The answers that help some example of a disputed rule, and harm none.
fn answers_to_disputes(tester: Tester<'_>, scope: &Scope) -> Result<Answers, Error> {
    let mut trials = Tester { answers: Answers::empty(), declines_fail: false, ..tester }.trials(Partner::Probe);
    trials.expect_hangs = true;
    let mut answers = Answers::empty();
    for rule in RuleSet::all().iter().filter(|rule| rule.is_disputed(scope.rules.dialects()[0])) {
        let examples = scope.examples(rule);
        let verdicts = trials.try_all(&examples)?;
        if verdicts.iter().all(|verdict| verdict.failures().is_empty()) {
            continue;
        }
        for answer in rule.answers() {
            let with = trials.assuming(answer.into(), |trials| trials.try_all(&examples))?;
            let effects: Vec<Effect> = verdicts.iter().zip(&with).map(|(old, new)| Effect::between(old, new)).collect();
            // Fewer symptoms may be chance, unless the values now arrive.
            let arrive =
                |verdict: &Verdict| verdict.failure(Check::Argument).or(verdict.failure(Check::Result)).is_none();
            let is_shown = effects.iter().zip(&with).any(|(effect, new)| *effect == Effect::Helps && arrive(new));
            if is_shown && !effects.contains(&Effect::Harms) {
                answers |= answer;
                break;
            }
        }
    }
    Ok(answers)
}

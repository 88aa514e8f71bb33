//! Finds the rule that a fault breaks, where no named answer says what the implementation does instead.

use callconv_abi::{Check, Rule, RuleSet, Scalar, Topic};
use callconv_cases::{Case, Condition, Direction};
use callconv_findings::{FAILED_HRESULT, NOT_IN_EAX, RESULT_ALIGNMENT, STACK_ALIGNMENT, Symptom};
use enumset::enum_set;

use super::Investigation;
use super::answers::{Question, example_like};
use super::related::are_alike;
use crate::Error;

/// The rules of layout that come with the plainest of types.
const USUAL_LAYOUT: RuleSet =
    enum_set!(Rule::LayoutPadding | Rule::LayoutUnion | Rule::LayoutEnum | Rule::LayoutLongDouble);

/// Those that only an answer or a symptom of their own can name, since no example of theirs is free of other rules.
const NOT_BY_EXAMPLE: RuleSet = enum_set!(Rule::ArgumentNarrow | Rule::ResultNarrow | Rule::ResultPointerInEax);

impl Investigation<'_, '_> {
    /// Shrinking takes away every attribute and bitfield that a witness does not need, so one that is left is what
    /// the fault is about.
    pub(super) fn unusual_layout(&self, Question { case, symptom, .. }: Question<'_>) -> Option<Rule> {
        let rules = case.rules() - USUAL_LAYOUT;
        rules.iter().rfind(|rule| rule.topic() == Topic::Layout).filter(|_| symptom.check != Check::Crash)
    }

    /// The most general of the witness's rules whose own example fails in the same way.
    pub(super) fn rule_by_example(&mut self, question: Question<'_>) -> Result<Option<Rule>, Error> {
        let Question { case, symptom, .. } = question;
        let rules = case.rules() - NOT_BY_EXAMPLE;
        let cleanup = rules.iter().find(|rule| rule.topic() == Topic::Cleanup);
        let topics: &[Topic] = match symptom.check {
            Check::Crash if self.would_pop_less_than_nothing(case)? => return Ok(cleanup),
            // The caller's stack was written.
            Check::Stack if symptom.detail == 0 => return Ok(None),
            Check::Stack if cleanup == Some(Rule::CleanupRegisterConventions) => return Ok(cleanup),
            Check::Stack => &[Topic::Cleanup, Topic::Layout, Topic::Result, Topic::Argument],
            Check::Argument | Check::Error => &[Topic::Layout, Topic::Result, Topic::Argument],
            Check::Result | Check::X87 => &[Topic::Layout, Topic::Result],
            _ => return Ok(None),
        };
        let scope = self.scope;
        self.trials.prepare(|| rules.iter().filter_map(|rule| example_like(scope, rule, case)).collect())?;
        for topic in topics {
            for rule in rules.iter().filter(|rule| rule.topic() == *topic) {
                if self.fails_its_example(rule, question)? {
                    return Ok(Some(rule));
                }
            }
        }
        Ok(cleanup.filter(|_| symptom.check == Check::Stack))
    }

    /// It must do so both as it is and under the known answers, or it may be those that it shows.
    fn fails_its_example(&mut self, rule: Rule, Question { case, symptom, .. }: Question<'_>) -> Result<bool, Error> {
        let Some(example) = example_like(self.scope, rule, case) else { return Ok(false) };
        let is_alike = |own: &Symptom| are_alike(own.check, symptom.check);
        for answers in [self.trials.answers, self.trials.answers | self.known_answers()] {
            if !self.trials.try_under(answers, &example)?.symptoms().iter().any(is_alike) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether a callback that crashes survives with more arguments, and then pops too little.
    fn would_pop_less_than_nothing(&mut self, case: &Case) -> Result<bool, Error> {
        let pops_too_little = |symptom: &Symptom| symptom.check == Check::Stack && symptom.detail < 0;
        // With either type alone, the pop may be right by chance.
        for longer in [Scalar::I32, Scalar::I64].map(|scalar| case.with_three_more(scalar)) {
            if case.direction == Direction::Callback && self.scope.admits(&longer) {
                let verdict = self.trials.try_one(&longer)?;
                if !verdict.ends_worker() && verdict.symptoms().iter().any(pops_too_little) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// The rule, where the symptom is itself the breach of one.
pub(super) fn rule_of_symptom(Question { case, symptom, .. }: Question<'_>, condition: &Condition) -> Option<Rule> {
    const SAVED_REGISTERS: std::ops::Range<i32> = 0..4;
    let most_special = |among: RuleSet| (case.rules() & among).iter().next_back();
    match (symptom.check, symptom.detail) {
        (Check::Register, detail) if SAVED_REGISTERS.contains(&detail) => Some(Rule::SavedRegisters),
        (Check::Register, _) | (Check::X87, 0) => Some(Rule::ControlState),
        (Check::X87, 1..) => Some(Rule::X87Stack),
        (Check::Result, FAILED_HRESULT) => Some(Rule::SafecallResult),
        (Check::Result, NOT_IN_EAX) => Some(Rule::ResultPointerInEax),
        (Check::Alignment, STACK_ALIGNMENT) => most_special(Rule::StackAlignment | Rule::ArgumentVectorInMemory),
        (Check::Alignment, RESULT_ALIGNMENT) => Some(Rule::ResultAlignedRoom),
        (Check::Alignment, _) => most_special(Rule::ArgumentOverAligned | Rule::ArgumentVectorInMemory),
        (Check::Lookup, _) => {
            let mut rules = case.signature.name_rules(case.dialect);
            if condition.conventions.len() > 1 {
                rules -= Rule::NameStdcall;
            }
            rules.iter().next_back()
        }
        _ => None,
    }
}

//! Finds out what an implementation does, by running a failing case again while the other end of the call gives
//! another answer to one rule. If the symptom goes away, that is the implementation's answer.

use callconv_abi::{Answer, Answers, Check, Placement, Return, Rule, Topic};
use callconv_cases::{Case, Direction, Scenario, Scope};
use callconv_findings::{Symptom, Verdict};

use super::Trials;
use crate::Error;

/// A case, what it did, and the one symptom that is to be explained.
#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    pub(crate) case: &'a Case,
    pub(crate) verdict: &'a Verdict,
    pub(crate) symptom: Symptom,
}

/// An answer under which a symptom goes away.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Explanation {
    pub(crate) answer: Answer,
    pub(crate) on_the_example: Effect,
}

/// What an answer does for a case, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    Helps,
    /// It changes nothing, or trades some symptoms for others.
    Unclear,
    Harms,
}

impl Effect {
    pub(crate) fn between(without: &Verdict, with: &Verdict) -> Self {
        let all_in = |some: &Verdict, more: &Verdict| some.symptoms().into_iter().all(|symptom| shows(more, symptom));
        match (all_in(with, without), all_in(without, with)) {
            _ if !without.is_judged() || !with.is_judged() => Self::Unclear,
            (true, false) => Self::Helps,
            (false, true) => Self::Harms,
            _ => Self::Unclear,
        }
    }
}

/// Whether the verdict has the symptom, in terms that mean the same under every placement.
pub(crate) fn shows(verdict: &Verdict, symptom: Symptom) -> bool {
    let is_same = |own: &Symptom| match own.check {
        _ if own.check != symptom.check => false,
        Check::Argument => own.detail == symptom.detail,
        // Any wrong pop, or else a write to the caller's stack.
        Check::Stack => (own.detail == 0) == (symptom.detail == 0),
        _ => true,
    };
    verdict.symptoms().iter().any(is_same)
}

/// Where the case's values go under these answers.
pub(crate) fn placement(case: &Case, answers: Answers) -> Placement {
    case.signature.place_under(case.dialect.abi().with(answers)).0
}

/// Whether adding `answer` to `answers` changes what the symptom is about.
fn bears_on(answer: Answer, answers: Answers, Question { case, symptom, .. }: Question<'_>) -> bool {
    let is_callback = case.direction == Direction::Callback;
    let depends_on_it = || case.rules().contains(answer.rule());
    match answer {
        _ if case.dialect.abi().with(answers).follows(answer) => return false,
        _ if case.scenario == Scenario::Lookup => return answer.rule().topic() == Topic::Name && depends_on_it(),
        Answer::StackAlignedTo16 => return is_callback,
        Answer::NarrowArgumentExtended => return symptom.check == Check::Argument && depends_on_it(),
        Answer::NarrowResultExtended => return symptom.check == Check::Result && depends_on_it(),
        _ => {}
    }
    let (old, new) = (placement(case, answers), placement(case, answers | answer));
    let uses_st0 = |placement: &Placement| matches!(placement.result, Return::St0(_));
    match (symptom.check, usize::try_from(symptom.detail)) {
        (Check::Argument, Ok(index)) => old.arguments.get(index..) != new.arguments.get(index..),
        (Check::Result, _) => old.result != new.result,
        (Check::X87, _) => uses_st0(&old) != uses_st0(&new),
        (Check::Stack, _) if is_callback => i64::from(new.popped) - i64::from(old.popped) == i64::from(symptom.detail),
        _ => old != new,
    }
}

impl Trials<'_> {
    /// Whether the symptom goes away under these answers, with two sets of values, and no other check then fails.
    pub(crate) fn is_mended_by(&mut self, answers: Answers, question: Question<'_>) -> Result<bool, Error> {
        let Question { case, verdict, symptom } = question;
        let is_mended = |now: &Verdict| now.is_judged() && !shows(now, symptom);
        let now = self.try_under(answers, case)?;
        let has_nothing_new = now.symptoms().iter().all(|symptom| verdict.failure(symptom.check).is_some());
        // While arguments are still astray, any other symptom may have gone by chance.
        let is_in_place = symptom.check == Check::Argument || now.failure(Check::Argument).is_none();
        Ok(is_mended(&now) && has_nothing_new && is_in_place && is_mended(&self.try_under(answers, &case.redrawn(1))?))
    }

    /// The answer that explains the symptom best. Of equally good ones, it takes one of `known` before any other.
    pub(crate) fn find_answer(
        &mut self,
        scope: &Scope,
        question: Question<'_>,
        known: Answers,
    ) -> Result<Option<Explanation>, Error> {
        let mut candidates: Vec<Answer> =
            Answers::all().iter().filter(|it| bears_on(*it, self.answers, question)).collect();
        candidates
            .sort_by_key(|answer| (!known.contains(*answer), answer.dialect_on(scope.rules.platform()).is_none()));
        self.prepare(|| {
            candidates.iter().filter_map(|answer| example_like(scope, answer.rule(), question.case)).collect()
        })?;
        let mut found = Vec::new();
        for answer in candidates {
            if self.is_mended_by(self.answers | answer, question)? {
                let on_the_example = self.effect_on_the_example(scope, answer, question.case)?;
                // A stale copy can make one argument look right, but hardly the whole call.
                let leaves_symptoms = self.try_under(self.answers | answer, question.case)? != Verdict::Passed;
                found.push((Explanation { answer, on_the_example }, leaves_symptoms));
                if on_the_example == Effect::Helps && !leaves_symptoms {
                    break;
                }
            }
        }
        Ok(found
            .into_iter()
            .min_by_key(|(it, leaves_symptoms)| (it.on_the_example, *leaves_symptoms))
            .map(|(it, _)| it))
    }

    /// One case can fit an answer by chance, above all where all that can be seen is a pop.
    fn effect_on_the_example(&mut self, scope: &Scope, answer: Answer, like: &Case) -> Result<Effect, Error> {
        let Some(example) = example_like(scope, answer.rule(), like) else { return Ok(Effect::Unclear) };
        let without = self.try_under(self.answers, &example)?;
        Ok(Effect::between(&without, &self.try_under(self.answers | answer, &example)?))
    }

    /// A disputed rule of the case's, and the answer to it that mends the symptom. With none, clang's own does.
    pub(crate) fn find_disputed_answer(
        &mut self,
        question: Question<'_>,
    ) -> Result<Option<(Rule, Option<Answer>)>, Error> {
        let case = question.case;
        for rule in case.rules().iter().filter(|rule| rule.is_disputed(case.dialect)) {
            for answer in [None].into_iter().chain(rule.answers().iter().map(Some)) {
                let answers = (self.answers - rule.answers()) | answer.into_iter().collect::<Answers>();
                if placement(case, answers) != placement(case, self.answers) && self.is_mended_by(answers, question)? {
                    return Ok(Some((rule, answer)));
                }
            }
        }
        Ok(None)
    }
}

/// The rule's example in the direction of `like`, and in its convention too if the rule applies there.
pub(super) fn example_like(scope: &Scope, rule: Rule, like: &Case) -> Option<Case> {
    let signature = rule.example_signature();
    let scenario = if like.scenario == Scenario::Repeated { like.scenario } else { Scenario::for_rule(rule) };
    let own = Case { scenario, ..Case::plain(like.dialect, like.direction, signature) };
    let recast = own.in_convention(like.signature.convention);
    [recast, own].into_iter().find(|case| scope.admits(case) && case.rules().contains(rule))
}

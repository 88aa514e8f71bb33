//! Names the cause of a finding: the rule that is broken, and how. Findings with the same diagnosis are one cause.

use callconv_abi::{Answer, Answers, Check, Rule, Topic};
use callconv_cases::{Case, Condition, Direction, Scenario};
use callconv_findings::{Stage, id_of};

use super::answers::{Effect, Explanation, Question, placement, shows};
use super::attribute::rule_of_symptom;
use super::trigger::Trigger;
use super::{Investigation, related};
use crate::runner::{Compilers, Kind, Partner};
use crate::{Error, Finding};

/// A witness with more arguments than this fails for the length of its list.
const LONG_LIST: usize = 12;

/// What experiments have shown about a witness.
#[derive(Clone, Debug, Default)]
pub(crate) struct Diagnosis {
    pub(crate) rule: Option<Rule>,
    /// What the implementation does instead.
    pub(crate) answer: Option<Answer>,
    /// Whether the rule is disputed, and the implementation only gives another answer to it.
    pub(crate) is_disputed: bool,
    /// Where compilers are compared, the one that gives the answer.
    pub(crate) compiler: Option<String>,
    /// The values without which the witness passes.
    pub(crate) trigger: Option<Trigger>,
    /// The same for two findings just if they are taken for one fault.
    pub(crate) cause: String,
}

impl Diagnosis {
    /// Findings with the same rule are one cause if they agree in `alike` too.
    fn new(rule: Option<Rule>, alike: &str) -> Self {
        Self { rule, cause: id_of(&[rule.map_or("", Rule::name), alike]), ..Self::default() }
    }

    /// A further symptom of an earlier finding's cause.
    fn like(finding: &Finding) -> Self {
        Self { rule: finding.rule, answer: finding.answer, cause: finding.cause.clone(), ..Self::default() }
    }

    /// The finding, with what this has shown.
    pub(super) fn added_to(self, mut finding: Finding) -> Finding {
        let Self { rule, answer, is_disputed, compiler, trigger, cause } = self;
        finding.hints.extend(trigger.map(|trigger| trigger.to_string()));
        finding.hints.extend(compiler.map(|name| format!("it is {name} that departs from the rule")));
        Finding { rule, answer, cause, stage: if is_disputed { Stage::Disputed } else { Stage::Complete }, ..finding }
    }

    /// Whether a second fault in the finding's cases could be told from it.
    pub(crate) fn may_hide_another(finding: &Finding) -> bool {
        finding.answer.is_some() || !finding.rule.is_some_and(Self::is_one_piece)
    }

    /// Whether all breaches of the rule count as one cause, unless an answer tells them apart. The code behind each of
    /// these is one piece, which goes wrong in many shapes.
    fn is_one_piece(rule: Rule) -> bool {
        matches!(rule.topic(), Topic::Layout | Topic::Name)
            || matches!(rule, Rule::CleanupRegisterConventions | Rule::ResultAlignedRoom)
    }
}

impl Investigation<'_, '_> {
    /// `condition` is where the fault has been seen to show. The surest evidence is looked for first.
    pub(crate) fn diagnose(&mut self, question: Question<'_>, condition: &Condition) -> Result<Diagnosis, Error> {
        let Question { case, symptom, .. } = question;
        let can_experiment = self.can_experiment(symptom.check);
        if can_experiment
            && self.excuses_disputes
            && matches!(self.trials.partner, Partner::Probe)
            && let Some((rule, answer)) = self.trials.find_disputed_answer(question)?
        {
            return Ok(Diagnosis { answer, is_disputed: true, ..Diagnosis::new(Some(rule), "") });
        }
        if let Some(earlier) = related::of_a_helping_call(self.earlier, self.scope, question) {
            return Ok(Diagnosis::like(earlier));
        }
        let (explanation, compiler) =
            if can_experiment && self.confirms { self.explain(question)? } else { (None, None) };
        let related_finding = related::by_a_broken_rule(self.earlier, self.trials.answers, question);
        // An aligned stack also changes what a misplaced argument is read as.
        let explanation = explanation.filter(|it| it.answer != Answer::StackAlignedTo16 || related_finding.is_none());
        if let Some(Explanation { answer, on_the_example: Effect::Helps | Effect::Unclear }) = explanation {
            let diagnosis = Diagnosis::new(Some(answer.rule()), &format!("{answer} {compiler:?}"));
            return Ok(Diagnosis { answer: Some(answer), compiler, ..diagnosis });
        }
        if let Some(earlier) = related_finding {
            return Ok(Diagnosis::like(earlier));
        }
        let symptom_in = format!("{} {}", symptom.check, case.direction);
        if !can_experiment || !self.confirms {
            return Ok(Diagnosis::new(None, &format!("{symptom_in} {}", related::shape(question))));
        }
        let in_layout = self.unusual_layout(question);
        if let Some(trigger) = self.find_trigger(question)?.filter(|_| in_layout.is_none()) {
            let diagnosis = Diagnosis::new(None, &format!("{symptom_in} {:?}", trigger.values()));
            return Ok(Diagnosis { trigger: Some(trigger), ..diagnosis });
        }
        if !matches!(case.scenario, Scenario::Plain | Scenario::Repeated | Scenario::Lookup) {
            return Ok(Diagnosis::new(None, &format!("{} {}", case.scenario, case.direction)));
        }
        let rule = match rule_of_symptom(question, condition) {
            Some(rule) if Diagnosis::is_one_piece(rule) => return Ok(Diagnosis::new(Some(rule), "")),
            Some(rule) => {
                let register = (symptom.check == Check::Register).then_some(symptom.detail);
                return Ok(Diagnosis::new(Some(rule), &format!("{symptom_in} {register:?}")));
            }
            None if case.signature.arguments.len() > LONG_LIST && symptom.check != Check::Stack => {
                return Ok(Diagnosis::new(None, &format!("{symptom_in} {}", case.signature.arguments.len().ilog2())));
            }
            None => match related::by_shape(self.earlier, question) {
                Some(earlier) => return Ok(Diagnosis::like(earlier)),
                None => in_layout.map_or_else(|| self.rule_by_example(question), |rule| Ok(Some(rule)))?,
            },
        };
        // A pop fits some answer by chance too often for that to mean anything.
        let in_part = explanation.filter(|_| symptom.check != Check::Stack).map(|it| it.answer.rule());
        // No answer changes a layout, so a usual layout is not to blame for what an answer mends.
        let rule = rule.filter(|rule| rule.topic() != Topic::Layout || in_layout.is_some() || in_part.is_none());
        Ok(match rule.or(in_part) {
            Some(rule) if Diagnosis::is_one_piece(rule) => Diagnosis::new(Some(rule), ""),
            Some(rule) => Diagnosis::new(Some(rule), &format!("{} {}", case.direction, symptom.check == Check::Stack)),
            None => Diagnosis::new(None, &format!("{symptom_in} {}", related::shape(question))),
        })
    }

    /// Where a compiler is under test, the answer that surely explains the symptom, if it is one that moves a value.
    pub(super) fn compilers_answer(&mut self, question: Question<'_>) -> Result<Option<Answer>, Error> {
        if self.trials.tester.runner.kind() != Kind::Model || !self.can_experiment(question.symptom.check) {
            return Ok(None);
        }
        let moves =
            |answer: &Answer| placement(question.case, (*answer).into()) != placement(question.case, Answers::empty());
        let sure = self.explain(question)?.0.filter(|it| it.on_the_example == Effect::Helps);
        Ok(sure.map(|it| it.answer).filter(moves))
    }

    /// The answers that earlier findings have shown.
    pub(super) fn known_answers(&self) -> Answers {
        self.earlier.iter().filter_map(|finding| finding.answer).collect()
    }

    /// Whether other cases than the witness can be tried, and say anything about this check.
    fn can_experiment(&self, check: Check) -> bool {
        let is_about_one_call = !matches!(check, Check::Hang | Check::Damage | Check::Capability | Check::Compile);
        is_about_one_call && !matches!(self.trials.partner, Partner::Fixture(..) | Partner::Fixtures(_))
    }

    /// Where compilers are compared, each is set against the thunk core, in the part that it played.
    fn explain(&mut self, question: Question<'_>) -> Result<(Option<Explanation>, Option<String>), Error> {
        let (scope, known, tester) = (self.scope, self.known_answers(), self.trials.tester);
        let (caller, callee, level) = match &self.trials.partner {
            Partner::Compilers(compilers) => match (**compilers).clone() {
                Compilers { caller, callee: Some(callee), level } => (caller, callee, level),
                _ if tester.runner.kind() == Kind::Model => {
                    return Ok((self.trials.find_answer(scope, question, known)?, None));
                }
                _ => return Ok((None, None)),
            },
            _ => return Ok((self.explain_beside_known_answers(question)?, None)),
        };
        for (compiler, direction) in [(caller, Direction::Callback), (callee, Direction::Call)] {
            let (name, case) = (compiler.name(), Case { direction, ..question.case.clone() });
            let mut trials =
                tester.trials(Partner::Compilers(Compilers { caller: compiler, callee: None, level }.into()));
            let verdict = trials.try_one(&case)?;
            let failure = verdict.failure(question.symptom.check).or(verdict.failures().first());
            if let Some(symptom) = failure.map(|failure| failure.symptom())
                && let Some(found) =
                    trials.find_answer(scope, Question { case: &case, verdict: &verdict, symptom }, known)?
            {
                return Ok((Some(found), Some(name)));
            }
        }
        Ok((None, None))
    }

    /// A witness may depend on two rules that the implementation answers in other ways.
    fn explain_beside_known_answers(&mut self, question: Question<'_>) -> Result<Option<Explanation>, Error> {
        let (scope, known, case, own) = (self.scope, self.known_answers(), question.case, self.trials.answers);
        let alone = self.trials.find_answer(scope, question, known)?;
        let moves = |answer: &Answer| placement(case, own | *answer) != placement(case, own);
        let Some(first_known) = known.iter().find(moves).filter(|_| alone.is_none()) else { return Ok(alone) };
        if self.trials.is_mended_by(own | known, question)? {
            return Ok(Some(Explanation { answer: first_known, on_the_example: Effect::Unclear }));
        }
        let verdict = self.trials.try_under(own | known, case)?;
        if !shows(&verdict, question.symptom) {
            return Ok(None);
        }
        let question = Question { verdict: &verdict, ..question };
        self.trials.assuming(known, |trials| trials.find_answer(scope, question, known))
    }
}

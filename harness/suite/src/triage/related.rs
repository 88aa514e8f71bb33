//! Tells whether a finding that no answer explains is a further symptom of an earlier one's cause.

use callconv_abi::{Answers, Check, Topic};
use callconv_cases::{Case, Class, Condition, Direction, Scenario, Scope};

use super::answers::{Question, placement};
use crate::Finding;

/// Some scenarios make a simple call or callback beside the case's own. An earlier fault may fail that one.
pub(super) fn of_a_helping_call<'f>(
    earlier: &'f [Finding],
    scope: &Scope,
    question: Question<'_>,
) -> Option<&'f Finding> {
    let Question { case, symptom, .. } = question;
    let direction = match (case.scenario, case.direction) {
        (Scenario::Nested, Direction::Call) | (Scenario::ManyCallbacks, _) => Direction::Callback,
        (Scenario::Nested, Direction::Callback) => Direction::Call,
        _ => return None,
    };
    let helping = scope.simplest_case(direction)?;
    let reaches = |finding: &Finding| finding.when.as_ref().is_some_and(|when| when.matches(&helping));
    earlier.iter().find(|finding| finding.checks().any(|check| check == symptom.check) && reaches(finding))
}

/// A witness has nothing that it does not need. If a known answer moves its values, or it has a layout that is known
/// to be wrong, then that is what it needs.
pub(super) fn by_a_broken_rule<'f>(
    earlier: &'f [Finding],
    answers: Answers,
    question: Question<'_>,
) -> Option<&'f Finding> {
    let case = question.case;
    let is_behind_it = |finding: &&Finding| match (finding.answer, finding.rule) {
        _ if case.scenario == Scenario::Lookup => false,
        // Memory next to a value is touched for a wrong size, which no placement explains.
        (Some(answer), _) if finding.direction == case.direction && question.symptom.check != Check::Memory => {
            let [old, new] = [answers, answers | answer].map(|answers| placement(case, answers));
            // Every case of a convention has a pop, whatever else it needs.
            (old.arguments, old.result) != (new.arguments, new.result)
        }
        (None, Some(rule)) => rule.topic() == Topic::Layout && case.rules().contains(rule),
        _ => false,
    };
    earlier.iter().find(is_behind_it)
}

/// What a callee makes of a misplaced argument depends on the garbage that it reads. So a later symptom of that cause can
/// show wherever the arguments are misplaced, and not only in cases like its witness.
pub(super) fn reach_of_misplaced_arguments<'f>(
    earlier: &'f [Finding],
    cause: &str,
    check: Check,
    condition: &Condition,
) -> Option<&'f Condition> {
    let is_an_aftermath = matches!(check, Check::Result | Check::X87 | Check::Error);
    let misplaces = |it: &&Finding| it.cause == cause && it.check == Check::Argument && it.answer.is_some();
    let mut reaches = earlier.iter().filter(misplaces).filter_map(|finding| finding.when.as_ref());
    reaches.find(|reach| is_an_aftermath && reach.includes(condition))
}

/// A value that goes astray fails any of three checks, by what else the signature has.
pub(super) fn are_alike(first: Check, second: Check) -> bool {
    first == second
        || [first, second].iter().all(|check| matches!(check, Check::Argument | Check::Result | Check::Error))
}

/// The kinds of value in a signature that are no plain integers. Large structs are a kind of their own.
fn kinds(case: &Case) -> Vec<Class> {
    let kind = |class: Class| if class == Class::Struct65AndUp { Some(class) } else { class.family().iter().next() };
    let classes = case.signature.types().map(|ty| Class::of(Some(ty), case.dialect));
    let mut kinds: Vec<Class> = classes.filter_map(kind).filter(|kind| *kind != Class::Int).collect();
    kinds.sort_by_key(|kind| *kind as u8);
    kinds
}

/// All that is left to tell two faults apart by, where they fail one check and break no rule.
pub(super) fn shape(Question { case, verdict, symptom }: Question<'_>) -> String {
    match verdict.failure(symptom.check) {
        // The reason for a refusal is the FFI's own diagnosis.
        Some(failure) if symptom.check == Check::Capability => failure.fault.observed.clone(),
        _ => format!("{:?} {}", kinds(case), case.signature.result.is_some()),
    }
}

/// An earlier finding with no answer and a like symptom, whose rule and kinds of value the witness has too.
pub(super) fn by_shape<'f>(
    earlier: &'f [Finding],
    Question { case, symptom, .. }: Question<'_>,
) -> Option<&'f Finding> {
    let has_all_of = |witness: &Case| {
        let (needed, mut own) = (kinds(witness), kinds(case));
        let is_there = |kind: &Class| {
            let fits = |own: &Class| own == kind || (*own, *kind) == (Class::Struct65AndUp, Class::Struct1);
            own.iter().position(fits).map(|position| own.remove(position)).is_some()
        };
        !needed.is_empty() && needed.iter().rev().all(is_there)
    };
    let is_related = |finding: &&Finding| {
        let witness = finding.witness.as_ref().map(|witness| &witness.0);
        let is_plain = |witness: &&Case| witness.scenario == case.scenario && witness.has_plain_values();
        (finding.answer, finding.direction) == (None, case.direction)
            && are_alike(finding.check, symptom.check)
            && finding.rule.is_none_or(|rule| case.rules().contains(rule))
            && witness.filter(is_plain).is_some_and(has_all_of)
    };
    earlier.iter().find(is_related)
}

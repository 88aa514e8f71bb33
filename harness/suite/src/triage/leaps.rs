//! Shrinking where each try takes a compiler. Starting one costs as much as fifty signatures do, so each run of it is given
//! many steps, and guesses at where further steps would end.

use std::collections::HashSet;

use callconv_abi::{Answers, Location, Return};
use callconv_cases::Case;

use super::answers::placement;

/// A larger case depends on too many rules to guess which of them matter.
const MOST_VALUES_TO_GUESS_RULES: usize = 4;

/// What other answers do to a case.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Upset {
    moves_a_value: bool,
    /// A callee that looks for one in the wrong place is likely to crash.
    moves_a_pointer: bool,
    changes_the_pop: bool,
}

impl Upset {
    fn of(case: &Case, answers: Answers) -> Self {
        let (right, wrong) = (placement(case, Answers::empty()), placement(case, answers));
        let pointer = |result: Return| if let Return::Memory(slot) = result { Some(slot) } else { None };
        let mut upset = Self {
            moves_a_value: false,
            moves_a_pointer: pointer(right.result) != pointer(wrong.result),
            changes_the_pop: right.popped != wrong.popped,
        };
        for places in right.arguments.iter().zip(&wrong.arguments).filter(|(right, wrong)| right != wrong) {
            match places {
                (Location::Pointer(_), _) | (_, Location::Pointer(_)) => upset.moves_a_pointer = true,
                _ => upset.moves_a_value = true,
            }
        }
        upset
    }

    /// Each of its parts by itself.
    fn parts(self) -> impl Iterator<Item = fn(Self) -> bool> {
        let all: [fn(Self) -> bool; 3] = [|it| it.moves_a_value, |it| it.moves_a_pointer, |it| it.changes_the_pop];
        all.into_iter().filter(move |part| part(self))
    }
}

/// Simpler cases, the simplest first, so that the first to fail is as far as one run of the compiler gets. Every single
/// step is among them. `suspected` are the other answers that the compiler is known to give.
pub(super) fn many_steps_at_once(
    case: &Case,
    with_leaps: bool,
    suspected: Answers,
    is_allowed: impl Fn(&Case) -> bool,
) -> Vec<Case> {
    let mut steps = [if with_leaps { case.leaps() } else { Vec::new() }, case.simpler()].concat();
    for answer in suspected {
        let is_so = |part: fn(Upset) -> bool| {
            case.simplest_where(|step| part(Upset::of(step, answer.into())) && is_allowed(step))
        };
        steps.extend(Upset::of(case, answer.into()).parts().map(is_so));
    }
    let all = case.rules();
    let has = |rules| case.simplest_where(|step| step.rules().is_superset(rules) && is_allowed(step));
    let all_but_one = all.iter().map(|rule| all - rule).filter(|_| case.values.len() <= MOST_VALUES_TO_GUESS_RULES);
    steps.extend(all_but_one.chain([all]).map(has));
    let mut seen = HashSet::from([case.clone()]);
    steps.retain(|step| is_allowed(step) && seen.insert(step.clone()));
    steps.sort_by_cached_key(Case::complexity);
    steps
}

//! Faults in which the FFI gives another answer to one rule. Each has the answer's own name.

use callconv_abi::{Answer, Answers, Check, Convention, Dialect};
use callconv_cases::{Case, Direction};
use callconv_thunk::system::PLATFORM;

use crate::SabotageInfo;

/// A dialect in which the answer moves something in its rule's example, in some convention.
fn dialect_of(answer: Answer) -> Option<Dialect> {
    let rule = answer.rule();
    let moves = |dialect: &Dialect| {
        let example = Case::plain(*dialect, Direction::Call, rule.example_signature());
        let is_moved = |case: Case| {
            let (placement, rules) = case.signature.place_under(dialect.abi().with(answer.into()));
            rules.contains(rule) && placement != case.signature.place(*dialect)
        };
        rule.ruling(*dialect).is_some() && Convention::all_in(*dialect).any(|it| is_moved(example.in_convention(it)))
    };
    Dialect::of_c_on(PLATFORM).rev().chain(Dialect::all_on(PLATFORM)).find(moves)
}

pub(super) fn named(name: &str) -> Option<Answer> {
    name.parse().ok().filter(|answer| dialect_of(*answer).is_some())
}

pub(super) fn list() -> impl Iterator<Item = SabotageInfo> {
    Answers::all().iter().filter_map(|answer| {
        // Which of these shows first depends on the direction of the first case to meet it.
        let checks = vec![Check::Argument, Check::Result, Check::Stack, Check::X87, Check::Error, Check::Alignment];
        Some(SabotageInfo {
            name: answer.name().into(),
            dialect: dialect_of(answer)?,
            checks,
            rule: Some(answer.rule()),
        })
    })
}

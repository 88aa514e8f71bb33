//! What holds for every case that the suite can draw.

use callconv_abi::{Dialect, Location, Return, Slot, parse_in};
use callconv_cases::{Abilities, Case, Feature, Features, Rules, Scope, cases};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rstest::rstest;

use crate::seeded;

fn scope(rules: Rules, features: Features) -> Scope {
    Scope { rules, abilities: Abilities::both_ways("any", features) }
}

fn any_case() -> impl Strategy<Value = Case> {
    prop::strategy::Union::new(Dialect::ALL.map(|dialect| cases(scope(dialect.into(), Features::all()))))
}

/// The registers and the stack words that a case's values take, each as often as it is taken.
fn places_taken(case: &Case) -> (Vec<String>, Vec<u32>) {
    let (signature, dialect): (_, Dialect) = (&case.signature, case.dialect);
    let placement = signature.place(dialect);
    let (mut registers, mut words) = (Vec::new(), Vec::new());
    let hidden = if let Return::Memory(slot) = placement.result { Some((Location::Pointer(slot), 4)) } else { None };
    let sizes = (0..signature.arguments.len()).map(|index| signature.passed_type(index).size(dialect));
    for (location, size) in placement.arguments.iter().copied().zip(sizes).chain(hidden) {
        match location {
            Location::Value(Slot::Stack(offset)) => words.extend((offset..offset + size).step_by(4)),
            Location::Pointer(Slot::Stack(offset)) => words.push(offset),
            Location::Value(register) | Location::Pointer(register) => registers.push(register.to_string()),
            Location::Registers { .. } => registers.extend(location.registers().map(|slot| slot.to_string())),
            Location::Mmx(_) => registers.push(location.to_string()),
            Location::Xmm { first, count } => registers.extend((first..first + count).map(|n| format!("XMM{n}"))),
        }
    }
    (registers, words)
}

fn all_differ<T: Ord>(mut items: Vec<T>) -> bool {
    items.sort();
    items.windows(2).all(|pair| pair[0] != pair[1])
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_prototype_reads_back_as_its_signature(case in any_case()) {
        let text = case.signature.prototype();
        prop_assert_eq!(parse_in(case.dialect, &text).map(|prototype| prototype.signature), Ok(case.signature), "{}", text);
    }

    #[test]
    fn no_two_values_share_a_place(case in any_case()) {
        let (registers, words) = places_taken(&case);
        let stack_bytes = case.signature.place(case.dialect).stack_bytes;
        prop_assert!(words.iter().all(|offset| offset % 4 == 0 && offset + 4 <= stack_bytes));
        prop_assert!(all_differ(registers) && all_differ(words), "{}", case.signature.prototype());
    }
}

#[rstest]
#[case::gnu(scope(Rules::Gnu, Features::all()))]
#[case::msvc(scope(Rules::Msvc, Features::all()))]
#[case::sysv(scope(Rules::Sysv, Features::all()))]
#[case::fpc(scope(Rules::Fpc, Features::all()))]
#[case::common(scope(Rules::Common, Features::all()))]
#[case::without_cdecl(scope(Rules::Msvc, Feature::Thiscall | Feature::Fastcall | Feature::Union | Feature::Float))]
fn shrinking_ends_and_stays_in_scope(#[case] scope: Scope, #[values(0, 2)] arguments_needed: usize) {
    const MOST_STEPS: usize = 5000;
    let fails = |case: &Case| case.signature.arguments.len() >= arguments_needed;
    let mut runner = TestRunner::new(seeded(1));
    let trees = std::iter::repeat_with(|| cases(scope.clone()).new_tree(&mut runner).unwrap());
    for mut tree in trees.filter(|tree| fails(&tree.current())).take(40) {
        let mut last = None;
        let ended = (0..MOST_STEPS).any(|_| {
            let case = tree.current();
            assert!(scope.admits(&case), "{}", case.signature.prototype());
            if !fails(&case) {
                return !tree.complicate();
            }
            last = Some(case);
            !tree.simplify()
        });
        let last = last.unwrap();
        assert!(ended, "{}", last.signature.prototype());
        // A convention may need its `this`.
        assert!(last.signature.arguments.len() <= arguments_needed.max(1), "{}", last.signature.prototype());
    }
}

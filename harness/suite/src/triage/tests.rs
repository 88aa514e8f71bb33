//! The gate's decision, by table.

use callconv_abi::{Check, Dialect, parse};
use callconv_cases::{Case, Condition, Direction};
use callconv_findings::Symptom;
use rstest::rstest;

use super::Decision::{self, Accounted, Changed, New, Uncovered, Unlisted};
use super::{Claim, Claims, Owner, Proof};
use crate::store::Before;

const IN_REACH: &str = "void __stdcall f(int, double)";
const OUT_OF_REACH: &str = "void __stdcall f(int)";

fn case(prototype: &str) -> Case {
    Case::plain(Dialect::Gnu, Direction::Callback, parse(prototype).unwrap().signature)
}

/// It reaches stdcall callbacks with a double.
fn known(check: Check) -> Claim {
    let condition = Condition::around(&case("void __stdcall f(double)"));
    Claim { check, condition, owner: Owner::Known(0), proof: Proof::Shown, is_repaired: false }
}

fn mended(check: Check, proof: Proof) -> Claim {
    Claim { proof, is_repaired: true, ..known(check) }
}

fn symptoms(words: &str) -> Vec<Symptom> {
    words.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

fn ran(words: &str) -> Before {
    Before::Ran(symptoms(words))
}

/// The decision on the last of the symptoms.
fn decide(claims: &Claims, prototype: &str, now: &str, before: &Before) -> Decision {
    let now = symptoms(now);
    claims.decide(&case(prototype), &now, before, now[now.len() - 1])
}

#[rstest]
#[case::its_check_in_its_reach(IN_REACH, "stack:4", Before::Unknown, Accounted(0))]
#[case::outside_its_reach(OUT_OF_REACH, "stack:4", Before::Unknown, New)]
#[case::another_check(IN_REACH, "argument:1", Before::Unknown, New)]
#[case::another_check_behind_its_own(IN_REACH, "stack:4 argument:1", Before::Unknown, New)]
#[case::a_crash_behind_its_own(IN_REACH, "stack:4 crash:0", Before::Unknown, New)]
#[case::a_new_decline(IN_REACH, "capability:0", Before::Unknown, New)]
#[case::as_pinned(IN_REACH, "stack:4", ran("stack:4"), Accounted(0))]
#[case::less_than_pinned(IN_REACH, "stack:4", ran("stack:4 argument:0"), Accounted(0))]
#[case::passed_when_pinned(IN_REACH, "stack:4", ran(""), Changed(0))]
#[case::by_another_amount(IN_REACH, "stack:8", ran("stack:4"), Changed(0))]
#[case::nearer_to_right(IN_REACH, "stack:4", ran("stack:8"), Accounted(0))]
#[case::off_the_other_way(IN_REACH, "stack:-4", ran("stack:8"), Changed(0))]
#[case::passed_that_check_when_pinned(IN_REACH, "stack:4", ran("argument:0"), Changed(0))]
#[case::as_pinned_but_its_entry_was_deleted(IN_REACH, "result:0", ran("result:0"), Unlisted)]
#[case::declined_when_pinned(IN_REACH, "stack:4", ran("capability:0"), Accounted(0))]
#[case::wrong_where_it_used_to_decline(IN_REACH, "argument:0", ran("capability:0"), New)]
#[case::crashed_when_pinned(IN_REACH, "argument:0", ran("crash:0"), Uncovered)]
#[case::hangs_where_it_crashed(IN_REACH, "hang:0", ran("crash:0"), New)]
fn a_known_wrong_pop_excuses_only_itself(
    #[case] prototype: &str,
    #[case] now: &str,
    #[case] before: Before,
    #[case] decision: Decision,
) {
    let claims = Claims { list: vec![known(Check::Stack)], ..Claims::default() };
    assert_eq!(decide(&claims, prototype, now, &before), decision);
}

#[rstest]
#[case::kept_by_a_pinned_case(mended(Check::Stack, Proof::Awaited), "stack:4", ran("stack:4"), Accounted(0))]
#[case::not_kept_by_a_drawn_case(mended(Check::Stack, Proof::Awaited), "stack:4", Before::Unknown, New)]
#[case::gone(mended(Check::Stack, Proof::Gone), "stack:4", Before::Unknown, New)]
#[case::changed_by_it(mended(Check::Stack, Proof::Shown), "stack:4", ran("stack:2"), Accounted(0))]
#[case::no_longer_cancelled_out(mended(Check::Stack, Proof::Shown), "stack:4", ran("result:0"), Accounted(0))]
#[case::one_register_for_another(mended(Check::Register, Proof::Shown), "register:1", ran("register:0"), Changed(0))]
#[case::a_repair_that_breaks_a_case(mended(Check::Stack, Proof::Shown), "stack:4", ran(""), Changed(0))]
#[case::a_repair_that_breaks_a_check(mended(Check::Stack, Proof::Shown), "result:0", ran("stack:4"), New)]
#[case::behind_a_mended_crash(mended(Check::Crash, Proof::Gone), "result:0", Before::Unknown, Uncovered)]
#[case::beside_a_mended_crash(mended(Check::Crash, Proof::Gone), "result:0", ran(""), New)]
#[case::skipped_for_a_crash(mended(Check::Crash, Proof::Gone), "result:0", Before::Skipped, Uncovered)]
#[case::skipped_for_a_hang(mended(Check::Hang, Proof::Gone), "result:0", Before::Skipped, New)]
#[case::beside_a_known_crash(known(Check::Crash), "result:0", Before::Unknown, New)]
fn a_repair_excuses_only_what_it_explains(
    #[case] claim: Claim,
    #[case] now: &str,
    #[case] before: Before,
    #[case] decision: Decision,
) {
    assert_eq!(decide(&Claims { list: vec![claim], ..Claims::default() }, IN_REACH, now, &before), decision);
}

#[rstest]
#[case::drawn(Before::Unknown, Accounted(0))]
#[case::crashed_when_pinned(ran("crash:0"), Accounted(0))]
#[case::passed_when_pinned(ran(""), New)]
fn an_uncovered_fault_hides_no_regression(#[case] before: Before, #[case] decision: Decision) {
    let list = vec![Claim { owner: Owner::Uncovered(0), ..known(Check::Result) }];
    assert_eq!(decide(&Claims { list, ..Claims::default() }, IN_REACH, "result:0", &before), decision);
}

#[rstest]
#[case::what_follows_its_check(Check::Stack, "stack:4 result:0", Accounted(0))]
#[case::what_comes_first(Check::Stack, "argument:0", New)]
#[case::where_cases_were_skipped(Check::Crash, "argument:0", Uncovered)]
fn format_1_excuses_what_it_cannot_know(#[case] check: Check, #[case] now: &str, #[case] decision: Decision) {
    let claims = Claims { list: vec![known(check)], list_first_checks_only: true };
    assert_eq!(decide(&claims, IN_REACH, now, &Before::Unknown), decision);
}

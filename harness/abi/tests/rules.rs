//! The table of rules against the model.

use callconv_abi::{Answers, Convention, Dialect, Rule, RuleSet, Topic};

#[test]
fn each_example_depends_on_its_rule_in_just_the_dialects_that_have_it() {
    for (rule, dialect) in RuleSet::all().iter().flat_map(|rule| Dialect::ALL.map(|dialect| (rule, dialect))) {
        let mut example = rule.example_signature();
        // Every function has a name, so any convention of the dialect shows this rule.
        if rule == Rule::NameDecoration && !example.convention.is_in(dialect) {
            example.convention = Convention::Stdcall;
        }
        let is_used = (example.rules(dialect) | example.name_rules(dialect)).contains(rule);
        let applies = is_used && example.unpromised(dialect).is_none();
        assert_eq!(applies, rule.ruling(dialect).is_some(), "{rule} in {dialect}");
    }
}

#[test]
fn a_dialect_answers_a_rule_only_with_one_of_that_rules_answers() {
    for (rule, dialect) in RuleSet::all().iter().flat_map(|rule| Dialect::ALL.map(|dialect| (rule, dialect))) {
        let answer = rule.ruling(dialect).and_then(|ruling| ruling.answer);
        assert!(answer.is_none_or(|answer| answer.rule() == rule), "{rule} in {dialect}");
    }
}

#[test]
fn every_disputed_rule_has_another_answer_that_moves_its_example() {
    let abi = Dialect::Msvc.abi();
    let disputed: Vec<Rule> = RuleSet::all().iter().filter(|rule| rule.is_disputed(Dialect::Msvc)).collect();
    assert_eq!(disputed.len(), 10);
    for rule in disputed {
        let example = rule.example_signature();
        let moves = |answer| example.place_under(abi.with(Answers::only(answer))).0 != example.place_under(abi).0;
        assert!(rule.answers().iter().any(moves), "{rule}");
    }
}

#[test]
fn names_are_distinct_and_read_back() {
    for rule in RuleSet::all() {
        assert_eq!(rule.name().parse(), Ok(rule));
        assert_eq!(rule.name().starts_with("layout."), rule.topic() == Topic::Layout);
    }
    for answer in Answers::all() {
        assert_eq!(answer.name().parse(), Ok(answer));
    }
}

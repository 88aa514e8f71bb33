//! Whole runs against simulated FFIs with random sets of faults.

use callconv_abi::Convention::{Cdecl, Fastcall};
use callconv_abi::{Check, Dialect};
use callconv_cases::{Abilities, Catalogue, Class, Direction, Feature, Rules, Scenario, Scope};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use rstest::rstest;

use super::simulation::{Effect, SimulatedFault, SimulatedFfi, Trigger};
use super::{Target, for_baseline, run};
use crate::report::Standing;
use crate::runner::Kind;
use crate::store::Expectations;
use crate::{Control, Options, Report};

const CASES: u64 = 4000;

fn scope() -> Scope {
    let features = Feature::Cdecl | Feature::Fastcall | Feature::Int64 | Feature::Float | Feature::Struct;
    Scope { rules: Rules::Gnu, abilities: Abilities::both_ways("simulated", features) }
}

fn options(seed: u64) -> Options {
    Options { seed, cases: Some(CASES), ..Options::default() }
}

fn simulate(faults: &[SimulatedFault], options: &Options, baseline: Option<&[SimulatedFault]>) -> Report {
    let old_options = for_baseline(Kind::Library, options);
    let old = baseline.map(|faults| SimulatedFfi::new(faults, &old_options));
    let old = old.as_ref().map(|runner| Target { runner, scopes: vec![scope()], options: &old_options });
    let target = Target { runner: &SimulatedFfi::new(faults, options), scopes: vec![scope()], options };
    // On one thread, so that a job's number says which case it is.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| run(target, old, &Control::default())).unwrap()
}

fn bless(faults: &[SimulatedFault]) -> Expectations {
    Expectations::of(&simulate(faults, &Options { bless: true, ..options(1) }, None))
}

fn gate(faults: &[SimulatedFault], blessed: &Expectations, seed: u64) -> Report {
    simulate(faults, &Options { expectations: Some(blessed.clone()), ..options(seed) }, None)
}

fn any_fault() -> impl Strategy<Value = SimulatedFault> {
    let class = || select(vec![Class::Char, Class::Int64, Class::Double, Class::Struct4, Class::Struct9To16]);
    let trigger = prop_oneof![
        class().prop_map(Trigger::Argument),
        (class(), class()).prop_map(|(first, second)| Trigger::Pair(first, second)),
        class().prop_map(Trigger::NotFirst),
        class().prop_map(Trigger::Alone),
        class().prop_map(Trigger::Result),
    ];
    let effect = prop_oneof![
        3 => (select(vec![Check::Argument, Check::Result]), 0..2).prop_map(|(check, detail)| Effect::Fails(check, detail)),
        // All one way, since two that cancel out would make a case pass that a repair then breaks.
        3 => select(vec![2, 4, 8]).prop_map(Effect::Pops),
        1 => Just(Effect::Crashes),
        1 => Just(Effect::Declines),
    ];
    let convention = select(vec![None, Some(Cdecl), Some(Fastcall)]);
    // Mostly one direction, so that the faults meet.
    let direction = select(vec![Direction::Call, Direction::Call, Direction::Call, Direction::Callback]);
    (direction, convention, trigger, effect).prop_map(|(direction, convention, trigger, effect)| SimulatedFault {
        direction,
        convention,
        trigger,
        effect,
    })
}

/// Whether some small case that used to run to its end now has a symptom that it did not have.
fn gets_worse(before: &[SimulatedFault], after: &[SimulatedFault]) -> bool {
    let options = options(1);
    let (before, after) = (SimulatedFfi::new(before, &options), SimulatedFfi::new(after, &options));
    let kinds = Direction::ALL.into_iter().flat_map(|direction| [Cdecl, Fastcall].map(|it| (direction, it)));
    let catalogues = kinds.map(|(direction, convention)| Catalogue {
        dialect: Dialect::Gnu,
        direction,
        convention,
        scenario: Scenario::Plain,
    });
    let cases = catalogues.flat_map(|catalogue| (0..Catalogue::length()).map(move |item| catalogue.shape(item)));
    let scope = scope();
    cases.filter(|case| scope.admits(case)).any(|case| {
        let (then, now) = (before.verdict(&case, &mut false), after.verdict(&case, &mut false));
        let is_declined = |verdict: &_| matches!(verdict, callconv_findings::Verdict::Declined(_));
        let has_more = now.symptoms().iter().any(|symptom| !then.symptoms().contains(symptom));
        !then.ends_worker() && (has_more || is_declined(&now) && !is_declined(&then))
    })
}

fn config() -> ProptestConfig {
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { ProptestConfig::default().cases } else { 16 };
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 40,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn known_faults_are_green_on_any_seed(faults in vec(any_fault(), 1..5), seed in 2..1000_u64) {
        let report = gate(&faults, &bless(&faults), seed);
        prop_assert!(report.conforms() && report.uncovered.is_empty(), "{report}");
        prop_assert!(report.known.iter().all(|known| known.standing == Standing::Failing), "{report}");
    }

    #[test]
    fn a_repair_is_green(left in vec(any_fault(), 0..4), mended in vec(any_fault(), 1..3), seed in 2..1000_u64) {
        // To take a case that was declined, and get it wrong, is no repair.
        let (declines, mended): (Vec<_>, Vec<_>) = mended.into_iter().partition(|it| it.effect == Effect::Declines);
        let left = [left, declines].concat();
        let before = [left.clone(), mended].concat();
        for report in [gate(&left, &bless(&before), seed), simulate(&left, &options(seed), Some(&before))] {
            prop_assert!(report.conforms(), "{report}");
        }
    }

    #[test]
    fn a_new_fault_is_red_if_any_case_gets_worse(known in vec(any_fault(), 1..4), new in any_fault(), seed in 1..1000_u64) {
        let after = [known.clone(), vec![new]].concat();
        prop_assume!(gets_worse(&known, &after));
        for report in [gate(&after, &bless(&known), seed), simulate(&after, &options(seed), Some(&known))] {
            prop_assert!(!report.findings.is_empty(), "{report}");
        }
    }
}

fn fault(trigger: Trigger, effect: Effect) -> SimulatedFault {
    SimulatedFault { direction: Direction::Call, convention: None, trigger, effect }
}

#[rstest]
fn one_failure_that_never_recurs_is_never_a_pass(
    #[values(Effect::Crashes, Effect::Fails(Check::Result, 0))] effect: Effect,
) {
    let known = fault(Trigger::Argument(Class::Double), Effect::Pops(4));
    let blessed = bless(&[known]);
    let jobs = gate(&[known], &blessed, 2).cases;
    let (mut red, mut undecided) = (0, 0);
    for job in (0..jobs).step_by(jobs as usize / 25) {
        let once = Direction::ALL.map(|direction| SimulatedFault { direction, ..fault(Trigger::Job(job + 3), effect) });
        let report = gate(&[known, once[0], once[1]], &blessed, 2);
        assert!(!report.conforms(), "job {job}: {report}");
        *if report.findings.is_empty() { &mut undecided } else { &mut red } += 1;
    }
    assert!(red > 0 && undecided > 0, "{red} red and {undecided} undecided");
}

#[test]
fn new_damage_is_not_put_down_to_a_harmless_known_fault() {
    let known = fault(Trigger::Argument(Class::Double), Effect::Pops(4));
    let ruin = fault(Trigger::Pair(Class::Double, Class::Double), Effect::RuinsWorker);
    let report = gate(&[known, ruin], &bless(&[known]), 2);
    assert_eq!(report.findings.iter().map(|finding| finding.check).collect::<Vec<_>>(), [Check::Damage], "{report}");
    assert!(gate(&[known, ruin], &bless(&[known, ruin]), 3).conforms());
}

#[test]
fn a_fault_behind_a_mended_crash_is_reported_as_uncovered() {
    let hidden = fault(Trigger::Result(Class::Int64), Effect::Fails(Check::Result, 1));
    let blessed = bless(&[fault(Trigger::Result(Class::Int64), Effect::Crashes), hidden]);
    let report = gate(&[hidden], &blessed, 2);
    assert!(report.conforms(), "{report}");
    assert_eq!(report.uncovered.iter().map(|finding| finding.check).collect::<Vec<_>>(), [Check::Result]);
}

#[test]
fn only_what_ends_workers_is_skipped() {
    let faults = [fault(Trigger::Alone(Class::Double), Effect::Crashes)];
    let report = gate(&faults, &bless(&faults), 2);
    assert!(report.skipped > 0 && report.skipped < report.cases / 50, "{report}");
}

#[test]
fn a_crash_on_every_call_takes_few_workers() {
    let report = simulate(&[fault(Trigger::Always, Effect::Crashes)], &options(1), None);
    let crashes: u64 = report.matrix.iter().flat_map(|table| &table.cells).flat_map(|cell| cell.failed.values()).sum();
    assert!(report.findings.len() == 1 && (2..50).contains(&crashes), "{report}");
}

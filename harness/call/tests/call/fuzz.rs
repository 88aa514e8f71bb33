//! Seeded random text for the two parsers.

use callconv_abi::Dialect;
use callconv_call::{CallRequest, Error, Expression, MagicRequest};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const PROTOTYPE: &str = "struct S { int a : 3, : 0; wchar_t b[2][2]; union { float c; struct S *d; }; __m128 e; \
    void *f; char **g; long double h; int (*i)[0]; }; void f(struct S *, ...)";
const ARGUMENT: &str =
    "{ -1 , [ L\"a\" , hex:6100 ] , { c = 1.5 } , [ 1 ] , out:4 = \"\\n\" , [ \"x\" , null ] , 2 , out }";
const EXPRESSION: &str = "CallDLLS ( 'm.f' , '1A8TV4' , 'c' , VAR ( 3 , 'a''b' ) , -2.5e3 , X'00ff' , 0x10 )";
const AWKWARD: [&str; 12] = [
    "",
    "é",
    "'",
    "\"",
    "&",
    "out:4294967295",
    "1e999",
    "-0x80000000000000000000000000000000",
    "(",
    "CALL UDP",
    "cnv",
    "@",
];

/// `sample` with some of its words replaced by others of its own, or by awkward ones.
fn damaged(sample: &'static str) -> impl Strategy<Value = String> {
    let replacements = select(sample.split(' ').chain(AWKWARD).collect::<Vec<_>>());
    prop::collection::vec((any::<Index>(), replacements), 1..3).prop_map(|changes| {
        let mut words: Vec<&str> = sample.split(' ').collect();
        for (place, word) in changes {
            *place.get_mut(&mut words) = word;
        }
        words.join(" ")
    })
}

#[test]
fn the_samples_to_be_damaged_are_valid() {
    CallRequest::new("m.dll", PROTOTYPE, [ARGUMENT], Dialect::Gnu).unwrap();
    MagicRequest::new(EXPRESSION).unwrap();
}

proptest! {
    #![proptest_config(ProptestConfig {
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(2),
        ..ProptestConfig::with_cases(4 * ProptestConfig::default().cases)
    })]

    #[test]
    fn any_argument_is_taken_or_refused_as_an_argument(first in damaged(ARGUMENT), second in ".{0,8}") {
        let outcome = CallRequest::new("m.dll", PROTOTYPE, [first, second], Dialect::Gnu);
        prop_assert!(matches!(outcome, Ok(_) | Err(Error::Argument { .. })), "{:?}", outcome);
    }

    #[test]
    fn any_expression_is_refused_or_reads_back_from_its_own_text(text in damaged(EXPRESSION)) {
        match text.parse::<Expression>() {
            Ok(expression) => prop_assert_eq!(expression.to_string().parse(), Ok(expression)),
            Err(error) => prop_assert_eq!(MagicRequest::new(&text), Err(error)),
        }
        prop_assert!(MagicRequest::new(&text).map_or(true, |request| request.dll().ends_with(".dll")));
    }
}

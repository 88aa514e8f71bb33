//! Seeded random tests of the parser.

use callconv_abi::{
    Convention, Dialect, Member, Record, RecordKind, Scalar, Signature, Type, explain, parse, parse_in,
};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use proptest::{collection, option};

fn types() -> impl Strategy<Value = Type> {
    select(&Scalar::ALL[..]).prop_map(Type::from).prop_recursive(3, 12, 4, |inner| {
        let whole =
            prop_oneof![inner.clone().prop_map(Member::from), (inner, 1..5u32).prop_map(|(t, n)| Member::array(t, n))];
        let unit = select(vec![Scalar::I32, Scalar::U8, Scalar::Bool, Scalar::Enum, Scalar::U64]);
        let bits = (unit, 0..3u32).prop_map(|(unit, width)| Member::bits(unit, width));
        let power_of_two = || option::weighted(0.3, (0..5u32).prop_map(|power| 1u32 << power));
        let kind = select(vec![RecordKind::Struct, RecordKind::Union]);
        let others = collection::vec(prop_oneof![whole.clone(), bits], 0..3);
        (kind, others, whole, power_of_two(), power_of_two()).prop_map(|(kind, others, last, pack, align)| {
            Record::new(kind, [others, vec![last]].concat(), pack, align).into()
        })
    })
}

prop_compose! {
    fn signatures()(
        convention in select(&Convention::ALL[..]),
        result in option::of(types()),
        arguments in collection::vec(types(), 0..5),
        fixed in option::weighted(0.3, any::<Index>()),
        method: bool,
    ) -> Signature {
        let fixed = fixed.map(|fixed| fixed.index(arguments.len() + 1) + usize::from(method));
        let arguments = method.then_some(Scalar::Pointer.into()).into_iter().chain(arguments).collect();
        Signature { convention, result, arguments, fixed, method }
    }
}

const HEADER: &str = "#define N ( 2 + 1 ) \n #define CALL( t ) t WINAPI \n \
    #if N > 2 \n #pragma pack ( push , 2 ) \n #endif \n \
    extern \"C\" { enum E : int { A = sizeof ( int ) , B } ; typedef struct alignas ( 8 ) S { char a [ N ] [ B ] ; \
    union { int b : 3 ; float c ; } ; } T , * PT ; class K { public : K ( ) ; virtual CALL ( T ) f ( [ in ] T t , \
    void ( __cdecl * g ) ( int ) , K & k , ... /* passing: float */ ) const = 0 ; } ; }";

/// The header with some of its words replaced by others of its own, or by awkward ones.
fn damaged_headers() -> impl Strategy<Value = String> {
    let words: Vec<&str> = HEADER.split(' ').collect();
    let awkward = ["", "0", "4294967295", "'", "\"", "\\", "é", "::", "<", "operator", "using", "~", "#", "__pragma"];
    collection::vec((any::<Index>(), select([&words[..], &awkward].concat())), 1..4).prop_map(move |changes| {
        let mut words = words.clone();
        changes.into_iter().for_each(|(place, word)| *place.get_mut(&mut words) = word);
        words.join(" ")
    })
}

#[test]
fn the_header_to_be_damaged_is_valid() {
    assert_eq!(parse(HEADER).unwrap().signature.arguments.len(), 5);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: ProptestConfig::default().cases * 8,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_signature_is_read_back_from_its_prototype(signature in signatures()) {
        let text = signature.prototype();
        // Elsewhere, `__pascal` means stdcall.
        let dialect = if signature.convention == Convention::Pascal { Dialect::Fpc } else { Dialect::Msvc };
        prop_assert_eq!(parse_in(dialect, &text).map(|read| read.signature), Ok(signature), "{}", text);
    }

    #[test]
    fn any_text_is_explained_or_refused_at_a_place_in_it(text in prop_oneof![9 => damaged_headers(), 1 => ".*"]) {
        match parse(&text) {
            Ok(read) => prop_assert!(explain(&read, Dialect::Gnu).to_string().contains(&read.name)),
            Err(error) => {
                let line = text.split('\n').nth(error.line as usize - 1).unwrap();
                prop_assert!(error.column as usize <= line.chars().count() + 1);
            }
        }
    }
}

//! Drives every Magic form against the mock DLLs of `fixtures-c/magic`, with random values.

use std::cell::{Cell, RefCell};
use std::path::Path;

use callconv_abi::{Check, Convention, Fault, Prototype, parse};
use proptest::num::{f32, f64};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;
use proptest::test_runner::{Config, FileFailurePersistence, RngAlgorithm, RngSeed, TestError, TestRunner};

use super::MagicDll;
use crate::magic::letters::prepare;
use crate::{Argument, Cnv, Exercise, Expression, Form, Value};

const STANDARD: &str = "mock_standard";
const MAGIC: &str = "mock_magic";

/// A mock's name and letters. An `Echo` returns its argument. A `Digest` returns a hash of all that it received,
/// and then changes what its pointers point to.
type Mock = (&'static str, &'static str);

/// Each is there in every convention, with the cnv's name in front.
const STANDARD_MOCKS: &[Mock] = &[
    ("Digest", "812F4LEDAUVT4"),
    ("Echo1", "11"),
    ("Echo2", "22"),
    ("Echo4", "44"),
    ("EchoF", "FF"),
    ("Echo8", "88"),
    ("EchoL", "LL"),
    ("EchoE", "EE"),
    ("EchoD", "DD"),
    ("EchoA", "AA"),
    ("EchoU", "UU"),
];

const MAGIC_MOCKS: &[Mock] = &[
    ("Digest", "AULDTBL"),
    ("Digest30", "LLLLLLLLLLLLLLLLLLLLLLLLLLLLLLL"),
    ("EchoL", "LL"),
    ("EchoD", "DD"),
    ("EchoA", "AA"),
    ("EchoU", "UU"),
];

/// The bytes that a mock reads through `V`, `T` and `B`.
const RAW_BYTES: usize = 8;

#[derive(Clone, Debug)]
struct Case {
    expression: Expression,
    letters: &'static str,
}

/// Makes `cases` calls, shared among the nine forms, and checks each result and what becomes of each argument.
/// `folder` holds the built mock DLLs. The same seed makes the same calls.
///
/// # Safety
/// `mock_standard.dll` and `mock_magic.dll` in `folder` are this project's, and no other thread is using them.
pub unsafe fn exercise_mocks(folder: &Path, seed: u64, cases: u32) -> Exercise {
    // SAFETY: the caller vouches for the DLLs.
    unsafe { exercise_mocks_saving(folder, seed, cases, None) }
}

/// Like [`exercise_mocks`]. A failure is saved in the file `regressions`, whose cases run first.
///
/// # Safety
/// As for [`exercise_mocks`].
pub unsafe fn exercise_mocks_saving(
    folder: &Path,
    seed: u64,
    cases: u32,
    regressions: Option<&'static str>,
) -> Exercise {
    // SAFETY: the caller vouches for the DLLs.
    let open = |module| unsafe { MagicDll::open(folder.join(format!("{module}.dll"))) }.map(RefCell::new);
    let dlls = match open(STANDARD).and_then(|standard| Ok([standard, open(MAGIC)?])) {
        Ok(dlls) => dlls,
        Err(error) => {
            let fault = Fault::new(Check::Lookup, "the mock DLLs load", error.to_string());
            let bind = parse("void *MAGIC_BIND(void)").expect("this is C");
            return Exercise { calls: 0, findings: vec![crate::finding::numbered(&bind, 1, fault)] };
        }
    };
    let calls = Cell::new(0);
    let fault = |case: &Case| {
        calls.set(calls.get() + 1);
        // SAFETY: the caller vouches for the DLLs, and the case fits its mock.
        unsafe { case.fault(&mut dlls[usize::from(case.expression.module == MAGIC)].borrow_mut()) }
    };
    let (mut findings, forms) = (Vec::new(), Form::all().count() as u32);
    for (index, form) in (0..).zip(Form::all()) {
        let mut runner = TestRunner::new(Config {
            cases: cases / forms + u32::from(index < cases % forms),
            rng_algorithm: RngAlgorithm::XorShift,
            rng_seed: RngSeed::Fixed(seed.wrapping_mul(forms.into()).wrapping_add(index.into())),
            failure_persistence: regressions.map(|path| Box::new(FileFailurePersistence::Direct(path)) as _),
            max_shrink_iters: 2000,
            ..Config::default()
        });
        let last_fault = RefCell::new(None);
        let outcome = runner.run(&cases_of(form), |case| {
            let Some(found) = fault(&case) else { return Ok(()) };
            Err(TestCaseError::fail(last_fault.borrow_mut().insert(found).to_string()))
        });
        // Shrinking ends on the last case that failed.
        if let (Err(TestError::Fail(_, case)), Some(fault)) = (outcome, last_fault.into_inner()) {
            let fault = Fault { expected: format!("in {}, {}", case.expression, fault.expected), ..fault };
            findings.push(crate::finding::numbered(&case.prototype(), findings.len() + 1, fault));
        }
    }
    findings.extend(dlls.into_iter().flat_map(|dll| dll.into_inner().unload()));
    Exercise { calls: calls.get(), findings }
}

fn cases_of(form: Form) -> impl Strategy<Value = Case> {
    let is_call_dll = matches!(form, Form::CallDll(_));
    let at_signs: &[bool] = match form {
        Form::CallDll(_) => &[false],
        _ if form.cnv() == Cnv::C => &[true],
        _ => &[true, false],
    };
    let cases = |module: &'static str, at_signs: &'static [bool], &(name, letters): &Mock| {
        let values: Vec<_> = letters[..letters.len() - 1].chars().map(values_of).collect();
        (select(at_signs), values).prop_map(move |(at_sign, mut arguments)| {
            let prefix = if module == STANDARD { form.cnv().name() } else { "" };
            arguments.splice(0..0, (module == STANDARD).then(|| letters.into()));
            let (module, function) = (module.to_owned(), format!("{prefix}{name}"));
            Case { expression: Expression { form, at_sign, module, function, arguments }, letters }
        })
    };
    let standard = STANDARD_MOCKS.iter().map(|mock| cases(STANDARD, at_signs, mock));
    let magic = MAGIC_MOCKS.iter().filter(|_| !is_call_dll).map(|mock| cases(MAGIC, &[false], mock));
    Union::new(standard.chain(magic))
}

fn values_of(letter: char) -> BoxedStrategy<Argument> {
    let integers = |bits: u32| {
        let (least, most) = (-1_i64 << (bits - 1), (1 << (bits - 1)) - 1);
        prop_oneof![3 => least..=most, 1 => select(vec![0, -1, least, most])].prop_map(Argument::Integer).boxed()
    };
    match letter {
        '1' => integers(8),
        '2' => integers(16),
        '4' | 'L' => integers(32),
        'F' | 'E' => (f32::NORMAL | f32::SUBNORMAL | f32::ZERO | f32::POSITIVE | f32::NEGATIVE)
            .prop_map(|number| Argument::Float(number.to_string().parse().unwrap_or_default()))
            .boxed(),
        '8' | 'D' => {
            (f64::NORMAL | f64::SUBNORMAL | f64::ZERO | f64::POSITIVE | f64::NEGATIVE).prop_map(Argument::Float).boxed()
        }
        'A' | 'U' => {
            (prop::collection::vec(select(&['a', 'Z', ' ', '\'', ',', 'é', '€', '𝄞'][..]), 0..12), any::<Option<u8>>())
                .prop_map(|(characters, spare)| {
                    let text = String::from_iter(characters);
                    let size = spare.map(|spare| text.len() as u32 + u32::from(spare));
                    size.into_iter().fold(Argument::Text(text), |text, size| Argument::Variable(size, Box::new(text)))
                })
                .boxed()
        }
        _ => any::<[u8; RAW_BYTES]>().prop_map(|bytes| Argument::Bytes(bytes.into())).boxed(),
    }
}

impl Case {
    /// The arguments, without any type string.
    fn arguments(&self) -> &[Argument] {
        &self.expression.arguments[usize::from(self.expression.module == STANDARD)..]
    }

    fn prototype(&self) -> Prototype {
        let Expression { form, module, function, .. } = &self.expression;
        let convention = if module == MAGIC { Convention::Cdecl } else { form.cnv().convention() };
        prepare(function, convention, self.letters, self.arguments()).expect("a case fits its letters").prototype
    }

    /// The result, and the arguments afterwards.
    fn expected(&self) -> (Value, Vec<Value>) {
        let values: Vec<Value> = self.arguments().iter().map(Value::from).collect();
        if self.expression.function.contains("Echo") {
            return (values[0].clone(), values);
        }
        let received = self.letters.chars().zip(&values).flat_map(|(letter, value)| received_bytes(letter, value));
        let hash = received.fold(0_i32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        let writes_back = matches!(self.expression.form, Form::Udp(_));
        let after =
            self.letters.chars().zip(values).map(|(letter, it)| if writes_back { changed(letter, it) } else { it });
        (Value::Integer(hash.into()), after.collect())
    }

    /// # Safety
    /// `dll` is this case's mock.
    unsafe fn fault(&self, dll: &mut MagicDll) -> Option<Fault> {
        // SAFETY: the caller vouches for the DLL. Going by way of the text tests its parser too.
        let report = match self.expression.to_string().parse().and_then(|read| unsafe { dll.evaluate(&read) }) {
            Ok(report) => report,
            Err(error) => return Some(Fault::new(Check::Lookup, "the call is made", error.to_string())),
        };
        let (result, arguments) = self.expected();
        let differing = |check, what: &str, expected: Value, observed: Value| {
            (expected != observed)
                .then(|| Fault::new(check, format!("{what} {expected}"), format!("{what} {observed}")))
        };
        let guard =
            report.findings.into_iter().next().map(|found| Fault::new(found.check, found.expected, found.observed));
        guard.or_else(|| differing(Check::Result, "the result is", result, report.result)).or_else(|| {
            differing(Check::Argument, "the arguments are", Value::List(arguments), Value::List(report.arguments))
        })
    }
}

/// The bytes that a `Digest` mock hashes for an argument. This shares no code with the encoder that it checks.
fn received_bytes(letter: char, value: &Value) -> Vec<u8> {
    match (letter, value) {
        (_, Value::Integer(integer)) => (*integer as i32).to_le_bytes().into(),
        ('F' | 'E', Value::Float(number)) => number.to_string().parse().unwrap_or(0_f32).to_le_bytes().into(),
        (_, Value::Float(number)) => number.to_le_bytes().into(),
        ('U', Value::Text(text)) => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        (_, Value::Text(text)) => text.as_bytes().into(),
        (_, Value::List(bytes)) => bytes.iter().map(|byte| received_bytes('1', byte)[0]).collect(),
        _ => Vec::new(),
    }
}

/// What a `Digest` mock makes of an argument.
fn changed(letter: char, value: Value) -> Value {
    match (letter, value) {
        ('L', Value::Integer(integer)) => Value::Integer(!integer),
        ('E' | 'D', Value::Float(number)) => Value::Float(-number),
        (_, Value::Text(text)) => Value::Text(text.to_ascii_uppercase()),
        (_, Value::List(bytes)) => Value::List(bytes.into_iter().rev().collect()),
        (_, by_value) => by_value,
    }
}

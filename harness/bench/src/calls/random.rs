//! Signatures from the suite's own generator, with its recording callees.

use callconv_abi::Leaf;
use callconv_cases::{Case, Direction, value};
use callconv_thunk::Library;
use callconv_thunk::raw::guard_closure;

use super::libffi::Libffi;
use super::subject::Subject;
use super::timing::Loop;
use super::{DIALECT, Outcome};
use crate::callees::{COMPILED, signatures};

const WANTED: usize = 200;

/// The subjects, and how many signatures were passed over on the way to them.
pub fn subjects(dll: &Library, libffi: &Libffi) -> Outcome<(Vec<Subject>, usize)> {
    let slots = dll.export("slots")? as *mut u128;
    let (mut subjects, mut left_out) = (Vec::new(), 0);
    for (number, signature) in signatures(DIALECT) {
        let target = dll.find(&format!("f{number}"), &signature, DIALECT)?;
        let case = Case::plain(DIALECT, Direction::Call, signature);
        let values = case.values[..case.signature.arguments.len()].to_vec();
        let first_byte = case.result().first().copied().unwrap_or(0);
        // SAFETY: the callee was compiled from this signature, and only records its values.
        let mut subject = unsafe { Subject::new(libffi, case.signature.clone(), target, values, first_byte) }?;
        let before: Vec<u128> =
            fields(&case).iter().map(|field| if field.is_result { field.bits } else { 0 }).collect();
        // SAFETY: the DLL has a slot for each field of any of its signatures.
        subject.set_up = Box::new(move || unsafe { slots.copy_from(before.as_ptr(), before.len()) });
        match subject.loops().map(|contestant| gets_it_right(&contestant, &subject, &case, slots)) {
            [true, true, true] => subjects.push(subject),
            [false, true, true] => left_out += 1,
            _ => return Err(format!("the thunk core fails on {}", case.signature.prototype()).into()),
        }
        if subjects.len() == WANTED {
            return Ok((subjects, left_out));
        }
    }
    Err(format!("libffi gets only {} of {COMPILED} signatures right", subjects.len()).into())
}

/// A scalar that a callee stores in, or takes from, a slot of its own.
struct Field {
    in_slot: Leaf,
    bits: u128,
    is_result: bool,
}

fn fields(case: &Case) -> Vec<Field> {
    let mut fields = Vec::new();
    for (position, (ty, image)) in case.signature.types().zip(&case.values).enumerate() {
        let is_result = position == case.signature.arguments.len();
        ty.for_each_leaf(DIALECT, |leaf| {
            fields.push(Field { in_slot: Leaf { offset: 0, ..leaf }, bits: leaf.read(image), is_result });
        });
    }
    fields
}

/// Whether one call delivers every field, both ways.
fn gets_it_right(contestant: &Loop<'_>, subject: &Subject, case: &Case, slots: *const u128) -> bool {
    // SAFETY: the guard repairs what a wrong call leaves behind, and the loop owns nothing.
    let outcome = unsafe { guard_closure(|| contestant.works()) };
    // SAFETY: there is a slot for each field.
    let recorded = |index| unsafe { slots.add(index).read() }.to_le_bytes();
    let result = subject.take_result();
    outcome.is_ok_and(|(works, seen)| works && seen.x87_depth == 0)
        && fields(case).iter().enumerate().all(|(index, field)| field.in_slot.read(&recorded(index)) == field.bits)
        && case.signature.result.iter().all(|ty| value::same(ty, DIALECT, case.result(), &result))
}

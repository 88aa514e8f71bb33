//! Calls that are meant to go wrong, to show that the guard notices and names the cause.

use std::path::Path;

use callconv_abi::{Check, Convention, Dialect, Fault, Return, Scalar, Signature};
use callconv_cases::{Case, Room, fixtures, value};
use callconv_findings::Verdict;
use callconv_judge::{Buffers, Recorders, Unusable};
use callconv_protocol::Compiled;
use callconv_thunk::raw::{Exit, Image};
use callconv_thunk::{Library, Plan, argument};

/// The fixtures import nothing, so the one that ends its process is handed this.
extern "stdcall" fn exit(status: i32) {
    std::process::exit(status)
}

/// Makes a guarded call to one of `faulty.c`, then a sound one to show that the guard has put everything right.
pub(super) fn call_faulty(folder: &Path, dialect: Dialect, name: &str) -> Result<Verdict, Unusable> {
    let signature = Signature::new(Convention::Stdcall, Scalar::I32, [Scalar::I32; 2]);
    let plan = Plan::new(&signature, dialect)?;
    let sound =
        Signature::new(Convention::Stdcall, Scalar::Double, [Scalar::I32, Scalar::Double, Scalar::Float, Scalar::I32]);
    let (sound_plan, mut result) = (Plan::new(&sound, dialect)?, 0.0_f64);
    // SAFETY: the fixtures have no start-up code, and this process exists to survive these calls or die trying.
    let (outcome, afterwards) = unsafe {
        let hand = Library::open(folder.join(fixtures::library("hand", dialect)))?;
        let arguments = [exit as *const () as usize, 7];
        let outcome = plan.call_guarded(
            hand.find(name, &signature, dialect)?,
            &arguments.each_ref().map(argument),
            (&raw mut result).cast(),
        );
        let arguments = [argument(&1), argument(&2.0_f64), argument(&3.0_f32), argument(&4)];
        (
            outcome,
            sound_plan.call_guarded(
                hand.find("stdcall_floats", &sound, dialect)?,
                &arguments,
                (&raw mut result).cast(),
            ),
        )
    };
    if !afterwards.is_ok_and(|guarded| guarded.conforms(sound_plan.placement())) || result != 1234.0 {
        return Err(Unusable(format!("the guard did not recover from {name}")));
    }
    Ok(match outcome {
        Err(crash) => crash.fault().into(),
        Ok(guarded) if guarded.popped != 8 => {
            Fault::new(Check::Stack, "the callee must pop 8 bytes", signature.diagnose_pop(dialect, guarded.popped))
                .into()
        }
        Ok(guarded) => guarded.faults(plan.placement()).into_iter().next().map_or(Verdict::Passed, Verdict::from),
    })
}

/// Calls a compiled callee under another convention than its own, and works out from what it did which it has.
pub(super) fn call_as(declared: Convention, actual: &Case, dll: String, number: u64) -> Result<Verdict, Unusable> {
    let recorders = Recorders::open(&Compiled { dll, callees: None })?;
    let recorder = match recorders.find(actual, number) {
        Ok((recorder, _)) => recorder,
        Err(verdict) => return Ok(verdict),
    };
    let dialect = actual.dialect;
    let case = Case { signature: actual.signature.with_convention(declared), ..actual.clone() };
    let (plan, buffers) = (Plan::new(&case.signature, dialect)?, Buffers::of_case(&case, Room::Exact));
    // SAFETY: the buffers hold the case's values, and have room for its result.
    let mut image = unsafe { Image::of_call(&plan, &buffers.arguments(), buffers.result(), case.noise) };
    // The callee may read further than the declaration reaches.
    let recording = recorder.answer(&case, &image, plan.placement().stack_bytes + 64, true);
    let (exit, guarded) = match recording.outcome {
        Ok(returned) => returned,
        Err(crash) => return Ok(crash.fault().into()),
    };
    let seen = recording.arguments(&case);
    let mut explains = |convention: &Convention| {
        let signature = case.signature.with_convention(*convention);
        let plan = Plan::new(&signature, dialect).ok().filter(|_| signature.unpromised(dialect).is_none());
        plan.is_some_and(|plan| behaves_as(&plan, &case, &mut image, &exit, |index| &seen[index]))
    };
    let fitting: Vec<Convention> = Convention::all_in(dialect).filter(&mut explains).collect();
    if fitting.contains(&declared) {
        return Ok(Verdict::Passed);
    }
    let names: Vec<&str> = fitting.iter().map(|convention| convention.name()).collect();
    let (check, deed) = match guarded.popped as u32 == plan.placement().popped {
        true => (Check::Argument, "it took its values from other places".to_owned()),
        false => (Check::Stack, format!("it popped {} bytes", guarded.popped)),
    };
    Ok(Fault::new(
        check,
        format!("it is {declared}"),
        format!("declared {declared}, but {deed}: it looks like {}", names.join(" or ")),
    )
    .into())
}

/// Whether a callee with this plan would have seen those arguments in `image`, and returned as `exit` shows.
fn behaves_as<'a>(plan: &Plan, case: &Case, image: &mut Image, exit: &Exit, seen: impl Fn(usize) -> &'a [u8]) -> bool {
    let mut same = matches!(plan.placement().result, Return::St0(_)) == (exit.st0_size != 0);
    let mut proper = Exit::filled_with(0);
    // SAFETY: the image's gap holds the stack arguments of any convention, and none of these goes by pointer.
    unsafe {
        plan.serve(image.clone().frame(), &mut proper, |call| {
            for (index, ty) in case.signature.arguments.iter().enumerate() {
                same &= value::same(
                    ty,
                    case.dialect,
                    seen(index),
                    std::slice::from_raw_parts(call.argument(index), seen(index).len()),
                );
            }
        });
    }
    same && proper.popped == exit.popped
}

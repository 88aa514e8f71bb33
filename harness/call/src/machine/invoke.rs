//! Makes one prepared call, and reads back what it did.

use callconv_abi::{Check, Fault};
use callconv_thunk::Plan;
use callconv_thunk::system::set_last_error;

use super::buffer::Buffer;
use super::decode::{decode, follow};
use super::diagnosis::findings;
use super::lookup::Export;
use crate::call::Prepared;
use crate::encode::{Block, size_of};
use crate::{CallReport, ChangedBuffer, Error, Value};

/// A block in memory, with its addresses filled in.
struct Loaded<'a> {
    argument: usize,
    block: &'a Block,
    before: Vec<u8>,
    buffer: Buffer,
}

/// Loads `block` and all that it points to, and gives its address.
fn load<'a>(argument: usize, block: &'a Block, loaded: &mut Vec<Loaded<'a>>) -> Result<*const u8, Error> {
    let mut before = block.bytes.clone();
    for (offset, target) in &block.pointers {
        let address = load(argument, target, loaded)? as u32;
        before[*offset..][..4].copy_from_slice(&address.to_le_bytes());
    }
    let buffer = Buffer::new(&before)?;
    let address = buffer.address();
    loaded.push(Loaded { argument, block, before, buffer });
    Ok(address)
}

fn overrun(check: Check, name: impl Fn() -> String, buffer: &Buffer) -> Option<Fault> {
    let beyond = buffer.overrun()?;
    let plural = if beyond == 1 { "" } else { "s" };
    let expected = format!("it stays within the {} bytes of {}", buffer.contents().len(), name());
    Some(Fault::new(check, expected, format!("it overran the buffer by at least {beyond} byte{plural}")))
}

/// # Safety
/// The export is safe to call with these arguments.
pub(super) unsafe fn invoke(call: &Prepared, export: &Export) -> Result<CallReport, Error> {
    let Prepared { prototype, dialect, .. } = call;
    let plan = Plan::under(&prototype.signature, prototype.abi(*dialect))
        .map_err(|error| Error::Unavailable(error.to_string()))?;
    let mut loaded = Vec::new();
    let arguments = (1..).zip(&call.arguments).map(|(position, block)| load(position, block, &mut loaded));
    let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
    let shape = &prototype.result.shape;
    let result = Buffer::new(&vec![0; size_of(shape, *dialect)])?;

    set_last_error(0);
    // SAFETY: each buffer holds a value of its type, and the caller vouches for the function.
    let outcome = unsafe { plan.call_guarded(export.address, &arguments, result.address()) };

    let mut report = CallReport { export: export.name.clone(), ..CallReport::default() };
    let mut faults = Vec::from_iter(overrun(Check::Result, || "the result".to_owned(), &result));
    for Loaded { argument, block, before, buffer } in &loaded {
        let name = || {
            let declared = prototype.parameters[argument - 1].name.clone();
            declared.unwrap_or_else(|| format!("argument {argument}")) + &block.path
        };
        faults.extend(overrun(Check::Argument, name, buffer));
        if buffer.contents() != before {
            let (value, bytes) = (decode(&block.shape, buffer.contents(), *dialect), hex::encode(buffer.contents()));
            report.buffers.push(ChangedBuffer { argument: *argument, name: name(), value, bytes });
        }
    }
    match &outcome {
        Ok(guarded) => {
            faults.splice(0..0, guarded.faults(plan.placement()));
            (report.popped, report.last_error) = (Some(guarded.popped), Some(guarded.last_error));
            report.hresult = plan.placement().has_hresult.then_some(guarded.eax);
            if report.hresult.is_none_or(|hresult| hresult as i32 >= 0) {
                report.result = decode(shape, result.contents(), *dialect);
            }
        }
        Err(crash) => faults.push(Fault { observed: crash.to_string(), ..crash.fault() }),
    }
    // The result may point into a buffer, so it is followed while they last.
    if let (Some(pointee), Value::Integer(address)) = (shape.pointee(), &report.result) {
        report.result_is_pointer = true;
        report.points_to = follow(pointee, *address as usize, *dialect).unwrap_or_default();
    }
    // A wrong pop says all that a wrong decoration would.
    if report.popped.is_none_or(|popped| popped as u32 == plan.placement().popped) {
        faults.extend(export.contradiction.clone());
    }
    report.findings = findings(call, outcome.as_ref().ok(), faults);
    loaded.into_iter().map(|loaded| loaded.buffer).chain([result]).for_each(Buffer::recycle);
    Ok(report)
}

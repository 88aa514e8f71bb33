//! Says what a callee that broke its declaration is likely to be.

use callconv_abi::{Check, Convention, Fault, Parameter, Prototype, Return, parse};
use callconv_thunk::Guarded;

use crate::Finding;
use crate::call::Prepared;

/// Past this many bytes of arguments, a list of `int`s would not help.
const MOST_GUESSED_BYTES: u32 = 256;

/// Each fault as a finding. Those that a wrong declaration would explain get the likely right one.
pub(super) fn findings(call: &Prepared, guarded: Option<&Guarded>, faults: Vec<Fault>) -> Vec<Finding> {
    let number = |(index, fault)| crate::finding::numbered(&call.prototype, index + 1, fault);
    let mut findings: Vec<Finding> = faults.into_iter().enumerate().map(number).collect();
    let Some(guarded) = guarded.filter(|_| !findings.is_empty()) else { return findings };
    let signature = &call.prototype.signature;
    let placement = call.prototype.place(call.dialect);
    let pops_wrongly = guarded.popped as u32 != placement.popped;
    let result_is_elsewhere = guarded.x87_depth + u32::from(matches!(placement.result, Return::St0(_))) == 1;

    let mut likely = call.prototype.clone();
    if result_is_elsewhere {
        likely.result = built_in(if guarded.x87_depth == 1 { "double" } else { "int" });
    }
    let convention = if pops_wrongly { fit(&mut likely, call, guarded.popped) } else { Some(signature.convention) };
    // The guard lists the pop first among stack faults, and the depth first among x87 ones.
    for (check, applies) in [(Check::Stack, pops_wrongly), (Check::X87, result_is_elsewhere)] {
        if let Some(finding) = findings.iter_mut().find(|finding| applies && finding.check == check) {
            finding.likely_declaration = convention.map(|convention| likely.declaration(convention));
            if check == Check::Stack {
                finding.observed = signature.diagnose_pop(call.dialect, guarded.popped);
            }
        }
    }
    findings
}

/// The convention in which `likely` pops so much. If there is none, its parameters are cut or padded until it does.
fn fit(likely: &mut Prototype, call: &Prepared, popped: i32) -> Option<Convention> {
    likely.signature.fixed = None;
    if let Some(convention) = likely.signature.conventions_popping(call.dialect, popped).first() {
        return Some(*convention);
    }
    let popped = u32::try_from(popped).ok().filter(|bytes| bytes % 4 == 0 && *bytes <= MOST_GUESSED_BYTES)?;
    if likely.signature.convention == Convention::Cdecl {
        likely.signature.convention = Convention::Stdcall;
    }
    while likely.signature.place(call.dialect).popped > popped {
        likely.signature.arguments.pop()?;
        likely.parameters.pop();
    }
    while likely.signature.place(call.dialect).popped < popped {
        let word = built_in("int");
        likely.signature.arguments.extend(word.shape.ty());
        likely.parameters.push(word);
    }
    Some(likely.signature.convention)
}

fn built_in(name: &str) -> Parameter {
    parse(&format!("{name} f()")).expect("the type is C's own").result
}

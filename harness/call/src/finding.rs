//! A fault of one call, as a finding.

use callconv_abi::{Fault, Prototype, parse};
use callconv_cases::Direction;
use callconv_findings::Finding;

/// The finding of a call that never came back. A Magic table function's prototype was lost with the process.
pub(crate) fn fatal(prototype: Option<Prototype>, fault: Fault) -> Finding {
    let Some(prototype) = prototype else {
        let unknown = parse("void magic(void)").expect("it is plain C");
        return Finding { prototype: String::new(), ..numbered(&unknown, 1, fault) };
    };
    numbered(&prototype, 1, fault)
}

/// The finding that is `number`, from 1, among those of its call. Its id is such as `MulDiv-stack-1`.
pub(crate) fn numbered(prototype: &Prototype, number: usize, fault: Fault) -> Finding {
    let signature = &prototype.signature;
    // The declaration keeps the names, but it does not define the types that it uses.
    let declaration = prototype.declaration(signature.convention);
    let stands_alone = parse(&declaration).is_ok_and(|read| read.signature == *signature);
    Finding {
        id: format!("{}-{}-{number}", prototype.name, fault.check),
        convention: Some(signature.effective_convention()),
        prototype: if stands_alone { declaration } else { signature.prototype() },
        ..Finding::without_witness(Direction::Call, fault)
    }
}

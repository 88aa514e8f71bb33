//! What an import's name settles, whether or not its DLL is at hand.

use super::Registers;
use crate::file::{Link, Symbol};
use crate::{Convention, name};

/// Functions of Windows and the C and C++ runtimes that never return. Their code often ends in a system call,
/// which does not show that.
const NEVER_RETURN: &[&str] = &[
    "ExitProcess",
    "ExitThread",
    "FatalExit",
    "FreeLibraryAndExitThread",
    "RpcRaiseException",
    "RtlExitUserProcess",
    "RtlExitUserThread",
    "RtlRaiseStatus",
    "_CxxThrowException",
    "_Exit",
    "_Unwind_Resume",
    "__cxa_rethrow",
    "__cxa_throw",
    "__stack_chk_fail",
    "__std_terminate",
    "_exit",
    "_invalid_parameter_noinfo_noreturn",
    "_invoke_watson",
    "abort",
    "exit",
    "longjmp",
    "quick_exit",
    "?terminate@@YAXXZ",
];

const C_RUNTIMES: &[&str] = &["msvcr", "ucrtbase", "vcruntime", "api-ms-win-crt-"];

pub(super) fn never_returns(link: &Link) -> bool {
    matches!(&link.symbol, Symbol::Name(name) if NEVER_RETURN.contains(&name.as_str()))
}

/// The bytes that the import pops and the registers that it takes arguments in.
pub(super) fn contract(link: &Link) -> Option<(u16, Registers)> {
    let Symbol::Name(symbol) = &link.symbol else { return None };
    let dll = link.dll.to_lowercase();
    // A runtime's standard functions are cdecl. Those with other conventions all start with an underscore.
    if C_RUNTIMES.iter().any(|runtime| dll.starts_with(runtime)) && symbol.starts_with(char::is_lowercase) {
        return Some((0, Registers::empty()));
    }
    let reading = name::read(symbol).reading;
    match reading.convention?.safest() {
        Convention::Cdecl | Convention::Stdcall => Some((reading.popped?, Registers::empty())),
        Convention::Thiscall => Some((reading.popped?, Registers::ECX)),
        _ => None,
    }
}

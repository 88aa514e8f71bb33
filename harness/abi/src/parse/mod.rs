//! Reads C declarations.
//!
//! `lexer` cuts the text into tokens and `preprocessor` expands macros. The rest is one recursive descent, with a
//! file for each part of the grammar. The words that Windows' headers define are written in C, in `windows.h`.

mod attributes;
mod declarations;
mod declarator;
mod error;
mod expression;
mod lexer;
mod parser;
mod preprocessor;
mod prototype;
mod records;
mod shape;
mod specifiers;

use std::sync::OnceLock;

pub use error::ParseError;
use error::{Position, Result};
use parser::{Parser, Scope};
use preprocessor::{Macros, Preprocessor};
pub use prototype::{Parameter, Prototype};
pub use shape::{Field, FunctionShape, Opaque, RecordShape, Shape};

use typed_arena::Arena;

use crate::Dialect;

/// The most bytes of text.
const MAX_TEXT: usize = 16 << 20;
/// The most tokens that its macros may expand to.
const MAX_EXPANSION: usize = 1 << 20;
/// The deepest nesting of brackets, types or macros.
const MAX_NESTING: u32 = 64;
/// The most bytes in one type, and in all the arguments together.
const MAX_BYTES: u32 = 1 << 20;
/// The most members in one type, nested ones included. Unions can hold any number in a few bytes.
const MAX_MEMBERS: u32 = 1 << 16;
/// The most arguments of one function.
const MAX_ARGUMENTS: usize = 1024;

/// The macros and types that every text may use.
fn built_in(dialect: Dialect) -> &'static (Macros<'static>, Scope<'static>) {
    static HEADERS: [OnceLock<(Macros<'static>, Scope<'static>)>; Dialect::ALL.len()] =
        [const { OnceLock::new() }; Dialect::ALL.len()];
    let read = || -> Result<_> {
        let text = [include_str!("windows.h"), dialect.platform().row().typedefs].concat().leak();
        let (tokens, macros) = Preprocessor::run(text, &Macros::new(), Box::leak(Box::default()))?;
        let nothing = Scope::default();
        let mut parser = Parser::new(&tokens, &nothing, dialect);
        parser.declarations()?;
        Ok((macros, parser.scope))
    };
    HEADERS[dialect as usize].get_or_init(|| read().expect("the built-in header is valid"))
}

/// Reads C or C++ declarations, and gives the last function declared. Failing any, it gives the last function
/// pointer or function type.
///
/// ```
/// use callconv_abi::{Convention, Dialect, parse};
///
/// let beep = parse("WINBASEAPI BOOL WINAPI Beep(_In_ DWORD frequency, _In_ DWORD duration);")?;
/// assert_eq!(beep.signature.convention, Convention::Stdcall);
/// assert_eq!(beep.signature.symbol(&beep.name, Dialect::Msvc), "_Beep@8");
/// assert_eq!(beep.parameters[0].spelling, "DWORD");
/// # Ok::<(), callconv_abi::ParseError>(())
/// ```
///
/// # Errors
/// If the text is not understood, or the model cannot place the function. The limits are 16 MiB of text, 64 levels
/// of nesting, 1,024 arguments, 65,536 members in a type, and 1 MiB in a type or in all the arguments.
pub fn parse(text: &str) -> Result<Prototype> {
    parse_in(Dialect::Msvc, text)
}

/// Like [`parse`], which is for msvc. The dialect decides `wchar_t`, `sizeof`, `__pascal` and the default convention of a
/// method.
///
/// # Errors
/// As for [`parse`].
pub fn parse_in(dialect: Dialect, text: &str) -> Result<Prototype> {
    if text.len() > MAX_TEXT {
        return Err(Position::START.error("the text is over the limit of 16 MiB: give only the declarations needed"));
    }
    let (macros, scope) = built_in(dialect);
    let pasted = Arena::new();
    let (tokens, _) = Preprocessor::run(text, macros, &pasted)?;
    let mut parser = Parser::new(&tokens, scope, dialect);
    parser.declarations()?;
    parser.into_prototype()
}

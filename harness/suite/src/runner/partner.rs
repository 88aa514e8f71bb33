//! The two ends of a case's calls: the sort of implementation under test, and its partner.

use callconv_abi::Dialect;
use callconv_protocol::CAPACITY;

use super::batch::Compilers;

/// What sort of implementation is under test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The thunk core or a compiler. The probe rests on the model, so it is no evidence for either.
    Model,
    /// Someone's FFI, as a DLL or linked in.
    Library,
    /// Someone's FFI, in a language runtime.
    Program,
}

impl Kind {
    /// How many cases one worker is given. A program's worker also stops once it has had enough declarations.
    pub(crate) fn cases_a_worker(self) -> usize {
        if self == Self::Program { 800 } else { CAPACITY }
    }
}

/// The other end of the calls.
#[derive(Clone, Debug)]
pub(crate) enum Partner {
    Probe,
    /// Code that is compiled for the cases in hand.
    Compilers(Box<Compilers>),
    /// The built-in fixtures.
    Fixtures(Dialect),
    /// The built-in fixture with this number. Only its own signature can be tried.
    Fixture(Dialect, u64),
}

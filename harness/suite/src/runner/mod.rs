//! The one way in which a run reaches the implementation under test. All that lies above it is pure, so tests can
//! put a simulated FFI in the place of the real [`Workers`].

mod batch;
mod cache;
mod explore;
mod interface;
mod names;
mod partner;
mod phase;
mod real;
mod session;
mod workers;

pub(crate) use batch::Compilers;
pub(crate) use interface::{Exploration, Observation, Runner, Session, Terms};
pub(crate) use partner::{Kind, Partner};
pub(crate) use phase::{Phase, cases_for};
pub(crate) use workers::Workers;

//! Follows a function's code to its returns.
//!
//! Each function is walked once and reduced to a [`Summary`], which the walks of its callers reuse.

mod boundary;
mod delay;
mod folder;
mod known;
mod registers;
mod state;
mod summary;
mod walk;

use std::rc::Rc;

pub(crate) use folder::{Folder, Place};
use iced_x86::InstructionInfoFactory;
pub(crate) use registers::Registers;
use rustc_hash::FxHashMap;
pub(crate) use summary::{Outcome, Route, Summary};

/// Callees nested deeper than this count as unknown, which bounds our own stack.
const MAX_CALL_DEPTH: usize = 48;
/// The instructions followed for one inspection.
const MAX_STEPS: u32 = 20_000_000;

pub(crate) struct Analyser {
    pub folder: Folder,
    /// None while the function is being walked, so that recursion ends.
    summaries: FxHashMap<Place, Option<Rc<Summary>>>,
    /// By the import's slot.
    import_effects: FxHashMap<Place, walk::CallEffect>,
    depth: usize,
    steps_left: u32,
    info: InstructionInfoFactory,
}

impl Analyser {
    pub fn new(folder: Folder) -> Self {
        Self {
            folder,
            summaries: FxHashMap::default(),
            import_effects: FxHashMap::default(),
            depth: 0,
            steps_left: MAX_STEPS,
            info: InstructionInfoFactory::new(),
        }
    }

    /// What the function at `entry` does. None only within a walk, for recursion and very deep calls.
    pub fn summary(&mut self, entry: Place) -> Option<Rc<Summary>> {
        if let Some(known) = self.summaries.get(&entry) {
            return known.clone();
        }
        if self.depth == MAX_CALL_DEPTH {
            return None;
        }
        self.summaries.insert(entry, None);
        self.depth += 1;
        let summary = Some(Rc::new(walk::walk(self, entry)));
        self.depth -= 1;
        self.summaries.insert(entry, summary.clone());
        summary
    }
}

//! The generator and the shrinker as a proptest strategy.

use proptest::prelude::{Strategy, any};
use proptest::strategy::{NewTree, ValueTree};
use proptest::test_runner::TestRunner;

use crate::{Case, Scope};

/// The cases that the suite draws within `scope`, which must not be empty. They shrink within it too.
pub fn cases(scope: Scope) -> impl Strategy<Value = Case> {
    Cases(scope)
}

#[derive(Debug)]
struct Cases(Scope);

impl Strategy for Cases {
    type Tree = Shrinking;
    type Value = Case;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let failing = self.0.draw_case(any::<u64>().new_tree(runner)?.current(), 0);
        Ok(Shrinking {
            scope: self.0.clone(),
            failing,
            is_fresh: true,
            on_trial: None,
            untried: Vec::new().into_iter(),
        })
    }
}

/// The simplest case known to fail, and the steps from it that have yet to be tried.
struct Shrinking {
    scope: Scope,
    failing: Case,
    /// Whether nothing has been tried yet.
    is_fresh: bool,
    on_trial: Option<Case>,
    untried: std::vec::IntoIter<Case>,
}

impl Shrinking {
    fn advance(&mut self) -> bool {
        self.on_trial = self.untried.find(|case| self.scope.admits(case));
        self.on_trial.is_some()
    }
}

impl ValueTree for Shrinking {
    type Value = Case;

    fn current(&self) -> Case {
        self.on_trial.as_ref().unwrap_or(&self.failing).clone()
    }

    fn simplify(&mut self) -> bool {
        let was_fresh = std::mem::take(&mut self.is_fresh);
        if !was_fresh && self.on_trial.is_none() {
            return false;
        }
        self.failing = self.current();
        self.untried = self.failing.simpler().into_iter();
        self.advance()
    }

    fn complicate(&mut self) -> bool {
        // With no step left, one more change takes it back to the failing case.
        self.on_trial.is_some() && {
            self.advance();
            true
        }
    }
}

//! Finds the condition under which a fault shows, by changing one thing about its witness at a time.

use callconv_abi::{Answers, Check, Scalar, Signature, Type};
use callconv_cases::{Case, Class, Condition, Pattern, Trait};
use callconv_findings::{Failure, Verdict};
use enumset::EnumSet;

use super::Investigation;
use super::answers::placement;
use crate::Error;

/// A witness with more arguments than this is known by their number alone.
const MOST_PATTERNS: usize = 12;
/// An FFI counts stack in its own way where it declines: with registers, or without a hidden pointer.
const LEEWAY_OF_A_LIMIT: u32 = 16;

/// What a changed witness did.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Showing {
    /// It failed in the very same way.
    Alike,
    /// It failed the same check, in another way.
    SameCheck,
    /// It tells nothing, because some other fault covers it or ended it.
    Covered,
    /// It is out of scope, or was declined.
    Untried,
    Passed,
}

impl Showing {
    fn fails(self) -> bool {
        matches!(self, Self::Alike | Self::SameCheck)
    }
}

/// The positions of a record, and of another argument whose type is a part of it. An FFI that keeps something for each
/// type can mix the two up.
fn linked_arguments(arguments: &[Type]) -> Option<(usize, usize)> {
    let mut pairs = (0..arguments.len()).flat_map(|outer| (0..arguments.len()).map(move |inner| (outer, inner)));
    pairs.find(|(outer, inner)| {
        let (outer, inner) = (&arguments[*outer], &arguments[*inner]);
        inner.as_record().is_some() && outer != inner && outer.contains(&|part| part == inner)
    })
}

/// The types to try at `position`. A result can also be `void`.
fn specimens(witness: &Case, position: usize) -> Vec<Option<Type>> {
    let void = (position == witness.signature.arguments.len()).then_some(None);
    Class::specimens().into_iter().map(Some).chain(void).collect()
}

impl Investigation<'_, '_> {
    /// Has every variant of the witness that is about to be tried compiled in one go.
    fn prepare_experiments(&mut self, witness: &Case) -> Result<(), Error> {
        let Self { scope, claims, check, answer, .. } = *self;
        self.trials.prepare(|| {
            let recast = scope.conventions(witness.direction, witness.scenario).map(|it| witness.in_convention(it));
            let mut cases: Vec<Case> = recast.flat_map(|case| [case.with_three_more(Scalar::I32), case]).collect();
            cases.push(witness.with_three_more(Scalar::Double));
            for position in (witness.has_this().into()..=witness.signature.arguments.len()).take(MOST_PATTERNS) {
                cases.extend(specimens(witness, position).into_iter().map(|ty| witness.with_type(position, ty)));
            }
            cases.retain(|case| answer.is_none() && scope.admits(case) && claims.leave_open(case, check));
            cases
        })
    }

    fn experiment(&mut self, cases: Vec<Case>, failure: &Failure) -> Result<Vec<Showing>, Error> {
        if let Some(answer) = self.answer {
            let predict = |case: &Case| match placement(case, answer.into()) == placement(case, Answers::empty()) {
                _ if !self.scope.admits(case) => Showing::Untried,
                true => Showing::Passed,
                false => Showing::Alike,
            };
            return Ok(cases.iter().map(predict).collect());
        }
        let open: Vec<Case> = cases.iter().filter(|case| self.is_open(case)).cloned().collect();
        let mut verdicts = self.trials.try_all(&open)?.into_iter();
        let show = |case: &Case| match self.is_open(case).then(|| verdicts.next()).flatten() {
            Some(Verdict::Passed) => Showing::Passed,
            Some(verdict @ Verdict::Failed(_)) => match verdict.failure(self.check) {
                Some(seen) if seen.mark == failure.mark => Showing::Alike,
                Some(_) => Showing::SameCheck,
                None if verdict.failure(Check::Capability).is_some() => Showing::Untried,
                None if verdict.ends_worker() => Showing::Covered,
                None => Showing::Passed,
            },
            None if self.scope.admits(case) => Showing::Covered,
            _ => Showing::Untried,
        };
        Ok(cases.iter().map(show).collect())
    }

    /// The witness in each convention where it fails, simplest first, if the convention seems not to matter.
    /// Faults in just two conventions are as likely to be two faults, so they stay apart unless one answer
    /// explains both.
    pub(super) fn across_conventions(&mut self, witness: &Case, failure: &Failure) -> Result<Vec<Case>, Error> {
        self.prepare_experiments(witness)?;
        let conventions = self.scope.conventions(witness.direction, witness.scenario);
        let cases: Vec<Case> = conventions.map(|convention| witness.in_convention(convention)).collect();
        let mut showings = self.experiment(cases.clone(), failure)?;
        // Where registers take the arguments that it has, a fault may need more to show.
        if showings.iter().filter(|showing| showing.fails()).count() >= 2 {
            let longer =
                self.experiment(cases.iter().map(|case| case.with_three_more(Scalar::I32)).collect(), failure)?;
            let shown = showings.iter_mut().zip(longer).filter(|(_, longer)| longer.fails());
            shown.for_each(|(showing, longer)| *showing = longer);
        }
        let failing: Vec<Case> =
            cases.into_iter().zip(&showings).filter(|(_, showing)| showing.fails()).map(|(case, _)| case).collect();
        let is_general =
            failing.len() >= 3 || failing.len() == 2 && (self.answer.is_some() || !showings.contains(&Showing::Passed));
        Ok(if is_general { failing } else { Vec::new() })
    }

    /// The condition for a witness that shrinks no further.
    pub(super) fn generalise(&mut self, witness: &Case, failure: &Failure) -> Result<Condition, Error> {
        let mut condition = Condition::around(witness);
        condition.stack_bytes = self.size_limit(witness, failure)?;
        if condition.stack_bytes.is_none() && condition.arguments.len() > MOST_PATTERNS {
            // Each takes a word at least, and two may be in registers.
            condition.stack_bytes = Some(4 * (condition.arguments.len() as u32 - 2));
        }
        if condition.stack_bytes.is_some() {
            condition.arguments.clear();
            condition.result = Pattern::default();
            return Ok(condition);
        }
        let first = usize::from(witness.has_this());
        self.prepare_experiments(witness)?;
        for (offset, pattern) in condition.arguments.iter_mut().enumerate() {
            self.widen(pattern, witness, first + offset, failure)?;
        }
        self.widen(&mut condition.result, witness, witness.signature.arguments.len(), failure)?;
        if condition.arguments.is_empty() {
            let showings = self.experiment(
                vec![witness.with_three_more(Scalar::I32), witness.with_three_more(Scalar::Double)],
                failure,
            )?;
            condition.no_arguments = showings.iter().all(|showing| *showing == Showing::Passed);
        }
        // No specimen keeps such a link, so the experiments show little but the witness's own classes.
        if let Some((outer, inner)) = linked_arguments(&witness.signature.arguments[first..]) {
            condition.arguments[outer].classes = Class::records();
            condition.arguments[outer].traits = Trait::Nesting.into();
            condition.arguments[inner].classes = Class::records();
            condition.arguments[inner].traits = EnumSet::empty();
            condition.add_conventions(self.scope.conventions(witness.direction, witness.scenario));
        }
        condition.drop_fillers();
        Ok(condition)
    }

    /// The least stack at which it fails, if the size of the arguments is all that matters.
    fn size_limit(&mut self, witness: &Case, failure: &Failure) -> Result<Option<u32>, Error> {
        /// Up to here, witnesses have better reasons for their size.
        const SMALL: u32 = 32;
        let stack_of = |case: &Case| case.signature.place(case.dialect).stack_bytes;
        let bytes = stack_of(witness);
        if bytes <= SMALL {
            return Ok(None);
        }
        let filled_with = |unit: Scalar, count: u32| {
            let this = witness.signature.arguments.iter().take(witness.has_this().into()).cloned();
            let arguments = this.chain(std::iter::repeat_n(unit.into(), count as usize)).collect();
            witness.recast(
                witness.dialect,
                Signature { arguments, fixed: None, result: None, ..witness.signature.clone() },
            )
        };
        // Two more, for the registers.
        let words = bytes / 4 + 2;
        let showings = self
            .experiment(vec![filled_with(Scalar::I32, words), filled_with(Scalar::I64, bytes.div_ceil(8))], failure)?;
        if !showings[0].fails() || showings[1] == Showing::Passed {
            return Ok(None);
        }
        let (mut passes, mut fails) = (0, words);
        while fails - passes > 1 {
            let middle = passes.midpoint(fails);
            let showing = self.experiment(vec![filled_with(Scalar::I32, middle)], failure)?[0];
            *if showing.fails() { &mut fails } else { &mut passes } = middle;
        }
        let least = stack_of(&filled_with(Scalar::I32, fails));
        let leeway = if self.check == Check::Capability { LEEWAY_OF_A_LIMIT } else { 0 };
        // If a short list fails too, it is another fault that these have met.
        Ok((least > SMALL).then(|| least.min(bytes) - leeway))
    }

    /// Puts a specimen of each class at `position`, and lets the pattern take in those that fail for one cause.
    fn widen(
        &mut self,
        pattern: &mut Pattern,
        witness: &Case,
        position: usize,
        failure: &Failure,
    ) -> Result<(), Error> {
        let dialect = witness.dialect;
        let own_type = witness.signature.types().nth(position);
        let own = Class::of(own_type, dialect);
        let specimens = specimens(witness, position);
        let showings =
            self.experiment(specimens.iter().map(|ty| witness.with_type(position, ty.clone())).collect(), failure)?;
        let classes = |test: &dyn Fn(Showing) -> bool| -> EnumSet<Class> {
            specimens
                .iter()
                .zip(&showings)
                .filter(|(_, showing)| test(**showing))
                .map(|(ty, _)| Class::of(ty.as_ref(), dialect))
                .collect()
        };
        let (failing, passing) = (classes(&Showing::fails), classes(&|showing| showing == Showing::Passed));

        // If a plain record of the same class passes, something else about this one matters.
        let traits = own_type.map(|ty| Trait::of(ty, dialect) - Trait::Array - Trait::Nesting).unwrap_or_default();
        if passing.contains(own) && !failing.contains(own) && !traits.is_empty() {
            // What changes the layout is the likeliest reason. The rest only helped this record to show it.
            let reasons = [
                Trait::NonTrivial.into(),
                Trait::Class.into(),
                Trait::Complex.into(),
                Trait::EmptyArray.into(),
                Trait::UnnamedBitfield.into(),
                Trait::Bitfield.into(),
                Trait::Packing | Trait::Alignment,
                Trait::Union.into(),
                traits,
            ];
            let reason = reasons.into_iter().map(|reason| reason & traits).find(|reason| !reason.is_empty());
            (pattern.classes, pattern.traits) = (Class::records(), reason.unwrap_or(traits));
        } else if passing.is_empty() && !(failing - own.family()).is_empty() {
            pattern.classes = EnumSet::all();
        } else {
            // Another family of scalars joins only if it fails in the very same way; otherwise it may be another
            // fault. Records and scalars go through different code, and never join each other.
            let same_kind = if Class::records().contains(own) { Class::records() } else { !Class::records() };
            let alike = classes(&|showing| showing == Showing::Alike) & same_kind;
            let families: EnumSet<Class> = (alike | own).iter().map(Class::family).collect();
            let tried = classes(&|showing| showing != Showing::Untried);
            pattern.classes = ((families & tried) - (passing - failing)) | own;
            // What cannot be tried goes with a large majority, which keeps the wording short.
            for group in [Class::records(), !Class::records()] {
                if 4 * (pattern.classes & group).len() > 3 * (tried & group).len() {
                    pattern.classes |= group - tried;
                }
            }
        }
        Ok(())
    }
}

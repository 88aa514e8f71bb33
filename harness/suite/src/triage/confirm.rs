//! The probe finds, and a compiler confirms.

use callconv_abi::{Check, Dialect};
use callconv_cases::{Case, Direction, Scenario};
use callconv_compile::Compiler;
use callconv_engine::wire::{Job, Verdict};

use super::Inquiry;
use super::lab::{Lab, Partner};
use crate::Error;
use crate::batch::Compilers;

impl Inquiry<'_, '_> {
    /// The compiler against whose code the witness fails too. If there is none, `hints` gets the reason.
    pub(super) fn confirm(&mut self, witness: &Case, hints: &mut Vec<String>) -> Result<Option<String>, Error> {
        let confirmed_by = match &self.lab.partner {
            Partner::Compilers(compilers) => Some(compilers.name()),
            Partner::BuiltIn(..) => callconv_fixtures::compiler(witness.dialect).map(str::to_owned),
            Partner::Probe => {
                self.name_the_other_dialect(witness, hints)?;
                self.ask_a_compiler(witness, hints)?
            }
        };
        let by_microsoft = confirmed_by.as_ref().is_some_and(|name| name.starts_with("cl "));
        if let Some(rule) =
            witness.signature.rests_on_clang().filter(|_| witness.dialect == Dialect::Msvc && !by_microsoft)
        {
            hints.push(format!("that {rule} is known from clang's msvc target alone, not from cl"));
        }
        Ok(confirmed_by)
    }

    fn ask_a_compiler(&mut self, witness: &Case, hints: &mut Vec<String>) -> Result<Option<String>, Error> {
        let found = self.scope.rules.dialects().iter().map(|dialect| Compiler::reference(*dialect));
        let compiler = match found.reduce(Result::or) {
            Some(Ok(compiler)) => compiler,
            missing => {
                hints.extend(missing.and_then(Result::err).map(|error| format!("unconfirmed: {error}")));
                return Ok(None);
            }
        };
        let witness = Case { dialect: compiler.kind.dialect(), ..witness.clone() };
        let compilers = Compilers { caller: compiler, callee: None, level: self.suite.options.level };
        let batch = compilers.build(vec![(0, witness.signature.clone())], self.suite.control)?;

        // First the model is tried: the thunk core must agree with this very code, in both directions.
        let mut core = self.suite.start_core()?;
        for direction in Direction::ALL {
            let case = Case { direction, scenario: Scenario::Plain, ..witness.clone() };
            match core
                .judge(Job::Try { case, compiled: Some((batch.compiled.clone(), 0)) }, self.suite.options.patience)?
            {
                (Verdict::Passed, _) => {}
                (Verdict::Failed(failure), false) => {
                    return Err(Error::Model {
                        compiler: compilers.name(),
                        prototype: witness.signature.prototype(),
                        fault: failure.fault,
                    });
                }
                _ => {
                    hints.push(format!("unconfirmed: {} could not build or run this signature", compilers.name()));
                    return Ok(None);
                }
            }
        }
        let mut lab = Lab::new(self.suite, Partner::BuiltIn(batch.compiled.clone(), 0));
        (lab.victim, lab.hasty) = (self.lab.victim.clone(), self.check == Check::Hang);
        if lab.try_all(&[witness])?[0].failure().is_some() {
            return Ok(Some(compilers.name()));
        }
        hints.push(format!(
            "unconfirmed: {} places it as the model does, but it did not fail against that code",
            compilers.name()
        ));
        Ok(None)
    }

    fn name_the_other_dialect(&mut self, witness: &Case, hints: &mut Vec<String>) -> Result<(), Error> {
        let (signature, own, other) = (&witness.signature, witness.dialect, witness.dialect.other());
        let differs = signature.unpromised(other).is_none() && signature.place(own) != signature.place(other);
        if differs && self.lab.try_all(&[witness.recast(other, signature.clone())])? == [Verdict::Passed] {
            hints.push(format!("this is the {other} rule; you declared {own}"));
        }
        Ok(())
    }
}

//! One case in progress, and the comparisons of what arrived with what was sent.

use std::borrow::Cow;

use callconv_abi::{Check, Fault};
use callconv_cases::{Case, value};
use callconv_thunk::Plan;
use callconv_thunk::raw::Image;

use super::diagnosis::{self, Evidence};
use super::{Observer, Recorder};
use crate::adapter::Refusal;

pub(super) struct Trial<'a> {
    pub(super) case: &'a Case,
    /// The case as the callee sees it.
    pub(super) received: Cow<'a, Case>,
    pub(super) plan: Plan,
    /// The FFI's partner, unless that is the probe.
    pub(super) recorder: Option<&'a Recorder<'a>>,
    pub(super) observer: &'a Observer<'a>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(
        case: &'a Case,
        recorder: Option<&'a Recorder<'a>>,
        observer: &'a Observer<'a>,
    ) -> Result<Self, Refusal> {
        let plan = Plan::new(&case.signature, case.dialect).map_err(|error| Refusal::Declined(error.to_string()))?;
        Ok(Self { case, received: case.received(), plan, recorder, observer })
    }

    /// Fails the case, with a picture of whatever was seen.
    pub(super) fn fail(&self, fault: Fault, evidence: &Evidence<'_>) {
        self.observer.fail_with(fault, |failure| diagnosis::explain(self, evidence, failure));
    }

    /// Compares each argument, field by field, with the bytes at `argument(index)`. `image` is the call as it
    /// was made.
    ///
    /// # Safety
    /// Each pointer is to a value of its type, or this runs under the guard.
    pub(super) unsafe fn check_arguments(
        &self,
        argument: impl Fn(usize) -> *const u8,
        image: impl FnOnce() -> Option<Image>,
    ) -> bool {
        let Case { signature, values, dialect, .. } = &*self.received;
        // SAFETY: the caller vouches for the pointers.
        let seen = |index: usize| unsafe { std::slice::from_raw_parts(argument(index), values[index].len()) };
        let is_wrong =
            |index: &usize| !value::same(&signature.arguments[*index], *dialect, &values[*index], seen(*index));
        let Some(index) = (0..signature.arguments.len()).find(is_wrong) else { return true };
        let (arguments, image) = match self.observer.detailed {
            true => (Some((0..signature.arguments.len()).map(|index| seen(index).to_vec()).collect()), image()),
            false => (None, None),
        };
        let evidence =
            Evidence { arguments, image: image.as_ref(), wrong_argument: Some(index), ..Evidence::default() };
        self.fail(self.mismatch(Check::Argument, index, &signature.argument_name(index), seen(index)), &evidence);
        false
    }

    /// Compares the result, field by field.
    pub(super) fn check_result(&self, seen: &[u8], evidence: Evidence<'_>) {
        let Case { signature, dialect, .. } = self.case;
        if signature.result.as_ref().is_some_and(|ty| !value::same(ty, *dialect, self.case.result(), seen)) {
            let fault = self.mismatch(Check::Result, signature.arguments.len(), "the result", seen);
            self.fail(fault, &Evidence { result: Some(seen), ..evidence });
        }
    }

    fn mismatch(&self, check: Check, position: usize, name: &str, seen: &[u8]) -> Fault {
        let Case { signature, values, dialect, .. } = &*self.received;
        let ty = signature.types().nth(position).filter(|_| self.observer.detailed);
        match ty.and_then(|ty| value::first_difference(ty, *dialect, &values[position], seen)) {
            Some(difference) => {
                let name = if difference.path.is_empty() {
                    name.to_owned()
                } else {
                    format!("{}{}", name.trim_start_matches("the "), difference.path)
                };
                Fault::new(
                    check,
                    format!("{name} must be {}", difference.expected),
                    format!("it was {}", difference.observed),
                )
            }
            None => Fault::new(check, "", ""),
        }
    }
}

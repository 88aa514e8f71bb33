//! Finds the values that a fault needs, and bears out where a wrong argument was seen.

use std::fmt;

use callconv_abi::{Leaf, Scalar, Step};
use callconv_cases::{Case, value};
use callconv_findings::Failure;

use super::Investigation;
use super::answers::{Question, shows};
use crate::Error;
use crate::runner::Partner;

/// Where more fields than this have unusual values, the witness was not shrunk, and none is singled out.
const MOST_FIELDS: usize = 64;

/// The fields whose values make a witness fail.
#[derive(Clone, Debug)]
pub(crate) struct Trigger(Vec<Field>);

#[derive(Clone, Debug)]
struct Field {
    position: usize,
    leaf: Leaf,
    name: String,
    failing: String,
    passing: String,
}

impl Trigger {
    /// The values that fail, wherever they are.
    pub(super) fn values(&self) -> Vec<&str> {
        self.0.iter().map(|field| field.failing.as_str()).collect()
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |value: fn(&Field) -> &str| {
            self.0.iter().map(|field| format!("{} = {}", field.name, value(field))).collect::<Vec<_>>().join(" and ")
        };
        write!(
            f,
            "the value matters: it fails with {}, and passes with {}",
            list(|it| &it.failing),
            list(|it| &it.passing)
        )
    }
}

/// The fields in which the case differs from `plain`.
fn unusual_fields(case: &Case, plain: &Case) -> Vec<Field> {
    let mut fields = Vec::new();
    for (position, ty) in case.signature.types().enumerate() {
        let is_argument = position < case.signature.arguments.len();
        let name = if is_argument { case.signature.argument_name(position) } else { "result".into() };
        ty.for_each_path(case.dialect, |leaf, path| {
            let show = |case: &Case| match leaf.read(&case.values[position]) {
                0 if leaf.scalar == Scalar::Pointer => "null".to_owned(),
                bits => value::show_field(&leaf, bits),
            };
            let (failing, passing) = (show(case), show(plain));
            if failing != passing {
                fields.push(Field { position, leaf, name: format!("{name}{}", Step::spell(path)), failing, passing });
            }
        });
    }
    fields
}

impl Investigation<'_, '_> {
    /// The fields that cannot have plain values if the witness is to fail.
    pub(super) fn find_trigger(
        &mut self,
        Question { case, symptom, .. }: Question<'_>,
    ) -> Result<Option<Trigger>, Error> {
        let plain = Case { noise: case.noise, ..case.recast(case.dialect, case.signature.clone()) };
        let fields = unusual_fields(case, &plain);
        if fields.is_empty() || fields.len() > MOST_FIELDS || shows(&self.trials.try_one(&plain)?, symptom) {
            return Ok(None);
        }
        let (mut failing, mut needed) = (case.clone(), Vec::new());
        for field in fields {
            let mut plainer = failing.clone();
            field.leaf.write(&mut plainer.values[field.position], field.leaf.read(&plain.values[field.position]));
            if shows(&self.trials.try_one(&plainer)?, symptom) {
                failing = plainer;
            } else {
                needed.push(field);
            }
        }
        Ok((!needed.is_empty()).then_some(Trigger(needed)))
    }

    /// Whether the wrong argument is seen in the same place with other values, and with more arguments after it.
    /// A value that only lay there, by chance or on its way elsewhere, is not.
    pub(super) fn bears_out_sighting(&mut self, witness: &Case, failure: &Failure) -> Result<bool, Error> {
        let has_any_signature = !matches!(self.trials.partner, Partner::Fixture(..));
        let longer = Some(witness.with_three_more(Scalar::I32)).filter(|it| has_any_signature && self.scope.admits(it));
        let variants: Vec<Case> = [witness.redrawn(1)].into_iter().chain(longer).collect();
        // A special value, such as 0, may be found in an earlier place too, so one of two redraws is enough.
        let verdicts = self.trials.try_all(&[&variants[..], &[witness.redrawn(2)]].concat())?;
        let agrees =
            |index: usize| verdicts[index].failure(self.check).is_some_and(|it| it.sighting == failure.sighting);
        Ok((agrees(0) || agrees(variants.len())) && (1..variants.len()).all(agrees))
    }
}

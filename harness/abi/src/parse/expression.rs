//! Integer constant expressions.

use super::{Parser, Result};
use crate::{Scalar, Type};

/// Binary operators, loosest first.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// A value and whether its type is `unsigned`, which wraps at 32 bits. Other types are taken as 64 bits and signed.
#[derive(Clone, Copy)]
struct Integer {
    value: i64,
    unsigned: bool,
}

impl Integer {
    fn new(value: i64, unsigned: bool) -> Self {
        Self { value: if unsigned { i64::from(value as u32) } else { value }, unsigned }
    }

    fn signed(value: impl Into<i64>) -> Self {
        Self::new(value.into(), false)
    }

    fn literal(text: &str) -> Option<Self> {
        if let [b'\'', character, b'\''] = text.as_bytes() {
            return Some(Self::signed(*character));
        }
        let text = text.to_ascii_lowercase();
        let (digits, suffix) = text.split_at(text.find(['u', 'l', 'i']).unwrap_or(text.len()));
        let (digits, radix) = match digits.split_at_checked(2) {
            Some(("0x", digits)) => (digits, 16),
            Some(("0b", digits)) => (digits, 2),
            _ => (digits, if digits.starts_with('0') { 8 } else { 10 }),
        };
        let value = u64::from_str_radix(digits, radix).ok()?;
        Some(Self::new(value as i64, matches!(suffix, "u" | "ul" | "lu") && value <= u32::MAX.into()))
    }

    fn combine(self, operator: &str, other: Self) -> Option<Self> {
        let unsigned = self.unsigned || other.unsigned && !matches!(operator, "<<" | ">>");
        let (a, b) = (Self::new(self.value, unsigned).value, Self::new(other.value, unsigned).value);
        let number = |value| Self::new(value, unsigned);
        Some(match operator {
            "||" => Self::signed(a != 0 || b != 0),
            "&&" => Self::signed(a != 0 && b != 0),
            "==" => Self::signed(a == b),
            "!=" => Self::signed(a != b),
            "<" => Self::signed(a < b),
            ">" => Self::signed(a > b),
            "<=" => Self::signed(a <= b),
            ">=" => Self::signed(a >= b),
            "|" => number(a | b),
            "^" => number(a ^ b),
            "&" => number(a & b),
            "<<" => number(a.checked_shl(b.try_into().ok()?)?),
            ">>" => number(a.checked_shr(b.try_into().ok()?)?),
            "+" => number(a.checked_add(b)?),
            "-" => number(a.checked_sub(b)?),
            "*" => number(a.checked_mul(b)?),
            "/" => number(a.checked_div(b)?),
            _ => number(a.checked_rem(b)?),
        })
    }

    fn cast(self, scalar: Scalar) -> Self {
        let unused = 64 - 8 * scalar.largest_size();
        let top = self.value << unused;
        match scalar {
            Scalar::Bool => Self::signed(self.value != 0),
            _ if scalar.is_signed() => Self::signed(top >> unused),
            _ => Self::new((top as u64 >> unused) as i64, unused == 32),
        }
    }
}

impl Parser<'_, '_> {
    pub(super) fn constant(&mut self) -> Result<i64> {
        Ok(self.conditional()?.value)
    }

    /// A constant that counts something.
    pub(super) fn count(&mut self) -> Result<u32> {
        let (at, value) = (self.token().at, self.constant()?);
        value.try_into().map_err(|_| at.error(format!("{value} is negative or too large for a size")))
    }

    /// The size or alignment of the type named next.
    pub(super) fn measure(&mut self, alignment: bool) -> Result<u32> {
        let at = self.token().at;
        let shape = self.nested(Self::type_name)?;
        let member = self.member_of(&shape, at)?;
        let layout = member.ty.layout(self.dialect);
        Ok(if alignment { layout.align } else { layout.size * member.extent.count() })
    }

    fn conditional(&mut self) -> Result<Integer> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let chosen = self.nested(Self::conditional)?;
        self.expect(":")?;
        let otherwise = self.nested(Self::conditional)?;
        Ok(if condition.value != 0 { chosen } else { otherwise })
    }

    fn binary(&mut self, loosest: usize) -> Result<Integer> {
        let mut left = self.nested(Self::unary)?;
        while let Some(level) = (loosest..PRECEDENCE.len()).find(|level| PRECEDENCE[*level].contains(&self.peek())) {
            let operator = self.take();
            let right = self.nested(|parser| parser.binary(level + 1))?;
            let undefined = || operator.at.error("this overflows or divides by zero");
            left = left.combine(operator.text, right).ok_or_else(undefined)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Integer> {
        let first = self.peek();
        if let Some(value) = self.scope.constants.get(first).copied().map(Integer::signed).or(Integer::literal(first)) {
            self.take();
            return Ok(value);
        }
        match first {
            "+" | "-" | "~" | "!" => {
                self.take();
                let Integer { value, unsigned } = self.nested(Self::unary)?;
                Ok(match first {
                    "+" => Integer::new(value, unsigned),
                    "-" => Integer::new(value.wrapping_neg(), unsigned),
                    "~" => Integer::new(!value, unsigned),
                    _ => Integer::signed(value == 0),
                })
            }
            "sizeof" | "alignof" | "_Alignof" | "__alignof" | "__alignof__" => {
                self.take();
                self.expect("(")?;
                let bytes = self.measure(first != "sizeof")?;
                self.expect(")").map(|()| Integer::new(bytes.into(), true))
            }
            "(" if self.starts_type(self.ahead(1)) => {
                let at = self.take().at;
                let scalar = self.type_name()?.ty().as_ref().and_then(Type::as_scalar).filter(|it| it.is_integer());
                let scalar = scalar.ok_or_else(|| at.error("a constant can be cast only to an integer type"))?;
                self.expect(")")?;
                Ok(self.nested(Self::unary)?.cast(scalar))
            }
            "(" => {
                self.take();
                let value = self.conditional()?;
                self.expect(")").map(|()| value)
            }
            _ if self.token().is_word() => Err(self.error(format!("the constant `{first}` is not known: #define it"))),
            _ => Err(self.expected("an integer constant")),
        }
    }
}

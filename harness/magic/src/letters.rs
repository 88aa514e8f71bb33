//! The letters that stand for C types. A letter means the same in both kinds of string.

use callconv_abi::Scalar;

/// The letters of a standard DLL's type string. `0` is only for the result.
pub const TYPE_LETTERS: &str = "124F8LEDAUVT0";

/// The letters of a Magic DLL's attribute string.
pub const ATTRIBUTE_LETTERS: &str = "AULDTB";

/// Each letter, its C type, and the types that it is the usual way to pass.
const LETTERS: [(char, &str, &[Scalar]); 14] = [
    ('0', "void", &[]),
    ('1', "char", &[Scalar::Bool, Scalar::I8, Scalar::U8]),
    ('2', "short", &[Scalar::I16, Scalar::U16]),
    ('4', "long", &[Scalar::I32, Scalar::U32, Scalar::Enum]),
    ('F', "float", &[Scalar::Float]),
    ('8', "double", &[Scalar::Double]),
    ('L', "long *", &[]),
    ('E', "float *", &[]),
    ('D', "double *", &[]),
    ('A', "char *", &[]),
    ('U', "wchar_t *", &[]),
    ('V', "void *", &[Scalar::Pointer]),
    ('T', "void *", &[]),
    ('B', "void *", &[]),
];

/// The C type that a letter stands for.
pub fn c_type(letter: char) -> Option<&'static str> {
    LETTERS.iter().find(|(own, ..)| *own == letter).map(|(_, name, _)| *name)
}

/// The letter of a type string for a scalar, or for `void`. Magic has none for a 64-bit integer.
pub fn letter_of(scalar: Option<Scalar>) -> Option<char> {
    let Some(scalar) = scalar else { return Some('0') };
    LETTERS.iter().find(|(.., scalars)| scalars.contains(&scalar)).map(|(letter, ..)| *letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_letter_has_a_type() {
        assert!(TYPE_LETTERS.chars().chain(ATTRIBUTE_LETTERS.chars()).all(|letter| c_type(letter).is_some()));
    }
}

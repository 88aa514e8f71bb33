//! The C calls that type strings and attribute strings stand for.

use callconv_abi::{Convention, Dialect, Scalar, Shape, parse};
use callconv_magic::{TYPE_LETTERS, c_type};

use super::{Argument, Cnv};
use crate::Error;
use crate::call::Prepared;
use crate::encode::Encoder;
use crate::literal::Literal;

/// Prepares a call to a standard DLL. The first of `arguments` is the type string.
pub(crate) fn prepare_standard(function: &str, cnv: Cnv, arguments: &[Argument]) -> Result<Prepared, Error> {
    let refuse = |problem: &str| {
        let rule = "a letter for each argument, then one for the result";
        Err(Error::TypeString(format!("{problem}: it has {rule}, out of {TYPE_LETTERS}")))
    };
    let [Argument::Text(letters), arguments @ ..] = arguments else {
        return refuse("a standard DLL needs a type string after the target");
    };
    if let Some(unknown) = letters.chars().find(|letter| !TYPE_LETTERS.contains(*letter)) {
        return refuse(&format!("`{}` is not a letter of a type string", unknown.escape_debug()));
    }
    match letters.split_at_checked(letters.len().wrapping_sub(1)) {
        None => refuse("the type string is empty"),
        Some((parameters, _)) if parameters.contains('0') => refuse("in a type string only the result can be `0`"),
        Some(_) => prepare(function, cnv.convention(), letters, arguments),
    }
}

/// Prepares a call from `letters`, which are valid.
pub(crate) fn prepare(
    function: &str,
    convention: Convention,
    letters: &str,
    arguments: &[Argument],
) -> Result<Prepared, Error> {
    let mut types: Vec<&str> = letters.chars().filter_map(c_type).collect();
    let result = types.pop().unwrap_or("void");
    if types.len() != arguments.len() {
        let declaration = format!("{function} '{letters}'");
        return Err(Error::ArgumentCount { declaration, expected: types.len(), given: arguments.len() });
    }
    let mut prototype = parse(&format!("{result} __{convention} f({})", types.join(", ")))?;
    function.clone_into(&mut prototype.name);
    // With these types the dialects agree.
    let dialect = Dialect::Msvc;
    let mut encoder = Encoder::new(dialect);
    let encode = |(index, (letter, argument)): (usize, (char, &Argument))| {
        let shape = &prototype.parameters[index].shape;
        literal(letter, shape, argument)
            .and_then(|literal| encoder.argument(shape, &literal))
            .map_err(|problem| Error::Argument { position: index + 1, declared: format!("letter {letter}"), problem })
    };
    let arguments = letters.chars().zip(arguments).enumerate().map(encode).collect::<Result<_, _>>()?;
    Ok(Prepared { prototype, dialect, arguments })
}

fn literal(letter: char, shape: &Shape, argument: &Argument) -> Result<Literal, String> {
    let buffer = |count, initial| Literal::Buffer { count, initial: Some(Box::new(initial)) };
    let is_string = matches!(shape.pointee(), Some(Shape::Character(_)));
    let is_raw = shape.pointee() == Some(&Shape::Void);
    match argument {
        Argument::Text(text) if is_string || is_raw => Ok(Literal::text(text)),
        Argument::Text(text) if *shape == Shape::Character(Scalar::I8) && text.len() == 1 => {
            Ok(Literal::Word(text.as_bytes()[0].to_string()))
        }
        Argument::Bytes(bytes) if is_raw => Ok(Literal::Bytes(bytes.clone())),
        Argument::Variable(size, value) if is_string || is_raw => match literal(letter, shape, value)? {
            Literal::Text { text, .. } if is_raw => Ok(buffer(Some(*size), Literal::Bytes(text.into()))),
            // A string variable's declared size leaves out the terminator.
            initial => Ok(buffer(Some(size.saturating_add(is_string.into())), initial)),
        },
        Argument::Integer(_) if letter == 'V' => Ok(Literal::Word(argument.to_string())),
        _ if is_string => Err(format!("it must be a string, not {argument}")),
        _ if is_raw => Err(format!("it must be bytes or a string, not {argument}")),
        Argument::Integer(_) | Argument::Float(_) => {
            let number = Literal::Word(argument.to_string());
            Ok(if shape.pointee().is_some() { buffer(None, number) } else { number })
        }
        _ => Err(format!("it must be a number, not {argument}")),
    }
}

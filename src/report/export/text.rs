//! Writes text and numbers into source code, so that they stay what they are.

use crate::{case::Colour, format::Scalar, oracle::show_number};

const COMMENT_WIDTH: usize = 100;

/// Text that cannot end its line comment, or continue it: C and vkrunner join lines at a backslash,
/// C also at the trigraph for one, and compilers refuse marks that reorder text.
fn inert(word: &str) -> String {
    let mut safe = String::new();
    for letter in word.chars() {
        match letter {
            '"' | '\'' => safe.push(letter),
            '\\' => safe.extend(letter.escape_unicode()),
            '?' if safe.ends_with('?') => safe.extend(letter.escape_unicode()),
            _ => safe.extend(letter.escape_debug()),
        }
    }
    safe
}

/// Paragraphs, wrapped into lines that start with `marker`.
pub(super) fn comment(marker: &str, paragraphs: &[String]) -> String {
    let wrapped = paragraphs.iter().map(|paragraph| {
        let (mut lines, mut line) = (String::new(), marker.to_string());
        for word in paragraph.split_whitespace().map(inert) {
            if line != marker && line.len() + word.len() >= COMMENT_WIDTH {
                lines += &std::mem::replace(&mut line, marker.into());
                lines.push('\n');
            }
            line.extend([" ", &word]);
        }
        lines + &line
    });
    wrapped.collect::<Vec<_>>().join(&format!("\n{marker}\n"))
}

/// A C string literal. Octal escapes, unlike hex ones, cannot swallow the next letter.
pub(super) fn c_string(text: &str) -> String {
    let spelled = text.bytes().map(|byte| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", spelled.collect::<String>())
}

/// Four values with commas between them.
pub(super) fn list<T: ToString>(values: [T; 4]) -> String {
    values.map(|value| value.to_string()).join(", ")
}

/// A colour's values as people read them.
pub(super) fn values(colour: Colour, scalar: Scalar) -> String {
    match scalar {
        Scalar::Float => list(colour.floats().map(|value| show_number(value.into()))),
        Scalar::Uint => list(colour.0),
        Scalar::Sint => list(colour.0.map(u32::cast_signed)),
    }
}

/// A colour's bits, which are the only exact spelling of a NaN.
pub(super) fn bits(colour: Colour) -> String {
    list(colour.0.map(|word| format!("{word:#010x}")))
}

/// A colour's values as float literals that end in `suffix`, if all of them are finite.
pub(super) fn finite_floats(colour: Colour, suffix: &str) -> Option<String> {
    let floats = colour.floats();
    floats
        .iter()
        .all(|value| value.is_finite())
        .then(|| list(floats.map(|value| format!("{value:?}{suffix}"))))
}

//! Sets of fields' values as short lines, such as `SrcBlend, DestBlend: any but ZERO`.
//!
//! `any` and the classes of formats mean the values that the file's format version has. A release that
//! gives a field more values must therefore migrate them.

use super::Subject;
use crate::{
    field::{FORMATS, Field, Values},
    format::FormatClass,
};

const LONGEST_LINE: usize = 100;

type Entry = (Subject, Field, Values);

/// The words that stand for several formats.
fn classes(field: Field) -> Vec<(String, Values)> {
    use FormatClass::*;
    let members = |class| {
        FORMATS
            .iter()
            .enumerate()
            .filter(|(_, format)| format.class() == class)
            .map(|(value, _)| value)
            .collect()
    };
    let all =
        [Unorm, Srgb, Snorm, SmallFloat, Float32, Uint, Sint].into_iter().filter(|_| field == Field::Format);
    all.map(|class| (class.label().replace(' ', "_"), members(class))).collect()
}

/// Some values' names, with each whole class of formats as one.
pub(super) fn words(field: Field, mut values: Values) -> Vec<String> {
    let mut words = Vec::new();
    for (name, members) in classes(field) {
        if values & members == members {
            words.push(name);
            values = values - members;
        }
    }
    words.extend(values.names(field).into_iter().map(String::from));
    words
}

/// Some values, with the rest of each class of formats of which they hold half and `others` none. A device
/// seldom has every format of a class.
pub(super) fn rounded_up(field: Field, values: Values, others: Values) -> Values {
    let is_mostly_in =
        |members: &Values| 2 * (values & *members).len() >= members.len() && (others & *members).is_empty();
    classes(field)
        .into_iter()
        .map(|class| class.1)
        .filter(is_mostly_in)
        .fold(values, |all, members| all | members)
}

fn name(subject: Subject, field: Field) -> String {
    if subject == Subject::Failing { field.to_string() } else { format!("{subject}.{field}") }
}

/// Words joined by a separator, in as few lines as fit a width.
pub(crate) fn fill(words: impl IntoIterator<Item = String>, separator: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + separator.len() + word.len() <= width) {
            Some(line) => line.extend([separator, &word]),
            None => lines.push(word),
        }
    }
    lines
}

pub(super) fn write(entries: impl Iterator<Item = Entry>) -> Vec<String> {
    let mut by_values: Vec<(String, Vec<String>)> = Vec::new();
    for (subject, field, values) in entries.filter(|entry| !entry.2.is_empty()) {
        let name = name(subject, field);
        let width = LONGEST_LINE - name.len() - 2;
        let (listed, lacking) = (words(field, values), words(field, Values::all(field) - values));
        let by_exception =
            if lacking.is_empty() { "any".into() } else { format!("any but {}", lacking.join(" ")) };
        let is_shorter = by_exception.len() < listed.join(" ").len() && by_exception.len() <= width;
        for text in
            if is_shorter || lacking.is_empty() { vec![by_exception] } else { fill(listed, " ", width) }
        {
            match by_values.iter_mut().find(|(other, _)| *other == text) {
                Some((_, names)) => names.push(name.clone()),
                None => by_values.push((text, vec![name.clone()])),
            }
        }
    }
    let lines = |(text, names): (String, Vec<String>)| {
        fill(names, ", ", LONGEST_LINE - text.len() - 2)
            .into_iter()
            .map(move |names| format!("{names}: {text}"))
    };
    by_values.into_iter().flat_map(lines).collect()
}

fn values_of(field: Field, text: &str) -> Result<Values, String> {
    let classes = classes(field);
    let word = |word: &str| {
        let class = classes.iter().find(|(name, _)| name == word).map(|class| class.1);
        class
            .or(field.value_named(word).map(Values::only))
            .ok_or_else(|| format!("expected a value of {field}, found {word:?}"))
    };
    let all = |words: &[&str]| {
        words.iter().try_fold(Values::NONE, |all, name| word(name).map(|values| all | values))
    };
    match &Vec::from_iter(text.split_whitespace())[..] {
        ["any"] => Ok(Values::all(field)),
        ["any", "but", lacking @ ..] => Ok(Values::all(field) - all(lacking)?),
        listed => all(listed),
    }
}

pub(super) fn read(lines: &[String]) -> Result<Vec<Entry>, String> {
    let mut entries = Vec::new();
    for line in lines {
        let (names, text) =
            line.split_once(':').ok_or_else(|| format!("expected `field: values`, found {line:?}"))?;
        for name in names.split(',').map(str::trim) {
            let prefixed =
                |&subject: &Subject| Some((subject, name.strip_prefix(subject.name())?.strip_prefix('.')?));
            let (subject, own) = Subject::ALL.iter().find_map(prefixed).unwrap_or((Subject::Failing, name));
            let field = Field::named(own).ok_or_else(|| format!("expected a field, found {name:?}"))?;
            entries.push((subject, field, values_of(field, text)?));
        }
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_set_reads_back_from_short_lines() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let share = rng.f64();
            let some = |field| Values::all(field).iter().filter(|_| rng.f64() < share).collect();
            let entries: Vec<_> =
                Field::ALL.iter().copied().zip(Field::ALL.iter().copied().map(some)).collect();
            let lines = write(entries.iter().map(|&(field, values)| (Subject::EarlierDraw, field, values)));
            assert!(lines.iter().all(|line| line.len() <= LONGEST_LINE), "{lines:#?}");
            let read = read(&lines).unwrap();
            for (field, values) in entries {
                assert_eq!(
                    read.iter()
                        .filter(|entry| entry.1 == field)
                        .fold(Values::NONE, |all, entry| all | entry.2),
                    values
                );
            }
        }
    }

    #[test]
    fn any_means_the_values_of_format_version_2() {
        let count: usize = Field::ALL.iter().map(|field| field.value_names().len()).sum();
        assert_eq!(
            (Field::ALL.len(), count),
            (55, 395),
            "a field with more values needs a migration of `any`"
        );
    }
}

//! Why cases were left out, with one line for reasons that differ only in their format.

use crate::{desc::Enumeration, format::Format};
use std::{cmp::Reverse, collections::BTreeMap, fmt};

/// The most formats that a reason names. More are counted.
const MOST_NAMED: usize = 3;

/// One reason for leaving cases out, on all the formats that it was given for.
#[derive(Clone, Debug, Default)]
pub struct Reason {
    /// How many cases it was given for.
    pub cases: u64,
    /// The formats, if it speaks of any.
    pub formats: Vec<Format>,
    /// Its words before and after the format.
    words: (String, String),
}

impl Reason {
    /// Groups counts of reasons, and puts the commonest first.
    pub fn grouped(counts: &BTreeMap<String, u64>) -> Vec<Self> {
        let mut groups = BTreeMap::<_, Self>::new();
        for (text, &cases) in counts {
            let mut words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
            let format = words.find_map(|word| Format::ALL.iter().copied().find(|it| it.to_string() == word));
            let parts = format.and_then(|format| text.split_once(&format.to_string()));
            let (before, after) = parts.unwrap_or((text, ""));
            let group = groups.entry(parts.ok_or(text)).or_default();
            group.words = (before.into(), after.into());
            group.cases = group.cases.saturating_add(cases);
            group.formats.extend(format);
            group.formats.sort();
        }
        let mut groups = Vec::from_iter(groups.into_values());
        groups.sort_by_key(|group| Reverse(group.cases));
        groups
    }

    /// The formats that its sentence only counts.
    pub fn unnamed_formats(&self) -> &[Format] {
        if self.formats.len() > MOST_NAMED { &self.formats } else { &[] }
    }

    /// Its sentence, with these words in the place of the format.
    pub fn about(&self, formats: &str) -> String {
        format!("{}{formats}{}", self.words.0, self.words.1)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.formats.iter().map(Format::to_string));
        f.write_str(&self.about(&match &names[..] {
            _ if names.len() > MOST_NAMED => format!("{} formats", names.len()),
            [some @ .., last] if !some.is_empty() => format!("{} or {last}", some.join(", ")),
            _ => names.concat(),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasons_that_differ_only_in_their_format_are_one() {
        let at_16 = ["R8_UNORM", "R8_UINT", "R8G8B8A8_UNORM", "R8G8B8A8_UNORM_SRGB"];
        let mut counts = BTreeMap::from(at_16.map(|format| (format!("no {format} with 16 samples"), 2)));
        counts.extend([("no R8_SNORM".into(), 1), ("no A8_UNORM".into(), 2), ("no logic ops".into(), 5)]);
        let groups = Reason::grouped(&counts);
        let lines = Vec::from_iter(groups.iter().map(|group| format!("{}: {group}", group.cases)));
        assert_eq!(
            lines,
            ["8: no 4 formats with 16 samples", "5: no logic ops", "3: no R8_SNORM or A8_UNORM"]
        );
        assert_eq!([0, 2].map(|index| groups[index].unnamed_formats().len()), [4, 0]);
    }
}

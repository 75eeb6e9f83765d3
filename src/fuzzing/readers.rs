//! The readers of every kind of file, with round trips.

use super::{Discrepancy, Reach};
use crate::{
    case::json::{self, Input},
    report::{BaselineFile, Finding},
    validate,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

fn round_trip<T>(kind: &str, read: &T) -> Result<Reach, Discrepancy>
where
    T: Serialize + DeserializeOwned + PartialEq,
{
    let written = json::to_pretty(read);
    let found = match json::parse(&written).and_then(json::from_value::<T>) {
        Ok(again) if again == *read => return Ok(Reach::Passed),
        Ok(again) => json::to_pretty(&again),
        Err(error) => error.to_string(),
    };
    let detail = format_args!("expected to read back {written}found {found}");
    Err(Discrepancy::new(format_args!("{kind}-round-trip"), detail))
}

fn document(value: Value) -> Result<Reach, Discrepancy> {
    let checked = if value.get("signature").is_some() {
        json::from_value::<Finding>(value).map(|finding| round_trip("finding", &finding))
    } else {
        Input::from_value(value).map(|input| match input {
            Input::Descriptor(desc) => round_trip("descriptor", &desc),
            Input::Case(case) => {
                // Whatever is read goes to the validator next, which must survive it.
                validate::case(&case);
                round_trip("case", &case)
            }
        })
    };
    checked.unwrap_or(Ok(Reach::Refused))
}

/// Writes a baseline afresh, since a file that is only read keeps its text.
fn baseline(text: &str) -> Result<Reach, Discrepancy> {
    let Ok(document) = BaselineFile::parse_toml(text) else { return Ok(Reach::Malformed) };
    let Ok(read) = BaselineFile::of_document(document, text) else { return Ok(Reach::Refused) };
    let mut fresh = BaselineFile::default();
    fresh.replace(read.baseline);
    match BaselineFile::parse(&fresh.to_string()) {
        Ok(again) if again.baseline == fresh.baseline => Ok(Reach::Passed),
        again => {
            let detail =
                format_args!("expected to read back {fresh}found {:?}", again.map(|file| file.baseline));
            Err(Discrepancy::new("baseline-round-trip", detail))
        }
    }
}

/// Reads a baseline or each JSON document of a text, and checks that what is then written reads back
/// the same.
pub fn readers(text: &str) -> Result<Reach, Discrepancy> {
    if text.starts_with("format_version") {
        return baseline(text);
    }
    for parsed in json::parse_stream(text) {
        match parsed.map_or(Ok(Reach::Malformed), |parsed| document(parsed.value))? {
            Reach::Passed => {}
            short => return Ok(short),
        }
    }
    Ok(Reach::Passed)
}

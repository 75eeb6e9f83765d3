//! A short Markdown summary, for a CI page.

use super::{DeviceOutcome, DeviceSummary, Merged, Standing, Status, counted};
use std::collections::BTreeSet;

/// The most items in a list, since CI pages limit a summary's size.
const MOST_ITEMS: usize = 20;

/// Text as one line of Markdown that shows just that text, in a paragraph, a heading or a table.
pub fn escape_markdown(text: &str) -> String {
    let letters: Vec<_> = text.trim().chars().collect();
    let mut escaped = String::new();
    for (index, &letter) in letters.iter().enumerate() {
        let (before, next) = (&letters[..index], letters.get(index + 1));
        let is_markup = match letter {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '#' | '$' | '@' => true,
            // Inside a word, as in `SRC_ALPHA`, it means nothing.
            '_' => ![before.last(), next].iter().all(|side| side.is_some_and(|side| side.is_alphanumeric())),
            // These would begin a list, a rule or a link.
            '-' | '+' | '=' => before.is_empty(),
            '.' if before.ends_with(&['w'; 3]) => true,
            '.' | ')' => {
                before.iter().all(char::is_ascii_digit) && next.is_none_or(|next| next.is_whitespace())
            }
            ':' => next == Some(&'/'),
            _ => false,
        };
        escaped.extend(is_markup.then_some('\\'));
        escaped.push(if letter.is_control() { ' ' } else { letter });
    }
    escaped
}

fn row(merged: &Merged, device: &DeviceSummary) -> String {
    let identity = &device.identity;
    let count = |standing| {
        let counts = |outcome: &&DeviceOutcome| {
            (&outcome.device, outcome.listing.standing) == (identity, standing) && !is_mere_note(outcome)
        };
        merged.outcomes().filter(counts).count().to_string()
    };
    let coverage = device.coverage.map(|coverage| format!(" ({:.2}% of the sweep)", coverage.share * 100.0));
    let cells = [
        format!("{} ({})", identity.name, device.selector),
        format!("{} {}", identity.driver_version, identity.driver_info),
        format!("{}{}", device.states, coverage.unwrap_or_default()),
        device.counts.unsupported.to_string(),
        count(Standing::New),
        count(Standing::Known),
    ];
    format!("| {} |", cells.map(|cell| escape_markdown(&cell)).join(" | "))
}

fn is_mere_note(outcome: &DeviceOutcome) -> bool {
    !outcome.listing.kind.is_failure(false) && !outcome.is_red && outcome.listing.standing != Standing::Known
}

fn section(title: &str, items: impl IntoIterator<Item = String>) -> Option<String> {
    let mut items: Vec<_> = items.into_iter().map(|item| format!("- {}", escape_markdown(&item))).collect();
    if items.len() > MOST_ITEMS {
        let rest = items.split_off(MOST_ITEMS).len();
        items.push(format!("- and {rest} more"));
    }
    (!items.is_empty()).then(|| format!("### {title}\n\n{}", items.join("\n")))
}

/// The Markdown summary of some runs.
pub fn markdown(merged: &Merged) -> String {
    let verdict = match merged.status() {
        Status::Clean => "nothing new",
        Status::Failed => "failed",
        Status::BadInput | Status::NotDone => "the test was not done in full",
    };
    let mut blocks = vec![format!("## blendfuzz: {verdict}")];
    let summaries = merged.runs.iter().filter_map(|run| run.summary.as_ref());
    let searches: BTreeSet<_> = summaries
        .map(|summary| format!("seed {} with blendfuzz {}", summary.plan.seed, summary.blendfuzz_version))
        .collect();
    if !merged.devices.is_empty() {
        let rows: Vec<_> = merged.devices.iter().map(|device| row(merged, device)).collect();
        let head =
            "| Device | Driver | States judged | Unsupported | New | Known |\n|---|---|--:|--:|--:|--:|";
        blocks.push(format!("{head}\n{}", rows.join("\n")));
        blocks.push(escape_markdown(&format!("From {}.", Vec::from_iter(searches).join(", "))));
    }
    let identities = merged.devices.iter().map(|device| &device.identity);
    let mut drivers = identities.filter(|device| !device.is_reference()).peekable();
    if drivers.peek().is_some() && drivers.all(|device| device.software) {
        blocks.push("Only software drivers were tested, and no GPU.".into());
    }

    let standing = |standing| {
        let chosen = merged
            .outcomes()
            .filter(move |outcome| outcome.listing.standing == standing && !is_mere_note(outcome));
        chosen.map(|DeviceOutcome { device, listing, .. }| {
            let remark = listing.regression_remark().map(|remark| format!(" ({remark})")).unwrap_or_default();
            format!("{} ({} on {}){remark}", listing.title, listing.signature, device.selector())
        })
    };
    let losers = merged.devices.iter().filter(|device| !device.gone.is_empty());
    let gone = losers.map(|device| format!("{}: {}", device.selector, device.gone.join(", ")));
    let unminimized =
        (merged.unminimized() > 0).then(|| counted(merged.unminimized(), "failure") + " in all");
    let pending = merged.pending().map(|(file, finding)| format!("{}: {}", file.display(), finding.title()));
    let sections = [
        section("Not done", merged.problems.iter().cloned()),
        section("New", standing(Standing::New)),
        section("Not minimized", unminimized.into_iter().chain(pending)),
        section("Fixed, and still in the baseline", standing(Standing::Fixed)),
        section("Gone since the baseline's run", gone),
        section("Not retested", standing(Standing::NotRetested)),
    ];
    blocks.extend(sections.into_iter().flatten());
    blocks.join("\n\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::escape_markdown;

    #[test]
    fn markup_is_escaped_and_plain_names_are_left_alone() {
        for (text, escaped) in [
            ("INV_SRC_ALPHA on Mesa 22.3.6 (LLVM 15)", "INV_SRC_ALPHA on Mesa 22.3.6 (LLVM 15)"),
            ("<b>a|b</b> &amp;", r"\<b\>a\|b\</b\> \&amp;"),
            ("![x](y) _a_ *b* `c`", r"!\[x\](y) \_a\_ \*b\* \`c\`"),
            ("- a\n# b", r"\- a \# b"),
            ("1. https://www.example.org", r"1\. https\://www\.example.org"),
        ] {
            assert_eq!(escape_markdown(text), escaped);
        }
    }
}

//! A case's descriptors as C++, with the Direct3D calls that set them.

use super::{
    ExportError, ExportSubject,
    spelling::{Spelling, flag, floats},
    text,
};
use crate::{
    case::{Api, Case},
    desc::{BlendDesc, RenderTargetBlendDesc},
    validate::{self, Rule},
};
use askama::Template;

#[derive(Template)]
#[template(path = "export/descriptors.cpp", escape = "none")]
struct Source<'a> {
    header: String,
    case: &'a Case,
    spelling: Spelling,
}

pub(super) fn export(subject: &ExportSubject) -> Result<String, ExportError> {
    let case = subject.case;
    let violations = validate::case(case);
    if violations.0.iter().any(|violation| violation.rule == Rule::MalformedCase) {
        return Err(violations.into());
    }
    // State that Direct3D refuses is written too: to see that it does is a reason to export it.
    let mut notes = subject.introduction();
    notes.extend((!violations.0.is_empty()).then(|| format!("In Direct3D the case is {violations}")));
    notes.extend(
        case.draws.iter().any(|draw| draw.alpha_to_one || draw.write_enables != u8::MAX).then(|| {
            "Alpha-to-one and colour write enables are left out, since Direct3D has neither.".into()
        }),
    );
    let spelling = Spelling { api: case.api, is_cpp: true };
    Ok(Source { header: text::comment("//", &notes), case, spelling }.to_string())
}

impl Source<'_> {
    fn target_count(&self) -> usize {
        self.case.num_render_targets.map_or(self.case.targets.len(), |count| count as usize)
    }
}

/// Entry 0, and those that differ from Direct3D's default.
fn spelled_entries(desc: &BlendDesc) -> impl Iterator<Item = (usize, &RenderTargetBlendDesc)> {
    let entries = desc.RenderTarget.iter().enumerate();
    entries.filter(|&(index, entry)| index == 0 || *entry != RenderTargetBlendDesc::default())
}

//! One channel's sum, step by step. The numbers are the kernel's own.

use super::setting;
use crate::{
    case::{Case, DEPTH_SLOT, DepthTest, RuleSet},
    desc::{ALPHA, BlendOp, Factor, Operand, Weight},
    format::{Encoding, FloatWidth, Format, Scalar, Texel},
    kernel::{
        merge::{Merge, Sample},
        scalar::{self, Operands},
    },
    oracle::{Covered, Fragment, Layers, Oracle, Spot, reads, show_number},
    validate::{self, TargetState, ValidCase},
    worker::Evidence,
};
use std::fmt::Display;

const CHANNELS: [&str; 4] = ["red", "green", "blue", "alpha"];
/// In a case of more draws, those that miss the pixel are not mentioned.
const FEW_DRAWS: usize = 8;
const SUBTRACTION_NOTE: &str = "SUBTRACT is source − destination, and REV_SUBTRACT the reverse; Microsoft's reference page words them backwards";

/// How a spot gets its value, a line for each step, and then what the rules allow there.
///
/// Empty if the case has no such spot.
pub fn working(case: &ValidCase, spot: Spot, observed: Option<f64>) -> Vec<String> {
    let Some(target) = case.target(spot.slot).filter(|_| spot.is_in(case)) else { return Vec::new() };
    let encoding = target.format.encodings()[spot.channel].expect("the case has the spot");
    let layers = Layers::of(case);
    let mut sum = Sum {
        case,
        oracle: Oracle::new(case, &layers),
        spot,
        encoding,
        held: target.dest_at(spot.pixel),
        depth: case.depth.as_ref().map(|target| target.dest_at(spot.pixel)).unwrap_or_default(),
        lines: vec![format!("{} of {}", spot.describe(case), target.format)],
    };
    setting::slots(case).iter().for_each(|slots| sum.heading("slots", slots));
    sum.heading("start", format_args!("{}, by {}", sum.held_now(), target.start));
    for draw in 0..case.draws.len() {
        if layers.at(spot.pixel).contains(&(draw as u32)) {
            sum.draw(draw);
        } else if case.draws.len() <= FEW_DRAWS {
            let rectangle = setting::rectangle(case, draw);
            sum.heading(
                format_args!("draw {draw}"),
                format_args!("has a {rectangle}, and must not touch this pixel"),
            );
            sum.setting(draw);
        }
    }
    sum.conclude(observed);
    sum.lines
}

/// The [`working`] of the first wrong channel. Empty if there is none, as after a crash.
pub fn working_of(case: &Case, rules: RuleSet, evidence: &Evidence) -> Vec<String> {
    let (Ok(own), Some(wrong)) = (validate::admit(case.clone(), rules), evidence.wrong.first()) else {
        return Vec::new();
    };
    let (spot, observed) = (wrong.spot, wrong.observed.0);
    let is_legal_difference = spot.is_in(case) && {
        let layers = Layers::of(&own);
        let oracle = Oracle::new(&own, &layers);
        oracle.allowed(spot).contains(observed)
            && oracle.by_direct3d().is_some_and(|strict| !strict.allowed(spot).contains(observed))
    };
    // The device's own rules would lead to a second expected value, or to none.
    let strict = is_legal_difference.then(|| validate::admit(case.clone(), RuleSet::Direct3d).ok()).flatten();
    let mut lines = working(strict.as_ref().unwrap_or(&own), spot, Some(observed));
    if let Some(last) = lines.last_mut().filter(|_| strict.is_some()) {
        *last += &format!(" by Direct3D, but is by {}", rules.table().api);
    }
    let samples = evidence.pixels.as_ref().and_then(|image| setting::samples(case, spot, image));
    lines.extend(samples.map(|samples| line("whole pixel", samples)));
    lines
}

fn line(label: impl Display, text: impl Display) -> String {
    format!("  {:<17} {text}", label.to_string())
}

fn number(value: f32) -> impl Display {
    show_number(value.into())
}

/// A number as part of a formula.
fn term(value: f32) -> String {
    let signed = value.is_sign_negative() && !value.is_nan();
    if signed { format!("({})", number(value)) } else { number(value).to_string() }
}

fn stored(encoding: Encoding, word: u32) -> String {
    let unit = if encoding.clamp_range().is_some() { "code " } else { "" };
    format!("{unit}{}", show_number(encoding.number(word)))
}

fn input_name(operand: Operand, channel: usize) -> String {
    let operand = ["source", "dest", "constant", "source 1"][operand as usize];
    format!("{operand} {}", CHANNELS[channel])
}

/// A factor by name, meaning and value.
fn weighed(factor: Factor, channel: usize, value: f32) -> String {
    let meaning = match factor.weight(channel) {
        Weight::Zero | Weight::One => return format!("{factor} = {}", number(value)),
        Weight::Plain(operand, channel) => input_name(operand, channel),
        Weight::Inverse(operand, channel) => format!("1 − {}", input_name(operand, channel)),
        Weight::Saturate => "min(source alpha, 1 − dest alpha)".into(),
    };
    format!("{factor} = {meaning} = {}", number(value))
}

/// Why a draw does or does not reach a sample, where anything could keep it out.
fn coverage(fragment: &Fragment, sample: usize, rules: RuleSet) -> Vec<String> {
    let by_mask = |name: &str, mask: u32| {
        format!("{name} {mask:#x} {} sample {sample}", if mask >> sample & 1 == 1 { "has" } else { "lacks" })
    };
    let by_alpha = match fragment.first_output {
        _ if fragment.coverage.is_some() && rules.table().coverage_export_overrides_alpha => {
            "exporting it turns alpha-to-coverage off".into()
        }
        Some(output) => format!("alpha-to-coverage reads {}", number(output.floats()[ALPHA])),
        None => "alpha-to-coverage skips an integer output".into(),
    };
    let reasons = [
        (fragment.sample_mask != u32::MAX).then(|| by_mask("the sample mask", fragment.sample_mask)),
        fragment.coverage.map(|mask| by_mask("the shader's coverage", mask)),
        fragment.alpha_to_coverage.then_some(by_alpha),
        (fragment.discard && fragment.is_transparent)
            .then(|| "the shader discards, since output 0 has an alpha of 0".into()),
    ];
    reasons.into_iter().flatten().collect()
}

struct Sum<'a> {
    case: &'a ValidCase,
    oracle: Oracle<'a>,
    spot: Spot,
    encoding: Encoding,
    /// The texel after the draws so far.
    held: Texel,
    /// The same of the depth target.
    depth: Texel,
    lines: Vec<String>,
}

impl Sum<'_> {
    fn heading(&mut self, label: impl Display, text: impl Display) {
        self.lines.push(line(label, text));
    }

    fn step(&mut self, label: impl Display, text: impl Display) {
        self.heading(format_args!("  {label}"), text);
    }

    fn setting(&mut self, draw: usize) {
        setting::of_draw(self.case, draw, self.spot).iter().for_each(|(label, text)| self.step(label, text));
    }

    fn held_now(&self) -> String {
        stored(self.encoding, self.held.0[self.spot.channel])
    }

    fn draw(&mut self, draw: usize) {
        let (case, spot, label) = (self.case, self.spot, format!("draw {draw}"));
        let ((x, y), state) = (case.position(spot.pixel), &case.states()[draw]);
        let offset = case.draws[draw].rect.offset_of(x, y).expect("the draw covers the pixel");
        let (sample, fragment) = (Sample { offset, number: spot.sample }, self.oracle.fragment(draw, spot));
        let held_depth = self.depth;
        if let Some(merge) = Merge::of(case, draw, state, DEPTH_SLOT).filter(|merge| merge.covers(sample)) {
            self.depth = scalar::merged(&merge, sample, held_depth);
        }
        let Some(merge) = Merge::of(case, draw, state, spot.slot) else {
            let lack =
                if spot.slot == DEPTH_SLOT { "writes no depth" } else { "has no output for this target" };
            self.heading(label, format_args!("{lack}, and leaves it alone"));
            return self.setting(draw);
        };
        let decision = match (fragment.covers(spot.sample, case.rules()), merge.covers(sample)) {
            (Covered::Yes, _) => "covers the sample",
            (Covered::No, _) => "does not cover the sample",
            (Covered::Maybe, true) => "may cover the sample, as the driver chooses; suppose that it does",
            (Covered::Maybe, false) => {
                "may cover the sample, as the driver chooses; suppose that it does not"
            }
        };
        self.heading(label, decision);
        coverage(&fragment, spot.sample, case.rules())
            .iter()
            .for_each(|reason| self.step("coverage", reason));
        if case.draws[draw].rect != case.area() || case.draws[draw].scissor {
            self.step("rectangle", setting::rectangle(case, draw));
        }
        self.setting(draw);
        if !merge.covers(sample) || !self.test_depth(&merge, held_depth) {
            return;
        }
        let result = scalar::merged(&merge, sample, self.held);
        let word = result.0[spot.channel];
        if merge.alpha_to_one {
            self.step("alpha-to-one", "source alpha becomes 1");
        }
        if spot.slot == DEPTH_SLOT {
            self.step("stored", stored(self.encoding, word));
        } else if state.write_enables >> spot.slot & 1 == 0 {
            self.step("write enable", format_args!("is off, so the target keeps {}", self.held_now()));
        } else if !merge.state.writes(spot.channel) {
            let (mask, channel) = (merge.state.write_mask, CHANNELS[spot.channel]);
            self.step(
                "write mask",
                format_args!("{mask:#06b} lacks {channel}, which keeps {}", self.held_now()),
            );
        } else if merge.format.scalar() != Scalar::Float {
            self.integer(&merge, sample, word);
        } else if merge.state.blend_enable {
            let value = self.blend(&merge, sample);
            self.store(merge.format, value, word);
        } else {
            self.unblended(&merge, sample, state.logic_op_enable, word);
        }
        let effective = TargetState { blend_enable: merge.state.blend_enable, ..fragment.state };
        if merge.state.writes(spot.channel) && effective.lacks_input(spot.channel, fragment.components) {
            self.step("note", "that reads a component which the shader does not output, and so is undefined");
        }
        for channel in (0..4).filter(|&channel| merge.state.writes(channel)) {
            self.held.0[channel] = result.0[channel];
        }
    }

    /// Shows the depth test, if there is one, and says whether the sample passes.
    fn test_depth(&mut self, merge: &Merge, held: Texel) -> bool {
        let encoding = self.case.depth.as_ref().and_then(|target| target.format.encodings()[0]);
        let Some((depth, encoding)) = merge.depth.zip(encoding) else { return true };
        let outcome = if depth.passes(held) { "passes" } else { "fails" };
        let [own, other] = [depth.word, held.0[0]].map(|word| stored(encoding, word));
        self.step("depth test", format_args!("{}: {own} against {other} {outcome}", depth.test));
        depth.passes(held)
    }

    /// A float output that is stored as it is, or that goes on to a logic op.
    fn unblended(&mut self, merge: &Merge, sample: Sample, has_logic_op: bool, result: u32) {
        let channel = self.spot.channel;
        let colour = merge.source_colour(sample).floats();
        let reason = match (has_logic_op, merge.logic_op) {
            (false, _) => "blending is off",
            (true, Some(_)) => "a logic op turns blending off",
            (true, None) => "a logic op turns blending off, and does not apply to this format",
        };
        self.step(
            input_name(Operand::Source, channel),
            format_args!("{}; {reason}", number(colour[channel])),
        );
        let source = scalar::store(merge.format, colour).0[channel];
        self.store(merge.format, colour[channel], source);
        self.logic(merge, source, result);
    }

    fn logic(&mut self, merge: &Merge, source: u32, result: u32) {
        let Some(op) = merge.logic_op else { return };
        let digits = 2 + self.encoding.bits() as usize;
        let [source, dest, result] =
            [source, self.held.0[self.spot.channel], result].map(|word| self.encoding.pack(word));
        self.step("LogicOp", format_args!("source {source:#0digits$b}"));
        self.step("", format_args!("dest   {dest:#0digits$b}"));
        self.step("", format_args!("result {result:#0digits$b}, by {op}"));
    }

    fn integer(&mut self, merge: &Merge, sample: Sample, result: u32) {
        let (encoding, channel) = (self.encoding, self.spot.channel);
        let given = merge.colour(merge.source, sample).0[channel];
        let source = scalar::saturate(encoding, given);
        let limited = if source == given {
            String::new()
        } else {
            format!(", saturated to {}", stored(encoding, source))
        };
        self.step(input_name(Operand::Source, channel), stored(encoding, given) + &limited);
        self.logic(merge, source, result);
        self.step("stored", stored(encoding, result));
    }

    /// One value on its way into the blender.
    fn input(&self, merge: &Merge, sample: Sample, operands: &Operands, read: (Operand, usize)) -> String {
        let (operand, channel) = read;
        let value = operands[operand as usize][channel];
        let colour = match operand {
            Operand::Source => merge.source_colour(sample),
            Operand::SecondSource => merge.colour(merge.second_source, sample),
            Operand::Constant => merge.constant,
            Operand::Dest => {
                let (word, value) = (self.held.0[channel], number(value));
                return match merge.format.encodings()[channel] {
                    None => format!("{value}, since the format has no such channel"),
                    Some(Encoding::Float(_)) => value.to_string(),
                    Some(Encoding::Srgb) => format!("code {word}, decoded from sRGB to {value}"),
                    Some(encoding) => format!("{} = {value}", stored(encoding, word)),
                };
            }
        };
        let given = colour.floats()[channel];
        let change = if merge.encodes_source && operand == Operand::Source && channel != ALPHA {
            "encoded as sRGB, as feature level 9 does, to"
        } else if given.to_bits() != value.to_bits() {
            "clamped to"
        } else {
            return number(given).to_string();
        };
        format!("{}, {change} {}", number(given), number(value))
    }

    /// Shows the equation, and returns its result.
    fn blend(&mut self, merge: &Merge, sample: Sample) -> f32 {
        let channel = self.spot.channel;
        let (equation, operands) =
            (merge.state.equation(channel), scalar::operands(merge, sample, self.held));
        let mut inputs = reads(equation, channel).to_vec();
        inputs.sort();
        inputs.dedup();
        for (operand, index) in inputs {
            let denormal = operands[operand as usize][index].is_subnormal();
            let flushed = if denormal { "; a denormal, flushed to 0" } else { "" };
            self.step(
                input_name(operand, index),
                self.input(merge, sample, &operands, (operand, index)) + flushed,
            );
        }
        let weigh = |factor, channel| scalar::weigh(factor, channel, &operands);
        let result = scalar::blend_with(merge, &operands, weigh)[channel];
        let suffix = if channel == ALPHA { "Alpha" } else { "" };
        let [source, dest] =
            [Operand::Source, Operand::Dest].map(|operand| operands[operand as usize][channel]);
        let formula = if equation.op.uses_factors() {
            let sides = [("SrcBlend", equation.src, source), ("DestBlend", equation.dest, dest)];
            let mut terms = sides.map(|(field, factor, value)| {
                let weight = weigh(factor, channel);
                self.step(format_args!("{field}{suffix}"), weighed(factor, channel, weight));
                (format!("{} × {}", term(value), term(weight)), term(scalar::weighted(value, weight)))
            });
            if equation.op == BlendOp::RevSubtract {
                terms.reverse();
            }
            let ([(first, first_value), (second, second_value)], sign) =
                (terms, if equation.op == BlendOp::Add { '+' } else { '−' });
            format!("{first} {sign} {second} = {first_value} {sign} {second_value}")
        } else {
            format!("no factors apply; of {} and {}", number(source), number(dest))
        };
        self.step(
            format_args!("BlendOp{suffix}"),
            format_args!("{}: {formula} = {}", equation.op, number(result)),
        );
        if matches!(equation.op, BlendOp::Subtract | BlendOp::RevSubtract) {
            self.step("note", SUBTRACTION_NOTE);
        }
        result
    }

    /// The way from a result to the word that `format` keeps of it.
    fn store(&mut self, format: Format, value: f32, word: u32) {
        let kept = stored(self.encoding, word);
        let text = match scalar::clamp_range(format) {
            Some(range) => {
                let clamped = scalar::clamp(value, range);
                if clamped != value {
                    self.step("clamp", format_args!("{} becomes {}", number(value), number(clamped)));
                }
                if format.encodings()[self.spot.channel] == Some(Encoding::Srgb) {
                    format!("{} encoded as sRGB is {kept}", number(clamped))
                } else {
                    let highest = self.encoding.limits().1 as f32;
                    format!("{} × {highest} = {}, so {kept}", term(clamped), number(clamped * highest))
                }
            }
            None if word == value.to_bits() || value.is_nan() => kept,
            None if self.encoding == Encoding::Float(FloatWidth::F32) => {
                format!("{kept}, under the shared exponent")
            }
            None => format!("{kept}, toward zero in {} bits", self.encoding.bits()),
        };
        self.step("stored", text);
    }

    fn conclude(&mut self, observed: Option<f64>) {
        let allowed = self.oracle.allowed(self.spot);
        self.heading("expected", self.held_now());
        self.heading("allowed", format_args!("{allowed}, by {}'s rules", self.case.rules().table().api));
        let Some(observed) = observed else { return };
        let by_direct3d = self.oracle.by_direct3d().map(|oracle| oracle.allowed(self.spot));
        let verdict = match by_direct3d.filter(|strict| !strict.contains(observed)) {
            _ if !allowed.contains(observed) => "which is not allowed".into(),
            Some(strict) => format!("which is legal here, but Direct3D allows only {strict}"),
            None if self
                .case
                .states()
                .iter()
                .all(|state| !state.alpha_to_coverage && state.depth.test == DepthTest::Off) =>
            {
                "which is allowed".into()
            }
            None => "which this channel may hold by itself; all channels and targets must agree on coverage"
                .into(),
        };
        self.heading("observed", format_args!("{}, {verdict}", show_number(observed)));
    }
}

//! Checks pixels that your own renderer drew against what Direct3D allows.

use blendfuzz::{
    case::{Case, Colour, Draw, Image, Output, RuleSet, Spot, Target},
    desc::{BlendDesc, BlendOp, Equation, Factor, RenderTargetBlendDesc},
    format::{Format, Scalar, Texel},
    oracle::{self, Layers, Oracle},
    validate::{self, Violations},
};

fn main() -> Result<(), Violations> {
    // Describe what you drew: green with an alpha of 0.25, blended over one red pixel.
    let format = Format::R8G8B8A8Unorm;
    let over = Equation::new(Factor::SrcAlpha, Factor::InvSrcAlpha, BlendOp::Add);
    let blend = BlendDesc::shared(RenderTargetBlendDesc::blending(over, Equation::REPLACE));
    let green = Output::uniform(Scalar::Float, Colour::from_floats([0.0, 1.0, 0.0, 0.25]));
    let mut case = Case::sized(1, 1);
    case.targets.push(Some(Target::filled(format, Texel([255, 0, 0, 255]))));
    case.draws.push(Draw::new(blend, vec![Some(green)], case.area()));

    // Choose whose rules apply. This fails if the state is illegal or they leave its result undefined.
    let case = validate::admit(case, RuleSet::Direct3d)?;
    // Which draws cover each pixel. It is worked out once, for any number of images.
    let layers = Layers::of(&case);

    // Judge the bytes that you read back from the render target.
    let judge = |bytes: &[u8]| {
        let image = Image { targets: vec![format.unpack(bytes).collect()] };
        oracle::judge(&case, &layers, &image)
    };

    // Red is exactly 191.25, and Direct3D allows the code on either side.
    assert!(judge(&[191, 64, 0, 64]).wrong.is_empty());
    assert!(judge(&[192, 64, 0, 64]).wrong.is_empty());

    // This renderer forgot to multiply the source by its alpha.
    let wrong = judge(&[191, 255, 0, 64]).wrong;
    assert_eq!(wrong, [Spot { slot: 0, pixel: 0, sample: 0, channel: 1 }]);
    let allowed = Oracle::new(&case, &layers).allowed(wrong[0]);
    println!("{} should be {allowed}", wrong[0].describe(&case));
    Ok(())
}

//! Asks whether Direct3D 12 accepts a blend descriptor, and if not, why.

use blendfuzz::{
    case::Api,
    desc::{BlendDesc, BlendOp, Equation, Factor, RenderTargetBlendDesc},
    validate::{self, Verdict},
};

fn main() {
    // Multiply the target by the source, with one equation for both colour and alpha.
    let multiply = Equation::new(Factor::Zero, Factor::SrcColor, BlendOp::Add);
    let mut desc = BlendDesc::shared(RenderTargetBlendDesc::blending(multiply, multiply));

    // Direct3D refuses that: the alpha equation may not use a colour factor. `None` is for any feature level.
    let violations = validate::descriptor(Some(&desc), Api::D3d12, None);
    println!("{violations}");
    assert_eq!(violations.verdict(), Verdict::Invalid);
    assert_eq!(violations.0[0].field, "RenderTarget[0].DestBlendAlpha");

    // The fields have the names that they have in Direct3D's headers.
    desc.RenderTarget[0].DestBlendAlpha = Factor::SrcAlpha.into();
    assert_eq!(validate::descriptor(Some(&desc), Api::D3d12, None).verdict(), Verdict::Valid);
}

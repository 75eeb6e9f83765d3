//! The kernel beside pixman, and the kernel on the shape of a sweep. Needs `libpixman-1`.
//!
//! Both sides draw the same 256 × 256 premultiplied `f32` source over the same destination, in
//! place, on one thread. The destination is restored before each round, outside the timing, and the
//! two results are checked against each other. The sides take turns, and each keeps its best time.
//!
//! The kernel has no code for OVER in particular. It also holds R10G10B10A2 in 16 bytes a pixel
//! where pixman holds 4, so a second figure adds unpacking and packing.
#![allow(unsafe_code)]

use blendfuzz::{
    case::{Case, Colour, Draw, Image, Output, Rect, RuleSet, Start, Target},
    desc::{BlendDesc, BlendOp, Enumeration, Equation, Factor, RenderTargetBlendDesc},
    format::{Format, Scalar, Texel},
    kernel,
    validate::{self, ValidCase},
};
use fastrand::Rng;
use std::{
    ffi::{c_int, c_void},
    hint::black_box,
    ptr::null_mut,
    time::Instant,
};

const SIDE: u32 = 256;
const PIXELS: usize = (SIDE * SIDE) as usize;
const ROUNDS: usize = 1000;

const PIXMAN_OP_OVER: c_int = 3;
const PIXMAN_RGBA_FLOAT: u32 = 0x10cb_4444;
const PIXMAN_A2R10G10B10: u32 = 0x2002_2aaa;

#[link(name = "pixman-1")]
unsafe extern "C" {
    fn pixman_image_create_bits(
        format: u32,
        width: c_int,
        height: c_int,
        bits: *mut u32,
        stride: c_int,
    ) -> *mut c_void;
    fn pixman_image_composite32(
        op: c_int,
        source: *mut c_void,
        mask: *mut c_void,
        dest: *mut c_void,
        source_x: i32,
        source_y: i32,
        mask_x: i32,
        mask_y: i32,
        dest_x: i32,
        dest_y: i32,
        width: i32,
        height: i32,
    );
    fn pixman_image_unref(image: *mut c_void) -> c_int;
}

/// The seconds that pixman takes to draw `source` over `dest`.
fn time_pixman(source: &mut [u32], dest: &mut [u32], dest_format: u32) -> f64 {
    let side = SIDE as c_int;
    let image = |format: u32, words: &mut [u32]| {
        assert_eq!(words.len(), PIXELS * if format == PIXMAN_RGBA_FLOAT { 4 } else { 1 });
        let stride = (size_of_val(words) / SIDE as usize) as c_int;
        // SAFETY: `words` has just been checked to be a whole image, and outlives it.
        let image = unsafe { pixman_image_create_bits(format, side, side, words.as_mut_ptr(), stride) };
        assert!(!image.is_null(), "pixman does not know format {format:#x}");
        image
    };
    let (source, dest) = (image(PIXMAN_RGBA_FLOAT, source), image(dest_format, dest));
    // SAFETY: both images are live and this large, and the mask is optional.
    let seconds = time(|| unsafe {
        pixman_image_composite32(PIXMAN_OP_OVER, source, null_mut(), dest, 0, 0, 0, 0, 0, 0, side, side);
    });
    for image in [source, dest] {
        // SAFETY: this gives up the only reference.
        unsafe { pixman_image_unref(image) };
    }
    seconds
}

fn time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn premultiplied(rng: &mut Rng) -> [f32; 4] {
    let alpha = rng.f32();
    [rng.f32() * alpha, rng.f32() * alpha, rng.f32() * alpha, alpha]
}

fn output(rng: &mut Rng, count: usize) -> Option<Output> {
    let colours = (0..count).map(|_| Colour::from_floats(premultiplied(rng))).collect();
    Some(Output { scalar: Scalar::Float, components: 4, colours })
}

fn case(rng: &mut Rng, format: Format, target_count: usize, draws: Vec<Draw>) -> ValidCase {
    let dest = (0..PIXELS).map(|_| format.nearest(premultiplied(rng).map(f64::from))).collect();
    let targets = vec![Some(Target { format, start: Start::Upload, dest }); target_count];
    validate::admit(Case { targets, draws, ..Case::sized(SIDE, SIDE) }, RuleSet::Direct3d)
        .expect("a valid case")
}

/// Texels as pixman lays them out. `a2r10g10b10` has blue lowest, where DXGI has red.
fn for_pixman(format: Format, texels: &[Texel]) -> Vec<u32> {
    match format {
        Format::R10G10B10A2Unorm => {
            texels.iter().map(|&Texel([r, g, b, a])| a << 30 | r << 20 | g << 10 | b).collect()
        }
        _ => bytemuck::cast_slice(texels).to_vec(),
    }
}

/// pixman truncates to codes where Direct3D rounds, so they may differ by one.
fn assert_alike(format: Format, ours: &[u32], theirs: &[u32]) {
    let alike = |(&a, &b): (&u32, &u32)| match format {
        Format::R10G10B10A2Unorm => {
            [0, 10, 20, 30].iter().all(|at| (a >> at & 1023).abs_diff(b >> at & 1023) <= 1)
        }
        _ => (f32::from_bits(a) - f32::from_bits(b)).abs() < 1e-6,
    };
    assert!(ours.iter().zip(theirs).all(alike), "the kernel and pixman drew different pictures");
}

fn beside_pixman(rng: &mut Rng, format: Format, pixman_format: u32) {
    let over = Equation::new(Factor::One, Factor::InvSrcAlpha, BlendOp::Add);
    let blend = BlendDesc::shared(RenderTargetBlendDesc::blending(over, over));
    let draw = Draw::new(blend, vec![output(rng, PIXELS)], Rect::sized(SIDE, SIDE));
    let mut source: Vec<u32> = bytemuck::cast_slice(&draw.output(0).expect("an output").colours).to_vec();
    let case = case(rng, format, 1, vec![draw]);

    let start = Image::start_of(&case);
    let pixman_start = for_pixman(format, &start.targets[0]);
    let mut packed_start = Vec::new();
    format.pack(&start.targets[0], &mut packed_start);
    let (mut image, mut pixman_dest, mut packed) = (start.clone(), pixman_start.clone(), Vec::new());
    let [mut ours, mut with_packing, mut theirs, mut bare] = [f64::INFINITY; 4];
    for _ in 0..ROUNDS {
        bare = bare.min(time(|| {
            let words: &mut [u32] = bytemuck::cast_slice_mut(&mut image.targets[0]);
            black_box(words).iter_mut().zip(&source).for_each(|(dest, source)| *dest ^= source);
        }));
        with_packing = with_packing.min(time(|| {
            image.targets[0].clear();
            image.targets[0].extend(format.unpack(&packed_start));
            kernel::draw_onto(&case, &mut image);
            packed.clear();
            format.pack(&image.targets[0], black_box(&mut packed));
        }));
        image.targets[0].copy_from_slice(&start.targets[0]);
        ours = ours.min(time(|| kernel::draw_onto(&case, black_box(&mut image))));
        pixman_dest.copy_from_slice(&pixman_start);
        theirs = theirs.min(time_pixman(&mut source, &mut pixman_dest, pixman_format));
    }
    assert_alike(format, &for_pixman(format, &image.targets[0]), &pixman_dest);
    println!("{format}");
    for (name, seconds) in [
        ("pixman", theirs),
        ("kernel", ours),
        ("kernel, unpacking and packing", with_packing),
        ("one XOR for each word", bare),
    ] {
        println!(
            "  {name:<30} {:>6.0} Mpixel/s {:>6.1} × pixman",
            PIXELS as f64 / seconds / 1e6,
            theirs / seconds
        );
    }
}

fn random_entry(rng: &mut Rng) -> RenderTargetBlendDesc {
    let mut equation = |for_alpha: bool| {
        let fits = |f: &&Factor| !f.is_dual_source() && (!for_alpha || f.is_legal_for_alpha());
        let factors: Vec<_> = Factor::ALL.iter().filter(fits).collect();
        let [src, dest] = [(); 2].map(|()| *factors[rng.usize(..factors.len())]);
        Equation::new(src, dest, BlendOp::ALL[rng.usize(..BlendOp::ALL.len())])
    };
    RenderTargetBlendDesc::blending(equation(false), equation(true))
}

/// 4,096 draws of 16 pixels, with a different state for each draw and target.
fn sweep_shaped(rng: &mut Rng, format: Format, target_count: usize) {
    let draw = |index: u32| {
        let blend = BlendDesc {
            IndependentBlendEnable: true.into(),
            RenderTarget: std::array::from_fn(|_| random_entry(rng)),
            ..BlendDesc::default()
        };
        let outputs = (0..target_count).map(|_| output(rng, 16)).collect();
        Draw::new(blend, outputs, Rect { x: index % 16 * 16, y: index / 16, width: 16, height: 1 })
    };
    let draws = (0..4096).map(draw).collect();
    let case = case(rng, format, target_count, draws);
    let round = |_| {
        let mut image = Image::start_of(&case);
        time(|| kernel::draw_onto(&case, black_box(&mut image)))
    };
    let best = (0..ROUNDS / 30).map(round).fold(f64::INFINITY, f64::min);
    println!("  {format:<22} × {target_count} {:>6.0} ns", best / (4096 * target_count) as f64 * 1e9);
}

fn main() {
    let rng = &mut Rng::with_seed(1);
    println!("Premultiplied OVER, {SIDE} × {SIDE}, best of {ROUNDS}, {:?}", kernel::levels()[0]);
    beside_pixman(rng, Format::R32G32B32A32Float, PIXMAN_RGBA_FLOAT);
    beside_pixman(rng, Format::R10G10B10A2Unorm, PIXMAN_A2R10G10B10);
    println!("One state on 16 pixels, by format and number of targets");
    for format in
        [Format::R8G8B8A8Unorm, Format::R8G8B8A8UnormSrgb, Format::R11G11B10Float, Format::R32G32B32A32Float]
    {
        for target_count in [1, 8] {
            sweep_shaped(rng, format, target_count);
        }
    }
}

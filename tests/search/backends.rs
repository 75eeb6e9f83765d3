//! What every backend must do, whether it is in the registry or a library user's own.

use blendfuzz::{
    backend::{
        Backend, DeviceIdentity, DrawError, OpenOptions, Selector,
        cpu::Cpu,
        planted::{self, Planted},
        registry,
    },
    bug::Drawn,
    campaign::{self, Options},
    case::{Image, RuleSet, json},
    generate::Plan,
    lower::{Capabilities, Unsupported},
    report::{Baseline, Folder, Merged, Status},
    validate::{self, ValidCase},
};

/// States that every driver gets right.
const EVERYDAY_CASES: [&str; 4] = [
    include_str!("../../corpus/cases/opaque.json"),
    include_str!("../../corpus/cases/alpha-blend.json"),
    include_str!("../../corpus/cases/multiply.json"),
    include_str!("../../corpus/cases/srgb-alpha-blend.json"),
];
const GENERATED_CASES: u64 = 24;

fn check_conformance(open: impl Fn() -> Box<dyn Backend>) {
    let mut device = open();
    let identity = &device.identity().clone();
    let name = identity.selector();
    assert!(name.to_string().parse::<Selector>().unwrap().chooses(identity), "{name}");
    assert_eq!(&json::from_value::<DeviceIdentity>(serde_json::json!(identity)).unwrap(), identity);

    let everyday = EVERYDAY_CASES.map(|text| {
        validate::admit(json::from_value(json::parse(text).unwrap()).unwrap(), identity.rules).unwrap()
    });
    let draw_everyday = |device: &dyn Backend| everyday.each_ref().map(|case| device.draw(case).unwrap());
    let first = draw_everyday(&*device);
    for (case, image) in everyday.iter().zip(&first) {
        let judgement = Drawn::judged(case.clone(), image.clone()).judgement;
        assert!(judgement.wrong.is_empty() && !judgement.is_inconclusive(), "{name}: {judgement:?}");
    }

    // These may meet a driver's bugs, so their pixels are not judged, and a draw may fail.
    let generated = (0..GENERATED_CASES).filter_map(|position| Plan::run(1).case(position));
    let mut drawn = 0;
    for case in generated.filter_map(|case| validate::admit(case, identity.rules).ok()) {
        match (device.supports(&case), device.draw(&case)) {
            (Ok(()), Ok(image)) if image.fits(&case) => drawn += 1,
            (Ok(()), Err(DrawError::Failed(_))) => device = open(),
            (Err(foreseen), Err(DrawError::Unsupported(reason))) => assert_eq!(foreseen, reason, "{name}"),
            other => panic!("{name}: `supports` and `draw` gave {other:?}"),
        }
    }
    assert!(drawn >= GENERATED_CASES / 6, "{name} drew only {drawn} cases");

    std::thread::scope(|scope| {
        for thread in [(); 2].map(|()| scope.spawn(|| draw_everyday(&*device))) {
            assert!(thread.join().unwrap() == first, "{name} draws otherwise later, or on two threads");
        }
    });
}

#[test]
fn every_registered_backend_conforms() {
    for &backend in registry::ALL {
        assert!(std::ptr::eq(registry::find(backend.name).unwrap(), backend), "{} twice", backend.name);
        if !backend.is_built() {
            assert!(backend.devices().unwrap_err().0.contains("cargo feature"));
            continue;
        }
        let devices = match backend.devices() {
            // Debian 12 packages no Direct3D 11 library.
            Err(absent) if backend.name == "d3d11" && !cfg!(windows) => {
                assert!(absent.0.contains("install native DXVK"), "{absent:?}");
                continue;
            }
            listed => listed.unwrap(),
        };
        assert!(backend.open(devices.len(), OpenOptions::default()).is_err(), "{}", backend.name);
        let software = Vec::from_iter(devices.iter().enumerate().filter(|(_, device)| device.software));
        assert!(!software.is_empty(), "install a software driver for {}", backend.name);
        for (index, identity) in software {
            let open = || backend.open(index, OpenOptions::default()).unwrap();
            assert_eq!((open().identity(), identity.backend.as_str()), (identity, backend.name));
            assert!(backend.apis.iter().any(|(api, _)| *api == identity.api), "{identity:?}");
            check_conformance(open);
        }
    }
}

/// A library user's blender.
struct Homemade {
    identity: DeviceIdentity,
    blender: Box<dyn Backend>,
}

fn homemade(blender: impl Backend + 'static) -> Box<dyn Backend> {
    let identity = DeviceIdentity::new("My Rasterizer", "tile blender", RuleSet::Direct3d);
    Box::new(Homemade { identity, blender: Box::new(blender) })
}

impl Backend for Homemade {
    fn identity(&self) -> &DeviceIdentity {
        &self.identity
    }

    fn capabilities(&self) -> &Capabilities {
        self.blender.capabilities()
    }

    fn supports(&self, _: &ValidCase) -> Result<(), Unsupported> {
        Ok(())
    }

    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError> {
        self.blender.draw(case)
    }
}

#[test]
fn a_library_users_backend_is_searched_and_gated_under_its_own_name() {
    check_conformance(|| homemade(Cpu::new()));
    let scratch = tempfile::tempdir().unwrap();
    let search = |name: &str, device, baseline: &Baseline| {
        let mut options = Options::new(Plan::run(1).with_cases(400));
        options.baseline = baseline.clone();
        let folder = Folder::create(&scratch.path().join(name)).unwrap();
        campaign::run_in_process(&options, device, &folder, &|_| {}).status()
    };
    let faulty = || homemade(Planted::new(vec![planted::by_name("DestBlend-INV_SRC_ALPHA-as-ONE").unwrap()]));
    let mut baseline = Baseline::default();
    assert_eq!(search("sound", homemade(Cpu::new()), &baseline), Status::Clean);
    assert_eq!(search("faulty", faulty(), &baseline), Status::Failed);

    baseline.accept(&Merged::read(&[scratch.path().join("faulty")]).unwrap());
    let entries = Vec::from_iter(
        baseline
            .entries
            .iter()
            .map(|entry| (entry.device.to_string(), entry.title.split(':').next().unwrap())),
    );
    assert_eq!(
        entries,
        [("my-rasterizer:0000:0000:tile-blender".into(), "DestBlend INV_SRC_ALPHA acts as ONE")]
    );
    assert_eq!(search("accepted", faulty(), &baseline), Status::Clean);
}

use crate::{
    baseline::{FAULT, accepting},
    support::Sandbox,
};

const GTEST: &str = "gtest --device cpu --tests 2 --out out";

/// The lines that deqp-runner would act on.
fn verdicts(sandbox: &Sandbox, code: i32, arguments: &str) -> Vec<String> {
    let stdout = sandbox.expect(code, arguments).stdout;
    stdout.lines().filter(|line| line.contains('[')).map(String::from).collect()
}

#[test]
fn tests_are_listed_and_run_by_name_and_their_findings_are_saved() {
    let sandbox = Sandbox::planting(FAULT);
    let list = sandbox.expect(0, &format!("{GTEST} --gtest_list_tests")).stdout;
    assert_eq!(list, "blendfuzz.\n  corpus\n  seed_1\n  seed_2\n");
    assert_eq!(
        verdicts(&sandbox, 1, &format!("{GTEST} --gtest_filter=blendfuzz.seed_2")),
        ["[ RUN      ] blendfuzz.seed_2", "[  FAILED  ] blendfuzz.seed_2"]
    );
    sandbox.expect(1, &format!("replay {}", sandbox.files("out/seed_2-001/findings")[0]));
    sandbox.expect(2, &format!("{GTEST} --gtest_filter=blendfuzz.seeed_2"));
}

#[test]
fn a_baseline_is_honoured_and_one_test_fails_for_a_fixed_entry() {
    let mut sandbox = accepting(FAULT);
    let arguments = format!("{GTEST} --baseline known.toml --gtest_filter=blendfuzz.seed_2:blendfuzz.corpus");
    assert_eq!(verdicts(&sandbox, 0, &arguments)[3], "[       OK ] blendfuzz.corpus");
    sandbox.planted.clear();
    let lines = verdicts(&sandbox, 1, &arguments);
    assert_eq!([&lines[1], &lines[3]], ["[       OK ] blendfuzz.seed_2", "[  FAILED  ] blendfuzz.corpus"]);
}

#[test]
fn no_device_gives_no_list_and_no_verdict() {
    let sandbox = Sandbox::planting("");
    assert_eq!(sandbox.expect(3, "gtest --device cpu:absent --gtest_list_tests").stdout, "");
    assert_eq!(
        verdicts(&sandbox, 3, "gtest --device cpu:absent --gtest_filter=blendfuzz.seed_1"),
        ["[ RUN      ] blendfuzz.seed_1"]
    );
}

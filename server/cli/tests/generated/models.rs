//! Each model gives what glibc gives. The real function runs beside it, and `--verify` compares every value.

use std::fs;

use crate::{check, seeds};

const PROGRAM: &str = include_str!("models.c");
const ALPHABETS: [&[u8]; 4] = [b"ab,: \0", b"0123456789-+ x\n", b"aAbB1 \t\n\0\xe9", b"0179fxX.e- ,"];

#[test]
fn the_models_agree_with_glibc() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("models.c"), PROGRAM).unwrap();
    fs::create_dir(folder.path().join("seeds")).unwrap();
    let cases = PROGRAM.matches("\n    CASE").count() as u8;
    let inputs: Vec<(u64, u8)> =
        seeds(0..12).flat_map(|seed| (0..cases).map(move |case| (seed, case))).collect();
    for &(seed, case) in &inputs {
        let mut rng = fastrand::Rng::with_seed(seed << 8 | u64::from(case));
        let alphabet = ALPHABETS[seed as usize % ALPHABETS.len()];
        let mut input = vec![case, rng.u8(..)];
        input.extend((0..rng.usize(16..40)).map(|_| *rng.choice(alphabet).unwrap()));
        fs::write(folder.path().join(format!("seeds/{seed}-{case}")), input).unwrap();
    }
    let paths = (2 * inputs.len()).to_string();
    let limits =
        ["--max-paths", &paths, "--timeout", "600", "--query-timeout", "0.1", "--search", "priority"];
    let report = check(folder.path(), &[&limits[..], &["--verify", "--seed-input", "seeds"]].concat());
    let stats = &report["stats"];
    assert_eq!(report["findings"], serde_json::json!([]));
    assert_eq!([&stats["mismatches"], &stats["divergences"]], [0, 0], "{}", report["gaps"]);
    assert!(stats["paths"].as_u64().unwrap() > inputs.len() as u64);
}

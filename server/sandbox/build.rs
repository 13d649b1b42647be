//! Compiles the launcher along with Breachpoint, so that no compiler that a project names has a hand in it.

fn main() {
    println!("cargo::rerun-if-changed=launcher");
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let mut compile = cc::Build::new().opt_level(1).debug(false).get_compiler().to_command();
    compile.args(["-std=gnu11", "-s", "launcher/main.c", "-o"]).arg(out.join("launcher"));
    assert!(compile.status().expect("the C compiler runs").success(), "the launcher does not compile");
}

//! Links the binary statically on Linux with glibc, where loading shared libraries is a third of a hook's time.
//!
//! `-C target-feature=+crt-static` cannot do this: without `--target` it breaks procedural macros, and
//! `cargo install --git` ignores a repository's Cargo configuration. Where the static libraries are not
//! installed, or `RALPH_DYNAMIC` is set, the binary is linked as usual.

use std::path::Path;
use std::process::Command;

#[expect(
    clippy::disallowed_methods,
    reason = "Cargo speaks to a build script through the environment"
)]
fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

fn linker_has(file: &str) -> bool {
    let output = Command::new("cc")
        .arg(format!("-print-file-name={file}"))
        .output();
    output
        .is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_absolute())
}

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-env-changed=RALPH_DYNAMIC");
    let target = variable("TARGET");
    let usual = target == variable("HOST") && target.ends_with("-linux-gnu");
    let customised = ["RALPH_DYNAMIC", "CARGO_ENCODED_RUSTFLAGS", "RUSTC_LINKER"]
        .map(variable)
        .concat();
    if !usual
        || !customised.is_empty()
        || !["libc.a", "libm.a", "libgcc_eh.a", "crtbeginT.o"]
            .into_iter()
            .all(linker_has)
    {
        return Ok(());
    }
    // rustc asks for the shared libraries by name, so linker scripts of those names lead to the static ones.
    let scripts = variable("OUT_DIR");
    for library in ["c", "m", "dl", "rt", "util", "pthread", "gcc_s"] {
        let own = if library == "gcc_s" {
            "gcc_eh"
        } else {
            library
        };
        let script = format!("GROUP(-l:lib{own}.a -l:libc.a -l:libgcc_eh.a -l:libgcc.a)");
        std::fs::write(format!("{scripts}/lib{library}.so"), script)?;
    }
    println!("cargo::rustc-link-arg-bins=-L{scripts}");
    // Relocating a position-independent binary is a further sixth of that time.
    println!("cargo::rustc-link-arg-bins=-static");
    println!("cargo::rustc-link-arg-bins=-no-pie");
    Ok(())
}

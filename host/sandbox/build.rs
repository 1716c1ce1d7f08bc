//! Compiles the built-ins to machine code, so that no start of the program has to.

#[path = "src/code_settings.rs"]
mod code_settings;

use std::path::{Path, PathBuf};
use std::{env, fs};

use wasmtime::Engine;

const BUILT_INS: [&str; 6] = [
    "config-bounds",
    "durability",
    "name-template",
    "required-labels",
    "standard",
    "strimzi-converter",
];

fn main() -> wasmtime::Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // A named target also keeps out the instructions that only this machine's processor may have.
    let target = env::var("TARGET")?;
    let engine = code_settings::config()
        .target(&target)
        .and_then(|config| Engine::new(config));
    if let Err(error) = &engine {
        println!("cargo::warning=on {target}, the built-ins compile on first use: {error:#}");
    }
    for name in BUILT_INS {
        let component = Path::new("../../guest-modules/built").join(format!("{name}.wasm"));
        println!("cargo::rerun-if-changed={}", component.display());
        let code = match &engine {
            Ok(engine) => engine.precompile_component(&fs::read(component)?)?,
            Err(_) => Vec::new(),
        };
        fs::write(out.join(format!("{name}.cwasm")), code)?;
    }
    Ok(())
}

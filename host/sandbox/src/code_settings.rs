//! The settings that shape machine code. The build script shares this file, because an engine
//! loads only code that was made with its own settings.

use wasmtime::Config;

pub(crate) fn config() -> Config {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        .epoch_interruption(true)
        // The same bytes must give the same verdict on every processor.
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true);
    config
}

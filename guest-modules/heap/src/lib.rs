//! The built-ins' allocator. Unlike the older copy in Rust's standard library, it starts with the
//! heap that the linker left. A small call then never grows its memory, which costs system calls.

#[cfg(target_arch = "wasm32")]
#[global_allocator]
static HEAP: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

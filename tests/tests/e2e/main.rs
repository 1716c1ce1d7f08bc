//! The real binary against real servers. It is one test program, so that its tests share them.

mod common;
mod convert;
mod harness;
mod keeping;
mod manual;
mod running;
mod tenancy;
mod watching;

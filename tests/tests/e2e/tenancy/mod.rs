//! Tenants cannot reach each other, and stay within what their policies allow.

mod admitted;
mod existing;
mod limits;
mod outsized;
mod quotas;
pub mod reported;
mod territories;

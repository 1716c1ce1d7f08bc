//! Tenants cannot reach each other, and stay within what their policies allow.

mod limits;
mod quotas;
mod territories;

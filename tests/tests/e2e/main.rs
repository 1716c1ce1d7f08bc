//! The real binary against real servers. It is one test program, so that its tests share them.

mod brokers;
mod check;
mod command_line;
mod common;
mod convert;
mod demo;
mod election;
mod faults;
mod harness;
mod https;
mod inspect;
mod install;
mod ipv6;
mod kafka_client;
mod keeping;
mod load;
mod logins;
mod manual;
mod modules;
mod requests;
mod running;
mod strimzi;
mod tenancy;
mod trash;
mod users;
mod watching;

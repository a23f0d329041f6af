//! Runs on other machines.

mod conformance;
mod locality;
mod nats;
mod remote;

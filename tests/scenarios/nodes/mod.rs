//! Runs on other machines.

mod commits;
mod conformance;
mod locality;
mod nats;
mod remote;

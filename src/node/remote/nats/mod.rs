//! Carries scripts to workers that have dialled out to a NATS server. Subjects begin with
//! `autopilot.FLEET`.
//!
//! | Subject | Carries |
//! |---|---|
//! | `hello` | Word that a worker has come or gone |
//! | `roll` | The daemon's request that all workers announce themselves |
//! | `queue.WORKER` | A ticket for a run, kept by JetStream until the worker takes it |
//! | `ask.TICKET` | The worker's request to start that run, which the daemon accepts only once |
//! | `call.WORKER` | A script, in pieces. Its output comes back in pieces too |
//!
//! A ticket holds no task text and starts nothing by itself, so it is harmless however often it is
//! delivered.

mod auth;
mod bus;
mod call;
mod discovery;
mod worker;

pub use bus::Bus;
pub use call::Call;
pub use worker::{WorkerOptions, serve};

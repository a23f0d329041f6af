//! Runs the real scripts through their protocol, with real git in scratch repositories.

mod caches;
mod commit_check;
mod confinement;
mod merge_check;
mod names;
mod reading;
mod run;
mod sandbox;
mod setup;
mod submodules;

//! The operations that set a workspace up and check that it works.

mod agent_shells;
mod channels;
mod checkup;
mod confinement;
mod console_token;
mod doctor;
mod eval;
mod eval_history;
mod git_version;
mod init;
mod read_code;
mod smoke_run;
mod steps;
mod suggested_config;
mod toolchains;
mod trial_checks;
mod trial_requests;
mod trials;
mod usual_files;

pub use self::{
    channels::test_channels,
    checkup::{CheckStatus, Checkup},
    console_token::{
        SignIn, announce_console, console_token, heartbeat, is_console_token, sign_in,
    },
    doctor::{DoctorOptions, doctor},
    eval::{Miss, Score, eval_choices, eval_folder},
    eval_history::{HistoryScore, eval_history},
    init::{Initialised, init},
    trials::start_requested_trials,
};

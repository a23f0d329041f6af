//! The operations that set a workspace up and check that it works.

pub mod console_token;
pub mod doctor;
pub mod eval;
pub mod init;
mod smoke_run;
mod suggested_config;

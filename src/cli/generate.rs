//! `generate`: what shells, `man` and editors need, made from the code.

use clap::{CommandFactory, Subcommand};

use super::{args::Args, output::Out};
use crate::{
    config,
    pass::{Error, Result},
};

#[derive(Clone, Copy, Debug, Subcommand)]
pub enum Generated {
    /// A completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// The manual page, in roff
    Man,
    /// A JSON Schema of the config, for editors
    Schema,
}

pub fn generate(what: Generated, out: &mut Out) -> Result<()> {
    let mut text = Vec::new();
    match what {
        Generated::Completions { shell } => {
            clap_complete::generate(shell, &mut Args::command(), "autopilot", &mut text)
        }
        Generated::Man => {
            clap_mangen::Man::new(Args::command()).render(&mut text).map_err(Error::io("the manual page"))?
        }
        Generated::Schema => text = format!("{:#}\n", config::schema().to_value()).into_bytes(),
    }
    write!(out, "{}", String::from_utf8_lossy(&text));
    Ok(())
}

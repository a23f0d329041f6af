//! `generate`: what shells, `man` and editors need, made from the code.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::{
    args::{Args, Generated},
    output::Out,
};
use crate::{
    config,
    session::{Error, Result},
};

pub fn generate(what: Generated, out: &mut Out) -> Result<()> {
    let mut text = Vec::new();
    match what {
        Generated::Completions { shell } => {
            clap_complete::generate(shell, &mut Args::command(), "autopilot", &mut text)
        }
        Generated::Man => manual(&mut text).map_err(Error::io("the manual page"))?,
        Generated::Schema => text = format!("{:#}\n", config::schema().to_value()).into_bytes(),
    }
    write!(out, "{}", String::from_utf8_lossy(&text));
    Ok(())
}

/// One page with every command, since no page of its own is installed for any.
fn manual(page: &mut Vec<u8>) -> io::Result<()> {
    let man = Man::new(Args::command());
    for section in [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_options_section,
    ] {
        section(&man, page)?;
    }
    writeln!(page, ".SH COMMANDS")?;
    Args::command()
        .get_subcommands()
        .try_for_each(|command| describe(command, "autopilot", page))
}

fn describe(command: &Command, parent: &str, page: &mut Vec<u8>) -> io::Result<()> {
    let name = format!("{parent} {}", command.get_name());
    let mut command = command
        .clone()
        .bin_name(&name)
        .disable_help_flag(true)
        .disable_help_subcommand(true);
    command.build();
    writeln!(page, ".SS {name}")?;
    for section in [
        Man::render_description_section,
        Man::render_synopsis_section,
        Man::render_options_section,
    ] {
        let mut text = Vec::new();
        section(&Man::new(command.clone()), &mut text)?;
        for line in String::from_utf8_lossy(&text)
            .lines()
            .filter(|line| !line.contains(".ds Aq"))
        {
            writeln!(
                page,
                "{}",
                if line.starts_with(".SH") { ".PP" } else { line }
            )?;
        }
    }
    command
        .get_subcommands()
        .try_for_each(|inner| describe(inner, &name, page))
}

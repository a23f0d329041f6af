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

/// Writes one page that describes every command, since commands get no pages of their own.
fn manual(page: &mut Vec<u8>) -> io::Result<()> {
    let man = Man::new(Args::command());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_options_section(page)?;
    writeln!(page, ".SH COMMANDS")?;
    for command in Args::command().get_subcommands() {
        describe(command, "autopilot", page)?;
    }
    Ok(())
}

/// Writes a subsection for the command, and one for each of its own subcommands.
fn describe(command: &Command, parent: &str, page: &mut Vec<u8>) -> io::Result<()> {
    let name = format!("{parent} {}", command.get_name());
    let mut command = command
        .clone()
        .bin_name(&name)
        .disable_help_flag(true)
        .disable_help_subcommand(true);
    command.build();
    let man = Man::new(command.clone());
    let mut sections = Vec::new();
    man.render_description_section(&mut sections)?;
    man.render_synopsis_section(&mut sections)?;
    man.render_options_section(&mut sections)?;

    writeln!(page, ".SS {name}")?;
    for line in String::from_utf8_lossy(&sections).lines() {
        // Each section repeats the page's definition of the apostrophe.
        if line.contains(".ds Aq") {
            continue;
        }
        // Inside a subsection, a section heading becomes a new paragraph.
        let line = if line.starts_with(".SH") { ".PP" } else { line };
        writeln!(page, "{line}")?;
    }
    for inner in command.get_subcommands() {
        describe(inner, &name, page)?;
    }
    Ok(())
}

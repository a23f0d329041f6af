//! Lists the commands in `--help` by their purpose, which clap does not do by itself.

use std::ffi::OsString;

use clap::{Command, CommandFactory, Parser, error::ErrorKind};

use super::args::Args;

const GROUPS: [(&str, &str); 6] = [
    ("Every day", "review inbox merge diff add decide status"),
    (
        "Settle one thing",
        "answer recover approve reject close keep trust",
    ),
    (
        "Run the work",
        "run scan pause resume dispatch cancel service",
    ),
    ("Look closer", "why logs runs timeline nodes console"),
    ("Set up", "init doctor connect notify flows eval generate"),
    ("For scripts and agents", "check claim report worker mcp"),
];

/// Parses the command line, or prints help or an error and exits. The groups are drawn only when
/// they are asked for, since every command would pay for that.
pub fn parse(arguments: &[OsString]) -> Args {
    let error = match Args::try_parse_from(arguments) {
        Ok(args) => return args,
        Err(error) => error,
    };
    if let ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =
        error.kind()
    {
        with_groups(Args::command()).get_matches_from(arguments);
    }
    error.exit()
}

fn with_groups(command: Command) -> Command {
    let heading = *command.get_styles().get_header();
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        let members = names
            .split(' ')
            .filter_map(|it| command.find_subcommand(it));
        let members = members
            .zip(0..)
            .map(|(it, at)| it.clone().display_order(at));
        let list = Command::new("group")
            .subcommands(members)
            .disable_help_subcommand(true)
            .help_template("{subcommands}")
            .render_help();
        template += &format!("\n{heading}{title}:{heading:#}\n{}", list.ansi());
    }
    template += &format!("\n{heading}Options:{heading:#}\n{{options}}");
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_in_one_group() {
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|it| it.1.split(' ')).collect();
        let command = Args::command();
        let mut all: Vec<_> = command.get_subcommands().map(Command::get_name).collect();
        grouped.sort_unstable();
        all.sort_unstable();
        assert_eq!(grouped, all);
    }
}

//! The command line. The doc comments in this file are the text of `--help`.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::{host::Host, input::Input};

/// Watches a Markdown task list, closes the dead tasks and dispatches the living ones.
#[derive(Debug, Parser)]
#[command(name = "autopilot", version)]
pub struct Args {
    /// The folder that holds the task list
    #[arg(short = 'C', value_name = "DIR", default_value = ".", global = true)]
    pub workspace: PathBuf,
    /// The config, from the workspace [default: config/autopilot.toml]
    #[arg(long, value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
    /// Run the command on the daemon's machine, over ssh
    #[arg(long, value_name = "HOST[:DIR]", global = true)]
    pub host: Option<Host>,
    /// Run the command here, even if this clone is connected to a host or knows of a dispatcher
    #[arg(long, global = true, conflicts_with = "host")]
    pub local: bool,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show each open task's verdict and what would happen to it, changing no file
    Scan {
        /// Call no judge; use remembered verdicts and the keyword scan
        #[arg(long)]
        no_judge: bool,
        /// Changes nothing, since a scan is always a dry run
        #[arg(long)]
        dry_run: bool,
    },
    /// Watch the files, close stale tasks and dispatch live ones
    Run {
        /// End when nothing more can start and all runs have ended
        #[arg(long)]
        once: bool,
        /// Only report what would happen
        #[arg(long)]
        dry_run: bool,
        /// Print only errors; `autopilot logs` still has everything
        #[arg(long, short)]
        quiet: bool,
    },
    /// Show what is happening now
    Status {
        /// Sum up what has happened since then instead: 12h, 7d, 2026-06-03 or "2026-06-03 22:00"
        #[arg(long, value_name = "WHEN", value_parser = super::summary::parse_since)]
        since: Option<crate::model::Time>,
        /// Exit 1 unless the daemon is running and making passes
        #[arg(long, conflicts_with = "since")]
        check: bool,
    },
    /// Show the full reasoning for one task
    Why {
        /// A task's id, its FILE:LINE, or the id of one of its runs
        id: String,
    },
    /// List past and current runs
    Runs {
        /// Only this task's
        id: Option<String>,
        /// How many, the newest
        #[arg(short = 'n', long, default_value_t = 30)]
        limit: u32,
    },
    /// List runs, gate passes, probes and syncs together, the newest first
    Timeline {
        /// Only those with words that begin so
        words: Vec<String>,
        /// How many
        #[arg(short = 'n', long, default_value_t = 30)]
        limit: u32,
    },
    /// Show the event log, or the output of a task or run
    Logs {
        /// A task's or a run's id
        id: Option<String>,
        /// Keep printing what is added
        #[arg(short, long)]
        follow: bool,
        /// How many lines to begin with, the newest
        #[arg(short = 'n', long, default_value_t = 200)]
        lines: u32,
    },
    /// Gate one task, for scripts: exit 0 if fresh, 10 if stale, 11 if unknown
    Check {
        /// A task's id, or the words of a task that is in no list
        #[arg(required = true, value_name = "ID-OR-TEXT")]
        words: Vec<String>,
    },
    /// Record a decision, and show what it kills
    Decide {
        #[arg(required_unless_present = "from", value_name = "TEXT")]
        words: Vec<String>,
        /// Propose the decisions that you made in a chat, a transcript or notes; - is standard input
        #[arg(long, value_name = "FILE", conflicts_with = "words")]
        from: Option<Input>,
    },
    /// Start a task ahead of the others, from its first step
    #[command(visible_alias = "retry")]
    Dispatch {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        #[command(flatten)]
        seen: Seen,
    },
    #[command(flatten)]
    Task(TaskCommand),
    /// Go through what waits for you, with one key for each
    Review,
    /// List what waits for you: branches to merge, approvals, questions, failures and doubts
    Inbox,
    /// Merge finished work, and all that it builds on, into the main branch
    Merge(super::merge::MergeArgs),
    /// Show what `merge` would bring into the main branch
    Diff(super::diff::DiffArgs),
    /// Check or show the flows in the config
    Flows {
        #[command(subcommand)]
        action: Option<FlowsAction>,
    },
    /// Accept a change that came by git or from a job, such as a config that runs other commands
    Trust {
        /// As `inbox` shows it with the change
        token: String,
    },
    /// Show the nodes, and how many can be reached
    Nodes,
    /// Take the next task for a pull node, through the gate: exit 3 if there is none
    Claim(super::claim::ClaimArgs),
    /// End a claimed run
    Report(super::claim::ReportArgs),
    /// Run jobs on this machine for a daemon elsewhere, over NATS
    Worker(super::worker::WorkerArgs),
    /// Start nothing until `resume`
    Pause,
    /// Lift a pause
    Resume,
    /// Print the address that signs a browser in to the console
    Console {
        /// Replace the token, which signs every browser and script out
        #[arg(long)]
        new_token: bool,
    },
    /// Run this folder's commands on the daemon's machine from now on, over ssh
    Connect {
        /// Without it, say where they run now
        #[arg(value_name = "HOST[:DIR]")]
        to: Option<Host>,
        /// Run them here again
        #[arg(long, conflicts_with = "to")]
        off: bool,
    },
    /// Write a config and an empty task list, where there are none
    Init,
    /// Check the config, files, judges, probes and nodes
    Doctor {
        /// Have each judge sit its exam now, which calls it
        #[arg(long)]
        exam: bool,
        /// Have each node run each project's setup and check, and do one small real job, which calls its agent
        #[arg(long)]
        run: bool,
    },
    /// Send a test message by each [[notify]] in the config
    Notify {
        /// Only by the one of this name
        name: Option<String>,
    },
    /// Serve an interactive agent by the Model Context Protocol, on standard input and output
    Mcp,
    /// Score the judges on a labelled workspace, on your git history, or on your `keep` and `close` choices
    Eval {
        /// A workspace with a labels.json
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
        /// Gate an earlier version of your list against later code, with your own ticks as labels
        #[arg(long, conflicts_with = "folder")]
        history: bool,
        /// The commit to take the list from [default: the one with the most tasks ticked since]
        #[arg(long, value_name = "COMMIT", requires = "history")]
        from: Option<String>,
        /// The commit to take the code and the ticks from [default: the main branch]
        #[arg(long, value_name = "COMMIT", requires = "history")]
        to: Option<String>,
    },
    /// Print shell completions, the manual page or the config's schema
    Generate {
        #[command(subcommand)]
        what: Generated,
    },
    /// Run the daemon under systemd or launchd
    Service {
        #[command(subcommand)]
        action: Option<ServiceAction>,
        /// Only show the unit or agent
        #[arg(long, global = true)]
        print: bool,
    },
}

// The commands that add a task, or change those that the user names.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum TaskCommand {
    /// Append a task, and print its id
    Add {
        #[arg(required = true, value_name = "TEXT")]
        words: Vec<String>,
    },
    /// Answer a worker's question, and let its job go on
    Answer {
        id: String,
        #[arg(required = true, value_name = "TEXT")]
        words: Vec<String>,
        #[command(flatten)]
        seen: Seen,
    },
    /// Try a failed or stopped job again, from where it stopped
    Recover {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        #[command(flatten)]
        seen: Seen,
    },
    /// Say yes to a start, a step, a close or a proposal. It merges nothing
    Approve {
        #[arg(required_unless_present = "batch", value_name = "ID")]
        ids: Vec<String>,
        /// Make all the closes that were held
        #[arg(long, conflicts_with = "ids")]
        batch: bool,
        /// Refuse unless this is still the task's token in `inbox --json`, or with --batch its batch_token
        #[arg(long)]
        token: Option<String>,
    },
    /// Say no to those, or send finished work back with --reason
    Reject {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Why, or for finished work what to change
        #[arg(long)]
        reason: Option<String>,
        #[command(flatten)]
        seen: Seen,
    },
    /// Drop a task, with any work that it has left unmerged
    Close {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// What its note should say
        #[arg(long)]
        reason: Option<String>,
        #[command(flatten)]
        seen: Seen,
    },
    /// Overrule the gate on a task, undoing a close, until new evidence comes
    Keep {
        #[arg(required_unless_present = "batch", value_name = "ID")]
        ids: Vec<String>,
        /// Undo the gate's latest batch of closes
        #[arg(long, conflicts_with = "ids")]
        batch: bool,
        /// Refuse unless this is still the task's token in `inbox --json`
        #[arg(long, conflicts_with = "batch")]
        token: Option<String>,
    },
    /// Stop a running task
    Cancel {
        /// A task's or a run's id
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Give up a run whose node can't be reached, without proof that it has ended
        #[arg(long)]
        abandon: bool,
    },
}

impl Command {
    pub fn uses_workspace(&self) -> bool {
        !matches!(self, Self::Generate { .. } | Self::Worker(_))
    }

    /// Whether its answer or its effect depends on what only the list's dispatcher knows.
    pub fn needs_dispatcher(&self) -> bool {
        !matches!(
            self,
            Self::Task(TaskCommand::Add { .. } | TaskCommand::Close { .. })
                | Self::Claim(_)
                | Self::Nodes
        )
    }

    /// The file that it reads, which is on the machine where the command was typed.
    pub fn input(&mut self) -> Option<&mut Input> {
        match self {
            Self::Decide { from, .. } => from.as_mut(),
            Self::Report(args) => args.result.as_mut(),
            _ => None,
        }
    }

    /// Such a command does not even leave the mark by which a moved workspace finds its state.
    pub fn only_reads(&self) -> bool {
        matches!(
            self,
            Self::Scan { .. }
                | Self::Check { .. }
                | Self::Run { dry_run: true, .. }
                | Self::Status { .. }
                | Self::Why { .. }
                | Self::Inbox
                | Self::Diff(_)
                | Self::Runs { .. }
                | Self::Timeline { .. }
                | Self::Logs { .. }
                | Self::Nodes
                | Self::Flows { .. }
                | Self::Doctor { .. }
                | Self::Eval { .. }
                | Self::Notify { .. }
                | Self::Console { .. }
                | Self::Service { .. }
                | Self::Connect { .. }
                | Self::Init
                | Self::Mcp
        )
    }
}

#[derive(Debug, clap::Args)]
pub struct Seen {
    /// Refuse unless this is still the task's token in `inbox --json`
    #[arg(long)]
    pub token: Option<String>,
}

#[derive(Clone, Copy, Debug, Subcommand)]
pub enum ServiceAction {
    /// Write this workspace's service and start it
    Install,
    /// Stop and remove it
    Uninstall,
    /// Say whether it is running
    Status,
}

#[derive(Clone, Debug, Subcommand)]
pub enum FlowsAction {
    /// Run the guard, and print its three counts
    Check,
    /// Print each flow's contracts and graph, as Markdown
    Show { name: Option<String> },
}

#[derive(Clone, Copy, Debug, Subcommand)]
pub enum Generated {
    /// A completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// The manual page, in roff
    Man,
    /// A JSON Schema of the config, for editors
    Schema,
}

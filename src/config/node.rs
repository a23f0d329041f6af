//! `[[node]]`: a place to run work.

use std::{collections::BTreeMap, num::NonZeroUsize, path::Path, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::{
    Config, Project, Server, is_plain_name,
    secret::Variable,
    sections::seconds,
    values::{self, CommandLine},
};
use crate::{
    agent::Agent,
    model::{Diagnostic, Worker},
    plan::Window,
};

/// A subscription lasts about this long, and a person can review about this many branches.
const AGENT_JOBS_A_DAY: usize = 10;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Node {
    #[serde(deserialize_with = "values::name")]
    pub name: String,
    /// By default `ssh` with a `host`, `nats` with a `url`, and otherwise `local`.
    #[serde(rename = "kind")]
    stated_kind: Option<NodeKind>,
    #[serde(skip)]
    pub kind: NodeKind,
    #[schemars(with = "Option<CommandLine>")]
    pub command: Option<Spanned<CommandLine>>,
    /// Where its runs begin, as the node itself reads it.
    pub path: Option<String>,
    #[serde(default = "one")]
    pub slots: NonZeroUsize,
    #[serde(default, deserialize_with = "values::strings")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub tags: Vec<String>,
    #[serde(
        default = "seconds::<3600>",
        deserialize_with = "values::nonzero_duration"
    )]
    #[schemars(with = "String")]
    pub timeout: Duration,
    #[schemars(with = "Option<String>")]
    pub agent: Option<Agent>,
    #[serde(default)]
    pub agent_args: Vec<String>,
    pub worktree: Option<bool>,
    /// By project name.
    #[serde(default)]
    pub paths: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "values::strings")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub aliases: Vec<String>,
    pub account: Option<String>,
    pub preflight: Option<CommandLine>,
    /// Variables that its runs may have, though they hold the secret of a judge or a channel.
    #[serde(default)]
    pass_env: Vec<Variable>,
    #[serde(default, deserialize_with = "super::dispatch::hours")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub hours: Vec<Window>,
    daily_jobs: Option<usize>,
    #[serde(default, deserialize_with = "values::dollars")]
    pub daily_usd: Option<f64>,
    #[serde(default, deserialize_with = "values::strings")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub limit_patterns: Vec<String>,
    pub host: Option<String>,
    #[serde(default, deserialize_with = "values::strings")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub ssh_options: Vec<String>,
    url: Option<String>,
    credentials: Option<String>,
    tls_ca: Option<String>,
    tls_cert: Option<String>,
    tls_key: Option<String>,
    /// Its runs begin at the workspace's own path, on its machine.
    #[serde(skip)]
    has_twin: bool,
    /// For a worker that has announced itself. All else is copied from its fleet's table.
    #[serde(skip)]
    pub worker: Option<Worker>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    #[default]
    Local,
    Ssh,
    Nats,
    Pull,
}

impl NodeKind {
    /// Whether its programs and folders are on another machine.
    pub fn is_remote(self) -> bool {
        matches!(self, Self::Ssh | Self::Nats)
    }
}

impl Node {
    /// Fills in what follows from the keys that were given.
    fn infer(&mut self, has_projects: bool) {
        let implied = self
            .host
            .as_ref()
            .map(|_| NodeKind::Ssh)
            .or(self.url.as_ref().map(|_| NodeKind::Nats));
        self.kind = self.stated_kind.or(implied).unwrap_or_default();
        // An agent may edit all of its folder, so it never gets the home folder.
        self.has_twin = self.kind.is_remote() && self.agent.is_some() && !has_projects;
    }

    /// The folder that runs begin in, as the node itself reads it.
    pub fn directory(&self, project: Option<&Project>, workspace: &Path) -> String {
        let own = project
            .map(|project| self.paths.get(&project.name).unwrap_or(&project.path))
            .or(self.path.as_ref());
        match own {
            Some(path) => path.clone(),
            None if self.has_twin => {
                let in_home =
                    std::env::home_dir().and_then(|home| workspace.strip_prefix(home).ok());
                in_home.map_or_else(
                    || workspace.display().to_string(),
                    |rest| format!("~/{}", rest.display()),
                )
            }
            None => if self.kind.is_remote() { "~/" } else { "." }.into(),
        }
    }

    /// Names the machine and the checkouts that its worktrees are made of, if it makes any.
    pub fn worktree_site(&self) -> Option<String> {
        let machine = (
            self.kind,
            &self.host,
            &self.ssh_options,
            self.worker.as_ref().map(|worker| &worker.id),
        );
        self.uses_worktrees()
            .then(|| format!("{:?}", (machine, &self.path, &self.paths)))
    }

    /// Its command, if that is a program on this machine.
    pub fn local_command(&self) -> Option<&Spanned<CommandLine>> {
        self.command.as_ref().filter(|_| !self.kind.is_remote())
    }

    /// A NATS node's server. Its files are taken from the workspace.
    pub fn server(&self, workspace: &Path) -> Option<Server> {
        let [credentials, tls_ca, tls_cert, tls_key] = [
            &self.credentials,
            &self.tls_ca,
            &self.tls_cert,
            &self.tls_key,
        ]
        .map(|path| Some(workspace.join(values::expand_home(path.as_ref()?))));
        Some(Server {
            url: self.url.clone()?,
            credentials,
            tls_ca,
            tls_cert,
            tls_key,
        })
    }

    pub fn passed_variables(&self) -> Vec<String> {
        self.pass_env
            .iter()
            .map(|variable| variable.name().to_owned())
            .collect()
    }

    pub fn daily_jobs(&self) -> Option<usize> {
        self.daily_jobs.or(self.agent.map(|_| AGENT_JOBS_A_DAY))
    }

    pub fn uses_worktrees(&self) -> bool {
        self.worktree.unwrap_or(self.agent.is_some())
    }

    fn check_terms(&self) -> Result<(), String> {
        match self.agent {
            None if !self.agent_args.is_empty() => {
                Err("`agent_args` needs an `agent`; or put them in `command`".into())
            }
            Some(agent) if agent.needs_command() && self.command.is_none() => {
                Err("this agent needs its `command`".into())
            }
            Some(agent) if !agent.reports_cost() && self.daily_usd.is_some() => {
                let program = agent.program();
                Err(format!(
                    "{program} reports no cost; limit it with `daily_jobs`"
                ))
            }
            _ if self
                .limit_patterns
                .iter()
                .any(|phrase| phrase.trim().is_empty()) =>
            {
                Err("an empty phrase in `limit_patterns` would match every failure".into())
            }
            _ => Ok(()),
        }
    }

    fn check_kind(&self) -> Result<(), String> {
        let of_ssh = self.host.is_some() || !self.ssh_options.is_empty();
        let of_nats = [
            &self.url,
            &self.credentials,
            &self.tls_ca,
            &self.tls_cert,
            &self.tls_key,
        ];
        Err(match self.kind {
            kind if of_ssh && kind != NodeKind::Ssh => r#"`host` and `ssh_options` need kind = "ssh""#,
            kind if of_nats.iter().any(|key| key.is_some()) && kind != NodeKind::Nats => {
                r#"`url`, `credentials` and the TLS files need kind = "nats""#
            }
            NodeKind::Ssh if self.host.as_ref().is_none_or(|host| host.is_empty() || host.starts_with('-')) => {
                "an ssh node needs a `host`, as you would give it to ssh"
            }
            NodeKind::Nats if !is_plain_name(&self.name) => {
                "the name of a nats node is up to 64 ASCII letters, digits, `-` and `_`"
            }
            NodeKind::Nats => return self.server(Path::new("")).ok_or("a nats node needs a `url`")?.check(),
            NodeKind::Pull if self.command.is_some() || self.uses_worktrees() || self.preflight.is_some() => {
                "a pull node has no `command`, `agent`, `worktree` or `preflight`; its work is claimed"
            }
            _ => return Ok(()),
        }
        .into())
    }

    pub(super) fn check(&self) -> Result<(), String> {
        self.check_kind()?;
        if self.command.is_none() && self.kind != NodeKind::Pull {
            return Err("this node needs a `command` or an `agent`".into());
        }
        Ok(())
    }
}

impl Config {
    /// Checks each node, infers what it leaves out, and gives each agent without a `command` its usual program.
    pub(super) fn complete_nodes(&mut self) -> Result<(), Diagnostic> {
        let has_projects = self.projects().next().is_some();
        for table in &mut self.node {
            let (span, node) = (table.span(), table.get_mut());
            node.infer(has_projects);
            node.check_terms()
                .map_err(|problem| self.source.problem(span.clone(), problem))?;
            if let (None, Some(agent)) = (&node.command, node.agent) {
                let program = CommandLine::try_from(toml::Value::from(vec![agent.program()]));
                node.command = program.ok().map(|program| Spanned::new(span, program));
            }
        }
        Ok(())
    }

    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes().find(|node| node.name == name)
    }

    /// The nodes that can be given work. A fleet that has workers is replaced by them.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        let serves = |worker: &Node, node: &Node| {
            worker
                .worker
                .as_ref()
                .is_some_and(|it| it.fleet == node.name)
        };
        self.declared_nodes()
            .filter(move |node| !self.workers.iter().any(|it| serves(it, node)))
            .chain(&self.workers)
    }

    /// The nodes as the file has them.
    pub fn declared_nodes(&self) -> impl Iterator<Item = &Node> {
        self.node.iter().map(Spanned::get_ref)
    }

    /// Makes a node of each worker whose fleet is declared, in place of any others. True if that changes anything.
    pub fn add_workers<'a>(
        &mut self,
        workers: impl Iterator<Item = (&'a String, &'a Worker)>,
    ) -> bool {
        let node = |(name, worker): (&String, &Worker)| {
            let fleet = self
                .declared_nodes()
                .find(|node| node.kind == NodeKind::Nats && node.name == worker.fleet)?;
            let tags = [&fleet.name]
                .into_iter()
                .chain(&fleet.tags)
                .chain(&worker.tags)
                .cloned()
                .collect();
            Some(Node {
                name: name.clone(),
                slots: worker.slots,
                tags,
                worker: Some(worker.clone()),
                ..fleet.clone()
            })
        };
        let workers: Vec<_> = workers.filter_map(node).collect();
        let before = std::mem::replace(&mut self.workers, workers);
        let [before, after] = [&before, &self.workers]
            .map(|nodes| nodes.iter().map(|node| (&node.name, &node.worker)));
        !before.eq(after)
    }
}

fn one() -> NonZeroUsize {
    NonZeroUsize::MIN
}

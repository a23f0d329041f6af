//! `[[node]]`: a place to run work.

use std::{collections::BTreeMap, num::NonZeroUsize, path::Path, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::{
    agent::{Agent, Prices},
    config::{
        Config, Project, Server, is_plain_name,
        key_files::KeyFiles,
        secret::Variable,
        values::{self, CommandLine, seconds},
    },
    model::{Diagnostic, Worker},
    plan::Window,
};

/// The default for an agent's `daily_jobs`. A subscription covers about this many jobs a day, and a
/// person can review about this many branches.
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
    /// The folder that its runs start in, as a path on the node's own machine.
    pub path: Option<String>,
    #[serde(default = "one_slot")]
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
    /// With `false`, a node on another machine is sent no commits. It starts from its own clone,
    /// and its branches stay there.
    send_commits: Option<bool>,
    /// The folder of each project on this node, by project name.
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
    /// Variables for its agent alone, each with the file on the node that holds its value.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub key_files: KeyFiles,
    #[serde(default, deserialize_with = "values::hours")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub hours: Vec<Window>,
    daily_jobs: Option<usize>,
    #[serde(default, deserialize_with = "values::dollars")]
    pub daily_usd: Option<f64>,
    /// Dollars for a million tokens, for an agent that counts its tokens and states no cost.
    #[serde(default, deserialize_with = "values::dollars")]
    input_price: Option<f64>,
    /// By default a tenth of `input_price`.
    #[serde(default, deserialize_with = "values::dollars")]
    cached_input_price: Option<f64>,
    #[serde(default, deserialize_with = "values::dollars")]
    output_price: Option<f64>,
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
    /// Whether its runs start, by default, at the same path on its machine as the workspace has on
    /// this one.
    #[serde(skip)]
    uses_workspace_path: bool,
    /// The worker that announced itself, if this node stands for one. All else is copied from its
    /// fleet's table.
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
        let implied = if self.host.is_some() {
            NodeKind::Ssh
        } else if self.url.is_some() {
            NodeKind::Nats
        } else {
            NodeKind::Local
        };
        self.kind = self.stated_kind.unwrap_or(implied);
        // An agent may edit all of its folder, so it never gets the home folder.
        self.uses_workspace_path = self.kind.is_remote() && self.agent.is_some() && !has_projects;
    }

    /// The folder that runs start in, as a path on the node's own machine.
    pub fn directory(&self, project: Option<&Project>, workspace: &Path) -> String {
        if let Some(project) = project {
            return self
                .paths
                .get(&project.name)
                .unwrap_or(&project.path)
                .clone();
        }
        if let Some(path) = &self.path {
            return path.clone();
        }
        if self.uses_workspace_path {
            let in_home = std::env::home_dir().and_then(|home| workspace.strip_prefix(home).ok());
            return match in_home {
                Some(relative) => format!("~/{}", relative.display()),
                None => workspace.display().to_string(),
            };
        }
        let default = if self.kind.is_remote() { "~/" } else { "." };
        default.into()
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

    /// The words of its `command`. A pull node has none.
    pub fn program_words(&self) -> &[String] {
        let command = self.command.as_ref();
        command.map_or(&[], |command| command.get_ref().words())
    }

    /// Whether it starts an agent by that agent's own program, and not through a wrapper.
    pub fn runs_agents_own_program(&self) -> bool {
        let agent_and_program = self.agent.zip(self.program_words().first());
        agent_and_program.is_some_and(|(agent, program)| agent.is_its_program(program))
    }

    /// Its command, if that is a program on this machine.
    pub fn local_command(&self) -> Option<&Spanned<CommandLine>> {
        if self.kind.is_remote() {
            None
        } else {
            self.command.as_ref()
        }
    }

    /// A NATS node's server. Relative paths of its files are resolved from the workspace.
    pub fn server(&self, workspace: &Path) -> Option<Server> {
        let resolve =
            |path: &Option<String>| Some(workspace.join(values::expand_home(path.as_ref()?)));
        Some(Server {
            url: self.url.clone()?,
            credentials: resolve(&self.credentials),
            tls_ca: resolve(&self.tls_ca),
            tls_cert: resolve(&self.tls_cert),
            tls_key: resolve(&self.tls_key),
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

    pub fn prices(&self) -> Option<Prices> {
        let (input, output) = self.input_price.zip(self.output_price)?;
        // OpenAI and Google both charge a tenth for cached input.
        let cached_input = self.cached_input_price.unwrap_or(input / 10.0);
        Some(Prices {
            input,
            cached_input,
            output,
        })
    }

    /// Whether its agent's runs can't be counted in dollars, for want of prices.
    pub fn lacks_prices(&self) -> bool {
        self.agent.is_some_and(Agent::needs_prices) && self.prices().is_none()
    }

    pub fn uses_worktrees(&self) -> bool {
        self.worktree.unwrap_or(self.agent.is_some())
    }

    /// Whether its jobs get their commits from this machine, where that has the repository.
    pub fn is_sent_commits(&self) -> bool {
        self.kind.is_remote() && self.uses_worktrees() && self.send_commits != Some(false)
    }

    fn check_agent_settings(&self) -> Result<(), String> {
        if let Some(agent) = self.agent {
            if agent.needs_command() && self.command.is_none() {
                return Err("this agent needs its `command`".into());
            }
        } else if !self.agent_args.is_empty() {
            return Err("`agent_args` needs an `agent`; or put them in `command`".into());
        } else if !self.key_files.is_empty() {
            return Err("`key_files` needs an `agent`; a `command` can read its own key".into());
        }
        if self
            .limit_patterns
            .iter()
            .any(|phrase| phrase.trim().is_empty())
        {
            return Err("an empty phrase in `limit_patterns` would match every failure".into());
        }
        Ok(())
    }

    fn check_prices(&self) -> Result<(), &'static str> {
        let prices = [self.input_price, self.cached_input_price, self.output_price];
        let has_any_price = prices.iter().any(Option::is_some);
        if has_any_price && !self.agent.is_some_and(Agent::needs_prices) {
            return Err("prices are only for an agent that counts tokens and states no cost");
        }
        if has_any_price && self.prices().is_none() {
            return Err("`input_price` and `output_price` go together; give both or no price");
        }
        if self.daily_usd.is_some() && self.lacks_prices() {
            return Err(
                "this agent states no cost, so `daily_usd` needs its `input_price` and \
                        `output_price`; or limit it with `daily_jobs`",
            );
        }
        Ok(())
    }

    /// Refuses the settings that belong to another kind of node.
    fn check_keys(&self) -> Result<(), &'static str> {
        let has_ssh_keys = self.host.is_some() || !self.ssh_options.is_empty();
        if has_ssh_keys && self.kind != NodeKind::Ssh {
            return Err(r#"`host` and `ssh_options` need kind = "ssh""#);
        }
        let nats_keys = [
            &self.url,
            &self.credentials,
            &self.tls_ca,
            &self.tls_cert,
            &self.tls_key,
        ];
        if nats_keys.iter().any(|key| key.is_some()) && self.kind != NodeKind::Nats {
            return Err(r#"`url`, `credentials` and the TLS files need kind = "nats""#);
        }
        if self.send_commits.is_some() && !self.kind.is_remote() {
            return Err("`send_commits` is for a node on another machine");
        }
        Ok(())
    }

    /// Checks what this kind of node requires.
    fn check_kind(&self) -> Result<(), String> {
        match self.kind {
            NodeKind::Local => {}
            NodeKind::Ssh => {
                let host = self.host.as_deref().unwrap_or_default();
                if host.is_empty() || host.starts_with('-') {
                    return Err("an ssh node needs a `host`, as you would give it to ssh".into());
                }
            }
            NodeKind::Nats => {
                if !is_plain_name(&self.name) {
                    let problem =
                        "the name of a nats node is up to 64 ASCII letters, digits, `-` and `_`";
                    return Err(problem.into());
                }
                let server = self.server(Path::new(""));
                server.ok_or("a nats node needs a `url`")?.check()?;
            }
            NodeKind::Pull => {
                if self.command.is_some() || self.uses_worktrees() || self.preflight.is_some() {
                    let problem = "a pull node has no `command`, `agent`, `worktree` or \
                                   `preflight`; its work is claimed";
                    return Err(problem.into());
                }
            }
        }
        Ok(())
    }

    pub(in crate::config) fn check(&self) -> Result<(), String> {
        self.check_keys()?;
        self.check_prices()?;
        self.check_kind()?;
        if self.command.is_none() && self.kind != NodeKind::Pull {
            return Err("this node needs a `command` or an `agent`".into());
        }
        Ok(())
    }
}

impl Config {
    /// Checks each node, infers what it leaves out, and gives each agent without a `command` its
    /// usual program.
    pub(in crate::config) fn complete_nodes(&mut self) -> Result<(), Diagnostic> {
        let has_projects = self.projects().next().is_some();
        for table in &mut self.node {
            let span = table.span();
            let node = table.get_mut();
            node.infer(has_projects);
            node.check_agent_settings()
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
        let is_replaced = |node: &Node| {
            let mut workers = self.workers.iter().filter_map(|node| node.worker.as_ref());
            workers.any(|worker| worker.fleet == node.name)
        };
        self.declared_nodes()
            .filter(move |node| !is_replaced(node))
            .chain(&self.workers)
    }

    /// The nodes as the file has them.
    pub fn declared_nodes(&self) -> impl Iterator<Item = &Node> {
        self.node.iter().map(Spanned::get_ref)
    }

    /// Makes a node of each worker whose fleet is declared, in place of any others. Returns
    /// whether that changed anything.
    pub fn add_workers<'a>(
        &mut self,
        workers: impl Iterator<Item = (&'a String, &'a Worker)>,
    ) -> bool {
        let workers: Vec<_> = workers
            .filter_map(|(name, worker)| self.node_for_worker(name, worker))
            .collect();
        let before = self.workers.iter().map(|node| (&node.name, &node.worker));
        let after = workers.iter().map(|node| (&node.name, &node.worker));
        let has_changed = !before.eq(after);
        self.workers = workers;
        has_changed
    }

    /// A copy of the worker's fleet with the worker's own name, slots and tags. Returns `None` if
    /// that fleet is not declared.
    fn node_for_worker(&self, name: &str, worker: &Worker) -> Option<Node> {
        let fleet = self
            .declared_nodes()
            .find(|node| node.kind == NodeKind::Nats && node.name == worker.fleet)?;
        let mut tags = vec![fleet.name.clone()];
        tags.extend_from_slice(&fleet.tags);
        tags.extend_from_slice(&worker.tags);
        Some(Node {
            name: name.to_owned(),
            slots: worker.slots,
            tags,
            worker: Some(worker.clone()),
            ..fleet.clone()
        })
    }
}

fn one_slot() -> NonZeroUsize {
    NonZeroUsize::MIN
}

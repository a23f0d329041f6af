//! Decides whether the judges may be shown a project's source code.
//!
//! Unless the config says so, code goes only where it is already: to a model on this machine, or to
//! a provider whose agent works on that project.

use url::Host;

use super::{Config, Judge, JudgeKind, Node, Role};
use crate::agent::Agent;

impl Config {
    /// The names of the projects, or one empty name for the workspace if there are none.
    pub fn code_projects(&self) -> Vec<&str> {
        let names: Vec<_> = self.projects().map(|project| &*project.name).collect();
        if names.is_empty() { vec![""] } else { names }
    }

    /// Whether the gate reads the code of one of [`Self::code_projects`].
    pub fn reads_code(&self, project: &str) -> bool {
        let mut readers = self.judges().filter(|judge| judge.role != Role::Sweep);
        if readers.clone().next().is_none() {
            return false;
        }
        self.gate.read_code.unwrap_or_else(|| {
            readers.all(|judge| is_local(judge) || self.is_sent_to_provider(judge, project))
        })
    }

    fn is_sent_to_provider(&self, judge: &Judge, project: &str) -> bool {
        let Some(agent) = agent_of_provider(judge) else {
            return false;
        };
        // Every node takes every project. Without projects, a node's `path` may lead elsewhere.
        let works_on_it =
            |node: &Node| !project.is_empty() || matches!(node.path.as_deref(), None | Some("."));
        self.declared_nodes().any(|node| {
            node.agent == Some(agent) && works_on_it(node) && node.runs_agents_own_program()
        })
    }
}

/// A server on loopback that wants a key is likely a gateway to a hosted model, and Ollama passes
/// the prompts for its `cloud` models on. Where a `command` sends its prompts can't be told.
fn is_local(judge: &Judge) -> bool {
    let is_on_loopback = match judge.url.as_ref().and_then(|url| url.host()) {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => judge.kind == JudgeKind::Ollama,
    };
    let model = judge.model.as_deref().unwrap_or_default();
    is_on_loopback && judge.api_key().is_none() && !model.ends_with("cloud")
}

/// The agent of the provider that a judge's prompts go to, if that is known.
fn agent_of_provider(judge: &Judge) -> Option<Agent> {
    let host = judge.url.as_ref().and_then(|url| url.host_str());
    let agent = match (judge.kind, host) {
        (JudgeKind::Claude, _) | (JudgeKind::Anthropic, None | Some("api.anthropic.com")) => {
            Agent::Claude
        }
        (JudgeKind::Codex, _) | (JudgeKind::Openai, None | Some("api.openai.com")) => Agent::Codex,
        _ => return None,
    };
    let program = judge.command.first().map(String::as_str);
    program
        .is_none_or(|program| agent.is_its_program(program))
        .then_some(agent)
}

#[cfg(test)]
mod tests {
    use crate::config::{Config, ConfigText};

    fn reads_code(judges: &str, rest: &str) -> bool {
        let config = Config::parse(ConfigText {
            name: "autopilot.toml".into(),
            text: Some(format!("judge = [{judges}]\n{rest}")),
        });
        let config = config.unwrap();
        config.reads_code(config.code_projects()[0])
    }

    const CLAUDE_NODE: &str = "node = [{ name = 'n', agent = 'claude' }]";

    #[test]
    fn code_is_read_unasked_only_by_a_judge_on_this_machine() {
        for (judge, expected) in [
            ("{ kind = 'ollama', model = 'm' }", true),
            ("{ kind = 'openai', url = 'http://[::1]:8080/v1' }", true),
            ("{ kind = 'ollama', model = 'm:120b-cloud' }", false),
            (
                "{ kind = 'ollama', model = 'm', url = 'http://box' }",
                false,
            ),
            (
                "{ kind = 'openai', url = 'http://localhost:4000', api_key_env = 'K' }",
                false,
            ),
            ("{ kind = 'command', command = ['j'] }", false),
            ("{ kind = 'claude' }", false),
            (
                "{ kind = 'ollama', model = 'm' }, { kind = 'codex' }",
                false,
            ),
            (
                "{ kind = 'ollama', model = 'm' }, { kind = 'codex', role = 'sweep' }",
                true,
            ),
        ] {
            assert_eq!(reads_code(judge, ""), expected, "{judge}");
        }
    }

    #[test]
    fn a_provider_whose_agent_has_the_project_may_read_it() {
        for (judge, expected) in [
            ("{ kind = 'claude' }", true),
            ("{ kind = 'claude', command = ['/opt/claude'] }", true),
            ("{ kind = 'anthropic', model = 'm' }", true),
            ("{ kind = 'claude', command = ['claude-elsewhere'] }", false),
            ("{ kind = 'anthropic', url = 'https://example.com' }", false),
            ("{ kind = 'codex' }", false),
        ] {
            assert_eq!(reads_code(judge, CLAUDE_NODE), expected, "{judge}");
        }
        let elsewhere = "node = [{ name = 'n', agent = 'claude', path = '../other' }]";
        assert!(!reads_code("{ kind = 'claude' }", elsewhere));
    }

    #[test]
    fn the_setting_decides_either_way() {
        assert!(reads_code("{ kind = 'codex' }", "gate.read_code = true"));
        let off = format!("{CLAUDE_NODE}\ngate.read_code = false");
        assert!(!reads_code("{ kind = 'claude' }", &off));
    }
}

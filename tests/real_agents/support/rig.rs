//! A scratch repository and home folder, in which every agent is set up to call a scripted model.

use std::ops::Deref;

use serde_json::json;

use super::{
    call::Call,
    model::Model,
    reply::{Reply, Step},
};
use crate::scenarios::{NO_JUDGE, Workspace};

pub const TASK: &str = "- [ ] T-1 Make the greeting say hello world\n";

/// Config for a check that passes once `greeting.txt` has the word `world`.
pub const VERIFY: &str = "[verify]\ncommand = ['./check.sh']\n";

/// Config for a flow in which the work is reviewed, and may be sent back at once.
pub const REVIEWED: &str = "
[retry]
backoff = '0s'
[[flow]]
name = 'reviewed'
default = true
steps = ['make', 'review']
[[subflow]]
name = 'make'
keywords = []
inputs = ['task']
outputs = []
pass = 'The greeting is right'
[[subflow]]
name = 'review'
keywords = []
inputs = ['make']
outputs = []
pass = 'The wording is polite'
returns_to = 'make'
";

pub struct Rig {
    pub workspace: Workspace,
    pub model: Model,
}

impl Deref for Rig {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl Rig {
    /// A workspace with one task. It has no config and is no repository until [`Self::begin`].
    pub fn new(script: impl FnMut(&Call) -> Reply + Send + 'static) -> Self {
        let tools = std::env::var("REAL_AGENTS_PATH")
            .expect("run these tests with tests/real_agents/run, which isolates the agents");
        let mut rig = Self {
            workspace: Workspace::new(TASK, ""),
            model: Model::new(script),
        };
        let path = format!("{}/bin:{tools}:/usr/bin:/bin", rig.home().display());
        rig.set_variables(&[("PATH", &path), ("SHELL", "/bin/bash"), ("LANG", "C.UTF-8")]);
        // Codex runs its commands in a login shell, for which the system sets a new PATH.
        rig.write("../home/.profile", format!("PATH='{path}'\n"));
        let url = rig.model.url.clone();
        rig.point_agents_at(&url);
        rig.write(
            "../home/.gitconfig",
            "[user]\nname = Test\nemail = test@example.com\n",
        );
        rig.write("greeting.txt", "hello\n");
        rig.script("check.sh", "grep -q world greeting.txt");
        rig
    }

    /// A rig whose model takes these steps in each session.
    pub fn playing(steps: Vec<Step>) -> Self {
        Self::new(move |call| call.play(&steps))
    }

    /// Commits the files, with a config that has no judge and one node for `agent`. `more_config`
    /// is appended to the node's table.
    pub fn begin(self, agent: &str, more_config: &str) -> Self {
        self.begin_with(&format!(
            "{NO_JUDGE}[[node]]\nname = 'here'\nagent = '{agent}'\n{more_config}"
        ))
    }

    /// Commits the files, with this as the whole config.
    pub fn begin_with(mut self, config: &str) -> Self {
        self.configure(config);
        self.workspace = self.workspace.in_git();
        self
    }

    pub fn set_variables(&mut self, variables: &[(&str, &str)]) {
        for (name, value) in variables {
            self.workspace.set_variable(name, value);
        }
    }

    /// Gives each agent this address for its provider, with a made-up key.
    pub fn point_agents_at(&mut self, url: &str) {
        self.set_up_claude(url);
        self.set_up_codex(url);
        self.set_up_gemini(url);
        self.set_up_opencode(url);
    }

    fn set_up_claude(&mut self, url: &str) {
        self.set_variables(&[
            ("ANTHROPIC_BASE_URL", url),
            ("ANTHROPIC_API_KEY", "sk-ant-made-up"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ]);
    }

    fn set_up_codex(&mut self, url: &str) {
        self.set_variables(&[("OPENAI_API_KEY", "made-up")]);
        let config = format!(
            "model_provider = 'mock'\n\
             model_providers.mock = {{ name = 'mock', base_url = '{url}/v1', \
                 env_key = 'OPENAI_API_KEY', wire_api = 'responses' }}\n\
             analytics.enabled = false\n\
             check_for_update_on_startup = false\n"
        );
        self.write("../home/.codex/config.toml", config);
    }

    fn set_up_gemini(&mut self, url: &str) {
        self.set_variables(&[
            ("GOOGLE_GEMINI_BASE_URL", url),
            ("GEMINI_API_KEY", "made-up"),
            ("GEMINI_MODEL", "gemini-3.8-flash"),
        ]);
        let settings = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": false},
            "general": {
                "enableAutoUpdate": false,
                "enableAutoUpdateNotification": false,
                "maxAttempts": 1,
            },
        });
        self.write("../home/.gemini/settings.json", settings.to_string());
    }

    fn set_up_opencode(&mut self, url: &str) {
        self.set_variables(&[
            ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
            ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
            ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
            ("npm_config_offline", "true"),
        ]);
        let provider = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": format!("{url}/v1"), "apiKey": "made-up"},
            "models": {"scripted": {"cost": {"input": 2, "output": 10}}},
        });
        let settings = json!({"model": "mock/scripted", "provider": {"mock": provider}});
        self.write(
            "../home/.config/opencode/opencode.json",
            settings.to_string(),
        );
    }

    /// Takes bubblewrap out of the PATH.
    pub fn remove_bubblewrap(&mut self) {
        let programs = self.home().join("bin");
        std::fs::create_dir(&programs).unwrap();
        for entry in std::fs::read_dir("/usr/bin").unwrap().flatten() {
            if entry.file_name() != "bwrap" {
                std::os::unix::fs::symlink(entry.path(), programs.join(entry.file_name())).unwrap();
            }
        }
        let agents = std::env::var("REAL_AGENTS_PATH").unwrap();
        self.set_variables(&[("PATH", &format!("{}:{agents}", programs.display()))]);
    }

    /// The branch of the first run that has commits.
    pub fn branch(&self) -> String {
        let branches = self.git(&[
            "branch",
            "--list",
            "--format=%(refname:short)",
            "autopilot/T-*",
        ]);
        branches.lines().next().expect("a job's branch").to_owned()
    }
}

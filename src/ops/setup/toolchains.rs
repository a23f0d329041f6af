//! Proposes a project's setup command, check and files to copy, from the files in its folder.

use std::{fs, path::Path, time::Duration};

use crate::git::{BackgroundCall, Repository};

const GIT_TIMEOUT: Duration = Duration::from_secs(10);

/// A package manager, which is known by its lock file.
struct Toolchain {
    lock_files: &'static [&'static str],
    /// Of the package managers of one language, the first that is found counts.
    language: Language,
    setup: &'static str,
    /// What the command of the project's tests is run with.
    runner: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum Language {
    JavaScript,
    Rust,
    Python,
    Go,
    Ruby,
}

const fn toolchain(
    lock_files: &'static [&'static str],
    language: Language,
    setup: &'static str,
    runner: &'static str,
) -> Toolchain {
    Toolchain {
        lock_files,
        language,
        setup,
        runner,
    }
}

const TOOLCHAINS: &[Toolchain] = &[
    toolchain(
        &["pnpm-lock.yaml"],
        Language::JavaScript,
        "pnpm install --frozen-lockfile",
        "pnpm",
    ),
    toolchain(
        &["bun.lock", "bun.lockb"],
        Language::JavaScript,
        "bun install --frozen-lockfile",
        "bun run",
    ),
    // Only Yarn 2 and later have this file, and they have renamed the option.
    toolchain(
        &[".yarnrc.yml"],
        Language::JavaScript,
        "yarn install --immutable",
        "yarn",
    ),
    toolchain(
        &["yarn.lock"],
        Language::JavaScript,
        "yarn install --frozen-lockfile",
        "yarn",
    ),
    toolchain(
        &["package-lock.json", "npm-shrinkwrap.json"],
        Language::JavaScript,
        "npm ci",
        "npm",
    ),
    toolchain(
        &["Cargo.lock"],
        Language::Rust,
        "cargo fetch --locked",
        "cargo",
    ),
    toolchain(&["uv.lock"], Language::Python, "uv sync --locked", "uv run"),
    toolchain(
        &["poetry.lock"],
        Language::Python,
        "poetry install",
        "poetry run",
    ),
    toolchain(&["go.sum", "go.mod"], Language::Go, "go mod download", "go"),
    toolchain(
        &["Gemfile.lock"],
        Language::Ruby,
        "bundle install",
        "bundle exec",
    ),
];

/// The untracked files that a project usually can't run without.
const LOCAL_FILES: [&str; 2] = [".env", ".env.local"];

/// Each value is written as TOML.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Proposal {
    pub setup: Option<String>,
    pub copy: Option<String>,
    pub check: Option<String>,
}

impl Proposal {
    pub fn for_folder(folder: &Path) -> Self {
        let mut found: Vec<&Toolchain> = Vec::new();
        for toolchain in TOOLCHAINS {
            let is_used = toolchain
                .lock_files
                .iter()
                .any(|name| folder.join(name).is_file());
            if is_used
                && found
                    .iter()
                    .all(|other| other.language != toolchain.language)
            {
                found.push(toolchain);
            }
        }
        let setups = found.iter().map(|toolchain| toolchain.setup.to_owned());
        let checks = found.iter().filter_map(|toolchain| {
            let tests = test_command(toolchain.language, folder)?;
            Some(format!("{} {tests}", toolchain.runner))
        });
        let mut local_files = LOCAL_FILES.to_vec();
        local_files.retain(|name| folder.join(name).is_file() && is_ignored(&folder.join(name)));
        Self {
            setup: one_command(&setups.collect::<Vec<_>>()),
            copy: (!local_files.is_empty()).then(|| toml::Value::from(local_files).to_string()),
            check: one_command(&checks.collect::<Vec<_>>()),
        }
    }

    /// The lines of `setup` and `copy`, as `[worktree]` and `[[project]]` both take them.
    pub fn worktree_settings(&self) -> String {
        let setup = self
            .setup
            .iter()
            .map(|command| format!("setup = {command}\n"));
        let copy = self.copy.iter().map(|files| format!("copy = {files}\n"));
        setup.chain(copy).collect()
    }
}

fn is_ignored(file: &Path) -> bool {
    let Some(repository) = file
        .parent()
        .and_then(|folder| Repository::around(folder, GIT_TIMEOUT))
    else {
        return false;
    };
    let file = file.to_owned();
    let call = BackgroundCall::start(async move { repository.ignores(&file).await });
    matches!(call.answer(GIT_TIMEOUT), Some(Ok(true)))
}

/// The arguments that run the project's tests, if it shows a sign of having any.
fn test_command(language: Language, folder: &Path) -> Option<&'static str> {
    let read = |name: &str| fs::read_to_string(folder.join(name)).unwrap_or_default();
    match language {
        Language::JavaScript => {
            let manifest: serde_json::Value = serde_json::from_str(&read("package.json")).ok()?;
            let script = manifest["scripts"]["test"].as_str()?;
            // `npm init` writes a script that only fails.
            (!script.contains("no test specified")).then_some("test")
        }
        Language::Rust => Some("test"),
        Language::Python => read("pyproject.toml")
            .contains("pytest")
            .then_some("pytest"),
        Language::Go => Some("test ./..."),
        Language::Ruby if folder.join("spec").is_dir() => Some("rspec"),
        Language::Ruby => folder.join("Rakefile").is_file().then_some("rake test"),
    }
}

/// Several commands are joined in a line for the shell.
fn one_command(commands: &[String]) -> Option<String> {
    let words = match commands {
        [] => return None,
        [command] => command.split(' ').map(String::from).collect(),
        _ => vec!["sh".into(), "-c".into(), commands.join(" && ")],
    };
    Some(toml::Value::from(words).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const WITH_TESTS: &str = r#"{"scripts": {"test": "vitest"}}"#;

    /// The setup command and the check for a folder with these files, without TOML's punctuation.
    fn proposed(files: &[(&str, &str)]) -> String {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let proposal = Proposal::for_folder(folder.path());
        let commands = [proposal.setup, proposal.check].map(Option::unwrap_or_default);
        commands.join(" | ").replace(['[', ']', '"', ','], "")
    }

    #[test]
    fn each_lock_file_gives_its_commands() {
        let cases = [
            ("package-lock.json", "npm ci | npm test"),
            (
                "pnpm-lock.yaml",
                "pnpm install --frozen-lockfile | pnpm test",
            ),
            ("yarn.lock", "yarn install --frozen-lockfile | yarn test"),
            ("bun.lock", "bun install --frozen-lockfile | bun run test"),
            ("Cargo.lock", "cargo fetch --locked | cargo test"),
            ("uv.lock", "uv sync --locked | uv run pytest"),
            ("poetry.lock", "poetry install | poetry run pytest"),
            ("go.sum", "go mod download | go test ./..."),
            ("Gemfile.lock", "bundle install | bundle exec rake test"),
            ("README.md", " | "),
        ];
        for (lock_file, expected) in cases {
            let files = [
                (lock_file, ""),
                ("package.json", WITH_TESTS),
                ("pyproject.toml", "[tool.pytest]"),
                ("Rakefile", ""),
            ];
            assert_eq!(proposed(&files), expected);
        }
    }

    #[test]
    fn a_project_without_tests_gets_no_check() {
        let manifest = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
        assert_eq!(
            proposed(&[("package-lock.json", ""), ("package.json", manifest)]),
            "npm ci | "
        );
    }

    #[test]
    fn each_language_has_one_package_manager() {
        let files = [
            "yarn.lock",
            ".yarnrc.yml",
            "package-lock.json",
            "Cargo.lock",
        ]
        .map(|name| (name, ""));
        assert_eq!(
            proposed(&files),
            "sh -c yarn install --immutable && cargo fetch --locked | cargo test"
        );
    }
}

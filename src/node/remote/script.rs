//! Builds the scripts that another machine's shell reads on its standard input: `link.sh`, then
//! calls to it.
//!
//! Files are spelled out for `printf` with every character that a shell knows in octal, and words
//! are quoted. The whole is one compound command, so a script that is cut short on its way does
//! nothing at all.

use std::{io, sync::LazyLock, time::Duration};

use crate::{
    model::{RunId, text::shell_quoted},
    node::{
        RUN_DIR, RunSpec, SUPERVISOR,
        files::checked_name,
        folder::{LARGEST_NOTE, LARGEST_OUTPUTS, LARGEST_RESULT, MOST_OUTPUTS},
        output::KEPT_OUTPUT,
    },
    process::environment,
};

static LINK: LazyLock<String> = LazyLock::new(|| shortened(include_str!("link.sh")));
static SHORT_SUPERVISOR: LazyLock<String> = LazyLock::new(|| shortened(SUPERVISOR));
/// Neither a command over ssh nor a service gets the `PATH` of a login, so programs are looked for
/// here too.
pub const ADDED_PATH: [&str; 3] = ["~/.local/bin", "/opt/homebrew/bin", "/usr/local/bin"];
/// Where `printf` is not built into the shell, its argument must stay within the system's limit.
const BYTES_IN_A_PRINTF: usize = 16 << 10;
/// A shell may read this far past the end of its script, and what it has read is lost to others.
const READ_AHEAD_BYTES: usize = 64 << 10;
/// The line in front of an input that follows its script. `link.sh` knows it too.
const INPUT_HEADING: &str = "input\n";

/// Starts a run, unless it has been started or fenced off, and follows it.
pub fn launch(origin: &str, spec: &RunSpec) -> io::Result<String> {
    let mut files = vec![("prompt", spec.prompt.as_bytes())];
    for (name, contents) in &spec.files {
        files.push((checked_name(name)?, contents));
    }
    let subfolders = files
        .iter()
        .filter_map(|(name, _)| Some(name.rsplit_once('/')?.0))
        .chain(["outputs"]);
    let subfolders = joined(subfolders.map(in_folder));
    let mut writes = String::new();
    for (name, contents) in &files {
        writes += &write_command(&in_folder(name), contents);
        writes += " &&\n";
    }
    writes += &write_command("\"$folder.sh\"", SHORT_SUPERVISOR.as_bytes());
    writes += " &&\n";
    let variables = joined(
        spec.variables()
            .map(|(name, value)| quoted_with_run_dir(&format!("{name}={value}"))),
    );
    let directory = quoted_path(&spec.directory);
    let command = joined(spec.command.iter().map(|word| quoted_path(word)));
    let no_folder = shell_quoted(&crate::node::Error::NoFolder(spec.directory.clone()).to_string());
    let calls = format!(
        "if is_new; then
            private {subfolders}
            if ! cd {directory} 2>/dev/null; then refuse {no_folder}
            elif {writes} :; then (export {variables}; launch {} {command})
            else refuse 'its files could not be written on the node; is the disk full?'
            fi
        fi
        follow 0",
        seconds(spec.timeout)
    );
    Ok(full_script_with_secrets(
        origin,
        &spec.run.to_string(),
        &calls,
        &spec.secrets,
    ))
}

/// Reports on a run from `offset` in its output, and with `cancel` stops it. A run that has not
/// begun is fenced off, so that it never will.
pub fn follow(origin: &str, run: RunId, offset: u64, cancel: bool) -> String {
    let reason = if cancel { "cancelled" } else { "" };
    full_script(
        origin,
        &run.to_string(),
        &format!("follow {offset} {reason}"),
    )
}

/// Runs a short command, and reports its output and its status. A large input follows the script as
/// it is, since spelling it out would treble its size.
pub fn exec(
    origin: &str,
    command: &[String],
    directory: &str,
    input: &[u8],
    timeout: Duration,
) -> Vec<u8> {
    let program = command
        .first()
        .map(|program| quoted_path(program))
        .unwrap_or_default();
    let is_large = input.len() > BYTES_IN_A_PRINTF;
    let write_input = if is_large {
        format!("receive_input {}", INPUT_HEADING.len() + input.len())
    } else {
        write_command(&in_folder("input"), input)
    };
    let calls = format!(
        "enter {} {program}; private \"$folder\"; {write_input} && perform {} {}",
        quoted_path(directory),
        seconds(timeout) + 1,
        joined(command.iter().map(|text| quoted_path(text)))
    );
    let script = full_script(origin, "command-$$", &calls);
    if !is_large {
        return script.into();
    }
    let mut bytes = format!("{{\ninput_follows=yes\n{script}}} 3<&0\n").into_bytes();
    bytes.resize(bytes.len() + READ_AHEAD_BYTES, b'\n');
    bytes.extend_from_slice(INPUT_HEADING.as_bytes());
    bytes.extend_from_slice(input);
    bytes
}

/// Checks that runs could start on the machine, and deletes the folders of old ones.
pub fn contact(origin: &str, directory: &str, program: Option<&str>) -> String {
    let program = program.map(quoted_path).unwrap_or_default();
    let directory = quoted_path(directory);
    let calls = format!("private \"$root\"; tidy; enter {directory} {program}; echo exit 0");
    full_script(origin, "", &calls)
}

/// Deletes the folders of old runs.
pub fn tidy() -> String {
    full_script("", "", "tidy")
}

/// Removes comments, indentation and blank lines. Some shells read a pipe one byte at a time, so
/// every byte left out is time saved.
fn shortened(script: &str) -> String {
    let lines = script
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn full_script(origin: &str, run: &str, calls: &str) -> String {
    full_script_with_secrets(origin, run, calls, &[])
}

/// Wraps `calls` with `link.sh` and the variables that it needs. A worker that was started from the
/// daemon's shell has the daemon's secrets, so all but `secrets` are unset there too.
fn full_script_with_secrets(origin: &str, run: &str, calls: &str, secrets: &[String]) -> String {
    let withheld = environment::withheld()
        .into_iter()
        .filter(|name| !secrets.contains(name));
    let unset: String = withheld
        .map(|name| format!("unset {}\n", shell_quoted(&name)))
        .collect();
    format!(
        "{{\n{unset}origin={} run={run} kept_output={KEPT_OUTPUT} largest_note={LARGEST_NOTE} \
        largest_result={LARGEST_RESULT}
        largest_outputs={LARGEST_OUTPUTS} most_outputs={MOST_OUTPUTS} added_path={}\n\
        {}\n{calls}\nexit\n}} </dev/null\n",
        shell_quoted(origin),
        ADDED_PATH.map(quoted_path).join(":"),
        *LINK
    )
}

fn seconds(timeout: Duration) -> u64 {
    timeout.as_secs_f64().ceil() as u64
}

/// A shell command that writes these bytes to `path`, which is already quoted.
fn write_command(path: &str, contents: &[u8]) -> String {
    let mut text = String::from("{ :");
    for chunk in contents.chunks(BYTES_IN_A_PRINTF) {
        text.push_str(" && printf '");
        for &byte in chunk {
            if byte.is_ascii_alphanumeric() || b" .,:/_=".contains(&byte) {
                text.push(byte.into());
            } else {
                text.push('\\');
                let octal_digits = [byte >> 6, byte >> 3 & 7, byte & 7];
                text.extend(octal_digits.map(|digit| char::from(b'0' + digit)));
            }
        }
        text.push('\'');
    }
    format!("{text}; }} >{path}")
}

fn joined(words: impl Iterator<Item = String>) -> String {
    words.collect::<Vec<_>>().join(" ")
}

fn in_folder(name: &str) -> String {
    format!("\"$folder\"/{}", shell_quoted(name))
}

/// Quotes a word for the shell, with a leading `~/` standing for the node's home folder.
fn quoted_path(text: &str) -> String {
    match text.strip_prefix("~/") {
        Some(rest) => format!("\"$HOME\"/{}", quoted_with_run_dir(rest)),
        None => quoted_with_run_dir(text),
    }
}

/// Quotes a word for the shell, with [`RUN_DIR`] standing for the run's folder on the node.
fn quoted_with_run_dir(text: &str) -> String {
    text.split(RUN_DIR)
        .map(shell_quoted)
        .collect::<Vec<_>>()
        .join("\"$folder\"")
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use super::*;
    use crate::process;

    fn spec(script: &str) -> RunSpec {
        RunSpec {
            run: RunId(1),
            node: "there".into(),
            task_id: "T1'; touch pwned; '$(touch pwned)".into(),
            command: ["sh", "-c", script].map(String::from).into(),
            directory: "~/".into(),
            environment: vec![("INPUT".into(), format!("{RUN_DIR}/in/all bytes"))],
            secrets: Vec::new(),
            files: vec![("in/all bytes".into(), (0..=255).collect())],
            prompt: String::new(),
            timeout: Duration::from_secs(600),
            transfer: None,
        }
    }

    async fn answer(home: &Path, script: &(impl AsRef<[u8]> + ?Sized)) -> String {
        let mut shell = process::command("sh", home);
        shell
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", home);
        let output = process::run(shell, script.as_ref(), Duration::from_secs(60))
            .await
            .unwrap();
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    #[tokio::test]
    async fn a_spec_arrives_as_it_was_and_runs_once_however_often_it_is_sent() {
        let home = tempfile::tempdir().unwrap();
        let spec = spec(r#"cat "$INPUT" >>got; printf %s "$AUTOPILOT_TASK_ID" >>got"#);
        for _ in 0..2 {
            assert!(
                answer(home.path(), &launch("o", &spec).unwrap())
                    .await
                    .ends_with("exit 0\n")
            );
        }
        assert_eq!(
            fs::read(home.path().join("got")).unwrap(),
            [&spec.files[0].1, spec.task_id.as_bytes()].concat()
        );
        assert!(!home.path().join("pwned").exists());
    }

    #[tokio::test]
    async fn a_script_that_is_cut_short_does_nothing() {
        let home = tempfile::tempdir().unwrap();
        let script = launch("o", &spec("touch ran")).unwrap();
        for length in (0..script.rfind('}').unwrap()).rev().step_by(499) {
            assert_eq!(answer(home.path(), &script[..length]).await, "");
        }
        assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
    }

    #[tokio::test]
    async fn a_large_input_arrives_whole_or_its_command_does_not_run() {
        let home = tempfile::tempdir().unwrap();
        let input: Vec<u8> = (0..=255).cycle().take(300_000).collect();
        let command = ["sh", "-c", "cat >got"].map(String::from);
        let script = exec("o", &command, "~/", &input, Duration::from_secs(60));
        for missing in [1, 70_000, input.len()] {
            let answer = answer(home.path(), &script[..script.len() - missing]).await;
            assert!(answer.ends_with("exit no-input\n") && !home.path().join("got").exists());
        }
        assert!(answer(home.path(), &script).await.ends_with("exit 0\n"));
        assert_eq!(fs::read(home.path().join("got")).unwrap(), input);
    }

    #[tokio::test]
    async fn a_run_that_has_been_called_absent_never_starts() {
        let home = tempfile::tempdir().unwrap();
        for script in [
            follow("o", RunId(1), 0, false),
            launch("o", &spec("touch ran")).unwrap(),
        ] {
            assert!(
                answer(home.path(), &script)
                    .await
                    .ends_with("exit absent\n")
            );
        }
        assert!(!home.path().join("ran").exists());
    }

    #[tokio::test]
    async fn a_follower_sees_the_end_though_another_reader_took_its_end_of_file() {
        // After the true end-of-file, this `read` sleeps on until the pipe has another writer.
        let losing_read = r#"read() {
            [ "$2" = _ ] || { command read "$@"; return; }
            command read "$@"
            : >"$HOME/lost"
            command read "$@" <"$folder.lock"
        }"#;
        let home = tempfile::tempdir().unwrap();
        let script = launch("o", &spec("exit 7")).unwrap();
        let answer = answer(home.path(), &format!("{losing_read}\n{script}")).await;
        assert!(answer.ends_with("exit 7\n"), "{answer}");
        assert!(home.path().join("lost").exists());
    }

    #[tokio::test]
    async fn outputs_past_the_limit_are_refused_without_being_sent() {
        let home = tempfile::tempdir().unwrap();
        let spec = spec(r#"head -c 17000000 /dev/zero >"$AUTOPILOT_OUTPUTS/large""#);
        let answer = answer(home.path(), &launch("o", &spec).unwrap()).await;
        assert!(answer.len() < 100 && answer.ends_with("file 0 refused/large\nexit 0\n"));
    }
}

//! Tests the config's defaults, and the messages for its mistakes.

use super::*;

fn parse(text: &str) -> Result<Config, String> {
    Config::parse(ConfigText {
        name: "autopilot.toml".into(),
        text: Some(text.into()),
    })
    .map_err(|error| error.to_string())
}

#[test]
fn an_empty_config_holds_what_it_cannot_check() {
    let config = parse("").unwrap();
    assert_eq!(
        (config.gate.without_judge, config.gate.settle.as_secs()),
        (WithoutJudge::Hold, 15)
    );
    assert_eq!(config.files.tasks, ["tasks.md"]);
}

#[test]
fn a_config_saved_on_windows_reads_the_same() {
    let config =
        parse("\u{feff}[gate]\r\nsettle = \"3s\"\r\n[files]\r\ntasks = \"TODO.md\"").unwrap();
    assert_eq!(
        (config.gate.settle.as_secs(), &config.files.tasks[..]),
        (3, &["TODO.md".to_owned()][..])
    );
}

#[test]
fn mistakes_in_prices_keys_and_the_sandbox_are_explained() {
    let node = |agent, more| format!("[[node]]\nname = 'a'\nagent = '{agent}'\n{more}");
    let sandbox = |setting| format!("[sandbox]\n{setting}");
    for (text, expected) in [
        (node("claude", "input_price = 1.0"), "prices are only for"),
        (node("codex", "input_price = 1.0"), "go together"),
        (node("gemini", "daily_usd = 5.0"), "needs its `input_price`"),
        (
            sandbox("hosts = ['https://a.com']"),
            ":2: `hosts` takes names",
        ),
        (sandbox("hosts = ['*.com']"), "\"*.com\" is not one"),
        (sandbox("hosts = ['*']"), "\"*\" is not one"),
        (sandbox("writable = ['cache']"), "begin with / or ~/"),
        (sandbox("writable = ['~/.cache/*']"), "no wildcard"),
    ] {
        let error = parse(&text).unwrap_err();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn each_mistake_is_named_with_its_line() {
    let node = "[[node]]\nname = 'a'\ncommand = ['w']\n";
    let judge = "[[judge]]\nkind = 'codex'\n";
    for (text, expected) in [
        (
            "[gate]\n\nsetle = '1s'".to_owned(),
            ":3: unknown field `setle`, expected one of `on_stale`",
        ),
        ("[gate]\nsettle = 15".into(), ":2: expected a duration"),
        (
            "[gate]\nsettle = '999999years'".into(),
            ":2: expected a duration of up to ten years",
        ),
        (
            "[gate]\non_stale = 'drop'".into(),
            ":2: unknown variant `drop`, expected `close` or `hold`",
        ),
        ("[gate]\nschedule = '* * *'".into(), ":2: "),
        (
            "[gate]\nmax_close_share = 50".into(),
            ":2: expected a share",
        ),
        (
            "[verify]\ncommand = 'cargo test'".into(),
            ":2: a command is a list of strings",
        ),
        (
            "[verify]\ncommand = []".into(),
            ":2: a command is a list of strings",
        ),
        (format!("{node}slots = 0"), ":4: invalid value"),
        (
            format!("{node}kind = 'local'\nhost = 'desk'"),
            ":1: `host` and `ssh_options` need kind",
        ),
        (
            format!("{node}kind = 'ssh'"),
            ":1: an ssh node needs a `host`",
        ),
        (
            format!("{node}kind = 'pull'"),
            ":1: a pull node has no `command`",
        ),
        (
            format!("{node}kind = 'nats'\nurl = 'nats://me:pw@hub'"),
            ":1: the server's address must hold no secret",
        ),
        (format!("{node}{node}"), ":4: another node is named `a`"),
        (format!("{judge}role = 'sweep'"), ":1: no judge may confirm"),
        (
            format!("{judge}[gate]\nquorum = 2"),
            ":4: the quorum is more than",
        ),
        (
            format!("[gate]\ndaily_usd = 1\n{judge}"),
            ":3: `daily_usd` needs",
        ),
        ("[gate\n".into(), ":1: "),
    ] {
        let error = parse(&text).unwrap_err();
        assert!(
            error.starts_with(&format!("autopilot.toml{expected}")),
            "{text}\n{error}"
        );
    }
}

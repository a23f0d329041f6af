//! `--host` and `connect`, which run commands on the daemon's machine.

use std::{
    ffi::OsString,
    fs,
    io::{self, BufRead, BufReader, IsTerminal},
    net::{Ipv4Addr, SocketAddr, TcpListener},
    os::unix::process::CommandExt,
    process::{ExitCode, Stdio},
};

use serde_json::json;

use super::{args::Command, error::Refused, host::Host, output::Out, web};
use crate::{
    config::Paths,
    ops::SignIn,
    session::{Error, Result},
};

/// The host that `connect` has chosen for this workspace.
pub fn connected_host(paths: &Paths) -> Option<Host> {
    fs::read_to_string(paths.connection()).ok()?.parse().ok()
}

/// A host is saved only once it has answered for the workspace.
pub fn connect(paths: &Paths, to: Option<Host>, off: bool, out: &mut Out) -> Result<()> {
    let file = paths.connection();
    if let Some(host) = to {
        let host = host.for_workspace(&paths.root);
        ask(&host, &["status"])?;
        fs::write(&file, host.to_string()).map_err(Error::io(&file))?;
    } else if off && file.exists() {
        fs::remove_file(&file).map_err(Error::io(&file))?;
    }
    let host = connected_host(paths).map(|host| host.to_string());
    out.show(&json!({"host": host}), |_, out| match &host {
        Some(host) => writeln!(
            out,
            "Commands in this folder run on {host}. `--local` runs one here, and \
             `autopilot connect --off` ends this."
        ),
        None => writeln!(out, "Commands in this folder run on this machine."),
    });
    Ok(())
}

/// Runs the command line on the host. Except for `console`, ssh takes the place of this process, so
/// that signals, the terminal and the exit code are all its own.
pub fn run_on(
    host: &Host,
    mut command: Command,
    arguments: &[OsString],
    out: &mut Out,
) -> Result<ExitCode> {
    if let Command::Console { new_token } = command {
        return forward_console(host, new_token, out);
    }
    let is_mcp = matches!(command, Command::Mcp);
    let (mode, stdin) = match command.input() {
        Some(input) if input.is_piped => ("-T", Stdio::inherit()),
        Some(input) => ("-T", input.open_file()?.into()),
        None if is_mcp => ("-T", Stdio::inherit()),
        // With a terminal, the command there gets keys, colours and Ctrl-C.
        None if io::stdin().is_terminal() && io::stdout().is_terminal() => {
            eprintln!("{}", console::style(format!("on {host}")).dim());
            ("-t", Stdio::inherit())
        }
        // ssh would use up the input of a script that calls this in a loop.
        None => ("-T", Stdio::null()),
    };
    let arguments = arguments[1..].iter().map(|it| it.to_string_lossy().into());
    let line = host.command_line(&arguments.collect::<Vec<_>>());
    Err(Error::io("ssh")(
        host.ssh(&[mode]).arg(line).stdin(stdin).exec(),
    ))
}

/// Runs a command on the host and returns what it printed. Its errors go straight to the terminal.
fn ask(host: &Host, arguments: &[&str]) -> Result<Vec<u8>> {
    let arguments: Vec<_> = arguments.iter().map(|&it| it.to_owned()).collect();
    let mut ssh = host.ssh(&["-T"]);
    ssh.arg(host.command_line(&arguments));
    let output = ssh.stderr(Stdio::inherit()).output();
    let output = output.map_err(Error::io("ssh"))?;
    if !output.status.success() {
        return Err(no_answer(host));
    }
    Ok(output.stdout)
}

fn no_answer(host: &Host) -> Error {
    let host = host.to_string();
    Refused::HostFailed { host }.into()
}

/// Prints an address on this machine that signs in, and forwards its port until this is stopped.
fn forward_console(host: &Host, new_token: bool, out: &mut Out) -> Result<ExitCode> {
    let mut arguments = vec!["console", "--json"];
    arguments.extend(new_token.then_some("--new-token"));
    let printed = ask(host, &arguments)?;
    // A login shell may print a greeting first.
    let mut lines = printed.split(|&byte| byte == b'\n');
    let there = lines.find_map(|line| serde_json::from_slice::<SignIn>(line).ok());
    let there = there.ok_or_else(|| no_answer(host))?;
    let here = free_address(there.address.port()).map_err(Error::io("a local port"))?;

    // A shared connection would keep the port after we have gone. The remote command reads our pipe,
    // so that ssh ends however this process does.
    let forward = format!("{here}:{}", there.address);
    let options = ["-T", "-S", "none", "-o", "ExitOnForwardFailure=yes", "-L"];
    let mut ssh = host.ssh(&[&options[..], &[&forward]].concat());
    ssh.arg("echo forwarding; exec cat");
    let ssh = ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut ssh = ssh.map_err(Error::io("ssh"))?;
    let _pipe = ssh.stdin.take();
    let printed = ssh.stdout.take().map(BufReader::new);
    let mut lines = printed.into_iter().flat_map(BufRead::lines);
    if lines.any(|line| line.is_ok_and(|line| line == "forwarding")) {
        web::show_sign_in(&there.forwarded_to(here), out);
        out.flush();
        eprintln!("The console of {host} is forwarded until you press Ctrl-C.");
    }
    ssh.wait().map_err(Error::io("ssh"))?;
    Err(no_answer(host))
}

/// The same port as there if it is free, since a browser stays signed in to one port.
fn free_address(port: u16) -> io::Result<SocketAddr> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    bind(port).or_else(|_| bind(0))?.local_addr()
}

//! What only the terminal refuses.

use crate::session::refusals;

refusals! {
    /// Why `worker` cannot serve, `review` cannot ask, or a host cannot be used.
    pub(super) enum Refused: Conflict {
        BadServer { cause: String } => {
            code: "bad_server",
            message: "{cause}",
            hint: JsonOnly("correct the server's address or the TLS options"),
        }
        HostFailed { host: String } => {
            code: "host_failed",
            message: "autopilot on {host} failed or could not be reached",
            hint: Appended("check that `ssh` reaches it, and name the workspace's folder there as \
                HOST:DIR"),
        }
        NoTerminal => {
            code: "no_terminal",
            message: "`review` reads keys, so it needs a terminal",
            hint: Appended("`autopilot inbox` lists the same, with the commands for a script"),
        }
        BadMachineName => {
            code: "bad_machine_name",
            message: "this machine's name can't be used",
            hint: Appended("give a --name"),
        }
        WorkerFailed { cause: String } => {
            code: "worker_failed",
            message: "{cause}",
            hint: JsonOnly("mend the cause, and start the worker again"),
        }
    }
}

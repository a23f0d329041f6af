//! A terminal with the binary running in it, at which a test presses keys.

use std::{
    fs::File,
    io::{Read, Write},
    process::{Child, Command},
    sync::{Arc, Mutex},
};

use rustix::{
    pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt},
    termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize},
};

use super::{Workspace, fleet::succeed, wait_until};

pub struct Terminal {
    device: Device,
    /// How much of what it has printed a test has waited for already.
    seen: usize,
    /// How many keys have been pressed, besides typed answers.
    pub keys: usize,
}

enum Device {
    Pty {
        child: Child,
        master: File,
        printed: Arc<Mutex<Vec<u8>>>,
    },
    Tmux {
        socket: String,
    },
}

impl Terminal {
    /// Runs the command on a bare pseudo-terminal.
    pub fn start(mut command: Command) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let name = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
        let slave = File::options().read(true).write(true).open(name).unwrap();
        let size = Winsize {
            ws_row: 40,
            ws_col: 120,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        tcsetwinsize(&slave, size).unwrap();
        let stream = || slave.try_clone().unwrap();
        command.env("TERM", "xterm").env("LANG", "C.UTF-8");
        command.stdin(stream()).stdout(stream()).stderr(stream());
        let child = command.spawn().unwrap();

        let master = File::from(master);
        let printed = Arc::<Mutex<Vec<u8>>>::default();
        let (mut reader, copy) = (master.try_clone().unwrap(), printed.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                copy.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self::new(Device::Pty {
            child,
            master,
            printed,
        })
    }

    /// Runs the command in a window of a tmux server of its own, 80 columns by 24 lines.
    pub fn in_tmux(workspace: &Workspace, command: &Command) -> Self {
        let socket = workspace.home().join("tmux").display().to_string();
        let mut tmux = Command::new("tmux");
        let variables = command.get_envs();
        tmux.env_clear()
            .envs(variables.filter_map(|(name, value)| Some((name, value?))))
            .env("LANG", "C.UTF-8")
            .current_dir(workspace.path(""))
            .args(["-S", &socket, "new-session", "-d", "-x", "80", "-y", "24"])
            .args(["sh", "-c", r#""$0" "$@"; echo "exited $?"; sleep 600"#])
            .arg(command.get_program())
            .args(command.get_args());
        succeed(&mut tmux);
        Self::new(Device::Tmux { socket })
    }

    fn new(device: Device) -> Self {
        Self {
            device,
            seen: 0,
            keys: 0,
        }
    }

    /// All that it has shown, without colours.
    pub fn printed(&self) -> String {
        let bytes = match &self.device {
            Device::Pty { printed, .. } => printed.lock().unwrap().clone(),
            Device::Tmux { socket } => {
                let capture = ["-S", socket, "capture-pane", "-p", "-J", "-S", "-"];
                Command::new("tmux").args(capture).output().unwrap().stdout
            }
        };
        console::strip_ansi_codes(&String::from_utf8_lossy(&bytes)).replace('\r', "")
    }

    /// Waits until these words are shown anew, and gives what was shown up to their end.
    pub fn wait_for(&mut self, words: &str) -> String {
        let new = || self.printed().get(self.seen..).unwrap_or("").to_owned();
        wait_until(&format!("{words:?} is shown"), || new().contains(words));
        let mut shown = new();
        shown.truncate(shown.find(words).unwrap() + words.len());
        self.seen += shown.len();
        shown
    }

    /// Waits for the keys of an item that shows these words, and presses one. Gives the item's text.
    pub fn choose(&mut self, words: &str, key: char) -> String {
        let shown = self.wait_for(words) + &self.wait_for("[q] quit");
        self.keys += 1;
        self.send(&key.to_string());
        shown
    }

    /// Waits to be asked for words, and types them.
    pub fn answer(&mut self, words: &str) {
        self.wait_for("(empty to go back):");
        self.send(&format!("{words}\r"));
    }

    pub fn send(&mut self, text: &str) {
        match &mut self.device {
            Device::Pty { master, .. } => {
                // Until the program reads keys, the terminal would take Ctrl-C for itself.
                let reads_keys = || {
                    !tcgetattr(&*master)
                        .unwrap()
                        .local_modes
                        .contains(LocalModes::ICANON)
                };
                wait_until("it reads keys", reads_keys);
                master.write_all(text.as_bytes()).unwrap();
            }
            Device::Tmux { socket } => {
                succeed(Command::new("tmux").args(["-S", socket, "send-keys", "-l", text]));
            }
        }
    }

    /// Waits for the command to end, and says whether it succeeded.
    pub fn finish(&mut self) -> bool {
        let Device::Pty { child, .. } = &mut self.device else {
            self.wait_for("exited ");
            return self.printed().contains("exited 0");
        };
        wait_until("it has ended", || child.try_wait().unwrap().is_some());
        child.wait().unwrap().success()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- terminal\n{}", self.printed());
        }
        match &mut self.device {
            Device::Pty { child, .. } => drop(child.kill().and_then(|()| child.wait())),
            Device::Tmux { socket } => {
                let _ = Command::new("tmux")
                    .args(["-S", socket, "kill-server"])
                    .output();
            }
        }
    }
}

//! Says when one of the user's files may have changed.
//!
//! It watches folders rather than files. Many editors save by renaming a new file over the old one,
//! and a watch on the old file would see nothing more.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::{
    Error, Layout,
    discover::{Discovery, WatchedNames},
};

pub struct Watcher {
    layout: Layout,
    extra: Vec<PathBuf>,
    discovery: Discovery,
    backend: RecommendedWatcher,
    filter: Arc<Mutex<Filter>>,
}

/// Decides which events are worth a wake-up. The backend's thread shares it, so it must not be
/// locked during a call to the backend, which waits for that thread.
struct Filter {
    folders: BTreeMap<PathBuf, WatchedNames>,
    /// Folders whose watch may have ended. The inode does not tell, because a folder that is
    /// removed and made again can get the same one.
    to_rewatch: BTreeSet<PathBuf>,
    wake: Box<dyn Fn() + Send>,
}

impl Filter {
    fn handle(&mut self, event: notify::Result<Event>) {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            // Events were lost, so anything may have changed.
            self.to_rewatch.extend(self.folders.keys().cloned());
            (self.wake)();
            return;
        };
        let mut matters = false;
        for path in &event.paths {
            if self.folders.contains_key(path) {
                self.to_rewatch.insert(path.clone());
                matters = true;
            }
            let watched = path.parent().and_then(|folder| self.folders.get(folder));
            matters |= watched.is_some_and(|names| names.covers(path));
        }
        if matters {
            (self.wake)();
        }
    }
}

impl Watcher {
    /// Calls `wake`, from any thread, when one of the layout's files or an `extra` one may have
    /// changed.
    pub fn new(
        layout: &Layout,
        extra: &[PathBuf],
        wake: impl Fn() + Send + 'static,
    ) -> Result<Self, Error> {
        let discovery = Discovery::search(layout, extra);
        let filter = Filter {
            folders: discovery.folders.clone(),
            to_rewatch: BTreeSet::new(),
            wake: Box::new(wake),
        };
        let filter = Arc::new(Mutex::new(filter));
        let shared = filter.clone();
        // By default a read is an event too, and each pass would cause the next.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let mut backend =
            RecommendedWatcher::new(move |event| lock(&shared).handle(event), config)?;
        for folder in discovery.folders.keys() {
            watch(&mut backend, folder)?;
        }
        Ok(Self {
            layout: layout.clone(),
            extra: extra.to_vec(),
            discovery,
            backend,
            filter,
        })
    }

    /// Starts to watch new folders and link targets. If there are any it wakes once, since they
    /// went unwatched until now.
    pub fn refresh(&mut self) {
        let to_rewatch = mem::take(&mut lock(&self.filter).to_rewatch);
        if to_rewatch.is_empty() && self.discovery.is_current() {
            return;
        }
        let discovery = Discovery::search(&self.layout, &self.extra);
        let old = mem::replace(&mut self.discovery, discovery).folders;
        let new = &self.discovery.folders;
        if to_rewatch.is_empty() && old == *new {
            return;
        }
        lock(&self.filter).folders.clone_from(new);
        let identity = |folders: &BTreeMap<_, WatchedNames>, path: &PathBuf| {
            folders.get(path).map(|names| names.identity)
        };
        let differs = |path: &&PathBuf| {
            to_rewatch.contains(*path) || identity(&old, path) != identity(new, path)
        };
        for folder in old.keys().filter(differs) {
            // An error means that the watch ended with its folder.
            let _ = self.backend.unwatch(folder);
        }
        for folder in new.keys().filter(differs) {
            if let Err(error) = watch(&mut self.backend, folder) {
                tracing::warn!(
                    "{error}; changes in {} wait for the next scheduled pass",
                    folder.display()
                );
            }
        }
        (lock(&self.filter).wake)();
    }
}

/// Watches one folder. One that is gone or unreadable is no error here, because the reader reports
/// it.
fn watch(backend: &mut RecommendedWatcher, folder: &Path) -> Result<(), Error> {
    match backend.watch(folder, RecursiveMode::NonRecursive) {
        Err(error) if folder.read_dir().is_ok() => Err(error.into()),
        _ => Ok(()),
    }
}

fn lock(filter: &Mutex<Filter>) -> MutexGuard<'_, Filter> {
    filter.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink, sync::mpsc, time::Duration};

    use super::{super::testing::Folder, *};

    struct Watched {
        folder: Folder,
        watcher: Watcher,
        wakes: mpsc::Receiver<()>,
    }

    impl Watched {
        fn new(folder: Folder, layout: &Layout) -> Self {
            let (sender, wakes) = mpsc::channel();
            let wake = move || sender.send(()).unwrap_or_default();
            let watcher =
                Watcher::new(layout, &[folder.path("config/autopilot.toml")], wake).unwrap();
            let mut watched = Self {
                folder,
                watcher,
                wakes,
            };
            watched.settle();
            watched
        }

        /// Does as the daemon does until no more wake-ups come, and counts them.
        fn settle(&mut self) -> usize {
            let wakes = std::iter::from_fn(|| {
                self.watcher.refresh();
                self.wakes.recv_timeout(Duration::from_millis(100)).ok()
            });
            let count = wakes.take(100).count();
            assert!(count < 100, "the watcher wakes itself");
            count
        }

        #[track_caller]
        fn wakes_on(&mut self, change: impl FnOnce(&Folder)) {
            change(&self.folder);
            self.wakes.recv_timeout(Duration::from_secs(30)).unwrap();
            self.settle();
        }
    }

    fn watched(files: &[&str]) -> Watched {
        let folder = Folder::with(files);
        let layout = folder.layout();
        Watched::new(folder, &layout)
    }

    #[test]
    fn every_kind_of_save_wakes() {
        let mut watched = watched(&["TASKS.md", "config/autopilot.toml"]);
        for _ in 0..2 {
            watched.wakes_on(|folder| folder.save_by_rename("TASKS.md", "renamed"));
        }
        watched.wakes_on(|folder| folder.write("TASKS.md", "in place"));
        watched.wakes_on(|folder| fs::remove_file(folder.path("TASKS.md")).unwrap());
        watched.wakes_on(|folder| folder.write("done.md", "new"));
        watched.wakes_on(|folder| folder.save_by_rename("config/autopilot.toml", ""));
    }

    #[test]
    fn folders_made_later_or_made_again_are_watched() {
        let mut watched = watched(&[]);
        watched.wakes_on(|folder| folder.write("decision-log/2026/a.md", "a"));
        watched.wakes_on(|folder| folder.write("decision-log/2026/결정.md", "b"));
        watched.wakes_on(|folder| {
            fs::remove_dir_all(folder.path("decision-log")).unwrap();
            folder.write("decision-log/2026/a.md", "a");
        });
        watched.wakes_on(|folder| folder.write("decision-log/2026/a.md", "edited"));
        watched.wakes_on(|folder| {
            fs::rename(folder.path("decision-log/2026"), folder.path("elsewhere")).unwrap()
        });
    }

    #[test]
    fn the_target_of_a_link_is_watched() {
        let vault = Folder::with(&["list.md", "log/a.md"]);
        let mut watched = watched(&[]);
        watched.wakes_on(|folder| symlink(vault.path("list.md"), folder.path("tasks.md")).unwrap());
        watched.wakes_on(|_| vault.save_by_rename("list.md", "edited"));
        watched.wakes_on(|folder| symlink(vault.path("log"), folder.path("decision-log")).unwrap());
        watched.wakes_on(|_| vault.write("log/b.md", "new"));
    }

    #[test]
    fn a_new_match_for_a_glob_wakes() {
        let folder = Folder::with(&["specs/a/tasks.md"]);
        let layout = Layout {
            tasks: vec!["specs/*/tasks.md".into()],
            ..folder.layout()
        };
        let mut watched = Watched::new(folder, &layout);
        watched.wakes_on(|folder| fs::create_dir(folder.path("specs/b")).unwrap());
        watched.wakes_on(|folder| folder.write("specs/b/tasks.md", "new"));
    }

    #[test]
    #[cfg(target_os = "linux")] // FSEvents may deliver the events of the set-up late.
    fn reads_and_unrelated_files_do_not_wake() {
        let mut watched = watched(&["tasks.md", "decision-log/a.md"]);
        super::super::Reader::new(watched.folder.layout()).read();
        for unrelated in [
            "notes.md",
            ".tasks.md.swp",
            "src/tasks.md",
            "decision-log/a.md~",
            "decision-log/a.png",
        ] {
            watched.folder.write(unrelated, "text");
        }
        assert_eq!(watched.settle(), 0);
    }

    #[test]
    fn an_overflow_wakes() {
        let watched = watched(&[]);
        let overflow = Event::new(notify::EventKind::Other).set_flag(notify::event::Flag::Rescan);
        lock(&watched.watcher.filter).handle(Ok(overflow));
        assert_eq!(watched.wakes.try_recv(), Ok(()));
    }
}

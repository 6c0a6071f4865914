//! Keeps a view of the board up to date while any page is open. With none open, it sleeps.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, SyncSender};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::watch;

use crate::board::services::{Board, View};
use crate::sys::platform;

/// Lets the writes of one step land, so that they show together.
const SETTLING: Duration = Duration::from_millis(10);
/// The least time between two looks, however fast an agent writes.
const PACE: Duration = Duration::from_millis(80);
/// On Windows a watch keeps its folder from being removed, so there the roots are watched with all that they hold,
/// and files elsewhere are left to the pulse.
const BY_ROOTS: bool = cfg!(windows);
/// How often to ask the view whether it is outdated.
const PULSE: Duration = Duration::from_millis(if BY_ROOTS { 200 } else { 1000 });
/// The system tells nothing of a network folder, or of a request that expires.
const POLL: Duration = Duration::from_secs(10);
/// Where it refuses to watch at all.
const POLL_BLIND: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Watcher {
    views: watch::Sender<Arc<View>>,
    nudges: SyncSender<()>,
}

impl Watcher {
    pub fn start(board: Arc<Board>) -> std::io::Result<Self> {
        let (nudges, inbox) = mpsc::sync_channel(1);
        let watcher = Self {
            views: watch::Sender::default(),
            nudges,
        };
        let own = watcher.clone();
        std::thread::Builder::new().spawn(move || own.run(&board, &inbox))?;
        Ok(watcher)
    }

    /// Asks for another look.
    pub fn nudge(&self) {
        let _ = self.nudges.try_send(());
    }

    /// The views from now on, starting with a fresh one.
    pub fn subscribe(&self) -> watch::Receiver<Arc<View>> {
        let views = self.views.subscribe();
        self.nudge();
        views
    }

    /// Whether these files are no part of the board, as those of a build are.
    fn ignores(&self, paths: &[PathBuf]) -> bool {
        let view = self.views.borrow();
        let is_source =
            |path: &PathBuf| path.ancestors().take(2).any(|it| view.sources.contains(it));
        !paths.is_empty() && !paths.iter().any(is_source)
    }

    fn run(&self, board: &Board, inbox: &Receiver<()>) {
        // Reads every file once, ahead of the first page.
        board.view();
        while inbox.recv().is_ok() {
            let mut watches = Watches::new(self.clone());
            while self.views.receiver_count() > 0 {
                let (began, view) = (Instant::now(), Arc::new(board.view()));
                self.views.send_replace(Arc::clone(&view));
                // What changed before its watch began would go unseen.
                if watches.cover(if BY_ROOTS { &view.roots } else { &view.sources }) {
                    self.nudge();
                }
                let poll = if watches.is_blind { POLL_BLIND } else { POLL };
                while inbox.recv_timeout(poll.min(PULSE)).is_err() {
                    if began.elapsed() >= poll || view.is_outdated() {
                        break;
                    }
                }
                std::thread::sleep(PACE.saturating_sub(began.elapsed()).max(SETTLING));
                let _ = inbox.try_recv();
            }
        }
    }
}

struct Watches {
    system: Option<RecommendedWatcher>,
    /// What was at each path, since a watch stays with a folder that is replaced.
    watched: HashMap<PathBuf, (u64, Option<std::time::SystemTime>)>,
    is_blind: bool,
}

impl Watches {
    fn new(watcher: Watcher) -> Self {
        let system = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // A look at the files is itself an access.
            if !event.is_ok_and(|event| {
                event.kind.is_access() || (BY_ROOTS && watcher.ignores(&event.paths))
            }) {
                watcher.nudge();
            }
        });
        Self {
            is_blind: system.is_err(),
            system: system.ok(),
            watched: HashMap::new(),
        }
    }

    /// Watches these and no others. Tells whether any is new.
    fn cover(&mut self, sources: &BTreeSet<PathBuf>) -> bool {
        let Some(system) = &mut self.system else {
            return false;
        };
        let identify = |path: &PathBuf| {
            let metadata = path.metadata().ok()?;
            Some((
                path.clone(),
                (platform::file_id(&metadata), metadata.created().ok()),
            ))
        };
        let old = std::mem::replace(
            &mut self.watched,
            sources.iter().filter_map(identify).collect(),
        );
        for (path, _) in old
            .iter()
            .filter(|(path, was)| self.watched.get(*path) != Some(was))
        {
            let _ = system.unwatch(path);
        }
        let depth = if BY_ROOTS {
            RecursiveMode::Recursive
        } else {
            RecursiveMode::NonRecursive
        };
        let mut any = false;
        for (path, _) in self
            .watched
            .iter()
            .filter(|(path, is)| old.get(*path) != Some(is))
        {
            self.is_blind |= system.watch(path, depth).is_err() && path.exists();
            any = true;
        }
        any
    }
}

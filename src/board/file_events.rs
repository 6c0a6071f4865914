//! Keeps a snapshot of the board up to date while any page is open, and sleeps while no page is.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, SyncSender};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::watch;

use crate::board::services::snapshot::BoardSnapshot;
use crate::board::services::{Board, snapshot};
use crate::sys::platform;

/// How long to wait after a change, so that the writes of one step appear together.
const SETTLING: Duration = Duration::from_millis(10);
/// The least time between two snapshots, however fast an agent writes.
const PACE: Duration = Duration::from_millis(80);
/// On Windows a watched folder cannot be removed. There, only the snapshot's roots are watched,
/// recursively, and files elsewhere are left to `BoardSnapshot::is_outdated`.
const BY_ROOTS: bool = cfg!(windows);
/// How often to ask the snapshot whether it is outdated.
const OUTDATED_CHECK: Duration = Duration::from_millis(if BY_ROOTS { 200 } else { 1000 });
/// How often to take a snapshot regardless. No event comes for a network folder, or for a request
/// that expires.
const POLL: Duration = Duration::from_secs(10);
/// A large board is polled less often: after this many times the time that its snapshot took, up to
/// `SLOWEST_POLL`.
const REST_FACTOR: u32 = 3000;
const SLOWEST_POLL: Duration = Duration::from_secs(30);
/// How often to take a snapshot when the operating system refuses a watch.
const POLL_UNWATCHED: Duration = Duration::from_millis(250);

/// A handle on the thread that watches the project's files and publishes snapshots. A subscriber
/// always gets the newest snapshot, and may skip older snapshots.
#[derive(Clone)]
pub struct Watcher {
    snapshots: watch::Sender<Arc<BoardSnapshot>>,
    nudges: SyncSender<()>,
}

impl Watcher {
    pub fn start(board: Arc<Board>) -> std::io::Result<Self> {
        let (nudges, inbox) = mpsc::sync_channel(1);
        let watcher = Self {
            snapshots: watch::Sender::default(),
            nudges,
        };
        let own = watcher.clone();
        std::thread::Builder::new().spawn(move || own.run(&board, &inbox))?;
        Ok(watcher)
    }

    /// Asks for a new snapshot.
    pub fn nudge(&self) {
        let _ = self.nudges.try_send(());
    }

    /// Returns the snapshots from now on, starting with a fresh snapshot.
    pub fn subscribe(&self) -> watch::Receiver<Arc<BoardSnapshot>> {
        let snapshots = self.snapshots.subscribe();
        self.nudge();
        snapshots
    }

    /// Whether none of these paths affects the board, as with the output of a build.
    fn ignores(&self, paths: &[PathBuf]) -> bool {
        let snapshot = self.snapshots.borrow();
        let is_source = |path: &PathBuf| {
            path.ancestors()
                .take(2)
                .any(|it| snapshot.sources.contains(it))
        };
        !paths.is_empty() && !paths.iter().any(is_source)
    }

    fn run(&self, board: &Board, inbox: &Receiver<()>) {
        // Fill the caches before the first page opens.
        snapshot::take(board);
        while inbox.recv().is_ok() {
            let mut watches = Watches::new(self.clone());
            while self.snapshots.receiver_count() > 0 {
                let began = Instant::now();
                let snapshot = Arc::new(snapshot::take(board));
                self.snapshots.send_replace(Arc::clone(&snapshot));
                // A change between the snapshot and the start of a new watch would be missed, so
                // take another snapshot.
                if watches.cover(if BY_ROOTS {
                    &snapshot.roots
                } else {
                    &snapshot.sources
                }) {
                    self.nudge();
                }
                let poll = if watches.has_failed {
                    POLL_UNWATCHED
                } else {
                    (began.elapsed() * REST_FACTOR).clamp(POLL, SLOWEST_POLL)
                };
                while inbox.recv_timeout(poll.min(OUTDATED_CHECK)).is_err() {
                    let has_no_page = self.snapshots.receiver_count() == 0;
                    if has_no_page || began.elapsed() >= poll || snapshot.is_outdated() {
                        break;
                    }
                }
                std::thread::sleep(PACE.saturating_sub(began.elapsed()).max(SETTLING));
                let _ = inbox.try_recv();
            }
        }
    }
}

/// The operating system's watches, which exist only while a page is open.
struct Watches {
    system: Option<RecommendedWatcher>,
    /// The identity of the file at each watched path. A watch stays with the old folder when a
    /// folder is replaced, so it must then be renewed.
    watched: HashMap<PathBuf, (u64, Option<std::time::SystemTime>)>,
    has_failed: bool,
}

impl Watches {
    fn new(watcher: Watcher) -> Self {
        let system = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // Ignore access events, because taking a snapshot causes them.
            if !event.is_ok_and(|event| {
                event.kind.is_access() || (BY_ROOTS && watcher.ignores(&event.paths))
            }) {
                watcher.nudge();
            }
        });
        Self {
            has_failed: system.is_err(),
            system: system.ok(),
            watched: HashMap::new(),
        }
    }

    /// Watches exactly `sources`, and returns whether any watch is new.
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
            self.has_failed |= system.watch(path, depth).is_err() && path.exists();
            any = true;
        }
        any
    }
}

//! Tells from a few stamps that a slow scan of a vault's folders would find nothing new.

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use crate::sys::file;

/// Some file systems never change a folder's date, so a scan is repeated anyway after this many
/// times the scan's own duration. A small vault is scanned again almost at once, and no vault takes
/// more than 0.2% of a core.
const REST_FACTOR: u32 = 500;
const LONGEST_REST: Duration = Duration::from_secs(300);

/// The part of a stamp that stays when a file is changed in place.
pub fn identity(stamp: &str) -> &str {
    stamp
        .split_once(':')
        .map_or(stamp, |(identity, _)| identity)
}

/// The part of a stamp that stays when a sync client replaces a file with the same content.
pub fn size_and_date(stamp: &str) -> &str {
    stamp.split_once(':').map_or(stamp, |(_, rest)| rest)
}

/// When the file with this stamp was last written, in nanoseconds since 1970.
pub fn date(stamp: &str) -> u128 {
    let last = stamp.rsplit(':').next();
    last.and_then(|it| it.parse().ok()).unwrap_or(0)
}

/// The stamps of the files and folders that a scan's result depends on.
pub struct Stamps {
    files: Vec<(PathBuf, String)>,
    began: Instant,
    began_at: SystemTime,
    /// The total time of the scans that depend on these stamps.
    pub cost: Duration,
    is_unsure: bool,
}

impl Stamps {
    /// Call this before the scan begins.
    pub fn begin() -> Self {
        let (began, began_at) = (Instant::now(), SystemTime::now());
        Self {
            files: Vec::new(),
            began,
            began_at,
            cost: Duration::ZERO,
            is_unsure: false,
        }
    }

    pub fn add(&mut self, path: PathBuf) {
        let metadata = path.metadata().ok();
        if let Some(modified) = metadata.as_ref().and_then(|it| it.modified().ok()) {
            // The scan may have missed a change that happened during the scan. A date also moves in
            // steps, so a second change just after the first would not show.
            let is_coarse = file::nanos(modified).is_multiple_of(1_000_000_000);
            let step = Duration::from_millis(if is_coarse { 2000 } else { 20 });
            self.is_unsure |= (self.began_at - step..SystemTime::now() + step).contains(&modified);
        }
        self.files.push((
            path,
            metadata.map(|it| file::stamp(&it)).unwrap_or_default(),
        ));
    }

    /// Whether the scan's result can still be trusted.
    pub fn still_hold(&self) -> bool {
        !self.is_unsure
            && self.began.elapsed() < (self.cost * REST_FACTOR).min(LONGEST_REST)
            && self
                .files
                .iter()
                .all(|(path, stamp)| file::stamp_of(path) == *stamp)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stamps_hold_for_a_costly_look_until_a_file_changes() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let holds = |cost: u64, modified: SystemTime, then: &dyn Fn()| {
            let mut stamps = Stamps::begin();
            file.as_file()
                .set_modified(modified.min(SystemTime::now()))
                .unwrap();
            stamps.add(file.path().to_owned());
            stamps.cost = Duration::from_secs(cost);
            then();
            stamps.still_hold()
        };
        let hour = Duration::from_secs(3600);
        let (earlier, during_the_look) = (SystemTime::now() - hour, SystemTime::now() + hour);
        assert!(holds(1, earlier, &|| {}));
        assert!(!holds(0, earlier, &|| {}));
        assert!(!holds(1, during_the_look, &|| {}));
        assert!(!holds(1, earlier, &|| std::fs::write(file.path(), "new").unwrap()));
    }
}

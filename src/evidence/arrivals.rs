//! Whether a new file has been fully written.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::sys::{file, platform};

/// How long a file must stay unchanged. An empty file gets longer, because many programs create a
/// file before they write to it.
const SETTLED: Duration = Duration::from_millis(1500);
const SETTLED_EMPTY: Duration = Duration::from_secs(10);

/// Each file's stamp, and the time at which the stamp was first seen. The file's own date may be
/// from another machine's clock.
#[derive(Default)]
pub struct Arrivals(HashMap<String, (String, Instant)>);

impl Arrivals {
    /// Forgets all other files. `names` must be sorted.
    pub fn keep_only(&mut self, names: &[String]) {
        self.0.retain(|name, _| names.binary_search(name).is_ok());
    }

    pub fn is_written(&mut self, folder: &Path, name: &str, metadata: &Metadata) -> bool {
        let stamp = file::stamp(metadata);
        let (seen, since) = self
            .0
            .entry(name.to_owned())
            .or_insert_with(|| (stamp.clone(), Instant::now()));
        if *seen != stamp {
            *seen = stamp;
            *since = Instant::now();
        }
        let age = metadata.modified().ok().and_then(|at| at.elapsed().ok());
        let needed = if metadata.len() == 0 {
            SETTLED_EMPTY
        } else {
            SETTLED
        };
        since.elapsed().max(age.unwrap_or_default()) >= needed
            && !platform::is_being_written(&folder.join(name))
    }
}

//! The files in Pending_Approval, and what has become of them.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::engine::request::Expiry;
use crate::engine::tasks::conflict::is_conflict_copy;
use crate::engine::tasks::inbox::is_litter;
use crate::engine::tasks::mentions::Dictionary;
use crate::engine::unlock::document;
use crate::engine::{
    APPROVED, Cursor, DONE, PENDING_APPROVAL, REJECTED, RequestStatus, Time, request,
};
use crate::evidence::activity::Entry;
use crate::evidence::transcript::Transcript;
use crate::evidence::vault::tree;
use crate::evidence::{activity, transcript, vault};
use crate::sys::file;
use crate::sys::file::MIB;

/// A file in Pending_Approval.
pub struct Pending {
    /// The file's path from that folder.
    pub name: String,
    pub path: PathBuf,
    pub stamp: String,
    pub modified: std::time::SystemTime,
}

impl Pending {
    pub fn file_name(&self) -> &str {
        vault::task_name(&self.name)
    }

    /// The request's text. A file that is not text, such as a PDF, gives an empty text but is still
    /// a request.
    pub fn text(&self) -> String {
        file::read_text(&self.path, MIB)
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    pub fn has_expired(&self, now: Time) -> bool {
        self.expiry(now).is_some_and(|at| at <= now)
    }

    /// When the request expires. A time with no zone is on the clock of `now`.
    pub fn expiry(&self, now: Time) -> Option<Time> {
        let text = self.text();
        if document::mentions_file_name(self.file_name()) {
            return expiry(document::head(&text), self.modified, now);
        }
        expiry(&text, self.modified, now)
    }
}

/// The expiry that this text gives, in a file that was last written at `modified`.
pub fn expiry(text: &str, modified: std::time::SystemTime, now: Time) -> Option<Time> {
    match request::expiry(text)? {
        Expiry::At(at) => Some(at),
        Expiry::Local(at) => at.and_local_timezone(*now.offset()).single(),
        Expiry::After(span) => chrono::DateTime::<chrono::Utc>::from(modified)
            .fixed_offset()
            .checked_add_signed(chrono::TimeDelta::from_std(span).ok()?),
    }
}

pub fn pending(vault: &Path) -> io::Result<Vec<Pending>> {
    listed(vault, PENDING_APPROVAL, &|_| true)
}

/// The conflict copies in Pending_Approval, by their paths from the vault. A copy is not a request,
/// because approving both a request and its copy would have the action carried out twice.
pub fn conflict_copies(vault: &Path) -> Vec<String> {
    let files = tree::files(&vault.join(PENDING_APPROVAL), &is_request).unwrap_or_default();
    let copies = files.into_iter().filter(|file| is_copy(vault, &file.name));
    let mut names: Vec<String> = copies
        .map(|file| format!("{PENDING_APPROVAL}/{}", file.name))
        .collect();
    names.sort();
    names
}

fn is_request(name: &str) -> bool {
    !is_litter(name) && !name.eq_ignore_ascii_case("README.md")
}

fn is_copy(vault: &Path, name: &str) -> bool {
    let folders = [PENDING_APPROVAL, APPROVED, REJECTED, DONE];
    is_conflict_copy(name, &|original| {
        folders
            .iter()
            .any(|folder| vault.join(folder).join(original).exists())
    })
}

/// The files in Approved and Rejected that were written after `since`, under the names that the
/// files had while pending.
pub fn decided_since(vault: &Path, since: std::time::SystemTime) -> io::Result<Vec<Pending>> {
    let is_new = |modified| modified > since;
    let all = listed(vault, APPROVED, &is_new)?
        .into_iter()
        .chain(listed(vault, REJECTED, &is_new)?);
    Ok(all
        .map(|it| Pending {
            name: it.file_name().to_owned(),
            ..it
        })
        .collect())
}

fn listed(
    vault: &Path,
    folder: &str,
    wanted: &dyn Fn(std::time::SystemTime) -> bool,
) -> io::Result<Vec<Pending>> {
    let mut found = Vec::new();
    for entry in tree::files(&vault.join(folder), &is_request)? {
        let Some(metadata) = entry.metadata()? else {
            continue;
        };
        let modified = metadata.modified().unwrap_or(std::time::UNIX_EPOCH);
        if wanted(modified) && !is_copy(vault, &entry.name) {
            found.push(Pending {
                name: entry.name,
                path: entry.path,
                stamp: file::stamp(&metadata),
                modified,
            });
        }
    }
    found.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}

/// A file in Rejected or Approved.
pub struct Decided {
    pub path: PathBuf,
    pub stamp: String,
    pub status: RequestStatus,
}

/// The decided files that concern some requests. Approved and Rejected can be very large, so they
/// are listed only when needed, and not once for each request.
pub struct Decisions<'a> {
    vault: &'a Path,
    names: HashSet<&'a str>,
    by_name: OnceCell<HashMap<String, Vec<Decided>>>,
    by_stamp: OnceCell<HashMap<String, Vec<Decided>>>,
}

impl<'a> Decisions<'a> {
    /// `names` are the file names that may be asked about.
    pub fn new(vault: &'a Path, names: HashSet<&'a str>) -> Self {
        Self {
            vault,
            names,
            by_name: OnceCell::new(),
            by_stamp: OnceCell::new(),
        }
    }

    /// The decided files with this name. Rejections come first, so that a rejection wins over an
    /// approval.
    pub fn called(&self, name: &str) -> io::Result<&[Decided]> {
        if self.by_name.get().is_none() {
            let wanted = |name: &str| self.names.contains(name);
            let _ = self
                .by_name
                .set(self.list(&wanted, |name, _| vault::task_name(name))?);
        }
        Ok(self
            .by_name
            .get()
            .and_then(|all| all.get(name))
            .map_or(&[], Vec::as_slice))
    }

    pub fn stamped(&self, stamp: &str) -> io::Result<Option<&Decided>> {
        if self.by_stamp.get().is_none() {
            let _ = self.by_stamp.set(self.list(&|_| true, |_, stamp| stamp)?);
        }
        Ok(self.by_stamp.get().and_then(|all| all.get(stamp)?.first()))
    }

    /// The files with a `wanted` name, grouped by the `key` that is chosen from each file's name
    /// and stamp.
    fn list(
        &self,
        wanted: &dyn Fn(&str) -> bool,
        key: for<'k> fn(&'k str, &'k str) -> &'k str,
    ) -> io::Result<HashMap<String, Vec<Decided>>> {
        let mut all: HashMap<_, Vec<_>> = HashMap::new();
        for (folder, status) in [
            (REJECTED, RequestStatus::Rejected),
            (APPROVED, RequestStatus::Approved),
        ] {
            for entry in tree::files(&self.vault.join(folder), wanted)? {
                let Some(stamp) = entry.metadata()?.map(|metadata| file::stamp(&metadata)) else {
                    continue;
                };
                let files = all.entry(key(&entry.name, &stamp).to_owned()).or_default();
                files.push(Decided {
                    path: entry.path,
                    stamp,
                    status,
                });
            }
        }
        Ok(all)
    }
}

/// Which of these file names stand in the input of one of the agent's tool calls after the cursor.
pub fn used_in_tools<'a>(
    transcript: &Transcript,
    since: Option<&Cursor>,
    names: &[&'a str],
) -> HashSet<&'a str> {
    // A single name is the usual case. Searching for that name avoids parsing the lines that lack
    // the name.
    if let [name] = names {
        return activity::used_in_a_tool(transcript, since, name)
            .then_some(*name)
            .into_iter()
            .collect();
    }
    let dictionary: Dictionary<&str> = names
        .iter()
        .map(|name| ((*name).to_owned(), *name))
        .collect();
    let mut used = HashSet::new();
    transcript.forwards(since, |line| {
        let entry = transcript::parse::<Entry>(line, &["\"tool_use\""])
            .filter(|it| it.is_from("assistant"));
        let calls = entry.iter().flat_map(|entry| entry.blocks("tool_use"));
        let mut values: Vec<&Value> = calls.map(|call| &call["input"]).collect();
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => {
                    used.extend(
                        dictionary
                            .find(text)
                            .into_iter()
                            .flat_map(|(_, names)| names),
                    );
                }
                Value::Array(items) => values.extend(items),
                Value::Object(fields) => values.extend(fields.values()),
                _ => {}
            }
        }
    });
    used
}

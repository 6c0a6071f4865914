//! Finding a loop's requests, and how each stands. The rules are in `engine::approvals`.

mod adopt;
mod work;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use self::adopt::{Adoption, known_tasks};
use self::work::SameWork;
use crate::engine::jobs::worker;
use crate::engine::{
    Link, PENDING_APPROVAL, Phase, Request, RequestStatus, Status, TaskFacts, Time, approvals,
};
use crate::error::Result;
use crate::evidence::requests;
use crate::evidence::requests::{Decided, Decisions, Pending};
use crate::evidence::vault::stamps::{date, identity, size_and_date};
use crate::evidence::vault::{named_tasks, task_name};
use crate::evidence::work_file;
use crate::loops::{Loops, StoredLoop};
use crate::store::{LockedStore, links};
use crate::sys::file::MIB;
use crate::sys::{clock, file};

/// One look at a loop's requests. Nothing is stored until `keep` is called.
#[derive(Default)]
pub struct Requests {
    pub facts: Vec<Request>,
    /// The names of all files in Pending_Approval.
    pub pending: Vec<String>,
    /// Every loop's links, as they were read.
    read: Vec<Link>,
    /// This loop's links by request, as they should now be. `None` drops a link.
    own: Vec<(String, Option<Link>)>,
}

impl Requests {
    /// Stores the loop's links, under the lock. `status` is the loop's status after the verdict.
    pub fn keep(&self, locked: &LockedStore, status: Status) -> Result<()> {
        if self.own.is_empty() {
            return Ok(());
        }
        let statuses: HashMap<&String, RequestStatus> =
            self.facts.iter().map(|it| (&it.name, it.status)).collect();
        let read = by_request(&self.read);
        let pending: HashSet<&String> = self.pending.iter().collect();
        locked.change_links(|links| {
            let saved = by_request(links);
            // A link that has changed since it was read has been taken by another loop.
            let is_unchanged = |name: &str| saved.get(name) == read.get(name);
            let own: Vec<_> = self
                .own
                .iter()
                .filter(|(name, _)| is_unchanged(name))
                .collect();
            let replaced: HashSet<&String> = own.iter().map(|(name, _)| name).collect();
            links.retain(|link| !replaced.contains(&link.request));
            links.extend(own.into_iter().filter_map(|(name, link)| {
                approvals::to_store(
                    link.clone()?,
                    statuses.get(name).copied(),
                    pending.contains(name),
                    status,
                )
            }));
        })
    }
}

fn by_request(links: &[Link]) -> HashMap<&str, &Link> {
    links
        .iter()
        .map(|link| (link.request.as_str(), link))
        .collect()
}

/// Finds how the loop's requests stand. With `adopt`, new requests are looked for too.
pub fn look(stored: &StoredLoop, tasks: Option<&TaskFacts>, adopt: bool) -> Result<Requests> {
    let (state, vault) = (&stored.state, stored.project.approvals());
    let (read, pending) = (links::read(&stored.project)?, requests::pending(&vault)?);
    let decided_at_once = if adopt {
        decided_in_the_turn(stored, &read)?
    } else {
        Vec::new()
    };
    let mut found = Requests {
        pending: pending.iter().map(|it| it.name.clone()).collect(),
        ..Requests::default()
    };
    if read.is_empty() && pending.is_empty() && decided_at_once.is_empty() {
        return Ok(found);
    }
    let others = LazyCell::new(|| {
        let mut loops = Loops::of(&stored.project).loops;
        loops.retain(|other| other.state.id != state.id && !other.state.status.is_finished());
        loops
    });
    let open = tasks.map(TaskFacts::open).unwrap_or_default();
    let open: HashSet<&str> = open.iter().map(String::as_str).collect();
    let work = SameWork::of(stored);
    let is_for_open_task = |link: &Link| link.tasks.iter().any(|task| open.contains(task.as_str()));
    let is_elsewhere = |link: &Link| {
        (link.loop_id == state.id && worker::is_another_workers(state, link))
            || others.iter().any(|it| it.state.id == link.loop_id)
    };
    let is_own = |link: &Link| {
        if worker::is_another_workers(state, link) {
            return false;
        }
        is_for_open_task(link)
            || link.loop_id == state.id
            || (work.covers(link) && !is_elsewhere(link))
    };
    let mut own: Vec<Link> = read.iter().filter(|link| is_own(link)).cloned().collect();

    let linked = by_request(&read);
    let has_no_link = |file: &&Pending| {
        let is_its_link = |link: &&Link| {
            approvals::is_same_request(link, &file.stamp, || is_own(link) || is_elsewhere(link))
        };
        !linked.get(file.name.as_str()).is_some_and(is_its_link)
    };
    let mut new: Vec<&Pending> = if adopt {
        pending.iter().filter(has_no_link).collect()
    } else {
        Vec::new()
    };
    let decided_at_once: Vec<&Pending> = decided_at_once.iter().filter(has_no_link).collect();
    let new_names: Vec<&str> = new
        .iter()
        .chain(&decided_at_once)
        .map(|file| file.file_name())
        .collect();
    let old_names = read.iter().map(|link| task_name(&link.request));
    let decisions = Decisions::new(&vault, old_names.chain(new_names.iter().copied()).collect());
    if !new_names.is_empty() {
        let known = known_tasks(stored, tasks);
        let adoption = Adoption::new(stored, &others, new_names, &open, &known);
        new.extend(
            decided_at_once
                .into_iter()
                .filter(|file| adoption.is_own_decision(file)),
        );
        keep_workers_own(stored, &mut new);
        for file in new {
            if let Some(tasks) = adoption.tasks_of(file) {
                own.push(Link {
                    tasks,
                    item: approvals::current_item(state),
                    ..new_link(file, &decisions)?
                });
            }
        }
        keep_latest(&mut own);
    }

    let files: HashMap<&str, &Pending> = pending
        .iter()
        .map(|file| (file.name.as_str(), file))
        .collect();
    let now = clock::now();
    for mut link in own {
        let file = files.get(link.request.as_str()).copied();
        // Once no task is open, any request can only be about the loop as a whole.
        let matters = open.is_empty() || link.tasks.is_empty() || is_for_open_task(&link);
        let request = if matters {
            follow(stored, &mut link, file, &decisions, now)?
        } else {
            None
        };
        let is_kept = request.is_some() || file.is_some();
        found.facts.extend(request);
        found
            .own
            .push((link.request.clone(), is_kept.then(|| work.take_over(link))));
    }
    Ok(Requests { read, ..found })
}

/// Under `--jobs`, a request appears during the turns of several workers, and is for only one.
fn keep_workers_own(stored: &StoredLoop, new: &mut Vec<&Pending>) {
    let state = &stored.state;
    if let (Some(_), Some(key), Some(prd)) =
        (&state.runtime.worker, &state.story, stored.work_file())
    {
        let stories = work_file::stories(&prd).unwrap_or_default().stories;
        new.retain(|file| worker::is_asked_by(key, &stories, &file.name, &file.text()));
    }
}

/// Ties a request that Ralph has just written, with this name and stamp, to the loop and its tasks.
pub fn link(
    stored: &StoredLoop,
    locked: &LockedStore,
    (name, stamp): (&str, String),
    tasks: Vec<String>,
) -> Result<()> {
    let link = SameWork::of(stored).take_over(Link {
        request: name.to_owned(),
        stamp,
        tasks,
        item: approvals::current_item(&stored.state),
        ..Link::default()
    });
    locked.change_links(|links| links.push(link))
}

/// A new link replaces an older link for a request of the same name.
fn keep_latest(links: &mut Vec<Link>) {
    let mut seen = HashSet::new();
    links.reverse();
    links.retain(|link| seen.insert(link.request.clone()));
    links.reverse();
}

/// The files that were made and decided within the turn, so that Ralph never saw them pending.
fn decided_in_the_turn(stored: &StoredLoop, links: &[Link]) -> Result<Vec<Pending>> {
    let own = &stored.state.runtime;
    let (Some(since), Phase::Open) = (own.requests_since, own.turn) else {
        return Ok(Vec::new());
    };
    let mut files = requests::decided_since(&stored.project.approvals(), since.into())?;
    if files.is_empty() {
        return Ok(files);
    }
    let stamps: HashSet<&String> = links.iter().map(|link| &link.stamp).collect();
    let untold = links
        .iter()
        .filter(|link| link.told.is_none())
        .map(|link| link.request.as_str());
    let tasks = named_tasks(&stored.state)
        .into_iter()
        .chain(own.tasks_left.iter().map(String::as_str));
    let known: HashSet<&str> = untold.chain(tasks).map(task_name).collect();
    files.retain(|file| !stamps.contains(&file.stamp) && !known.contains(file.name.as_str()));
    Ok(files)
}

/// Where a linked request is now. `None` once the request has been dealt with.
fn follow(
    stored: &StoredLoop,
    link: &mut Link,
    file: Option<&Pending>,
    decisions: &Decisions,
    now: Time,
) -> Result<Option<Request>> {
    let mut decided = decisions
        .called(task_name(&link.request))?
        .iter()
        .find(|it| !is_old(it, link, file));
    if decided.is_none() && file.is_none() {
        // A file manager renames a file that would overwrite another.
        decided = decisions.stamped(&link.stamp)?;
    }
    link.moved = decided.is_some() && (link.moved || file.is_none());
    let pending = |file: &Pending| {
        if file.has_expired(now) {
            RequestStatus::Expired
        } else {
            RequestStatus::Pending
        }
    };
    let Some(status) = approvals::status(link, decided.map(|it| it.status), file.map(pending))
    else {
        return Ok(None);
    };
    let path = match (decided, file) {
        (Some(decided), _) => decided.path.clone(),
        (None, Some(file)) => {
            link.stamp.clone_from(&file.stamp);
            file.path.clone()
        }
        (None, None) => stored
            .project
            .approvals()
            .join(PENDING_APPROVAL)
            .join(&link.request),
    };
    Ok(Some(Request {
        name: link.request.clone(),
        path: stored.project.show(&path),
        tasks: link.tasks.clone(),
        status,
        told: link.told == Some(status),
        written: date(&link.stamp),
        ..Request::default()
    }))
}

fn new_link(file: &Pending, decisions: &Decisions) -> Result<Link> {
    let same_name = decisions
        .called(file.file_name())?
        .iter()
        .map(|it| it.stamp.clone());
    Ok(Link {
        request: file.name.clone(),
        stamp: file.stamp.clone(),
        old_copies: same_name.filter(|stamp| *stamp != file.stamp).collect(),
        ..Link::default()
    })
}

/// Whether a decided file of the request's name is an earlier request, even if that file has been
/// synced or added to.
fn is_old(decided: &Decided, link: &Link, pending: Option<&Pending>) -> bool {
    let is_copy_of = |request: &Pending| {
        file::read_text(&decided.path, MIB)
            .ok()
            .flatten()
            .unwrap_or_default()
            == request.text()
    };
    let is_like = |old: &String| {
        size_and_date(old) == size_and_date(&decided.stamp)
            || (identity(old) == identity(&decided.stamp)
                && pending.is_some_and(|it| !is_copy_of(it)))
    };
    decided.stamp != link.stamp && link.old_copies.iter().any(is_like)
}

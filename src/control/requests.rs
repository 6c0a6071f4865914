//! Which requests are a loop's. One belongs to the task that it names, else to the loop in whose turn it
//! appeared.

mod adopt;
mod work;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use self::adopt::{Adoption, known_tasks};
use self::work::Work;
use crate::engine::{PENDING_APPROVAL, Phase, Request, RequestStatus, Status, TaskFacts, Time};
use crate::error::Result;
use crate::evidence::requests;
use crate::evidence::requests::{Decided, Decisions, Pending};
use crate::evidence::vault::stamps::{identity, size_and_date};
use crate::evidence::vault::{named_tasks, task_name};
use crate::loops::{Loops, StoredLoop};
use crate::store::links::Link;
use crate::store::{LockedStore, links};
use crate::sys::clock::now;
use crate::sys::file;
use crate::sys::file::MIB;

/// One look at a loop's requests. Nothing is stored until `keep`.
#[derive(Default)]
pub struct Requests {
    pub facts: Vec<Request>,
    /// The name of every file in Pending_Approval.
    pub pending: Vec<String>,
    /// Every link, as it was read.
    read: Vec<Link>,
    /// The loop's links as they should be, by request. `None` is one that has served its purpose.
    own: Vec<(String, Option<Link>)>,
}

impl Requests {
    /// Stores the links as `stored` now stands: a turn that has opened was told of each decision.
    pub fn keep(&self, locked: &LockedStore, stored: &StoredLoop) -> Result<()> {
        if self.own.is_empty() {
            return Ok(());
        }
        let standings: HashMap<&String, RequestStatus> =
            self.facts.iter().map(|it| (&it.name, it.status)).collect();
        let (read, pending) = (
            by_request(&self.read),
            self.pending.iter().collect::<HashSet<_>>(),
        );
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
            for (name, link) in own {
                let is_spent = stored.state.status == Status::Completed && !pending.contains(name);
                if !is_spent && let Some(link) = link.clone() {
                    links.push(match standings.get(name) {
                        Some(RequestStatus::Pending) => Link { told: None, ..link },
                        Some(&told) if stored.state.status == Status::Running => Link {
                            told: Some(told),
                            ..link
                        },
                        _ => link,
                    });
                }
            }
        })
    }
}

fn by_request(links: &[Link]) -> HashMap<&str, &Link> {
    links
        .iter()
        .map(|link| (link.request.as_str(), link))
        .collect()
}

/// Finds how the loop's requests stand. With `adopt`, it also looks for new ones.
pub fn look(stored: &StoredLoop, tasks: Option<&TaskFacts>, adopt: bool) -> Result<Requests> {
    let vault = stored.project.vault();
    let (read, pending) = (links::read(&stored.project)?, requests::pending(&vault)?);
    let at_once = if adopt {
        decided_in_the_turn(stored, &read)?
    } else {
        Vec::new()
    };
    let mut found = Requests {
        pending: pending.iter().map(|it| it.name.clone()).collect(),
        ..Requests::default()
    };
    if read.is_empty() && pending.is_empty() && at_once.is_empty() {
        return Ok(found);
    }
    let others = LazyCell::new(|| {
        let mut loops = Loops::of(&stored.project).loops;
        loops
            .retain(|other| other.state.id != stored.state.id && !other.state.status.is_finished());
        loops
    });
    let is_elsewhere = |link: &Link| {
        link.loop_id != stored.state.id && others.iter().any(|it| it.state.id == link.loop_id)
    };
    // With no task left to ask about, a request can only be the loop's as a whole.
    let open = tasks.map(TaskFacts::open).unwrap_or_default();
    let open: HashSet<&str> = open.iter().map(String::as_str).collect();
    let for_open_task = |link: &Link| link.tasks.iter().any(|task| open.contains(task.as_str()));
    let work = Work::of(stored);
    let is_mine = |link: &Link| {
        for_open_task(link)
            || link.loop_id == stored.state.id
            || (work.covers(link) && !is_elsewhere(link))
    };
    let mut mine: Vec<Link> = read.iter().filter(|link| is_mine(link)).cloned().collect();

    let linked = by_request(&read);
    let has_no_link = |file: &&Pending| {
        !linked
            .get(file.name.as_str())
            .is_some_and(|link| match link.told {
                Some(RequestStatus::Approved | RequestStatus::Rejected) => {
                    link.stamp == file.stamp && !link.moved
                }
                _ => link.stamp == file.stamp || is_mine(link) || is_elsewhere(link),
            })
    };
    let mut new: Vec<&Pending> = if adopt {
        pending.iter().filter(has_no_link).collect()
    } else {
        Vec::new()
    };
    let at_once: Vec<&Pending> = at_once.iter().filter(has_no_link).collect();
    let new_names: Vec<&str> = new
        .iter()
        .chain(&at_once)
        .map(|file| file.file_name())
        .collect();
    let old_names = read.iter().map(|link| task_name(&link.request));
    let decisions = Decisions::new(&vault, old_names.chain(new_names.iter().copied()).collect());
    if !new_names.is_empty() {
        let known = known_tasks(stored, tasks);
        let adoption = Adoption::new(stored, &others, new_names, &open, &known);
        new.extend(
            at_once
                .into_iter()
                .filter(|file| adoption.is_own_decision(file)),
        );
        for file in new {
            if let Some(tasks) = adoption.tasks_of(file) {
                mine.push(Link {
                    tasks,
                    item: work.current_item(),
                    ..new_link(file, &decisions)?
                });
            }
        }
        // A new link replaces an older one for the same name.
        let mut seen = HashSet::new();
        mine.reverse();
        mine.retain(|link| seen.insert(link.request.clone()));
        mine.reverse();
    }

    let files: HashMap<&str, &Pending> = pending
        .iter()
        .map(|file| (file.name.as_str(), file))
        .collect();
    let now = now();
    for mut link in mine {
        let file = files.get(link.request.as_str()).copied();
        let matters = open.is_empty() || link.tasks.is_empty() || for_open_task(&link);
        let request = if matters {
            follow(stored, &mut link, file, &decisions, now)?
        } else {
            None
        };
        let kept = request.is_some() || file.is_some();
        found.facts.extend(request);
        found
            .own
            .push((link.request.clone(), kept.then(|| work.sign(link))));
    }
    Ok(Requests { read, ..found })
}

/// The files that were made and decided within the turn, so that Ralph never saw them pending.
fn decided_in_the_turn(stored: &StoredLoop, links: &[Link]) -> Result<Vec<Pending>> {
    let own = &stored.state.runtime;
    let (Some(since), Phase::Open) = (own.requests_since, own.turn) else {
        return Ok(Vec::new());
    };
    let mut files = requests::decided_since(&stored.project.vault(), since.into())?;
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

/// Where a linked request is now. `None` once it has been dealt with.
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
        // A file manager renames what would overwrite another file.
        decided = decisions.stamped(&link.stamp)?;
    }
    link.moved = decided.is_some() && (link.moved || file.is_none());
    let (standing, path) = match (decided, file, link.told) {
        (
            Some(Decided {
                status: standing,
                path,
                ..
            }),
            ..,
        ) => (*standing, path.clone()),
        (None, None, Some(_))
        | (None, _, Some(RequestStatus::Approved | RequestStatus::Rejected)) => {
            return Ok(None);
        }
        (None, None, None) => (
            RequestStatus::Vanished,
            stored
                .project
                .vault()
                .join(PENDING_APPROVAL)
                .join(&link.request),
        ),
        (None, Some(file), _) => {
            link.stamp.clone_from(&file.stamp);
            (
                if file.has_expired(now) {
                    RequestStatus::Expired
                } else {
                    RequestStatus::Pending
                },
                file.path.clone(),
            )
        }
    };
    let (name, tasks) = (link.request.clone(), link.tasks.clone());
    Ok(Some(Request {
        name,
        path: stored.project.show(&path),
        tasks,
        status: standing,
        told: link.told == Some(standing),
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

/// Whether a decided file of the request's name is an earlier one, even if it has been synced or added to.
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

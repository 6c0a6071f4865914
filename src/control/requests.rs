//! Which requests are a loop's. One belongs to the task that it names, else to the loop in whose turn it
//! appeared.

use std::cell::LazyCell;

use super::held::Held;
use super::now;
use super::survey::Survey;
use crate::engine::{PENDING_APPROVAL, Phase, Request, Standing, Status, TaskFacts, request, words};
use crate::error::Result;
use crate::evidence::requests::{self, Decided, Pending};
use crate::evidence::{turn, vault};
use crate::store::Ledger;
use crate::store::links::{self, Link};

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
    /// Stores the links as `held` now stands: a turn that has opened was told of each decision.
    pub fn keep(&self, ledger: &Ledger, held: &Held) -> Result<()> {
        if self.own.is_empty() {
            return Ok(());
        }
        ledger.change_links(|links| {
            for (name, link) in &self.own {
                let named = |link: &&Link| link.request == *name;
                if links.iter().find(named) != self.read.iter().find(named) {
                    // Another loop has taken it since.
                    continue;
                }
                links.retain(|link| link.request != *name);
                let standing = self.facts.iter().find(|it| it.name == *name).map(|it| it.standing);
                let spent = held.state.status == Status::Completed && !self.pending.contains(name);
                links.extend(link.clone().filter(|_| !spent).map(|link| match standing {
                    Some(Standing::Pending) => Link { told: None, ..link },
                    Some(told) if held.state.status == Status::Running => Link { told: Some(told), ..link },
                    _ => link,
                }));
            }
        })
    }
}

impl Held {
    /// Finds how the loop's requests stand. With `adopt`, it also looks for new ones.
    pub fn requests(&self, tasks: Option<&TaskFacts>, adopt: bool) -> Result<Requests> {
        let (read, pending) = (links::read(&self.place)?, requests::pending(&self.place.vault())?);
        let others = LazyCell::new(|| {
            let mut loops = Survey::of(&self.place).loops;
            loops.retain(|other| other.state.id != self.state.id && !other.state.status.is_finished());
            loops
        });
        let is_elsewhere = |link: &Link| {
            link.loop_id != self.state.id && others.iter().any(|it| it.state.id == link.loop_id)
        };
        // With no task left to ask about, a request can only be the loop's as a whole.
        let tasks = tasks.filter(|tasks| !tasks.open().is_empty());
        let open = tasks.map(TaskFacts::open);
        let for_open_task = |link: &Link| open.iter().flatten().any(|task| link.tasks.contains(task));
        let is_mine = |link: &Link| {
            for_open_task(link)
                || link.loop_id == self.state.id
                || (link.work == self.work() && !is_elsewhere(link))
        };
        let mut mine: Vec<Link> = read.iter().filter(|link| is_mine(link)).cloned().collect();
        let decided = if adopt {
            // A runner has no transcript, so only being alone shows that a request is its own.
            let is_alone =
                self.state.own.run.is_some() && others.iter().all(|it| it.state.own.turn != Phase::Open);
            self.decided_at_once(&read, open.as_deref().unwrap_or_default(), is_alone)?
        } else {
            Vec::new()
        };
        for file in pending.iter().filter(|_| adopt).chain(&decided) {
            let is_linked =
                read.iter().filter(|link| link.request == file.name).any(|link| match link.told {
                    Some(Standing::Approved | Standing::Rejected) => link.stamp == file.stamp && !link.moved,
                    _ => link.stamp == file.stamp || is_mine(link) || is_elsewhere(link),
                });
            if !is_linked && let Some(link) = self.adopt(file, tasks, &others)? {
                mine.retain(|old| old.request != link.request);
                mine.push(link);
            }
        }
        let mut found =
            Requests { pending: pending.iter().map(|it| it.name.clone()).collect(), ..Requests::default() };
        for mut link in mine {
            let file = pending.iter().find(|file| file.name == link.request);
            let matters = open.is_none() || link.tasks.is_empty() || for_open_task(&link);
            let request = if matters { self.follow(&mut link, file)? } else { None };
            let kept = request.is_some() || file.is_some();
            found.facts.extend(request);
            let link = Link { loop_id: self.state.id.clone(), work: self.work(), ..link };
            found.own.push((link.request.clone(), kept.then_some(link)));
        }
        Ok(Requests { read, ..found })
    }

    /// Whether a tool call of the open turn, or of a chat since, names the file.
    fn wrote(&self, file: &Pending) -> bool {
        let cursor = self.state.own.transcript.as_ref();
        self.transcript().is_some_and(|it| turn::used_in_a_tool(&it, cursor, file.file_name()))
    }

    /// The requests that were made and decided within the turn, so that Ralph never saw them pending.
    fn decided_at_once(&self, links: &[Link], open: &[String], is_alone: bool) -> Result<Vec<Pending>> {
        let Some(since) = self.state.own.requests_since.filter(|_| self.state.own.turn == Phase::Open) else {
            return Ok(Vec::new());
        };
        let mut files = requests::decided_since(&self.place.vault(), since.into())?;
        files.retain(|file| {
            let is_linked = links.iter().any(|link| {
                link.stamp == file.stamp
                    || (link.told.is_none() && vault::task_name(&link.request) == file.name)
            });
            let is_task = self.state.named_tasks().contains(&file.file_name())
                || self.state.own.tasks_left.contains(&file.name);
            !is_linked
                && !is_task
                && (is_alone
                    || self.wrote(file)
                    || !request::tasks_named(&file.name, &file.text(), open).is_empty())
        });
        Ok(files)
    }

    fn work(&self) -> String {
        words::digest(format!("{:?}", (&self.state.prompt, &self.state.task_file)).as_bytes())
    }

    /// A link for a request that has none, if it is this loop's.
    fn adopt(
        &self,
        file: &Pending,
        tasks: Option<&TaskFacts>,
        others: &LazyCell<Vec<Self>, impl FnOnce() -> Vec<Self>>,
    ) -> Result<Option<Link>> {
        let wrote = |held: &Self| held.wrote(file);
        let own = &self.state.own;
        let appeared =
            !own.requests_before.contains(&file.name) && (own.turn != Phase::Closed || wrote(self));
        let open = tasks.map(TaskFacts::open).unwrap_or_default();
        let text = LazyCell::new(|| file.text());
        let named_among = |tasks: &[String]| request::tasks_named(file.file_name(), &text, tasks);
        if !appeared && (open.is_empty() || named_among(&open).is_empty()) {
            return Ok(None);
        }
        let mut known = self.folders().inbox().unwrap_or_default();
        known.extend(tasks.iter().flat_map(|tasks| &tasks.0).map(|(name, _)| name.clone()));
        known.sort();
        known.dedup();
        let named = named_among(&known);
        let is_anothers = |other: &Self| {
            other.holds_any(&named) || (other.state.own.turn == Phase::Open && wrote(other) && !wrote(self))
        };
        let tasks = match (tasks, named.is_empty()) {
            (Some(_), false) if named.iter().any(|task| open.contains(task)) => named,
            (Some(_), false) => return Ok(None),
            _ if !appeared || others.iter().any(is_anothers) => return Ok(None),
            _ if self.state.task_file.is_some() && open.len() == 1 => open,
            _ => named,
        };
        let same_name = requests::decided(&self.place.vault(), &|name| name == file.file_name())?;
        let old = same_name.into_iter().map(|it| it.stamp).filter(|stamp| *stamp != file.stamp).collect();
        Ok(Some(Link {
            request: file.name.clone(),
            stamp: file.stamp.clone(),
            tasks,
            old_copies: old,
            ..Link::default()
        }))
    }

    /// Where a linked request is now. `None` once it has been dealt with.
    fn follow(&self, link: &mut Link, file: Option<&Pending>) -> Result<Option<Request>> {
        let root = self.place.vault();
        let by_name = requests::decided(&root, &|name| name == vault::task_name(&link.request))?;
        let mut decided = by_name.into_iter().find(|it| !link.old_copies.contains(&it.stamp));
        if decided.is_none() && file.is_none() {
            // A file manager renames what would overwrite another file.
            decided = requests::decided(&root, &|_| true)?.into_iter().find(|it| it.stamp == link.stamp);
        }
        link.moved = decided.is_some() && (link.moved || file.is_none());
        let (standing, path) = match (decided, file, link.told) {
            (Some(Decided { standing, path, .. }), ..) => (standing, path),
            (None, None, Some(_)) | (None, _, Some(Standing::Approved | Standing::Rejected)) => {
                return Ok(None);
            }
            (None, None, None) => (Standing::Vanished, root.join(PENDING_APPROVAL).join(&link.request)),
            (None, Some(file), _) => {
                link.stamp.clone_from(&file.stamp);
                (
                    if file.has_expired(now()) { Standing::Expired } else { Standing::Pending },
                    file.path.clone(),
                )
            }
        };
        let (name, tasks) = (link.request.clone(), link.tasks.clone());
        Ok(Some(Request {
            name,
            path: self.place.show(&path),
            tasks,
            standing,
            told: link.told == Some(standing),
        }))
    }
}

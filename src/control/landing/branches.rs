//! `ralph land`: landing the stories of other branches on the current one. All that it needs is in
//! git, so the branches may come from other machines.

use std::collections::HashSet;
use std::path::Path;

use crate::args::LandArgs;
use crate::control::landing::checkout;
use crate::control::landing::checkout::Scratch;
use crate::control::landing::offer::{Offer, offers_of};
use crate::control::landing::site::{RecordFiles, Site, Trial, git_failed};
use crate::control::provision;
use crate::engine::branch::short_id;
use crate::engine::{Contract, landing};
use crate::error::{Error, Result};
use crate::evidence::{protected, work_file};
use crate::git;
use crate::git::{Repo, transplant};
use crate::loops::{Caller, clone_guard};
use crate::prd::{Problem, Story};
use crate::report;
use crate::store::{Project, config, home, progress_notes, trust};
use crate::sys::lock::Lock;
use crate::sys::{file, signal};
use crate::text::words;

/// Lands what can be landed, and passes a line about each story to `say`. Returns the names of what
/// was left out.
pub fn land(caller: &Caller, args: &LandArgs, say: &dyn Fn(&str)) -> Result<Vec<String>> {
    caller.ensure_person("land")?;
    signal::catch();
    let project = caller.find_project(args.folder.ralph_dir.as_deref());
    clone_guard::ensure_usable(&project)?;
    let root = git::root(&project.root)
        .ok_or_else(|| refuse("this is no git repository", "Run it in a clone."))?;
    let folder = home::worktrees_of(root)?;
    let _lock = Lock::take_eventually(&folder.join(home::LANDING_LOCK))?;
    let prd = args
        .prd
        .as_ref()
        .map_or(project.prd(), |it| caller.path(it));
    let prd = file::resolve(&prd);
    let record = RecordFiles {
        progress: project.progress(Some(&prd)),
        prd,
    };
    let repo = Repo::at(root);
    let tip = ensure_ready(&project, repo, &record)?;
    let stories = read_stories(&project, &record.prd)?;
    let heads = resolve_all(repo, &args.branches)?;

    let (mut offers, mut left_out) = (Vec::new(), Vec::new());
    for (name, head) in heads {
        let found = offers_of(repo, &record, &stories, (&name, &head))?;
        if let Some(why) = found.refusal {
            say(&format!("Ralph: {name} is left out. {why}"));
            left_out.push(name);
        } else if found.offers.is_empty() {
            say(&format!("Ralph: {name} has landed already."));
        }
        offers.extend(found.offers);
    }
    if !offers.is_empty() {
        let worktree = Scratch::add(root, folder.join(home::LANDING_TREE), &tip)?;
        let inside =
            project.working_in(Some(&git::trees::project_in(&worktree.root, &project.root)));
        let moved = |path: &Path| worktree.root.join(path.strip_prefix(root).unwrap_or(path));
        let record = RecordFiles {
            prd: moved(&record.prd),
            progress: moved(&record.progress),
        };
        let mut notes = provision::fill(&project, &worktree.root)?;
        let mut contract = contract_for(caller, args, &inside)?;
        contract.files = protected::seal(&contract.folder, &contract.protect)?;
        // Ralph itself changes the record as each story lands.
        let is_record = |name: &String| record.contains(&contract.folder.join(name));
        contract.files.retain(|name, _| !is_record(name));
        let has_setup = contract.setup.is_some();
        notes.extend(provision::lacking(&project, &worktree.root, has_setup));
        for note in notes {
            say(&format!("Note: {note}"));
        }
        let site = Site {
            repo: Repo {
                root: &worktree.root,
                ..repo
            },
            project: &inside,
            contract: &contract,
            record: &record,
            setup_log: None,
            announce: &|command| say(&report::setting_up(command)),
        };
        let mut lander = Lander {
            site,
            checkout: root,
            stories,
            tip,
            say,
        };
        left_out.extend(lander.land_all(offers)?);
    }
    Ok(left_out)
}

fn refuse(cause: impl std::fmt::Display, hint: &str) -> Error {
    Error::refused(format!("nothing can land: {cause}"), hint)
}

/// Refuses a checkout whose branch cannot take a commit. Returns the branch's tip.
fn ensure_ready(project: &Project, repo: Repo, record: &RecordFiles) -> Result<String> {
    let status = repo.status().map_err(git_failed)?;
    let tip = status
        .head
        .ok_or_else(|| refuse("the repository has no commit", "Commit the PRD first."))?;
    if let Some((cause, hint)) = checkout::obstacle(project, repo) {
        return Err(refuse(cause, hint));
    }
    if !record.prd.is_file() {
        let cause = format!("there is no {}", project.show(&record.prd));
        return Err(refuse(cause, "--prd names another file."));
    }
    let is_listed = |path: &Path| status.dirty.contains(&file::shown(path, repo.root));
    let uncommitted = if git::is_as_committed(&record.prd) != Some(true) {
        Some(&record.prd)
    } else if is_listed(&record.progress) {
        Some(&record.progress)
    } else {
        None
    };
    if let Some(path) = uncommitted {
        let cause = format!("{} is not as committed", project.show(path));
        return Err(refuse(cause, "Commit it first."));
    }
    Ok(tip)
}

fn read_stories(project: &Project, path: &Path) -> Result<Vec<Story>> {
    let prd = work_file::stories(path)?;
    match prd.problems().into_iter().find(Problem::is_error) {
        Some(problem) => Err(refuse(
            format!(
                "{}, {}",
                project.show(path),
                words::one_line(&problem.to_string(), 300)
            ),
            "ralph prd check lists every problem.",
        )),
        None => Ok(prd.stories),
    }
}

/// Each branch's name for messages, and its commit.
fn resolve_all(repo: Repo, branches: &[String]) -> Result<Vec<(String, String)>> {
    let resolve = |branch: &String| {
        let name = words::one_line(branch, 120);
        match repo.resolve(&format!("{branch}^{{commit}}")) {
            Some(head) => Ok((name, head)),
            None => Err(Error::usage(
                format!("there is no branch {name}"),
                "Nothing was landed. Fetch a remote's branch first, and name it as in origin/NAME.",
            )),
        }
    };
    branches.iter().map(resolve).collect()
}

/// The terms for checks in the worktree that `project` is in.
fn contract_for(caller: &Caller, args: &LandArgs, project: &Project) -> Result<Contract> {
    let trusted = trust::trusted_checks(project);
    let flags_or = |flags: &[String], settings| match flags {
        [] => settings,
        _ => flags.to_vec(),
    };
    Ok(Contract {
        folder: project.mirror(&caller.folder()),
        verify: flags_or(&args.verify, trusted.verify),
        protect: flags_or(&args.protect, trusted.protect),
        verify_timeout: args
            .verify_timeout
            .or(config::load(project)?.verify_timeout),
        setup: provision::setup_command(project, args.setup.as_deref()),
        ..Contract::default()
    })
}

struct Lander<'a> {
    site: Site<'a>,
    /// The top of the work tree whose branch gets the stories.
    checkout: &'a Path,
    /// The current branch's stories, with their marks as they are on the tip.
    stories: Vec<Story>,
    tip: String,
    say: &'a dyn Fn(&str),
}

impl Lander<'_> {
    /// Lands the oldest first, and each after its dependencies. Returns the names of the others.
    fn land_all(&mut self, mut offers: Vec<Offer>) -> Result<Vec<String>> {
        offers.sort_by_key(|offer| offer.stretch.seconds);
        let mut left_out = Vec::new();
        while !offers.is_empty() {
            let ready = offers.iter().position(|it| self.unmet(it).is_empty());
            let offer = offers.remove(ready.unwrap_or(0));
            let name = format!("{} ({})", words::list(&offer.stretch.keys), offer.branch);
            let unmet = self.unmet(&offer);
            let outcome = if self.own(&offer).any(|story| story.passes) {
                (self.say)(&format!("Ralph: {name} has landed already."));
                continue;
            } else if unmet.is_empty() {
                self.land(&offer)?
            } else {
                Err(format!("It needs {} to land first.", words::list(&unmet)))
            };
            match outcome {
                Ok(id) => (self.say)(&format!("Ralph: {name} landed as {}.", short_id(&id))),
                Err(why) => {
                    (self.say)(&format!("Ralph: {name} is left out. {why}"));
                    left_out.extend(offer.stretch.keys);
                }
            }
        }
        Ok(left_out)
    }

    fn own<'a>(&'a self, offer: &'a Offer) -> impl Iterator<Item = &'a Story> {
        let is_own = |story: &&Story| offer.stretch.keys.iter().any(|key| key == story.key());
        self.stories.iter().filter(is_own)
    }

    /// The stories that must land before this offer can.
    fn unmet(&self, offer: &Offer) -> Vec<String> {
        let mut needed: HashSet<&String> = offer.built_on.iter().collect();
        needed.extend(self.own(offer).flat_map(|story| &story.depends_on));
        needed.retain(|key| !offer.stretch.keys.contains(key));
        let open = self.stories.iter().filter(|story| !story.passes);
        open.map(|story| story.key().to_owned())
            .filter(|key| needed.contains(key))
            .collect()
    }

    /// Gives the new commit, or the reason why there is none.
    fn land(&mut self, offer: &Offer) -> Result<std::result::Result<String, String>> {
        let (site, stretch) = (&self.site, &offer.stretch);
        let work = transplant::authorship(site.repo, &stretch.model)
            .and_then(|mut authorship| {
                authorship.message = landing::with_trailers(&authorship.message, &stretch.keys);
                let is_record = site.record.test_for(site.project, site.repo.root);
                let (base, head) = (&stretch.base, &stretch.head);
                transplant::extract(site.repo, base, head, &authorship, &is_record)
            })
            .map_err(git_failed)?;
        let own: Vec<Story> = self.own(offer).cloned().collect();
        // No loop looks at the finished branch afterwards, so every passed story is checked.
        let passed = self.stories.iter().filter(|story| story.passes);
        let checks = landing::checks(&own, &site.contract.verify, |_| true, passed);
        let candidate = match site.try_on_tip((&self.tip, &work.commit), checks, self.say)? {
            Trial::Green(candidate) => candidate,
            Trial::SentBack(setback) => {
                let why = format!("{} {}", setback.why, setback.advice);
                return Ok(Err(why.trim_end().to_owned()));
            }
            Trial::BrokenTip(breakage) => return Ok(Err(breakage.cause)),
            Trial::Abandoned => {
                let hint = "The stories that have landed stay, and the rest can land later.";
                return Err(Error::refused("the landing was broken off", hint));
            }
        };
        site.record.set_marks(&own, &[])?;
        let [given, returned] = [&stretch.base, &stretch.head].map(|commit| {
            site.bytes_at(commit, &site.record.progress)
                .unwrap_or_default()
        });
        progress_notes::take_in(&site.record.progress, &given, &returned)?;
        let id = site.commit(&candidate, &site.committed_record())?;
        let hint = "The stories that have landed stay. Run it again for the rest.";
        checkout::move_branch(self.checkout, &self.tip, &id, hint)?;
        for story in &mut self.stories {
            story.passes |= stretch.keys.iter().any(|key| key == story.key());
        }
        self.tip.clone_from(&id);
        Ok(Ok(id))
    }
}

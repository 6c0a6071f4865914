//! Reading which stories a branch has finished. Nothing else is taken from the branch's PRD.

use crate::control::landing::site::{RecordFiles, git_failed, passed_in};
use crate::engine::landing;
use crate::engine::landing::Stretch;
use crate::error::Result;
use crate::git;
use crate::git::{GitPath, Repo, transplant};
use crate::prd::Story;
use crate::sys::file;
use crate::text::words;

/// Work on a branch that can land as one commit.
pub struct Offer {
    pub branch: String,
    pub stretch: Stretch,
    /// The stories that come before it on its branch.
    pub built_on: Vec<String>,
}

pub struct Found {
    /// Empty, with no refusal, where all of the branch's stories have landed.
    pub offers: Vec<Offer>,
    /// Why nothing of the branch can land.
    pub refusal: Option<String>,
}

/// What the branch with this name and head has for the current branch, whose PRD has these `stories`.
pub fn offers_of(
    repo: Repo,
    record: &RecordFiles,
    stories: &[Story],
    (branch, head): (&str, &str),
) -> Result<Found> {
    let refused = |why: String| Found {
        offers: Vec::new(),
        refusal: Some(why),
    };
    let Some(base) = git::fork_point(repo.root, head) else {
        return Ok(refused(
            "It shares no commit with this branch. A shallow clone needs `git fetch --unshallow`."
                .to_owned(),
        ));
    };
    if base == head {
        return Ok(refused("It has no commit that this branch lacks.".into()));
    }
    let prd = GitPath(file::shown(&record.prd, repo.root).into_bytes());
    let passed_at = |commit: &str| passed_in(&git::bytes_at(repo, commit, &prd)?);
    let is_among = |story: &Story, others: &[Story]| {
        let is_same = |other: &Story| other.key() == story.key() && other.title == story.title;
        others.iter().any(is_same)
    };
    let before = passed_at(&base).unwrap_or_default();
    let Some(mut finished) = passed_at(head) else {
        return Ok(refused(format!(
            "It has no {} that can be read.",
            words::one_line(&prd.name(), 200)
        )));
    };
    finished.retain(|story| !is_among(story, &before));
    let wanted: Vec<Story> = stories
        .iter()
        .filter(|story| story.skipped.is_none())
        .cloned()
        .collect();
    let unwanted = finished.iter().filter(|story| !is_among(story, &wanted));
    let unwanted: Vec<&str> = unwanted.map(Story::key).collect();
    if !unwanted.is_empty() {
        return Ok(refused(format!(
            "{} skipped, renamed or missing in this branch's PRD.",
            words::list_is(&unwanted)
        )));
    }
    if finished.is_empty() {
        return Ok(refused("No story has passed on it.".to_owned()));
    }
    let commits = transplant::commits_between(repo, &base, head).map_err(git_failed)?;
    let keys: Vec<&str> = finished.iter().map(Story::key).collect();
    let has_landed = |key: &String| stories.iter().any(|it| it.passes && it.key() == key);
    let (mut offers, mut built_on) = (Vec::new(), Vec::new());
    for mut stretch in landing::stretches(&base, &commits, &keys) {
        stretch.keys.retain(|key| !has_landed(key));
        if !stretch.keys.is_empty() {
            let earlier = built_on.clone();
            built_on.extend(stretch.keys.iter().cloned());
            offers.push(Offer {
                branch: branch.to_owned(),
                stretch,
                built_on: earlier,
            });
        }
    }
    Ok(Found {
        offers,
        refusal: None,
    })
}

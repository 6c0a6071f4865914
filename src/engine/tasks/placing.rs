//! Which of several files of one name is the task, and under which name the task can be filed
//! without overwriting another.

use std::collections::{HashMap, HashSet};

use crate::engine::state::notes::History;
use crate::engine::tasks::orchestrator;
use crate::engine::{Loop, Phase, Whereabouts};
use crate::text::path::file_name;
use crate::text::words::composed;

/// A file outside the source folder that has a task's name, with or without a number.
pub struct Namesake {
    pub place: Whereabouts,
    /// Its path from that place's folder.
    pub path: String,
    pub age: Age,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    /// It is the very file that the task was when the loop began.
    Task,
    /// Nothing shows it to be from before the loop.
    New,
    /// It has the identity, or the size and date, of a file from before the loop.
    Doubtful,
    Old,
}

impl Namesake {
    fn is_filed(&self) -> bool {
        matches!(self.place, Whereabouts::Done | Whereabouts::Rejected)
    }
}

/// `report.md` with the number 2 is `report-2.md`. With 1, it is unchanged.
pub fn numbered(name: &str, number: usize) -> String {
    let (stem, extension) = split_extension(name);
    if number == 1 {
        name.to_owned()
    } else {
        format!("{stem}-{number}{extension}")
    }
}

/// A name without the number that `numbered` adds.
pub fn unnumbered(name: &str) -> Option<String> {
    let (stem, extension) = split_extension(name);
    let (stem, number) = stem.rsplit_once('-')?;
    number
        .parse::<usize>()
        .is_ok()
        .then(|| format!("{stem}{extension}"))
}

fn split_extension(name: &str) -> (&str, &str) {
    name.split_at(name.rfind('.').unwrap_or(name.len()))
}

/// A name as a file system that ignores case and the encoding of accents sees it.
pub fn folded(name: &str) -> String {
    composed(name).to_lowercase()
}

/// The reasons to take a file for a task, the best first.
#[derive(Clone, Copy)]
enum Clue {
    /// It is the same file, or has the name that the agent was told, or the task's subfolder.
    Sure,
    /// The task was awaiting a decision and no agent has worked since, so a new file in Done
    /// belongs to another task.
    StillAway,
    /// Done and Rejected have more files of the name than at the last look.
    Added,
    Away,
    /// The task may have replaced a file, or have been copied in one turn and deleted in the next.
    Replaced,
    DoubtfullyAway,
}

/// The files that share a name with a loop's tasks.
pub struct Namesakes<'a> {
    state: &'a Loop,
    by_name: HashMap<String, Vec<&'a Namesake>>,
    files: &'a [Namesake],
}

impl<'a> Namesakes<'a> {
    pub fn new(state: &'a Loop, files: &'a [Namesake]) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for file in files {
            by_name
                .entry(composed(file_name(&file.path)).into_owned())
                .or_default()
                .push(file);
        }
        Self {
            state,
            by_name,
            files,
        }
    }

    fn called(&self, name: &str) -> impl Iterator<Item = &'a Namesake> + use<'a, '_> {
        self.by_name
            .get(&*composed(name))
            .into_iter()
            .flatten()
            .copied()
    }

    /// How many files in Done and Rejected have the task's name.
    fn count(&self, task: &str) -> usize {
        self.called(file_name(task))
            .filter(|file| file.is_filed())
            .count()
    }

    /// Where the tasks are that have left the source folder. One file stands for one task at most.
    pub fn place(&self, mut lost: Vec<String>) -> Vec<(String, Whereabouts)> {
        use Clue::{Added, Away, DoubtfullyAway, Replaced, StillAway, Sure};
        let (mut placed, mut used, blank) = (Vec::new(), HashSet::new(), History::default());
        for clue in [Sure, StillAway, Added, Away, Replaced, DoubtfullyAway] {
            lost.retain(|task| {
                let history = self.state.runtime.tasks.history.get(task).unwrap_or(&blank);
                let names = history.free_names.iter().map(String::as_str);
                let found = names
                    .chain([orchestrator::filing_name(self.state, task), file_name(task)])
                    .flat_map(|name| self.called(name))
                    .filter(|file| self.fits(clue, task, history, file))
                    .find(|file| used.insert(std::ptr::from_ref(*file)));
                placed.extend(found.map(|file| (task.clone(), file.place)));
                found.is_none()
            });
        }
        placed.extend(lost.into_iter().map(|task| (task, Whereabouts::Missing)));
        placed
    }

    fn fits(&self, clue: Clue, task: &str, history: &History, file: &Namesake) -> bool {
        let name = composed(file_name(&file.path));
        let has_own_name = name == composed(file_name(task));
        let is_added = || file.is_filed() && has_own_name && self.count(task) > history.namesakes;
        let is_away = !file.is_filed() && has_own_name;
        match (clue, file.age) {
            (_, Age::Old) => false,
            (Clue::Sure, Age::Task) => true,
            (Clue::Sure, Age::New) if has_own_name => {
                let path = format!("/{}", composed(&file.path));
                task.contains('/') && path.ends_with(&format!("/{}", composed(task))) && is_added()
            }
            (Clue::Sure, Age::New) => {
                let told = history
                    .free_names
                    .last()
                    .map_or(orchestrator::filing_name(self.state, task), String::as_str);
                file.is_filed() && name == composed(told)
            }
            (Clue::StillAway, Age::New) => {
                is_away && history.is_away && self.state.runtime.turn != Phase::Open
            }
            (Clue::Added, Age::New) => is_added(),
            (Clue::Away, Age::New) | (Clue::DoubtfullyAway, _) => is_away,
            (Clue::Replaced, _) => file.is_filed() && !history.has_twin,
            _ => false,
        }
    }

    /// A `Whereabouts::Namesakes` for each of the `open` tasks whose name other files have too.
    pub fn of_open_tasks(&self, open: &[String]) -> Vec<(String, Whereabouts)> {
        let filed = || self.files.iter().filter(|file| file.is_filed());
        let paths: HashSet<String> = filed().map(|file| folded(&file.path)).collect();
        let all_names = filed().map(|file| &file.path).chain(open);
        let names: HashSet<String> = all_names.map(|path| folded(file_name(path))).collect();
        let (mut given, mut found) = (HashSet::new(), Vec::new());
        for task in open {
            let name = orchestrator::filing_name(self.state, task);
            let mut free = 1;
            loop {
                let candidate = folded(&numbered(name, free));
                let is_taken = match free {
                    1 => {
                        paths.contains(&candidate)
                            || (name == file_name(task) && paths.contains(&folded(task)))
                    }
                    _ => names.contains(&candidate),
                };
                if !is_taken && given.insert(candidate) {
                    break;
                }
                free += 1;
            }
            let count = self.count(task);
            if count > 0 || free > 1 {
                found.push((task.clone(), Whereabouts::Namesakes { count, free }));
            }
        }
        found
    }
}

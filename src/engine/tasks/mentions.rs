//! Which tasks a text names. The time that a search takes hardly depends on the number of tasks.

use std::collections::BTreeMap;
use std::ops::Bound;

use crate::engine::VAULT_FOLDERS;
use crate::text::path::file_name;
use crate::text::words;
use crate::text::words::composed;

/// Names to look for in texts, each with a value.
pub struct Dictionary<T>(BTreeMap<String, Vec<T>>);

impl<T> FromIterator<(String, T)> for Dictionary<T> {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(entries: I) -> Self {
        let mut names: BTreeMap<String, Vec<T>> = BTreeMap::new();
        for (name, value) in entries.into_iter().filter(|(name, _)| !name.is_empty()) {
            names.entry(name).or_default().push(value);
        }
        Self(names)
    }
}

impl<T> Dictionary<T> {
    pub fn get(&self, name: &str) -> &[T] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// Where a name stands whole in `text`, and its values. "a b.md" does not also name "b.md".
    pub fn find(&self, text: &str) -> Vec<(usize, &[T])> {
        let (mut found, mut taken) = (Vec::new(), 0);
        for (at, _) in text
            .char_indices()
            .filter(|(at, _)| can_start(&text[..*at]))
        {
            let rest = &text[at..];
            if at >= taken
                && let Some((name, values)) = self
                    .prefixes(rest)
                    .find(|(name, _)| can_end(&rest[name.len()..]))
            {
                taken = at + name.len();
                found.push((at, values));
            }
        }
        found
    }

    /// The names that `text` starts with, the longest first.
    pub fn prefixes<'a>(&'a self, mut text: &str) -> impl Iterator<Item = (&'a str, &'a [T])> {
        std::iter::from_fn(move || {
            loop {
                // Any further match sorts before the nearest name, so it is a prefix of that name
                // too.
                let before = (Bound::Unbounded, Bound::Included(text));
                let (name, values) = self.0.range::<str, _>(before).next_back()?;
                if text.starts_with(name) {
                    text = &text[..name.char_indices().next_back()?.0];
                    return Some((name.as_str(), values.as_slice()));
                }
                let shared = text.chars().zip(name.chars()).take_while(|(a, b)| a == b);
                text = &text[..shared.map(|(c, _)| c.len_utf8()).sum()];
            }
        })
    }
}

fn in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

fn can_start(before: &str) -> bool {
    !before.ends_with(|c| in_name(c) || c == '.')
}

fn can_end(after: &str) -> bool {
    !after
        .strip_prefix('.')
        .unwrap_or(after)
        .starts_with(in_name)
}

/// Whether `name` stands in `text` whole, and not as part of a longer name.
pub fn mentions(text: &str, name: &str) -> bool {
    text.match_indices(name)
        .any(|(at, _)| can_start(&text[..at]) && can_end(&text[at + name.len()..]))
}

/// The tasks that one mention may mean. There are several where subfolders have tasks of one name.
pub type Candidates<'a> = Vec<&'a str>;

/// Tasks, by their file names and by those names without the extension.
pub struct TaskIndex<'a> {
    names: Dictionary<&'a str>,
    stems: Dictionary<&'a str>,
}

impl<'a> TaskIndex<'a> {
    pub fn new(tasks: &'a [String]) -> Self {
        let by = |key: fn(&str) -> String| {
            tasks
                .iter()
                .map(move |task| (key(file_name(task)), task.as_str()))
        };
        // "invoice" is too easily a plain word, and "EMAIL_0412" is not.
        let is_distinctive = |stem: &str| {
            stem.len() >= 5 && stem.contains(|c: char| c.is_ascii_digit() || "_-".contains(c))
        };
        Self {
            names: by(|name| composed(name).into_owned()).collect(),
            stems: by(stem).filter(|(stem, _)| is_distinctive(stem)).collect(),
        }
    }

    /// The tasks whose file names stand in `text`.
    pub fn named_in(&self, text: &str) -> Vec<Candidates<'a>> {
        let mut named = search(&self.names, &composed(text));
        // A name with no extension, such as "report", is too easily a plain word.
        named.retain(|tasks| file_name(tasks[0]).contains('.'));
        named
    }

    /// The tasks that the request at `path` names. The surest sign that is there decides.
    pub fn named_by_request(&self, path: &str, text: &str) -> Vec<Candidates<'a>> {
        let name = file_name(path);
        let in_text = || self.named_in(text);
        let narrowed = |tasks: &[&'a str]| {
            // The request's own folder, or its text, may tell tasks of one name apart.
            let by_folder = best_fit(tasks, &path[..path.len() - name.len()]);
            if tasks.len() > 1 {
                let is_one_of_them =
                    |named: &Candidates| named.len() == 1 && tasks.contains(&named[0]);
                if let Some(named) =
                    by_folder.or_else(|| in_text().into_iter().find(is_one_of_them))
                {
                    return vec![named];
                }
            }
            if tasks.is_empty() {
                Vec::new()
            } else {
                vec![tasks.to_vec()]
            }
        };
        let signs: [&dyn Fn() -> Vec<Candidates<'a>>; 4] = [
            &|| narrowed(self.names.get(&composed(name))),
            &in_text,
            &|| narrowed(self.longest_stem_in(&stem(name))),
            &|| search(&self.stems, &composed(text).to_lowercase()),
        ];
        signs
            .iter()
            .map(|sign| sign())
            .find(|named| !named.is_empty())
            .unwrap_or_default()
    }

    /// In a file's name, `_` and `-` part the words.
    fn longest_stem_in(&self, name: &str) -> &[&'a str] {
        let starts = name
            .char_indices()
            .filter(|(at, _)| !name[..*at].ends_with(char::is_alphanumeric));
        let found = starts.filter_map(|(at, _)| {
            let rest = &name[at..];
            self.stems
                .prefixes(rest)
                .find(|(stem, _)| !rest[stem.len()..].starts_with(char::is_alphanumeric))
        });
        found
            .max_by_key(|(stem, _)| stem.len())
            .map_or(&[], |(_, tasks)| tasks)
    }
}

fn stem(name: &str) -> String {
    composed(name.rsplit_once('.').map_or(name, |(stem, _)| stem)).to_lowercase()
}

fn search<'a>(dictionary: &Dictionary<&'a str>, text: &str) -> Vec<Candidates<'a>> {
    let found = dictionary.find(text).into_iter();
    let mut named: Vec<Candidates> = found.map(|(at, tasks)| meant(tasks, &text[..at])).collect();
    named.retain(|tasks| !tasks.is_empty());
    named.sort();
    named.dedup();
    named
}

/// Which of the tasks of one name a mention means, going by the folders that stand `before` it.
fn meant<'a>(tasks: &[&'a str], before: &str) -> Candidates<'a> {
    if !before.ends_with(['/', '\\']) {
        return tasks.to_vec();
    }
    best_fit(tasks, before).unwrap_or_else(|| {
        let at_top: Candidates = tasks
            .iter()
            .copied()
            .filter(|task| !task.contains('/'))
            .collect();
        let is_vaults = VAULT_FOLDERS
            .iter()
            .any(|folder| before[..before.len() - 1].ends_with(folder));
        if at_top.is_empty() && is_vaults {
            tasks.to_vec()
        } else {
            at_top
        }
    })
}

/// The task in a subfolder whose folders match the most of the end of `before`.
fn best_fit<'a>(tasks: &[&'a str], before: &str) -> Option<Candidates<'a>> {
    let fits = |task: &&str| {
        let Some((folders, _)) = task.rsplit_once('/') else {
            return false;
        };
        let folders = composed(folders).to_lowercase() + "/";
        let end = words::tail(before, folders.chars().count() + 1);
        end.to_lowercase()
            .replace('\\', "/")
            .strip_suffix(&folders)
            .is_some_and(can_start)
    };
    tasks
        .iter()
        .copied()
        .filter(fits)
        .max_by_key(|task| task.len())
        .map(|task| vec![task])
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn a_folder_tells_tasks_of_one_name_apart() {
        let tasks = [
            "a.md",
            "chat/a.md",
            "email/a.md",
            "email/MAIL_12.md",
            "old mail/a.md",
        ]
        .map(String::from);
        let index = TaskIndex::new(&tasks);
        for (path, text, named) in [
            ("x.md", "For Needs_Action/email/a.md", "email/a.md"),
            ("x.md", "For Needs_Action\\chat\\a.md", "chat/a.md"),
            ("x.md", "For old mail/a.md", "old mail/a.md"),
            ("x.md", "For Needs_Action/a.md", "a.md"),
            (
                "x.md",
                "For a.md",
                "a.md|chat/a.md|email/a.md|old mail/a.md",
            ),
            ("x.md", "For MAIL_12.md", "email/MAIL_12.md"),
            ("x.md", "For Needs_Action/MAIL_12.md", "email/MAIL_12.md"),
            ("x.md", "For voicemail/MAIL_12.md", ""),
            ("x.md", "See [[email/MAIL_12]]", "email/MAIL_12.md"),
            ("ASK_MAIL_12.md", "", "email/MAIL_12.md"),
            ("chat/a.md", "", "chat/a.md"),
            ("a.md", "For email/a.md", "email/a.md"),
        ] {
            assert_eq!(
                index.named_by_request(path, text).concat().join("|"),
                named,
                "{path}: {text}"
            );
        }
    }

    proptest::proptest! {
        #[test]
        fn every_prefix_is_found(names in proptest::collection::btree_set("[aé.]{1,4}", 0..12), text in "[aé.]{0,6}") {
            let dictionary: Dictionary<()> = names.iter().map(|name| (name.clone(), ())).collect();
            let found: Vec<&str> = dictionary.prefixes(&text).map(|(name, _)| name).collect();
            let expected: Vec<&String> = names.iter().rev().filter(|name| text.starts_with(*name)).collect();
            proptest::prop_assert_eq!(found, expected);
        }
    }
}

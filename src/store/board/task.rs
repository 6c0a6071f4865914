//! A task file: front matter, a heading and a description. docs/tasks.md describes the format.

use serde::{Deserialize, Serialize};

use crate::engine::FORMAT_VERSION;
use crate::engine::lenient::parse_count;
use crate::store::board::header::{Header, quoted};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", try_from = "String")]
pub enum Column {
    #[default]
    Todo,
    InProgress,
    Done,
}

impl Column {
    fn parse(word: &str) -> Result<Self, &'static str> {
        match word.to_lowercase().replace(['-', '_', ' '], "").as_str() {
            "todo" => Ok(Self::Todo),
            "inprogress" | "doing" => Ok(Self::InProgress),
            "done" => Ok(Self::Done),
            _ => Err("expected todo, in_progress or done"),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Todo => "todo",
            Self::InProgress => "in_progress",
            Self::Done => "done",
        }
    }
}

impl TryFrom<String> for Column {
    type Error = &'static str;

    fn try_from(word: String) -> Result<Self, Self::Error> {
        Self::parse(&word)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields {
    pub title: String,
    pub description: String,
    pub status: Column,
    /// A card with a lower position is further up in its column.
    pub position: f64,
    pub ralph_enabled: bool,
    pub plan_iterations: Option<u32>,
    pub build_iterations: Option<u32>,
    /// Why the task's run did not start when the task was created.
    pub error: Option<String>,
    /// The loop whose work was merged.
    pub merged_loop: Option<String>,
    /// The loop whose work was discarded.
    pub discarded_loop: Option<String>,
    /// The address of the task's pull request.
    pub pull_request: Option<String>,
}

impl Fields {
    /// Each key of the front matter, with the text to write as its value.
    fn values(&self) -> [(&'static str, Option<String>); 9] {
        [
            ("status", Some(self.status.name().to_owned())),
            ("position", Some(self.position.to_string())),
            ("ralph_enabled", Some(self.ralph_enabled.to_string())),
            (
                "plan_iterations",
                self.plan_iterations.map(|it| it.to_string()),
            ),
            (
                "build_iterations",
                self.build_iterations.map(|it| it.to_string()),
            ),
            ("error", self.error.as_deref().map(quoted)),
            ("merged_loop", self.merged_loop.as_deref().map(quoted)),
            ("discarded_loop", self.discarded_loop.as_deref().map(quoted)),
            ("pull_request", self.pull_request.as_deref().map(quoted)),
        ]
    }

    fn read(id: &str, header: &Header, body: &str) -> Result<Self, String> {
        let heading = || {
            let (first, rest) = body
                .trim_start()
                .split_once('\n')
                .unwrap_or((body.trim_start(), ""));
            Some((first.strip_prefix("# ")?.trim().to_owned(), rest))
                .filter(|(title, _)| !title.is_empty())
        };
        let named = header.text("title").map(|title| (title, body));
        let (title, description) = named.or_else(heading).unwrap_or((id.to_owned(), body));
        Ok(Self {
            title,
            description: description.trim_start_matches('\n').trim_end().to_owned(),
            status: header.parsed("status", Column::parse)?.unwrap_or_default(),
            position: header.parsed("position", number)?.unwrap_or_default(),
            ralph_enabled: header.parsed("ralph_enabled", switch)?.unwrap_or_default(),
            plan_iterations: header.parsed("plan_iterations", parse_count)?,
            build_iterations: header.parsed("build_iterations", parse_count)?,
            error: header.text("error"),
            merged_loop: header.text("merged_loop"),
            discarded_loop: header.text("discarded_loop"),
            pull_request: header.text("pull_request"),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    /// The file's name without `.md`.
    pub id: String,
    pub fields: Fields,
    /// The front matter as it was read from the file.
    header: Header,
}

impl Task {
    pub fn new(id: String, fields: Fields) -> Self {
        Self {
            id,
            fields,
            header: Header::default(),
        }
    }

    pub fn parse(id: &str, text: &str) -> Result<Self, String> {
        let (header, body) = Header::split(text)?;
        if let Some(version) = header
            .parsed("version", parse_count)?
            .filter(|&it| it > FORMAT_VERSION)
        {
            return Err(format!(
                "it has format {version}, from a newer Ralph; this one reads {FORMAT_VERSION}"
            ));
        }
        Ok(Self {
            id: id.to_owned(),
            fields: Fields::read(id, &header, body)?,
            header,
        })
    }

    /// The file's text. A line of the front matter is rewritten only where its value has changed.
    pub fn text(&self) -> String {
        let Fields {
            title, description, ..
        } = &self.fields;
        let mut header = self.header.clone();
        if header.text("version").is_none() {
            header.set("version", Some(&FORMAT_VERSION.to_string()));
        }
        let old = Fields::read(&self.id, &self.header, "").map(|old| old.values());
        for (key, value) in self.fields.values() {
            let is_same = old
                .iter()
                .flatten()
                .any(|(name, old)| *name == key && *old == value);
            if !is_same || (value.is_some() && header.text(key).is_none()) {
                header.set(key, value.as_deref());
            }
        }
        let heading = match header.text("title") {
            None => format!("# {title}\n"),
            Some(old) if old == *title => String::new(),
            Some(_) => {
                header.set("title", Some(&quoted(title)));
                String::new()
            }
        };
        format!("{header}\n{heading}\n{description}")
            .trim_end()
            .to_owned()
            + "\n"
    }
}

fn number(text: &str) -> Result<f64, &'static str> {
    // Adding zero turns -0 into 0, which would otherwise sort apart.
    text.parse::<f64>()
        .ok()
        .filter(|it| it.is_finite())
        .map(|it| it + 0.0)
        .ok_or("expected a number")
}

fn switch(text: &str) -> Result<bool, &'static str> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" => Ok(false),
        _ => Err("expected true or false"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str) -> Fields {
        Task::parse("note", text).unwrap().fields
    }

    #[test]
    fn the_title_is_the_key_else_the_heading_else_the_name() {
        for (text, title, description) in [
            (
                "---\ntitle: 'It''s #1'\n---\n# Part\nBody",
                "It's #1",
                "# Part\nBody",
            ),
            (
                "---\ntitle: >-\n  On two\n  lines\n---\n",
                "On two lines",
                "",
            ),
            ("\n# Fix: it\n\n    code\n", "Fix: it", "    code"),
            ("#tag only\n", "note", "#tag only"),
            ("", "note", ""),
        ] {
            let fields = read(text);
            assert_eq!(
                (fields.title.as_str(), fields.description.as_str()),
                (title, description),
                "{text}"
            );
        }
    }

    #[test]
    fn values_are_read_as_people_write_them() {
        let fields = read(
            "---\nStatus: \"In Progress\" # mine\nralph_enabled: yes\nplan_iterations:\n--- \n",
        );
        assert_eq!(
            (fields.status, fields.ralph_enabled, fields.plan_iterations),
            (Column::InProgress, true, None)
        );
    }

    #[test]
    fn a_change_leaves_every_other_line_as_it_was() {
        let text = "---\n# mine\ntags:\n  - a\nversion: 1\nstatus: To Do\nposition: 2.0\nralph_enabled: yes\n---\n# T\n\nD\n";
        let mut task = Task::parse("note", text).unwrap();
        task.fields.status = Column::Done;
        assert_eq!(task.text(), text.replace("To Do", "done"));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, cause) in [
            (
                "---\nx: 1\nstatus: later\n---",
                "line 3: status: expected todo, in_progress or done",
            ),
            (
                "---\nplan_iterations: -1\n---",
                "line 2: plan_iterations: expected a whole number from 0 up",
            ),
            (
                "---\nposition: NaN\n---",
                "line 2: position: expected a number",
            ),
            ("---\nstatus: todo\n", "its front matter has no closing ---"),
            (
                "---\nversion: 2\nstatus: later\n---",
                "it has format 2, from a newer Ralph; this one reads 1",
            ),
        ] {
            assert_eq!(Task::parse("note", text).unwrap_err(), cause);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_words_come_back_as_they_went_in(
            start in prop::sample::select(vec!["", "---\ntitle: old\n---"]),
            title in "[-#:'\"a\\\\]([-#: '\"é]*[-#:'\"a])?",
            description in "([-# a]([-#: \na]|\n---\n|\n# )*a)?",
            error in prop::option::of("[-#:\" \na]+"),
        ) {
            let mut task = Task::parse("note", start).unwrap();
            task.fields = Fields { title, description, error, ..task.fields };
            prop_assert_eq!(read(&task.text()), task.fields);
        }
    }
}

//! What the reviewer is told.

use crate::engine::patch::FilePatch;
use crate::engine::review::brief::Brief;
use crate::engine::review::evidence::Inspection;
use crate::engine::review::messages;
use crate::engine::review::request::ReviewRequest;
use crate::engine::state::opinion::{Review, ReviewVerdict};
use crate::text::words;
use crate::text::words::{fenced, one_line};

const INSTRUCTIONS: &str = include_str!("INSTRUCTIONS.md");
/// How many bytes of patches the prompt itself holds: of the whole change, and of the change since
/// the last round. The other patches are attached.
const ROOM_FOR_CHANGE: usize = 100_000;
const ROOM_FOR_NEWS: usize = 40_000;
/// How many files a list in the prompt names.
const MOST_NAMED: usize = 300;

const FORM: &str = r#"Answer with one JSON object of this form, and with nothing before or after it. If you have a tool for structured output, give the object to that tool.

{"criteria": [{"number": 1, "evidence": "path:line, and what is there", "met": false}],
 "findings": [{"number": 1, "text": "what goes wrong, and when", "file": "path", "line": 1, "blocking": true}],
 "question": null}"#;

const LATER_ROUND: &str = "Answer every criterion again. Repeat each of these findings under its \
    number, with \"mended\": true if it no longer holds and \"mended\": false if it does. Give a new \
    finding the next free number. Look hardest at what has changed since, and do not raise the bar: \
    block code that has not changed only for a real defect.";

/// `earlier` is the last review of the same work, and `fault` is what was wrong with the reply that
/// the reviewer has just given.
pub fn write(
    brief: &Brief,
    inspection: &Inspection,
    earlier: Option<&Review>,
    fault: Option<&str>,
) -> ReviewRequest {
    let mut page = Page {
        sections: vec![INSTRUCTIONS.trim_end().to_owned()],
        attachments: Vec::new(),
        folder: &inspection.attachment_folder,
    };
    page.add_quoted("The task", &brief.task);
    for (name, text) in &inspection.tasks {
        page.add_quoted(&format!("The task file {}", one_line(name, 200)), text);
    }
    let numbered = (1..).zip(&brief.criteria);
    let criteria = numbered.map(|(number, text)| format!("{number}. {}", one_line(text, 4000)));
    page.add("The criteria", &criteria.collect::<Vec<_>>().join("\n"));
    for (heading, text) in &brief.background {
        page.add_quoted(heading, text);
    }
    page.add_quoted(
        "What the person has added since, which overrides the above",
        &brief.notes.join("\n\n"),
    );
    page.add("Ralph's results", &results(brief, inspection));
    if let Some(earlier) = earlier.filter(|it| it.verdict != ReviewVerdict::Accepted) {
        page.add_last_round(earlier, inspection);
    }
    page.add_change(inspection);
    let mut form = format!("{FORM}\n\n{}", to_answer(brief.criteria.len()));
    if let Some(fault) = fault {
        form = words::sentence(&format!(
            "{form} The last answer could not be used: {fault}"
        ));
    }
    page.add("Your answer", &form);
    ReviewRequest {
        key: brief.key.clone(),
        prompt: page.sections.join("\n\n"),
        attachments: page.attachments,
    }
}

fn to_answer(criteria: usize) -> String {
    match criteria {
        1 => "There is 1 criterion to answer.".to_owned(),
        count => format!("There are {count} criteria to answer."),
    }
}

fn results(brief: &Brief, inspection: &Inspection) -> String {
    let checks = match brief.checks.as_slice() {
        [] => "Ralph ran no check, so nothing shows yet that this work even runs.".to_owned(),
        checks => messages::bullets(checks.iter().cloned()),
    };
    let shortcuts = match (&inspection.unread, inspection.shortcuts.as_slice()) {
        (Some(cause), _) => messages::unread(cause),
        (None, []) => "A scan for common shortcuts found none. It misses many.".to_owned(),
        (None, found) => format!(
            "A scan found these possible shortcuts. Judge whether the task justifies each:\n{}",
            fenced(&messages::shortcuts_list(found))
        ),
    };
    format!("{checks}\n\n{shortcuts}")
}

fn names(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = names.len().saturating_sub(MOST_NAMED);
    let more = (more > 0).then(|| format!("and {more} more"));
    fenced(&messages::bullets(names.take(MOST_NAMED).chain(more)))
}

/// A prompt that is being written.
struct Page<'a> {
    sections: Vec<String>,
    attachments: Vec<(String, String)>,
    folder: &'a str,
}

impl Page<'_> {
    fn add(&mut self, heading: &str, body: &str) {
        self.sections.push(format!("# {heading}\n\n{body}"));
    }

    /// Adds someone else's text, if there is any, so that it cannot pass for a part of the prompt.
    fn add_quoted(&mut self, heading: &str, text: &str) {
        if !text.trim().is_empty() {
            self.add(heading, &fenced(text));
        }
    }

    fn add_last_round(&mut self, earlier: &Review, inspection: &Inspection) {
        let criteria = (earlier.unmet())
            .map(|it| format!("Criterion {} was not met: {}", it.number, it.evidence));
        let findings = earlier.findings.iter().map(|it| {
            let weight = if it.blocking { "blocking" } else { "a note" };
            format!(
                "Finding {} ({weight}): {}",
                it.number,
                messages::finding(it)
            )
        });
        let question = earlier.question.iter().map(|it| format!("Question: {it}"));
        let open = messages::bullets(criteria.chain(findings).chain(question));
        let body = format!(
            "This is round {}. The last round left these open:\n{}\n\n{LATER_ROUND}",
            earlier.rounds.saturating_add(1),
            fenced(&open)
        );
        self.add("The last round", &body);
        let news = match inspection.since_reviewed.as_deref() {
            None => return,
            Some([]) => "Git shows no change.".to_owned(),
            Some(patches) => self.patches(patches, ROOM_FOR_NEWS),
        };
        self.add("What has changed since the last round", &news);
    }

    fn add_change(&mut self, inspection: &Inspection) {
        let mut parts = vec![match (&inspection.unread, inspection.patches.as_slice()) {
            (Some(_), _) => "There is no diff, so read the project's files themselves.".to_owned(),
            (None, []) => "Git shows no change.".to_owned(),
            (None, patches) => self.patches(patches, ROOM_FOR_CHANGE),
        }];
        if let Some(folder) = &inspection.subfolder {
            parts.push(format!(
                "The diff's paths are from the top of the repository. You are in its folder {}.",
                one_line(folder, 200)
            ));
        }
        if !inspection.unshown.is_empty() {
            parts.push(format!(
                "These files have changed too, and no diff shows them:\n{}",
                names(inspection.unshown.iter().map(|it| one_line(it, 200)))
            ));
        }
        self.add("The change", &parts.join("\n\n"));
    }

    /// Shows as many patches as there is room for, the shortest first, and attaches each of the
    /// others as a file. One generated file thus cannot crowd out the work.
    fn patches(&mut self, patches: &[FilePatch], mut room: usize) -> String {
        let mut by_length: Vec<&FilePatch> = patches.iter().collect();
        by_length.sort_by_key(|patch| patch.text.len());
        let (mut shown, attached): (Vec<&FilePatch>, Vec<&FilePatch>) =
            by_length.into_iter().partition(|patch| {
                let left = room.checked_sub(patch.text.len());
                room = left.unwrap_or(0);
                left.is_some()
            });
        shown.sort_by_key(|patch| &patch.path);
        let mut parts = Vec::new();
        if !shown.is_empty() {
            parts.push(fenced(&shown.into_iter().map(text_of).collect::<String>()));
        }
        if !attached.is_empty() {
            let lines: Vec<String> = attached.into_iter().map(|it| self.attach(it)).collect();
            let index = format!("index-{}.txt", self.attachments.len());
            parts.push(format!(
                "The change is too large to show whole. The diff of each of these files is in a \
                 file of its own in {}, and {index} there lists them all. Read every one that bears \
                 on the task:\n{}",
                self.folder,
                names(lines.iter().cloned())
            ));
            self.attachments.push((index, lines.join("\n")));
        }
        parts.join("\n\n")
    }

    /// Returns the line that points to the attachment.
    fn attach(&mut self, patch: &FilePatch) -> String {
        let name = format!("{}.diff", self.attachments.len() + 1);
        let line = format!("{}: {name}", one_line(&patch.path, 200));
        self.attachments.push((name, text_of(patch)));
        line
    }
}

fn text_of(patch: &FilePatch) -> String {
    if patch.is_cut {
        format!("{}[The rest is left out. Read the file.]\n", patch.text)
    } else {
        patch.text.clone()
    }
}

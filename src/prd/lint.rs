//! Finds what would go wrong in a loop on a list of stories.

use std::collections::HashMap;

use crate::prd::{MOST_ALIKE, Problem, Story, is_task_id, skip};

/// A story beyond these limits seldom fits one context window.
const MOST_CRITERIA: usize = 10;
const MOST_WORDS: usize = 600;

pub fn lint(stories: &[Story]) -> Vec<Problem> {
    let (mut problems, mut index) = (Vec::new(), HashMap::new());
    for (at, story) in stories.iter().enumerate() {
        let first: &Story = &stories[*index.entry(story.key()).or_insert(at)];
        if !std::ptr::eq(first, story) {
            let message = format!(
                "duplicate id {}: line {} has it too",
                name(story),
                first.line
            );
            problems.push(Problem::error(story.line, message).about(story));
        }
    }
    for story in stories {
        let missing = story
            .depends_on
            .iter()
            .filter(|key| !index.contains_key(key.as_str()));
        let messages = missing
            .take(MOST_ALIKE)
            .map(|key| format!("{} depends on {key}, which is missing", name(story)));
        problems.extend(messages.map(|message| Problem::error(story.line, message).about(story)));
        // Advice on finished or skipped work helps nobody.
        if story.is_open() {
            problems.extend(
                advice(story)
                    .into_iter()
                    .map(|problem| problem.about(story)),
            );
        }
    }
    for (story, clause) in skip::dependants(stories.iter()) {
        problems.push(
            Problem::warning(story.line, format!("{clause}, so no loop can take it up"))
                .about(story),
        );
    }
    problems.extend(misspelt_names(stories));
    problems.extend(circles(stories, &index));
    problems
}

/// Reports exclusive names that differ only in case or punctuation, and so keep no stories apart.
fn misspelt_names(stories: &[Story]) -> Vec<Problem> {
    let (mut problems, mut spellings) = (Vec::new(), HashMap::new());
    for story in stories.iter().filter(|story| story.is_open()) {
        for written in story.exclusive.iter().take(MOST_ALIKE) {
            let letters = written
                .to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), "");
            let (first, line) = *spellings.entry(letters).or_insert((written, story.line));
            if first != written {
                let message = format!(
                    "{} has the exclusive name \"{}\", and line {line} has \"{}\"; spell them alike, or the stories may run together",
                    name(story),
                    written.chars().take(60).collect::<String>(),
                    first.chars().take(60).collect::<String>()
                );
                problems.push(Problem::warning(story.line, message).about(story));
            }
        }
    }
    problems
}

fn name(story: &Story) -> String {
    if story.id.is_empty() {
        format!("\"{}\"", story.title.chars().take(60).collect::<String>())
    } else {
        story.id.clone()
    }
}

fn advice(story: &Story) -> Vec<Problem> {
    let (name, criteria) = (name(story), story.criteria.len());
    let texts = story
        .criteria
        .iter()
        .map(|it| &it.text)
        .chain([&story.description]);
    let words: usize = texts.map(|text| text.split_whitespace().count()).sum();
    let title = story.title.to_lowercase();
    let size = if criteria > MOST_CRITERIA {
        Some(format!("it has {criteria} criteria"))
    } else if words > MOST_WORDS {
        Some(format!("it has {words} words"))
    } else {
        let sweeping = [
            "build entire",
            "the entire",
            "the whole",
            "implement all",
            "create complete",
            "everything",
        ];
        sweeping
            .iter()
            .find(|phrase| title.contains(*phrase))
            .map(|phrase| format!("its title says \"{phrase}\""))
    };
    let mut advice: Vec<Problem> = size
        .map(|size| {
            Problem::warning(
                story.line,
                format!("{name} may be too large for one iteration ({size}); split it"),
            )
        })
        .into_iter()
        .collect();
    // A spec-kit task is one step, and its title says when the step is done.
    if criteria == 0 && story.test_strategy.is_empty() && !is_task_id(&story.id) {
        advice.push(Problem::warning(
            story.line,
            format!("{name} has no acceptance criteria"),
        ));
    }
    let vague = story
        .criteria
        .iter()
        .filter(|criterion| is_vague(&criterion.text));
    advice.extend(vague.take(MOST_ALIKE).map(|it| {
        Problem::warning(
            it.line,
            format!(
                "{name} has a vague criterion, \"{}\"; say what can be seen or run",
                it.text
            ),
        )
    }));
    advice
}

/// Whether a criterion is short, rests on a judgement, and names nothing to look at. Only English
/// words are known.
fn is_vague(criterion: &str) -> bool {
    const JUDGEMENTS: [&str; 22] = [
        "correctly",
        "properly",
        "well",
        "good",
        "great",
        "nice",
        "intuitive",
        "friendly",
        "easy",
        "fast",
        "quickly",
        "performant",
        "robust",
        "scalable",
        "appropriately",
        "gracefully",
        "seamless",
        "seamlessly",
        "modern",
        "everything",
        "etc",
        "tbd",
    ];
    const ENDINGS: [&str; 6] = [
        "works",
        "as expected",
        "edge cases",
        "is complete",
        "is done",
        "is clean",
    ];
    let lowered = criterion.to_lowercase();
    let words: Vec<&str> = lowered
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let concrete = criterion.contains(|c: char| c.is_ascii_digit() || "`\"/_(".contains(c));
    let ends_vaguely = words.len() <= 5
        && ENDINGS
            .iter()
            .any(|ending| words.join(" ").ends_with(ending));
    !concrete
        && (ends_vaguely
            || (words.len() <= 7 && words.iter().any(|word| JUDGEMENTS.contains(word))))
}

/// Reports each circle of dependencies. The search keeps its own stack, because a long chain would
/// overflow the call stack.
fn circles(stories: &[Story], index: &HashMap<&str, usize>) -> Vec<Problem> {
    const MOST: usize = 10;
    let (mut seen, mut on_path, mut problems) = (
        vec![false; stories.len()],
        vec![None; stories.len()],
        Vec::new(),
    );
    for root in 0..stories.len() {
        let mut path: Vec<(usize, usize)> = Vec::new();
        let mut entering = Some(root);
        while problems.len() < MOST {
            if let Some(at) = entering.take() {
                if let Some(depth) = on_path[at] {
                    let mut names: Vec<String> = path[depth..]
                        .iter()
                        .take(MOST)
                        .map(|(at, _)| name(&stories[*at]))
                        .collect();
                    names.push(if path.len() - depth > MOST {
                        "…".to_owned()
                    } else {
                        name(&stories[at])
                    });
                    let message = format!("circular dependency: {}", names.join(" needs "));
                    problems.push(Problem::error(stories[at].line, message).about(&stories[at]));
                } else if !std::mem::replace(&mut seen[at], true) {
                    on_path[at] = Some(path.len());
                    path.push((at, 0));
                }
            }
            let Some((at, next)) = path.last_mut() else {
                break;
            };
            if let Some(key) = stories[*at].depends_on.get(*next) {
                entering = index.get(key.as_str()).copied();
                *next += 1;
            } else {
                on_path[*at] = None;
                path.pop();
            }
        }
    }
    problems
}

#[cfg(test)]
mod tests {
    use super::*;

    fn errors(needs: &[(&str, &str)]) -> Vec<String> {
        let story = |(line, (id, needs)): (usize, &(&str, &str))| {
            let depends_on = needs.split_whitespace().map(str::to_owned).collect();
            Story {
                id: (*id).to_owned(),
                depends_on,
                line: line + 1,
                passes: true,
                ..Story::default()
            }
        };
        lint(&needs.iter().enumerate().map(story).collect::<Vec<_>>())
            .iter()
            .map(Problem::to_string)
            .collect()
    }

    #[test]
    fn duplicates_and_missing_or_circular_dependencies_are_errors() {
        assert_eq!(errors(&[("A", ""), ("B", "A"), ("C", "A B")]), [""; 0]);
        assert_eq!(
            errors(&[("A", "Z"), ("A", "")]),
            [
                "line 2: duplicate id A: line 1 has it too",
                "line 1: A depends on Z, which is missing"
            ]
        );
        let circles = errors(&[("A", "B"), ("B", "C"), ("C", "B"), ("D", "D")]);
        assert_eq!(
            circles,
            [
                "line 2: circular dependency: B needs C needs B",
                "line 4: circular dependency: D needs D"
            ]
        );
    }

    #[test]
    fn a_circle_through_every_story_is_one_short_error() {
        let ids: Vec<String> = (0..10_000).map(|n| n.to_string()).collect();
        let found = errors(
            &(0..10_000)
                .map(|n| (&*ids[n], &*ids[(n + 1) % 10_000]))
                .collect::<Vec<_>>(),
        );
        assert_eq!((found.len(), found[0].len() < 200), (1, true));
    }

    #[test]
    fn a_criterion_is_vague_when_it_names_nothing_to_look_at() {
        for vague in [
            "Email system works",
            "Workflow is complete",
            "Everything done",
            "Good UX",
            "Handles edge cases",
        ] {
            assert!(is_vague(vague), "{vague}");
        }
        for clear in [
            "Typecheck passes",
            "Loads fast: under 200 ms",
            "`ralph init` works",
            "The button asks before it deletes",
        ] {
            assert!(!is_vague(clear), "{clear}");
        }
    }
}

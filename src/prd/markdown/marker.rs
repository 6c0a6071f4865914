//! The id that a line starts with: "US-001", "Story 1.2", "要件3" or "4.1".

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::prd::LONGEST_ID;
use crate::prd::markdown::emphasis::plain;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The id's name says that this is a story.
    Story,
    /// A piece of work by another name.
    Work,
    /// A group of stories, or no work at all.
    Other,
    /// A number alone.
    Number,
    Unknown,
}

#[derive(Debug)]
pub struct Marker {
    pub id: String,
    /// The part that all ids of one series share, such as "us".
    pub family: String,
    pub class: Class,
    pub title: String,
    /// Punctuation or bold sets the id apart, so the line does not merely start with a mention of
    /// it.
    pub is_set_apart: bool,
}

const STORY: &str = "us|story|user story|userstory|user-story|hu|historia|historia de usuario|história|história de usuário\
    |história do usuário|historia de usuário|historyjka|история|пользовательская история|storia|storia utente|récit\
    |ユーザーストーリー|ストーリー|用户故事|用戶故事|使用者故事|故事|사용자 스토리|유저 스토리|스토리";
const WORK: &str = "requirement|req|task|t|feature|ticket|use case|uc|requisito|requerimiento|anforderung|exigence\
    |wymaganie|требование|задача|tarea|tarefa|tâche|aufgabe|要件|需求|任务|タスク|요구사항";
const OTHER: &str = "epic|épico|épica|epik|phase|fase|faza|stage|sprint|milestone|release|version|v|week|day|priority|p|tier\
    |step|part|section|chapter|appendix|option|table|figure|risk|goal|persona|question|q|scenario|example|ac|sc|nfr|rfc|adr\
    |фаза|этап|эпик|阶段|フェーズ|エピック";

fn class_of(family: &str) -> Class {
    static CLASSES: LazyLock<BTreeMap<&str, Class>> = LazyLock::new(|| {
        let classes = [
            ("", Class::Number),
            (OTHER, Class::Other),
            (WORK, Class::Work),
            (STORY, Class::Story),
        ];
        classes
            .iter()
            .flat_map(|(names, class)| names.split('|').map(|name| (name, *class)))
            .collect()
    });
    CLASSES.get(family).copied().unwrap_or(Class::Unknown)
}

/// Whether a family is that of functional requirements, as in "FR-1" and "FR-AUTH-1".
pub fn is_requirement(family: &str) -> bool {
    family == "functional requirement"
        || matches!(family.split(['-', '_']).next(), Some("fr" | "rf"))
}

/// The text without its leading bullet or number.
pub fn unbulleted(text: &str) -> &str {
    let text = text.trim();
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || ".)-*•".contains(c));
    let is_figure = text[..text.len() - rest.len()]
        .bytes()
        .all(|c| c.is_ascii_digit());
    if rest.starts_with(' ') && !is_figure {
        rest.trim_start()
    } else {
        text
    }
}

pub fn is_alone(text: &str) -> bool {
    read(text).is_some_and(|marker| marker.title.is_empty() && marker.class != Class::Number)
}

pub fn read(written: &str) -> Option<Marker> {
    written.find(char::is_numeric)?;
    let text = plain(written);
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let marker = split(text)?;
    // "3.1 US-001: Title" and "Epic 2 - Story 3" have the real id second.
    let inner = split(marker.title.trim_start_matches('[')).filter(|inner| match marker.class {
        Class::Number => {
            inner.class == Class::Story || (inner.is_set_apart && inner.class != Class::Number)
        }
        Class::Other if marker.family == "epic" => {
            matches!(inner.class, Class::Story | Class::Work) && inner.is_set_apart
        }
        _ => false,
    });
    let mut marker = inner.unwrap_or(marker);
    marker.is_set_apart |= written.starts_with("**") || written.starts_with("__");
    Some(marker)
}

fn split(text: &str) -> Option<Marker> {
    let digit = text
        .char_indices()
        .take(40)
        .find(|(_, c)| c.is_numeric())?
        .0;
    let is_part = |c: char| c.is_ascii_alphanumeric() || c.is_numeric() || "-_.".contains(c);
    let end = text[digit..]
        .find(|c| !is_part(c))
        .map_or(text.len(), |length| digit + length);
    if end > LONGEST_ID {
        return None;
    }
    let (mut id, rest) = (text[..end].trim_end_matches(['.', '-', '_']), &text[end..]);
    let mut lead = text[..digit]
        .trim_end_matches([' ', '#', '-', '_'])
        .to_lowercase();
    if let Some((before, _)) = lead
        .split_once(": ")
        .filter(|(before, _)| class_of(before) == Class::Story)
    {
        if before.is_empty() {
            return None;
        }
        let start = text.find(": ")? + 2;
        return split(&text[start..])
            .filter(|inner| inner.class != Class::Number && inner.is_set_apart);
    }
    let is_code = !id.contains(' ') && digit > 0;
    if let Some(known) = lead
        .split([' ', '-', '_'])
        .next()
        .filter(|first| class_of(&lead) == Class::Unknown && class_of(first) != Class::Unknown)
    {
        // "US-M3-1" and "Story E1.2" go on after their family's name, but "Story points 3" is no
        // story.
        let is_short = lead[known.len()..].trim().len() <= 2;
        let is_capitals = |tail: &str| {
            tail.trim_start()
                .bytes()
                .all(|c| !c.is_ascii_lowercase() && c != b' ')
        };
        // Lower case can change a word's length in bytes.
        if is_code
            || is_short
            || text
                .get(known.len().min(digit)..digit)
                .is_some_and(is_capitals)
        {
            lead.truncate(known.len());
        }
    }
    let class = class_of(&lead);
    let title = rest.trim_start_matches(|c: char| c.is_whitespace() || ":：-–—|)]、．".contains(c));
    let gap = &text[id.len()..text.len() - title.len()];
    let is_set_apart = title.is_empty() || !gap.trim().is_empty() || title.starts_with(['(', '（']);
    let is_name = lead.split(' ').count() <= 3
        && lead
            .chars()
            .all(|c| c.is_alphabetic() || " -_.".contains(c));
    let sound = match class {
        Class::Number => id.chars().all(|c| c.is_numeric() || c == '.') && !gap.is_empty(),
        Class::Unknown => {
            is_name && (is_set_apart || (is_code && id.contains('-')) || is_requirement(&lead))
        }
        _ => true,
    };
    id = id.trim();
    sound.then(|| Marker {
        id: id.to_owned(),
        family: lead,
        class,
        title: title.to_owned(),
        is_set_apart,
    })
}

/// Normalises an id, so that "US-001", "us 1" and "US1" are equal and a mention finds its story.
pub fn normal(id: &str) -> String {
    let mut normal = String::new();
    let mut chars = id.chars().peekable();
    while let Some(c) = chars.next() {
        let after_digit = normal.ends_with(|last: char| last.is_ascii_digit());
        let before_digit = chars.peek().is_some_and(char::is_ascii_digit);
        match c {
            '0' if !after_digit && before_digit => {}
            _ if c.is_alphanumeric() => normal.extend(c.to_lowercase()),
            _ if after_digit && before_digit => normal.push('.'),
            _ => {}
        }
    }
    normal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_split_from_its_title() {
        for (line, id, class, title) in [
            ("US-001: Log in", "US-001", Class::Story, "Log in"),
            ("✅ **[US-M3-1]** Log in", "US-M3-1", Class::Story, "Log in"),
            ("3.1 US1 — Log in", "US1", Class::Story, "Log in"),
            (
                "User Story 2 - Log in",
                "User Story 2",
                Class::Story,
                "Log in",
            ),
            ("User Story: US-4 - Log in", "US-4", Class::Story, "Log in"),
            ("Story 1.10. Log in", "Story 1.10", Class::Story, "Log in"),
            ("用户故事1：登录", "用户故事1", Class::Story, "登录"),
            ("要件３", "要件３", Class::Work, ""),
            (
                "Käyttäjätarina 2: Kirjaudu",
                "Käyttäjätarina 2",
                Class::Unknown,
                "Kirjaudu",
            ),
            ("AUTH-7 Log in", "AUTH-7", Class::Unknown, "Log in"),
            ("Epic 1: Accounts", "Epic 1", Class::Other, "Accounts"),
            ("4.2 OAuth 2 flow", "4.2", Class::Number, "OAuth 2 flow"),
        ] {
            let found = read(line).map(|it| (it.id, it.class, it.title));
            assert_eq!(found, Some((id.into(), class, title.into())), "{line}");
        }
        for line in [
            "Support for IPv6 networks",
            "2FA setup",
            "Tas\u{212a} list 1 done",
            "Log in",
        ] {
            assert!(read(line).is_none(), "{line}");
        }
        assert_ne!(
            read("Story points: 3").map(|it| it.class),
            Some(Class::Story)
        );
    }

    #[test]
    fn ids_are_compared_without_their_padding() {
        assert_eq!(
            ["US-001", "us 1", "US-1.02", "US-10"].map(normal),
            ["us1", "us1", "us1.2", "us10"]
        );
    }
}

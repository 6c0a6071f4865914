//! Labels: lines such as "**Priority:** high" that name a part of a story.

use crate::prd::markdown::emphasis::is_bold;
use crate::prd::markdown::lines::{Kind, Line};
use crate::prd::markdown::vocabulary::Field;
use crate::prd::markdown::{marker, sentence, vocabulary};

/// A line that names the text that follows.
#[derive(Debug)]
pub struct Label {
    /// `None` for a name that is formatted as a label, but is not a known field.
    pub field: Option<Field>,
    /// The rest of the line.
    pub value: String,
}

pub fn read(line: &Line) -> Option<Label> {
    let text = line.text.as_str();
    let is_heading = matches!(line.kind, Kind::Heading(_));
    if matches!(line.kind, Kind::Code | Kind::Rule) || sentence::starts_with_role(text) {
        return None;
    }
    let Some((name, value)) = text
        .split_once([':', '：'])
        .filter(|(name, _)| name.len() <= 90 && !name.contains('`'))
    else {
        // A bare word in a list is an item, even if the word is a field's name.
        let is_set_off = is_heading || is_bold(text);
        let may_be_criteria = line.kind != Kind::Item && text.split(' ').nth(3).is_none();
        let field = (is_set_off || may_be_criteria)
            .then(|| vocabulary::field(text))
            .flatten()
            .filter(|&it| is_set_off || it == Field::Criteria);
        return (field.is_some() || (is_bold(text) && line.kind != Kind::Item)).then(|| Label {
            field,
            value: String::new(),
        });
    };
    // The bold can close on either side of the colon.
    let open_mark = ["**", "__", "*", "_"]
        .into_iter()
        .find(|mark| name.starts_with(mark) && !name.ends_with(mark));
    let value = open_mark
        .map_or(value.to_owned(), |mark| value.replacen(mark, "", 1))
        .trim()
        .to_owned();
    let may_be_field = || {
        line.ticked.is_none()
            && marker::read(name).is_none_or(|it| it.class == marker::Class::Number)
    };
    let field = match vocabulary::field(name) {
        Some(field) if may_be_field() => Some(field),
        _ => None,
    };
    let is_set_off = name.starts_with("**")
        || (value.is_empty()
            && name.split(' ').count() <= 4
            && !name.starts_with(char::is_lowercase));
    (field.is_some() || (is_set_off && !is_heading && line.kind != Kind::Item))
        .then_some(Label { field, value })
}

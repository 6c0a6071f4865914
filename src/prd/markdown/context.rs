//! What a document says for all of its stories: the text that belongs to no story.

use crate::prd::markdown::lines::Kind;
use crate::prd::markdown::outline::Node;
use crate::prd::markdown::vocabulary::Field;

/// How many characters are taken. An agent reads them with every story.
const LONGEST: usize = 3000;
/// Where not all sections fit, those whose heading has one of these words come first, in this
/// order.
const FOREMOST: [&str; 8] = [
    "non-goal",
    "non goal",
    "out of scope",
    "assumption",
    "constraint",
    "introduction",
    "overview",
    "goal",
];

/// `is_read` tells which of the nodes belong to a story.
pub fn read(text: &str, nodes: &[Node], is_read: &[bool]) -> String {
    let lines: Vec<&str> = text.lines().collect();
    // Each section is its heading and its text. The first has no heading, or only the document's
    // title.
    let mut sections = vec![(String::new(), String::new())];
    let (mut last_number, mut has_title) = (0, false);
    for (node, _) in nodes.iter().zip(is_read).filter(|(_, is_read)| !**is_read) {
        let number = node.line.number;
        match node.line.kind {
            Kind::Heading(1) if !has_title => has_title = true,
            Kind::Heading(_) => sections.push((node.line.text.clone(), String::new())),
            Kind::Rule => {}
            _ if number == last_number || node.field() == Some(Field::Branch) => {}
            _ => {
                if let (Some((_, body)), Some(line)) =
                    (sections.last_mut(), lines.get(number.wrapping_sub(1)))
                {
                    body.extend([line.trim_end(), "\n"]);
                }
            }
        }
        last_number = number;
    }
    sections.retain(|(_, body)| !body.trim().is_empty());
    let rank = |at: &usize| {
        let heading = sections[*at].0.to_lowercase();
        let named = FOREMOST.iter().position(|word| heading.contains(word));
        named
            .or(heading.is_empty().then_some(FOREMOST.len()))
            .unwrap_or(usize::MAX)
    };
    let mut order: Vec<usize> = (0..sections.len()).collect();
    order.sort_by_key(rank);
    let mut room = LONGEST;
    order.retain(|&at| {
        let (heading, body) = &sections[at];
        let rest = room.checked_sub(heading.chars().count() + body.chars().count() + 3);
        rest.map(|rest| room = rest).is_some()
    });
    order.sort_unstable();
    let write = |at: usize| match &sections[at] {
        (heading, body) if heading.is_empty() => body.clone(),
        (heading, body) => format!("{}:\n{body}", heading.trim_end_matches(':')),
    };
    order
        .into_iter()
        .map(write)
        .collect::<Vec<_>>()
        .join("\n")
        .trim_end()
        .to_owned()
}

#[cfg(test)]
mod tests {
    use crate::prd::markdown::read;

    #[test]
    fn the_text_around_the_stories_is_kept_and_the_non_goals_outlast_a_long_section() {
        let document = |filler: &str| {
            format!(
                "# PRD: Shop\n\nA shop for cats.\n\n## Market\n{filler}\n\n## Assumptions\n- Prices are in cents\n\n\
                 ## User Stories\n\n### US-001: List\n- [ ] It lists\n\n## Non-Goals\n- No dogs\n"
            )
        };
        let rest = "Assumptions:\n- Prices are in cents\n\nNon-Goals:\n- No dogs";
        assert_eq!(
            read(&document("Large")).unwrap().context,
            format!("A shop for cats.\n\nMarket:\nLarge\n\n{rest}")
        );
        assert_eq!(
            read(&document(&"word ".repeat(590))).unwrap().context,
            format!("A shop for cats.\n\n{rest}")
        );
    }
}

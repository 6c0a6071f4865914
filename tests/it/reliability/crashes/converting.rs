//! `ralph prd convert` is killed as it writes a first PRD, revises one, and replaces one with another feature's.

use std::fmt::Write;

use super::Killer;
use crate::driver::*;

const PROGRESS: &str = "What was learnt on the shop.\n";

fn draft(feature: &str, first_title: &str) -> String {
    let mut text = format!("# {feature}\n");
    for number in 1..=4 {
        let title = if number == 1 {
            first_title.to_owned()
        } else {
            format!("{feature} part {number}")
        };
        writeln!(
            text,
            "\n### US-00{number}: {title}\n**Acceptance Criteria:**\n- [ ] It is saved"
        )
        .unwrap();
    }
    text
}

/// Converts until one try lives. After each, prd.json is the old one or the new one.
fn convert(killer: &mut Killer, project: &Project, kind: &'static str, file: &str) {
    let read = || std::fs::read_to_string(project.path(PRD)).ok();
    let (old, new) = (
        read(),
        Some(project.ok(&["prd", "convert", file, "--stdout"])),
    );
    loop {
        let code = killer.strike(
            project,
            kind,
            project.command(RALPH).args(["prd", "convert", file]),
            b"",
        );
        assert!(
            read() == new || (code.is_none() && read() == old),
            "{kind} left {:?}",
            read()
        );
        if let Some(code) = code {
            return assert_eq!(code, 0);
        }
    }
}

#[test]
fn a_killed_conversion_leaves_the_old_prd_or_the_new_and_one_copy_of_what_it_replaced() {
    let (mut killer, mut conversions) = (Killer::new(40), 0);
    while killer.wants_more() {
        let project = Project::new();
        project
            .write("prd-shop.md", draft("Shop", "Cart"))
            .write("prd-blog.md", draft("Blog", "Post"));
        convert(&mut killer, &project, "first", "prd-shop.md");
        project.mark("US-002");
        let first = project.read(PRD);
        project
            .write("Ralph/progress.txt", PROGRESS)
            .write("prd-shop.md", draft("Shop", "Basket"));
        convert(&mut killer, &project, "revision", "prd-shop.md");
        assert_eq!(project.json(PRD)["userStories"][1]["passes"], true);
        let revised = project.read(PRD);
        convert(&mut killer, &project, "replacement", "prd-blog.md");
        conversions += 3;

        let files = files_under(&project.path("Ralph"));
        let holding = |text: &str| -> Vec<_> {
            let is_final = |it: &&std::path::PathBuf| !it.to_str().unwrap().contains(".ralph-tmp");
            files
                .iter()
                .filter(is_final)
                .filter(|it| std::fs::read_to_string(it).unwrap() == text)
                .collect()
        };
        assert_eq!(holding(&first), [&project.path("Ralph/prd.previous.json")]);
        let archive: Vec<_> = std::fs::read_dir(project.path("Ralph/archive"))
            .unwrap()
            .flatten()
            .collect();
        assert_eq!(archive.len(), 1, "{files:#?}");
        assert_eq!(holding(&revised), [&archive[0].path().join("prd.json")]);
        assert_eq!(holding(PROGRESS), [&archive[0].path().join("progress.txt")]);
    }
    println!(
        "prd convert: {} kills in {conversions} conversions",
        killer.kills
    );
}

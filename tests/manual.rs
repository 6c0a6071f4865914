//! The manual cannot drift: its links lead somewhere, and its commands and flags exist.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|it| it == "md"))
        .chain([root.join("README.md")])
        .collect()
}

fn events(page: &Path) -> Vec<Event<'static>> {
    Parser::new_ext(
        &std::fs::read_to_string(page).unwrap(),
        Options::ENABLE_TABLES,
    )
    .map(Event::into_static)
    .collect()
}

fn anchors(page: &Path) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in events(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                let kept = heading
                    .chars()
                    .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
                anchors.push(kept.collect::<String>().to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let (mut broken, mut listed) = (Vec::new(), BTreeSet::new());
    for page in pages() {
        for event in events(&page) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let is_sound = target.exists()
                && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            broken.extend(
                (!is_sound && !file.contains("://"))
                    .then(|| format!("{}: {dest_url}", page.display())),
            );
            listed.extend(page.ends_with("README.md").then_some(target));
        }
    }
    assert_eq!(broken, [""; 0]);
    for page in pages().iter().filter(|page| !page.ends_with("README.md")) {
        assert!(listed.contains(page), "{}", page.display());
    }
}

fn help(command: &[&str]) -> Option<String> {
    let output = Command::new(env!("CARGO_BIN_EXE_ralph"))
        .arg("help")
        .args(command)
        .output()
        .unwrap();
    output
        .status
        .success()
        .then(|| String::from_utf8(output.stdout).unwrap())
}

#[cfg(feature = "board")]
#[test]
fn every_command_line_names_a_real_command_and_its_flags() {
    let (mut lines, mut in_block) = (BTreeSet::new(), false);
    for event in pages().iter().flat_map(|page| events(page)) {
        match event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => in_block = !in_block,
            Event::Code(code) => _ = lines.insert(code.to_string()),
            Event::Text(text) if in_block => lines.extend(text.lines().map(str::to_owned)),
            _ => {}
        }
    }
    let typed: Vec<String> = lines
        .iter()
        .map(|line| line.replace("/ralph-loop ", "ralph start "))
        .filter(|it| it.starts_with("ralph "))
        .collect();
    assert!(typed.len() > 50, "{typed:?}");
    for line in typed {
        let unquoted = line
            .split(" #")
            .next()
            .unwrap()
            .split('"')
            .step_by(2)
            .collect::<String>();
        let words: Vec<&str> = unquoted.split([' ', '[', ']', '|', '=']).skip(1).collect();
        let depth = if words[0] == "prd" && words.len() > 1 {
            2
        } else {
            usize::from(words[0].starts_with(char::is_alphabetic))
        };
        let help = help(&words[..depth]).unwrap_or_else(|| panic!("no such command: {line}"));
        for flag in words
            .iter()
            .filter(|word| depth > 0 && word.starts_with("--"))
        {
            assert!(help.contains(flag), "no {flag}: {line}");
        }
    }
}

#[test]
fn every_flag_is_in_the_manual() {
    let manual: String = pages()
        .iter()
        .map(|page| std::fs::read_to_string(page).unwrap())
        .collect();
    let overview = help(&[]).unwrap();
    let commands = overview
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for command in commands.filter(|name| name.starts_with(char::is_alphabetic) && *name != "help")
    {
        let help = help(&[command]).unwrap();
        let flags = help.lines().filter_map(|line| {
            line.trim_start()
                .strip_prefix("--")?
                .split([' ', '['])
                .next()
        });
        for flag in flags {
            assert!(
                manual.contains(&format!("--{flag}")),
                "ralph {command} --{flag}"
            );
        }
    }
}

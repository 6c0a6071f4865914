//! The help of every command. The commands are found, not listed, so a new one changes a snapshot.

use super::*;

fn add_help(seen: &mut Transcript, command: &[&str]) {
    let arguments = [command, &["--help"]].concat();
    let run = seen.project.ralph(&arguments);
    seen.step(&command_line(&arguments)).process(&run);
    // A command's line has its name after two spaces, and two more before its description.
    let listed = run
        .out
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split_once("  "));
    let is_command = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase());
    let has_commands = run
        .out
        .lines()
        .any(|line| line.starts_with("Usage:") && line.contains("COMMAND"));
    for name in listed
        .map(|(name, _)| name)
        .filter(|name| has_commands && is_command(name) && *name != "help")
    {
        add_help(seen, &[command, &[name]].concat());
    }
}

#[test]
#[cfg_attr(
    not(feature = "board"),
    ignore = "the snapshot has the help of `ralph serve`"
)]
fn the_help_of_every_subcommand() {
    let project = Project::new();
    let mut seen = Transcript::of(&project);
    add_help(&mut seen, &[]);
    seen.pin("help-command-line");
}

#[test]
fn the_help_of_every_slash_command() {
    let project = Project::new();
    let (session, mut seen) = (project.session("a"), Transcript::of(&project));
    for file in files_under(&std::path::Path::new(REPOSITORY).join("commands")) {
        seen.types(
            &session,
            file.file_stem().unwrap().to_str().unwrap(),
            "--help",
        );
    }
    seen.pin("help-slash-commands");
}

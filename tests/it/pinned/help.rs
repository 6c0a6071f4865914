//! The help of every command. The commands are found, not listed, so a new one changes a snapshot.

use super::*;

fn add_help(seen: &mut Transcript, command: &[&str]) {
    let arguments = [command, &["--help"]].concat();
    let run = seen.project.ralph(&arguments);
    seen.step(&command_line(&arguments)).process(&run);
    let listed = run
        .out
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1);
    for name in listed
        .map_while(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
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

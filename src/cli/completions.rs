//! `ralph completions`: a shell's completion script, made from the same definitions that parse the
//! command line.

use clap::Command;
use clap_complete::Shell;

pub const SETUP: &str = "\
To load it in every new shell, add its line to that shell's start-up file:
  bash        eval \"$(ralph completions bash)\"
  zsh         eval \"$(ralph completions zsh)\"      (after compinit)
  fish        ralph completions fish | source
  powershell  ralph completions powershell | Out-String | Invoke-Expression
  elvish      eval (ralph completions elvish | slurp)";

pub fn script(shell: Shell, mut command: Command) -> String {
    let name = command.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, name, &mut script);
    let script = String::from_utf8_lossy(&script).trim_end().to_owned();
    // With two colons on a list of words, zsh completes no flag after the prompt, which is where
    // most are typed.
    if shell == Shell::Zsh {
        script.replace("\n'*::", "\n'*:")
    } else {
        script
    }
}

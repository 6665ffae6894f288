//! What `--help` shows after a command's flags.

pub(super) const INIT: &str = r#"Examples:
  heirloom init ana --server http://127.0.0.1:4646 --sheet sheet.txt
  heirloom init ana --server https://chat.example.org --invite CODE

It shows a recovery code once. That code brings back all your history, so keep it."#;

pub(super) const RESTORE: &str = r#"Examples:
  heirloom restore --server https://chat.example.org
  heirloom restore --server https://chat.example.org --name ana
  heirloom restore --server https://chat.example.org --code-file sheet.txt
  heirloom restore --server https://chat.example.org --name ana --guardians
  heirloom restore --server https://chat.example.org --name ana --heir --share-file share.txt

The first asks for the recovery code, and the second for the passphrase. The last two gather shares and start a wait,
with exit code 5. After the wait, the same command in the same folder restores."#;

pub(super) const SET_SHARES: &str = r#"Examples:
  heirloom recovery set-guardians --needed 2 ben cleo dee --code-file sheet.txt
  heirloom recovery set-heir --needed 2 ben --sheets 2 --to sheets --wait 60d

Enough shares start a wait, which any of your devices can cancel. Guardians then give you the account back, and an
heir can read and export it."#;

pub(super) const GUARDIAN: &str = r#"Examples:
  heirloom guardian list
  heirloom guardian approve ana

Take the link code only by voice or face to face: a message can be anyone's."#;

pub(super) const DEVICE: &str = r#"To add a device, run the first on it, and the second on one that is already yours:
  heirloom device link --server https://chat.example.org --device-name laptop
  heirloom device approve"#;

pub(super) const RECOVERY: &str = r#"Examples:
  heirloom recovery check --code-file sheet.txt
  heirloom recovery new-code --code-file sheet.txt --sheet new-sheet.txt

A change holds at once with a current code or passphrase as proof. Without one it waits, so that you can stop a thief."#;

pub(super) const CONTACT: &str = r#"Examples:
  heirloom contact show ben
  heirloom contact block ben --undo

You and a contact see the same safety number, unless the server has put someone between you."#;

pub(super) const PROFILE: &str = r#"Examples:
  heirloom profile set --display-name "Zoë Müller" --picture me.jpg
  heirloom profile set --hide-activity
  heirloom profile show ben --save-picture ben.jpg"#;

pub(super) const EDIT: &str = r#"Examples:
  heirloom edit @ben 12 "The key is under the pot"

Everyone who could read the message can still read its earlier versions. To take it back, delete it."#;

pub(super) const SEND: &str = r#"Examples:
  heirloom send @ben "The key is under the mat"
  heirloom send "Book club" "Thursday suits me" --reply-to 12
  heirloom send @ben "The view from here" --file view.jpg
  heirloom send @ben -- "-5 degrees today"

With the server away, the message is queued and the exit code is 3."#;

pub(super) const HISTORY: &str = r#"Examples:
  heirloom history @ben
  heirloom history "Book club" --before 120 --limit 50

The number before each message is the SEQ that other commands take."#;

pub(super) const SEARCH: &str = r#"Examples:
  heirloom search key mat
  heirloom search thursday --chat "Book club" --from ben
  heirloom search --files --after 2026-03-01 --before 2026-04-01"#;

pub(super) const LISTEN: &str = r#"Examples:
  heirloom listen --open @ben
  heirloom listen --json --after CURSOR"#;

pub(super) const RPC: &str = r#"Example:
  echo '{"jsonrpc": "2.0", "id": 1, "method": "whoami"}' | heirloom rpc

The method rpc.discover describes all the others."#;

pub(super) const DELETE: &str = r#"Examples:
  heirloom delete @ben 12 --for me
  heirloom delete @ben 13 --for everyone

Only your own messages can be deleted for everyone. Past 100 old ones in a day, that takes your recovery code."#;

pub(super) const GROUP: &str = r#"Examples:
  heirloom group create "Book club" ben cy
  heirloom group add "Book club" dee
  heirloom group add "Book club" eve --share-history"#;

pub(super) const COMPLETIONS: &str = r#"Examples:
  heirloom completions bash > ~/.local/share/bash-completion/completions/heirloom
  heirloom completions fish > ~/.config/fish/completions/heirloom.fish"#;

pub(super) const SERVE: &str = r#"Examples:
  heirloom serve --data data --listen 127.0.0.1:4646 --trusted-proxy 127.0.0.1/32
  heirloom serve --data data --listen 0.0.0.0:443 --tls-cert chain.pem --tls-key key.pem"#;

pub(super) const ADMIN: &str = r#"Examples:
  heirloom admin invite --data data --label "The cousins" --uses 3
  heirloom admin accounts --data data
  heirloom admin backup --data data --to backup"#;

pub(super) const IMPORT: &str = r#"Examples:
  heirloom import "WhatsApp Chat - Family.zip" --dry-run
  heirloom import "WhatsApp Chat - Family.zip" --me "Ana Silva"
  heirloom import "Telegram Desktop/DataExport_2026-01-31"

To get an export:
  WhatsApp   in a chat's menu, Export chat
  Telegram   in Telegram Desktop, Settings, Advanced, Export Telegram data, as JSON
  Messenger  in Facebook's Accounts Center, export your information as JSON

Each chat becomes a group with only you in it. Importing again adds only what is new."#;

#[cfg(test)]
mod tests {
    use clap::{Command, CommandFactory, Parser};

    use crate::args::Cli;

    fn and_all_below(command: &Command) -> Vec<Command> {
        [command.clone()]
            .into_iter()
            .chain(command.get_subcommands().flat_map(and_all_below))
            .collect()
    }

    #[test]
    fn every_command_and_argument_says_what_it_is_for() {
        for command in and_all_below(&Cli::command()) {
            assert!(command.get_about().is_some(), "`{command}` has no help");
            for argument in command.get_arguments() {
                assert!(
                    argument.get_help().is_some(),
                    "{} of `{command}` has no help",
                    argument.get_id()
                );
            }
        }
    }

    #[test]
    fn every_example_is_shown_and_is_a_valid_command_line() {
        let is_example = |line: &&str| line.starts_with("  heirloom ");
        let commands = and_all_below(&Cli::command());
        let shown: Vec<_> = commands
            .iter()
            .filter_map(Command::get_after_help)
            .map(ToString::to_string)
            .collect();
        let written: Vec<_> = include_str!("examples.rs")
            .lines()
            .filter(is_example)
            .collect();
        assert!(!written.is_empty());
        for example in written
            .into_iter()
            .map(|line| line.trim_end_matches("\"#;"))
        {
            assert!(
                shown.iter().any(|help| help.contains(example)),
                "{example} is not shown"
            );
            let quoted_or_not = example.split(" > ").next().unwrap().split('"').enumerate();
            let words = quoted_or_not.flat_map(|(at, part)| {
                if at % 2 == 1 {
                    vec![part]
                } else {
                    part.split_whitespace().collect()
                }
            });
            Cli::try_parse_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
        }
    }
}

//! Everything that is printed goes through here, so that nobody's text reaches the terminal as a
//! command.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use anstream::{
    AutoStream, ColorChoice,
    stream::{AsLockedWrite, RawStream},
};
use heirloom_client_core::Progress;
pub(crate) use heirloom_rpc::words::text::{escaped, inline};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::{
    failure::{Exit, Failure, Outcome},
    objects::Warning,
    text::{BAD, NOTABLE, Text, plain, styled},
};

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(crate) json: bool,
    /// `--yes` was given.
    pub(crate) yes: bool,
}

/// A reader that has stopped reading is no fault of the command's.
pub(crate) fn output_failure(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::new(Exit::Done, "closed", ""),
        _ => Failure::refused("output", format!("cannot write the output: {error}")),
    }
}

/// An object as one line of JSON, without its end.
pub(crate) fn json_line(object: &impl Serialize) -> io::Result<String> {
    Ok(escaped(&serde_json::to_string(object)?))
}

impl Output {
    /// One result: an object for scripts, or else text for people.
    pub(crate) fn show<T: Display>(
        self,
        object: impl Serialize,
        text: impl FnOnce() -> T,
    ) -> Outcome {
        self.show_styled(object, || plain(text()))
    }

    pub(crate) fn show_styled(
        self,
        object: impl Serialize,
        text: impl FnOnce() -> Text,
    ) -> Outcome {
        self.write(io::stdout(), object, text)
            .map_err(output_failure)
    }

    /// Results that were laid out together, or else a word to people that there are none.
    pub(crate) fn show_all(
        self,
        objects: impl Iterator<Item = impl Serialize>,
        lines: impl IntoIterator<Item = Text>,
        if_none: &str,
    ) -> Outcome {
        let mut results = objects.zip(lines).peekable();
        if results.peek().is_none() {
            self.say(if_none)?;
        }
        results.try_for_each(|(object, line)| self.show_styled(object, || line))
    }

    /// In colour on a terminal, unless `NO_COLOR` is set.
    fn write(
        self,
        mut stream: impl RawStream + AsLockedWrite,
        object: impl Serialize,
        text: impl FnOnce() -> Text,
    ) -> io::Result<()> {
        if self.json {
            return stream.write_all((json_line(&object)? + "\n").as_bytes());
        }
        match AutoStream::choice(&stream) {
            ColorChoice::Never => stream.write_all(format!("{}\n", text()).as_bytes()),
            choice => {
                AutoStream::new(stream, choice).write_all((text().in_colour() + "\n").as_bytes())
            }
        }
    }

    /// Text for people only.
    pub(crate) fn say(self, text: impl Display) -> Outcome {
        self.say_styled(plain(text))
    }

    pub(crate) fn say_styled(self, text: Text) -> Outcome {
        if self.json {
            Ok(())
        } else {
            self.show_styled((), || text)
        }
    }

    pub(crate) fn warn(self, code: &str, message: impl Display) {
        self.complain(
            Warning {
                warning: code,
                message: message.to_string(),
            },
            styled(NOTABLE, "warning:") + " " + plain(inline(&message.to_string())),
        );
    }

    pub(crate) fn fail(self, failure: &Failure) -> ExitCode {
        if failure.exit != Exit::Done {
            self.complain(
                failure.object(),
                styled(BAD, "error:") + " " + plain(inline(&failure.message)),
            );
        }
        ExitCode::from(failure.exit as u8)
    }

    fn complain(self, object: impl Serialize, text: Text) {
        // With stderr gone there is nobody left to tell.
        let _ = self.write(io::stderr(), object, || text);
    }

    pub(crate) fn can_prompt(self) -> bool {
        !self.json && io::stdin().is_terminal()
    }

    /// Whether a person reads the output and wants to be asked. A script may leave stdin a
    /// terminal, but takes stdout.
    pub(crate) fn is_watched(self) -> bool {
        self.can_prompt() && io::stdout().is_terminal() && !self.yes
    }

    pub(crate) fn ask(self, question: impl Display) -> Outcome<bool> {
        let _ = write!(io::stderr(), "{} [y/N] ", escaped(&question.to_string()));
        let mut answer = String::new();
        io::stdin()
            .read_line(&mut answer)
            .map_err(|error| Failure::usage(format!("cannot read the answer: {error}")))?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Goes on only with the user's say.
    pub(crate) fn confirm(self, yes: bool, question: impl Display) -> Outcome {
        match yes {
            true => Ok(()),
            false if self.json => Err(Failure::usage(format!(
                "{question} To go ahead, add --yes."
            ))),
            false if self.ask(question)? => Ok(()),
            false => Err(Failure::refused(
                "declined",
                "nothing was done; answer y, or add --yes, to go ahead",
            )),
        }
    }

    pub(crate) fn rows_bar(self, label: &'static str) -> impl FnMut(Progress) + Send {
        self.bar(label, "{msg} {wide_bar} {human_pos}/{human_len}")
    }

    pub(crate) fn bytes_bar(self, label: &'static str) -> impl FnMut(Progress) + Send {
        self.bar(label, "{msg} {wide_bar} {bytes}/{total_bytes}")
    }

    /// Drawn on stderr, only on a terminal, and cleared when it is dropped.
    fn bar(self, label: &'static str, template: &str) -> impl FnMut(Progress) + Send + use<> {
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = if self.json {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(0).with_style(style).with_message(label)
        };
        move |progress| {
            bar.set_length(progress.total);
            bar.set_position(progress.done);
        }
    }
}

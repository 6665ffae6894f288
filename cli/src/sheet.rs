//! The file that a recovery sheet goes to. The sheet's words are `heirloom-rpc`'s.

use std::{
    fs::{self, File, OpenOptions},
    io::Write,
    path::{Path, PathBuf},
};

use crate::failure::{Failure, Outcome};

/// A sheet's file, claimed before there is a code so that a bad path changes nothing. Unless
/// filled, it is removed.
pub(crate) struct Sheet {
    path: PathBuf,
    file: File,
    is_filled: bool,
}

impl Sheet {
    pub(crate) fn claim(path: &Path) -> Outcome<Self> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options
            .write(true)
            .create_new(true)
            .open(path)
            .map_err(|error| Failure::file(path, error))?;
        Ok(Self {
            path: path.into(),
            file,
            is_filled: false,
        })
    }

    pub(crate) fn fill(mut self, text: &str) -> Outcome<PathBuf> {
        self.file
            .write_all(text.as_bytes())
            .and_then(|()| self.file.sync_all())
            .map_err(|error| Failure::file(&self.path, error))?;
        self.is_filled = true;
        Ok(self.path.clone())
    }
}

impl Drop for Sheet {
    fn drop(&mut self) {
        if !self.is_filled {
            let _ = fs::remove_file(&self.path);
        }
    }
}

//! The methods of [`Options`] that open the database.

use crate::{
    error::Result,
    flows::core::{change_database_key, has_database, open_store},
    model::{DatabaseKey, Options},
};

impl Options {
    /// Fails with [`ErrorKind::WrongKey`] if the folder has a database under another key. It
    /// blocks.
    pub fn check_key(&self) -> Result<()> {
        if has_database(self) {
            open_store(self)?;
        }
        Ok(())
    }

    /// Encrypts the device's database under `new`, so that a copy of the old key is of no use. It
    /// blocks.
    ///
    /// It fails with [`ErrorKind::FolderInUse`] while any client has the device open. The change is
    /// atomic, so keep both keys until it returns. After a crash, the old key still holds unless
    /// [`Options::check_key`] calls it wrong.
    pub fn change_key(&self, new: &DatabaseKey) -> Result<()> {
        change_database_key(self, new)
    }
}

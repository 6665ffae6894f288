//! Reads exports that the tests write: well-formed ones of each source, and hostile ones.

mod hostile;
mod messenger;
mod mutations;
mod own_export;
mod reading;
mod telegram;
mod whatsapp;

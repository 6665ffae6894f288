//! Copies a picture or video without its metadata, and without encoding it again.
//!
//! Each format has a list of the parts that are needed to show it, and all else is left out. Of
//! the metadata only the orientation and the colour profile stay. A file is refused if it is
//! malformed, or needs a part that is not on the list.
//!
//! The files are outside input. Time is linear in a file's size, memory has fixed limits, and
//! nothing here uses the rest of the crate, so that the fuzzer can build it alone.

mod boxes;
mod codecs;
mod container;
pub(crate) mod facts;
pub(crate) mod format;
mod fragments;
mod gif;
mod heif;
mod heif_properties;
mod jpeg;
mod movie;
mod png;
mod samples;
pub(crate) mod stream;
mod webp;

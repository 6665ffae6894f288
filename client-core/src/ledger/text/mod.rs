//! How text is made comparable, and how it enters and leaves the search index. Running a search is
//! left to `views`.

pub(crate) mod display_names;
pub(crate) mod emoji;
pub(crate) mod folding;
pub(crate) mod index;
pub(crate) mod matching;
mod numbers;
pub(crate) mod titles;

//! The arguments of `import`.

use std::path::PathBuf;

use clap::Args;
use heirloom_client_core::DateOrder;

#[derive(Args)]
pub(crate) struct Import {
    /// The export: a file, a folder or a zip
    pub(crate) path: PathBuf,
    /// Which of the export's authors is you
    #[arg(long, value_name = "NAME")]
    pub(crate) me: Option<String>,
    /// How to read dates, if the export does not settle it: dmy, mdy or ymd
    #[arg(long, value_name = "ORDER", value_parser = date_order)]
    pub(crate) date_order: Option<DateOrder>,
    /// The zone of times that have none, such as Europe/Berlin [default: this device's]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    pub(crate) time_zone: Option<String>,
    /// Say what was found, and import nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
}

fn date_order(code: &str) -> Result<DateOrder, &'static str> {
    DateOrder::from_code(code).ok_or("give dmy, mdy or ymd")
}

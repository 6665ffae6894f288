//! Importing another messenger's export. A page has no paths, so it comes through `chosen_files`.

use std::sync::Arc;

use heirloom_client_core::{DateOrder, ErrorKind, Import};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::NoParams;
use crate::{
    Failure, Result, Service,
    objects::{ImportProgress, ImportedChat, list},
    session::{Session, lock},
    subscription::Updates,
};

/// The parameters of `import`, but for the path.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ImportOptions {
    me: Option<String>,
    date_order: Option<String>,
    time_zone: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

impl ImportOptions {
    /// Runs an import, which `watch_import` follows and `stop_import` stops.
    pub(crate) async fn run(self, service: &Service, import: Import) -> Result<Vec<ImportedChat>> {
        let import = self.apply_to(import)?;
        let client = service.client()?;
        let turn = Turn::take(service)?;
        let importing = client.import(import, |progress| {
            if let Some(running) = &mut *lock(&service.import) {
                running.progress = ImportProgress {
                    done: progress.done,
                    total: progress.total,
                };
            }
            service.announce_change();
        });
        let Some(chats) = turn.stop.run_until_cancelled(importing).await else {
            let advice = "the import was stopped; import the same export again to go on";
            return Err(Failure::new("cancelled", advice));
        };
        Ok(list(&chats?))
    }

    fn apply_to(self, mut import: Import) -> Result<Import> {
        if let Some(me) = self.me {
            import = import.me(me);
        }
        if let Some(code) = self.date_order {
            let advice = "that is no order of dates; give dmy, mdy or ymd";
            let order = DateOrder::from_code(&code);
            import = import.date_order(order.ok_or(Failure::of_kind(ErrorKind::BadInput, advice))?);
        }
        if let Some(zone) = self.time_zone {
            import = import.time_zone(zone);
        }
        if self.dry_run {
            import = import.dry_run();
        }
        Ok(import)
    }
}

/// The service's note of an import, for as long as that runs or until its caller leaves.
struct Turn<'a> {
    service: &'a Service,
    stop: CancellationToken,
}

impl<'a> Turn<'a> {
    fn take(service: &'a Service) -> Result<Self> {
        let mut running = lock(&service.import);
        if running.is_some() {
            let advice = "another import is under way; wait for it, or stop it";
            return Err(Failure::of_kind(ErrorKind::Busy, advice));
        }
        let stop = running.insert(Default::default()).stop.clone();
        service.announce_change();
        Ok(Self { service, stop })
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *lock(&self.service.import) = None;
        self.service.announce_change();
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ImportAt {
    /// A file, a folder or a zip.
    path: String,
    /// Which of the export's authors is the user.
    me: Option<String>,
    /// `dmy`, `mdy` or `ymd`, after the error `date_order`.
    date_order: Option<String>,
    /// The zone of times that have none, such as `Europe/Berlin`. By default it is the device's.
    time_zone: Option<String>,
    /// Only reports what would be added.
    #[serde(default)]
    dry_run: bool,
}

pub(crate) async fn import(session: Arc<Session>, params: ImportAt) -> Result<Vec<ImportedChat>> {
    if !session.service.host.may_read_paths() {
        let advice = "only `heirloom rpc` imports from a path; hand the files over instead";
        return Err(Failure::of_kind(ErrorKind::NotAllowed, advice));
    }
    let options = ImportOptions {
        me: params.me,
        date_order: params.date_order,
        time_zone: params.time_zone,
        dry_run: params.dry_run,
    };
    options
        .run(&session.service, Import::new(params.path))
        .await
}

pub(crate) async fn watch_import(
    session: Arc<Session>,
    _: NoParams,
    updates: Updates<Option<ImportProgress>>,
) -> Result {
    let progress = || lock(&session.service.import).as_ref().map(|it| it.progress);
    updates.poll(|| std::future::ready(Ok(progress()))).await
}

pub(crate) async fn stop_import(session: Arc<Session>, _: NoParams) -> Result {
    if let Some(running) = &*lock(&session.service.import) {
        running.stop.cancel();
    }
    Ok(())
}

//! Gives the typed API what it needs of this machine: a device's folder, tasks and time.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use heirloom_client_core::Options;
use heirloom_rpc::{self as rpc, Host, Service, objects};

use crate::{
    failure::{Failure, Outcome},
    home::{Home, private_folder},
};

/// The server that `up` runs, and the devices beside it.
pub(crate) struct LocalServer {
    pub(crate) url: String,
    /// A file that exists once the newcomer's tour is over.
    pub(crate) tour_mark: PathBuf,
    pub(crate) devices: OnceLock<Vec<Weak<Service>>>,
}

struct FolderHost {
    home: Home,
    local: Option<Arc<LocalServer>>,
    may_read_paths: bool,
}

/// A service for the device in `home`. It has no account until [`open`] or a set-up call.
pub(crate) fn service(home: &Home, local: Option<Arc<LocalServer>>) -> Arc<Service> {
    Service::new(FolderHost::new(home, local))
}

/// The same for a program that started this one, and so can read its files anyway.
pub(crate) fn service_for_parent(home: &Home) -> Arc<Service> {
    Service::new(FolderHost {
        may_read_paths: true,
        ..FolderHost::new(home, None)
    })
}

/// Goes online if the folder holds an account. `home` may ask for the device password.
pub(crate) async fn open(service: &Arc<Service>, home: &Home) -> Outcome {
    // Format 1's app passed files through this folder in the clear, and a crash may have left some.
    let _ = fs::remove_dir_all(home.folder.join("app-transit"));
    if let Some(options) = stored_options(home)? {
        service.open(options).await?;
    }
    Ok(())
}

fn stored_options(home: &Home) -> Outcome<Option<Options>> {
    if home.key_path().exists() {
        home.options().map(Some)
    } else {
        Ok(None)
    }
}

impl FolderHost {
    fn new(home: &Home, local: Option<Arc<LocalServer>>) -> Self {
        // A call must never wait for a prompt in the terminal.
        let mut home = home.clone();
        home.out.json = true;
        Self {
            home,
            local,
            may_read_paths: false,
        }
    }

    /// Work on a key may wait for Argon2id, or for the key store to be unlocked.
    async fn off_the_runtime<T: Send + 'static>(
        &self,
        work: fn(&Home) -> Outcome<T>,
    ) -> rpc::Result<T> {
        let home = self.home.clone();
        match tokio::task::spawn_blocking(move || work(&home)).await {
            Ok(outcome) => outcome.map_err(|failure| failure.object()),
            Err(_) => Err(rpc::Failure::new(
                "closed",
                "Heirloom is stopping; start it again",
            )),
        }
    }
}

impl Host for FolderHost {
    fn stored_device(&self) -> BoxFuture<'_, rpc::Result<Option<Options>>> {
        self.off_the_runtime(stored_options).boxed()
    }

    fn new_device(&self) -> BoxFuture<'_, rpc::Result<Options>> {
        self.off_the_runtime(|home| home.options_for_setup(false))
            .boxed()
    }

    fn forget_device(&self) {
        self.home.tidy();
    }

    fn location(&self) -> String {
        let folder = std::path::absolute(&self.home.folder).unwrap_or_default();
        folder.to_string_lossy().into_owned()
    }

    fn local_server(&self) -> Option<objects::LocalServer> {
        let local = self.local.as_ref()?;
        let name = |device: &Weak<Service>| Some(device.upgrade()?.client().ok()?.name().into());
        Some(objects::LocalServer {
            server: local.url.clone(),
            toured: local.tour_mark.exists(),
            names: local.devices.get()?.iter().map(name).collect(),
        })
    }

    fn end_tour(&self) -> rpc::Result {
        let Some(local) = &self.local else {
            return Err(rpc::Failure::new(
                "not_found",
                "only `heirloom up` has a tour",
            ));
        };
        let mark = &local.tour_mark;
        let folder = mark.parent().map_or(Ok(()), private_folder);
        let written = folder.and_then(|()| fs::write(mark, ""));
        written.map_err(|error| Failure::file(mark, error).object())
    }

    fn may_read_paths(&self) -> bool {
        self.may_read_paths
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        tokio::spawn(task);
    }

    fn sleep(&self, time: Duration) -> BoxFuture<'static, ()> {
        tokio::time::sleep(time).boxed()
    }
}

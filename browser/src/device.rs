//! What the worker's script calls: opening the device, its password, connections and files.

use std::{rc::Rc, sync::Arc};

use heirloom_client_core::{self as sdk, ErrorKind};
use heirloom_rpc::{Failure, Service};
use js_sys::{Array, Function};
use send_wrapper::SendWrapper;
use serde::Serialize;
use tokio::sync::Mutex;
use wasm_bindgen::prelude::*;
use web_sys::Blob;
use zeroize::Zeroizing;

use crate::{
    connection::Connection,
    export, files,
    host::{KeyState, Keys, WorkerHost},
    key::{self, KeyRecords},
    pieces,
};

/// A failure, as JavaScript catches it.
pub struct Thrown(Failure);

impl<T: Into<Failure>> From<T> for Thrown {
    fn from(failure: T) -> Self {
        Self(failure.into())
    }
}

impl From<Thrown> for JsValue {
    fn from(thrown: Thrown) -> Self {
        json(&thrown.0).into()
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the API's objects hold only strings and numbers")
}

/// The one device of this worker.
#[wasm_bindgen]
pub struct Device {
    keys: Rc<Keys>,
    service: Arc<Service>,
}

#[wasm_bindgen]
impl Device {
    /// Opens the folder `name` of the private file system. The device stays closed until `open`.
    pub async fn mount(name: String, records: KeyRecords) -> Result<Device, Thrown> {
        sdk::open_browser_storage(&name).await?;
        let keys = Rc::new(Keys {
            records,
            state: Mutex::new(KeyState::Unopened),
        });
        let service = Service::new(WorkerHost(SendWrapper::new(keys.clone())));
        Ok(Self { keys, service })
    }

    /// Goes online, if there is an account. It fails with `locked` if it needs a password, and with
    /// `evicted` if the browser has deleted the key and left the database.
    pub async fn open(&self, password: Option<String>) -> Result<(), Thrown> {
        let password = password.map(Zeroizing::new);
        let mut state = self.keys.state.lock().await;
        if !matches!(*state, KeyState::Unopened) {
            return Ok(());
        }
        match key::open(&self.keys.records, as_str(&password)).await? {
            Some(options) => {
                self.service.open(options.clone()).await?;
                *state = KeyState::Open(options);
            }
            None if key::has_database() => return Err(key::evicted().into()),
            None => *state = KeyState::Absent,
        }
        Ok(())
    }

    /// Whether opening the device takes a password.
    #[wasm_bindgen(js_name = hasPassword)]
    pub async fn has_password(&self) -> Result<bool, Thrown> {
        Ok(key::is_locked(&self.keys.records).await?)
    }

    /// Sets, changes or removes the password. The device has no account meanwhile, so end every connection
    /// first.
    #[wasm_bindgen(js_name = changePassword)]
    pub async fn change_password(
        &self,
        old: Option<String>,
        new: Option<String>,
    ) -> Result<(), Thrown> {
        let old = old.map(Zeroizing::new);
        let new = new.map(Zeroizing::new);
        let records = &self.keys.records;
        let mut state = self.keys.state.lock().await;
        let Some(options) = key::open(records, as_str(&old)).await? else {
            let advice = "this device has no account; sign up or restore first";
            return Err(Failure::new(ErrorKind::NoAccount.code(), advice).into());
        };
        self.service.close().await;
        // After a failure from here on, only a new worker can tell which key is in force.
        let options = key::change(records, &options, as_str(&new)).await?;
        *state = KeyState::Open(options.clone());
        Ok(self.service.open(options).await?)
    }

    /// Starts a JSON-RPC connection, whose answers go to `on_line`.
    pub fn connect(&self, on_line: Function) -> Connection {
        Connection::serve(self.service.clone(), on_line)
    }

    /// Seals a file into the outbox, and returns the queued message's id as JSON.
    #[wasm_bindgen(js_name = queueFile)]
    pub async fn queue_file(
        &self,
        details: String,
        bytes: Blob,
        preview: Option<Vec<u8>>,
    ) -> Result<String, Thrown> {
        let client = self.service.client()?;
        Ok(json(
            &files::queue(&client, &details, bytes, preview).await?,
        ))
    }

    /// Gives a message's file to `on_piece`. After a failure, discard what it was given.
    #[wasm_bindgen(js_name = fetchFile)]
    pub async fn fetch_file(&self, details: String, on_piece: Function) -> Result<(), Thrown> {
        let client = self.service.client()?;
        let fetch = async |output| files::fetch(&client, &details, output).await;
        Ok(pieces::stream(&on_piece, fetch).await?)
    }

    /// Imports the export that `blobs` hold, and returns what became of each chat as JSON.
    #[wasm_bindgen(js_name = importFiles)]
    pub async fn import_files(&self, details: String, blobs: Array) -> Result<String, Thrown> {
        Ok(json(&files::import(&self.service, &details, blobs).await?))
    }

    /// Gives a zip of the whole history to `on_piece`, and returns what it holds as JSON.
    pub async fn export(&self, on_piece: Function) -> Result<String, Thrown> {
        let client = self.service.client()?;
        let write = async |output| export::write(&client, output).await;
        Ok(json(&pieces::stream(&on_piece, write).await?))
    }
}

fn as_str(password: &Option<Zeroizing<String>>) -> Option<&str> {
    password.as_ref().map(|password| password.as_str())
}

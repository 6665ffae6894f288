//! The blob store: a folder or an S3 bucket, for the bytes of blobs and for the custody journal.
//!
//! Each part of a blob is one object, since S3's own parts start at 5 MiB.

use std::{fmt, ops::Range, path::PathBuf, time::Duration};

use bytes::Bytes;
use futures_util::{
    StreamExt, TryStreamExt,
    future::ok,
    stream::{self, BoxStream},
};
use heirloom_protocol::{BlobId, Micros};
use object_store::{
    ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig, aws::AmazonS3Builder,
    local::LocalFileSystem, path::Path, prefix::PrefixStore,
};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::{
    Error,
    failure::{Failure, Outcome},
};

/// Where attachments are kept. `Debug` shows no credentials.
#[derive(Clone, PartialEq, Eq)]
pub struct BlobLocation(Location);

#[derive(Clone, PartialEq, Eq)]
enum Location {
    Folder(PathBuf),
    Bucket(Url),
}

impl BlobLocation {
    /// A folder on this machine.
    pub fn folder(path: impl Into<PathBuf>) -> Self {
        Self(Location::Folder(path.into()))
    }

    /// Whether it is a folder that was never made.
    pub(crate) fn is_absent(&self) -> bool {
        matches!(&self.0, Location::Folder(path) if !path.exists())
    }

    /// Reads `file:///PATH`, or `s3://KEY:SECRET@BUCKET/PREFIX` with `endpoint` and `region` as an
    /// optional query.
    pub fn parse(url: &str) -> Result<Self, Error> {
        let advice = || {
            Error::Blobs(
                "write it as file:///PATH, or as \
                 s3://KEY:SECRET@BUCKET/PREFIX?endpoint=URL&region=REGION"
                    .into(),
            )
        };
        let url = Url::parse(url.trim()).map_err(|_| advice())?;
        let is_known = url
            .query_pairs()
            .all(|(name, _)| name == "endpoint" || name == "region");
        match url.scheme() {
            "file" => url.to_file_path().map(Self::folder).map_err(|()| advice()),
            "s3" if url.has_host() && is_known => Ok(Self(Location::Bucket(url))),
            _ => Err(advice()),
        }
    }
}

impl fmt::Debug for BlobLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Location::Folder(path) => path.fmt(f),
            Location::Bucket(url) => write!(f, "s3://{}", url.host_str().unwrap_or("")),
        }
    }
}

pub(crate) struct Objects(Box<dyn ObjectStore>);

fn part_name(blob: BlobId, part: u32) -> String {
    format!("{blob:.2}/{blob}-{part}")
}

fn path(blob: BlobId, part: u32) -> Path {
    Path::from(part_name(blob, part))
}

/// `None` for an object that is not a part of a blob.
fn part_at(location: &Path) -> Option<(BlobId, u32)> {
    let (blob, part) = location.filename()?.split_once('-')?;
    let (blob, part) = (blob.parse().ok()?, part.parse().ok()?);
    (path(blob, part) == *location).then_some((blob, part))
}

/// Keys must be given. Without them the library would ask the cloud's metadata address for some.
fn bucket(url: &Url) -> Result<impl ObjectStore + use<>, Error> {
    let credential = |written: Option<&str>, variable| {
        let written = written
            .filter(|it| !it.is_empty())
            .map(|it| percent_decode_str(it).decode_utf8_lossy().into_owned());
        written
            .or_else(|| std::env::var(variable).ok())
            .ok_or_else(|| {
                Error::Blobs(format!(
                    "put the key and secret in the URL, or set {variable}"
                ))
            })
    };
    // Retries end with the first try that passes their time, so a request must give up sooner than
    // that.
    let client = ClientOptions::new().with_timeout(Duration::from_secs(20));
    let retry = RetryConfig {
        max_retries: 3,
        retry_timeout: Duration::from_secs(25),
        ..RetryConfig::default()
    };
    let mut builder = (AmazonS3Builder::new()
        .with_bucket_name(url.host_str().unwrap_or(""))
        .with_retry(retry))
    .with_client_options(client)
    // Not every store that speaks S3 has it.
    .with_disable_bulk_delete(true)
    .with_access_key_id(credential(Some(url.username()), "AWS_ACCESS_KEY_ID")?)
    .with_secret_access_key(credential(url.password(), "AWS_SECRET_ACCESS_KEY")?);
    for (name, value) in url.query_pairs() {
        builder = if name == "region" {
            builder.with_region(value)
        } else {
            builder
                .with_allow_http(value.starts_with("http:"))
                .with_endpoint(value)
        };
    }
    Ok(PrefixStore::new(
        builder
            .build()
            .map_err(|error| Error::Blobs(error.to_string()))?,
        url.path(),
    ))
}

impl Objects {
    pub(crate) fn open(location: &BlobLocation) -> Result<Self, Error> {
        Ok(Self(match &location.0 {
            Location::Bucket(url) => Box::new(bucket(url)?),
            Location::Folder(folder) => {
                std::fs::create_dir_all(folder)
                    .map_err(|error| Error::File(folder.clone(), error))?;
                Box::new(
                    LocalFileSystem::new_with_prefix(folder)
                        .map_err(|error| Error::Blobs(error.to_string()))?
                        .with_fsync(true),
                )
            }
        }))
    }

    pub(crate) async fn put(&self, blob: BlobId, part: u32, data: Bytes) -> Outcome<()> {
        self.write(&part_name(blob, part), data).await
    }

    pub(crate) async fn get(&self, blob: BlobId, part: u32) -> Outcome<Option<Bytes>> {
        self.read(&part_name(blob, part)).await
    }

    pub(crate) fn parts_older_than(
        &self,
        moment: Micros,
    ) -> BoxStream<'static, Outcome<(BlobId, u32)>> {
        let older = self.0.list(None).try_filter_map(move |object| {
            ok(part_at(&object.location)
                .filter(|_| object.last_modified.timestamp_micros() < moment))
        });
        older.map_err(Failure::broken).boxed()
    }

    /// The whole name of every object in a folder, at any depth.
    pub(crate) async fn names(&self, folder: &str) -> Outcome<Vec<String>> {
        let names = self
            .0
            .list(Some(&Path::from(folder)))
            .map_ok(|object| object.location.into());
        names.try_collect().await.map_err(Failure::broken)
    }

    pub(crate) async fn write(&self, name: &str, data: Bytes) -> Outcome<()> {
        self.0
            .put(&Path::from(name), data.into())
            .await
            .map(drop)
            .map_err(Failure::broken)
    }

    pub(crate) async fn remove(&self, name: &str) -> Outcome<()> {
        match self.0.delete(&Path::from(name)).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(Failure::broken(error)),
        }
    }

    pub(crate) async fn read(&self, name: &str) -> Outcome<Option<Bytes>> {
        match self.0.get(&Path::from(name)).await {
            Ok(object) => object.bytes().await.map(Some).map_err(Failure::broken),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(Failure::broken(error)),
        }
    }

    pub(crate) async fn has(&self, blob: BlobId, part: u32) -> Outcome<bool> {
        match self.0.head(&path(blob, part)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            found => found.map(|_| true).map_err(Failure::broken),
        }
    }

    pub(crate) async fn delete(&self, blob: BlobId, parts: Range<u32>) -> Outcome<()> {
        let mut deleted = self.0.delete_stream(
            stream::iter(parts)
                .map(move |part| Ok(path(blob, part)))
                .boxed(),
        );
        while let Some(outcome) = deleted.next().await {
            match outcome {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(Failure::broken(error)),
            }
        }
        Ok(())
    }

    /// Whether the store answers, and lets this server in.
    pub(crate) async fn check(&self) -> Outcome<()> {
        self.0
            .list_with_delimiter(Some(&Path::from("none")))
            .await
            .map(drop)
            .map_err(Failure::broken)
    }
}

//! The blob store: a folder or an S3 bucket, for the bytes of blobs and for the custody journal.
//!
//! Each part of a blob is one object, since S3's own parts start at 5 MiB.

use std::{fmt, ops::Range, path::PathBuf};

use bytes::Bytes;
use futures_util::{
    StreamExt, TryStreamExt,
    future::ok,
    stream::{self, BoxStream},
};
use heirloom_protocol::{BlobId, Hash, Micros};
use object_store::{
    ObjectStore, ObjectStoreExt, local::LocalFileSystem, memory::InMemory, path::Path,
};
use url::Url;

use crate::{
    Error, bucket,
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

pub(crate) struct Objects {
    store: Box<dyn ObjectStore>,
    /// Where it is, unless it is a bucket.
    folder: Option<PathBuf>,
}

/// SHA-256, so that `sha256sum` can check a backup.
pub(crate) fn digest(bytes: &[u8]) -> Hash {
    Hash::from_bytes(openssl::sha::sha256(bytes))
}

pub(crate) fn part_name(blob: BlobId, part: u32) -> String {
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

impl Objects {
    /// Makes a folder that is not there. It fails unless the store answers.
    pub(crate) async fn open(location: &BlobLocation) -> Result<Self, Error> {
        match &location.0 {
            Location::Bucket(url) => {
                let objects = Self {
                    store: Box::new(bucket::open(url).await?),
                    folder: None,
                };
                let unreachable =
                    |failure: Failure| Error::Unreachable("the blob store", failure.cause());
                objects.check().await.map_err(unreachable)?;
                Ok(objects)
            }
            Location::Folder(folder) => {
                std::fs::create_dir_all(folder)
                    .map_err(|error| Error::File(folder.clone(), error))?;
                let store = LocalFileSystem::new_with_prefix(folder)
                    .map_err(|error| Error::Blobs(error.to_string()))?;
                Ok(Self {
                    store: Box::new(store.with_fsync(true)),
                    folder: Some(folder.clone()),
                })
            }
        }
    }

    /// A folder that is not there is not made, and counts as empty.
    pub(crate) async fn open_to_read(location: &BlobLocation) -> Result<Self, Error> {
        if location.is_absent() {
            return Ok(Self {
                store: Box::new(InMemory::new()),
                folder: None,
            });
        }
        Self::open(location).await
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
        let older = self.store.list(None).try_filter_map(move |object| {
            ok(part_at(&object.location)
                .filter(|_| object.last_modified.timestamp_micros() < moment))
        });
        older.map_err(Failure::broken).boxed()
    }

    /// The whole name of every object in a folder, at any depth.
    pub(crate) async fn names(&self, folder: &str) -> Outcome<Vec<String>> {
        let names = self
            .store
            .list(Some(&Path::from(folder)))
            .map_ok(|object| object.location.into());
        names.try_collect().await.map_err(Failure::broken)
    }

    pub(crate) async fn write(&self, name: &str, data: Bytes) -> Outcome<()> {
        self.store
            .put(&Path::from(name), data.into())
            .await
            .map(drop)
            .map_err(Failure::broken)
    }

    pub(crate) async fn remove(&self, name: &str) -> Outcome<()> {
        match self.store.delete(&Path::from(name)).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(Failure::broken(error)),
        }
    }

    pub(crate) async fn read(&self, name: &str) -> Outcome<Option<Bytes>> {
        match self.store.get(&Path::from(name)).await {
            Ok(object) => object.bytes().await.map(Some).map_err(Failure::broken),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(Failure::broken(error)),
        }
    }

    pub(crate) async fn has(&self, blob: BlobId, part: u32) -> Outcome<bool> {
        Ok(self.size(blob, part).await?.is_some())
    }

    pub(crate) async fn size(&self, blob: BlobId, part: u32) -> Outcome<Option<u64>> {
        match self.store.head(&path(blob, part)).await {
            Ok(object) => Ok(Some(object.size)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(Failure::broken(error)),
        }
    }

    pub(crate) async fn delete(&self, blob: BlobId, parts: Range<u32>) -> Outcome<()> {
        let mut deleted = self.store.delete_stream(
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

    pub(crate) async fn check_writing(&self) -> Outcome<()> {
        self.write("write-check", Bytes::new()).await?;
        self.remove("write-check").await
    }

    /// Whether the store is there, and lets this server in.
    pub(crate) async fn check(&self) -> Outcome<()> {
        if let Some(folder) = self.folder.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Failure::broken(format!("{} is gone", folder.display())));
        }
        self.store
            .list_with_delimiter(Some(&Path::from("none")))
            .await
            .map(drop)
            .map_err(Failure::broken)
    }
}

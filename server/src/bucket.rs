//! Connecting to an S3 bucket. What is stored in it is left to `objects.rs`.

use std::{env, time::Duration};

use futures_util::TryStreamExt;
use object_store::{
    ClientOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder},
    path::Path,
    prefix::PrefixStore,
};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::Error;

const MOVES_AT_ONCE: usize = 16;

pub(crate) async fn open(url: &Url) -> Result<PrefixStore<AmazonS3>, Error> {
    let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
    let unusable = |error: &dyn ToString| Error::Blobs(error.to_string());
    let bucket = settings(url, variable)?
        .build()
        .map_err(|error| unusable(&error))?;
    let folders = url.path().split('/').filter(|folder| !folder.is_empty());
    let prefix =
        Path::from_url_path(Vec::from_iter(folders).join("/")).map_err(|error| unusable(&error))?;

    // Format 1 took the URL's path as the prefix, so it encoded a space or the like twice.
    let earlier_prefix = Path::from(url.path());
    if earlier_prefix != prefix {
        move_all(&bucket, &earlier_prefix, &prefix)
            .await
            .map_err(|error| Error::Unreachable("the blob store", error.to_string()))?;
    }
    Ok(PrefixStore::new(bucket, prefix))
}

/// The URL wins over the variables that AWS's own tools read.
fn settings(
    url: &Url,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<AmazonS3Builder, Error> {
    // Retries end with the first try that passes their time, so a request must give up sooner than
    // that.
    let client = ClientOptions::new().with_timeout(Duration::from_secs(20));
    let retry = RetryConfig {
        max_retries: 3,
        retry_timeout: Duration::from_secs(25),
        ..RetryConfig::default()
    };
    // Keys must be given. Without them the library would ask the cloud's metadata address for some.
    let credential = |written: &str, name| match written {
        "" => variable(name).ok_or_else(|| {
            Error::Blobs(format!("put the key and secret in the URL, or set {name}"))
        }),
        _ => Ok(percent_decode_str(written).decode_utf8_lossy().into_owned()),
    };
    let secret = url.password().unwrap_or("");
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(url.host_str().unwrap_or(""))
        .with_retry(retry)
        .with_client_options(client)
        // Not every store that speaks S3 has it.
        .with_disable_bulk_delete(true)
        .with_access_key_id(credential(url.username(), "AWS_ACCESS_KEY_ID")?)
        .with_secret_access_key(credential(secret, "AWS_SECRET_ACCESS_KEY")?);
    // The token belongs to the keys beside it, and would spoil those of the URL.
    if let Some(token) = variable("AWS_SESSION_TOKEN").filter(|_| url.username().is_empty()) {
        builder = builder.with_token(token);
    }

    let setting = |parameter: &str, variables: [&str; 2]| {
        let written = url.query_pairs().find(|(name, _)| name == parameter);
        written
            .map(|(_, value)| value.into_owned())
            .or_else(|| variables.into_iter().find_map(&variable))
    };
    if let Some(region) = setting("region", ["AWS_REGION", "AWS_DEFAULT_REGION"]) {
        builder = builder.with_region(region);
    }
    if let Some(endpoint) = setting("endpoint", ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]) {
        builder = builder
            .with_allow_http(endpoint.starts_with("http:"))
            .with_endpoint(endpoint);
    }
    Ok(builder)
}

/// An object is deleted only once it is copied, so this can be cut short, and run by several nodes.
async fn move_all(bucket: &AmazonS3, from: &Path, to: &Path) -> object_store::Result<()> {
    let move_one = |object: ObjectMeta| async move {
        let within = object.location.prefix_match(from).into_iter().flatten();
        let destination: Path = to.parts().chain(within).collect();
        match bucket.rename(&object.location, &destination).await {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            outcome => outcome,
        }
    };
    let objects = bucket.list(Some(from));
    objects
        .try_for_each_concurrent(MOVES_AT_ONCE, move_one)
        .await
}

#[cfg(test)]
mod tests {
    use object_store::aws::AmazonS3ConfigKey::{AccessKeyId, Endpoint, Region, Token};

    use super::*;

    #[test]
    fn the_variables_of_aws_fill_in_what_the_url_leaves_out() {
        let read = |url: &str| {
            let builder = settings(&url.parse().unwrap(), |name| Some(name.into())).unwrap();
            [AccessKeyId, Token, Region, Endpoint]
                .map(|key| builder.get_config_value(&key).unwrap_or_default())
        };
        assert_eq!(
            read("s3://bucket"),
            [
                "AWS_ACCESS_KEY_ID",
                "AWS_SESSION_TOKEN",
                "AWS_REGION",
                "AWS_ENDPOINT_URL_S3"
            ]
        );
        assert_eq!(
            read("s3://key:secret@bucket?region=here&endpoint=there"),
            ["key", "", "here", "there"]
        );
        assert!(settings(&"s3://bucket".parse().unwrap(), |_| None).is_err());
    }
}

//! Uploading and fetching the parts of a blob.

use std::sync::Arc;

use heirloom_protocol::{blob, limits, wire::*};

use crate::{
    failure::{Outcome, require},
    node::Node,
    objects,
    store::Caller,
};

pub(super) async fn usage(node: Arc<Node>, caller: Caller, _: GetUsage) -> Outcome<Usage> {
    node.store.usage(caller, node.config.quota).await
}

pub(super) async fn begin(
    node: Arc<Node>,
    caller: Caller,
    request: BeginBlob,
) -> Outcome<BlobParts> {
    require(request.size >= blob::sealed_size(0), RefusalCode::Malformed)?;
    require(
        request.size <= blob::sealed_size(limits::ATTACHMENT_BYTES),
        RefusalCode::TooLarge,
    )?;
    Ok(BlobParts {
        stored: node
            .store
            .begin_blob(caller, request.blob, request.size, node.config.quota)
            .await?,
    })
}

pub(super) async fn put(node: Arc<Node>, caller: Caller, request: PutBlobPart) -> Outcome<Done> {
    let PutBlobPart {
        blob: id,
        part,
        data,
    } = request;
    let size = node.store.uploading(caller, id).await?;
    require(
        !data.is_empty() && data.len() == blob::part_size(size, part),
        RefusalCode::Malformed,
    )?;
    let digest = objects::digest(&data);
    node.objects.put(id, part, data).await?;
    let recorded = node.store.add_part(id, part, digest).await;
    if recorded == Err(RefusalCode::NotFound.into()) {
        node.objects.delete(id, part..part + 1).await?;
    }
    recorded.map(|()| Done {})
}

pub(super) async fn attach(node: Arc<Node>, caller: Caller, request: AttachBlobs) -> Outcome<Done> {
    node.store
        .attach_blobs(caller, request.conversation, request.message)
        .await
        .map(|()| Done {})
}

pub(super) async fn get(
    node: Arc<Node>,
    caller: Caller,
    request: GetBlobPart,
) -> Outcome<BlobPart> {
    node.store.check_reader(caller, request.blob).await?;
    let Some(data) = node.objects.get(request.blob, request.part).await? else {
        // A missing bucket answers as a missing object does, and a device would call that damage.
        node.objects.check().await?;
        return Err(RefusalCode::NotFound.into());
    };
    Ok(BlobPart { data })
}

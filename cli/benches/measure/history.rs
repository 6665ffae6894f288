//! Reading one conversation of 40,000 messages, after a restart.

use std::time::Duration;

use heirloom_protocol::wire::{Batch, GetPages, Range, SendBatches};
use heirloom_tests::{Api, load::Puppet};

use crate::{
    meter::{timed, when_idle},
    report::Figures,
    site::Site,
};

const MESSAGES: u64 = 40_000;
/// The first row is the conversation's link.
const NEWEST: u64 = MESSAGES + 1;

pub async fn pages(site: &mut Site<'_>, figures: &mut Figures<'_>) {
    let api = Api::at(&site.urls[0]);
    let (sender, mut reader) = (Puppet::sign_up(&api).await, Puppet::sign_up(&api).await);
    let room = sender.meet(&reader).await;
    for _ in 0..MESSAGES / 1000 {
        let messages = (0..1000).map(|_| sender.seal(&room)).collect();
        sender
            .api
            .call(&SendBatches {
                batches: vec![Batch { messages }],
            })
            .await
            .unwrap();
    }
    site.restart();
    // The client's old connection has to be seen to close.
    tokio::time::sleep(Duration::from_millis(200)).await;
    reader.api.sign_in_again().await.unwrap();

    let page = async |lowest, highest| {
        let request = GetPages {
            ranges: vec![Range {
                conversation: room.id,
                lowest,
                highest,
            }],
            ..Default::default()
        };
        let (reply, took) = timed(reader.api.call(&request)).await;
        let page = reply.unwrap().pages.remove(0);
        assert!(
            page.rows
                .iter()
                .map(|row| row.seq)
                .eq((page.range.lowest..=highest).rev())
        );
        assert!(
            page.rows
                .iter()
                .all(|row| row.body().len() > heirloom_tests::load::PAYLOAD_BYTES)
        );
        (page.range.lowest, took)
    };
    figures.percentiles(
        "newest_20",
        when_idle(async || page(NEWEST - 19, NEWEST).await.1).await,
    );
    let (mut highest, mut took) = (NEWEST, Duration::ZERO);
    while highest > 1 {
        let (lowest, time) = page(2, highest).await;
        (highest, took) = (lowest - 1, took + time);
    }
    figures.put("paged_per_s", MESSAGES as f64 / took.as_secs_f64());
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..500 {
        times[0].push(page(NEWEST - 49, NEWEST).await.1);
        times[1].push(page(2, 51).await.1);
    }
    let [first, last] = times;
    figures.percentiles("page_1_of_50", first);
    figures.percentiles("page_800_of_50", last);
}

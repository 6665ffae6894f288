//! Pairs of accounts that exchange messages, and the time that each delivery takes.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use heirloom_protocol::wire::{Batch, SealedMessage, SendBatches};

use super::{Line, Puppet, Room};
use crate::Api;

/// A sender and a recipient with a conversation of their own, and one message in flight.
pub struct Pair {
    pub people: [Puppet; 2],
    pub room: Room,
    pub lines: [Line; 2],
    sealed: Vec<SealedMessage>,
    /// The start of each acknowledged message's signature, in order.
    acknowledged: Vec<[u8; 8]>,
}

fn mark(signature: &[u8]) -> [u8; 8] {
    signature[..8].try_into().unwrap()
}

impl Pair {
    /// With several nodes, sender and recipient start at different ones.
    pub async fn many(nodes: &[String], count: usize) -> Vec<Self> {
        let (api, mut pairs) = (Api::at(&nodes[0]), Vec::new());
        for number in 0..count {
            let people = [Puppet::sign_up(&api).await, Puppet::sign_up(&api).await];
            let room = people[0].meet(&people[1]).await;
            let lines = [
                Line::open(&people[0].api, nodes, number).await,
                Line::open(&people[1].api, nodes, number + 1).await,
            ];
            pairs.push(Self {
                people,
                room,
                lines,
                sealed: Vec::new(),
                acknowledged: Vec::new(),
            });
        }
        pairs
    }

    /// Seals until this many are waiting. Without any, each message is sealed when it is due.
    pub fn seal_ahead(&mut self, count: usize) {
        self.sealed
            .resize_with(count, || self.people[0].seal(&self.room));
    }

    pub fn count(&self) -> usize {
        self.acknowledged.len()
    }

    /// Waits for the acknowledgement and the arrival. Returns the time until the arrival.
    pub async fn deliver(&mut self) -> Duration {
        let message = self
            .sealed
            .pop()
            .unwrap_or_else(|| self.people[0].seal(&self.room));
        let request = SendBatches {
            batches: vec![Batch {
                messages: vec![message],
            }],
        };
        let ([sender, recipient], began) = (&mut self.lines, Instant::now());
        let (seqs, (arrived, took)) = tokio::join!(sender.send(&request), async {
            (recipient.receive().await.row, began.elapsed())
        });
        let SealedMessage { header, body } = &request.batches[0].messages[0];
        self.acknowledged.push(mark(&header.signature));
        // The first row is the conversation's link.
        assert_eq!(
            (seqs[0], arrived.seq),
            (self.count() as u64 + 1, self.count() as u64 + 1)
        );
        assert!(
            (&arrived.record, arrived.body()) == (header, body),
            "another message arrived than was sent"
        );
        took
    }

    /// Each member's log has exactly the acknowledged messages: once, in order, and with no gap.
    pub async fn check(&mut self, url: &str) {
        for person in &mut self.people {
            let mut logged = Vec::new();
            person.api.url = url.into();
            person.api.sign_in_again().await.unwrap();
            person
                .logged(|it| logged.push((it.row.seq, mark(&it.row.record.signature))))
                .await;
            assert!(
                logged
                    .into_iter()
                    .eq((2..).zip(self.acknowledged.iter().copied())),
                "a log differs from what was sent"
            );
        }
    }
}

/// Every pair delivers one message after another for as long as `goes_on`. Returns how long each
/// took.
pub async fn converse(pairs: &mut [Pair], goes_on: impl Fn(&Pair) -> bool) -> Vec<Duration> {
    let talk = async |pair: &mut Pair| {
        let mut times = Vec::new();
        while goes_on(pair) {
            times.push(pair.deliver().await);
        }
        times
    };
    join_all(pairs.iter_mut().map(talk)).await.concat()
}

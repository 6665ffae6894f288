//! How many connections the server holds, in all and from one address.
//!
//! At a limit, the oldest connection on which nobody has signed in makes way for the new one. So a
//! flood of idle connections keeps no device out, even one at the same address.

mod stream;

use std::{
    collections::{BTreeSet, HashMap},
    net::IpAddr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use axum::http::request::Parts;
use futures_util::future::AbortHandle;
use ipnet::IpNet;
pub(crate) use stream::Acceptor;

use crate::{Config, limiter, pending::lock};

const WARNING_INTERVAL: Duration = Duration::from_secs(60);

pub(crate) struct Connections {
    most: usize,
    most_per_address: usize,
    /// Their connections are for many clients, so only the limit on all applies to them.
    proxies: Vec<IpNet>,
    table: Mutex<Table>,
}

/// Connections are numbered in the order in which they came.
#[derive(Default)]
struct Table {
    newest: u64,
    open: HashMap<u64, Open>,
    all: Group,
    by_address: HashMap<IpAddr, Group>,
    warned_at: Option<Instant>,
}

struct Open {
    address: IpAddr,
    closer: AbortHandle,
}

#[derive(Default)]
struct Group {
    count: usize,
    /// Those on which nobody has signed in.
    strangers: BTreeSet<u64>,
}

/// One connection's place in the table, which it gives up when this is dropped.
pub(crate) struct Seat {
    connections: Arc<Connections>,
    number: u64,
    is_signed_in: AtomicBool,
}

impl Connections {
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            most: config.max_connections,
            most_per_address: config.max_connections_per_address,
            proxies: config.trusted_proxies.clone(),
            table: Mutex::default(),
        }
    }

    pub(crate) fn count(&self) -> usize {
        lock(&self.table).all.count
    }

    /// `None` if there is no room, and no stranger to make any.
    fn admit(self: &Arc<Self>, peer: IpAddr, closer: AbortHandle) -> Option<Seat> {
        let peer = peer.to_canonical();
        let is_proxy = self.proxies.iter().any(|network| network.contains(&peer));
        let address = limiter::customer_of(peer);
        let mut table = lock(&self.table);
        let full = match table.by_address.get(&address) {
            Some(own) if !is_proxy && own.count >= self.most_per_address => {
                Some((own, "--max-connections-per-address"))
            }
            _ if table.all.count >= self.most => Some((&table.all, "--max-connections")),
            _ => None,
        };
        if let Some((group, flag)) = full {
            let (count, oldest) = (group.count, group.strangers.first().copied());
            table.warn(flag, count);
            table.remove(oldest?)?.closer.abort();
        }
        Some(Seat {
            connections: self.clone(),
            number: table.add(Open { address, closer }),
            is_signed_in: AtomicBool::new(false),
        })
    }
}

impl Table {
    fn groups(&mut self, address: IpAddr) -> [&mut Group; 2] {
        [&mut self.all, self.by_address.entry(address).or_default()]
    }

    fn add(&mut self, connection: Open) -> u64 {
        self.newest += 1;
        let number = self.newest;
        for group in self.groups(connection.address) {
            group.count += 1;
            group.strangers.insert(number);
        }
        self.open.insert(number, connection);
        number
    }

    fn remove(&mut self, number: u64) -> Option<Open> {
        let connection = self.open.remove(&number)?;
        for group in self.groups(connection.address) {
            group.count -= 1;
            group.strangers.remove(&number);
        }
        if self.by_address[&connection.address].count == 0 {
            self.by_address.remove(&connection.address);
        }
        Some(connection)
    }

    fn warn(&mut self, flag: &str, limit: usize) {
        if self
            .warned_at
            .is_none_or(|at| at.elapsed() > WARNING_INTERVAL)
        {
            self.warned_at = Some(Instant::now());
            tracing::warn!(
                flag,
                limit,
                "connections are at a limit, so some are closed"
            );
        }
    }
}

impl Seat {
    /// Keeps the connection that this request came on from having to make way.
    pub(crate) fn note_sign_in(request: &Parts) {
        let Some(seat) = request.extensions.get::<Arc<Self>>() else {
            return;
        };
        if seat.is_signed_in.swap(true, Ordering::Relaxed) {
            return;
        }
        let mut table = lock(&seat.connections.table);
        if let Some(address) = table.open.get(&seat.number).map(|open| open.address) {
            for group in table.groups(address) {
                group.strangers.remove(&seat.number);
            }
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        lock(&self.connections.table).remove(self.number);
    }
}

//! Rate limits per account and per address. Passphrase tries have a durable limit of their own.

use std::{
    collections::HashMap,
    hash::Hash,
    net::{IpAddr, Ipv6Addr},
    sync::Mutex,
};

use heirloom_protocol::{Micros, SECOND};
use ipnet::IpNet;

use crate::{
    failure::{Failure, Outcome},
    pending::lock,
};

const MOST_TRACKED: usize = 100_000;

/// Lets each key spend `burst` requests at once, and earns one back every `interval`.
pub(crate) struct Limiter<K> {
    interval: Micros,
    burst: i64,
    /// When each key will have earned everything back.
    rested_at: Mutex<HashMap<K, Micros>>,
}

impl<K: Hash + Eq> Limiter<K> {
    pub(crate) fn new(per_minute: i64, burst: i64) -> Self {
        Self {
            interval: 60 * SECOND / per_minute,
            burst,
            rested_at: Mutex::default(),
        }
    }

    pub(crate) fn spend(&self, key: K, now: Micros) -> Outcome<()> {
        let mut all = lock(&self.rested_at);
        if all.len() >= MOST_TRACKED {
            all.retain(|_, rested_at| *rested_at > now);
            // Forgetting is better than growing, or than sweeping on every request.
            if all.len() > MOST_TRACKED / 2 {
                all.clear();
            }
        }
        let rested_at = all.entry(key).or_insert(now);
        let next = now.max(*rested_at) + self.interval;
        let wait = next - now - self.burst * self.interval;
        if wait > 0 {
            return Err(Failure::too_many_tries(wait));
        }
        *rested_at = next;
        Ok(())
    }
}

/// The [customer](customer_of) at the nearest address that is not a trusted proxy.
pub(crate) fn client_address<'a>(
    peer: IpAddr,
    forwarded_for: impl DoubleEndedIterator<Item = &'a str>,
    trusted: &[IpNet],
) -> IpAddr {
    let mut hops = forwarded_for.flat_map(|header| header.split(','));
    let mut address = peer.to_canonical();
    while trusted.iter().any(|network| network.contains(&address)) {
        let Some(Ok(hop)) = hops.next_back().map(|hop| hop.trim().parse::<IpAddr>()) else {
            break;
        };
        address = hop.to_canonical();
    }
    customer_of(address)
}

/// An IPv6 address counts as its /64, which one customer has.
pub(crate) fn customer_of(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_followed_by_the_steady_rate() {
        let limiter = Limiter::new(60, 3);
        assert!((0..3).all(|_| limiter.spend("ana", 0).is_ok()));
        assert_eq!(
            limiter.spend("ana", 0),
            Err(Failure::too_many_tries(SECOND))
        );
        assert_eq!(limiter.spend("ben", 0), Ok(()));
        assert_eq!(limiter.spend("ana", SECOND), Ok(()));
    }

    #[test]
    fn only_a_trusted_proxy_can_name_the_client() {
        let trusted = ["10.0.0.0/8".parse().unwrap()];
        let of = |peer: &str, header| {
            client_address(peer.parse().unwrap(), [header].into_iter(), &trusted).to_string()
        };
        assert_eq!(of("192.0.2.1", "198.51.100.7"), "192.0.2.1");
        assert_eq!(
            of("10.0.0.1", "203.0.113.9, 198.51.100.7, 10.0.0.2"),
            "198.51.100.7"
        );
        assert_eq!(of("10.0.0.1", "nonsense"), "10.0.0.1");
        assert_eq!(of("2001:db8::1:2", ""), "2001:db8::");
    }
}

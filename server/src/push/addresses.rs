//! Endpoints come from users, so they must not lead into the operator's own network.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

/// IANA's special-purpose ranges. Of IPv6 only `2000::/3` is public to begin with, which leaves out
/// NAT64.
const NOT_PUBLIC: &[&str] = &[
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "::/3",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
    "4000::/2",
    "8000::/1",
];

fn is_listed(address: IpAddr, allowed: &[IpNet]) -> bool {
    allowed
        .iter()
        .any(|network| network.contains(&address.to_canonical()))
}

fn may_reach(address: IpAddr, allowed: &[IpNet]) -> bool {
    let is_special = NOT_PUBLIC
        .iter()
        .flat_map(|network| network.parse::<IpNet>())
        .any(|it| it.contains(&address.to_canonical()));
    !is_special || is_listed(address, allowed)
}

/// What can be told without resolving. Plain HTTP is only for an address that the operator listed.
pub(super) fn may_post_to(url: &Url, allowed: &[IpNet]) -> bool {
    let address = match url.host() {
        Some(Host::Ipv4(address)) => Some(IpAddr::V4(address)),
        Some(Host::Ipv6(address)) => Some(IpAddr::V6(address)),
        _ => None,
    };
    let has_credentials = !url.username().is_empty() || url.password().is_some();
    match url.scheme() {
        "https" => !has_credentials && address.is_none_or(|address| may_reach(address, allowed)),
        "http" => !has_credentials && address.is_some_and(|address| is_listed(address, allowed)),
        _ => false,
    }
}

/// Judges the very addresses that are then connected to, so a name cannot change its answer in
/// between.
pub(super) struct Resolver(pub(super) Vec<IpNet>);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = self.0.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let reachable: Vec<SocketAddr> =
                found.filter(|it| may_reach(it.ip(), &allowed)).collect();
            Ok(Box::new(reachable.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only judges: nothing here opens a connection.
    fn passes(url: &str, allowed: &[&str]) -> bool {
        may_post_to(
            &url.parse().unwrap(),
            &allowed
                .iter()
                .map(|network| network.parse().unwrap())
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn an_address_that_is_not_public_is_refused_however_it_is_written() {
        let hosts = "127.0.0.1 2130706433 0x7f.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 \
            169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255 [::1] [::] [::ffff:10.0.0.1] \
            [64:ff9b::a00:1] [2002:a00:1::] [2001::1] [fd00::1] [fe80::1] [ff02::1]";
        for host in hosts.split_whitespace() {
            assert!(!passes(&format!("https://{host}/x"), &[]), "{host}");
        }
        for host in [
            "172.32.0.1",
            "[2600::1]",
            "[::ffff:11.0.0.1]",
            "push.example.org",
        ] {
            assert!(passes(&format!("https://{host}/x"), &[]), "{host}");
        }
    }

    #[test]
    fn plain_http_and_private_networks_need_the_operators_word() {
        assert!(
            passes("http://10.0.0.5:8080/x", &["10.0.0.0/24"])
                && passes("https://10.0.0.5/x", &["10.0.0.0/24"])
        );
        for url in [
            "http://10.0.1.5/x",
            "http://11.0.0.1/x",
            "http://push.example.org/x",
            "ftp://10.0.0.5/x",
            "https://a:b@push.example.org/",
        ] {
            assert!(!passes(url, &["10.0.0.0/24"]), "{url}");
        }
    }
}

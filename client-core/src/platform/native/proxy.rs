//! The proxy that the environment names or, on macOS and Windows, the system's settings. It is used
//! or refused, and never passed over.
//!
//! Someone who sets a proxy may be hiding their address, so a direct connection is worse for them
//! than an error.

use std::{env, ffi::OsString};

use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

use crate::error::{Error, ErrorKind, Result};

pub(super) struct Proxy {
    pub(super) setting: reqwest::Proxy,
    /// Whether the proxy itself is reached through TLS.
    pub(super) has_tls: bool,
}

struct Variable {
    name: String,
    value: OsString,
}

impl Proxy {
    /// The proxy for `server`, or `None` if none is set or `NO_PROXY` lists the server.
    pub(super) fn for_server(server: &Url) -> Result<Option<Self>> {
        let names = match server.scheme() {
            "https" => ["HTTPS_PROXY", "ALL_PROXY", "HTTP_PROXY"],
            _ => ["HTTP_PROXY", "ALL_PROXY", "HTTPS_PROXY"],
        };
        let Some(Variable { name, value }) = names.into_iter().find_map(variable) else {
            return Self::from_settings(&Matcher::from_system(), server);
        };
        if is_exempt(server) {
            return Ok(None);
        }
        // The value may hold a password, so the error names only the variable.
        let advice = "write it like socks5h://127.0.0.1:9050 or http://proxy.example.org:3128, or \
                      unset it";
        let refusal = format!(
            "{name} does not name a proxy that Heirloom can use, so nothing was sent; {advice}"
        );
        match value.to_str().and_then(|typed| Self::parse(typed, server)) {
            Some(proxy) => Ok(Some(proxy)),
            None => Err(Error::new(ErrorKind::BadInput, refusal)),
        }
    }

    fn from_settings(settings: &Matcher, server: &Url) -> Result<Option<Self>> {
        let uri = server.as_str().parse().ok();
        let Some(proxy) = uri.and_then(|uri| settings.intercept(&uri)) else {
            return Ok(None);
        };
        let refusal = "the system's settings name a proxy that Heirloom cannot use, so nothing \
                       was sent; correct them, or set ALL_PROXY";
        match Self::parse(&proxy.uri().to_string(), server) {
            Some(proxy) => Ok(Some(proxy)),
            None => Err(Error::new(ErrorKind::BadInput, refusal)),
        }
    }

    fn parse(typed: &str, server: &Url) -> Option<Self> {
        let typed = typed.trim();
        let (scheme, address) = typed.split_once("://").unwrap_or(("http", typed));
        // Each SOCKS version is taken in the form that leaves names to the proxy, or DNS would give
        // the server away.
        let scheme = match scheme.to_ascii_lowercase().as_str() {
            "socks" | "socks5" | "socks5h" => "socks5h",
            "socks4" | "socks4a" => "socks4a",
            "http" => "http",
            "https" => "https",
            _ => return None,
        };
        let url = Url::parse(&format!("{scheme}://{address}")).ok()?;
        // reqwest parses the address once more with this matcher, and connects directly if that
        // fails.
        let matcher = Matcher::builder().all(url.as_str()).build();
        if !url.has_host() || !intercepts(&matcher, server) {
            return None;
        }
        Some(Self {
            setting: reqwest::Proxy::all(url).ok()?,
            has_tls: scheme == "https",
        })
    }
}

/// The variable of that name that is not empty, however it is capitalised. Capitals win.
fn variable(wanted: &str) -> Option<Variable> {
    // In a CGI program, whoever makes the request chooses HTTP_PROXY with a header.
    let is_cgi = env::var_os("REQUEST_METHOD").is_some();
    let mut found = Vec::new();
    for (name, value) in env::vars_os() {
        let Ok(name) = name.into_string() else {
            continue;
        };
        let is_a_header = is_cgi && name == "HTTP_PROXY";
        if name.eq_ignore_ascii_case(wanted) && !value.is_empty() && !is_a_header {
            found.push(Variable { name, value });
        }
    }
    found
        .into_iter()
        .min_by(|one, other| one.name.cmp(&other.name))
}

fn is_exempt(server: &Url) -> bool {
    let Some(exempt) = variable("NO_PROXY").and_then(|it| it.value.into_string().ok()) else {
        return false;
    };
    let builder = || Matcher::builder().all("http://any.invalid");
    intercepts(&builder().build(), server) && !intercepts(&builder().no(exempt).build(), server)
}

fn intercepts(matcher: &Matcher, server: &Url) -> bool {
    server
        .as_str()
        .parse()
        .is_ok_and(|uri| matcher.intercept(&uri).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_systems_proxy_is_used_but_for_the_servers_that_it_exempts() {
        // macOS and Windows give a proxy with no scheme.
        let settings = Matcher::builder()
            .https("proxy.invalid:3128")
            .no("home.invalid")
            .build();
        let has_proxy = |server: &str| {
            let proxy = Proxy::from_settings(&settings, &server.parse().unwrap());
            proxy.unwrap().is_some()
        };
        assert!(has_proxy("https://chat.invalid/"));
        assert!(!has_proxy("https://home.invalid/"));
    }
}

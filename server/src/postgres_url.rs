//! Refuses PostgreSQL settings that sqlx would ignore, or honour less strictly than libpq.
//!
//! Operators copy connection strings that were written for libpq. A setting that demands a check
//! must never end in a connection without that check. Any value may be a secret, so errors name
//! only the setting.

use std::{collections::HashMap, net::IpAddr, path::Path};

use url::Url;

use crate::Error;

/// The settings that sqlx reads as libpq does, and two of its own.
const HONOURED: &[&str] = &[
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "statement-cache-capacity",
    "user",
];

/// Settings that sqlx ignores, with the values that ask for nothing more than it does anyway.
const HARMLESS: &[(&str, &[&str])] = &[
    ("channel_binding", &["disable", "prefer"]),
    ("gssencmode", &["disable", "prefer"]),
    ("requiressl", &["0"]),
    ("sslcertmode", &["allow"]),
    ("sslnegotiation", &["postgres"]),
    // The server refuses a standby by itself.
    ("target_session_attrs", &["any", "primary"]),
];

/// The variables of libpq that choose a server or guard the connection, each with the setting that
/// it gives.
const VARIABLES: &[(&str, &str)] = &[
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGGSSENCMODE", "gssencmode"),
    ("PGHOSTADDR", "hostaddr"),
    ("PGPORT", "port"),
    ("PGREQUIREAUTH", "require_auth"),
    ("PGREQUIREPEER", "requirepeer"),
    ("PGREQUIRESSL", "requiressl"),
    ("PGSERVICE", "service"),
    ("PGSSLCERT", "sslcert"),
    ("PGSSLCERTMODE", "sslcertmode"),
    ("PGSSLCRL", "sslcrl"),
    ("PGSSLCRLDIR", "sslcrldir"),
    ("PGSSLKEY", "sslkey"),
    ("PGSSLMAXPROTOCOLVERSION", "ssl_max_protocol_version"),
    ("PGSSLMINPROTOCOLVERSION", "ssl_min_protocol_version"),
    ("PGSSLMODE", "sslmode"),
    ("PGSSLNEGOTIATION", "sslnegotiation"),
    ("PGSSLROOTCERT", "sslrootcert"),
    ("PGTARGETSESSIONATTRS", "target_session_attrs"),
];

struct Setting {
    /// The parameter or the variable, as the operator wrote it.
    source: String,
    value: String,
}

impl Setting {
    fn refuse<T>(&self, advice: &'static str) -> Result<T, Error> {
        Err(Error::DatabaseSetting {
            name: self.source.clone(),
            advice,
        })
    }
}

/// Returns `url` without the parameters that sqlx does not know, since it would log their values.
pub(crate) fn checked(
    mut url: Url,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Url, Error> {
    let mut settings = HashMap::new();
    for (source, name) in VARIABLES {
        if let Some(value) = variable(source).filter(|value| !value.is_empty()) {
            settings.insert(
                name.to_string(),
                Setting {
                    source: source.to_string(),
                    value,
                },
            );
        }
    }
    // The URL wins over the environment.
    if url.port().is_some() {
        settings.remove("port");
    }
    let parameters: Vec<(String, String)> = url.query_pairs().into_owned().collect();
    for (name, value) in &parameters {
        let setting = Setting {
            source: name_to_show(name, value),
            value: value.clone(),
        };
        settings.insert(libpq_name(name).to_owned(), setting);
    }

    for (name, setting) in &settings {
        check_alone(name, setting)?;
    }
    let has_default_root =
        variable("HOME").is_some_and(|home| Path::new(&home).join(".postgresql/root.crt").exists());
    check_tls(&settings, has_default_root)?;

    let is_honoured = |name: &str| HONOURED.contains(&libpq_name(name));
    if !parameters.iter().all(|(name, _)| is_honoured(name)) {
        url.query_pairs_mut()
            .clear()
            .extend_pairs(parameters.iter().filter(|(name, _)| is_honoured(name)));
    }
    Ok(url)
}

/// sqlx has spellings of its own for some settings.
fn libpq_name(name: &str) -> &str {
    match name {
        "ssl-mode" => "sslmode",
        "ssl-root-cert" | "ssl-ca" => "sslrootcert",
        "ssl-cert" => "sslcert",
        "ssl-key" => "sslkey",
        _ if name.starts_with("options[") && name.ends_with(']') => "options",
        _ => name,
    }
}

/// What follows an unescaped `&` in a password is read as a name, so only what looks like a setting
/// is shown.
fn name_to_show(name: &str, value: &str) -> String {
    let is_plain = name.len() <= 40
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphabetic() || "_-".contains(letter));
    if is_plain && !value.is_empty() {
        name.to_owned()
    } else {
        "with no name or no value".to_owned()
    }
}

fn check_alone(name: &str, setting: &Setting) -> Result<(), Error> {
    let value = setting.value.as_str();
    match name {
        "port" if value.parse::<u16>().is_err() => setting.refuse("give one port number"),
        "hostaddr" if value.parse::<IpAddr>().is_err() => setting.refuse("give one IP address"),
        "sslrootcert" if value == "system" => {
            setting.refuse("remove it, since sslmode=verify-full uses the system's")
        }
        _ if HONOURED.contains(&name) => Ok(()),
        _ if HARMLESS
            .iter()
            .any(|(known, values)| *known == name && values.contains(&value)) =>
        {
            Ok(())
        }
        _ => setting.refuse("remove it, and use sslmode=verify-full to be sure of the server"),
    }
}

fn check_tls(settings: &HashMap<String, Setting>, has_default_root: bool) -> Result<(), Error> {
    let mut mode = "prefer".to_owned();
    if let Some(setting) = settings.get("sslmode") {
        mode = setting.value.to_ascii_lowercase();
        match mode.as_str() {
            // sqlx trusts the system's authorities too, so anyone's certificate for any name would
            // pass.
            "verify-ca" => {
                return setting
                    .refuse("checking the authority alone is not supported, so use verify-full");
            }
            "require" if has_default_root => {
                return setting.refuse(
                    "~/.postgresql/root.crt is not read, so use verify-full with sslrootcert",
                );
            }
            "disable" | "allow" | "prefer" | "require" | "verify-full" => {}
            _ => return setting.refuse("give disable, allow, prefer, require or verify-full"),
        }
    }
    // libpq checks the certificate whenever it has a root. sqlx does so only when the mode says it.
    if let Some(root) = settings.get("sslrootcert")
        && !matches!(mode.as_str(), "verify-full" | "disable")
    {
        return root.refuse("it is checked only with sslmode=verify-full, so use that");
    }
    match (settings.get("sslcert"), settings.get("sslkey")) {
        (Some(alone), None) | (None, Some(alone)) => alone.refuse("give both sslcert and sslkey"),
        _ => Ok(()),
    }
}

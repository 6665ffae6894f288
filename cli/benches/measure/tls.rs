//! What TLS adds to one run of the command.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use heirloom_tests::{Certificate, Terms};

use crate::{
    meter,
    report::Figures,
    site::{BINARY, Site},
};

const SENDS: usize = 100;
const DEBIANS_CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";

pub fn sends(site: &mut Site<'_>, figures: &mut Figures<'_>) {
    let folder = site.folder.path().to_owned();
    let certificate = Certificate::new("measure", Terms::default());
    certificate.write_to(&folder, &[]);
    let mut trusted = fs::read(DEBIANS_CERTIFICATES).unwrap();
    trusted.extend(certificate.pem());
    fs::write(folder.join("trusted.pem"), trusted).unwrap();

    let plain = cpu_ms_per_send(&folder, "ana", &site.urls[0]);
    site.has_tls = true;
    site.restart();
    let secure = cpu_ms_per_send(&folder, "ben", &site.urls[0]);
    figures.put("send_over_http_cpu_ms", plain);
    figures.put("send_over_https_cpu_ms", secure);
    figures.put("https_against_http", secure / plain);
}

fn cpu_ms_per_send(folder: &Path, name: &str, url: &str) -> f64 {
    let run = |arguments: &[&str]| {
        let status = Command::new(BINARY)
            .args(["--json", "--yes", "--home", name])
            .args(arguments)
            .env("SSL_CERT_FILE", "trusted.pem")
            .current_dir(folder)
            .stdout(Stdio::null())
            .status();
        assert!(status.unwrap().success());
    };
    run(&["init", name, "--server", url]);
    let before = meter::cpu_seconds_of_ended_children();
    for _ in 0..SENDS {
        run(&["send", &format!("@{name}"), "hello"]);
    }
    1000.0 * (meter::cpu_seconds_of_ended_children() - before) / SENDS as f64
}

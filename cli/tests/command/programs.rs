//! Debian's own programs on loopback, each in a stage's folder.

use std::{
    net::TcpStream,
    process::{Child, Command, Stdio},
};

use crate::stage::{Stage, eventually, signal};

/// It is stopped when this is dropped.
pub struct Program(Child);

impl Program {
    pub fn start(command: &mut Command, port: u16) -> Self {
        let quiet = command.stdout(Stdio::null()).stderr(Stdio::null());
        let program = Self(quiet.spawn().unwrap());
        eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        program
    }

    /// One worker, configured as `docs/self-hosting.md` says but for its addresses. It starts with
    /// the limit on files that systemd gives it.
    pub fn nginx(stage: &Stage, upstream: &str, port: u16) -> Self {
        let mut blocks = include_str!("../../../docs/self-hosting.md")
            .split("```nginx")
            .skip(1)
            .map(|rest| rest.split_once("```").unwrap().0);
        let (limits, site) = (blocks.next().unwrap(), blocks.next().unwrap());
        let site = site
            .replace("listen 443", &format!("listen 127.0.0.1:{port}"))
            .replace("listen [::]:443", &format!("listen [::1]:{port}"))
            .replace("http://127.0.0.1:4646", upstream)
            .replace("/etc/heirloom/", &stage.path("").to_string_lossy());
        let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|it| format!("{it}_temp_path {it};"))
            .concat();
        let conf = format!(
            "daemon off; user root; pid nginx.pid; {limits}
             http {{ access_log off; {temporary} {site} }}"
        );
        let mut command = stage.limited("-Sn 1024", "/usr/sbin/nginx");
        command.args(["-e", "nginx.log", "-c", stage.file("nginx.conf", conf)]);
        Self::start(command.arg("-p").arg(stage.path("")), port)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        signal("TERM", self.0.id());
        let _ = self.0.wait();
    }
}

//! A fresh server for one workload.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use heirloom_tests::{Nats, Operator, Postgres};
use tempfile::TempDir;

use crate::{Args, meter};

pub const BINARY: &str = env!("CARGO_BIN_EXE_heirloom");

pub struct Site<'a> {
    pub args: &'a Args,
    pub urls: Vec<String>,
    pub operator: Operator,
    pub nodes: Vec<Child>,
    /// These two count from the next restart. TLS takes `cert.pem` and `key.pem` from the folder.
    pub has_rate_limits: bool,
    pub has_tls: bool,
    postgres: Option<Postgres>,
    nats: Option<Nats>,
    pub folder: TempDir,
}

impl<'a> Site<'a> {
    pub fn start(args: &'a Args) -> Self {
        let (folder, postgres) = (
            tempfile::tempdir().unwrap(),
            args.postgres.then(Postgres::start),
        );
        let operator = match args
            .database
            .as_ref()
            .or(postgres.as_ref().map(|it| &it.url))
        {
            Some(url) => Operator::new_postgres(url),
            None => Operator::Sqlite(folder.path().join("server.db")),
        };
        let (urls, nats) = (
            vec!["http://127.0.0.1:0".into(); args.nodes.get()],
            (args.nodes.get() > 1).then(Nats::start),
        );
        let mut site = Self {
            args,
            urls,
            operator,
            nodes: Vec::new(),
            has_rate_limits: false,
            has_tls: false,
            postgres,
            nats,
            folder,
        };
        site.restart();
        site
    }

    pub fn restart(&mut self) {
        self.stop();
        for url in &mut self.urls {
            let mut command = Command::new(BINARY);
            command
                .args(["--json", "serve", "--registration", "open", "--data"])
                .arg(self.folder.path());
            // Every client is on loopback.
            command.args(["--max-connections-per-address", "100000"]);
            if !self.has_rate_limits {
                command.arg("--no-rate-limits");
            }
            if self.has_tls {
                command
                    .arg("--tls-cert")
                    .arg(self.folder.path().join("cert.pem"));
                command
                    .arg("--tls-key")
                    .arg(self.folder.path().join("key.pem"));
            }
            command.args([
                "--listen",
                url.trim_start_matches("http://"),
                "--database",
                &self.operator.url(),
            ]);
            command.args(self.nats.iter().flat_map(|nats| ["--nats", &nats.url]));
            let log = std::fs::File::options()
                .append(true)
                .create(true)
                .open(self.folder.path().join("log"))
                .unwrap();
            self.nodes
                .push(command.stdout(Stdio::piped()).stderr(log).spawn().unwrap());
            let ready = BufReader::new(self.nodes.last_mut().unwrap().stdout.take().unwrap())
                .lines()
                .next();
            let ready = ready.unwrap_or_else(|| {
                panic!(
                    "{}",
                    std::fs::read_to_string(self.folder.path().join("log")).unwrap()
                )
            });
            *url = serde_json::from_str::<serde_json::Value>(&ready.unwrap()).unwrap()["url"]
                .as_str()
                .unwrap()
                .into();
        }
    }

    pub fn stop(&mut self) {
        self.nodes
            .drain(..)
            .for_each(|mut node| drop(node.kill().and(node.wait())));
    }

    /// So far: of the nodes, and of the database and NATS if they are processes of their own.
    pub fn cpu_seconds(&self) -> [f64; 2] {
        let services = self
            .postgres
            .iter()
            .map(Postgres::id)
            .chain(self.nats.iter().map(Nats::id));
        let services = services.chain(self.args.database_processes.iter().copied());
        [
            self.nodes
                .iter()
                .map(Child::id)
                .map(meter::cpu_seconds)
                .sum(),
            services.map(meter::cpu_seconds).sum(),
        ]
    }

    /// Tables and indexes, without the write-ahead log. It is not known of a database that was
    /// started elsewhere.
    pub fn database_bytes(&self) -> Option<f64> {
        let sql = match self.operator {
            Operator::Sqlite(_) => {
                "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            }
            Operator::Postgres(_) => self
                .postgres
                .as_ref()
                .map(|_| "SELECT pg_database_size(current_database())")?,
        };
        Some(self.operator.query::<i64>(sql, &[])[0] as f64)
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}

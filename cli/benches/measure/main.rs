//! The benchmarks. Each runs the release server as a separate process, and checks all that it
//! counts.
//!
//! `docs/performance.md` says what each figure means.

mod bare;
mod devices;
mod history;
mod import;
mod meter;
mod report;
mod sending;
mod site;
mod tls;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use report::Report;

#[derive(Parser)]
#[command(bin_name = "cargo bench --bench measure --")]
struct Args {
    /// What to measure [default: all but the four largest]
    workloads: Vec<Workload>,
    /// JSON lines with a "text" each, for the workloads on a device. Without it they make text of
    /// their own
    #[arg(long, value_name = "FILE")]
    corpus: Option<PathBuf>,
    /// Start a PostgreSQL from the PATH, and serve from it
    #[arg(long, conflicts_with = "database")]
    postgres: bool,
    /// Make a database on this PostgreSQL or CockroachDB, and serve from it
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Its processes, whose CPU time then counts
    #[arg(long, value_name = "IDS", value_delimiter = ' ', requires = "database")]
    database_processes: Vec<u32>,
    /// Kill the last of those halfway through the load
    #[arg(long, requires = "database_processes")]
    kill_midway: bool,
    /// With more than one, it also starts a NATS from the PATH
    #[arg(long, default_value = "1")]
    nodes: std::num::NonZeroUsize,
    /// How long each load lasts
    #[arg(long, default_value = "15")]
    seconds: u64,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Workload {
    Delivery,
    Idle,
    ThreeDevices,
    Pipelined,
    History,
    SmallRestore,
    Restore,
    Tls,
    Group,
    Import,
    Sockets,
    LargeRestore,
    Million,
    LargeImport,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (args, mut report) = (Args::parse(), Report::default());
    let all = Workload::value_variants();
    for workload in if args.workloads.is_empty() {
        &all[..all.len() - 4]
    } else {
        &args.workloads
    } {
        let site = &mut site::Site::start(&args);
        let figures = &mut report.section(workload.to_possible_value().unwrap().get_name());
        match workload {
            Workload::Delivery => sending::delivery(site, 1, figures).await,
            Workload::Idle => sending::idle(site, figures).await,
            Workload::ThreeDevices => sending::delivery(site, 3, figures).await,
            Workload::Pipelined => sending::pipelined(site, figures).await,
            Workload::History => history::pages(site, figures).await,
            Workload::SmallRestore => devices::restore(site, 20, figures).await,
            Workload::Tls => tls::sends(site, figures),
            Workload::Restore => devices::restore(site, 200, figures).await,
            Workload::Group => devices::group(site, figures).await,
            Workload::Import => import::each_source(site, 40_000, figures),
            Workload::LargeImport => import::each_source(site, 400_000, figures),
            Workload::Sockets => sending::sockets(site, figures).await,
            Workload::LargeRestore => devices::restore(site, 2000, figures).await,
            Workload::Million => {
                let crowd = sending::Crowd::gather(site).await;
                crowd.send(1000, 50).await;
                history::pages(site, figures).await;
                sending::delivery(site, 1, figures).await;
            }
        }
    }
    println!("{}", report.json());
}

//! Proxies that the environment names.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::mpsc,
    thread,
};

use crate::stage::Stage;

/// A SOCKS proxy on loopback, which leads to the stage's server whatever name it is asked for.
struct Socks {
    address: String,
    asked_for: mpsc::Receiver<String>,
}

impl Socks {
    fn before(stage: &Stage) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let server = stage.url.trim_start_matches("http://").to_owned();
        let (names, asked_for) = mpsc::channel();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, names) = (server.clone(), names.clone());
                thread::spawn(move || relay(client, &server, &names));
            }
        });
        Self { address, asked_for }
    }
}

fn take(reader: &mut impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn relay(mut client: TcpStream, server: &str, names: &mpsc::Sender<String>) -> io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    let mut name = Vec::new();
    match take(&mut reader, 2)?[..] {
        [5, methods] => {
            take(&mut reader, methods.into())?;
            client.write_all(&[5, 0])?;
            let [5, 1, 0, 3, length] = take(&mut reader, 5)?[..] else {
                return Ok(());
            };
            name = take(&mut reader, length.into())?;
            take(&mut reader, 2)?;
            client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        }
        [4, 1] => {
            take(&mut reader, 6)?;
            reader.skip_until(0)?;
            reader.read_until(0, &mut name)?;
            name.pop();
            client.write_all(&[0, 90, 0, 0, 0, 0, 0, 0])?;
        }
        _ => return Ok(()),
    }
    let _ = names.send(String::from_utf8_lossy(&name).into());
    let mut upstream = TcpStream::connect(server)?;
    let mut replies = upstream.try_clone()?;
    thread::spawn(move || {
        io::copy(&mut replies, &mut client).and_then(|_| client.shutdown(Shutdown::Write))
    });
    io::copy(&mut reader, &mut upstream)?;
    upstream.shutdown(Shutdown::Write)
}

#[test]
fn every_spelling_of_a_socks_proxy_is_used_and_is_left_to_resolve_the_name() {
    let mut stage = Stage::with(&["ana"]);
    let socks = Socks::before(&stage);
    let spellings = [
        ("ALL_PROXY", "socks5h"),
        ("ALL_PROXY", "socks5"),
        ("all_proxy", "socks"),
        ("All_Proxy", "SOCKS5"),
        ("http_proxy", "socks4"),
        ("HTTPS_PROXY", "socks4a"),
    ];
    for (variable, scheme) in spellings {
        // An empty variable must not hide one that is set.
        stage.environment = vec![
            ("ALL_PROXY", String::new()),
            (variable, format!("{scheme}://{}", socks.address)),
        ];
        // Only the proxy knows this name: under RFC 6761, no resolver does.
        stage
            .run(
                "ana",
                &[
                    "device",
                    "set-server",
                    "http://chat.invalid",
                    "--allow-plain-http",
                ],
            )
            .one();
        stage.run("ana", &["send", "@ana", scheme]).one();
        let names: Vec<_> = socks.asked_for.try_iter().collect();
        assert!(
            !names.is_empty() && names.iter().all(|name| name == "chat.invalid"),
            "{scheme}: {names:?}"
        );
    }
    stage.start("ana", &["listen"]).event("ready");
}

/// Connecting to 0.0.0.0 reaches this machine, though it is no loopback address.
#[cfg(target_os = "linux")]
#[test]
fn a_proxy_that_cannot_be_used_is_refused_unless_the_server_is_exempt() {
    let mut stage = Stage::with(&["ana"]);
    let url = stage.url.replace("127.0.0.1", "0.0.0.0");
    stage
        .run("ana", &["device", "set-server", &url, "--allow-plain-http"])
        .one();
    for junk in [
        "ftp://ana:hunter2@127.0.0.1",
        "socks5://",
        "not a proxy",
        "socks5://127.0.0.1:99999",
        " ",
    ] {
        stage.environment = vec![("ALL_PROXY", junk.into())];
        let ran = stage.run("ana", &["sync"]);
        ran.fails(1, "bad_input", "ALL_PROXY");
        assert!(!ran.stderr.contains("hunter2"));
    }
    stage.init("on-loopback", &[]);
    stage
        .environment
        .push(("no_proxy", "example.org, 0.0.0.0".into()));
    stage.run("ana", &["sync"]).one();

    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    stage.environment = vec![(
        "ALL_PROXY",
        format!("socks5://{}", hangs_up.local_addr().unwrap()),
    )];
    thread::spawn(move || hangs_up.incoming().for_each(drop));
    stage
        .run("ana", &["sync"])
        .fails(3, "unreachable", "cannot reach");
}

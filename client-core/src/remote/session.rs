//! One holder's requests to its account's server. A session signs in when it has to, and lets no
//! request past the gate.
//!
//! A server takes no token from before its start. So the first request after a restart is refused,
//! the session signs in again, and that is how the gate learns of the new start.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, Hash, Micros, Record,
    routes::Request,
    wire::{RefusalCode, SignIn, SignInProof, Signed},
};
use zeroize::Zeroizing;

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    keys::HolderKey,
    platform::{tasks::lock, websocket::WebSocket},
    remote::{
        gate::{Gate, Pass},
        server::{self, Server},
    },
};

const LONGEST_TOKEN: usize = 1024;

type Token = Arc<Zeroizing<String>>;

/// Who signs in, and to which server.
pub(crate) struct Credentials {
    pub(crate) server_id: Hash,
    pub(crate) account: AccountId,
    pub(crate) holder: Arc<HolderKey>,
}

/// A token, and the start of the server that issued it. It is stored, so that the next process need
/// not sign in.
pub(crate) struct SavedToken {
    pub(crate) token: Zeroizing<String>,
    pub(crate) start: Micros,
}

pub(crate) struct Session {
    pub(crate) credentials: Credentials,
    pub(crate) gate: Gate,
    server: Mutex<Server>,
    token: Mutex<Option<Token>>,
    is_token_unsaved: AtomicBool,
}

impl Session {
    pub(crate) fn new(
        server: Server,
        credentials: Credentials,
        gate: Gate,
        token: Option<Zeroizing<String>>,
    ) -> Self {
        Self {
            credentials,
            gate,
            server: Mutex::new(server.known()),
            token: Mutex::new(token.map(Arc::new)),
            is_token_unsaved: AtomicBool::new(false),
        }
    }

    pub(crate) fn server(&self) -> Server {
        lock(&self.server).clone()
    }

    /// Sets how long later requests wait for a silent server, and returns how long that was.
    pub(crate) fn set_patience(&self, patience: Duration) -> Duration {
        let mut server = lock(&self.server);
        let before = server.patience();
        server.set_patience(patience);
        before
    }

    /// Moves to another address of the same server, having signed in there.
    pub(crate) async fn move_to(&self, mut server: Server) -> Result<()> {
        server.set_patience(self.server().patience());
        self.sign_in(&server).await?;
        *lock(&self.server) = server.known();
        Ok(())
    }

    /// Returns the token once after each sign-in.
    ///
    /// It is held back while a comparison is due. Another process that found it in the database
    /// would not have to sign in, and so would never learn of the restart.
    pub(crate) fn take_unsaved_token(&self) -> Option<SavedToken> {
        let token = lock(&self.token);
        let start = self.gate.compared_start()?;
        if !self.is_token_unsaved.swap(false, Ordering::Relaxed) {
            return None;
        }
        Some(SavedToken {
            token: Zeroizing::clone(token.as_ref()?),
            start,
        })
    }

    pub(crate) async fn call<R: Request>(&self, pass: Pass, request: &R) -> Result<R::Reply> {
        let body = request.encode_to_vec().into();
        server::decode(self.post(pass, R::PATH, R::SIGNED_IN, body).await?)
    }

    async fn post(&self, pass: Pass, path: &str, needs_token: bool, body: Bytes) -> Result<Bytes> {
        let server = &self.server();
        let outcome = if needs_token {
            self.with_token(pass, server, |token| {
                let body = body.clone();
                async move { server.post(path, Some(&token), body).await }
            })
            .await
        } else {
            self.gate.check(pass)?;
            server.post(path, None, body).await
        };
        // Another task may have met a restart meanwhile, and then a refusal says nothing about the
        // request.
        if outcome.as_ref().is_err_and(Error::is_refusal) {
            self.gate.check(pass)?;
        }
        outcome
    }

    pub(crate) async fn open_socket(&self, pass: Pass) -> Result<WebSocket> {
        let server = &self.server();
        self.with_token(pass, server, |token| async move {
            server.open_socket(&token).await
        })
        .await
    }

    /// Makes a request with the session's token, and once more with a new token if the server
    /// refuses that one.
    async fn with_token<T, F: Future<Output = Result<T>>>(
        &self,
        pass: Pass,
        server: &Server,
        request: impl Fn(Token) -> F,
    ) -> Result<T> {
        let known = lock(&self.token).clone();
        let token = match known {
            Some(token) => {
                self.gate.check(pass)?;
                token
            }
            None => self.new_token(pass, server).await?,
        };
        match request(token).await {
            Err(error) if error.is(RefusalCode::NotSignedIn) => {}
            outcome => return outcome,
        }
        match request(self.new_token(pass, server).await?).await {
            // A server that refuses the token which it has just issued has restarted since.
            Err(error) if error.is(RefusalCode::NotSignedIn) => Err(Error::server_restarted()),
            outcome => outcome,
        }
    }

    async fn new_token(&self, pass: Pass, server: &Server) -> Result<Token> {
        let token = self.sign_in(server).await;
        // A restart comes before a refusal to sign in, because a rollback may have lost this very
        // device.
        self.gate.check(pass)?;
        token
    }

    /// This holder's signature on a fresh challenge.
    pub(crate) async fn sign_challenge(&self, server: &Server) -> Result<Signed> {
        let Credentials {
            server_id,
            account,
            holder,
        } = &self.credentials;
        let info = server.info().await?;
        let advice = "another Heirloom server answers at this address; set the address of the \
                      account's own";
        ensure(info.server == *server_id, ErrorKind::WrongServer, advice)?;
        self.gate.meet(info.started_at);
        let proof = SignInProof {
            server: *server_id,
            account: *account,
            holder: holder.id,
            challenge: info.challenge,
        };
        Ok(proof.sign(&holder.signing))
    }

    async fn sign_in(&self, server: &Server) -> Result<Token> {
        let proof = self.sign_challenge(server).await?;
        let token = match server.call(&SignIn { proof }, None).await {
            Ok(reply) => Arc::new(Zeroizing::new(reply.token)),
            Err(error) if error.is(RefusalCode::Conflict) => {
                return Err(Error::unreachable("its challenge ran out"));
            }
            Err(error) => return Err(error),
        };
        if token.len() > LONGEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::tampered("the server's token is malformed"));
        }
        *lock(&self.token) = Some(token.clone());
        self.is_token_unsaved.store(true, Ordering::Relaxed);
        Ok(token)
    }
}

#[cfg(test)]
mod tests {
    use heirloom_protocol::{
        crypto::Secret,
        wire::{ExtendAccount, GetLog, HolderKind},
    };

    use super::*;

    /// A session whose server accepts connections and never answers, so that a request which went
    /// out would hang.
    fn session() -> (Session, std::net::TcpListener) {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server::at(&format!("http://{}", listener.local_addr().unwrap())).unwrap();
        let credentials = Credentials {
            server_id: Hash::default(),
            account: AccountId::default(),
            holder: Arc::new(HolderKey::new(&Secret::random(), HolderKind::Device)),
        };
        let token = Zeroizing::new("token".to_owned());
        (
            Session::new(server, credentials, Gate::new(Some(10)), Some(token)),
            listener,
        )
    }

    #[test]
    fn a_closed_gate_refuses_every_request_before_it_connects() {
        use futures_util::FutureExt;

        let (session, _listener) = session();
        let pass = session.gate.pass();
        session.gate.meet(20);
        let signed_in = session.call(pass, &GetLog::default()).now_or_never();
        let anonymous = session.call(pass, &ExtendAccount::default()).now_or_never();
        let socket = session.open_socket(pass).now_or_never();
        assert_eq!(signed_in.unwrap().err(), Some(Error::server_restarted()));
        assert_eq!(anonymous.unwrap().err(), Some(Error::server_restarted()));
        assert_eq!(socket.unwrap().err(), Some(Error::server_restarted()));
    }

    #[test]
    fn a_new_token_is_saved_once_and_only_after_the_comparison() {
        let (session, _listener) = session();
        session.gate.meet(20);
        session.is_token_unsaved.store(true, Ordering::Relaxed);
        assert!(session.take_unsaved_token().is_none());
        session.gate.finish(session.gate.due_comparison().unwrap());
        assert_eq!(
            session.take_unsaved_token().map(|saved| saved.start),
            Some(20)
        );
        assert!(session.take_unsaved_token().is_none());
    }
}

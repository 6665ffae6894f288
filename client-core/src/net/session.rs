use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering},
};

use heirloom_protocol::{
    AccountId, Hash, Micros, Record,
    routes::Request,
    wire::{RefusalCode, SignIn, SignInProof, Signed},
};
use zeroize::Zeroizing;

use super::{Server, Socket};
use crate::{
    Error, ErrorKind, Result, client::Identity, error::ensure, keys::HolderKey, threads::lock,
};

type Token = Arc<Zeroizing<String>>;

/// One holder's standing with the server. It signs in when it has to.
pub(crate) struct Session {
    pub(crate) holder: Arc<HolderKey>,
    account: AccountId,
    server_id: Hash,
    server: Mutex<Server>,
    token: Mutex<Option<Token>>,
    is_token_fresh: AtomicBool,
    /// Starts of the server: the newest that the device has compared notes with, and the newest
    /// that it has met.
    starts: Mutex<Option<(Micros, Micros)>>,
}

tokio::task_local! {
    /// The start that this task is comparing notes with. Its requests alone go through meanwhile.
    static COMPARING: Micros;
}

fn restarted() -> Error {
    super::unreachable("it has just started again")
}

/// A server that refuses the token that it has just issued knows the device, and has started again
/// since.
fn passing(error: Error) -> Error {
    if error.is(RefusalCode::NotSignedIn) {
        restarted()
    } else {
        error
    }
}

impl Session {
    pub(crate) fn new(
        server: Server,
        me: &Identity,
        holder: Arc<HolderKey>,
        token: Option<String>,
    ) -> Self {
        let (server, token) = (
            Mutex::new(server.known()),
            Mutex::new(token.map(|token| Arc::new(Zeroizing::new(token)))),
        );
        Self {
            holder,
            account: me.account,
            server_id: me.server,
            server,
            token,
            is_token_fresh: AtomicBool::new(false),
            starts: Mutex::new(None),
        }
    }

    pub(crate) fn server(&self) -> Server {
        lock(&self.server).clone()
    }

    /// Moves to another address of the same server, having signed in there.
    pub(crate) async fn move_to(&self, server: Server) -> Result<()> {
        self.sign_in(&server).await?;
        *lock(&self.server) = server.known();
        Ok(())
    }

    /// The token, once, after each sign-in, and the start that it is good for. None may get another
    /// process past `heal`.
    pub(crate) fn take_fresh_token(&self) -> Option<(String, Micros)> {
        let token = lock(&self.token);
        let (start, _) = lock(&self.starts).filter(|(compared, met)| compared >= met)?;
        token
            .as_ref()
            .filter(|_| self.is_token_fresh.swap(false, Ordering::Relaxed))
            .map(|it| (it.to_string(), start))
    }

    pub(crate) fn uncompared_start(&self) -> Option<Micros> {
        lock(&self.starts)
            .filter(|(compared, met)| compared < met)
            .map(|(_, met)| met)
    }

    pub(crate) fn compared_start(&self) -> Option<Micros> {
        lock(&self.starts).map(|(compared, _)| compared)
    }

    pub(crate) fn has_compared_since(&self, compared: Option<Micros>) -> bool {
        compared.is_some() && self.compared_start() != compared
    }

    pub(crate) fn compared(&self, start: Micros) {
        lock(&self.starts).get_or_insert((start, start)).0 = start;
    }

    /// Has the device compare notes again with the start that it knows.
    pub(crate) fn doubt(&self) {
        lock(&self.starts).get_or_insert_default().0 = Micros::MIN;
    }

    pub(crate) async fn comparing<T>(start: Micros, work: impl Future<Output = T>) -> T {
        COMPARING.scope(start, work).await
    }

    pub(crate) fn is_comparing() -> bool {
        COMPARING.try_with(|_| ()).is_ok()
    }

    pub(crate) fn must_compare(&self) -> bool {
        self.uncompared_start().is_some() && !Self::is_comparing()
    }

    fn check_compared(&self) -> Result<()> {
        let may_go = self
            .uncompared_start()
            .is_none_or(|start| COMPARING.try_with(|it| *it == start).unwrap_or(false));
        if may_go { Ok(()) } else { Err(restarted()) }
    }

    pub(crate) async fn call<R: Request>(&self, request: &R) -> Result<R::Reply> {
        let server = self.server();
        if !R::SIGNED_IN {
            self.check_compared()?;
            return server.call(request, None).await;
        }
        let compared = self.compared_start();
        match server
            .call(request, Some(&self.token(&server).await?))
            .await
        {
            Err(error) if error.is(RefusalCode::NotSignedIn) => {
                let token = self.new_token(&server).await?;
                // The request is older than what another task has found out since.
                if self.has_compared_since(compared) {
                    return Err(restarted());
                }
                server.call(request, Some(&token)).await.map_err(passing)
            }
            reply => reply,
        }
    }

    pub(crate) async fn socket(&self) -> Result<Socket> {
        let server = self.server();
        match server.socket(&self.token(&server).await?).await {
            Err(error) if error.is(RefusalCode::NotSignedIn) => server
                .socket(&self.new_token(&server).await?)
                .await
                .map_err(passing),
            socket => socket,
        }
    }

    async fn token(&self, server: &Server) -> Result<Token> {
        let kept = lock(&self.token).clone();
        match kept {
            Some(token) => self.check_compared().map(|()| token),
            None => self.new_token(server).await,
        }
    }

    async fn new_token(&self, server: &Server) -> Result<Token> {
        let token = self.sign_in(server).await;
        self.check_compared().and(token)
    }

    /// This holder's signature of a fresh challenge.
    pub(crate) async fn proof(&self, server: &Server) -> Result<Signed> {
        let info = server.info().await?;
        let advice =
            "another Heirloom server answers at this address; set the address of the account's own";
        ensure(
            info.server == self.server_id,
            ErrorKind::WrongServer,
            advice,
        )?;
        {
            let mut starts = lock(&self.starts);
            let (_, met) = starts.get_or_insert((info.started_at, info.started_at));
            *met = info.started_at.max(*met);
        }
        let proof = SignInProof {
            server: self.server_id,
            account: self.account,
            holder: self.holder.id,
            challenge: info.challenge,
        };
        Ok(proof.sign(&self.holder.signing))
    }

    async fn sign_in(&self, server: &Server) -> Result<Token> {
        let proof = self.proof(server).await?;
        let token = match server.call(&SignIn { proof }, None).await {
            Err(error) if error.is(RefusalCode::Conflict) => {
                return Err(super::unreachable("its challenge ran out"));
            }
            reply => reply?.token,
        };
        if token.len() > 1024 || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::tampered("the server's token is malformed"));
        }
        let token = Arc::new(Zeroizing::new(token));
        *lock(&self.token) = Some(token.clone());
        self.is_token_fresh.store(true, Ordering::Relaxed);
        Ok(token)
    }
}

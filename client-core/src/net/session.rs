use std::sync::{
    Arc, Mutex, MutexGuard, PoisonError,
    atomic::{AtomicBool, Ordering},
};

use heirloom_protocol::{
    AccountId, Hash, Record,
    routes::Request,
    wire::{RefusalCode, SignIn, SignInProof},
};
use zeroize::Zeroizing;

use super::{Server, Socket};
use crate::{Error, ErrorKind, Result, client::Identity, error::ensure, keys::HolderKey};

type Token = Arc<Zeroizing<String>>;

/// One holder's standing with the server. It signs in when it has to.
pub(crate) struct Session {
    pub(crate) holder: Arc<HolderKey>,
    account: AccountId,
    server_id: Hash,
    server: Mutex<Server>,
    token: Mutex<Option<Token>>,
    is_token_fresh: AtomicBool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Session {
    pub(crate) fn new(server: Server, me: &Identity, holder: Arc<HolderKey>, token: Option<String>) -> Self {
        let (server, token) =
            (Mutex::new(server.known()), Mutex::new(token.map(|token| Arc::new(Zeroizing::new(token)))));
        Self {
            holder,
            account: me.account,
            server_id: me.server,
            server,
            token,
            is_token_fresh: AtomicBool::new(false),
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

    /// The token, once, after each sign-in.
    pub(crate) fn take_fresh_token(&self) -> Option<String> {
        lock(&self.token)
            .as_ref()
            .filter(|_| self.is_token_fresh.swap(false, Ordering::Relaxed))
            .map(|it| it.to_string())
    }

    pub(crate) async fn call<R: Request>(&self, request: &R) -> Result<R::Reply> {
        let server = self.server();
        if !R::SIGNED_IN {
            return server.call(request, None).await;
        }
        match server.call(request, Some(&self.token(&server).await?)).await {
            Err(error) if error.is(RefusalCode::NotSignedIn) => {
                server.call(request, Some(&self.sign_in(&server).await?)).await
            }
            reply => reply,
        }
    }

    pub(crate) async fn socket(&self) -> Result<Socket> {
        let server = self.server();
        match server.socket(&self.token(&server).await?).await {
            Err(error) if error.is(RefusalCode::NotSignedIn) => server.socket(&self.sign_in(&server).await?).await,
            socket => socket,
        }
    }

    async fn token(&self, server: &Server) -> Result<Token> {
        let kept = lock(&self.token).clone();
        match kept {
            Some(token) => Ok(token),
            None => self.sign_in(server).await,
        }
    }

    async fn sign_in(&self, server: &Server) -> Result<Token> {
        let info = server.info().await?;
        let advice = "another Heirloom server answers at this address; set the address of the account's own";
        ensure(info.server == self.server_id, ErrorKind::WrongServer, advice)?;
        let proof = SignInProof {
            server: self.server_id,
            account: self.account,
            device: self.holder.id,
            challenge: info.challenge,
        };
        let token = server.call(&SignIn { proof: proof.sign(&self.holder.signing) }, None).await?.token;
        if token.len() > 1024 || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::tampered("the server's token is malformed"));
        }
        let token = Arc::new(Zeroizing::new(token));
        *lock(&self.token) = Some(token.clone());
        self.is_token_fresh.store(true, Ordering::Relaxed);
        Ok(token)
    }
}

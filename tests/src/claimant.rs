//! Guardians and heirs as a scenario uses them: verbs that panic on failure.

use std::time::Duration;

use heirloom_client_core::{
    Claim, ClaimRequest, ClaimStep, ErrorKind, Gathering, NewShareSet, RecoveryChange,
    RecoveryOutcome, ShareRole, hazmat::HolderKey,
};
use heirloom_escrow::{Share, SharedSecret};
use heirloom_protocol::{
    account::AccountChain,
    crypto::Secret,
    labels,
    wire::{Escrow, HolderKind},
};

use crate::{Folder, Phone, World, refusal};

/// A little longer than the default waits.
pub const GUARDIANS_WAIT: Duration = Duration::from_secs(7 * 86_400 + 60);
pub const HEIRS_WAIT: Duration = Duration::from_secs(28 * 86_400 + 60);

/// A new device on its way into an account.
pub struct Claimant {
    pub claim: Claim,
    pub folder: Folder,
    request: ClaimRequest,
}

impl Claimant {
    pub async fn new(request: ClaimRequest) -> Self {
        let folder = Folder::new();
        let claim = Claim::open(folder.options(), request.clone())
            .await
            .unwrap();
        Self {
            claim,
            folder,
            request,
        }
    }

    /// For Ana's account, with these sheets.
    pub async fn with(server: &str, role: ShareRole, sheets: &[String]) -> Self {
        let mut claimant = Self::new(ClaimRequest::new(server, "ana", role)).await;
        for sheet in sheets {
            claimant.claim.add_share(sheet).await.unwrap();
        }
        claimant
    }

    /// As a later process would.
    pub async fn reopen(&mut self) {
        self.claim = Claim::open(self.folder.options(), self.request.clone())
            .await
            .unwrap();
    }

    pub async fn gathers(&mut self) -> Gathering {
        match self.claim.advance().await.unwrap() {
            ClaimStep::Gathering(gathering) => gathering,
            other => panic!("{other:?}"),
        }
    }

    pub async fn waits(&mut self) -> std::time::SystemTime {
        match self.claim.advance().await.unwrap() {
            ClaimStep::Waiting { ready_at } => ready_at,
            other => panic!("{other:?}"),
        }
    }

    pub async fn is_refused(&mut self) -> ErrorKind {
        refusal(self.claim.advance().await)
    }

    /// The device, with all history and none of it damaged.
    pub async fn enters(mut self) -> Phone {
        self.reopen().await;
        let ClaimStep::Restored(client) = self.claim.advance().await.unwrap() else {
            panic!("the claim is not through")
        };
        assert_eq!(client.finish_restore(|_| {}).await.unwrap().damaged, []);
        let code = client.unsaved_code().await.unwrap();
        client.code_was_saved().await.unwrap();
        Phone {
            client,
            code: code
                .map(|code| code.expose_secret().to_string())
                .unwrap_or_default(),
            folder: self.folder,
        }
    }
}

impl Phone {
    /// Makes the set with the code as proof, and returns its sheets' shares.
    pub async fn shares_out(&self, set: NewShareSet) -> Vec<String> {
        let outcome = self
            .change_recovery(RecoveryChange::SetShares(set), Some(&self.secret()))
            .await;
        assert_eq!(outcome.unwrap(), RecoveryOutcome::Done);
        self.saves_sheets().await
    }

    pub async fn saves_sheets(&self) -> Vec<String> {
        let sheets = self.unsaved_sheets().await.unwrap();
        self.sheets_were_saved().await.unwrap();
        sheets.iter().map(|sheet| sheet.share.to_string()).collect()
    }

    /// As one of Ana's guardians.
    pub async fn approves(&self, link_code: &str) {
        let approval = self.claim_approval("ana", link_code).await.unwrap();
        approval.approve().await.unwrap();
    }
}

impl World {
    /// A reader of Ana's account, whose heir has these sheets.
    pub async fn inherit(&self, sheets: &[String]) -> Phone {
        let mut heir = Claimant::with(&self.url, ShareRole::Heir, sheets).await;
        heir.waits().await;
        self.pass(HEIRS_WAIT);
        heir.enters().await
    }

    pub fn chain_of(&self, name: &str) -> AccountChain {
        let links = self.records(&format!(
            "SELECT link FROM account_links WHERE account = @{name} ORDER BY position"
        ));
        let mut chain = AccountChain::start(&links[0]).unwrap();
        for link in &links[1..] {
            chain.extend(link).unwrap();
        }
        chain
    }

    /// What the operator makes of the database, the server key and these shares: the key of Ana's
    /// set of this kind, if they open its envelope.
    pub fn open_set_offline(&self, kind: HolderKind, sheets: &[String]) -> Option<HolderKey> {
        let chain = self.chain_of("ana");
        let set = chain.recovery_method(kind)?;
        let stored = self.records("SELECT escrow FROM escrows");
        let escrow = stored
            .iter()
            .map(|it| it.unverified::<Escrow>().unwrap())
            .find(|it| it.holder == set.id)?;

        let file = std::fs::read_to_string(&self.config.storage.server_key).unwrap();
        let key = hex::decode(file.split_whitespace().nth(1).unwrap()).unwrap();
        let context = [escrow.account.as_ref(), escrow.holder.as_ref()];
        let part = Secret::from_slice(&key[..32])
            .unwrap()
            .derive(labels::KEY_SERVER_PART, &[])
            .open(
                labels::SEAL_SERVER_PART,
                &context,
                &escrow.shares.as_ref().unwrap().sealed_part,
            )
            .unwrap();

        let shares: Vec<_> = sheets
            .iter()
            .map(|sheet| Share::read(sheet).unwrap().share)
            .collect();
        let secret = SharedSecret::join(chain.id(), set, &shares).ok()?;
        let contents = secret
            .wrapping_key(&Secret::from_slice(&part).unwrap())
            .open(&escrow.envelope)
            .ok()?;
        Some(HolderKey::new(contents.seed.secret(), kind))
    }
}

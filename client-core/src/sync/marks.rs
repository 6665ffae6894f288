//! Read markers and marks: believed only under their owner's signature.

use std::collections::HashSet;

use heirloom_protocol::{
    ConversationId,
    wire::{GetMarks, Mark, MarkKind, PutMark, PutMarker, ReadMarker, Signed},
};

use super::{Delivery, Kind};
use crate::{Client, Error, ProblemKind, Result, heal::afresh, store::Tx};

impl Tx<'_> {
    pub(super) fn add_marker(&self, signed: &Signed) -> Result<()> {
        let claimed = signed.unverified::<ReadMarker>().unwrap_or_default();
        match self
            .account(claimed.account)?
            .and_then(|chain| chain.check_marker(signed).ok())
        {
            Some(marker) => self.keep_marker(&marker, signed, false),
            None => self.forged(claimed.conversation),
        }
    }

    pub(super) fn add_mark(&self, signed: &Signed) -> Result<()> {
        match self.own()?.check_mark(signed) {
            Ok(mark) if mark.kind() == MarkKind::Deleted && !self.may_hide(&mark)? => Ok(()),
            Ok(mark) => self.keep_mark(&mark, signed, false),
            Err(_) => self.forged(signed.unverified::<Mark>().unwrap_or_default().conversation),
        }
    }

    /// A mark of a device that is shut out still hides a row that comes with it, or every lost
    /// phone's deletions would be undone. It takes nothing away that this device has.
    fn may_hide(&self, mark: &Mark) -> Result<bool> {
        if self.is_voided(mark)? {
            return Ok(false);
        }
        let sql =
            "SELECT 1 FROM messages WHERE conversation = ? AND seq = ? AND id = ? AND kind = ?";
        let is_held = self.any(
            sql,
            &[
                &mark.conversation,
                &mark.target.seq,
                &mark.target.id,
                &Kind::Content,
            ],
        )?;
        Ok(!is_held || !self.is_shut_out(mark.account, mark.device)?)
    }

    fn forged(&self, claimed: ConversationId) -> Result<()> {
        let conversation = self
            .conversation(claimed)?
            .map_or(ConversationId::default(), |chain| chain.id());
        self.add_problem(conversation, 0..=0, ProblemKind::ForgedMark)
    }

    /// The server keeps the first of two marks with one counter, so its word settles a tie.
    pub(crate) fn keep_mark(&self, mark: &Mark, signed: &Signed, is_unsent: bool) -> Result<()> {
        let Mark {
            conversation,
            target,
            kind,
            set,
            counter,
            ..
        } = mark;
        let sql = "INSERT INTO marks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, NOT ?7) ON CONFLICT DO UPDATE
                   SET id = ?4, is_set = ?5, counter = ?6, is_unsent = ?7, mark = ?8, is_logged = NOT ?7 WHERE counter <= ?6";
        self.run(
            sql,
            &[
                conversation,
                &target.seq,
                kind,
                &target.id,
                set,
                counter,
                &is_unsent,
                signed,
            ],
        )?;
        let sql =
            "SELECT at FROM messages WHERE conversation = ? AND seq = ? AND id = ? AND kind != ?";
        match self.one(sql, &[conversation, &target.seq, &target.id, &Kind::Hidden])? {
            Some(at) if mark.kind() == MarkKind::Deleted => self.blank(at, Kind::Hidden, None),
            _ => Ok(()),
        }
    }
}

impl Client {
    /// Uploads the markers and marks that were made on this device.
    pub(crate) async fn upload_marks(&self) -> Result<()> {
        afresh(|| self.upload_unsent_marks()).await
    }

    /// Marks come with their rows or through the log, so a device that has rows and no cursor would
    /// miss some.
    pub(crate) async fn fetch_marks(&self) -> Result<()> {
        let (mut after, mut seen) = (None, HashSet::new());
        loop {
            let mut delivery = Delivery::default();
            delivery.marks = self.call(&GetMarks { after }).await?.marks;
            after = delivery.marks.last().cloned();
            let Some(last) = &after else { return Ok(()) };
            if !seen.insert(last.signature.to_vec()) {
                return Err(Error::tampered("the server's list of marks never ends"));
            }
            self.take_in(delivery).await?;
        }
    }

    async fn upload_unsent_marks(&self) -> Result<()> {
        let unsent = |tx: &Tx<'_>| {
            let markers = tx.all::<Signed>("SELECT marker FROM markers WHERE is_unsent", &[])?;
            Ok((
                markers,
                tx.all::<Signed>("SELECT mark FROM marks WHERE is_unsent", &[])?,
            ))
        };
        let (markers, marks) = self.read(unsent).await?;
        for marker in markers {
            super::chores::tolerate(
                self.call(&PutMarker {
                    marker: marker.clone(),
                })
                .await,
            )?;
            self.write(move |tx| {
                tx.run(
                    "UPDATE markers SET is_unsent = 0 WHERE is_unsent AND marker = ?",
                    &[&marker],
                )
            })
            .await?;
        }
        for mark in marks {
            super::chores::tolerate(self.call(&PutMark { mark: mark.clone() }).await)?;
            self.write(move |tx| {
                tx.run(
                    "UPDATE marks SET is_unsent = 0 WHERE is_unsent AND mark = ?",
                    &[&mark],
                )
            })
            .await?;
        }
        Ok(())
    }
}

//! The files of replies. They are rows, so that any node can send them and a backup has them.

use entity::{
    AgentGroupId, FileId, Millis, OutboundStatus, TurnId, TurnStatus, file, outbound, session, turn,
};
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::{MAX_FILES_PER_TURN, check_limit};
use patchbay_core::routing::MINUTE;
use patchbay_core::routing::reply_file::build_failure_reply;
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::sea_query::Expr;
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect,
};

use crate::Store;
use crate::database::{with_long_timeout, with_timeout};
use crate::query::{exists, has_any, insert_models, load_by_ids};
use crate::repositories::sessions::check_owner;
use crate::writer::{Operation, Tx};

/// How long a file that no reply uses is kept, or longer while its turn runs.
const UNUSED_FILE_RETENTION: Millis = 60 * MINUTE;
const DELETION_PAGE_SIZE: u64 = 200;

/// A validated file. The store sets its `id`, `session_id` and `created_at`.
pub struct FileUpload {
    pub file: file::Model,
    /// Set if the caller is restricted to this agent's turns.
    pub only_agent: Option<AgentGroupId>,
}

impl Operation for FileUpload {
    type Output = FileId;

    fn estimate_bytes(&self) -> usize {
        self.file.content.len()
    }

    async fn perform(tx: &mut Tx, uploads: &[&Self]) -> Result<Vec<Result<FileId>>> {
        let mut results = Vec::new();
        for upload in uploads {
            results.push(upload.insert_file(tx).await?);
        }
        Ok(results)
    }
}

impl FileUpload {
    /// The inner error rejects the upload.
    async fn insert_file(&self, tx: &mut Tx) -> Result<Result<FileId>> {
        let mut session_id = None;
        if let Some(turn_id) = self.file.turn_id {
            let turn = load_by_ids::<turn::Model>(&tx.db, vec![turn_id]).await?.remove(&turn_id);
            let Some(turn) = turn else { return Ok(Err(Error::not_found("turn", turn_id))) };
            let sessions = load_by_ids::<session::Model>(&tx.db, vec![turn.session_id]).await?;
            let stored_files = load_files(&tx.db, file::Column::TurnId.eq(turn_id)).await?;
            let check = (sessions.get(&turn.session_id).ok_or(Error::LeaseLost))
                .and_then(|session| check_owner(session, self.only_agent.as_deref()))
                .and((turn.status == TurnStatus::Leased).ok_or(Error::LeaseLost));
            if let Err(rejection) = check {
                return Ok(Err(rejection));
            }
            let identity = (&self.file.name, &self.file.mime_type, &self.file.sha256);
            // A repeated upload does not count against the limit.
            if let Some(stored) =
                stored_files.iter().find(|it| (&it.name, &it.mime_type, &it.sha256) == identity)
            {
                return Ok(Ok(stored.id));
            }
            let file_count = stored_files.len() + 1;
            if let Err(rejection) = check_limit("turn", file_count, MAX_FILES_PER_TURN, "files") {
                return Ok(Err(rejection));
            }
            session_id = Some(turn.session_id);
        }
        let id = tx.ids.allocate();
        let row = file::Model { id, session_id, created_at: tx.now, ..self.file.clone() };
        insert_models(&tx.db, &[row]).await?;
        Ok(Ok(id))
    }
}

async fn load_files(db: &impl ConnectionTrait, filter: Expr) -> Result<Vec<file::Metadata>> {
    with_timeout(file::Entity::find().filter(filter).into_partial_model().all(db)).await
}

/// Runs no statement if `ids` is empty.
pub(super) async fn load_files_by_ids(
    db: &impl ConnectionTrait,
    ids: &[FileId],
) -> Result<Vec<file::Metadata>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    load_files(db, has_any(db, file::Column::Id, ids.to_vec())).await
}

/// Returns the files `ids` in order. The inner error names one that `turn_id` did not upload.
pub(super) async fn load_uploaded_files(
    tx: &Tx,
    ids: &[FileId],
    turn_id: Option<TurnId>,
) -> Result<Result<Vec<file::Metadata>>> {
    let files = load_files_by_ids(&tx.db, ids).await?;
    let uploader = if turn_id.is_some() { "for this turn" } else { "without a turn" };
    let find_file = |id: &FileId| {
        let file = files.iter().find(|file| file.id == *id && file.turn_id == turn_id).cloned();
        file.ok_or_else(|| {
            Error::bad_input("files", format!("no file {id} was uploaded {uploader}"))
        })
    };
    Ok(ids.iter().map(find_file).collect())
}

/// Queues a text reply for each file in `work` that has just failed permanently.
pub(super) fn add_failure_replies(tx: &mut Tx, work: &mut UnitOfWork) {
    let has_failed = |reply: &outbound::Model| reply.status == OutboundStatus::Failed;
    let failures = (work.replies.updates())
        .filter(|(old, new)| new.file_id.is_some() && has_failed(new) && !has_failed(old))
        .map(|(_, failed)| build_failure_reply(tx.ids.allocate(), failed, tx.now));
    for reply in Vec::from_iter(failures) {
        work.replies.put(reply);
    }
}

impl Store {
    pub async fn get_file_metadata(&self, id: FileId) -> Result<Option<file::Metadata>> {
        Ok(load_files_by_ids(&self.node.readers, &[id]).await?.pop())
    }

    pub async fn get_file(&self, id: FileId) -> Result<Option<file::Model>> {
        with_long_timeout(file::Entity::find_by_id(id).one(&self.node.readers)).await
    }

    pub(crate) async fn delete_unused_files(&self) -> Result<()> {
        let replies = outbound::Entity::find()
            .filter(outbound::Column::FileId.into_expr().eq(file::Column::Id.into_expr()));
        let running_turns = turn::Entity::find()
            .filter(turn::Column::Id.into_expr().eq(file::Column::TurnId.into_expr()))
            .filter(turn::Column::Status.eq(TurnStatus::Leased));
        let is_old = file::Column::CreatedAt.lt(self.node.clock.now() - UNUSED_FILE_RETENTION);
        self.delete_files(is_old.and(exists(replies).not()).and(exists(running_turns).not())).await
    }

    /// Deletes the files that match `condition`, each in its own transaction because of its size.
    pub(crate) async fn delete_files(&self, condition: Expr) -> Result<()> {
        let mut after_id = FileId(0);
        loop {
            let page = file::Entity::find()
                .select_only()
                .column(file::Column::Id)
                .filter(condition.clone())
                .filter(file::Column::Id.gt(after_id))
                .order_by_asc(file::Column::Id)
                .limit(DELETION_PAGE_SIZE);
            let ids: Vec<FileId> =
                with_long_timeout(page.into_tuple().all(&self.node.readers)).await?;
            let Some(&last_id) = ids.last() else { return Ok(()) };
            after_id = last_id;
            for id in ids {
                let delete = file::Entity::delete_many()
                    .filter(file::Column::Id.eq(id))
                    .filter(condition.clone());
                self.execute_in_transaction(delete).await?;
            }
        }
    }
}

//! Copying every table from one engine to another, keys and log tags included, so that devices
//! notice nothing.
//!
//! The destination is `Filling` until the last step, so a copy that dies is never served, and can
//! be run again.

use crate::{
    DatabaseLocation, Error,
    failure::{Failure, Outcome},
    store::{
        AfterCopy, State,
        engine::{self, Db, Engine, Found, Mode, Sharing, Value, all, column, many, values},
    },
};

use super::rows::STRIDE;

/// `server` is written last, `tail` has been folded, and the others hold nothing that outlives a
/// process.
const LEFT_OUT: [&str; 4] = ["server", "tail", "nodes", "sessions"];

struct Table {
    name: String,
    /// Each with its declared type.
    columns: Vec<(String, String)>,
    /// The indexes of the primary key's columns.
    key: Vec<usize>,
}

pub(super) async fn run(
    from: &Engine,
    to: &DatabaseLocation,
    after: AfterCopy,
) -> Result<(), Error> {
    let to = Engine::open(to, Sharing::Shared).await?;
    let copied = copy(from, &to, after).await;
    to.close().await;
    Ok(copied?)
}

async fn copy(from: &Engine, to: &Engine, after: AfterCopy) -> Outcome<()> {
    let tables = tables(if from.is_embedded() { from } else { to }).await?;
    write(
        to,
        "UPDATE server SET state = ?",
        &values![State::Filling as i64],
    )
    .await?;
    let mut source = from.begin(Mode::Snapshot).await?;
    for table in &tables {
        let wipe = if to.is_embedded() {
            "DELETE FROM"
        } else {
            "TRUNCATE"
        };
        if !all(
            &mut to.begin(Mode::Read).await?,
            &format!("SELECT 1 FROM {} LIMIT 1", table.name),
            [],
        )
        .await?
        .is_empty()
        {
            write(to, &format!("{wipe} {}", table.name), &[]).await?;
        }
        table.copy(&mut source, to).await?;
    }
    let server = all(
        &mut source,
        "SELECT id, key_check, started_at FROM server",
        [],
    )
    .await?
    .pop();
    let server = server.ok_or_else(|| Failure::broken("the server has no id"))?;
    source.commit().await?;
    if after == AfterCopy::Retire {
        write(
            from,
            "UPDATE server SET state = ?",
            &values![State::Moved as i64],
        )
        .await?;
    }
    let identity = values![
        server.at::<Vec<u8>>(0)?,
        server.at::<Option<Vec<u8>>>(1)?,
        server.at::<i64>(2)?,
        State::Serving as i64
    ];
    write(
        to,
        "UPDATE server SET id = ?, key_check = ?, started_at = ?, state = ?",
        &identity,
    )
    .await
}

async fn write(engine: &Engine, sql: &str, values: &[Value]) -> Outcome<()> {
    let mut db = engine.begin(Mode::Write).await?;
    engine::run(&mut db, sql, values).await?;
    db.commit().await
}

/// One side of a copy is always SQLite, which can describe the schema that both have.
async fn tables(sqlite: &Engine) -> Outcome<Vec<Table>> {
    let (db, mut tables) = (&mut sqlite.begin(Mode::Read).await?, Vec::new());
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'";
    for name in column::<String>(db, sql, [])
        .await?
        .into_iter()
        .filter(|name| !LEFT_OUT.contains(&&**name))
    {
        let columns = all(
            db,
            "SELECT name, type FROM pragma_table_info(?) ORDER BY cid",
            values![&*name],
        )
        .await?;
        let columns = columns
            .iter()
            .map(|it| Ok((it.at(0)?, it.at(1)?)))
            .collect::<Outcome<Vec<(String, _)>>>()?;
        let key = column(
            db,
            "SELECT cid FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk",
            values![&*name],
        )
        .await?;
        // These names go into statements, and a backup is a file that anyone may have made.
        let is_plain = |name: &String| {
            name.bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
        };
        if key.is_empty() || !is_plain(&name) || !columns.iter().all(|(name, _)| is_plain(name)) {
            return Err(Failure::broken(
                "the database has a table that is not Heirloom's",
            ));
        }
        tables.push(Table { name, columns, key });
    }
    Ok(tables)
}

impl Table {
    async fn copy(&self, source: &mut Db, to: &Engine) -> Outcome<()> {
        let listed = |indexes: &[usize]| {
            indexes
                .iter()
                .map(|it| &*self.columns[*it].0)
                .collect::<Vec<_>>()
                .join(", ")
        };
        let (name, key, columns) = (
            &self.name,
            listed(&self.key),
            listed(&Vec::from_iter(0..self.columns.len())),
        );
        // Rows of pointers are small and many.
        let stride = if self.columns.iter().all(|(_, kind)| kind == "INTEGER") {
            16 * STRIDE
        } else {
            STRIDE
        };
        let (mut condition, mut last) = (String::new(), Vec::new());
        loop {
            let sql =
                format!("SELECT {columns} FROM {name} {condition} ORDER BY {key} LIMIT {stride}");
            let rows = all(source, &sql, last)
                .await?
                .iter()
                .map(|row| self.read(row))
                .collect::<Outcome<Vec<_>>>()?;
            let Some(last_row) = rows.last() else {
                return Ok(());
            };
            last = self
                .key
                .iter()
                .map(|index| last_row[*index].clone())
                .collect();
            condition = format!("WHERE ({key}) > ({})", vec!["?"; self.key.len()].join(", "));
            let mut db = to.begin(Mode::Write).await?;
            many(
                &mut db,
                &format!("INSERT INTO {name} ({columns}) {{rows}}"),
                rows,
            )
            .await?;
            db.commit().await?;
        }
    }

    fn read(&self, row: &Found) -> Outcome<Vec<Value>> {
        let value = |(index, (_, kind)): (usize, &(String, String))| match &**kind {
            "INTEGER" => row.at(index).map(Value::Int),
            "TEXT" => row.at(index).map(Value::Text),
            _ => row.at(index).map(Value::Blob),
        };
        self.columns.iter().enumerate().map(value).collect()
    }
}

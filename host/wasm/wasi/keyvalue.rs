//! `wasi:keyvalue`, over a program's notes. Its two drafts differ in three types, so it is linked by
//! hand.

use crate::capabilities::buckets::{Bucket, Found};
use crate::gate::fault::Fault;
use crate::rules::wasi_proposals::Revision;
use crate::wasm::guest::Guest;
use wasmtime::Result;
use wasmtime::component::{ComponentType, Lift, LinkerInstance, Lower, Resource, ResourceType};

type Interface<'a> = LinkerInstance<'a, Guest>;
type Handle = Resource<Bucket>;
type Answer<T> = Result<(Result<T, Error>,)>;

#[derive(ComponentType, Lower)]
#[component(variant)]
#[allow(dead_code, reason = "the interface has these, which could not say why")]
enum Error {
    #[component(name = "no-such-store")]
    NoSuchStore,
    #[component(name = "access-denied")]
    AccessDenied,
    #[component(name = "other")]
    Other(String),
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Keys<Cursor> {
    keys: Vec<String>,
    /// All of them come at once.
    cursor: Option<Cursor>,
}

fn answer<T>(guest: &Guest, answer: Result<T, Fault>) -> Answer<T> {
    match answer {
        Ok(value) => Ok((Ok(value),)),
        Err(Fault::Halt(halt)) => Err(guest.trap(halt)),
        Err(Fault::Denied(_)) => Ok((Err(Error::AccessDenied),)),
        Err(fault) => Ok((Err(Error::Other(fault.to_string())),)),
    }
}

async fn get(guest: &mut Guest, bucket: &Handle, key: &str) -> Answer<Option<Vec<u8>>> {
    let bucket = guest.table.get(bucket)?.clone();
    let value = bucket.get(&guest.capabilities.notes, &guest.gate, key).await;
    answer(guest, value)
}

/// Stops at the first that fails. `None` deletes a key.
async fn set_each(
    guest: &mut Guest,
    bucket: &Handle,
    changes: impl IntoIterator<Item = (String, Option<Vec<u8>>)>,
) -> Answer<()> {
    let bucket = guest.table.get(bucket)?.clone();
    for (key, value) in changes {
        let set = bucket.set(&guest.capabilities.notes, &guest.gate, &key, value.as_deref()).await;
        if set.is_err() {
            return answer(guest, set);
        }
    }
    Ok((Ok(()),))
}

pub fn link_store(store: &mut Interface<'_>, draft: Revision) -> Result<()> {
    store.resource("bucket", ResourceType::host::<Bucket>(), |mut store, bucket| {
        store.data_mut().table.delete(Handle::new_own(bucket))?;
        Ok(())
    })?;
    store.func_wrap("open", |mut store, (name,): (String,)| {
        let guest = store.data_mut();
        match Bucket::open(&name) {
            Ok(bucket) => Ok((Ok(guest.table.push(bucket)?),)),
            Err(fault) => answer(guest, Err(fault)),
        }
    })?;
    store.func_wrap_async("[method]bucket.get", |mut store, (bucket, key): (Handle, String)| {
        Box::new(async move { get(store.data_mut(), &bucket, &key).await })
    })?;
    store.func_wrap_async(
        "[method]bucket.exists",
        |mut store, (bucket, key): (Handle, String)| {
            Box::new(async move {
                let (value,) = get(store.data_mut(), &bucket, &key).await?;
                Ok((value.map(|value| value.is_some()),))
            })
        },
    )?;
    store.func_wrap_async(
        "[method]bucket.set",
        |mut store, (bucket, key, value): (Handle, String, Vec<u8>)| {
            Box::new(async move { set_each(store.data_mut(), &bucket, [(key, Some(value))]).await })
        },
    )?;
    store.func_wrap_async(
        "[method]bucket.delete",
        |mut store, (bucket, key): (Handle, String)| {
            Box::new(async move { set_each(store.data_mut(), &bucket, [(key, None)]).await })
        },
    )?;
    match draft {
        Revision::First => link_list_keys::<u64>(store),
        Revision::Second => link_list_keys::<String>(store),
    }
}

fn link_list_keys<Cursor: Lift + Lower + 'static>(store: &mut Interface<'_>) -> Result<()> {
    store.func_wrap_async(
        "[method]bucket.list-keys",
        |mut store, (bucket, _): (Handle, Option<Cursor>)| {
            Box::new(async move {
                let guest = store.data_mut();
                let bucket = guest.table.get(&bucket)?.clone();
                let keys = bucket.keys(&guest.capabilities.notes, &guest.gate).await;
                answer(guest, keys.map(|keys| Keys::<Cursor> { keys, cursor: None }))
            })
        },
    )
}

pub fn link_atomics(atomics: &mut Interface<'_>, draft: Revision) -> Result<()> {
    match draft {
        Revision::First => link_increment::<u64>(atomics),
        Revision::Second => link_increment::<i64>(atomics),
    }
}

fn link_increment<Number>(atomics: &mut Interface<'_>) -> Result<()>
where
    Number: Lift + Lower + Into<i128> + TryFrom<i128> + 'static,
{
    atomics.func_wrap_async(
        "increment",
        |mut store, (bucket, key, by): (Handle, String, Number)| {
            Box::new(async move {
                let guest = store.data_mut();
                let bucket = guest.table.get(&bucket)?.clone();
                let sum = bucket
                    .add::<Number>(&guest.capabilities.notes, &guest.gate, &key, by.into())
                    .await;
                answer(guest, sum)
            })
        },
    )
}

pub fn link_batch(batch: &mut Interface<'_>, draft: Revision) -> Result<()> {
    match draft {
        Revision::First => link_get_many(batch, |(key, value)| value.map(|value| (key, value)))?,
        Revision::Second => link_get_many(batch, |found| found)?,
    }
    batch.func_wrap_async(
        "set-many",
        |mut store, (bucket, pairs): (Handle, Vec<(String, Vec<u8>)>)| {
            let changes: Vec<_> =
                pairs.into_iter().map(|(key, value)| (key, Some(value))).collect();
            Box::new(async move { set_each(store.data_mut(), &bucket, changes).await })
        },
    )?;
    batch.func_wrap_async("delete-many", |mut store, (bucket, keys): (Handle, Vec<String>)| {
        let changes: Vec<_> = keys.into_iter().map(|key| (key, None)).collect();
        Box::new(async move { set_each(store.data_mut(), &bucket, changes).await })
    })
}

fn link_get_many<Item: Lower + 'static>(
    batch: &mut Interface<'_>,
    to_item: fn(Found) -> Item,
) -> Result<()> {
    batch.func_wrap_async("get-many", move |mut store, (bucket, keys): (Handle, Vec<String>)| {
        Box::new(async move {
            let guest = store.data_mut();
            let bucket = guest.table.get(&bucket)?.clone();
            let found = bucket.get_many(&guest.capabilities.notes, &guest.gate, keys).await;
            answer(guest, found.map(|found| Vec::from_iter(found.into_iter().map(to_item))))
        })
    })
}

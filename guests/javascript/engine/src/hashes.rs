//! Hashes that are fed piece by piece.

use crate::values::Bytes;
use digest::DynDigest;
use rquickjs::prelude::Func;
use rquickjs::{Ctx, IntoJs, Object, Result, Value};
use std::cell::RefCell;
use std::rc::Rc;

struct Hash(Box<dyn DynDigest>);

pub fn define(engine: &Object<'_>) -> Result<()> {
    engine.set("newHash", Func::from(new_hash))
}

fn new_hash(name: String) -> Option<Hash> {
    Some(Hash(match name.as_str() {
        "md5" => Box::new(md5::Md5::default()),
        "sha1" => Box::new(sha1::Sha1::default()),
        "sha224" => Box::new(sha2::Sha224::default()),
        "sha256" => Box::new(sha2::Sha256::default()),
        "sha384" => Box::new(sha2::Sha384::default()),
        "sha512" => Box::new(sha2::Sha512::default()),
        "sha512-224" => Box::new(sha2::Sha512_224::default()),
        "sha512-256" => Box::new(sha2::Sha512_256::default()),
        "sha3-224" => Box::new(sha3::Sha3_224::default()),
        "sha3-256" => Box::new(sha3::Sha3_256::default()),
        "sha3-384" => Box::new(sha3::Sha3_384::default()),
        "sha3-512" => Box::new(sha3::Sha3_512::default()),
        _ => return None,
    }))
}

impl<'js> IntoJs<'js> for Hash {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let state = Rc::new(RefCell::new(self.0));
        let hash = Object::new(ctx.clone())?;
        let fed = state.clone();
        hash.set("update", Func::from(move |bytes: Bytes| fed.borrow_mut().update(&bytes.0)))?;
        let copied = state.clone();
        hash.set("copy", Func::from(move || Hash(copied.borrow().box_clone())))?;
        hash.set(
            "digest",
            Func::from(move || Bytes(state.borrow().box_clone().finalize().into())),
        )?;
        Ok(hash.into_value())
    }
}

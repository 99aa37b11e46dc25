//! RSA and ECDSA signatures, for `crypto.subtle`. Each is of a digest that the library has made.

use crate::system::random_bytes;
use crate::values::Bytes;
use p256::ecdsa::signature::hazmat::{PrehashVerifier, RandomizedPrehashSigner};
use p256::elliptic_curve::sec1::ToEncodedPoint;
use rquickjs::prelude::Func;
use rquickjs::{Ctx, IntoJs, Object, Result, Value};
use rsa::pkcs8::{DecodePrivateKey, DecodePublicKey};
use rsa::rand_core::{self, CryptoRng, RngCore};
use rsa::traits::PublicKeyParts;
use rsa::{BigUint, Pkcs1v15Sign, RsaPrivateKey, RsaPublicKey};

/// From a hash's name and a digest.
type Sign = Box<dyn Fn(&str, &[u8]) -> Option<Vec<u8>>>;
/// From those and a signature.
type Verify = Box<dyn Fn(&str, &[u8], &[u8]) -> bool>;

enum Use {
    Sign(Sign),
    Verify(Verify),
}

struct Key {
    used_to: Use,
    /// An RSA key's bits and exponent.
    size: Option<(usize, Vec<u8>)>,
}

pub fn define(engine: &Object<'_>) -> Result<()> {
    engine.set("importKey", Func::from(import_key))
}

/// The format `numbers` is n and e, with d, p and q for a private RSA key; or a private scalar.
fn import_key(family: String, format: String, parts: Vec<Bytes>) -> Option<Key> {
    let first = &parts.first()?.0;
    let used_to = match family.as_str() {
        "RSA" => return import_rsa(&format, &parts),
        "P-256" => import_p256(&format, first)?,
        "P-384" => import_p384(&format, first)?,
        "P-521" => import_p521(&format, first)?,
        _ => return None,
    };
    Some(Key { used_to, size: None })
}

fn padding(hash: &str) -> Option<Pkcs1v15Sign> {
    match hash {
        "SHA-1" => Some(Pkcs1v15Sign::new::<sha1::Sha1>()),
        "SHA-256" => Some(Pkcs1v15Sign::new::<sha2::Sha256>()),
        "SHA-384" => Some(Pkcs1v15Sign::new::<sha2::Sha384>()),
        "SHA-512" => Some(Pkcs1v15Sign::new::<sha2::Sha512>()),
        _ => None,
    }
}

fn import_rsa(format: &str, parts: &[Bytes]) -> Option<Key> {
    let number = |part: &Bytes| BigUint::from_bytes_be(&part.0);
    match (format, parts) {
        ("pkcs8", [der]) => Some(private_rsa(RsaPrivateKey::from_pkcs8_der(&der.0).ok()?)),
        ("spki", [der]) => Some(public_rsa(RsaPublicKey::from_public_key_der(&der.0).ok()?)),
        ("numbers", [n, e]) => Some(public_rsa(RsaPublicKey::new(number(n), number(e)).ok()?)),
        ("numbers", [n, e, d, primes @ ..]) => {
            let primes = primes.iter().map(number).collect();
            let key = RsaPrivateKey::from_components(number(n), number(e), number(d), primes);
            Some(private_rsa(key.ok()?))
        }
        _ => None,
    }
}

fn private_rsa(key: RsaPrivateKey) -> Key {
    let size = Some((key.n().bits(), key.e().to_bytes_be()));
    let sign: Sign = Box::new(move |hash, digest| {
        key.sign_with_rng(&mut HostRandom, padding(hash)?, digest).ok()
    });
    Key { used_to: Use::Sign(sign), size }
}

fn public_rsa(key: RsaPublicKey) -> Key {
    let size = Some((key.n().bits(), key.e().to_bytes_be()));
    let verify: Verify = Box::new(move |hash, digest, signature| {
        padding(hash).is_some_and(|padding| key.verify(padding, digest, signature).is_ok())
    });
    Key { used_to: Use::Verify(verify), size }
}

/// The crates refuse a digest that is much shorter than the curve. Zeros in front keep its value.
fn widened(digest: &[u8], size: usize) -> Vec<u8> {
    [&vec![0; size.saturating_sub(digest.len())], digest].concat()
}

/// The three curves have the same names and no common trait.
macro_rules! import_curve {
    ($function:ident, $curve:ident, $size:literal) => {
        fn $function(format: &str, data: &[u8]) -> Option<Use> {
            use $curve::ecdsa::{Signature, SigningKey, VerifyingKey};
            if matches!(format, "pkcs8" | "numbers") {
                let secret = match format {
                    "pkcs8" => $curve::SecretKey::from_pkcs8_der(data).ok()?,
                    _ => $curve::SecretKey::from_slice(data).ok()?,
                };
                let key = SigningKey::from_bytes(&secret.to_bytes()).ok()?;
                return Some(Use::Sign(Box::new(move |_, digest| {
                    let digest = widened(digest, $size);
                    let signed: Signature =
                        key.sign_prehash_with_rng(&mut HostRandom, &digest).ok()?;
                    Some(signed.to_vec())
                })));
            }
            let public = match format {
                "spki" => $curve::PublicKey::from_public_key_der(data).ok()?,
                _ => $curve::PublicKey::from_sec1_bytes(data).ok()?,
            };
            let key = VerifyingKey::from_encoded_point(&public.to_encoded_point(false)).ok()?;
            Some(Use::Verify(Box::new(move |_, digest, signature| {
                let Ok(signature) = Signature::from_slice(signature) else { return false };
                key.verify_prehash(&widened(digest, $size), &signature).is_ok()
            })))
        }
    };
}

import_curve!(import_p256, p256, 32);
import_curve!(import_p384, p384, 48);
import_curve!(import_p521, p521, 66);

impl<'js> IntoJs<'js> for Key {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let key = Object::new(ctx.clone())?;
        if let Some((bits, exponent)) = self.size {
            key.set("modulusLength", bits)?;
            key.set("publicExponent", Bytes(exponent))?;
        }
        match self.used_to {
            Use::Sign(sign) => {
                let sign = move |hash: String, digest: Bytes| sign(&hash, &digest.0).map(Bytes);
                key.set("sign", Func::from(sign))?;
            }
            Use::Verify(verify) => {
                let verify = move |hash: String, digest: Bytes, signature: Bytes| {
                    verify(&hash, &digest.0, &signature.0)
                };
                key.set("verify", Func::from(verify))?;
            }
        }
        Ok(key.into_value())
    }
}

/// The host's randomness, which a replay repeats.
struct HostRandom;

impl CryptoRng for HostRandom {}

impl RngCore for HostRandom {
    fn next_u32(&mut self) -> u32 {
        rand_core::impls::next_u32_via_fill(self)
    }

    fn next_u64(&mut self) -> u64 {
        rand_core::impls::next_u64_via_fill(self)
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        bytes.copy_from_slice(&random_bytes(bytes.len()));
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> std::result::Result<(), rand_core::Error> {
        self.fill_bytes(bytes);
        Ok(())
    }
}

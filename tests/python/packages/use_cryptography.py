# /// script
# dependencies = ["cryptography==51.0.1"]
# ///
from cryptography.fernet import Fernet
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.kdf.pbkdf2 import PBKDF2HMAC

fernet = Fernet(Fernet.generate_key())
print(fernet.decrypt(fernet.encrypt(b"a short message")).decode())
key = PBKDF2HMAC(hashes.SHA256(), length=32, salt=b"example salt", iterations=10_000).derive(b"example")
print(key.hex())
signer = Ed25519PrivateKey.from_private_bytes(key)
signature = signer.sign(b"a short message")
signer.public_key().verify(signature, b"a short message")
print("verified", signature.hex()[:32])

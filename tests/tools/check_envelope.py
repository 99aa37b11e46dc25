"""Verifies a DSSE envelope with securesystemslib, and prints its statement's type."""

import json
import sys
from pathlib import Path

from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

envelope, printed = (json.loads(Path(path).read_text()) for path in sys.argv[1:])
key = SSlibKey.from_crypto(load_pem_public_key(printed["key"].encode()), printed["keyid"])
opened = Envelope.from_dict(envelope)
opened.verify([key], 1)
print(json.loads(opened.payload)["_type"])

"""Stands in for `ssl`, which HTTP clients import. The host makes each TLS connection, and always
checks it against the operator's authorities, so nothing here can make one."""

import enum
import os
from typing import Any, NoReturn

OPENSSL_VERSION = "OpenSSL 3.0.0 (a stand-in, since the host makes each connection)"
OPENSSL_VERSION_INFO = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x30000000
HAS_SNI = HAS_ALPN = HAS_TLSv1_2 = HAS_TLSv1_3 = HAS_NEVER_CHECK_COMMON_NAME = True
PROTOCOL_TLS = PROTOCOL_SSLv23 = 2
PROTOCOL_TLS_CLIENT = 16
OP_ALL = OP_NO_COMPRESSION = OP_NO_TICKET = OP_NO_SSLv2 = OP_NO_SSLv3 = OP_NO_TLSv1 = OP_NO_TLSv1_1 = 0
VERIFY_DEFAULT = VERIFY_X509_STRICT = VERIFY_X509_PARTIAL_CHAIN = 0


class VerifyMode(enum.IntEnum):
    CERT_NONE = 0
    CERT_OPTIONAL = 1
    CERT_REQUIRED = 2


CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = VerifyMode


class TLSVersion(enum.IntEnum):
    MINIMUM_SUPPORTED = -2
    MAXIMUM_SUPPORTED = -1
    TLSv1 = 769
    TLSv1_1 = 770
    TLSv1_2 = 771
    TLSv1_3 = 772


class Purpose(enum.Enum):
    SERVER_AUTH = 1
    CLIENT_AUTH = 2


class SSLError(OSError):
    pass


class SSLCertVerificationError(SSLError, ValueError):
    pass


class SSLEOFError(SSLError):
    pass


class SSLWantReadError(SSLError):
    pass


class SSLWantWriteError(SSLError):
    pass


CertificateError = SSLCertVerificationError


def _refuse(*_: object, **__: object) -> NoReturn:
    raise SSLError("ssl cannot work in subharness but for HTTPS requests, which the host makes")


def check_settings(authorities: Any, certificate: Any = None) -> None:
    """certifi's list is what clients load unasked."""
    is_default = not authorities or os.fsdecode(authorities).endswith("certifi/cacert.pem")
    if certificate or not is_default:
        raise SSLError(
            "a script cannot choose its certificates, since the host makes each connection; "
            "an authority belongs in the operator's setting `ca_file`"
        )


class SSLSocket:
    __init__ = _refuse


class SSLObject:
    __init__ = _refuse


class MemoryBIO:
    __init__ = _refuse


class SSLContext:
    options: int = 0
    verify_flags: int = 0
    verify_mode: int = CERT_REQUIRED
    check_hostname: bool = True
    wrap_socket = wrap_bio = _refuse

    def __init__(self, protocol: int = PROTOCOL_TLS_CLIENT) -> None:
        self.protocol = protocol

    def load_verify_locations(self, cafile: Any = None, capath: Any = None, cadata: Any = None) -> None:
        check_settings(cafile, capath or cadata)

    def load_cert_chain(self, certfile: Any, keyfile: Any = None, password: Any = None) -> None:
        check_settings(None, certfile)

    def load_default_certs(self, purpose: Purpose = Purpose.SERVER_AUTH) -> None:
        """The host has loaded them."""

    def set_default_verify_paths(self) -> None:
        """The host has loaded them."""

    def set_alpn_protocols(self, protocols: Any) -> None:
        """The host chooses the version of HTTP."""


def create_default_context(purpose: Purpose = Purpose.SERVER_AUTH, **authorities: Any) -> SSLContext:
    context = SSLContext()
    context.load_verify_locations(**authorities)
    return context


_create_default_https_context = _create_unverified_context = create_default_context
get_server_certificate = _refuse

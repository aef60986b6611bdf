"""Private certificates. Each has its own authority, whose key is thrown away after one use."""

import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from comitia_service.settings import CannotStart

DAYS = 825
"""The longest that every common client accepts from a private authority."""


def write_certificates(folder: Path, hosts: list[str]) -> list[Path]:
    """`NAME.pem` is a certificate with its key, and `NAME-ca.pem` is what others have to trust."""
    wanted = {"dask": ["comitia-dask"]} | ({"service": hosts} if hosts else {})
    paths = []
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, names in wanted.items():
            authority, identity = folder / f"{name}-ca.pem", folder / f"{name}.pem"
            if not (authority.exists() and identity.exists()):
                public, private = _issue(name, names)
                authority.write_bytes(public)
                identity.touch(mode=0o600)
                identity.write_bytes(private)
            paths += [authority, identity]
    except OSError as error:
        raise CannotStart(f"Cannot write to {folder}: {error.strerror}.") from None
    return paths


def _issue(name: str, hosts: list[str]) -> tuple[bytes, bytes]:
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    issuer = f"Comitia {name} authority"
    signing = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    authority = (
        _builder(issuer, issuer, authority_key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signing, critical=True)
        .sign(authority_key, hashes.SHA256())
    )
    issued_by = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key())
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    certificate = (
        _builder(f"Comitia {name}", issuer, key)
        .add_extension(issued_by, critical=False)
        .add_extension(x509.ExtendedKeyUsage(uses), critical=False)
        .add_extension(x509.SubjectAlternativeName(map(_host_name, hosts)), critical=False)
        .sign(authority_key, hashes.SHA256())
    )
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return authority.public_bytes(Encoding.PEM), certificate.public_bytes(Encoding.PEM) + secret


def _builder(subject: str, issuer: str, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    start = datetime.now(UTC) - timedelta(hours=1)
    return x509.CertificateBuilder(
        issuer_name=x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, issuer)]),
        subject_name=x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)]),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=start.replace(tzinfo=None),
        not_valid_after=(start + timedelta(days=DAYS)).replace(tzinfo=None),
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())

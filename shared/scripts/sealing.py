"""Encrypting secrets to a key that only their node holds. `sealing.ps1` is the other end.

Even a protected parameter becomes a command-line argument on the node, and the security baseline logs those.
The cryptography library is imported where it is used, which keeps it out of a cold start.
"""

import base64
import gzip
import json
import os
from collections.abc import Mapping

from shared.model import Model

LONGEST_BYTES = 190
"""The longest secret that a 2,048-bit RSA key can encrypt with OAEP and SHA-256."""


class SealedLinks(Model):
    """Links are too long for RSA, so they are encrypted with an AES key that is used once. All is in base64."""

    sealed_key: str
    iv: str
    body: str


class NodeKey(Model):
    """The public half of a node's RSA key, with its numbers in base64."""

    modulus: str
    exponent: str

    def seal(self, password: str) -> str:
        return self._encrypt(password.encode())

    def seal_links(self, links: Mapping[str, str]) -> SealedLinks:
        """.NET Framework has no GCM. CBC is enough, since whoever can send the node a script can use its key anyway."""
        from cryptography.hazmat.primitives.ciphers import Cipher
        from cryptography.hazmat.primitives.ciphers.algorithms import AES256
        from cryptography.hazmat.primitives.ciphers.modes import CBC
        from cryptography.hazmat.primitives.padding import PKCS7

        key, iv = os.urandom(32), os.urandom(16)
        padder, encryptor = PKCS7(AES256.block_size).padder(), Cipher(AES256(key), CBC(iv)).encryptor()
        # Compressed first, since nothing compresses afterwards and a command line is short.
        padded = padder.update(gzip.compress(json.dumps(links).encode())) + padder.finalize()
        body = encryptor.update(padded) + encryptor.finalize()
        return SealedLinks(sealed_key=self._encrypt(key), iv=_base64(iv), body=_base64(body))

    def _encrypt(self, data: bytes) -> str:
        from cryptography.hazmat.primitives.asymmetric.padding import MGF1, OAEP
        from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicNumbers
        from cryptography.hazmat.primitives.hashes import SHA256

        exponent, modulus = (int.from_bytes(base64.b64decode(number)) for number in (self.exponent, self.modulus))
        key = RSAPublicNumbers(exponent, modulus).public_key()
        return _base64(key.encrypt(data, OAEP(MGF1(SHA256()), SHA256(), None)))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode("ascii")

"""A `tls` table. Certificates and host names are always checked."""

import ssl

from tsmon.errors import InputError
from tsmon.options import Options
from tsmon_streams.environment import expand


class Tls(Options, frozen=True, kw_only=True):
    ca_file: str | None = None  # a client trusts the system's authorities by default
    cert_file: str | None = None
    key_file: str | None = None
    key_password: str = ""

    def context(self, purpose: ssl.Purpose = ssl.Purpose.SERVER_AUTH) -> ssl.SSLContext:
        password = expand(self.key_password, "tls.key_password")
        reading = self.ca_file
        try:
            context = ssl.create_default_context(purpose, cafile=self.ca_file)
            if self.ca_file:  # a server asks its clients for no certificate by default
                context.verify_mode = ssl.CERT_REQUIRED
            if self.cert_file:
                reading = " and ".join(filter(None, (self.cert_file, self.key_file)))
                context.load_cert_chain(self.cert_file, self.key_file, password)
        except OSError as error:
            raise InputError(f"tls: cannot load {reading}: {error.strerror}") from None
        return context

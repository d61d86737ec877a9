"""Mail that a function sends itself, through a connection that is read as an `email` task reads it."""

from __future__ import annotations

import mimetypes
import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from pathlib import Path
from typing import Any

from sluice._airflow.graph import listed
from sluice.connections import Connection, connection
from sluice.errors import Fail


def send_email(to: Any, subject: str, html_content: str, files: Any = None, **options: Any) -> None:
    server = connection(options.get("conn_id") or "smtp_default")
    message = EmailMessage()
    message["From"] = options.get("from_email") or server.extra.get("from_email") or server.login
    for header, addresses in (("To", to), ("Cc", options.get("cc")), ("Bcc", options.get("bcc"))):
        if addresses:
            message[header] = ", ".join(listed(addresses)).replace(";", ",")
    message["Subject"] = " ".join(subject.splitlines())
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain="sluice")
    for header, value in (options.get("custom_headers") or {}).items():
        message[header] = value
    message.set_content(html_content, subtype="html")
    for file in map(Path, files or ()):
        kind, _, subtype = (mimetypes.guess_type(file.name)[0] or "application/octet-stream").partition("/")
        message.add_attachment(file.read_bytes(), maintype=kind, subtype=subtype, filename=file.name)
    if not options.get("dryrun"):
        with _connect(server) as client:
            refused = client.send_message(message)
        if refused:  # another attempt would give the others a second copy
            replies = (f"{to}: {code} {why.decode(errors='replace')}" for to, (code, why) in refused.items())
            raise Fail(f"the mail server refused {'; '.join(replies)}; the others got the mail")


def _connect(server: Connection) -> smtplib.SMTP:
    extra = {name: value.lower() for name, value in server.extra.items()}
    trust = ssl.create_default_context(cafile=server.extra.get("ca_file"), cadata=server.extra.get("ca_cert"))
    if extra.get("ssl_context") == "none":
        trust.check_hostname, trust.verify_mode = False, ssl.CERT_NONE
    host, timeout = server.host or "", float(extra.get("timeout", 30))
    client: smtplib.SMTP
    if (
        server.conn_type == "smtps"
        or extra.get("disable_ssl", "false" if server.port == 465 else "") == "false"
    ):
        client = smtplib.SMTP_SSL(host, server.port or 465, timeout=timeout, context=trust)
    elif extra.get("disable_tls") == "true":
        client = smtplib.SMTP(host, server.port or 25, timeout=timeout)
    else:
        client = smtplib.SMTP(host, server.port or 587, timeout=timeout)
        client.starttls(context=trust)
    if server.login:
        client.login(server.login, server.password or "")
    return client
